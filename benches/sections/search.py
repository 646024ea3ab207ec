"""Full-text search on a large crawl: building the index, its size and the top ten, beside SQLite's FTS5."""

import json
import os
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter, sleep

import psycopg

from ..arrivals import deliver, percentile
from ..baselines import with_fts5
from ..corpus import Dump
from ..crawls import distinct_pages, write_crawl
from ..process import Run, median_seconds, run
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

# Each with its mode, and the same in FTS5's syntax.
_SEARCHES = (
    ("kettle", "all", "kettle"),
    ("review", "all", "review"),
    ("the", "all", "the"),
    ("new release notes", "all", "new release notes"),
    ("how to fix a slow test", "any", "how OR to OR fix OR a OR slow OR test"),
    ('"sign in"', "all", '"sign in"'),
    ('"of the"', "all", '"of the"'),
    ("update -security", "all", "update NOT security"),
)
_TOP_TEN = "SELECT * FROM search(%s, %s) ORDER BY score DESC LIMIT 10"


def measure(workspace: Workspace) -> Findings:
    options, pages = workspace.options, distinct_pages(workspace.options.pages)
    progress(f"search: loading {options.small:,} pages with and without an index")
    plain, indexed = _load_both_ways(workspace, _write_crawl(workspace.folder / "search-small", pages, options.small))
    progress(f"search: a lake of {options.medium:,}")
    inputs = _write_crawl(workspace.folder / "search-large", pages, options.medium)
    lake, database = workspace.own_lake("search", inputs), workspace.folder / "fts5.db"
    clear(inputs)
    ours = workspace.pagelake("search", "--lake", lake, "kettle")
    theirs = run([sys.executable, "-m", with_fts5.__name__, lake, database])
    text_bytes = _value(workspace, lake, "SELECT sum(octet_length(text)) FROM page_content")
    index_bytes = sum(file.stat().st_size for file in (lake / ".search").iterdir())
    progress("search: queries")
    rows, on_server, at_prompt = _time_queries(workspace, lake, database)
    progress("search: new pages")
    readable, found, missed = _time_arrivals(workspace, lake, pages)
    return Findings(
        targets=[
            at_most("The top ten on a running server, slowest search", max(on_server), 50, "{:.0f} ms"),
            at_most("The top ten at the command line, slowest search", max(at_prompt), 200, "{:.0f} ms"),
            at_most("The index, size against the text", index_bytes / text_bytes, 0.5, "{:.2f}x"),
            at_most("A load with the index, time against without", indexed / plain, 1.3, "{:.2f}x"),
            at_most("A new page with the index, moved in to readable, p99", percentile(readable, 99), 100, "{:.0f} ms"),
        ],
        details=[
            f"{options.medium:,} copies of {len(pages):,} {'saved' if options.pages else 'fictional'} pages, each "
            f"at its own address, with {text_bytes / 1e6:,.0f} MB of text. SQLite {sqlite3.sqlite_version}, on one "
            "thread, in the benchmark's process; it gives only row ids, and pagelake also titles and snippets.",
            markdown_table(
                ["building", "seconds", "CPU seconds", "peak MB", "index MB"],
                [_build_row("pagelake", ours, index_bytes), _build_row("FTS5", theirs, database.stat().st_size)],
            ),
            markdown_table(["search", "hits", "FTS5's hits", "server ms", "command line ms", "FTS5 ms"], rows),
            f"Loading {options.small:,} pages takes {indexed:.1f} s with the index and {plain:.1f} s without.",
            f"A new page is readable after a median of {median(readable):.0f} ms. The first search after that takes a "
            f"median of {median(found):.0f} ms and at worst {max(found):.0f} ms, on a server beside the daemon.",
        ],
        faults=[f"{missed} new pages were not found by the first search after their commit."] if missed else [],
    )


def _write_crawl(folder: Path, pages: list[bytes], count: int) -> Path:
    return write_crawl(folder, pages, [f"https://site-{number % 1000}.example/{number}" for number in range(count)])


