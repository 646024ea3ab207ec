"""`FROM 'teams.csv'`: the user's own files in SQL."""

import csv
import io
import json
import os
import random
import re
import struct
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import psycopg
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import browser
from documented import code_blocks
from lake import REPOSITORY, SAMPLES

CLEAN = 'login,team name,share,active\nsample-otter,"Core, ""old""",0.5,true\nNA,Wéb,12.25,false\n'
GERMAN = 'Login;Team name;Share;Active\r\nsample-otter;"Core, ""old""";0,5;TRUE\r\nNA;Wéb;12,25;FALSE\r\n'
ROWS = [
    {"login": "sample-otter", "team_name": 'Core, "old"', "share": 0.5, "active": True},
    {"login": "NA", "team_name": "Wéb", "share": 12.25, "active": False},
]


def write(lake, name, content):
    path = lake.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def select(name):
    return "SELECT * FROM '{}'".format(name.replace("'", "''"))


def refusal(lake, query, env=None):
    """The message and the hint."""
    error, hint = lake.run("sql", query, status=1, env=env).stderr.splitlines()
    assert hint.startswith("hint: ")
    return f"{error}\n{hint}"


def arrow(lake, query):
    lake.run("sql", query, "--output", "result.arrow")
    return pa.ipc.open_file((lake.folder / "result.arrow").read_bytes()).read_all()


SAVED = {
    "clean.csv": CLEAN,
    "semicolons.csv": GERMAN,
    "CAPITALS.CSV": CLEAN,
    "mark.csv": GERMAN.encode("utf-8-sig"),
    "unicode text.txt": GERMAN.replace(";", "\t").encode("utf-16"),
    "big endian.txt": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "tabs.tsv": GERMAN.replace(";", "\t"),
    "bars.csv": GERMAN.replace(";", "|"),
    "stated.csv": f"\ufeffsep=;\r\n{GERMAN}",
    "stated and saved again.csv": f'"sep=;";;;\r\n{GERMAN}',
    "old mac.csv": CLEAN.replace("\n", "\r"),
    "no last break.csv": CLEAN.rstrip(),
    "empty rows.csv": "\n,,,\n" + CLEAN.replace("\n", '\n\n  \n,,,\n"","",,\n'),
    "empty columns.csv": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "title.csv": f"Teams, March;;;\r\n;;;\r\n{GERMAN}",
    "typed titles.csv": f"Teams\nas of March\n{CLEAN}",
    "spaces.csv": ' login ," team name ", share,active\nsample-otter , "Core, ""old""" , 0.5, true\nNA,Wéb,12.25,false',
    "it's [a] *.?%20#1.2/.csv.csv": CLEAN,
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_it_is_really_saved_gives_the_rows_of_a_clean_one(samples, name):
    write(samples, name, SAVED[name])
    assert samples.sql(select(name)) == ROWS


def workbook():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name;price, EUR\nkettle;1,5\n", ", line 1: both commas and semicolons .*sep=;"),
        ("login,team,Login\na,b,c\n", ', line 1: two columns are named "Login"'),
        (",login\n0,fox\n", ', line 2: "0" is in column 1, which has no name in the header on line 1.*index=False'),
        ("Who,,What,\nlogin,name,team,size\n", ', line 2: "name" is in column 2, which has no name'),
        ("By,me,\n,,\nlogin,team,size\nfox,Core,1\n", ', line 3: "size" is in column 3.*delete any rows above'),
        ("Exported,2026-03-04\n\nlogin,team\nfox,Core\n", ', line 1: "2026-03-04" looks like a value'),
        ("fox,12\notter,7\n", ', line 1: "12" looks like a value'),
        ("login,\nfox,Core\notter,Core\n", ', line 2: "Core" looks like a value'),
        ("login,\nfox,away\notter,\nmole,\n", ", line 2: this row could be the header below a title"),
        ("login,\notter,Core\nbadger,Web\n", ', line 1: "login" could be a title'),
        ("Name\r\nSmith, Jo\r\nDoe, Al\r\n", ', line 1: "Name" could be a title'),
        ("title\nA | Shop\nB | Store\n", ', line 1: "title" could be a title'),
        ("Team roster,Q1\n,\nLogin,Team\notter,Core\n", ", line 1: this row could be the header, or a title"),
        ("# teams, by hand\nlogin,team\notter,Core\n", ", line 1: this row could be the header, or a title"),
        ("Teams\n\nlogin\nfox\n", ", line 1: an empty row follows this one"),
        ('a,b\r"x\ry",z\rshort\r', ", line 4: the row has 1 cell, and the header on line 1 has 2"),
        ("a,b\r\nx,y\r\nx,y,z\r\n", ", line 3: the row has 3 cells.*in quotes"),
        ("a,b\nx,y\na,b\n", ", line 3: the row repeats the header"),
        ('a,b\nx,"y\nx,z\n', ", line 2: a cell starts with a quote"),
        ('a,b\nx,"y\nx,"z"\n', ", line 2: a cell starts with a quote"),
        ("team,size\nCore,3\nWeb,4\nTotal,7\n", ", line 4: the last row has totals"),
        (GERMAN.encode("cp1252"), ", line 3: the text is not UTF-8.*CSV UTF-8"),
        (b"a\0,\0b\0\n\0", ", line 1: the text is not UTF-8"),
        pytest.param(workbook(), ": it is a spreadsheet workbook", id="workbook"),
        ("\n,,\n", ": it is empty"),
        ("\x1b[2J,\x1b[2J\n", r', line 1: two columns are named "\\u\{1b\}'),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_line_and_the_cause(samples, content, message):
    write(samples, "bad.csv", content)
    assert re.match(f"(?s)error: cannot read bad.csv{message}", refusal(samples, select("bad.csv")))


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("url\na\nb;c\nd|e\nf\n", [{"url": url} for url in ("a", "b;c", "d|e", "f")]),
        (
            "login,tags\nfox,a;b;c\notter,d;e;f\n",
            [{"login": "fox", "tags": "a;b;c"}, {"login": "otter", "tags": "d;e;f"}],
        ),
        ("login,2025\nfox,\ntotal,3\n", [{"login": "fox", "2025": None}, {"login": "total", "2025": 3}]),
        ('disk,note\n5" wide," kept "\n', [{"disk": '5" wide', "note": " kept "}]),
        ("Teams,\nlogin,team\nfox,Core\n", [{"login": "fox", "team": "Core"}]),
        ("Our teams\nlogin;team\nfox;Core\n", [{"login": "fox", "team": "Core"}]),
        ("login,team\n,\nfox,Core\nmole,Web\n", [{"login": "fox", "team": "Core"}, {"login": "mole", "team": "Web"}]),
        ("login,team\n", []),
    ],
)
def test_an_unusual_file_that_is_clear_is_read(samples, content, rows):
    write(samples, "unusual.csv", content)
    assert samples.sql(select("unusual.csv")) == rows


