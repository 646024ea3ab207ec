"""The queries by which Metabase and Grafana learn about a database, replayed from dashboards.sql."""

import re
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from postgres_server import POSTGRES_TYPES, value

SCRIPT = Path(__file__).with_name("dashboards.sql").read_text()
QUERIES = dict(re.findall(r"^-- name: ([^\n]+)\n(?:--[^\n]*\n)*(.*?);$", SCRIPT, re.MULTILINE | re.DOTALL))


@pytest.fixture(params=[False, True], ids=["simple", "extended"])
def ask(request, server):
    """Gives the rows of a query in dashboards.sql."""
    with server.connect() as connection:

        def ask(name, **blanks):
            query = QUERIES[name].format(on_path=QUERIES["on the search path"], **blanks)
            return connection.execute(query, prepare=request.param).fetchall()

        yield ask


def test_metabase_sets_up_its_connection(server):
    with server.connect() as connection:
        connection.execute("SET extra_float_digits = 2")
        connection.execute("SET application_name = 'Metabase v0.55.1'")
        assert value(connection, "SHOW TRANSACTION ISOLATION LEVEL") == "read committed"
        connection.execute("SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED")
        assert value(connection, "SHOW TRANSACTION ISOLATION LEVEL") == "read uncommitted"
        assert value(connection, "show timezone;") == "UTC"


def test_metabase_lists_schemas(ask):
    assert ask("schemas") == [(schema, "pagelake") for schema in ("information_schema", "pg_catalog", "public")]


def test_metabase_lists_tables_with_descriptions(ask, relations):
    assert [row[:4] for row in ask("tables")] == [
        ("public", name, kind.upper(), relations[name]["description"])
        for kind, name in sorted((relation["kind"], name) for name, relation in relations.items())
    ]


def test_metabase_may_only_select(ask, relations):
    assert sorted(ask("privileges")) == [
        (None, "public", name, True, False, False, False) for name in sorted(relations)
    ]


def test_metabase_describes_fields(ask, relations):
    fields = ask("fields")
    assert [field[:6] for field in fields] == [
        (name, position, column["name"], POSTGRES_TYPES[column["type"]][0], column["is_key"], column["description"])
        for name in sorted(relations)
        for position, column in enumerate(relations[name]["columns"])
    ]
    assert {field[6:9] for field in fields} == {(None, False, False)}, "no column has a default or is generated"
    is_required = {field[2]: field[9] for field in fields if field[0] == "pages"}
    assert (is_required["page_id"], is_required["title"]) == (True, False)


@pytest.mark.parametrize("name", ["enums", "foreign keys", "timescale"])
def test_what_a_lake_lacks_is_an_empty_list(ask, name):
    assert ask(name) == []


def test_grafana_gets_the_version_that_the_server_announces(ask, server):
    with server.connect() as connection:
        assert ask("version") == [(connection.info.server_version // 100,)]


def test_grafana_lists_tables(ask, relations):
    assert ask("table list") == [(name,) for name in sorted(relations)]


@pytest.mark.parametrize("table", ["pull_requests", "public.pull_requests", "pr_facts"])
def test_grafana_lists_columns(ask, relations, table):
    columns = relations[table.removeprefix("public.")]["columns"]
    assert sorted(ask("column list", table=table)) == sorted(
        (column["name"], "ARRAY" if column["type"].startswith("list") else POSTGRES_TYPES[column["type"]][1])
        for column in columns
    )


def test_grafana_groups_by_time(ask, samples):
    rows = samples.sql("SELECT captured_at FROM pull_requests WHERE captured_at IS NOT NULL")
    times = [datetime.fromisoformat(row["captured_at"]) for row in rows]
    start, end = datetime(2026, 9, 22, tzinfo=UTC), datetime(2026, 9, 24, 12, tzinfo=UTC)
    days = Counter(time.timestamp() // 86400 * 86400 for time in times if start <= time < end)
    assert len(days) == 3
    assert ask("time series") == sorted(days.items())
