"""The drivers that people use can browse the lake and read from it, with Postgres's types and our descriptions."""

import asyncio
import csv
import json
import subprocess
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import adbc_driver_postgresql.dbapi
import asyncpg
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sqlalchemy

from lake import TABLES, TIMEOUT_SECONDS
from postgres_server import POSTGRES_TYPES, value

JDBC_DRIVER = "/usr/share/java/postgresql.jar"
URLS = "SELECT url FROM pull_requests ORDER BY url"
ONE_PULL_REQUEST = "FROM pull_requests WHERE repo = 'fictional-labs/moon-ferry' AND number = 101"
# One value of each type that the tables have.
ROW = {
    "author": "sample-otter",
    "number": 101,
    "github_id": 80000101002,
    "is_merged": True,
    "milestone": None,
    "opened_on": date(2025, 10, 20),
    "captured_at": datetime(2026, 9, 21, 22, 59, 44, tzinfo=UTC),
    "participants": ["sample-otter", "sample-badger"],
}
ROW_QUERY = f"SELECT {', '.join(ROW)} {ONE_PULL_REQUEST}"
# Values that COPY must escape or quote.
AWKWARD = """SELECT 'a' || chr(9) || 'b' || chr(10) || chr(92) AS controls, 'say "hi", café' AS quotes, """
AWKWARD += "'' AS empty, CAST(NULL AS text) AS absent"


@pytest.fixture(scope="module")
def urls(samples):
    return [row["url"] for row in samples.sql(URLS)]


def names_of(relations, kind):
    return sorted(name for name, relation in relations.items() if relation["kind"] == kind)


def column_names(relation):
    return [column["name"] for column in relation["columns"]]


def columns_of(relation):
    """Each column's name, standard type name and description."""
    return [
        (column["name"], POSTGRES_TYPES[column["type"]][1], column["description"]) for column in relation["columns"]
    ]


@pytest.fixture(scope="module", params=["psycopg", "psycopg2"])
def engine(request, server):
    engine = sqlalchemy.create_engine(server.url.replace("postgresql", f"postgresql+{request.param}"))
    yield engine
    engine.dispose()


def test_sqlalchemy_lists_schemas_tables_and_views(engine, relations):
    inspector = sqlalchemy.inspect(engine)
    assert inspector.default_schema_name == "public"
    assert set(inspector.get_schema_names()) - {"information_schema"} == {"public"}
    assert sorted(inspector.get_table_names()) == sorted(TABLES)
    assert sorted(inspector.get_view_names()) == names_of(relations, "view")
    assert inspector.has_table("pages")
    assert not inspector.has_table("absent")


@pytest.mark.parametrize("name", ["pull_requests", "links", "pr_facts"])
def test_sqlalchemy_describes_a_table_or_view(engine, relations, name):
    inspector = sqlalchemy.inspect(engine)
    assert [
        (column["name"], column["type"].compile(engine.dialect).lower(), column["comment"])
        for column in inspector.get_columns(name)
    ] == columns_of(relations[name])
    assert inspector.get_table_comment(name) == {"text": relations[name]["description"]}
    assert inspector.get_pk_constraint(name)["constrained_columns"] == relations[name]["key"]
    assert inspector.get_foreign_keys(name) == []


def test_sqlalchemy_reflects_everything_and_queries_it(engine, relations):
    metadata = sqlalchemy.MetaData()
    metadata.reflect(engine, views=True)
    assert {
        name: (table.columns.keys(), table.primary_key.columns.keys(), table.comment, table.foreign_keys)
        for name, table in metadata.tables.items()
    } == {
        name: (column_names(relation), relation["key"], relation["description"], set())
        for name, relation in relations.items()
    }
    columns = metadata.tables["pull_requests"].columns
    query = sqlalchemy.select(*(columns[name] for name in ROW))
    with engine.connect() as connection:
        assert connection.execute(query.where(columns.github_id == ROW["github_id"])).mappings().all() == [ROW]


@pytest.mark.parametrize("name", ["pull_requests", "pr_facts"])
def test_pandas_reads_a_table_or_view_by_name(engine, samples, relations, name):
    frame = pd.read_sql_table(name, engine)
    assert list(frame.columns) == column_names(relations[name])
    assert sorted(zip(frame["repo"], frame["number"], strict=True)) == sorted(
        (row["repo"], row["number"]) for row in samples.sql(f"SELECT repo, number FROM {name}")
    )


