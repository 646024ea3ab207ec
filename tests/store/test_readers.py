"""Same name, same rows: pandas, Polars and DuckDB read a table's folder as `pagelake sql` reads the table."""

import os
import re
import signal
from collections import Counter
from datetime import date, datetime
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from lake import SAMPLES, TABLES, Lake, product_page, wait_for
from tools.fiction.corpus import dump_text


class Type(NamedTuple):
    """One column type, as each program names it."""

    arrow: pa.DataType
    pandas: str
    polars: pl.DataType
    duckdb: str


STRING = Type(pa.string(), "str", pl.String, "VARCHAR")
DATE = Type(pa.date32(), "date32[day][pyarrow]", pl.Date, "DATE")
TIME = Type(pa.timestamp("us", "UTC"), "datetime64[us, UTC]", pl.Datetime("us", "UTC"), "TIMESTAMP WITH TIME ZONE")
# By their names in SQL. No others may occur: Spark, for one, rejects nanoseconds and unsigned integers.
TYPES = {
    "Utf8": STRING,
    "Utf8View": STRING,
    "Int32": Type(pa.int32(), "Int32", pl.Int32, "INTEGER"),
    "Int64": Type(pa.int64(), "Int64", pl.Int64, "BIGINT"),
    "Float64": Type(pa.float64(), "float64", pl.Float64, "DOUBLE"),
    "Boolean": Type(pa.bool_(), "boolean", pl.Boolean, "BOOLEAN"),
    "Date32": DATE,
    'Timestamp(µs, "UTC")': TIME,
    "List(Utf8, field: 'element')": Type(pa.list_(pa.string()), "object", pl.List(pl.String), "VARCHAR[]"),
}
ROW_GROUP_ROWS = 65_536


def read_pandas(folder):
    frame = pd.read_parquet(folder)
    values = frame.astype(object).where(frame.notna(), None)
    return [(name, str(dtype)) for name, dtype in frame.dtypes.items()], values.itertuples(index=False)


def read_polars(folder):
    frame = pl.scan_parquet(folder).collect()
    return list(frame.schema.items()), frame.rows()


def read_duckdb(folder):
    with duckdb.connect() as connection:
        relation = connection.read_parquet(f"{folder}/*.parquet")
        columns = list(zip(relation.columns, map(str, relation.types), strict=True))
        return columns, [row.values() for row in relation.to_arrow_table().to_pylist()]


READERS = {"pandas": read_pandas, "polars": read_polars, "duckdb": read_duckdb}


@cache
def sql_columns(lake, table):
    return {row["column_name"]: TYPES[row["data_type"]] for row in lake.sql(f"DESCRIBE {table}")}


@cache
def sql_rows(lake, table):
    rows = lake.sql(f"SELECT * FROM {table}")
    for name, kind in sql_columns(lake, table).items():
        if kind is DATE or kind is TIME:
            parse = date.fromisoformat if kind is DATE else datetime.fromisoformat
            for row in rows:
                row[name] = row[name] and parse(row[name])
    return bag(row.values() for row in rows)


def bag(rows):
    """Rows without their order. Lists, which pandas gives as arrays, become tuples."""

    def hashable(value):
        return value if isinstance(value, str) or not hasattr(value, "__len__") else tuple(value)

    return Counter(tuple(map(hashable, row)) for row in rows)


def assert_same_rows(rows, expected):
    found = bag(rows)
    missing, extra = list(expected - found)[:3], list(found - expected)[:3]
    assert (missing, extra) == ([], [])