@pytest.mark.parametrize("separator", ",;\t")
def test_any_text_comes_back_in_file_order_and_the_last_value_decides_a_type(samples, separator):
    rng = random.Random(26)
    pieces = ["a", "é", "語", ",", ";", "\t", "|", '"', "\n", "\r\n", " ", "\\", "null", "x" * 300]
    rows = [[n, str(n), "".join(["<", *rng.choices(pieces, k=3), ">"])] for n in range(10_000)]
    rows[-1][1] = "007"
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([["n", "code", "text"], *rows])
    write(samples, "any.csv", text.getvalue())
    assert [list(row.values()) for row in arrow(samples, select("any.csv")).to_pylist()] == rows


def test_pagelakes_own_files_read_back(samples):
    query = """SELECT title, number, is_merged, opened_on, number / 7.0 AS share, captured_at
               FROM pull_requests ORDER BY url"""
    for name in ("own.csv", "own.parquet", "own.arrow"):
        samples.run("sql", query, "--output", name)
        assert samples.sql(select(name)) == samples.sql(query), name


def test_joins_subqueries_and_names_are_those_of_duckdb(samples, monkeypatch):
    write(samples, "people/Teams.csv", "Login,Team\nsample-otter,Core\nsample-badger,Web\nnobody,Web\n")
    monkeypatch.chdir(samples.folder)
    reference = duckdb.connect()
    reference.sql("CREATE VIEW pull_requests AS FROM 'lake/pull_requests/*.parquet'")
    for query in (
        "SELECT teams.team, count(*) FROM pull_requests JOIN {} ON teams.login = author GROUP BY 1",
        "SELECT t.Login, count(author) FROM {} t LEFT JOIN pull_requests ON author = t.login GROUP BY 1",
        "SELECT url FROM pull_requests WHERE author IN (SELECT login FROM {} WHERE team = 'Web')",
        "SELECT login FROM {} WHERE NOT EXISTS (SELECT 1 FROM pull_requests WHERE author = teams.login)",
        "SELECT team, teams.login AS a, b.who FROM {0} FULL JOIN {0} AS b(who, team) USING (team)",
        "WITH t AS (SELECT teams.* FROM {}) SELECT count(*) FROM t",
    ):
        sql = query.format("'people/Teams.csv'")
        rows = sorted(tuple(row.values()) for row in samples.sql(sql))
        assert rows
        assert rows == sorted(reference.sql(sql).fetchall()), sql
    assert [row["column_name"] for row in samples.sql("DESCRIBE 'people/Teams.csv'")] == ["login", "team"]