def _load_both_ways(workspace: Workspace, inputs: Path) -> tuple[float, float]:
    """Median seconds without the index, and with it."""
    lake, empty = workspace.lake_of(inputs), workspace.folder / "search-empty"
    empty.mkdir()
    runs: dict[bool, list[Run]] = {False: [], True: []}
    for is_searched in [False, True] * max(1, workspace.options.runs // 2):
        clear(lake)
        workspace.pagelake("ingest", empty, "--lake", lake)
        if is_searched:
            workspace.pagelake("search", "--lake", lake, "kettle")
        runs[is_searched].append(workspace.ingest(inputs))
        if is_searched != any(lake.glob(".search/*")):
            sys.exit("error: the load was to make an index only in a lake that had been searched")
    clear(lake)
    clear(inputs)
    return median_seconds(runs[False]), median_seconds(runs[True])


def _value(workspace: Workspace, lake: Path, query: str) -> int:
    [row] = json.loads(workspace.pagelake("sql", "--lake", lake, "--format", "json", query).output)
    return int(*row.values())


def _build_row(name: str, built: Run, size: int) -> list[str]:
    return [name, f"{built.seconds:.1f}", f"{built.cpu_seconds:.1f}", f"{built.peak_mb:.0f}", f"{size / 1e6:.0f}"]


@contextmanager
def _serving(workspace: Workspace, lake: Path) -> Iterator[psycopg.Connection[tuple[object, ...]]]:
    command: list[str | Path] = [workspace.options.binary, "serve", "--postgres", "0", "--lake", lake]
    env = os.environ | {"PAGELAKE_LOG_FORMAT": "json"}
    with subprocess.Popen(command, cwd=workspace.folder, env=env, stderr=subprocess.PIPE) as server:
        try:
            address = next(event["address"] for event in map(json.loads, server.stderr or []) if "address" in event)
            with psycopg.connect(f"postgresql://bench@{address}/pagelake", autocommit=True) as connection:
                yield connection
        finally:
            server.terminate()


def _milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = perf_counter()
    work(*arguments)
    return (perf_counter() - start) * 1e3


def _time_queries(workspace: Workspace, lake: Path, database: Path) -> tuple[list[list[str]], list[float], list[float]]:
    """The table's rows, and each search's median milliseconds on the server and at the command line."""
    rows, on_server, at_prompt, runs = [], [], [], range(workspace.options.runs)
    with _serving(workspace, lake) as server, closing(sqlite3.connect(database)) as sqlite:
        for text, mode, fts5_text in _SEARCHES:
            [(hits,)] = server.execute("SELECT count(*) FROM search(%s, %s)", (text, mode)).fetchall()
            [(fts5_hits,)] = sqlite.execute(with_fts5.COUNT, (fts5_text,)).fetchall()
            command = ["search", "--lake", str(lake), *(["--any"] if mode == "any" else []), text]
            on_server.append(median(_milliseconds(server.execute, _TOP_TEN, (text, mode)) for _ in runs))
            at_prompt.append(median_seconds(workspace.pagelake(*command) for _ in runs) * 1e3)
            # A sorted query does all its work before the first row.
            fts5 = median(_milliseconds(sqlite.execute, with_fts5.TOP_TEN, (fts5_text,)) for _ in runs)
            times = (f"{time:.0f}" for time in (on_server[-1], at_prompt[-1], fts5))
            rows.append([f"`{text}`" + (", any" if mode == "any" else ""), f"{hits:,}", f"{fts5_hits:,}", *times])
    return rows, on_server, at_prompt


def _time_arrivals(workspace: Workspace, lake: Path, pages: list[bytes]) -> tuple[list[float], list[float], int]:
    """Milliseconds until each new page is readable, those of the search that follows, and how many that missed."""
    readable, found, missed, rng = [], [], 0, Random(0)
    with workspace.daemon(lake) as daemon, _serving(workspace, lake) as server:
        for number, page in enumerate(islice(cycle(pages), workspace.options.arrivals + 1)):
            word = f"newcomer{number}"
            text = f"<!doctype html><title>{word}</title>{page.decode(errors='replace')}"
            sleep(rng.uniform(0, 0.3))
            readable.append(deliver(daemon, lake, Dump(f"{word}.html", text)))
            start = perf_counter()
            missed += len(server.execute(_TOP_TEN, (word, "all")).fetchall()) != 1
            found.append((perf_counter() - start) * 1e3)
    # The first waits for the daemon and the server to start.
    return readable[1:], found[1:], missed
