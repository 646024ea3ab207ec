"""The fast sort and grouping of repeated texts give DuckDB's rows, whether they finish or hand over to DataFusion."""

import json
import random
import re

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lake import Lake

TWO_PARTITIONS = "SET datafusion.execution.target_partitions = 2"
# Short keys are inside their views. Long ones differ only at their ends.
ODD_KEYS = [None, "", "a", "A", "é", "twelve bytes", "thirteen byte", "thirteen bytf"]


def runs(chance, rows, keys, longest):
    """Keys in runs of random lengths. Most come again in a later run."""
    known = ODD_KEYS + [f"https://example.com/{number}" for number in range(keys)]
    column = [key for key in ODD_KEYS for _ in range(longest)]
    while len(column) < rows:
        column += [chance.choice(known)] * chance.randint(1, longest)
    return column


def unique(rows):
    return [f"https://example.com/{number * 7919 % rows}" for number in range(rows)]


SHAPES = {
    "runs": lambda chance: runs(chance, 30_000, 200, 150),
    "unique": lambda _: unique(12_000),
    "runs_then_unique": lambda chance: runs(chance, 10_000, 100, 150) + unique(30_000),
    "one_large_key": lambda chance: runs(chance, 2_000, 20, 150) + ["https://example.com/large"] * 135_000,
    "many_keys": lambda chance: runs(chance, 240_000, 200_000, 4),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A lake with a table for each shape, and beside it the same as a Parquet file. `n` is unique and shuffled."""
    lake, chance = Lake(tmp_path_factory.mktemp("repeated")), random.Random(1)
    lake.run("ingest", lake.inbox)
    for name, shape in SHAPES.items():
        keys = shape(chance)
        numbers = chance.sample(range(len(keys)), len(keys))
        notes = [None if number % 7 == 0 else f"note {number % 50} " * (number % 3) for number in numbers]
        table = pa.table({"n": numbers, "k": keys, "note": notes})
        pq.write_table(table, lake.folder / f"{name}.parquet", row_group_size=20_000)
        lake.run("table", "add", f"{name}.parquet")
    return lake


def check(lake, shape, query, env=None):
    """Compares the rows with DuckDB's, in order."""
    ours = lake.run("sql", "--format", "json", f"{TWO_PARTITIONS}; {query.format(shape)}", env=env).stdout
    assert json.loads(ours) == duckdb.sql(query.format(f"'{lake.folder / shape}.parquet'")).to_arrow_table().to_pylist()


def hands_over(lake, shape, query, operator, env=None):
    """Whether the lowest such operator handed over. It must have started on the fast path."""
    plan = lake.run(
        "sql", "--format", "csv", f"{TWO_PARTITIONS}; EXPLAIN ANALYZE {query.format(shape)}", env=env
    ).stdout
    return re.findall(rf"{operator}.*handovers=(\d+)", plan)[-1] != "0"


SORT = "SELECT * FROM {} ORDER BY k NULLS LAST, n"
SORTS = [
    SORT,
    "SELECT k FROM {} ORDER BY k DESC NULLS LAST",
    "SELECT k, [n, n] AS pair, note FROM {} ORDER BY k NULLS FIRST, note DESC NULLS FIRST, -n",
    "SELECT n, k FROM {} WHERE n % 3 = 0 ORDER BY k DESC NULLS FIRST, n DESC",
    "SELECT n, k FROM {} WHERE n + n = 1 ORDER BY k, n",
    "SELECT n, lag(note) OVER w AS earlier, rank() OVER w AS place FROM {} WINDOW w AS (PARTITION BY k ORDER BY n) "
    "ORDER BY n",
]
GROUPING = "SELECT k, count(*) AS n, max(note) AS last FROM {} GROUP BY k ORDER BY k NULLS LAST"
GROUPINGS = [
    GROUPING,
    "SELECT count(DISTINCT k) AS n FROM {}",
    "SELECT DISTINCT k FROM {} WHERE n + n = 1",
    "SELECT substr(k, 1, 21) AS start, count(note) FILTER (WHERE n % 2 = 0) AS even, avg(n % 2 * 0) AS zero, "
    "min(n) AS least FROM {} GROUP BY 1 ORDER BY 1 NULLS LAST",
    "SELECT k, string_agg(note, ',' ORDER BY n) AS notes FROM {} GROUP BY k ORDER BY k NULLS LAST",
]


@pytest.mark.parametrize("query", SORTS + GROUPINGS)
def test_keys_in_runs(files, query):
    check(files, "runs", query)


@pytest.mark.parametrize(
    ("shape", "is_handed_over"),
    [("runs", False), ("unique", True), ("runs_then_unique", True), ("one_large_key", True)],
)
def test_a_sort_hands_over_short_runs_and_large_keys(files, shape, is_handed_over):
    assert hands_over(files, shape, SORT, "SortExec") == is_handed_over
    check(files, shape, SORT)


@pytest.mark.parametrize(
    ("shape", "is_handed_over"),
    [("runs", False), ("many_keys", False), ("unique", True), ("runs_then_unique", True)],
)
def test_a_grouping_hands_over_keys_that_do_not_repeat(files, shape, is_handed_over):
    assert hands_over(files, shape, GROUPING, "mode=Partial") == is_handed_over
    check(files, shape, GROUPING)


def test_a_sort_past_the_memory_limit_hands_over_and_spills(files):
    rows = "(SELECT ((value - value % 100) % 1009)::text AS k, value AS n FROM range(300000) r(value))"
    steps = f"SELECT n - lag(n) OVER (PARTITION BY k ORDER BY n) AS step FROM {rows} t"
    query = f"SELECT count(step) AS pairs, max(step) AS widest FROM ({steps}) s"
    limit = {"PAGELAKE_QUERY_MEMORY_MB": "10"}
    assert hands_over(files, "", query, "SortExec", limit)
    assert not hands_over(files, "", query, "SortExec")
    check(files, "", query, limit)


def test_a_long_text_that_a_join_repeats_is_not_copied_for_each_row(files):
    pages = pa.table({"k": unique(600), "body": [f"{number:08}" * 4096 for number in range(600)]})
    parts = pa.table({"k": [key for key in unique(600) for _ in range(40)], "n": range(24_000)})
    for name, table in (("bodies", pages), ("parts", parts)):
        pq.write_table(table, files.folder / f"{name}.parquet")
    query = f"""SELECT max(r) AS r, max(s) AS s, min(left(body, 8)) AS start FROM (
        SELECT body, row_number() OVER (PARTITION BY p.k ORDER BY n) AS r, row_number() OVER (ORDER BY -n) AS s
        FROM '{files.folder}/bodies.parquet' b JOIN '{files.folder}/parts.parquet' p ON b.k = p.k) t"""
    check(files, "", query, {"PAGELAKE_QUERY_MEMORY_MB": "1024"})
