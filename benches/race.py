"""Runs pagelake and its rivals in turn on one folder, so that a change in the machine's load hits all alike."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Self

from . import duckdb_shell
from .baselines.pool import TABLES
from .process import Run, median_peak_mb, median_seconds, run
from .report import markdown_table, progress
from .workspace import Workspace, clear


@dataclass(frozen=True)
class Entrant:
    """A program's timed runs and the last one's output: the rows of the compared tables, and the bytes of all."""

    name: str
    runs: list[Run]
    output: Path
    rows: dict[str, int]
    sizes: dict[str, int]

    @classmethod
    def of(cls, name: str, runs: list[Run], output: Path, tables: Sequence[str] = TABLES) -> Self:
        rows = {table: duckdb_shell.count(duckdb_shell.parquet_files(output / table)) for table in tables}
        sizes = {table.name: sum(file.stat().st_size for file in table.glob("*.parquet")) for table in output.iterdir()}
        return cls(name, runs, output, rows, sizes)

    def megabytes(self, *tables: str) -> float:
        return sum(self.sizes[table] for table in tables) / 1e6

    @property
    def seconds(self) -> float:
        return median_seconds(self.runs)

    @property
    def cpu_seconds(self) -> float:
        return median(each.cpu_seconds for each in self.runs)


@dataclass(frozen=True)
class Race:
    pagelake: Entrant
    rivals: list[Entrant]

    def table(self) -> str:
        header = ["program", "median s", "range s", "CPU s", "largest process MB", "output MB", *self.pagelake.rows]
        return markdown_table(header, map(_cells, [self.pagelake, *self.rivals]))


def baseline(module: str) -> list[str]:
    return [sys.executable, "-m", f"benches.baselines.{module}", "{corpus}", "{out}"]


def in_turn(name: str, runs: int, *programs: Callable[[], Run]) -> list[list[Run]]:
    """The runs of each program, without a first one that warms up."""
    laps = []
    for lap in range(runs + 1):
        progress(f"{name}: " + (f"run {lap}" if lap else "warming up"))
        laps.append([program() for program in programs])
    return [list(of_one) for of_one in zip(*laps[1:], strict=True)]


def race(
    workspace: Workspace, inputs: Path, rivals: Mapping[str, Sequence[str]], tables: Sequence[str] = TABLES
) -> Race:
    """Every program must write `tables`, each as a folder of Parquet files."""
    outputs = {name: workspace.folder / f"rival-{number}" for number, name in enumerate(rivals)}

    def run_rival(name: str) -> Run:
        clear(outputs[name])
        return run(
            [word.replace("{corpus}", str(inputs)).replace("{out}", str(outputs[name])) for word in rivals[name]]
        )

    programs = [partial(workspace.ingest_afresh, inputs), *(partial(run_rival, name) for name in rivals)]
    ours, *theirs = in_turn(inputs.name, workspace.options.runs, *programs)
    return Race(
        Entrant.of("pagelake", ours, workspace.lake_of(inputs), tables),
        [Entrant.of(name, runs, outputs[name], tables) for name, runs in zip(rivals, theirs, strict=True)],
    )


def _cells(entrant: Entrant) -> list[str]:
    times = [each.seconds for each in entrant.runs]
    return [
        entrant.name,
        f"{entrant.seconds:.2f}",
        f"{min(times):.2f} to {max(times):.2f}",
        f"{entrant.cpu_seconds:.2f}",
        f"{median_peak_mb(entrant.runs):.0f}",
        f"{entrant.megabytes(*entrant.rows):.2f}",
        *(f"{count:,}" for count in entrant.rows.values()),
    ]
