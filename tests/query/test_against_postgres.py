"""On the rows of the samples, pagelake gives the same answer as a real PostgreSQL, or refuses with a hint.

The queries are those of postgres_queries.sql, and those of the `sqllogictest` files that use the lake's table names.
"""

import json
import math
import os
import re
import subprocess
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import psycopg
import pyarrow as pa
import pytest
from psycopg.types.json import set_json_loads

import slt
from lake import REPOSITORY, TIMEOUT_SECONDS
from lake_queries import Query, read_queries, read_slt_queries
from real_postgres import real_postgres, rows_of
from same_rows import Json, is_same, unmatched

INTERNALS = re.compile(
    r"""
      \b(Projection|TableScan|SubqueryAlias|EmptyRelation|Aggregate|Filter):  # a logical plan
    | \b[A-Z]\w+Exec\b | \bouter_ref\( | \b__\w+_\d+                          # an operator, or a planner's own name
    | \b[A-Z]\w+\ \{\ \w+: | \b[A-Z][a-z]\w+\((["\[]|[A-Z][a-z]|-?\d+\))      # Rust's debug form of a struct or variant
    | <subquery> | Internal\ error | panicked
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Failure:
    """An error that a front end reported, with all of its text."""

    text: str
    has_hint: bool


def read_differences():
    """The cells of each row of the table of differences in docs/sql.md, without their backticks."""
    page = (REPOSITORY / "docs/sql.md").read_text(encoding="utf-8")
    section = page.partition("\n## Differences from Postgres\n")[2].partition("\n## ")[0]
    table = re.search(
        r"^\| difference \| example \| Postgres \| pagelake \|\n.*\n((?:\|.*\n?)+)", section, re.MULTILINE
    )
    rows = (re.split(r"(?<!\\)\|", line)[1:-1] for line in (table[1].splitlines() if table else ()))
    return [[cell.strip().strip("`").replace(r"\|", "|") for cell in row] for row in rows]


class Client:
    """One psycopg connection, opened again if a query breaks it, so that only that query's test fails."""

    def __init__(self, server):
        self._server = server
        self._connection = self._connect()

    def _connect(self):
        connection = self._server.connect(prepare_threshold=None)
        set_json_loads(lambda text: Json(json.loads(text)), connection)
        return connection

    def close(self):
        self._connection.close()

    def answer(self, query, parameters=None, *, binary):
        """The rows, or the server's `Failure`."""
        if self._connection.closed:
            self._connection = self._connect()
        if query.setting:
            self._connection.execute(query.setting)
        try:
            return self._connection.execute(query.sql, parameters, binary=binary).fetchall()
        except psycopg.Error as error:
            # A lost connection, or a value that psycopg cannot read, is not an answer.
            if error.sqlstate is None or self._connection.closed:
                raise
            return Failure(str(error), has_hint=bool(error.diag.message_hint))
        finally:
            if query.setting and not self._connection.closed:
                self._connection.execute("SET TIME ZONE 'UTC'")


def command_line_answer(lake, query):
    """The rows that `pagelake sql` writes, or its `Failure`."""
    path = lake.folder / "answer.arrow"
    args = ("sql", "--format", "arrow", f"{query.setting}\n{query.sql}".strip())
    with path.open("wb") as output, lake.start(*args, stdout=output, stderr=subprocess.PIPE) as process:
        _, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    if process.returncode == 0:
        return rows_of(pa.ipc.open_file(path.read_bytes()).read_all())
    assert process.returncode in (1, 2), f"{query.sql}\nended with status {process.returncode}:\n{stderr}"
    assert stderr.startswith("error: "), stderr
    return Failure(stderr, has_hint="\nhint: " in stderr)


def value_types(value, depth=0):
    """The type of every value in an answer, with how deeply it is nested in lists and whether it has a time zone."""
    if isinstance(value, list | tuple):
        return {kind for part in value for kind in value_types(part, depth + 1)}
    return {(type(value), depth, getattr(value, "tzinfo", None) is not None)}


def fault(query, expected, actual):
    """What is wrong with our answer, given PostgreSQL's, or None."""
    if isinstance(expected, Failure) and not query.is_error:
        return f"PostgreSQL rejects it, yet it is not marked as an error: {expected.text}"
    if query.is_error and not isinstance(expected, Failure):
        return "PostgreSQL accepts it, yet it is marked as an error"
    if isinstance(actual, Failure):
        if not query.is_refused:
            return None if query.is_error else f"pagelake fails: {actual.text}"
        if not actual.has_hint:
            return f"the refusal has no hint: {actual.text}"
        return f"the refusal shows internals: {actual.text}" if INTERNALS.search(actual.text) else None
    if query.is_error or query.is_refused:
        return f"pagelake should fail, and gives {actual[:3]}"
    missing, extra = unmatched(expected, actual)
    if missing or extra:
        return f"{len(missing)} only in PostgreSQL: {missing[:3]}\n{len(extra)} only in pagelake: {extra[:3]}"
    if query.is_ordered and not is_same(expected, actual):
        return f"the order differs\nPostgreSQL: {expected[:10]}\npagelake: {actual[:10]}"
    return None


def check(query, expected, actual):
    if problem := fault(query, expected, actual):
        pytest.fail(f"{query.setting} {query.sql}\n{problem}".strip(), pytrace=False)


@pytest.fixture(scope="module")
def their_server(samples):
    with real_postgres(samples) as server:
        yield server


@pytest.fixture(scope="module")
def theirs(their_server):
    with closing(Client(their_server)) as client:
        yield client


@pytest.fixture(scope="module")
def ours(server):
    with closing(Client(server)) as client:
        yield client


LAKE_QUERIES = list(read_queries())
SLT_QUERIES = {path.stem: queries for path in slt.FILES if (queries := list(read_slt_queries(path)))}
QUERIES = LAKE_QUERIES + [query for queries in SLT_QUERIES.values() for query in queries]
DIFFERENCES = read_differences()
AWKWARD_TEXTS = ["two words", "a,b", 'say "hi"', "it's", "back\\slash", "{braces}", " padded ", "NULL", "", None, "é"]
INDIA = timezone(timedelta(hours=5, minutes=30))
AWARE = datetime(2026, 9, 23, 5, 30, 0, 250, tzinfo=INDIA)
NAIVE = AWARE.replace(tzinfo=None)
PULLS = "SELECT repo, number FROM pull_requests"
PARAMETERS = {
    "texts": ("SELECT %s::text[]", [AWKWARD_TEXTS]),
    "texts-unnested": ("SELECT unnest(%s::text[])", [AWKWARD_TEXTS]),
    "texts-any": ("SELECT * FROM pr_labels WHERE label = ANY(%s)", [["good first task", "docs & guides", "API,idea"]]),
    "texts-any-with-null": ("SELECT DISTINCT label, label = ANY(%s) FROM pr_labels", [["API", None]]),
    "texts-all": ("SELECT DISTINCT label FROM pr_labels WHERE label <> ALL(%s)", [["API", "good first task"]]),
    "texts-contained": (f"{PULLS} WHERE labels @> %s", [["docs & guides", "idea"]]),
    "texts-equal": (f"{PULLS} WHERE labels = %s", [["good first task"]]),
    "empty-list-any": ("SELECT count(*) FROM pull_requests WHERE author = ANY(%s)", [[]]),
    "empty-list-equal": (f"{PULLS} WHERE labels = %s", [[]]),
    "ints-any": (f"{PULLS} WHERE number = ANY(%s)", [[100, 103, 70000]]),
    "ints-with-null": ("SELECT %s", [[1, None, -(2**40)]]),
    "dates-any": (f"{PULLS} WHERE opened_on = ANY(%s)", [[date(2025, 9, 14), date(2026, 1, 1)]]),
    "bigint": (f"{PULLS} WHERE github_id = %s", [80000101002]),
    "decimal": ("SELECT %s, %s + 1", [Decimal("-12345.678"), Decimal("0.001")]),
    "decimal-compared": (f"{PULLS} WHERE commit_count > %s", [Decimal("4.5")]),
    "float": ("SELECT repo, number, commit_count * %s FROM pull_requests WHERE commit_count < %s", [0.1, 3.5]),
    "float-not-finite": ("SELECT %s, %s", [math.inf, math.nan]),
    "timedelta": ("SELECT %s, %s", [timedelta(days=2, seconds=3, microseconds=4), timedelta(hours=-1)]),
    "timedelta-added": ("SELECT captured_at + %s FROM pull_requests", [timedelta(days=1, minutes=90)]),
    "timedelta-compared": (f"{PULLS} WHERE merged_at - opened_at > %s", [timedelta(days=1)]),
    "date": (f"{PULLS} WHERE opened_on BETWEEN %s AND %s", [date(2026, 1, 1), date(2026, 3, 8)]),
    "date-subtracted": ("SELECT %s - opened_on FROM pull_requests", [date(2026, 12, 31)]),
    "time": ("SELECT %s", [time(23, 59, 1, 500)]),
    "naive-datetime": ("SELECT %s", [NAIVE]),
    "naive-datetime-compared": (f"{PULLS} WHERE captured_at < %s", [NAIVE]),
    "aware-datetime": ("SELECT %s", [AWARE]),
    "aware-datetime-compared": (f"{PULLS} WHERE captured_at < %s", [AWARE]),
    "bool": (f"{PULLS} WHERE is_merged = %s AND %s", [False, True]),
    "none": (f"{PULLS} WHERE milestone IS NOT DISTINCT FROM %s", [None]),
    "none-as-no-filter": (f"{PULLS} WHERE %(who)s::text IS NULL OR author = %(who)s", {"who": None}),
    "bytes": ("SELECT %(data)s, encode(%(data)s, 'hex')", {"data": b"\x00\xff\\x'"}),
    "text-with-quotes": ("SELECT %s::text", ['it\'s "é" \\ $1; -- %s']),
    "text-like-an-array": ("SELECT %(text)s::text, length(%(text)s)", {"text": "{a,b}"}),
    "text-like-an-array-compared": ("SELECT count(*) FROM pull_requests WHERE author <> %s", ["{ghost}"]),
    "text-like-a-number": ("SELECT %s || author FROM pull_requests", ["007"]),
    "limit": (f"{PULLS} ORDER BY repo, number LIMIT %s OFFSET %s", [5, 2]),
    "like": (f"{PULLS} WHERE title LIKE %s", ["%caf_ menu%"]),
    "in-list": (f"{PULLS} WHERE author IN (%s, %s)", ["ghost", "sample-Yak"]),
    "twice": (f"{PULLS} WHERE author = %(who)s OR merged_by = %(who)s", {"who": "sample-heron"}),
    "in-subquery": (f"{PULLS} WHERE page_id IN (SELECT page_id FROM pr_events WHERE kind = %s)", ["force_pushed"]),
}

in_both_formats = pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])


