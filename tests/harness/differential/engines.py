"""Runs a query on PostgreSQL, DuckDB and pagelake, and compares the answers."""

import math
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum

import duckdb
import psycopg

from postgres_server import serving
from real_postgres import real_postgres
from same_rows import unmatched

TOLERANCE = 1e-9


@dataclass(frozen=True)
class Refusal:
    message: str


class Verdict(Enum):
    SAME_ROWS = "all three give the same rows"
    NO_ROWS = "all three give no rows, or only NULLs"
    ALL_REFUSE = "all three refuse"
    NOT_COMPARABLE = "the references differ"
    REFUSED = "only pagelake refuses"
    WRONG = "the references agree, and pagelake gives something else"


@dataclass(frozen=True)
class Comparison:
    sql: str
    verdict: Verdict
    # PostgreSQL's answer and pagelake's, each a `Refusal` or a list of rows.
    expected: object = None
    actual: object = None

    def __str__(self):
        if isinstance(self.expected, list) and isinstance(self.actual, list):
            missing, extra = _unmatched(self.expected, self.actual)
            return f"{self.sql}\n  only in the references: {missing[:3]}\n  only in pagelake: {extra[:3]}"
        return f"{self.sql}\n  the references: {self.expected!s:.200}\n  pagelake: {self.actual!s:.300}"


class Engines:
    def __init__(self, postgres, duck, pagelake):
        self._postgres, self._duck, self._pagelake = postgres, duck, pagelake

    def compare(self, sql):
        """Holds pagelake to the answer that both references give."""
        expected = _ask_server(self._postgres, sql)
        if not _is_same_answer(expected, self._ask_duckdb(sql)):
            return Comparison(sql, Verdict.NOT_COMPARABLE, expected)
        return self._judge(sql, expected)

    def compare_with_postgres(self, sql):
        """Holds pagelake to PostgreSQL's answer, whatever DuckDB gives."""
        return self._judge(sql, _ask_server(self._postgres, sql))

    def _judge(self, sql, expected):
        actual = _ask_server(self._pagelake, sql)
        if not _is_same_answer(expected, actual):
            verdict = Verdict.REFUSED if isinstance(actual, Refusal) else Verdict.WRONG
        elif isinstance(actual, Refusal):
            verdict = Verdict.ALL_REFUSE
        else:
            verdict = Verdict.SAME_ROWS if any(cell is not None for row in actual for cell in row) else Verdict.NO_ROWS
        return Comparison(sql, verdict, expected, actual)

    def _ask_duckdb(self, sql):
        try:
            return _normalized(self._duck.execute(sql).fetchall())
        except duckdb.Error as error:
            return Refusal(str(error))


@contextmanager
def engines(lake, tables):
    """The three engines, each with these tables of the lake."""
    with (
        real_postgres(lake, tables) as their_server,
        their_server.connect(prepare_threshold=None) as postgres,
        serving(lake) as our_server,
        our_server.connect(prepare_threshold=None) as pagelake,
        duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as duck,
    ):
        duck.execute("SET TimeZone = 'UTC'")
        for table in tables:
            duck.execute(f"CREATE TABLE {table} AS FROM read_parquet(?)", [f"{lake.root / table}/*.parquet"])
        yield Engines(postgres, duck, pagelake)


def _ask_server(connection, sql):
    try:
        return _normalized(connection.execute(sql).fetchall())
    except psycopg.Error as error:
        # A lost connection, or a value that the driver cannot read, is not a refusal.
        if error.sqlstate is None or connection.closed:
            error.add_note(sql)
            raise
        return Refusal(error.diag.message_primary)


def _normalized(value):
    """The value without what the engines' types differ in: all numbers are floats, and all times are in UTC."""
    match value:
        case list() | tuple():
            return type(value)(map(_normalized, value))
        case bool():
            return value
        case int() | Decimal():
            return float(value)
        case datetime():
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
        case date():
            return datetime.combine(value, time(), UTC)
    return value


def _is_same_answer(expected, actual):
    if isinstance(expected, Refusal) or isinstance(actual, Refusal):
        return type(expected) is type(actual)
    return len(expected) == len(actual) and _unmatched(expected, actual) == ([], [])


def _unmatched(expected, actual):
    return unmatched(expected, actual, _is_same)


def _is_same(left, right):
    if type(left) is not type(right):
        return False
    match left:
        case list() | tuple():
            return len(left) == len(right) and all(map(_is_same, left, right))
        case float():
            are_both_nan = math.isnan(left) and math.isnan(right)
            # Whole numbers, such as seconds since 1970, are large enough to hide an error of 1 in the tolerance.
            tolerance = 1e-15 if left.is_integer() and right.is_integer() else TOLERANCE
            return are_both_nan or math.isclose(left, right, rel_tol=tolerance, abs_tol=TOLERANCE)
        case timedelta():
            return abs(left - right) <= timedelta(microseconds=1)
    return left == right
