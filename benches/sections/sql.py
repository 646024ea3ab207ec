"""Speed of `pagelake sql` against DuckDB, on the same files."""

import csv
import io
import os
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from .. import duckdb_shell
from ..process import Run, median_seconds
from ..report import Findings, Target, at_least, markdown_table, progress
from ..workspace import Workspace

_QUERIES = Path(__file__).parent.parent / "queries.sql"


@dataclass(frozen=True)
class _Timing:
    name: str
    ours: float
    theirs: float
    rows: int
    is_equal: bool

    @property
    def speedup(self) -> float:
        return self.theirs / self.ours


def measure(workspace: Workspace) -> Findings:
    size = workspace.options.medium
    lake = workspace.loaded_lake(size)
    os.sync()
    timings = [_time(workspace, lake, name, sql) for name, sql in _queries(lake, size).items()]
    timings.append(_time_export(workspace, lake))
    overall = sum(timing.theirs for timing in timings) / sum(timing.ours for timing in timings)
    total = at_least("total", overall, 1.15, "{:.2f}x")
    worst = at_least("worst", min(timing.speedup for timing in timings), 0.7, "{:.2f}x")
    mean = geometric_mean(timing.speedup for timing in timings)
    rows = [
        [each.name, str(each.rows), f"{each.ours * 1e3:.0f}", f"{each.theirs * 1e3:.0f}", f"{each.speedup:.2f}x"]
        for each in timings
    ]
    return Findings(
        main_targets=[
            Target(
                f"`sql` on {size:,} dumps, speed against DuckDB: by total time; in the worst query",
                f"{total.measured}; {worst.measured}",
                f"{total.target}; {worst.target}",
                total.is_met and worst.is_met,
            )
        ],
        targets=[at_least("`sql`, speed against DuckDB by geometric mean", mean, 1, "{:.2f}x")],
        details=[
            f"{duckdb_shell.describe()}, with views of only the tables that a query names. "
            f"{workspace.options.runs} runs each, in turn, after one to warm up. The results must be equal; "
            "of the CSV files, which need not have the same rows, only the counts.",
            markdown_table(["query", "rows", "pagelake ms", "DuckDB ms", "speed"], rows),
        ],
        faults=[f'the results of "{timing.name}" differ.' for timing in timings if not timing.is_equal],
    )


def _queries(lake: Path, size: int) -> dict[str, str]:
    """The queries by name, with the keys of a pull request from the middle of the lake filled in."""
    pulls = duckdb_shell.parquet_files(lake / "pull_requests")
    middle = f"SELECT repo, number, page_id FROM {pulls} ORDER BY number, repo LIMIT 1 OFFSET {size // 2}"
    repo, number, page_id = duckdb_shell.rows(middle)[0]
    text = _QUERIES.read_text().format(repo=repo, number=number, page_id=page_id)
    return dict(re.findall(r"^-- name: (.+)\n([^;]+);", text, re.MULTILINE))


def _time(workspace: Workspace, lake: Path, name: str, sql: str) -> _Timing:
    progress(f"sql: {name}")
    tables = sorted(set(re.findall(r"(?:FROM|JOIN) (\w+)", sql)))
    views = "".join(f"CREATE VIEW {table} AS FROM {duckdb_shell.parquet_files(lake / table)};" for table in tables)
    ours: list[Run] = []
    theirs: list[Run] = []
    for _ in range(workspace.options.runs + 1):
        ours.append(workspace.pagelake("sql", "--lake", lake, "--format", "csv", "--raw", sql))
        theirs.append(duckdb_shell.query(views + sql))
    expected = _rows(theirs[0])
    is_equal = all(_rows(each) == expected for each in ours)
    return _Timing(name, median_seconds(ours[1:]), median_seconds(theirs[1:]), len(expected), is_equal)


def _time_export(workspace: Workspace, lake: Path) -> _Timing:
    progress("sql: export")
    own, other = workspace.folder / "own.csv", workspace.folder / "other.csv"
    select = "SELECT * FROM {} LIMIT 1000000"
    copy = f"COPY ({select.format(duckdb_shell.parquet_files(lake / 'links'))}) TO {duckdb_shell.literal(str(other))}"
    ours: list[Run] = []
    theirs: list[Run] = []
    for _ in range(workspace.options.runs + 1):
        ours.append(workspace.pagelake("sql", "--lake", lake, "--output", own, select.format("links")))
        theirs.append(duckdb_shell.query(copy))
    rows, expected = (duckdb_shell.count(duckdb_shell.literal(str(file))) for file in (own, other))
    return _Timing("links to a CSV file", median_seconds(ours[1:]), median_seconds(theirs[1:]), rows, rows == expected)


def _rows(result: Run) -> list[list[str]]:
    return list(csv.reader(io.StringIO(result.output)))[1:]
