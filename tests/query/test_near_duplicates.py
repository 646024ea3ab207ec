"""The view `near_duplicates`: which pages it covers and keeps, in each front end, and without stored signatures."""

import json
import re
import tarfile
from random import Random

import psycopg
import pyarrow.parquet as pq
import pytest

from documented import code_blocks
from lake import REPOSITORY, Lake
from postgres_server import serving

ROWS = "SELECT * FROM near_duplicates ORDER BY page_id"


def text(seed, words=200):
    rng = Random(seed)
    return " ".join("".join(rng.choices("aeiklmnorst", k=5)) for _ in range(words))


def html(name, body, end="</article></html>"):
    return f"<!doctype html><title>{name}</title><nav><a href=/>Home</a></nav><article><p>{body}</p>{end}"


def page(name, body, day=1, **more):
    when = {"captured_at": f"2026-03-{day:02}T10:00:00Z"} if day else {}
    return {"url": f"https://ferry.example/{name}", "html": html(name, body)} | when | more


def load(lake, *records):
    lake.move_in(f"{len(list(lake.inbox.iterdir()))}.jsonl", "".join(json.dumps(each) + "\n" for each in records))
    lake.run("ingest", lake.inbox)


def skip(lake, *tables):
    (lake.folder / "config.toml").write_text(f"[ingest]\nskip_tables = {list(tables)}")


def pairs(lake):
    """The title of each row's page and of the page that is kept."""
    rows = lake.sql("""SELECT a.title AS copy, b.title AS kept FROM near_duplicates d
        JOIN pages a ON a.page_id = d.page_id JOIN pages b ON b.page_id = d.duplicate_of""")
    return sorted((row["copy"], row["kept"]) for row in rows)


def families(count):
    """Each text grows in six steps, so that its first and last versions are too far apart for one group."""
    return [
        page(f"{family}-{step}", text(family, 100 + 12 * step), day=1 + (family + step) % 3)
        for family in range(count)
        for step in range(7)
    ]


def test_it_finds_edited_copies_in_any_script(lake):
    chinese = "".join(map(chr, Random(0).choices(range(0x4E00, 0x5E00), k=300)))
    load(
        lake,
        page("a", text(1)),
        page("loud", text(1).upper().replace(" ", ", ")),
        page("longer", text(1, 220)),
        page("half", text(1, 100)),
        page("other", text(2)),
        page("zh", chinese),
        page("zh-edited", f"{chinese[:150]}。{chinese[151:]}"),
        page("gone", "Not found"),
        page("gone-too", "Not found!"),
        page("short", "Not here"),
        *({"url": f"https://ferry.example/{name}", "html": "<title>Empty</title></html>"} for name in "xy"),
    )
    assert pairs(lake) == [("gone-too", "gone"), ("longer", "a"), ("loud", "a"), ("zh-edited", "zh")]
    similarities = lake.sql("SELECT title, similarity FROM near_duplicates JOIN pages USING (page_id)")
    exact = {"loud": 1, "gone-too": 1, "longer": 196 / 216, "zh-edited": 291 / 300}
    assert {row["title"]: row["similarity"] for row in similarities} == pytest.approx(exact, abs=0.03)
    stored = lake.sql("""SELECT minhash, minhash(main_text) AS computed, main_text
        FROM page_signatures JOIN page_content USING (page_id)""")
    assert len(stored) == 12
    assert all(row["minhash"] == row["computed"] and bool(row["minhash"]) == bool(row["main_text"]) for row in stored)


def test_it_covers_the_latest_pages_once_and_those_without_an_address(lake):
    lake.run("ingest", lake.inbox)
    assert pairs(lake) == []
    lake.move_in("saved.html", html("saved", text(1)))
    load(lake, *(page(name, text(1)) for name in ("a", "changed", "deleted", "forgotten", "recaptured")))
    deleted = {"url": "https://ferry.example/deleted", "captured_at": "2026-03-02T10:00:00Z", "status": 404}
    load(lake, page("changed", text(2), day=2), page("recaptured", text(1), day=2), deleted)
    lake.run("forget", "--url", "https://ferry.example/forgotten")
    assert pairs(lake) == [("recaptured", "a"), ("saved", "a")]

    for name in ("first", "second"):
        mirror = lake.inbox / "ferry.example" / name
        mirror.mkdir(parents=True)
        (mirror / "index.html").write_text(html("mirrored", text(1)))
    lake.run("ingest", lake.inbox)
    assert lake.sql(
        "SELECT count(*) AS urls, count(DISTINCT page_id) AS pages FROM latest_pages WHERE title = 'mirrored'"
    ) == [{"urls": 2, "pages": 1}]
    assert pairs(lake) == [("mirrored", "a"), ("recaptured", "a"), ("saved", "a")]


