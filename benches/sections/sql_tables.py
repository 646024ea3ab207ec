"""How soon ten tables defined by SQL follow a daemon's commits, and what they cost the loading and the disk."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from time import perf_counter, sleep
from typing import Any

from .. import duckdb_shell
from ..arrivals import POLL_SECONDS, TIMEOUT_SECONDS, percentile
from ..corpus import Dump
from ..daemon import Daemon
from ..disk_usage import current_version_mb
from ..manifest import read_manifest
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear
from .disk import PER_SECOND, sample_disk

_PER_PAGE = {
    "titles": "SELECT url, title FROM pages",
    "facts": "SELECT * FROM pr_facts",
    "labels": "SELECT * FROM pr_labels",
    "link_counts": "SELECT page_id, count(*) AS links, count(DISTINCT host) AS hosts FROM links GROUP BY page_id",
    "reviews": "SELECT p.repo, p.number, e.actor, e.occurred_on FROM pull_requests p JOIN pr_events e USING (page_id) "
    "WHERE e.kind = 'review'",
    "unmerged": "SELECT page_id, repo, number, title FROM pull_requests WHERE NOT is_merged",
}
_WHOLE = {
    "weekly": "SELECT date_trunc('week', opened_on) AS week, count(*) AS n FROM pull_requests GROUP BY 1 ORDER BY 1",
    "speeds": "SELECT repo, median(days_to_merge) AS days FROM facts GROUP BY repo",
    "reviewers": "SELECT actor, count(*) AS n FROM pr_events WHERE kind = 'review' GROUP BY actor",
    "daily": "SELECT CAST(ingested_at AS DATE) AS day, host, count(*) AS n FROM pages GROUP BY 1, 2",
}
# Random, so that arrivals do not fall in step with a timer.
_GAP_SECONDS = (0.0, 0.6)
# For a while after the lake was loaded, a VM's disk can stall for 0.3 s at a time, with or without such tables.
_SETTLE_SECONDS = 30


@dataclass
class _Latencies:
    """Milliseconds from each arrival until a version has it in `pages`, in all per-page tables, and in `weekly`."""

    size: int
    pages: list[float] = field(default_factory=list)
    per_page: list[float] = field(default_factory=list)
    weekly: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def measure(workspace: Workspace) -> Findings:
    small, large = _feed(workspace, workspace.options.small), _feed(workspace, workspace.options.large)
    without, with_tables = _disk(workspace, has_tables=False), _disk(workspace, has_tables=True)
    growth = percentile(large.per_page, 50) / percentile(small.per_page, 50)
    on = f"on {large.size:,} with ten tables"
    rows = [
        [f"{lake.size:,}", name, *(f"{percentile(times, rank):.0f}" for rank in (50, 99, 100))]
        for lake in (small, large)
        for name, times in [("pages", lake.pages), ("all per-page tables", lake.per_page), ("weekly", lake.weekly)]
    ]
    return Findings(
        targets=[
            at_most(f"a new page to `pages`, median, {on}", percentile(large.pages, 50), 100, "{:.0f} ms"),
            at_most(f"a new page to `pages`, p99, {on}", percentile(large.pages, 99), 100, "{:.0f} ms"),
            at_most(f"a new page to all per-page tables, worst, {on}", max(large.per_page), 1000, "{:.0f} ms"),
            at_most(f"the median of that, against {small.size:,}", growth, 1.5, "{:.2f}x"),
            at_most(f"a new page to the weekly aggregate, worst, {on}", max(large.weekly), 5000, "{:.0f} ms"),
            at_most("disk held during recaptures with ten tables, against the lake", with_tables, 5.2, "{:.1f}x"),
        ],
        details=[
            f"{len(large.pages)} new pages arrive at each lake, with gaps of up to {_GAP_SECONDS[1]} s. "
            f"Six tables are per page, and four are aggregates. Without them the disk held is {without:.1f}x.",
            markdown_table(["lake", "until it is in", "median ms", "p99 ms", "worst ms"], rows),
        ],
        faults=small.faults + large.faults,
    )


def _lake_with_tables(workspace: Workspace, size: int) -> Path:
    lake = workspace.own_lake("sql-tables", workspace.dumps(size))
    for name, query in (_PER_PAGE | _WHOLE).items():
        file = workspace.folder / f"{name}.sql"
        file.write_text(query)
        workspace.pagelake("table", "add", file, "--lake", lake)
    return lake


def _feed(workspace: Workspace, size: int) -> _Latencies:
    progress(f"sql_tables: a lake of {size:,}")
    lake, latencies = _lake_with_tables(workspace, size), _Latencies(size)
    first, *others = workspace.corpus.newcomers(size, workspace.options.newcomers)
    inbox = workspace.folder / "sql-tables-inbox"
    with workspace.daemon(lake, inbox) as daemon:
        # This one waits for the daemon's start.
        _follow(daemon, lake, [first], _Latencies(size))
        sleep(min(_SETTLE_SECONDS, workspace.options.seconds))
        _follow(daemon, lake, others, latencies)
    tables = json.loads(workspace.pagelake("table", "list", "--format", "json", "--lake", lake).output)
    if {table["name"] for table in tables if table["refresh"] == "per_page"} != set(_PER_PAGE):
        latencies.faults.append("other tables are per page than the benchmark says.")
    for table, total in [("titles", "count(*)"), ("facts", "count(*)"), ("weekly", "sum(n)")]:
        ((found,),) = duckdb_shell.rows(f"SELECT {total} FROM {duckdb_shell.parquet_files(lake / table)}")
        if int(found) != size + 1 + len(others):
            latencies.faults.append(f"{table} has {int(found):,} pull requests on the lake of {size:,}.")
    clear(lake)
    clear(inbox)
    return latencies


def _follow(daemon: Daemon, lake: Path, dumps: Sequence[Dump], latencies: _Latencies) -> None:
    """Moves each dump in once the last is in `pages`, and notes when the tables reach the version that has it."""
    rng, waiting, current = Random(0), list(dumps), lake / "current"
    seen, pages = current.readlink(), _pages(read_manifest(lake))
    moved_at: list[float] = []
    versions: list[int] = []
    next_at, deadline = perf_counter(), perf_counter() + TIMEOUT_SECONDS + len(dumps)
    while min(len(latencies.per_page), len(latencies.weekly)) < len(dumps):
        if perf_counter() > deadline:
            sys.exit("error: the tables did not follow the pages")
        if waiting and len(moved_at) == len(versions) and perf_counter() >= next_at:
            dump = waiting.pop()
            moved_at.append(perf_counter())
            daemon.move_in(dump.name, dump.text)
        sleep(POLL_SECONDS)
        if (latest := current.readlink()) == seen:
            continue
        seen, now, manifest = latest, perf_counter(), read_manifest(lake)
        if _pages(manifest) > pages + len(versions):
            latencies.pages.append((now - moved_at[-1]) * 1e3)
            versions.append(manifest["tables"]["pages"]["content_version"])
            next_at = now + rng.uniform(*_GAP_SECONDS)
        for times, tables in [(latencies.per_page, list(_PER_PAGE)), (latencies.weekly, ["weekly"])]:
            as_of = min(manifest["states"][table]["as_of"] for table in tables)
            times += [(now - moved_at[at]) * 1e3 for at in range(len(times), len(versions)) if versions[at] <= as_of]


def _pages(manifest: dict[str, Any]) -> int:
    return sum(file["rows"] for file in manifest["tables"]["pages"]["files"])


def _disk(workspace: Workspace, *, has_tables: bool) -> float:
    """The peak disk held during the stream of the section `disk`, against the lake at its start."""
    size, seconds = workspace.options.streamed, workspace.options.seconds
    progress(f"sql_tables: {seconds} s of recaptures on a lake of {size:,}")
    recaptures = workspace.corpus.recaptures(size, PER_SECOND * seconds)
    lake = _lake_with_tables(workspace, size) if has_tables else workspace.own_lake("plain", workspace.dumps(size))
    version_mb, inbox = current_version_mb(lake), workspace.folder / "sql-tables-inbox"
    with workspace.daemon(lake, inbox) as daemon:
        samples = sample_disk(daemon, lake, recaptures, size + len(recaptures))
    clear(lake)
    clear(inbox)
    return max(samples) / version_mb
