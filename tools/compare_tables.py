"""Compares `page_table_rows` in a lake of real pages with `pandas.read_html`: `python tools/compare_tables.py LAKE`.

A table agrees if pandas finds one in the same page with the same text in every cell. White space, empty rows and empty
cells at the end of a row are ignored. It fails if fewer than 97% agree, or if over 70% of pandas' tables are left out;
`--left-out` prints the start of each of those.
"""

import argparse
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import polars as pl
from selectolax.lexbor import LexborHTMLParser

Grid = tuple[tuple[str, ...], ...]

_AGREEING = 0.97
_LEFT_OUT = 0.70
# pandas would take the text of these for a cell's, although no browser shows it.
_NEVER_SHOWN = ["script", "style", "template", "svg"]


def _grid(rows: Iterable[Iterable[str]]) -> Grid:
    lines = ("\t".join(re.sub(r"\s", "", cell) for cell in row).rstrip("\t") for row in rows)
    return tuple(tuple(line.split("\t")) for line in lines if line)


def _with_pandas(html: str) -> list[Grid]:
    tree = LexborHTMLParser(html)
    if not tree.css_first("table"):
        return []
    tree.strip_tags(_NEVER_SHOWN)
    # The cells are taken before pandas makes numbers of them and column names of the headers.
    with patch("pandas.io.html.TextParser") as parser:
        try:
            pd.read_html(StringIO(tree.html), flavor="lxml")
        except ValueError:
            return []
    return [grid for call in parser.call_args_list if (grid := _grid(call.args[0]))]


def _stored(lake: Path) -> dict[str, list[Grid]]:
    rows = pl.read_parquet(lake / "page_table_rows").sort("position")
    tables = defaultdict(list)
    for page_id, _, cells in rows.group_by("page_id", "table_position").agg("cells").iter_rows():
        tables[page_id].append(_grid(cells))
    return tables


def main(lake: Path, prints_left_out: bool) -> int:
    pages = pl.read_parquet(lake / "pages").join(pl.read_parquet(lake / "page_html"), on="page_id")
    stored, differing, left_out = _stored(lake), [], 0
    for page_id, source, html in pages.select("page_id", "source", "html").iter_rows():
        ours, theirs = Counter(stored[page_id]), Counter(_with_pandas(html))
        differing += [Path(source).name] * (ours - theirs).total()
        left_out += max(0, theirs.total() - ours.total())
        for grid in theirs - ours if prints_left_out else []:
            print(f"{Path(source).name}: {len(grid)} rows: {[[cell[:30] for cell in row[:5]] for row in grid[:3]]}")
    total = sum(map(len, stored.values()))
    share = 1 - len(differing) / total
    print(f"page_table_rows: {share:.1%} of {total:,} tables agree. These pages differ: {' '.join(differing[:20])}")
    print(f"pandas has {left_out:,} more tables, which are left out as layout or as hidden")
    return int(share < _AGREEING or left_out > _LEFT_OUT * (total + left_out))


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("lake", type=Path)
    arguments.add_argument("--left-out", action="store_true")
    given = arguments.parse_args()
    sys.exit(main(given.lake, given.left_out))