def test_the_documented_example_gives_the_documented_rows(samples):
    docs = (REPOSITORY / "docs/data-files.md").read_text()
    [content], [query], [printed] = (code_blocks(docs, language) for language in ("csv", "sql", "text"))
    write(samples, "teams.csv", content)
    assert samples.run("sql", query).stdout.strip() == printed


def test_what_pandas_and_polars_write_has_the_types_of_a_table(samples):
    frame = pd.DataFrame(
        {
            "Team name": pd.Categorical(["Core", None]),
            "seen": pd.to_datetime(["2026-03-04 05:06:07.123456789", None]).tz_localize("Asia/Tokyo"),
            "day": [date(2026, 3, 4), None],
            "hash": pd.array([2**64 - 1, None], "UInt64"),
            "small": pd.array([255, None], "UInt8"),
            "tags": [["a", "b"], None],
            "nothing": [None, None],
        },
        index=pd.Index(["fox", "otter"], name="login"),
    )
    first = {
        "team_name": "Core",
        "seen": datetime(2026, 3, 3, 20, 6, 7, 123456, UTC),
        "day": date(2026, 3, 4),
        "hash": Decimal(2**64 - 1),
        "small": 255,
        "tags": ["a", "b"],
        "nothing": None,
    }
    table = pa.Table.from_pandas(frame)
    writers = {
        "pandas.parquet": frame.to_parquet,
        "pandas.FEATHER": lambda path: pa.feather.write_feather(frame, path),
        "polars.parquet": pl.DataFrame(table).write_parquet,
        "polars.arrow": pl.DataFrame(table).write_ipc,
        "stream.arrow": pl.DataFrame(table).write_ipc_stream,
    }
    for name, write_to in writers.items():
        write_to(samples.folder / name)
        result = arrow(samples, select(name))
        assert result.to_pylist() == [first | {"login": "fox"}, dict.fromkeys(first) | {"login": "otter"}], name
        assert result.schema.field("seen").type == pa.timestamp("us", "UTC")
        query = f"SET TIME ZONE 'Asia/Tokyo'; SELECT login, seen::date AS day FROM '{name}' WHERE team_name = 'Core'"
        assert samples.sql(query) == [{"login": "fox", "day": "2026-03-04"}]
        assert samples.sql(f"SELECT count(*) AS n FROM '{name}'") == [{"n": 2}]


def test_what_is_no_data_file_is_refused(samples):
    os.mkfifo(samples.folder / "pipe.csv")
    for name in ("text.parquet", "text.arrow"):
        write(samples, name, CLEAN)
    for name, words in {
        "missing.csv": "No such file",
        "pipe.csv": "not a regular file",
        "text.parquet": "is not Parquet",
        "text.arrow": "is not Arrow",
        "teams.xlsx": "CSV UTF-8",
        "lake/pages": "ends in .csv",
        "http://127.0.0.1/teams.csv": "only local files",
    }.items():
        assert re.match(f"(?s)error: cannot read {name}: .*{words}", refusal(samples, select(name)))
    assert "single quotes" in samples.run("sql", "SELECT * FROM teams.csv", status=1).stderr


def test_a_buffer_past_the_end_of_an_arrow_file_is_an_error_and_no_panic(samples):
    path = samples.folder / "damaged.arrow"
    pa.feather.write_feather(pa.table({"n": range(1001)}), path, compression="uncompressed")
    # The record batch lists each buffer as its offset and its length.
    path.write_bytes(path.read_bytes().replace(struct.pack("<qq", 0, 8008), struct.pack("<qq", 4096, 8008)))
    assert refusal(samples, select(path.name)).startswith("error: cannot read damaged.arrow: it is damaged")


def test_a_file_must_fit_the_memory_limit_but_only_the_columns_of_parquet_that_are_used(samples):
    small = {"PAGELAKE_QUERY_MEMORY_MB": "1"}
    write(samples, "large.csv", "a,b\n" + "1,2\n" * 50_000)
    pq.write_table(
        pa.table({"n": range(2000), "text": [f"{n:1000}" for n in range(2000)]}), samples.folder / "l.parquet"
    )
    for name in ("large.csv", "l.parquet"):
        assert "more than 1 MB of memory" in refusal(samples, select(name), small)
    assert samples.run("sql", "--format", "csv", "SELECT max(n) AS n FROM 'l.parquet'", env=small).stdout == "n\n1999\n"


