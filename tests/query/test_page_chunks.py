"""`page_chunks` through each front end, the corpus queries of docs/content.md, and the Markdown of comments."""

import json
import re

import pagelake
import pyarrow.parquet as pq
import pytest
from markdown_it import MarkdownIt

from documented import code_blocks
from lake import BINARY, REPOSITORY
from postgres_server import serving

ENGLISH = " ".join(["The ferry leaves the harbour at noon, and it returns when the evening tide allows."] * 4)
GERMAN = " ".join(["Die Fähre verlässt den Hafen am Mittag, und sie kehrt mit der Flut am Abend zurück."] * 4)
CHUNKS = [
    {"position": 0, "headings": ["Times"], "markdown": f"## Times\n\n{ENGLISH}"},
    {"position": 1, "headings": ["Times", "In winter"], "markdown": f"### In _winter_\n\n{ENGLISH} Or not."},
]


def page(name, text=ENGLISH, menu="Home"):
    article = f"<h2>Times</h2><p>{text}<h3>In <i>winter</i></h3><p>{text} Or not."
    html = f"<title>{name}</title><nav><a href=/>{menu}</a></nav><article>{article}</article></html>"
    return {"url": f"https://ferry.example/{name}", "html": html}


def crawl(lake, day, *records):
    lines = (json.dumps(record | {"captured_at": f"2026-03-{day:02}T10:00:00Z"}) + "\n" for record in records)
    lake.move_in(f"{day}.jsonl", "".join(lines))
    lake.run("ingest", lake.inbox)


def test_every_front_end_gives_the_same_chunks(lake, monkeypatch):
    crawl(lake, 1, page("a"), {"url": "https://ferry.example/empty", "html": "<title>Empty</title></html>"})
    query = "SELECT position, headings, markdown FROM page_chunks ORDER BY position"
    assert lake.sql(query) == CHUNKS
    with serving(lake) as server, server.connect() as connection:
        assert connection.execute(query).fetchall() == [tuple(chunk.values()) for chunk in CHUNKS]
    monkeypatch.chdir(lake.folder)
    monkeypatch.setenv("PAGELAKE_BINARY", str(BINARY))
    with pagelake.open(lake.root) as opened:
        assert opened.arrow("page_chunks").drop_columns("page_id").to_pylist() == CHUNKS
    lake.run("export", "copy", "--views")
    assert pq.read_table(lake.folder / "copy/page_chunks").drop_columns("page_id").to_pylist() == CHUNKS
    assert lake.sql("SELECT markdown_chunks(NULL) AS a, markdown_chunks('') AS b") == [{"a": None, "b": []}]


def test_a_filter_on_the_page_comes_before_the_chunking(lake):
    crawl(lake, 1, *(page(name) for name in "abc"))
    page_id = lake.sql("SELECT page_id FROM pages")[0]["page_id"]
    plan = lake.sql(f"EXPLAIN ANALYZE SELECT * FROM page_chunks WHERE page_id = '{page_id}'")[0]["plan"]
    assert re.findall(r"markdown_chunks\(markdown@.*?output_rows=(\d+)", plan) == ["1"]


def test_a_table_of_chunks_is_refreshed_per_page(lake):
    crawl(lake, 1, page("a"))
    (lake.folder / "chunks.sql").write_text("SELECT * FROM page_chunks")
    lake.run("table", "add", "chunks.sql")
    assert json.loads(lake.run("table", "list", "--format", "json").stdout)[0]["refresh"] == "per_page"
    crawl(lake, 2, page("b"), page("c"))
    lake.run("forget", "--url", "https://ferry.example/a")
    assert lake.count("chunks") == 4
    assert lake.sql("FROM chunks ORDER BY 1, 2") == lake.sql("FROM page_chunks ORDER BY 1, 2")


def test_a_view_of_that_name_keeps_it(lake):
    (lake.folder / "views").mkdir()
    (lake.folder / "views/page_chunks.sql").write_text("SELECT 7 AS own")
    crawl(lake, 1, page("a"))
    assert (lake.sql("FROM page_chunks"), lake.count("pagelake_page_chunks")) == ([{"own": 7}], 2)


def test_the_documented_corpus_and_its_changes(lake):
    docs = (REPOSITORY / "docs/content.md").read_text(encoding="utf-8")
    whole, changed, gone = code_blocks(docs.split("\n## A corpus in one query\n")[1].split("\n## ")[0], "sql")

    def names(rows):
        return sorted(row["url"].rpartition("/")[2] for row in rows)

    english = ["edited", "gone", "menu", "translated", "unfetched"]
    crawl(lake, 1, *map(page, english), page("german", GERMAN))
    lake.run("sql", "--output", "corpus.parquet", whole)
    assert names(pq.read_table(lake.folder / "corpus.parquet").to_pylist()) == sorted(english * 2)
    assert lake.sql(changed) == lake.sql(gone) == []

    edited, missing = page("edited", ENGLISH + " Dogs ride free."), {"url": page("gone")["url"], "status": 404}
    crawl(lake, 2, edited, missing, page("menu", menu="Start"), page("translated", GERMAN), page("new"))
    assert names(lake.sql(changed)) == ["edited", "edited", "new", "new"]
    assert names(lake.sql(gone)) == ["gone", "translated"]
    assert names(lake.sql(whole)) == sorted(["edited", "menu", "new", "unfetched"] * 2)


@pytest.mark.parametrize("table", ["issues", "pull_requests"])
def test_a_comment_s_markdown_renders_as_its_body(samples, table):
    rows = samples.sql(f"SELECT body, markdown FROM comments JOIN {table} USING (repo, number) WHERE body IS NOT NULL")
    assert rows
    for row in rows:
        tokens = (part for token in MarkdownIt().parse(row["markdown"]) for part in token.children or [token])
        rendered = "".join(token.content for token in tokens if token.type in ("text", "code_inline", "fence"))
        assert "".join(rendered.split()) == "".join(row["body"].split())
