"""A lake of millions of tiny pages: the daemon's start, commits and memory, a `forget`, `verify` and `repair`."""

import os
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from random import Random
from statistics import median
from time import sleep
from unittest.mock import patch

from .. import duckdb_shell, tiny_pages
from ..arrivals import deliver
from ..checks import row_faults
from ..corpus import Dump
from ..daemon import Daemon
from ..manifest import read_manifest, row_count
from ..process import Run
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

_TIMES_LARGE = 25
# Between an arrival and reading the daemon's memory, so that the commit is over.
_SETTLE_SECONDS = 1
# Enough for several compactions, whose cost is part of a commit's.
_COMMITS = 128
_RECAPTURES = 8
_NO_GRACE = {"PAGELAKE_STORE_GRACE_SECONDS": "0"}
_LITTLE_MEMORY = {"PAGELAKE_QUERY_MEMORY_MB": "128"}


@dataclass(frozen=True)
class _Lap:
    start_seconds: float
    first_arrival_seconds: float
    mb_before: float
    forget_seconds: float
    next_arrival_seconds: float
    mb_after: float
    peak_mb: float


@dataclass(frozen=True)
class _Commits:
    pages: int
    files: int
    cpu_ms: float
    latency_ms: float
    recapture_ms: float


def measure(workspace: Workspace) -> Findings:
    small_size = workspace.options.large
    size = _TIMES_LARGE * small_size
    progress(f"millions: loading {small_size:,} and {size:,} tiny pages")
    small_lake = workspace.own_lake("thousands", tiny_pages.write_once(workspace.corpora, small_size))
    lake = workspace.own_lake("millions", tiny_pages.write_once(workspace.corpora, size))
    small, large = _commits(workspace, small_lake), _commits(workspace, lake)
    loaded = row_count(lake, "pages")
    laps = [_lap(workspace, lake, loaded, number) for number in range(ceil(workspace.options.runs / 2))]
    verify, repair = _verify_and_repair(workspace, lake)
    # Each lap adds two pages and forgets one.
    faults = row_faults(lake, size + _COMMITS + len(laps), _RECAPTURES)
    clear(small_lake)
    clear(lake)

    first_commit = median(lap.start_seconds + lap.first_arrival_seconds for lap in laps)
    memory = median(lap.mb_before for lap in laps)
    arrival = median(lap.next_arrival_seconds for lap in laps)
    growth = median(lap.mb_after / lap.mb_before for lap in laps)
    header = ["start s", "first arrival s", "resident MB", "`forget` s", "next arrival s", "resident MB", "peak MB"]
    ratio = large.cpu_ms / small.cpu_ms
    return Findings(
        targets=[
            at_most(f"a commit's CPU time on {size:,} tiny pages, against {small_size:,}", ratio, 2, "{:.2f}x"),
            at_most("the first commit there, from the daemon's start", first_commit, 2, "{:.2f} s"),
            at_most("its resident memory there, for each page", memory * 1e6 / size, 200, "{:.0f} bytes"),
            at_most("the next arrival there after a `forget`", arrival, 0.5, "{:.2f} s"),
            at_most("its resident memory then, against before", growth, 1.1, "{:.2f}x"),
            at_most("peak memory of `verify` there, under query.memory_mb = 128", verify.peak_mb, 500, "{:.0f} MB"),
            at_most("that of `repair`", repair.peak_mb, 500, "{:.0f} MB"),
        ],
        details=[
            f"Each page is a pull request of its own. The daemon's whole CPU time for {_COMMITS} commits of one page, "
            f"with no grace period, so that deleting each version counts. Then {_RECAPTURES} random recaptures.",
            markdown_table(
                ["pages", "files", "CPU ms for a commit", "median latency ms", "of a recapture"],
                (
                    [
                        f"{it.pages:,}",
                        f"{it.files:,}",
                        f"{it.cpu_ms:.1f}",
                        f"{it.latency_ms:.0f}",
                        f"{it.recapture_ms:.0f}",
                    ]
                    for it in (small, large)
                ),
            ),
            f"Medians of these {len(laps)} runs. The start lasts until the daemon logs its HTTP address. "
            f"Memory is read {_SETTLE_SECONDS} s after each arrival.",
            markdown_table(header, map(_cells, laps)),
            f"`verify` takes {verify.seconds:.0f} s, and `repair` of a derived table {repair.seconds:.0f} s.",
        ],
        faults=faults,
    )


def _commits(workspace: Workspace, lake: Path) -> _Commits:
    size, rng = row_count(lake, "pages"), Random(0)
    progress(f"millions: commits on {size:,} pages")
    with patch.dict(os.environ, _NO_GRACE), workspace.daemon(lake) as daemon:
        before = _cpu_seconds_once_idle(daemon)
        files = sum(len(table["files"]) for table in read_manifest(lake)["tables"].values())
        latencies = [_deliver_alone(daemon, lake, tiny_pages.dump(size + number), 0.15) for number in range(_COMMITS)]
        cpu_ms = (_cpu_seconds_once_idle(daemon) - before) * 1e3 / _COMMITS
        recaptures = [tiny_pages.recapture(index) for index in rng.sample(range(size), _RECAPTURES)]
        recapture_latencies = [_deliver_alone(daemon, lake, dump, 1.5) for dump in recaptures]
    return _Commits(size, files, cpu_ms, median(latencies), median(recapture_latencies))


def _deliver_alone(daemon: Daemon, lake: Path, dump: Dump, pause_seconds: float) -> float:
    """Pauses first, so that no rate limit delays the dump."""
    sleep(pause_seconds)
    return deliver(daemon, lake, dump)


def _cpu_seconds_once_idle(daemon: Daemon) -> float:
    before = -1.0
    while (now := daemon.cpu_seconds()) - before > 0.03:
        before = now
        sleep(_SETTLE_SECONDS)
    return now


def _verify_and_repair(workspace: Workspace, lake: Path) -> tuple[Run, Run]:
    progress("millions: verify and repair")
    with patch.dict(os.environ, _NO_GRACE | _LITTLE_MEMORY):
        verify = workspace.pagelake("verify", "--lake", lake)
        min((lake / "pull_requests").iterdir()).unlink()
        return verify, workspace.pagelake("repair", "--lake", lake)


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