def assert_reads_like_sql(reader, lake, table):
    columns, rows = READERS[reader](lake.root / table)
    assert columns == [(name, getattr(kind, reader)) for name, kind in sql_columns(lake, table).items()]
    assert_same_rows(rows, sql_rows(lake, table))


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("empty"))
    lake.run("ingest")
    return lake


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """The samples, a product's page and one rejected file, with compacted and fresh files side by side."""
    lake = Lake(tmp_path_factory.mktemp("mixed"))
    samples = sorted(SAMPLES.iterdir())
    for start in range(3):
        lake.run("ingest", *samples[start::4])
    before = len(lake.files("pull_requests"))
    lake.run("compact")
    compacted = len(lake.files("pull_requests"))
    lake.move_in("note.txt", "not a dump")
    lake.move_in("kettle.html", product_page("Kettle"))
    lake.run("ingest", lake.inbox, *samples[3::4], status=3)
    assert before > compacted < len(lake.files("pull_requests"))
    assert all(sql_rows(lake, table) for table in TABLES)
    return lake


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A lake whose links take more than one row group of one file."""
    lake = Lake(tmp_path_factory.mktemp("large"))
    for index in range(400):
        lake.move_in(f"{index}.txt", dump_text(index))
    # One thread writes one file, so what is read is the work of ingest and not of compaction.
    lake.run("ingest", env={"PAGELAKE_INGEST_THREADS": "1"})
    if len(lake.files("links")) > 1:
        # A busy machine ends a batch by its age.
        lake.run("compact")
    assert max(pq.read_metadata(file).num_rows for file in lake.files("links")) > ROW_GROUP_ROWS
    return lake


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    """The samples, with each table's files joined in packs."""
    lake = Lake(tmp_path_factory.mktemp("packed"))
    for start in range(4):
        lake.run("ingest", *sorted(SAMPLES.iterdir())[start::4], env={"FAILPOINTS": "pack.always=return"})
    assert [pq.read_metadata(file).num_row_groups >= 4 for file in lake.files("links")] == [True]
    return lake


@pytest.fixture(params=["mixed", "empty"])
def mixed_or_empty(request):
    return request.getfixturevalue(request.param)


def test_these_tests_know_every_table(empty):
    rows = empty.sql("SELECT table_name FROM information_schema.tables WHERE table_type = 'BASE TABLE'")
    assert {row["table_name"] for row in rows} == set(TABLES)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("reader", READERS)
def test_a_folder_has_the_types_and_rows_of_its_table(mixed_or_empty, reader, table):
    assert_reads_like_sql(reader, mixed_or_empty, table)


@pytest.mark.parametrize("reader", READERS)
def test_a_pack_reads_alike(packed, reader):
    for table in TABLES:
        assert_reads_like_sql(reader, packed, table)


def test_a_pack_keeps_the_bloom_filter_of_each_row_group(packed):
    [file] = packed.files("links")
    for page_id, count in Counter(row[0] for row in sql_rows(packed, "links").elements()).most_common()[::7]:
        probe = (
            f"SELECT count(*) FROM parquet_bloom_probe('{file}', 'page_id', '{page_id}') WHERE bloom_filter_excludes"
        )
        assert duckdb.sql(probe).fetchall()[0][0] >= 2
        assert packed.sql(f"SELECT count(*) AS n FROM links WHERE page_id = '{page_id}'") == [{"n": count}]


@pytest.mark.parametrize("table", TABLES)
def test_all_files_of_a_table_have_one_schema(mixed, empty, table):
    first, *others = (pq.ParquetFile(file) for file in empty.files(table) + mixed.files(table))
    columns = sql_columns(mixed, table)
    assert [(field.name, field.type) for field in first.schema_arrow] == [(n, k.arrow) for n, k in columns.items()]
    for other in others:
        assert other.schema.equals(first.schema)
        assert other.schema_arrow.equals(first.schema_arrow, check_metadata=True)


@pytest.mark.parametrize("table", TABLES)
def test_pandas_filters_on_a_string_column(mixed, table):
    first_column = next(iter(sql_columns(mixed, table)))
    values = Counter(row[0] for row in sql_rows(mixed, table).elements())
    value = max(values)
    frame = pd.read_parquet(mixed.root / table, filters=[(first_column, "==", value)])
    assert list(frame[first_column]) == [value] * values[value]


