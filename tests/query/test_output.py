"""What `pagelake sql` writes is read back as the same values."""

import csv
import io
import json
import subprocess

import duckdb
import polars as pl
import pytest

HARMLESS = ["-5", "+1.5e3", "-1,200.50", "-", "a\rb", "a\r\nb", "\tindented", "page\fbreak", "back\\r", "'quoted"]
CONTROLS = ["\x1b[1m", "\u2067name\u2069", "\x9b"]
FORMULAS = ["=1+1", "-2+3", "+A1", "@SUM(1)", " =1", "\t=1", "\r=1"]


def select(texts):
    rows = (f"({at}, {' || '.join(f'chr({ord(c)})' for c in text)})" for at, text in enumerate(texts))
    return f"SELECT text FROM (VALUES {', '.join(rows)}) AS texts(n, text) ORDER BY n"


def column(data):
    return [text for [text] in csv.reader(io.StringIO(data.decode(), newline=""))][1:]


@pytest.mark.parametrize("how", ["--output", "redirect"])
def test_a_csv_file_changes_only_formulas(samples, tmp_path, how):
    file, query = tmp_path / "texts.csv", select(HARMLESS + CONTROLS + FORMULAS)
    if how == "--output":
        samples.run("sql", query, "--output", file)
    else:
        with file.open("wb") as out, samples.start("sql", "--format", "csv", query, stdout=out) as process:
            assert process.wait() == 0
    assert column(file.read_bytes()) == HARMLESS + CONTROLS + [f"'{formula}" for formula in FORMULAS]


def test_csv_in_a_pipe_keeps_white_space_and_escapes_terminal_commands(samples):
    query = select([*HARMLESS, "\x1b[1m"])
    with samples.start("sql", "--format", "csv", query, stdout=subprocess.PIPE) as process:
        assert column(process.stdout.buffer.read()) == [*HARMLESS, r"\u{1b}[1m"]


def test_null_and_an_empty_text_differ_in_a_csv_of_one_column(samples, tmp_path):
    file = tmp_path / "texts.csv"
    samples.run("sql", "SELECT * FROM (VALUES ('a'), (NULL), (''), ('b')) AS texts(text)", "--output", file)
    assert file.read_text() == 'text\na\n\n""\nb\n'
    assert pl.read_csv(file)["text"].to_list() == ["a", None, "", "b"]
    rows = duckdb.read_csv(str(file), header=True, allow_quoted_nulls=False).fetchall()
    assert rows == [("a",), (None,), ("",), ("b",)]


def test_json_tells_nan_and_the_infinities_from_null(samples):
    numbers = "(VALUES (1, 'NaN'), (2, 'Infinity'), (3, '-Infinity'), (4, NULL), (5, '0.1')) AS numbers(n, x)"
    query = f"SELECT x::float8 AS x, x::float4 AS short, [x::float8] AS list FROM {numbers} ORDER BY n"
    expected = ["NaN", "Infinity", "-Infinity", None, 0.1]
    assert samples.sql(query) == [{"x": x, "short": x, "list": [x]} for x in expected]
    rows = csv.DictReader(io.StringIO(samples.run("sql", "--format", "csv", query).stdout))
    assert [json.loads(row["list"]) for row in rows] == [[x] for x in expected]
