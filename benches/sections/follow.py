"""Appends to a large file that is loaded: how much the daemon reads, and how soon the rows are there."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

from .. import records
from ..manifest import row_count, row_counts
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

_APPENDED_BYTES = 10_000_000
# As a buffered writer does, it writes blocks that end inside records.
_BLOCK_BYTES = 8192
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class _Lap:
    name: str
    read_mb: float
    delays: list[float]
    rejects: float


def measure(workspace: Workspace) -> Findings:
    laps = [_lap(workspace, name) for name in records.NAMES]
    targets = []
    for lap in laps:
        what = f"{_APPENDED_BYTES / 1e6:.0f} MB appended to a {lap.name} of {workspace.options.follow_mb:,} MB"
        targets.append(at_most(f"{what}: read by the daemon", lap.read_mb, 50, "{:.0f} MB"))
        targets.append(at_most("the longest wait for a record's rows", max(lap.delays), 1, "{:.2f} s"))
    rows = [
        [lap.name, f"{len(lap.delays):,}", f"{lap.read_mb:.1f}", f"{median(lap.delays):.2f}", f"{max(lap.delays):.2f}"]
        for lap in laps
    ]
    return Findings(
        targets=targets,
        details=[
            f"In blocks of {_BLOCK_BYTES:,} bytes over {workspace.options.seconds} s. The daemon starts on a lake "
            "that has the file, and all that it reads from its start on is counted.",
            markdown_table(["file", "records", "MB read", "median s", "longest s"], rows),
        ],
        faults=[f"{lap.name} had {lap.rejects:.0f} rejects" for lap in laps if lap.rejects],
    )


def _write_start(file: Path, size: int) -> int:
    """Returns the number of records."""
    written = 0
    with file.open("wb") as writer:
        while writer.tell() < size:
            writer.write(records.record(file.name, written))
            written += 1
    return written


def _lap(workspace: Workspace, name: str) -> _Lap:
    progress(f"follow: {name}")
    inbox = workspace.folder / f"inbox-with-{name}"
    inbox.mkdir()
    loaded = _write_start(inbox / name, workspace.options.follow_mb * 1_000_000)
    lake = workspace.own_lake(name, inbox)
    tail, ends = bytearray(), list[int]()
    while len(tail) < _APPENDED_BYTES:
        tail += records.record(name, loaded + len(ends))
        ends.append(len(tail))

    written, whole_at, delays = 0, list[float](), list[float]()
    with workspace.daemon(lake, inbox) as daemon, (inbox / name).open("ab", buffering=0) as writer:
        start, seconds, version = perf_counter(), workspace.options.seconds, None
        while len(delays) < len(ends):
            if (elapsed := perf_counter() - start) > seconds + _TIMEOUT_SECONDS:
                raise SystemExit(f"error: {len(ends) - len(delays)} records of {name} did not load")
            while written < min(len(tail), len(tail) * elapsed / seconds):
                written += writer.write(tail[written : written + _BLOCK_BYTES])
                whole_at += [perf_counter() for end in ends[len(whole_at) :] if end <= written]
            if (latest := (lake / "current").readlink()) != version:
                version, pages = latest, row_count(lake, "pages")
                delays += [perf_counter() - at for at in whole_at[len(delays) : pages - loaded]]
            sleep(0.005)
        read_mb, rejected = daemon.read_mb(), daemon.metrics()['pagelake_files_total{outcome="rejected"}']
    lap = _Lap(name, read_mb, delays, rejected + row_counts(lake)["rejects"])
    clear(lake)
    clear(inbox)
    return lap
