"""A crawl to Parquet with the fastest Python parts: `python3 -m benches.baselines.with_resiliparse CRAWL OUT`.

FastWARC reads the archives, Resiliparse finds the main text, and selectolax the tags. It leaves links relative, and
does not hash, deduplicate, sync, or read headings, resources and JSON-LD.
"""

import sys
from collections import defaultdict
from itertools import repeat
from pathlib import Path

import pyarrow as pa
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree
from selectolax.lexbor import LexborHTMLParser

from .warc_pool import Pages, convert_archives

_Columns = defaultdict[str, list[str | None]]


def _add(columns: _Columns, page: str, **values: list[str | None]) -> None:
    for name, more in values.items():
        columns[name] += more
    columns["page"] += repeat(page, len(more))


def _read(pages: Pages) -> dict[str, pa.Table]:
    tables: dict[str, _Columns] = defaultdict(lambda: defaultdict(list))
    for url, html in pages:
        # A second parse is faster than Resiliparse's selectors.
        for_text, for_tags = HTMLTree.parse(html), LexborHTMLParser(html)
        meta, links = [tag.attributes for tag in for_tags.css("meta")], for_tags.css("a[href]")
        keys = [tag.get("name") or tag.get("property") for tag in meta]
        _add(tables["pages"], url, title=[for_text.title])
        _add(tables["meta"], url, key=keys, value=[tag.get("content") for tag in meta])
        _add(tables["links"], url, text=[a.text() for a in links], url=[a.attrs.get("href") for a in links])
        _add(tables["page_content"], url, main_text=[extract_plain_text(for_text, main_content=True)])
        _add(tables["page_html"], url, html=[html])
    return {
        name: pa.table({column: pa.array(values, pa.string()) for column, values in columns.items()})
        for name, columns in tables.items()
    }


if __name__ == "__main__":
    convert_archives(_read, sys.argv[1], Path(sys.argv[2]))
