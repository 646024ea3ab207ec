"""The Python package: SQL, its parameters, and data frames as tables."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pagelake
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest


def test_sql_takes_any_text_and_gives_any_result(samples):
    longer_than_an_argument = "é" * 100_000
    assert samples.sql(f"-- a comment\nSELECT '{longer_than_an_argument}' AS t")["t"].to_pylist() == [
        longer_than_an_argument
    ]
    assert str(samples.sql("SELECT n_links FROM pages WHERE false").to_pandas()["n_links"].dtype) == "Int32"
    assert samples.sql("CREATE VIEW one AS SELECT 1").shape == (0, 0)
    same_names = samples.sql("SELECT a.x, b.x FROM (SELECT 2 AS x) a, (SELECT 0.5 AS x) b")
    assert same_names.to_pandas().to_numpy().tolist() == [[2, 0.5]]


def test_errors_say_what_is_wrong(samples):
    with pytest.raises(pagelake.QueryError, match=r"(?s)^there is no column titel.*hint: "):
        samples.sql("SELECT titel FROM pages")
    with pytest.raises(pagelake.QueryError, match="there is no table or view"):
        samples.arrow('pages" WHERE "is_complete')
    for name in ("pr_facts", "_inputs"):
        with pytest.raises(pagelake.Error, match=f"there is no table {name}"):
            samples.path(name)


@pytest.mark.parametrize(
    "value",
    [
        "it's '; DROP TABLE pages; -- $1 {a,b}",
        -(2**63),
        0.1 + 0.2,
        Decimal("12345678901234.123456789012"),
        True,
        date(1600, 2, 29),
        datetime(2026, 3, 4, 5, 6, 7, 8, tzinfo=UTC),
        b"\x00\xff",
        ["good first task", 'a "b", c\\', "NULL", "", None],
        [1, None, 3],
        None,
    ],
    ids=repr,
)
def test_a_parameter_comes_back_as_it_went(samples, value):
    assert samples.sql("SELECT $1 AS v", [value])["v"].to_pylist() == [value]
    assert samples.sql("SELECT $value AS v", {"value": value})["v"].to_pylist() == [value]


def test_parameters_select_what_their_literals_do(samples):
    query = """SELECT url FROM pull_requests
               WHERE number = ANY({}) AND author <> ALL({}) AND opened_on + {} > {} ORDER BY url LIMIT {}"""
    expected = samples.sql(query.format("[101, 103, 104]", "['ghost']", "INTERVAL '2 days'", "DATE '2025-10-22'", 4))
    values = [pd.Series([101, 103, 104]), {"ghost"}, timedelta(days=2), "2025-10-22", 4]
    assert expected.num_rows == 4
    assert samples.sql(query.format("$1", "$2", "$3", "$4", "$5"), values) == expected


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([], r"no value for the parameter \$1"),
        ("text", "pass a list"),
        ([object()], "object"),
        ([[1, "a"]], "one type"),
    ],
)
def test_a_wrong_parameter_is_named(samples, values, words):
    with pytest.raises(pagelake.QueryError, match=words):
        samples.sql("SELECT $1", values)


def test_an_interval_is_a_duration_in_pandas_polars_and_parquet(samples, lake):
    query = """SELECT i AS span, [i, NULL] AS spans, named_struct('span', i) AS nested
        FROM (VALUES (1, INTERVAL '2 days 3 microseconds'), (2, INTERVAL '-14 months'), (3, NULL)) AS t(n, i)
        ORDER BY n"""
    expected = [timedelta(days=2, microseconds=3), -timedelta(days=365 + 60), None]
    file = lake.folder / "spans.parquet"
    lake.run("sql", query, "--output", file)
    for frame in (pl.from_arrow(samples.sql(query)), pl.read_parquet(file)):
        assert frame["span"].to_list() == expected
        assert frame["spans"].to_list() == [[span, None] for span in expected]
        assert frame["nested"].to_list() == [{"span": span} for span in expected]
    for frame in (samples.sql(query).to_pandas(), pd.read_parquet(file)):
        assert frame["span"].dropna().tolist() == expected[:2]


TEAMS = {"Login": ["sample-otter", "sample-badger", None], "Team size": [3, None, 5]}
GLOBAL_TEAMS = pa.table(TEAMS)


def test_a_data_frame_of_any_library_is_a_table(samples):
    query = """SELECT login, team_size::int AS size FROM teams
               WHERE login IN (SELECT author FROM pull_requests) AND login <> $1 ORDER BY login"""
    expected = [{"login": "sample-badger", "size": None}, {"login": "sample-otter", "size": 3}]
    chunks = [pa.table(TEAMS).slice(row, 1) for row in range(3)]
    for teams in (
        pd.DataFrame(TEAMS).astype({"Login": "category"}),
        pd.DataFrame(TEAMS).set_index("Login"),
        pd.DataFrame(TEAMS).set_index("Login", drop=False),
        pd.DataFrame(TEAMS).set_index("Login")["Team size"],
        pl.DataFrame(TEAMS).with_columns(pl.col("Login").cast(pl.Categorical)),
        pl.LazyFrame(TEAMS),
        pa.concat_tables(chunk.set_column(0, "Login", chunk["Login"].dictionary_encode()) for chunk in chunks),
    ):
        assert samples.sql(query, ["ghost"], tables={"teams": teams}).to_pylist() == expected
    filtered = pd.DataFrame(TEAMS).iloc[[2, 0, 1]]
    assert samples.sql("SELECT * FROM t", t=filtered).column_names == ["login", "team_size"]
    assert samples.sql("SELECT * FROM t", t=filtered[:0]).shape == (0, 2)
    assert samples.sql('SELECT * FROM Mine UNION ALL SELECT * FROM "Mine"', Mine=filtered).num_rows == 6


def test_a_variable_is_a_table_only_if_nothing_else_has_its_name(samples):
    pages = mine = pd.DataFrame({"n": [1, 2]})
    number = 7

    assert samples.sql("SELECT * FROM mine, GLOBAL_TEAMS").num_rows == len(mine) * 3
    assert samples.sql("SELECT * FROM pages").num_rows == len(samples["pages"]) != len(pages)
    assert samples.sql("WITH mine AS (SELECT 1) SELECT * FROM mine").num_rows == 1
    assert samples.sql("CREATE TABLE mine AS SELECT 1; SELECT * FROM mine").num_rows == 1
    assert samples.sql("SELECT * FROM mine", mine=GLOBAL_TEAMS).num_rows == 3
    with pytest.raises(pagelake.QueryError, match="there is no table or view number"):
        samples.sql(f"SELECT {number} FROM number")
    with pytest.raises(pagelake.QueryError, match="there is no table or view global_teams"):
        samples["global_teams"]


def test_variables_that_differ_in_case_stay_apart_and_a_stream_is_not_used_up(samples):
    A, a = pd.DataFrame({"n": [1]}), pd.DataFrame({"n": [2]})  # noqa: N806
    assert samples.sql('SELECT x.n AS x, y.n AS y FROM "A" x, a y').to_pylist() == [{"x": A.n[0], "y": a.n[0]}]
    stream = pa.table(TEAMS).to_reader()
    with pytest.raises(pagelake.QueryError, match="there is no table or view stream"):
        samples.sql("SELECT * FROM stream")
    assert samples.sql("SELECT * FROM stream", stream=stream).num_rows == 3


def test_looking_up_a_variable_repeats_no_write(samples, tmp_path):
    mine = pd.DataFrame({"n": [1, 2]})
    samples.sql("COPY mine TO 'mine.csv';")
    assert pd.read_csv("mine.csv").equals(mine)
    with pytest.raises(pagelake.QueryError, match="pass it as a keyword"):
        samples.sql("COPY (SELECT 1) TO 'out/' STORED AS CSV; SELECT * FROM mine")
    assert len(list((tmp_path / "out").iterdir())) == 1


def test_an_error_names_the_data_frame_and_the_line_of_the_query(samples):
    for arguments, words in [
        ({"t": GLOBAL_TEAMS}, r"no column logn\n  line 2: logn FROM t\n {10}\^"),
        ({"t": pd.DataFrame({"mixed": [1, "a"]})}, "cannot read the DataFrame t: .*mixed"),
        ({"t": pa.table({"a": [1], "A": [2]})}, "cannot read the DataFrame t: two columns"),
        ({"t": pd.DataFrame({"m": pd.period_range("2026-01", periods=2, freq="M")})}, "periods.*\n.*to_timestamp"),
        ({"t": 5}, "t is of type int, not a DataFrame"),
        ({"pages": GLOBAL_TEAMS}, "already named pages"),
        ({"tables": GLOBAL_TEAMS}, "must be a dict"),
    ]:
        with pytest.raises(pagelake.QueryError, match=words):
            samples.sql("SELECT\nlogn FROM t", **arguments)
