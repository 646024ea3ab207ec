"""`sql --follow`: the time from a commit to its printed row, and the CPU that it uses beside a daemon and idle."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random
from time import sleep, time
from typing import IO

from ..arrivals import TIMEOUT_SECONDS, percentile
from ..daemon import Daemon
from ..process import cpu_seconds
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

_COMMITS_PER_SECOND = 10
_IDLE_SECONDS = 5
_HOST = "alerts.example"
# A commit's time is taken at its start, so the latencies include the commit itself.
_LOGGED = "SELECT url, extract(epoch FROM committed_at) AS committed FROM pages JOIN page_log USING (page_id)"
_QUERIES = {
    "a filter and a join": f"{_LOGGED} WHERE host = '{_HOST}'",
    "with a count of all links": f"{_LOGGED} WHERE host = '{_HOST}' AND (SELECT count(DISTINCT url) FROM links) > 0",
}


@dataclass(frozen=True)
class _Lap:
    name: str
    # Milliseconds, for each row printed.
    latencies: list[float]
    busy_cores: float
    idle_cores: float


def measure(workspace: Workspace) -> Findings:
    options = workspace.options
    laps = [_lap(workspace, name, query) for name, query in _QUERIES.items()]
    quick = laps[0]
    rows = [
        [
            lap.name,
            *(f"{percentile(lap.latencies, rank):.0f}" for rank in (50, 99, 100)),
            f"{lap.busy_cores:.1%}",
            f"{lap.idle_cores:.1%}",
        ]
        for lap in laps
    ]
    return Findings(
        targets=[
            at_most(f"commit to printed row, worst, on {options.medium:,}", max(quick.latencies), 1000, "{:.0f} ms"),
            at_most(f"CPU of --follow at {_COMMITS_PER_SECOND} new pages a second", quick.busy_cores, 0.25, "{:.0%}"),
            at_most("CPU of --follow while idle", quick.idle_cores, 0.01, "{:.1%}"),
        ],
        details=[
            f"{options.arrivals} pages arrive one at a time, and `sql --follow --state` prints into a pipe. "
            "CPU is the share of one core.",
            markdown_table(["query", "median ms", "p99 ms", "worst ms", "CPU while pages arrive", "CPU idle"], rows),
        ],
        faults=[
            f"{lap.name} printed {len(lap.latencies)} rows for {options.arrivals} pages."
            for lap in laps
            if len(lap.latencies) != options.arrivals
        ],
    )


def _move_in(daemon: Daemon, number: int) -> None:
    page = {"url": f"https://{_HOST}/{number}", "html": f"<title>Page {number}</title>"}
    daemon.move_in(f"{number}.jsonl", json.dumps(page) + "\n")


def _latencies(lines: IO[str], found: list[float]) -> None:
    for line in lines:
        found.append((time() - json.loads(line)["committed"]) * 1e3)


def _wait_for_rows(follower: subprocess.Popen[str], latencies: list[float], count: int) -> None:
    deadline = time() + TIMEOUT_SECONDS
    while len(latencies) < count:
        if follower.poll() is not None or time() > deadline:
            raise SystemExit(f"error: sql --follow printed only {len(latencies)} of {count} rows")
        sleep(0.01)


def _lap(workspace: Workspace, name: str, query: str) -> _Lap:
    progress(f"alerts: {name}")
    options, folder = workspace.options, workspace.folder / "alerts"
    lake = workspace.own_lake("alerts", workspace.dumps(options.medium))
    command: list[str | Path] = [options.binary, "sql", "--lake", lake, "--follow", "--state", folder / "state", query]
    latencies, rng = list[float](), Random(0)
    with (
        workspace.daemon(lake, folder / "inbox") as daemon,
        subprocess.Popen(command, cwd=workspace.folder, stdout=subprocess.PIPE, text=True) as follower,
        ThreadPoolExecutor(1) as reader,
    ):
        try:
            assert follower.stdout
            reader.submit(_latencies, follower.stdout, latencies)
            # This one waits for both programs to start, and is not counted.
            _move_in(daemon, options.arrivals)
            _wait_for_rows(follower, latencies, 1)
            started_at, cpu_at_start = time(), cpu_seconds(follower.pid)
            for number in range(options.arrivals):
                sleep(rng.uniform(0, 2 / _COMMITS_PER_SECOND))
                _move_in(daemon, number)
            _wait_for_rows(follower, latencies, 1 + options.arrivals)
            busy_cores = (cpu_seconds(follower.pid) - cpu_at_start) / (time() - started_at)
            # The daemon may still compact.
            sleep(_IDLE_SECONDS)
            cpu_at_rest = cpu_seconds(follower.pid)
            sleep(_IDLE_SECONDS)
            idle_cores = (cpu_seconds(follower.pid) - cpu_at_rest) / _IDLE_SECONDS
        finally:
            follower.terminate()
    clear(lake)
    clear(folder)
    return _Lap(name, latencies[1:], busy_cores, idle_cores)
