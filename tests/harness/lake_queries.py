"""The queries of tests/query that run on a lake of the samples, as pytest's parameters."""

import re
from dataclasses import dataclass

import pytest

import slt
from lake import REPOSITORY


@dataclass(frozen=True)
class Query:
    sql: str
    # A SET TIME ZONE statement to run first.
    setting: str = ""
    # PostgreSQL accepts it, and pagelake refuses it on purpose.
    is_refused: bool = False
    # Both reject it.
    is_error: bool = False

    @property
    def is_ordered(self):
        """Whether it has an ORDER BY outside all quotes and parentheses."""
        outer = re.sub(r"""'[^']*'|"[^"]*\"""", "", self.sql)
        while (shorter := re.sub(r"\([^()]*\)", " ", outer)) != outer:
            outer = shorter
        return bool(re.search(r"\bORDER\s+BY\b", outer, re.IGNORECASE))


def read_queries(path=REPOSITORY / "tests/query/postgres_queries.sql"):
    """The queries of postgres_queries.sql, whose opening comment gives its layout, or of a file like it."""
    section, is_refused, sql = "", False, ""
    lines = path.read_text(encoding="utf-8").splitlines()
    for number, (previous, line) in enumerate(zip(["", *lines], lines, strict=False), start=1):
        if line.startswith("-- refused:"):
            is_refused = True
        elif line.startswith("--"):
            if not previous:
                section = line.removeprefix("--").strip()
        elif (sql := f"{sql}\n{line}".strip()).endswith(";"):
            name = "-".join(re.findall(r"\w+", f"{section} {number}"))
            yield pytest.param(Query(sql.removesuffix(";"), is_refused=is_refused), id=name)
            is_refused, sql = False, ""
    assert not sql, f"the last query lacks its semicolon: {sql}"


def read_slt_queries(path):
    """The queries of a `sqllogictest` file, or none if it creates tables of its own."""
    blocks, setting = list(slt.blocks(path)), ""
    if not any(text.startswith("include ") for text, _ in blocks):
        return
    for record in (record for _, record in blocks if record):
        if record.sql.startswith("SET TIME ZONE "):
            setting = f"{record.sql};"
        else:
            query = Query(record.sql, setting, record.is_refusal, record.is_error and not record.is_refusal)
            yield pytest.param(query, id=f"{path.stem}-{record.line}")
