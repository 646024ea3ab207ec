"""Reads the `sqllogictest` files of tests/query/slt, and answers their records with PostgreSQL.

Run it as a script to rewrite every file's expected results from PostgreSQL's answers. It knows only the part of
the format that the files use, and fails on anything else.
"""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from psycopg.pq import DiagnosticField

from lake import REPOSITORY
from real_postgres import empty_postgres

FILES = sorted((REPOSITORY / "tests/query/slt").glob("*.slt"))
# bigint, smallint, integer, oid, real, double precision and numeric.
NUMBER_TYPE_IDS = {20, 21, 23, 26, 700, 701, 1700}
RECORD = re.compile(
    r"""(?P<preamble> (?:\#.*\n)* (?:onlyif\ (?P<engine>pagelake|postgres)\n)? )
        (?P<header> statement\ ok | statement\ error.* | query(?:\ [RT]+)?(?:\ rowsort)? ) \n
        (?P<sql> (?s:.+?) ) (?:\n----(?s:.*))?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Record:
    line: int
    # Its comments and its `onlyif`.
    preamble: str
    engine: str | None
    header: str
    sql: str

    @property
    def is_error(self):
        return self.header.startswith("statement error")

    @property
    def is_refusal(self):
        """Whether it is valid in Postgres, and pagelake refuses it on purpose."""
        return self.is_error and self.engine == "pagelake"


def blocks(path):
    """Each paragraph of a file, with its `Record`, or with None if it is a comment or an `include`."""
    line = 1
    for text in path.read_text(encoding="utf-8").removesuffix("\n").split("\n\n"):
        found = RECORD.fullmatch(text)
        assert found or re.fullmatch(r"include \S+|#.*(\n#.*)*", text), f"{path}:{line} is not a record"
        yield text, found and Record(line, **found.groupdict())
        line += text.count("\n") + 2


def with_postgres_results(server, path):
    """The text that a file has if all its expectations are PostgreSQL's. It runs in an empty schema."""
    with server.connect() as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return _answer_file(connection, path)


def _answer_file(connection, path):
    answered = []
    for text, record in blocks(path):
        if text.startswith("include "):
            _answer_file(connection, path.with_name(text.removeprefix("include ")))
        answered.append(_answer(connection, record, f"{path}:{record.line}") if record else text)
    return "\n\n".join(answered) + "\n"


def _answer(connection, record, place):
    assert record.engine != "pagelake" or record.is_error, f"{place}: only a refusal can be for pagelake alone"
    result = connection.pgconn.exec_(record.sql.encode())
    code = (result.error_field(DiagnosticField.SQLSTATE) or b"").decode()
    should_fail = record.is_error and not record.is_refusal
    assert bool(code) == should_fail, f"{place}: {result.error_message.decode() or 'PostgreSQL accepts it'}"
    header, results = record.header, []
    if should_fail and header != "statement error":
        header = f"statement error ({code})"
    elif header.startswith("query"):
        is_number = [result.ftype(column) in NUMBER_TYPE_IDS for column in range(result.nfields)]
        rows = [
            [_cell(result.get_value(row, column), numeric) for column, numeric in enumerate(is_number)]
            for row in range(result.ntuples)
        ]
        is_sorted = header.endswith(" rowsort")
        header = "query " + "".join("R" if numeric else "T" for numeric in is_number) + " rowsort" * is_sorted
        results = ["----", *map(" | ".join, sorted(rows) if is_sorted else rows)]
    return "\n".join([record.preamble + header, record.sql, *results])


def _cell(value, is_number):
    if value is None:
        return "NULL"
    return number_cell(value.decode()) if is_number else text_cell(value.decode())


def number_cell(text):
    """Must agree with `number_cell` in tests/query/slt.rs."""
    number = float(text)
    if re.fullmatch(r"-?\d+", text) or not math.isfinite(number):
        return text
    return f"{Decimal(repr(number) if number.is_integer() else f'{number:.9e}').normalize():f}"


def text_cell(text):
    """Must agree with `text_cell` in tests/query/slt.rs."""
    text = text.replace("\n", r"\n").replace("\t", r"\t")
    return f"'{text}'" if text in ("", "NULL") or text.strip(" ") != text else text


if __name__ == "__main__":
    with empty_postgres() as postgres:
        for file in FILES:
            file.write_text(with_postgres_results(postgres, file), encoding="utf-8")