def with_pool(server, work):
    """What `work` makes of an asyncpg pool. It has one connection, so each acquisition follows a reset."""

    async def run():
        async with asyncio.timeout(TIMEOUT_SECONDS), asyncpg.create_pool(server.url, min_size=1, max_size=1) as pool:
            return await work(pool)

    return asyncio.run(run())


def test_an_asyncpg_pool_resets_and_keeps_its_connection(server):
    async def work(pool):
        drivers = set()
        for _ in range(5):
            async with pool.acquire() as connection:
                drivers.add(connection.get_settings())
                assert await connection.fetchval("SHOW statement_timeout") == "0"
                await connection.execute("SET statement_timeout = '77s'")
                assert dict(await connection.fetchrow(ROW_QUERY)) == ROW
        return drivers

    assert len(with_pool(server, work)) == 1


def test_asyncpg_nests_transactions(server):
    async def work(pool):
        async with pool.acquire() as connection, connection.transaction(isolation="repeatable_read", readonly=True):
            with pytest.raises(asyncpg.UndefinedTableError):
                async with connection.transaction():
                    await connection.fetch("SELECT * FROM absent")
            assert connection.is_in_transaction()
            return dict(await connection.fetchrow(ROW_QUERY))

    assert with_pool(server, work) == ROW


def test_an_asyncpg_cursor_fetches_in_batches_between_other_queries(server, urls):
    async def work(pool):
        async with pool.acquire() as connection, connection.transaction():
            return [
                await connection.fetchval("SELECT $1::text", row["url"])
                async for row in connection.cursor(URLS, prefetch=5)
            ]

    assert with_pool(server, work) == urls


@pytest.mark.parametrize(
    ("condition", "parameter", "literal"),
    [
        ("number = {}", 101, "101"),
        ("author = {}", "sample-otter", "'sample-otter'"),
        ("author = ANY({})", ["sample-otter", "ghost"], "['sample-otter', 'ghost']"),
        ("number = ANY({})", [101, 103], "[101, 103]"),
        ("opened_on > {}", date(2025, 10, 20), "DATE '2025-10-20'"),
        ("captured_at = {}", ROW["captured_at"].astimezone(timezone(timedelta(hours=9))), "'2026-09-21T22:59:44Z'"),
        ("captured_at + {}::interval > '2026-09-25T00:00:00Z'", timedelta(days=1, hours=12), "'36 hours'"),
        ("number * {}::numeric > 52", Decimal("0.5"), "0.5"),
    ],
    ids=["int", "text", "texts", "ints", "date", "timestamptz", "interval", "numeric"],
)
def test_an_asyncpg_parameter_selects_what_its_literal_does(server, samples, urls, condition, parameter, literal):
    query = f"SELECT url FROM pull_requests WHERE {condition} ORDER BY url"
    expected = [row["url"] for row in samples.sql(query.format(literal))]
    assert 0 < len(expected) < len(urls)
    assert [row["url"] for row in with_pool(server, lambda pool: pool.fetch(query.format("$1"), parameter))] == expected


@pytest.mark.parametrize(
    ("type_name", "parameter"),
    [
        ("int", -(2**31)),
        ("text", "{looks,like,an,array}"),
        ("text[]", ["good first task", 'a "quoted", {braced} \\ one', "NULL", "", None]),
        ("text[]", []),
        ("int[]", [3, None, -1]),
        ("date", date(1999, 12, 31)),
        ("timestamptz", datetime(1969, 7, 20, 20, 17, 40, 123456, tzinfo=UTC)),
        ("date", date.min),
        ("date", date.max),
        ("timestamp", datetime.min),  # noqa: DTZ901
        ("timestamp", datetime.max),  # noqa: DTZ901
        ("timestamptz", datetime.max.replace(tzinfo=UTC)),
        ("interval", timedelta(days=-3, microseconds=7)),
        ("numeric", Decimal("-12345.6789")),
    ],
    ids=str,
)
def test_an_asyncpg_parameter_comes_back_unchanged(server, type_name, parameter):
    assert with_pool(server, lambda pool: pool.fetchval(f"SELECT $1::{type_name}", parameter)) == parameter


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        ("captured_at", datetime),
        ("captured_at::timestamp", datetime),
        ("opened_on::timestamptz", datetime),
        ("now()", datetime),
        ("opened_on", date),
    ],
)
def test_asyncpg_can_bound_a_range_with_the_first_and_the_last_time(server, urls, column, kind):
    query = f"SELECT count(*) FROM pull_requests WHERE {column} {{}}"
    known = with_pool(server, lambda pool: pool.fetchval(query.format("IS NOT NULL")))
    assert 0 < known <= len(urls)
    assert with_pool(server, lambda pool: pool.fetchval(query.format("BETWEEN $1 AND $2"), kind.min, kind.max)) == known
    assert with_pool(server, lambda pool: pool.fetchval(query.format("> $1"), kind.max)) == 0


