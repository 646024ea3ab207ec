"""Builds SQLite's FTS5 index of a lake's titles and texts: `python3 -m benches.baselines.with_fts5 LAKE DATABASE`."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq

# With `content=''` it keeps no copy of the text, as pagelake's index does not. It can then make no snippets.
_CREATE = "CREATE VIRTUAL TABLE pages USING fts5(title, text, content='', tokenize='porter unicode61')"
TOP_TEN = "SELECT rowid FROM pages WHERE pages MATCH ? ORDER BY bm25(pages, 3, 1) LIMIT 10"
COUNT = "SELECT count(*) FROM pages WHERE pages MATCH ?"


def build(lake: Path, database: Path) -> None:
    pages = pq.read_table(lake / "pages", columns=["page_id", "title"])
    titles = dict(zip(pages["page_id"].to_pylist(), pages["title"].to_pylist(), strict=True))
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {_CREATE}")
        for file in sorted((lake / "page_content").iterdir()):
            for batch in pq.ParquetFile(file).iter_batches(2048, columns=["page_id", "text"]):
                rows = zip(batch["page_id"].to_pylist(), batch["text"].to_pylist(), strict=True)
                connection.executemany("INSERT INTO pages VALUES (?, ?)", ((titles[page], text) for page, text in rows))


if __name__ == "__main__":
    build(Path(sys.argv[1]), Path(sys.argv[2]))