@pytest.mark.parametrize("table", TABLES)
def test_statistics_are_those_of_the_rows(mixed, large, packed, table):
    """Readers skip row groups by them, so a wrong bound would lose rows without an error."""
    bounded = 0
    for file in map(pq.ParquetFile, mixed.files(table) + large.files(table) + packed.files(table)):
        for group in range(file.num_row_groups):
            for at, column in enumerate(file.read_row_group(group).columns):
                stated = file.metadata.row_group(group).column(at).statistics
                # Neither is written with statistics.
                if pa.types.is_list(column.type) or pa.types.is_floating(column.type):
                    continue
                assert stated.null_count == column.null_count
                if stated.has_min_max:
                    assert {"min": stated.min, "max": stated.max} == pc.min_max(column).as_py()
                    bounded += 1
                else:
                    assert column.type == pa.string() or column.null_count == len(column)
    assert bounded > 0


@pytest.mark.parametrize("reader", READERS)
def test_a_file_of_several_row_groups_reads_alike(large, reader):
    assert_reads_like_sql(reader, large, "links")


def test_a_file_of_several_row_groups_has_the_links_of_its_dumps(large):
    """All readers would agree on a wrong dictionary index, so this compares with the inputs."""
    pages = pl.read_parquet(large.root / "pages").select("page_id", "source")
    links = pl.read_parquet(large.root / "links").join(pages, on="page_id").sort("position")
    for (source,), page in links.group_by("source"):
        dump, at = unquote(" ".join((large.inbox / source).read_text().replace("\\|", "|").split())), 0
        for position, text, url in page.select("position", "text", "url").rows():
            # An address is stored as a browser spells it: escaped, and with a `/` after a bare host.
            for part in (unquote(text), unquote(re.sub(r"^(https?://[^/]+)/(?=$|[?#]).*", r"\1", url))):
                at = dump.find(part, at)
                assert at >= 0, f"link {position} of {source} is not {text!r} at {url}"
                at += len(part)


def test_polars_scans_every_table_after_a_killed_ingest(lake, large):
    lake.run("ingest", SAMPLES)

    def kill_while_writing():
        with lake.start("ingest", "--reparse", large.inbox) as process:
            wait_for(lambda: process.poll() is not None or staged_files(), "a file to be written")
            process.kill()
        return process.returncode == -signal.SIGKILL and staged_files()

    def staged_files():
        return any(files for _, _, files in os.walk(lake.root / ".staging"))

    # An ingest may finish before the signal comes.
    wait_for(kill_while_writing, "a kill that leaves unfinished files")
    for table in TABLES:
        assert_reads_like_sql("polars", lake, table)


@pytest.mark.parametrize("table", ["pull_requests", "links"])
@pytest.mark.parametrize("file_format", ["parquet", "arrow"])
def test_a_saved_result_reads_back(mixed_or_empty, file_format, table, tmp_path):
    output = tmp_path / "result"
    mixed_or_empty.run("sql", f"SELECT * FROM {table}", "--format", file_format, "--output", output)
    result = pq.read_table(output) if file_format == "parquet" else pa.ipc.open_file(output).read_all()
    columns = sql_columns(mixed_or_empty, table)
    assert [(field.name, field.type) for field in result.schema] == [(n, k.arrow) for n, k in columns.items()]
    assert_same_rows((row.values() for row in result.to_pylist()), sql_rows(mixed_or_empty, table))


@pytest.mark.parametrize("reader", READERS)
def test_a_table_of_ones_own_has_the_types_of_its_definition(lake, reader):
    more = [
        "cents = { css = '.price', pattern = '\\.(\\d+)', type = 'integer' }",
        "has_tags = { css = '.tag', type = 'boolean' }",
        "never = { css = 'time', type = 'timestamp' }",
    ]
    (lake.folder / "products.toml").write_text((SAMPLES / "sites/products.toml").read_text() + "\n".join(more))
    lake.run("table", "add", "products.toml")
    lake.run("ingest", SAMPLES / "sites")
    columns = sql_columns(lake, "products")
    assert [columns[name].duckdb for name in ("price", "added", "tags", "cents", "has_tags")] == [
        "DOUBLE",
        "DATE",
        "VARCHAR[]",
        "BIGINT",
        "BOOLEAN",
    ]
    assert lake.count("products") == 5
    assert_reads_like_sql(reader, lake, "products")
