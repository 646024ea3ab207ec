"""The daemon's CPU time for a backlog that recaptures every pull request, against its time for loading them."""

import sys
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, sleep

from ..arrivals import wait_for_pages
from ..checks import row_faults
from ..daemon import Daemon
from ..disk_usage import held_mb
from ..process import run
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

# The daemon is idle once it uses less than this share of a core for a second.
_IDLE_SHARE = 0.05


@dataclass(frozen=True)
class _Cost:
    cpu_seconds: float
    seconds: float
    peak_mb: float
    disk_mb: float


def measure(workspace: Workspace) -> Findings:
    size = workspace.options.large
    lake, recaptures = workspace.folder / "lake-for-backlog", workspace.folder / "shuffled-recaptures"
    progress(f"backlog: preparing {size:,} recaptures")
    workspace.corpus.link_shuffled_recaptures(size, recaptures)
    loading = _work_off(workspace, lake, workspace.dumps(size), size)
    recapturing = _work_off(workspace, lake, recaptures, 2 * size)
    faults = row_faults(lake, size, size)
    clear(lake)

    what = f"CPU time for recapturing {size:,} in random order, against loading them"
    rows = [
        [name, f"{cost.cpu_seconds:.1f}", f"{cost.seconds:.1f}", f"{cost.peak_mb:.0f}", f"{cost.disk_mb:.0f}"]
        for name, cost in [("loading", loading), ("recapturing", recapturing)]
    ]
    return Findings(
        targets=[at_most(what, recapturing.cpu_seconds / loading.cpu_seconds, 2.5, "{:.2f}x")],
        details=[
            "One run each, of a daemon that finds all the files in its inbox. CPU time is user and system time from "
            "its start until it is idle, so it includes the compaction that follows.",
            markdown_table(["daemon", "CPU s", "s until all are in", "peak MB", "disk held afterwards, MB"], rows),
        ],
        faults=faults,
    )


def _work_off(workspace: Workspace, lake: Path, inbox: Path, pages: int) -> _Cost:
    progress(f"backlog: {inbox.name}")
    # Reading every file warms the cache.
    run([sys.executable, "-m", "benches.baselines.floor", inbox])
    with workspace.daemon(lake, inbox) as daemon:
        ready_at = perf_counter()
        wait_for_pages(lake, pages)
        seconds = daemon.start_seconds + perf_counter() - ready_at
        return _Cost(_cpu_seconds_once_idle(daemon), seconds, daemon.peak_mb(), held_mb(lake))


def _cpu_seconds_once_idle(daemon: Daemon) -> float:
    while True:
        before = daemon.cpu_seconds()
        sleep(1)
        if daemon.cpu_seconds() - before < _IDLE_SHARE:
            return daemon.cpu_seconds()
