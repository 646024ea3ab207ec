"""Checks with DuckDB that a lake at rest holds what it was fed."""

from pathlib import Path

from . import duckdb_shell


def row_faults(lake: Path, pull_requests: int, recaptures: int) -> list[str]:
    """What is wrong with a lake that was given so many pull requests, and a second capture of some of them."""
    pages, pulls = (duckdb_shell.parquet_files(lake / table) for table in ("pages", "pull_requests"))
    recaptured = f"{pulls} JOIN {pages} USING (page_id) WHERE source LIKE '%-1.txt'"
    expectations = [
        ("pages", pages, pull_requests + recaptures),
        ("pull requests", pulls, pull_requests),
        ("pull requests read from a recapture", recaptured, recaptures),
    ]
    return [
        f"{lake.name} holds {found:,} {what}, not {expected:,}."
        for what, rows, expected in expectations
        if (found := duckdb_shell.count(rows)) != expected
    ]
