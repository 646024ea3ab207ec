"""A user's table or view keeps a name that pagelake now has too, and the built-in one is `pagelake_NAME`."""

import json
import tarfile

import pyarrow.parquet as pq
import pytest

from browser import fetch, serving
from lake import REPOSITORY

NAMES = ("fetches", "latest_pages", "link_checks")
KETTLE, TEAPOT = "https://shop.example/kettle", "https://shop.example/teapot"


@pytest.fixture
def old_lake(lake):
    """A lake from before fetches, with two captures of two products, and an own table of prices for each name."""
    with tarfile.open(REPOSITORY / "tests/data/lake-with-taken-names.tar.gz") as archive:
        archive.extractall(lake.folder, filter="tar")
    return lake


def add_fetches(lake, *records):
    lake.move_in("more.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    lake.run("ingest", lake.inbox)


def kettle_at(price):
    return {"url": KETTLE, "html": f"<title>kettle</title><p class=price>{price}</p><a href=/teapot>Teapot</a></html>"}


def built_in_counts(lake):
    return [lake.count(f"pagelake_{name}") for name in NAMES]


def assert_prices(lake, prices):
    for name in NAMES:
        assert [row["price"] for row in lake.sql(f"SELECT price FROM {name} ORDER BY price")] == prices, name
    lake.run("verify")


def assert_is_listed_twice(lake):
    described = [relation["name"] for relation in json.loads(lake.run("schema", "--format", "json").stdout)]
    listed = lake.sql("SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'")
    assert sorted(described) == sorted(row["table_name"] for row in listed)
    assert {*NAMES, *(f"pagelake_{name}" for name in NAMES)} <= set(described)


def assert_web_pages_show_fetches(lake):
    [row] = lake.sql(f"SELECT page_id FROM pagelake_latest_pages WHERE url = '{KETTLE}'")
    with serving(lake) as url:
        for path, text in [("pages", "shop.example"), (f"pages/{row['page_id']}", "<strong>latest")]:
            status, body = fetch(f"{url.rstrip('/')}/{path}")
            assert (status, text in body.decode()) == (200, True), path


def test_own_tables_keep_their_names_and_rows_through_every_command(old_lake):
    lake = old_lake
    inferred = lake.sql("FROM pagelake_fetches ORDER BY position")
    for _ in ("only read", "upgraded"):
        assert lake.sql("FROM pagelake_fetches ORDER BY position") == inferred
        assert_prices(lake, [26, 29])
        assert_is_listed_twice(lake)
        assert_web_pages_show_fetches(lake)
        assert (built_in_counts(lake), lake.count("page_changes")) == ([4, 2, 2], 2)
        lake.run("compact")

    add_fetches(lake, kettle_at(30), {"url": TEAPOT, "status": 404})
    assert_prices(lake, [30])
    assert lake.sql("SELECT outcome FROM pagelake_link_checks") == [{"outcome": "broken"}]
    lake.run("forget", "--url", TEAPOT)
    assert built_in_counts(lake) == [3, 1, 1]

    for table in ("fetches", "pagelake_fetches"):
        lake.files(table)[0].unlink()
        lake.run("verify", status=1)
        lake.run("repair")
        lake.run("ingest", lake.inbox)
        assert_prices(lake, [30])
        assert built_in_counts(lake) == [3, 1, 1]

    lake.run("export", "copy", "--views")
    lake.root = lake.folder / "copy"
    assert_prices(lake, [30])
    for name, count in zip(NAMES, [3, 1, 1], strict=True):
        assert pq.read_table(lake.root / name)["price"].to_pylist() == [30]
        assert pq.read_table(lake.root / f"pagelake_{name}").num_rows == count


@pytest.mark.parametrize("name", NAMES)
def test_such_a_table_can_be_replaced_and_once_dropped_its_name_is_pagelake_s(old_lake, name):
    lake = old_lake
    for file in (name, f"pagelake_{name}"):
        (lake.folder / f"{file}.toml").write_text('[columns]\nproduct = { css = "title" }')
    assert lake.run("table", "add", f"{name}.toml").stdout.startswith("replaced")
    assert lake.count(f"{name} WHERE product = 'kettle'") == 2
    lake.run("verify")
    lake.run("table", "drop", name)
    add_fetches(lake, kettle_at(30))
    assert lake.sql(f"FROM {name} ORDER BY 1, 2") == lake.sql(f"FROM pagelake_{name} ORDER BY 1, 2") != []
    for file in (name, f"pagelake_{name}"):
        assert "uses the name" in lake.run("table", "add", f"{file}.toml", status=2).stderr
    lake.run("verify")


def test_own_tables_keep_the_names_of_new_derived_tables(lake):
    with tarfile.open(REPOSITORY / "tests/data/lake-with-taken-content-names.tar.gz") as archive:
        archive.extractall(lake.folder, filter="tar")

    def assert_rows(prices, built_in):
        for name in ("microdata", "page_offers"):
            assert [row["price"] for row in lake.sql(f"SELECT price FROM {name} ORDER BY price")] == prices
            assert lake.count(f"pagelake_{name}") == built_in

    assert_rows([26, 29], 0)
    product = "<p itemscope itemtype=https://schema.org/Product><i itemprop=name>kettle</i><i itemprop=price>30</i>"
    add_fetches(lake, {"url": KETTLE, "html": product + kettle_at(30)["html"]})
    assert_rows([29, 30], 1)
    lake.files("pagelake_microdata")[0].unlink()
    for command in ("repair", "rebuild", "verify"):
        lake.run(command)
    assert_rows([29, 30], 1)

    lake.run("export", "copy")
    lake.run("merge", "copy", lake.root, "--output", "merged")
    assert pq.read_table(lake.folder / "merged/pagelake_microdata").num_rows == 1

    lake.run("table", "drop", "microdata")
    assert lake.sql("FROM microdata") == lake.sql("FROM pagelake_microdata") != []
    lake.run("table", "drop", "page_offers")
    lake.run("table", "drop", "page_table_rows")
    lake.run("table", "drop", "page_chunks")
    old, lake.root = lake.root, lake.folder / "new"
    lake.run("ingest", lake.inbox)
    assert "pagelake_" in lake.run("merge", old, lake.root, "--output", "mixed", status=1).stderr


def test_own_tables_with_the_prefix_keep_their_rows_or_are_refused(lake):
    with tarfile.open(REPOSITORY / "tests/data/lake-with-prefixed-names.tar.gz") as archive:
        archive.extractall(lake.folder, filter="tar")
    lake.move_in("more.jsonl", json.dumps(kettle_at(30)) + "\n")
    refused = lake.run("ingest", lake.inbox, status=1).stderr
    assert "page_table_rows and pagelake_page_table_rows" in refused
    assert "hint:" in refused
    assert lake.count("pagelake_page_table_rows") == 1

    lake.run("table", "drop", "pagelake_page_table_rows")
    lake.run("ingest", lake.inbox)
    for name in ("pagelake_microdata", "page_table_rows"):
        assert lake.sql(f"SELECT price FROM {name} ORDER BY price") == [{"price": 26}, {"price": 30}]
    lake.run("verify")


def test_view_files_keep_their_names_and_rows(lake):
    (lake.folder / "views").mkdir()
    for name in NAMES:
        (lake.folder / f"views/{name}.sql").write_text("SELECT url, 7 AS price FROM pages WHERE url LIKE '%teapot'")
    add_fetches(lake, kettle_at(10), kettle_at(8), kettle_at(9) | {"url": TEAPOT})
    assert_prices(lake, [7])
    assert_is_listed_twice(lake)
    assert_web_pages_show_fetches(lake)
    assert (built_in_counts(lake), lake.count("page_changes")) == ([3, 2, 2], 1)

    lake.run("export", "copy", "--views")
    rows = {"fetches": 3, "fetches.view": 1, "latest_pages": 1, "pagelake_latest_pages": 2}
    assert {folder: pq.read_table(lake.folder / "copy" / folder).num_rows for folder in rows} == rows

    (lake.folder / "views/pagelake_fetches.sql").write_text("SELECT 1")
    assert "its name is taken" in lake.run("sql", "SELECT 1").stderr
    assert built_in_counts(lake) == [3, 2, 2]
