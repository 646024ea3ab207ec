"""Real Postgres clients get right, current answers, and cannot hold up the daemon."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pandas as pd
import psycopg
import pytest
import sqlalchemy

from lake import SAMPLES, TABLES, wait_for
from postgres_server import serving, value, watching
from real_postgres import VIEWS

COUNT = "SELECT count(*) FROM pages"
ENDLESS = "SELECT sum(value % 7) FROM generate_series(1, 1000000000000000)"
ONE_PULL_REQUEST = "FROM pull_requests WHERE repo = 'fictional-labs/moon-ferry' AND number = 101"

in_both_formats = pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])


@pytest.fixture(scope="module")
def server(samples):
    with watching(samples) as server:
        yield server


@pytest.fixture(scope="module")
def connection(server):
    with server.connect() as connection:
        yield connection


@pytest.fixture
def engine(server):
    engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: server.connect(autocommit=False))
    yield engine
    engine.dispose()


def test_psql_runs_a_query(server):
    assert server.psql(f"SELECT author, opened_on, is_merged, reviewed_by {ONE_PULL_REQUEST}") == [
        ["sample-otter", "2025-10-20", "t", "{sample-badger}"]
    ]


@pytest.mark.parametrize(("command", "names"), [(r"\dt", TABLES), (r"\dv", VIEWS)], ids=["tables", "views"])
def test_psql_lists(server, command, names):
    assert sorted(row[1] for row in server.psql(command)) == sorted(names)


def test_psql_describes_a_table(server, samples):
    types = {row[0]: row[1] for row in server.psql(r"\d pages")}
    assert list(types) == [column["column_name"] for column in samples.sql("DESCRIBE pages")]
    assert (types["url"], types["n_links"], types["is_complete"]) == ("text", "integer", "boolean")
    assert types["captured_at"] == "timestamp with time zone"


@in_both_formats
@pytest.mark.parametrize(
    ("condition", "parameter", "literal"),
    [
        ("author = {}", "sample-otter", "'sample-otter'"),
        ("number = {}", 101, "101"),
        ("opened_on > {}", date(2025, 10, 20), "DATE '2025-10-20'"),
        ("number = ANY({})", [101, 103], "[101, 103]"),
        ("author = ANY({})", ["sample-otter", "sample-badger"], "['sample-otter', 'sample-badger']"),
    ],
    ids=["text", "int", "date", "ints", "texts"],
)
def test_a_parameter_selects_what_its_literal_does(connection, samples, condition, parameter, literal, binary):
    query = f"SELECT url FROM pull_requests WHERE {condition} ORDER BY url"
    expected = [(row["url"],) for row in samples.sql(query.format(literal))]
    assert expected
    assert connection.execute(query.format("%s"), [parameter], binary=binary).fetchall() == expected


@in_both_formats
def test_values_arrive_with_their_types(connection, binary):
    expected = {
        "author": "sample-otter",
        "number": 101,
        "github_id": 80000101002,
        "is_merged": True,
        "milestone": None,
        "opened_on": date(2025, 10, 20),
        "captured_at": datetime(2026, 9, 21, 22, 59, 44, tzinfo=UTC),
        "participants": ["sample-otter", "sample-badger"],
        "warnings": [],
    }
    row = connection.execute(f"SELECT {', '.join(expected)} {ONE_PULL_REQUEST}", binary=binary).fetchone()
    assert dict(zip(expected, row, strict=True)) == expected


# The samples have no near-duplicates. test_near_duplicates.py reads some over Postgres.
@pytest.mark.parametrize("view", [view for view in VIEWS if view != "near_duplicates"])
def test_a_view_gives_the_same_rows_as_text_and_as_binary(connection, view):
    text, binary = (connection.execute(f"SELECT * FROM {view}", binary=binary).fetchall() for binary in (False, True))
    assert text
    assert sorted(text, key=repr) == sorted(binary, key=repr)


def test_pandas_reads_a_query(engine):
    query = sqlalchemy.text(f"SELECT number, labels, captured_at {ONE_PULL_REQUEST} AND author = :author")
    assert pd.read_sql(query, engine, params={"author": "sample-otter"}).to_dict("records") == [
        {"number": 101, "labels": ["chore"], "captured_at": pd.Timestamp("2026-09-21T22:59:44Z")}
    ]


def test_pandas_reads_a_query_in_a_plain_string(engine):
    assert pd.read_sql(f"SELECT author {ONE_PULL_REQUEST}", engine)["author"].tolist() == ["sample-otter"]


@pytest.mark.parametrize("prepare", [False, True], ids=["plain", "prepared"])
def test_each_count_on_one_connection_is_current(lake, prepare):
    lake.run("ingest", SAMPLES / "almanac-kettles.txt")
    with serving(lake, {"PAGELAKE_STORE_GRACE_SECONDS": "0"}) as server, server.connect() as connection:
        assert value(connection, COUNT, prepare=prepare) == 1
        lake.run("ingest", SAMPLES / "almanac-tides.txt")
        assert value(connection, COUNT, prepare=prepare) == 2
        lake.run("compact", env={"PAGELAKE_STORE_GRACE_SECONDS": "0"})
        assert len(lake.files("pages")) == 1
        assert value(connection, COUNT, prepare=prepare) == 2


def test_settings_belong_to_one_connection(server):
    with server.connect() as connection, server.connect() as other:
        defaults = {name: value(other, f"SHOW {name}") for name in ("statement_timeout", "timezone")}
        connection.execute("SET statement_timeout = '77s'")
        connection.execute("SET TIME ZONE 'Asia/Tokyo'")
        for name, default in defaults.items():
            assert value(connection, f"SHOW {name}") != default
            assert value(other, f"SHOW {name}") == default


@pytest.mark.parametrize("setting", ["'200ms'", "200"])
def test_statement_timeout_ends_a_query(server, setting):
    with server.connect() as connection:
        connection.execute(f"SET statement_timeout = {setting}")
        with pytest.raises(psycopg.errors.QueryCanceled, match="timeout"):
            connection.execute(ENDLESS)
        connection.execute("SET statement_timeout = 0")
        assert value(connection, f"SELECT number {ONE_PULL_REQUEST}") == 101


def test_a_client_cannot_outlast_the_servers_timeout(samples):
    with serving(samples, {"PAGELAKE_POSTGRES_TIMEOUT_SECONDS": "1"}) as server, server.connect() as connection:
        connection.execute("SET statement_timeout = '3600s'")
        with pytest.raises(psycopg.errors.QueryCanceled, match="timeout"):
            connection.execute(ENDLESS)


def cancel(connection, running):
    """Asks until the query ends, since a request that overtakes its query has no effect."""
    wait_for(lambda: running.done() or connection.cancel_safe(), "the query to be cancelled")


@pytest.mark.parametrize("prepare", [False, True], ids=["plain", "prepared"])
def test_cancel_ends_a_query_and_keeps_the_connection(connection, prepare):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(connection.execute, ENDLESS, prepare=prepare)
        cancel(connection, running)
    with pytest.raises(psycopg.errors.QueryCanceled, match="user request"):
        running.result()
    assert value(connection, f"SELECT number {ONE_PULL_REQUEST}") == 101


def test_dumps_load_while_a_heavy_join_runs(lake):
    heavy = """SELECT count(DISTINCT a.url || b.url || c.url)
               FROM links a JOIN links b ON a.host = b.host JOIN links c ON b.host = c.host"""
    lake.run("ingest", SAMPLES)
    with (
        ThreadPoolExecutor() as pool,
        watching(lake, {"PAGELAKE_QUERY_MEMORY_MB": "64"}) as server,
        server.connect() as busy,
        server.connect() as other,
    ):
        before = value(other, COUNT)
        running = pool.submit(busy.execute, heavy)
        for loaded in range(1, 4):
            lake.move_in(f"{loaded}.html", f"<!doctype html><title>Page {loaded}</title><a href='/'>Home</a>")
            wait_for(lambda loaded=loaded: lake.count("pages") == before + loaded, "the dump to load")
        cancel(busy, running)
        assert isinstance(running.exception(), psycopg.errors.QueryCanceled | psycopg.errors.OutOfMemory | None)
        assert value(other, COUNT) == value(busy, COUNT) == before + 3