def test_asyncpg_prepares_again_when_a_view_gets_other_columns(server, samples):
    file = samples.folder / "views/edited.sql"
    file.parent.mkdir(exist_ok=True)

    async def work(pool):
        rows = []
        for text in ("SELECT 1 AS a, 2 AS b", "SELECT 2 AS b, 1 AS a"):
            file.write_text(text)
            rows.append(dict(await pool.fetchrow("SELECT * FROM edited")))
        return rows

    try:
        assert with_pool(server, work) == [{"a": 1, "b": 2}] * 2
    finally:
        file.unlink()


def test_asyncpg_reads_arrays(server):
    query = f"SELECT array_agg(number) AS numbers, array_agg(author) AS authors {ONE_PULL_REQUEST}"
    assert tuple(with_pool(server, lambda pool: pool.fetchrow(query))) == ([101], ["sample-otter"])


@pytest.fixture(scope="module")
def jdbc(server):
    """The rows that JdbcClient.java prints, by topic, from a JVM in Tokyo."""
    source = Path(__file__).with_name("JdbcClient.java")
    url = f"jdbc:postgresql://{server.host}:{server.port}/pagelake"
    command = ["java", "-Duser.timezone=Asia/Tokyo", "--class-path", JDBC_DRIVER, source, url]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False)
    assert result.returncode == 0, result.stderr
    rows = defaultdict(list)
    for topic, *cells in map(json.loads, result.stdout.splitlines()):
        rows[topic].append(cells)
    return rows


def test_jdbc_lists_schemas(jdbc):
    assert jdbc["schemas"] == [["information_schema"], ["pg_catalog"], ["public"]]


def test_jdbc_lists_tables_and_views(jdbc, relations):
    assert sorted(jdbc["tables"]) == sorted(
        [name, relation["kind"].upper(), relation["description"]] for name, relation in relations.items()
    )


def test_jdbc_describes_columns(jdbc, relations):
    assert sorted(jdbc["columns"]) == sorted(
        [name, position, column["name"], POSTGRES_TYPES[column["type"]][0], column["description"]]
        for name, relation in relations.items()
        for position, column in enumerate(relation["columns"], 1)
    )


def test_jdbc_shows_the_primary_key(jdbc):
    assert sorted(jdbc["primary keys"]) == [[1, "repo"], [2, "number"], [3, "position"]]


def test_jdbc_shows_no_foreign_keys(jdbc):
    assert jdbc["imported keys"] == []


def test_jdbc_shows_the_key_as_the_only_index(jdbc):
    assert jdbc["indexes"] == [[1, "repo", False], [2, "number", False], [3, "position", False]]


def test_jdbc_knows_the_types(jdbc):
    # The numbers are those of java.sql.Types.
    expected = {"bool": -7, "int4": 4, "int8": -5, "float8": 8, "text": 12, "date": 91, "_text": 2003}
    assert set(expected.items()) <= set(map(tuple, jdbc["types"])), jdbc["types"]


def test_jdbc_gives_the_same_row_before_and_after_it_prepares_a_statement(jdbc):
    row = [101, 80000101002, True, "2025-10-20", "2026-09-21T22:59:44Z", "[sample-otter, sample-badger]"]
    assert jdbc["prepared"] == [row] * 7


def test_jdbc_fetches_in_batches(jdbc, urls):
    assert jdbc["batches"] == [[url] for url in urls]


def test_jdbc_gets_days_in_the_zone_of_its_jvm(jdbc):
    assert jdbc["zone"] == [["Asia/Tokyo", "2026-09-21T22:59:44Z", "2026-09-22"]]


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        (
            ROW_QUERY,
            "",
            "sample-otter\t101\t80000101002\tt\t\\N\t2025-10-20\t2026-09-21 22:59:44+00\t"
            "{sample-otter,sample-badger}\n",
        ),
        (AWKWARD, "", 'a\\tb\\n\\\\\tsay "hi", café\t\t\\N\n'),
        (AWKWARD, "CSV HEADER", 'controls,quotes,empty,absent\n"a\tb\n\\","say ""hi"", café","",\n'),
        (f"{AWKWARD} WHERE false", "WITH (FORMAT csv, HEADER)", "controls,quotes,empty,absent\n"),
    ],
    ids=["types", "text", "csv", "no rows"],
)
def test_psql_copies_a_query_to_a_file(server, tmp_path, query, options, expected):
    server.psql(rf"\copy ({query}) TO '{tmp_path}/out' {options}")
    assert (tmp_path / "out").read_text() == expected


