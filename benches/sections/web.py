"""How soon each web page answers on a large lake, and what a busy reader costs the daemon."""

import json
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median
from threading import Event
from time import perf_counter, sleep
from urllib.parse import quote

from .. import duckdb_shell, records
from ..daemon import HTTP, Daemon
from ..manifest import row_count
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace

_TIMEOUT_SECONDS = 300
_ARRIVALS = 20
_SEARCH = "a search"


def measure(workspace: Workspace) -> Findings:
    progress("web")
    size, runs = workspace.options.medium, workspace.options.runs
    lake = workspace.own_lake("web", workspace.dumps(size))
    paths = _paths(lake)
    with _serving(workspace, lake) as url:
        seconds = {name: median([_time(url + path) for _ in range(runs + 1)][1:]) for name, path in paths.items()}
        with workspace.daemon(lake) as daemon, ThreadPoolExecutor() as pool:
            alone, done = _arrivals(daemon, lake, 0), Event()
            browsing = pool.submit(_browse, [url + path for path in paths.values()], done)
            try:
                beside = _arrivals(daemon, lake, _ARRIVALS)
            finally:
                done.set()
            browsing.result()
    slowest = max(took for name, took in seconds.items() if name != _SEARCH)
    return Findings(
        targets=[
            at_most(f"the slowest web page on {size:,}", slowest, 1, "{:.2f} s"),
            at_most("a search there", seconds[_SEARCH], 2, "{:.2f} s"),
            at_most("the longest wait of a new file while pages are asked for", max(beside), 1, "{:.2f} s"),
        ],
        details=[
            f"{runs} runs each, after one to warm up.",
            markdown_table(["page", "s"], ([name, f"{took:.2f}"] for name, took in seconds.items())),
            f"A new file is readable after a median of {median(alone):.3f} s, and of {median(beside):.3f} s while one "
            "client asks for these pages without a pause.",
        ],
    )


def _paths(lake: Path) -> dict[str, str]:
    pulls = duckdb_shell.parquet_files(lake / "pull_requests")
    repo, number, page_id = duckdb_shell.rows(f"SELECT repo, number, page_id FROM {pulls} ORDER BY page_id LIMIT 1")[0]
    return {
        "overview": "",
        "GitHub, all repositories": "github",
        "GitHub, one repository": f"github?repo={repo}",
        "a pull request": f"github/{repo}/{number}",
        "pages": "pages",
        _SEARCH: "pages?q=empty+cache",
        "a capture": f"pages/{page_id}",
        "the list of tables": "tables",
        "`links`": "tables/links",
        "`pull_requests`, sorted": "tables/pull_requests?sort=-merged_on",
        "`pr_events`, filtered": f"tables/pr_events?is.repo={repo}",
        "the editor, with a query": "sql?q=" + quote("SELECT repo, count(*) FROM pull_requests GROUP BY repo"),
    }


@contextmanager
def _serving(workspace: Workspace, lake: Path) -> Iterator[str]:
    command = [str(workspace.options.binary), "ui", "--lake", str(lake), "--listen", "0"]
    env = {"PAGELAKE_LOG_FORMAT": "json"}
    with subprocess.Popen(command, cwd=workspace.folder, env=env, stderr=subprocess.PIPE) as server:
        try:
            yield next(event["url"] for event in map(json.loads, server.stderr or []) if "url" in event)
        finally:
            server.terminate()


def _time(url: str) -> float:
    start = perf_counter()
    with HTTP.open(url, timeout=_TIMEOUT_SECONDS) as response:
        response.read()
    return perf_counter() - start


def _browse(urls: list[str], done: Event) -> None:
    for url in cycle(urls):
        if done.is_set():
            return
        _time(url)


def _arrivals(daemon: Daemon, lake: Path, first: int) -> list[float]:
    delays = []
    for number in range(first, first + _ARRIVALS):
        sleep(0.2)
        pages, start = row_count(lake, "pages"), perf_counter()
        daemon.move_in(f"{number}.json", records.record("log.jsonl", number).decode())
        while row_count(lake, "pages") == pages:
            if perf_counter() - start > _TIMEOUT_SECONDS:
                raise SystemExit(f"error: a new file was not readable after {_TIMEOUT_SECONDS} s")
            sleep(0.005)
        delays.append(perf_counter() - start)
    return delays
