"""Scores `headline` against labelled titles: `python tools/score_headlines.py BINARY FOLDER`.

FOLDER has `pages.jsonl.gz`, and `labels.json.gz` with a `title` for each line of it. It fails if fewer than 70% of the
headlines are exactly their label, apart from runs of white space.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

_EXACT = 0.7


def _headlines(binary: str, pages: Path) -> dict[int, str | None]:
    """By line number."""
    with tempfile.TemporaryDirectory() as scratch:
        lake = Path(scratch) / "lake"
        subprocess.run([binary, "ingest", "--lake", lake, pages], check=True)
        rows = pl.read_parquet(lake / "pages").join(pl.read_parquet(lake / "page_content"), on="page_id")
    return {int(source.rpartition("!")[2]): text for source, text in rows.select("source", "headline").iter_rows()}


def main(binary: str, folder: Path) -> int:
    labels = json.loads(gzip.decompress((folder / "labels.json.gz").read_bytes()))
    titles = {line: " ".join(label["title"].split()) for line, label in enumerate(labels, 1) if label["title"]}
    headlines = _headlines(binary, folder / "pages.jsonl.gz")
    share = sum(headlines.get(line) == title for line, title in titles.items()) / len(titles)
    print(f"headline: {share:.1%} of {len(titles):,} are exact")
    return int(share < _EXACT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