@pytest.mark.parametrize(
    ("setup", "table"), [("", "'x.parquet'"), ("CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION 'x.parquet';", "t")]
)
def test_a_nan_with_its_sign_bit_set_is_greater_than_all_numbers(samples, setup, table):
    """numpy and Polars write such a NaN for 0 / 0."""
    numbers = [-float("nan"), 1.0, float("nan")]
    assert struct.pack(">d", numbers[0])[0] == 0xFF
    columns = {
        "x": numbers,
        "narrow": pa.array(numbers, pa.float32()),
        "nested": [[{"x": x}] for x in numbers],
        "large": pa.array([[x] for x in numbers], pa.large_list(pa.float64())),
        "map": pa.array([{"x": x} for x in numbers], pa.map_(pa.string(), pa.float64())),
    }
    pq.write_table(pa.table(columns), samples.folder / "x.parquet")
    query = f"""{setup} SELECT count(*) AS n, count(DISTINCT x) AS different FROM {table}
                WHERE x > 5 AND narrow > 5 AND nested[1]['x'] > 5 AND large[1] > 5 AND map['x'] > 5"""
    assert samples.sql(query) == [{"n": 2, "different": 1}]


@pytest.mark.parametrize("rest", ["WHERE i = 1", "ORDER BY i", "JOIN (VALUES (1)) v(i) USING (i)"])
def test_reading_a_field_keeps_a_computed_column_that_has_the_name_of_its_input(samples, rest):
    pq.write_table(pa.table({"s": [{"a": 7}], "i": [1], "j": [1]}), samples.folder / "s.parquet")
    query = f"SELECT s['a'] AS a, j FROM (SELECT s, i, j + 100 AS j FROM 's.parquet') t {rest}"
    assert samples.sql(query) == [{"a": 7, "j": 101}]


def test_each_statement_reads_the_file_again_through_any_view(lake):
    lake.run("ingest", SAMPLES / "almanac-kettles.txt")
    write(lake, "n.csv", "n\n1\n")
    write(lake, "views/saved.sql", select("n.csv"))
    assert json.loads(lake.run("schema", "saved", "--format", "json").stdout)[0]["columns"][0]["name"] == "n"
    script = """CREATE VIEW temporary AS SELECT * FROM 'n.csv'; SELECT * FROM saved;
                COPY (SELECT 2 AS n) TO 'n.csv'; SELECT * FROM temporary;
                COPY (SELECT 'x' AS m) TO 'n.csv'; SELECT * FROM saved; SELECT * FROM temporary"""
    result = lake.run("sql", "--format", "ndjson", script, status=1)
    rows = [row for row in map(json.loads, result.stdout.split()) if "count" not in row]
    assert rows == [{"n": 1}, {"n": 2}, {"m": "x"}]
    assert "its columns have changed" in result.stderr


def test_forget_takes_a_list_from_a_file(lake):
    lake.run("ingest", *SAMPLES.glob("almanac-*"))
    gone, kept = lake.sql("SELECT url FROM pages")
    write(lake, "gone.csv", f"URL\n{gone['url']}\n")
    lake.run("forget", "--where", "url IN (SELECT url FROM 'gone.csv')")
    assert lake.sql("SELECT url FROM pages") == [kept]


def test_a_network_client_learns_nothing_of_a_file(samples, server):
    write(samples, "here.csv", "private_column\nprivate_value\n")
    write(samples, "views/from_file.sql", select("here.csv"))
    queries = [
        select("here.csv"),
        "DESCRIBE 'here.csv'",
        "EXPLAIN SELECT 1 FROM pages WHERE url IN (SELECT * FROM 'here.csv')",
        "COPY (SELECT * FROM 'here.csv') TO STDOUT",
        "SELECT * FROM from_file",
    ]
    with server.connect() as connection, browser.serving(samples) as url:

        def answers():
            for query in queries:
                with pytest.raises(psycopg.errors.InsufficientPrivilege) as refused:
                    connection.execute(query)
                assert "pagelake table add FILE" in refused.value.diag.message_hint
                yield str(refused.value)
                status, body = browser.fetch(f"{url}sql", query.encode())
                assert status == 400
                yield body

        while_it_exists = list(answers())
        listed = connection.execute("SELECT column_name FROM information_schema.columns").fetchall()
        pages = [browser.fetch(url + page)[1] for page in ("tables", "tables/from_file", "sql")]
        assert b"from_file" in pages[0]
        assert "private_" not in repr([while_it_exists, listed, pages])
        (samples.folder / "here.csv").unlink()
        assert list(answers()) == while_it_exists
