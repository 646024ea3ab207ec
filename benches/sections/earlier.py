"""`pagelake ingest` against an earlier pagelake: it should be no slower, and must give the same rows."""

from dataclasses import dataclass
from pathlib import Path

from .. import duckdb_shell
from ..manifest import row_counts
from ..process import Run, median_peak_mb, median_seconds, run
from ..race import in_turn
from ..report import Findings, at_most, markdown_table
from ..workspace import Workspace, clear

_ABOUT_THE_LOAD = ("ingested_at", "rejected_at", "parser_version")


@dataclass(frozen=True)
class _Comparison:
    table: str
    rows: int
    only_earlier: int
    only_now: int


def measure(workspace: Workspace) -> Findings:
    options = workspace.options
    assert options.earlier, "the command line refuses this section without --earlier"
    dumps = workspace.dumps(options.small)
    lake, earlier_lake = workspace.lake_of(dumps), workspace.folder / "lake-of-earlier"
    command: list[str | Path] = [options.earlier, "ingest", dumps, "--lake", earlier_lake]

    def load_with_earlier() -> Run:
        clear(earlier_lake)
        return run(command, cwd=workspace.folder)

    now, earlier = in_turn("earlier", options.runs, lambda: workspace.ingest_afresh(dumps), load_with_earlier)

    # The tables that start with an underscore are the ingester's own, and are free to change.
    tables = {name: rows for name, rows in row_counts(earlier_lake).items() if not name.startswith("_")}
    # Its rows depend on when the commits came.
    tables.pop("page_log", None)
    comparisons = [_compare(earlier_lake, lake, name, rows) for name, rows in tables.items()]
    ratio = median_seconds(now) / median_seconds(earlier)
    return Findings(
        targets=[at_most(f"`ingest` of {options.small:,} dumps, time against the earlier binary", ratio, 1, "{:.2f}x")],
        details=[
            f"{options.runs} runs each, in turn, after one to warm up.",
            markdown_table(
                ["binary", "median s", "range s", "peak MB"], [_cells("this", now), _cells("earlier", earlier)]
            ),
            f"Rows must be equal in the earlier binary's columns, apart from `{'`, `'.join(_ABOUT_THE_LOAD)}`.",
            markdown_table(
                ["table", "earlier rows", "only in the earlier lake", "only in this one"],
                [
                    [each.table, f"{each.rows:,}", f"{each.only_earlier:,}", f"{each.only_now:,}"]
                    for each in comparisons
                ],
            ),
        ],
        faults=[f"the rows of `{each.table}` differ." for each in comparisons if each.only_earlier or each.only_now],
    )


def _compare(earlier_lake: Path, lake: Path, table: str, rows: int) -> _Comparison:
    earlier_files, files = (duckdb_shell.parquet_files(each / table) for each in (earlier_lake, lake))
    names = [name for name, *_ in duckdb_shell.rows(f"DESCRIBE FROM {earlier_files}")]
    columns = ", ".join(f'"{name}"' for name in names if name not in _ABOUT_THE_LOAD)
    earlier, now = f"SELECT {columns} FROM {earlier_files}", f"SELECT {columns} FROM {files}"
    only_earlier = duckdb_shell.count(f"({earlier} EXCEPT ALL {now})")
    only_now = duckdb_shell.count(f"({now} EXCEPT ALL {earlier})")
    return _Comparison(table, rows, only_earlier, only_now)


def _cells(name: str, runs: list[Run]) -> list[str]:
    times = [each.seconds for each in runs]
    return [name, f"{median_seconds(runs):.2f}", f"{min(times):.2f} to {max(times):.2f}", f"{median_peak_mb(runs):.0f}"]
