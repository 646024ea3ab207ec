"""The time from moving a file in to its rows at a steady rate, with and without further empty tables.

Unlike in `latency`, a file does not wait for the one before it, so recaptures that the daemon gathers show their delay.
"""

import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, sleep

from ..arrivals import POLL_SECONDS, TIMEOUT_SECONDS, deliver, percentile, stream
from ..checks import row_faults
from ..corpus import Dump
from ..manifest import row_counts
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace

_PER_SECOND = 3
_MORE_TABLES = [f"empty_{number}" for number in range(10)]
_EMPTY_TABLE = 'url = "https://nowhere.example/*"\n[columns]\ntitle = { meta = "og:title" }\n'


@dataclass(frozen=True)
class _Waits:
    """Milliseconds for each arrival at one lake."""

    new: list[float]
    recaptured: list[float]
    faults: list[str]


def measure(workspace: Workspace) -> Findings:
    size = workspace.options.small
    lake = workspace.own_lake("trickle", workspace.dumps(size))
    results = {f"{size:,}": _feed(workspace, lake)}
    lake = workspace.own_lake("trickle-more-tables", workspace.dumps(size))
    for name in _MORE_TABLES:
        definition = workspace.folder / f"{name}.toml"
        definition.write_text(_EMPTY_TABLE)
        workspace.pagelake("table", "add", definition, "--lake", lake)
    results[f"{size:,} with {len(_MORE_TABLES)} more empty tables"] = _feed(workspace, lake, _MORE_TABLES)

    what = f"moved in to readable at {_PER_SECOND} a second, median"
    rows = [
        [name, kind, str(len(times)), *(f"{percentile(times, rank):.0f}" for rank in (50, 99, 100))]
        for name, waits in results.items()
        for kind, times in [("new", waits.new), ("recapture", waits.recaptured)]
        if times
    ]
    return Findings(
        targets=[
            at_most(f"{what}, on {name}", percentile(waits.new + waits.recaptured, 50), 100, "{:.0f} ms")
            for name, waits in results.items()
        ],
        details=[
            f"{_PER_SECOND} files a second into an empty inbox, half of them recaptures, whether or not those before "
            f"are in. The lake's `current` link is polled every {POLL_SECONDS * 1e3:.0f} ms.",
            markdown_table(["lake", "arrival", "files", "median ms", "p99 ms", "worst ms"], rows),
        ],
        faults=[fault for waits in results.values() for fault in waits.faults],
    )


def _feed(workspace: Workspace, lake: Path, empty_tables: Collection[str] = ()) -> _Waits:
    progress(f"trickle: {lake.name}")
    options = workspace.options
    first, *new = workspace.corpus.newcomers(options.small, options.newcomers)
    recaptures = workspace.corpus.recaptures(options.small, options.arrivals - len(new))
    with workspace.daemon(lake) as daemon, ThreadPoolExecutor() as pool:
        # This one waits for the daemon's start-up scan.
        deliver(daemon, lake, first)
        before = row_counts(lake)
        feeding = pool.submit(stream, daemon, new + recaptures, _PER_SECOND)
        new_at, recaptured_at = _watch(lake, before, options.arrivals)
        moved_at = feeding.result()

    faults = row_faults(lake, options.small + options.newcomers, len(recaptures))
    after = row_counts(lake)
    faults += [
        f"{lake.name} did not keep the empty table {name}."
        for name in empty_tables
        if after.get(name) != 0 or not any((lake / name).glob("*.parquet"))
    ]
    return _Waits(_waits(new, moved_at, new_at), _waits(recaptures, moved_at, recaptured_at), faults)


def _watch(lake: Path, before: dict[str, int], arrivals: int) -> tuple[list[float], list[float]]:
    """When each new pull request became readable, and when each recapture: a page that added no pull request."""
    new_at: list[float] = []
    recaptured_at: list[float] = []
    version, changed_at = None, perf_counter()
    while len(new_at) + len(recaptured_at) < arrivals:
        sleep(POLL_SECONDS)
        if (latest := (lake / "current").readlink()) != version:
            rows = row_counts(lake)
            version, changed_at = latest, perf_counter()
            new = rows["pull_requests"] - before["pull_requests"]
            recaptured = rows["pages"] - before["pages"] - new
            new_at += [changed_at] * (new - len(new_at))
            recaptured_at += [changed_at] * (recaptured - len(recaptured_at))
        elif perf_counter() - changed_at > TIMEOUT_SECONDS:
            sys.exit(f"error: {lake.name} lacks some arrivals, and has had no commit for {TIMEOUT_SECONDS} s")
    return new_at, recaptured_at


def _waits(dumps: list[Dump], moved_at: dict[Dump, float], readable_at: list[float]) -> list[float]:
    """Takes the files of one kind to become readable in the order in which they came."""
    starts = sorted(moved_at[dump] for dump in dumps)
    # The lengths differ only if rows are wrong, which `row_faults` reports.
    return [(end - start) * 1e3 for start, end in zip(starts, readable_at, strict=False)]
