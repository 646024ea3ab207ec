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
from ..crawls import distinct_pages, write_crawl
from ..daemon import HTTP, Daemon
from ..manifest import row_count
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

_TIMEOUT_SECONDS = 300
_ARRIVALS = 20
_HOST = "site.example"
_NAMES = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'public' ORDER BY 1"


def measure(workspace: Workspace) -> Findings:
    dumps, crawl = _measure_dumps(workspace), _measure_crawl(workspace)
    return Findings(dumps.targets + crawl.targets, dumps.details + crawl.details)


def _measure_dumps(workspace: Workspace) -> Findings:
    size = workspace.options.medium
    progress(f"web: {size:,} dumps")
    lake = workspace.own_lake("web", workspace.dumps(size))
    paths = _github_paths(lake) | _generic_paths(workspace, lake, "github.com")
    with _serving(workspace, lake) as url:
        findings = _time_pages(url, paths, workspace.options.runs, f"{size:,} dumps")
        with workspace.daemon(lake) as daemon, ThreadPoolExecutor() as pool:
            alone, done = _arrivals(daemon, lake, 0), Event()
            browsing = pool.submit(_browse, [url + path for path in paths.values()], done)
            try:
                beside = _arrivals(daemon, lake, _ARRIVALS)
            finally:
                done.set()
            browsing.result()
    clear(lake)
    findings.targets.append(
        at_most("the longest wait of a new file while pages are asked for", max(beside), 1, "{:.2f} s")
    )
    findings.details.append(
        f"A new file is readable after a median of {median(alone):.3f} s, and of {median(beside):.3f} s while one "
        "client asks for these pages without a pause."
    )
    return findings


def _measure_crawl(workspace: Workspace) -> Findings:
    size = workspace.options.medium
    progress(f"web: a crawl of {size:,} pages")
    inputs = _write_site(workspace.folder / "web-crawl", distinct_pages(workspace.options.pages), size)
    lake = workspace.own_lake("web-crawl", inputs)
    clear(inputs)
    with _serving(workspace, lake) as url:
        paths = _generic_paths(workspace, lake, _HOST)
        findings = _time_pages(url, paths, workspace.options.runs, f"a crawl of {size:,} pages")
    clear(lake)
    return findings


def _write_site(folder: Path, pages: list[bytes], size: int) -> Path:
    """One site. A later crawl finds another page at a tenth of its addresses, and redirects and errors at others."""
    urls = [f"https://{_HOST}/{number}" for number in range(size * 10 // 11)]
    write_crawl(folder, pages, urls)
    write_crawl(folder, pages[1:], urls[::10], day=8)
    answers = [{"url": url, "status": 404} for url in [*urls[1::50], f"https://{_HOST}/contact"]]
    answers += [{"url": url, "status": 301, "location": f"{url}0"} for url in urls[2::50]]
    lines = (json.dumps(answer | {"captured_at": "2026-01-08T00:00:00Z"}) + "\n" for answer in answers)
    (folder / "answers.jsonl").write_text("".join(lines))
    return folder


def _time_pages(url: str, paths: dict[str, str], runs: int, lake_name: str) -> Findings:
    """The first search builds the index, which is not a page's time."""
    _time(url + paths["a search"])
    times = {name: [_time(url + path) for _ in range(runs + 1)] for name, path in paths.items()}
    first = {name: each[0] for name, each in times.items()}
    again = {name: median(each[1:]) for name, each in times.items()}
    return Findings(
        targets=[
            at_most(f"the slowest web page on {lake_name}, first request", max(first.values()), 1, "{:.2f} s"),
            at_most("the slowest, asked for again", max(again.values()), 1, "{:.2f} s"),
        ],
        details=[
            f"On {lake_name}: the first request for each page, and the median of {runs} more.",
            markdown_table(
                ["page", "first, s", "again, s"], ([name, f"{first[name]:.2f}", f"{again[name]:.2f}"] for name in times)
            ),
        ],
    )


def _github_paths(lake: Path) -> dict[str, str]:
    pulls = duckdb_shell.parquet_files(lake / "pull_requests")
    repo, number = duckdb_shell.rows(f"SELECT repo, number FROM {pulls} ORDER BY page_id LIMIT 1")[0]
    return {
        "GitHub, all repositories": "github",
        "GitHub, one repository": f"github?repo={repo}",
        "a pull request": f"github/{repo}/{number}",
        "`pull_requests`, sorted": "tables/pull_requests?sort=-merged_on",
        "`pr_events`, filtered": f"tables/pr_events?is.repo={repo}",
        "the editor, with a query": "sql?q=" + quote("SELECT repo, count(*) FROM pull_requests GROUP BY repo"),
    }


def _generic_paths(workspace: Workspace, lake: Path, host: str) -> dict[str, str]:
    pages = duckdb_shell.parquet_files(lake / "pages")
    (page_id, url), (other_id, _) = duckdb_shell.rows(f"SELECT page_id, url FROM {pages} ORDER BY page_id LIMIT 2")
    names = json.loads(workspace.pagelake("sql", "--lake", lake, "--format", "json", _NAMES).output)
    return {
        "overview": "",
        "pages": "pages",
        "a search": "pages?q=empty+cache",
        "a capture": f"pages/{page_id}",
        "an address": f"address?url={quote(url)}",
        "a comparison": f"compare?a={page_id}&b={other_id}",
        "the list of sites": "sites",
        "a site": f"sites?host={host}",
        "the list of tables": "tables",
    } | {f"`{row['table_name']}`": f"tables/{row['table_name']}" for row in names}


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
