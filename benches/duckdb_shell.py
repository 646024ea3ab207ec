"""Runs a query in a DuckDB process of its own, with CSV as the output."""

import csv
import io
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from .process import Run, run

_THROUGH_PYTHON = """
import csv, sys, duckdb
result = duckdb.execute(sys.argv[1])
csv.writer(sys.stdout).writerows([[column[0] for column in result.description], *result.fetchall()])
"""


def _find_cli() -> str | None:
    """Prefers the binary inside the `duckdb-cli` package, whose `duckdb` command would start Python first."""
    package = find_spec("duckdb_cli")
    packaged = shutil.which("duckdb", path=Path(package.origin).parent) if package and package.origin else None
    return packaged or shutil.which("duckdb")


_CLI = _find_cli()


def query(sql: str) -> Run:
    if _CLI:
        return run([_CLI, "-init", os.devnull, "-csv", "-nullvalue", "", "-c", sql])
    return run([sys.executable, "-c", _THROUGH_PYTHON, sql])


def rows(sql: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(query(sql).output)))[1:]


def count(source: str) -> int:
    """The number of rows in `source`, which is anything that can follow FROM."""
    return int(rows(f"SELECT count(*) FROM {source}")[0][0])


def describe() -> str:
    version = query("SELECT version()").output.split()[-1]
    return f"DuckDB {version}, " + ("its native command line" if _CLI else "through Python, whose start-up counts")


def parquet_files(folder: Path) -> str:
    """A table function that reads the Parquet files of a folder."""
    return f"read_parquet({literal(f'{folder}/*.parquet')})"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