def test_psql_copies_every_row_and_counts_them(server, samples, tmp_path):
    query = "SELECT page_id, url FROM links ORDER BY page_id, position"
    expected = [{name: cell or "" for name, cell in row.items()} for row in samples.sql(query)]
    assert server.psql(rf"\copy ({query}) TO '{tmp_path}/out' CSV HEADER") == [[f"COPY {len(expected)}"]]
    with (tmp_path / "out").open(newline="") as file:
        assert list(csv.DictReader(file)) == expected


@pytest.mark.parametrize(
    ("command", "kinds"), [(r"\d", {"table", "view"}), (r"\dt+", {"table"}), (r"\dv", {"view"})], ids=["d", "dt+", "dv"]
)
def test_psql_lists_relations(server, relations, command, kinds):
    assert [row[:3] for row in server.psql(command)] == sorted(
        ["public", name, relation["kind"]] for name, relation in relations.items() if relation["kind"] in kinds
    )


def test_psql_shows_the_descriptions_of_tables(server, relations):
    assert {row[1]: row[-1] for row in server.psql(r"\dt+")} == {
        name: relations[name]["description"] for name in TABLES
    }


def test_psql_shows_the_descriptions_of_columns(server, relations):
    assert [(row[0], row[1], row[-1]) for row in server.psql(r"\d+ pages")] == columns_of(relations["pages"])


def test_psql_lists_schemas(server):
    assert [row[0] for row in server.psql(r"\dn")] == ["public"]


def test_psql_lists_databases(server):
    assert ("pagelake", "UTF8") in [(row[0], row[2]) for row in server.psql(r"\l") if len(row) > 2]


@pytest.mark.parametrize("copy_format", ["text", "binary"])
def test_psycopg_copies_rows_out(server, copy_format):
    with server.connect() as connection:
        with connection.cursor().copy(f"COPY ({ROW_QUERY}) TO STDOUT (FORMAT {copy_format})") as copy:
            copy.set_types(["text", "int4", "int8", "bool", "text", "date", "timestamptz", "text[]"])
            assert list(copy.rows()) == [tuple(ROW.values())]
        assert value(connection, "SELECT 1") == 1


def test_psycopg_copies_a_whole_table_out(server, samples):
    with server.connect() as connection, connection.cursor().copy("COPY links TO STDOUT") as copy:
        assert len(list(copy.rows())) == samples.count("links")


@pytest.mark.parametrize("reader", ["connectorx", "adbc"])
def test_polars_reads_a_query(server, urls, reader):
    assert pl.read_database_uri(ROW_QUERY, server.url, engine=reader).to_dicts() == [ROW]
    assert pl.read_database_uri(URLS, server.url, engine=reader)["url"].to_list() == urls


@pytest.fixture
def adbc(server):
    with adbc_driver_postgresql.dbapi.connect(server.url) as connection:
        yield connection


def test_adbc_gives_the_schema_of_a_table(adbc, relations):
    arrow_types = {
        "boolean": pa.bool_(),
        "date": pa.date32(),
        "int32": pa.int32(),
        "int64": pa.int64(),
        "list<string>": pa.list_(pa.string()),
        "string": pa.string(),
        "timestamp": pa.timestamp("us", "UTC"),
    }
    assert [(field.name, field.type) for field in adbc.adbc_get_table_schema("pull_requests")] == [
        (column["name"], arrow_types[column["type"]]) for column in relations["pull_requests"]["columns"]
    ]


def test_adbc_lists_tables_with_their_columns_and_keys(adbc, relations):
    [catalog] = adbc.adbc_get_objects(catalog_filter="pagelake", db_schema_filter="public").read_all().to_pylist()
    [schema] = catalog["catalog_db_schemas"]
    assert {
        table["table_name"]: (
            table["table_type"],
            [
                (column["column_name"], column["remarks"])
                for column in sorted(table["table_columns"], key=lambda column: column["ordinal_position"])
            ],
            [(key["constraint_type"], key["constraint_column_names"]) for key in table["table_constraints"]],
        )
        for table in schema["db_schema_tables"]
    } == {
        name: (
            relation["kind"],
            [(column["name"], column["description"]) for column in relation["columns"]],
            [("PRIMARY KEY", relation["key"])] if relation["key"] else [],
        )
        for name, relation in relations.items()
    }