def test_the_page_that_is_kept_follows_the_documented_order(lake):
    lake.move_in("saved.html", html("saved", text(1)))
    cut = page("c", "", html=html("cut", text(1), end="<a hre"))
    load(lake, cut, page("undated", text(1), day=None), page("b", text(1), day=3))
    load(lake, page("long-address", text(1), day=2), page("short", text(1), day=2))
    for title in ("short", "long-address", "b", "undated", "saved"):
        assert {kept for _, kept in pairs(lake)} == {title}
        lake.run("forget", "--where", f"title = '{title}'")
    load(lake, page("x", text(2)), page("y", text(2)))
    [row] = lake.sql(ROWS)
    assert row["duplicate_of"] < row["page_id"]


@pytest.mark.parametrize("again", [["river"], ["river", "river/print"], ["river/print", "river", "x"]])
def test_another_crawl_does_not_change_which_page_is_kept(lake, again):
    load(lake, page("river", text(1)), page("river/print", text(1), day=2), page("x", text(1), day=3))
    load(lake, *(page(name, text(1, 201), day=8 + at) for at, name in enumerate(again)))
    assert pairs(lake) == [("river/print", "river"), ("x", "river")]


def test_the_documented_query_for_one_site_keeps_a_text_that_another_site_had_first(lake):
    *_, one_site = code_blocks((REPOSITORY / "docs/near-duplicates.md").read_text(encoding="utf-8"), "sql")
    load(lake, page("elsewhere", text(1), url="https://other.example/"), page("original", text(2)))
    load(lake, *(page(name, text(seed), day=2) for name, seed in [("a", 1), ("a/print", 1), ("b", 2), ("c", 3)]))
    assert sorted(row["url"].removeprefix("https://ferry.example/") for row in lake.sql(one_site)) == [
        "a",
        "c",
        "original",
    ]


def test_the_rows_do_not_depend_on_the_order_or_the_batches_of_loading(lake, tmp_path):
    records = families(30)
    load(lake, *records)
    rows = lake.sql(ROWS)
    kept = {row["duplicate_of"] for row in rows}
    assert len(kept) > 30
    assert kept.isdisjoint(row["page_id"] for row in rows)
    assert min(row["similarity"] for row in rows) >= 0.75

    other = Lake(tmp_path / "other")
    Random(0).shuffle(records)
    for batch in range(3):
        load(other, *records[batch::3])
    assert other.sql(ROWS) == rows


def test_every_front_end_gives_the_same_rows(lake):
    load(lake, *families(2))
    rows = lake.sql(ROWS)
    assert len(rows) > 6
    (lake.folder / "views").mkdir()
    (lake.folder / "views/copies.sql").write_text("FROM near_duplicates")
    assert lake.sql("FROM copies ORDER BY page_id") == rows
    assert lake.count("near_duplicates a JOIN near_duplicates b USING (page_id)") == len(rows)
    lake.run("export", "copy", "--views")
    assert pq.read_table(lake.folder / "copy/near_duplicates").sort_by("page_id").to_pylist() == rows
    with serving(lake) as server, server.connect(row_factory=psycopg.rows.dict_row) as connection:
        above = "SELECT * FROM near_duplicates WHERE similarity > %s ORDER BY page_id"
        assert connection.execute(above, [0.5], prepare=True).fetchall() == rows
        load(lake, page("new", text(1, 100), day=9))
        assert len(connection.execute(above, [0.5], prepare=True).fetchall()) == len(rows) + 1


def test_a_table_of_them_stays_current(lake):
    load(lake, page("a", text(1)), page("bb", text(1)))
    (lake.folder / "copies.sql").write_text("SELECT * FROM near_duplicates")
    lake.run("table", "add", "copies.sql")
    assert json.loads(lake.run("table", "list", "--format", "json").stdout)[0]["refresh"] == "whole"
    gone = {"url": "https://ferry.example/a", "captured_at": "2026-03-05T10:00:00Z", "status": 404}
    for record, count in ((page("ccc", text(1)), 2), (gone, 1)):
        load(lake, record)
        assert lake.count("copies") == count
        assert lake.sql("FROM copies ORDER BY page_id") == lake.sql(ROWS)