@pytest.mark.parametrize("cases", [LAKE_QUERIES, *SLT_QUERIES.values()], ids=["lake", *SLT_QUERIES])
def test_the_command_line(samples, theirs, cases):
    """The command line differs from the server in how it writes values and errors. Starting it is slow, so
    without FULL_SIZE=1 it runs only the refusals, the errors, and a query whose answer has a new type of value."""
    seen = set()
    for [query] in (case.values for case in cases):
        # Binary results, like Arrow, keep every bit of a `real`.
        expected = theirs.answer(query, binary=True)
        kinds = value_types(expected)
        if os.environ.get("FULL_SIZE") or query.is_refused or isinstance(expected, Failure) or not kinds <= seen:
            seen |= kinds
            check(query, expected, command_line_answer(samples, query))


@in_both_formats
@pytest.mark.parametrize("query", QUERIES)
def test_the_wire(ours, theirs, query, binary):
    check(query, theirs.answer(query, binary=binary), ours.answer(query, binary=binary))


@in_both_formats
@pytest.mark.parametrize(("sql", "parameters"), PARAMETERS.values(), ids=PARAMETERS)
def test_parameters(ours, theirs, sql, parameters, binary):
    # In psycopg, %t sends a parameter as text and %b as binary.
    query = Query(re.sub(r"(%(?:\(\w+\))?)s", r"\1b" if binary else r"\1t", sql))
    expected = theirs.answer(query, parameters, binary=binary)
    assert expected, "a case without rows proves little"
    check(query, expected, ours.answer(query, parameters, binary=binary))


def test_the_docs_have_a_table_of_differences():
    assert DIFFERENCES, "docs/sql.md has no such table under `## Differences from Postgres`"


@pytest.mark.parametrize("row", DIFFERENCES, ids=[row[0] for row in DIFFERENCES])
def test_a_documented_difference(their_server, server, row):
    _, example, *documented = row
    is_query = re.match(r"(SELECT|WITH|VALUES|TABLE|SHOW)\b", example, re.IGNORECASE)
    sql = example if is_query else f"SELECT {example}"
    printed = ["\n".join(map("|".join, each.psql(sql))) for each in (their_server, server)]
    assert printed == documented
