"""New files arrive while the daemon is busy with one huge file, or with a backlog of many."""

import json
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter, sleep

from .. import tiny_pages
from ..arrivals import TIMEOUT_SECONDS
from ..daemon import Daemon
from ..manifest import row_count
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

_LINES_PER_DUMP = 7.5
_LONGEST_PAUSE_SECONDS = 1.0


def measure(workspace: Workspace) -> Findings:
    large = workspace.options.large
    lines = round(_LINES_PER_DUMP * large)
    cases = [
        (f"a file of {lines:,} lines", tiny_pages.write_once(workspace.corpora, lines, lines), lines),
        (f"a backlog of {large:,} files", workspace.dumps(large), large),
    ]
    targets, rows = [], []
    for what, inbox, pages in cases:
        progress(f"fairness: {what}")
        seconds, delays = _lap(workspace, inbox, pages)
        targets.append(at_most(f"the longest wait of a new file during {what}", max(delays), 1, "{:.2f} s"))
        rows.append([what, f"{seconds:.1f}", str(len(delays)), f"{median(delays):.2f}", f"{max(delays):.2f}"])
    header = ["the daemon loads", "in s", "new files meanwhile", "median s", "longest s"]
    detail = (
        f"Each new file comes at a random time within {_LONGEST_PAUSE_SECONDS:.0f} s after the last one is readable."
    )
    return Findings(targets, [detail, markdown_table(header, rows)])


def _lap(workspace: Workspace, inbox: Path, pages: int) -> tuple[float, list[float]]:
    lake, rng, delays = workspace.folder / "lake-for-fairness", Random(0), list[float]()
    try:
        with workspace.daemon(lake, inbox) as daemon:
            start = perf_counter()
            while not delays or row_count(lake, "pages") < pages + len(delays):
                sleep(rng.random() * _LONGEST_PAUSE_SECONDS)
                delays.append(_deliver(daemon, lake, len(delays)))
            seconds = perf_counter() - start
    finally:
        for file in inbox.glob("new-*"):
            file.unlink()
    clear(lake)
    return seconds, delays


def _deliver(daemon: Daemon, lake: Path, number: int) -> float:
    """Seconds until a new file is readable. Running a query to tell would take a core from the daemon.

    So the file is a page and a bad record. `rejects` gains that in the commit that has the last of the
    file's pages, and no other input has one.
    """
    page = json.dumps({"url": f"https://example.com/new/{number}", "links": []})
    version, start = None, perf_counter()
    daemon.move_in(f"new-{number}.jsonl", f"{page}\nnot a record\n")
    while perf_counter() - start < TIMEOUT_SECONDS:
        sleep(0.01)
        if (latest := (lake / "current").readlink()) != version:
            version = latest
            if row_count(lake, "rejects") > number:
                return perf_counter() - start
    raise SystemExit(f"error: a new file was not readable after {TIMEOUT_SECONDS} s")