def test_signatures_that_were_not_stored_are_computed(lake, tmp_path):
    def texts_read(lake):
        plan = lake.sql("EXPLAIN ANALYZE FROM near_duplicates")[0]["plan"]
        [rows] = re.findall(r"DataSourceExec: .*main_text.*?output_rows=(\d+)", plan)
        return int(rows)

    records, patchy = families(3), Lake(tmp_path / "patchy")
    load(lake, *records)
    for batch, skipped in enumerate([["page_signatures"], ["page_content"], []]):
        skip(patchy, *skipped)
        load(patchy, *records[7 * batch : 7 * batch + 7])
        assert patchy.count("page_signatures") == 7 * batch
        assert patchy.count("near_duplicates") > 3 * (batch + 1)
    assert patchy.sql(ROWS) == lake.sql(ROWS)
    assert (texts_read(lake), texts_read(patchy)) == (0, 14)
    patchy.run("rebuild")
    assert (texts_read(patchy), patchy.sql(ROWS)) == (0, lake.sql(ROWS))


def test_without_signatures_and_texts_it_is_an_error(lake):
    skip(lake, "page_signatures", "page_content")
    load(lake, page("a", text(1)), page("bb", text(1)))
    for query in (ROWS, "SELECT count(*) FROM near_duplicates"):
        assert re.match(r"error: near_duplicates needs .*\nhint: .*rebuild", lake.run("sql", query, status=1).stderr)
    assert "near_duplicates" in lake.run("export", "copy", "--views").stderr
    assert (lake.folder / "copy/latest_pages").exists()
    assert not (lake.folder / "copy/near_duplicates").exists()
    skip(lake)
    lake.run("rebuild")
    assert pairs(lake) == [("bb", "a")]


def test_an_older_lake_gives_rows_before_its_upgrade_and_signatures_after(lake):
    with tarfile.open(REPOSITORY / "tests/data/lake-with-taken-content-names.tar.gz") as archive:
        archive.extractall(lake.folder, filter="tar")
    before = lake.sql(ROWS)
    assert lake.count("page_signatures") == 0
    lake.run("compact")
    assert lake.count("page_signatures") == lake.count("page_content") > 0
    assert lake.sql(ROWS) == before


def test_many_equal_texts_are_one_group_and_need_memory(lake):
    skip(lake, "page_content")
    load(lake, *(page(str(number), "The ferry leaves at noon.") for number in range(6000)))
    query = "SELECT count(*) AS n, count(DISTINCT duplicate_of) AS kept FROM near_duplicates"
    assert lake.sql(query) == [{"n": 5999, "kept": 1}]
    # Without joins, only the grouping can be what runs out of memory.
    alone = "SELECT cardinality(near_duplicate_pairs(page_id, minhash, true, 0, 0)) FROM page_signatures"
    lake.run("sql", alone, env={"PAGELAKE_QUERY_MEMORY_MB": "6"})
    for each in (query, alone):
        assert "raise query.memory_mb" in lake.run("sql", each, status=1, env={"PAGELAKE_QUERY_MEMORY_MB": "2"}).stderr


def test_a_text_that_is_no_signature_is_an_error(lake):
    load(lake, page("a", text(1)))
    for arguments in ("page_id, 'ferry'", "'a', minhash"):
        query = f"SELECT near_duplicate_pairs({arguments}, true, 0, 0) FROM page_signatures"
        assert "not a page's id and signature" in lake.run("sql", query, status=1).stderr


def test_views_of_those_names_keep_them(lake):
    (lake.folder / "views").mkdir()
    (lake.folder / "views/page_signatures.sql").write_text("SELECT 7 AS own")
    (lake.folder / "views/near_duplicates.sql").write_text("SELECT 8 AS own")
    load(lake, page("a", text(1)), page("b", text(1)))
    assert (lake.sql("FROM page_signatures"), lake.sql("FROM near_duplicates")) == ([{"own": 7}], [{"own": 8}])
    assert lake.count("pagelake_near_duplicates") == 1


def test_the_documented_queries(lake):
    once, copies, _ = code_blocks((REPOSITORY / "docs/near-duplicates.md").read_text(encoding="utf-8"), "sql")
    load(lake, page("a", text(1)), page("a?print", text(1)), page("b", text(2)))
    a, b = "https://ferry.example/a", "https://ferry.example/b"
    assert sorted(row["url"] for row in lake.sql(once)) == [a, b]
    assert lake.sql(copies) == [{"url": f"{a}?print", "kept_url": a, "similarity": 1}]
