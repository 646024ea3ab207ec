"""The daemon on millions of tiny pages: its start, its memory, and what a `forget` by another process costs it."""

from dataclasses import dataclass
from math import ceil
from pathlib import Path
from statistics import median
from time import sleep

from .. import duckdb_shell, tiny_pages
from ..arrivals import deliver
from ..checks import row_faults
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

_TIMES_LARGE = 10
# Between an arrival and reading the daemon's memory, so that the commit is over.
_SETTLE_SECONDS = 1


@dataclass(frozen=True)
class _Lap:
    start_seconds: float
    first_arrival_seconds: float
    mb_before: float
    forget_seconds: float
    next_arrival_seconds: float
    mb_after: float
    peak_mb: float


def measure(workspace: Workspace) -> Findings:
    size = _TIMES_LARGE * workspace.options.large
    progress(f"millions: loading {size:,} tiny pages")
    lake = workspace.own_lake("millions", tiny_pages.write_once(workspace.corpora, size))
    laps = [_lap(workspace, lake, size, number) for number in range(ceil(workspace.options.runs / 2))]
    # Each lap adds two pages and forgets one.
    faults = row_faults(lake, size + len(laps), 0)
    clear(lake)

    start = median(lap.start_seconds for lap in laps)
    memory = median(lap.mb_before for lap in laps)
    arrival = median(lap.next_arrival_seconds for lap in laps)
    growth = median(lap.mb_after / lap.mb_before for lap in laps)
    header = ["start s", "first arrival s", "resident MB", "`forget` s", "next arrival s", "resident MB", "peak MB"]
    return Findings(
        targets=[
            at_most(f"the daemon's start on {size:,} tiny pages", start, 2, "{:.2f} s"),
            at_most("its resident memory there", memory, 400, "{:.0f} MB"),
            at_most("the next arrival there after a `forget`", arrival, 0.5, "{:.2f} s"),
            at_most("its resident memory then, against before", growth, 1.1, "{:.2f}x"),
        ],
        details=[
            f"Each page is a pull request of its own. Medians of these {len(laps)} runs. The start lasts until the "
            f"daemon logs its HTTP address. Memory is read {_SETTLE_SECONDS} s after each arrival.",
            markdown_table(header, map(_cells, laps)),
        ],
        faults=faults,
    )


def _lap(workspace: Workspace, lake: Path, size: int, number: int) -> _Lap:
    progress(f"millions: run {number + 1}")
    pages, url = duckdb_shell.parquet_files(lake / "pages"), tiny_pages.url(size // 2 + number)
    [[page_id]] = duckdb_shell.rows(f"SELECT page_id FROM {pages} WHERE url = {duckdb_shell.literal(url)}")
    with workspace.daemon(lake) as daemon:
        first_ms = deliver(daemon, lake, tiny_pages.dump(size + 2 * number))
        sleep(_SETTLE_SECONDS)
        mb_before = daemon.resident_mb()
        forget = workspace.pagelake("forget", "--lake", lake, "--page-id", page_id)
        next_ms = deliver(daemon, lake, tiny_pages.dump(size + 2 * number + 1))
        sleep(_SETTLE_SECONDS)
        return _Lap(
            start_seconds=daemon.start_seconds,
            first_arrival_seconds=first_ms / 1e3,
            mb_before=mb_before,
            forget_seconds=forget.seconds,
            next_arrival_seconds=next_ms / 1e3,
            mb_after=daemon.resident_mb(),
            peak_mb=daemon.peak_mb(),
        )


def _cells(lap: _Lap) -> list[str]:
    return [
        f"{lap.start_seconds:.2f}",
        f"{lap.first_arrival_seconds:.2f}",
        f"{lap.mb_before:.0f}",
        f"{lap.forget_seconds:.2f}",
        f"{lap.next_arrival_seconds:.2f}",
        f"{lap.mb_after:.0f}",
        f"{lap.peak_mb:.0f}",
    ]
