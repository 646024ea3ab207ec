"""The disk that a lake holds while recaptures stream in, and the grace period keeps every rewritten file."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from ..arrivals import stream, wait_for_pages
from ..checks import row_faults
from ..corpus import Dump
from ..daemon import Daemon
from ..disk_usage import current_version_mb, held_mb
from ..manifest import read_manifest
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

PER_SECOND = 20
_SAMPLE_SECONDS = 0.5


def sample_disk(daemon: Daemon, lake: Path, recaptures: Sequence[Dump], pages: int) -> list[float]:
    """The MB that a lake holds from time to time, while the recaptures stream in and until it has so many pages."""
    samples = [held_mb(lake)]
    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(stream, daemon, recaptures, PER_SECOND)
        while wait([feeding], _SAMPLE_SECONDS).not_done:
            samples.append(held_mb(lake))
        feeding.result()
    wait_for_pages(lake, pages)
    return [*samples, held_mb(lake)]


def measure(workspace: Workspace) -> Findings:
    size, seconds = workspace.options.streamed, workspace.options.seconds
    progress(f"disk: {seconds} s on a lake of {size:,}")
    recaptures = workspace.corpus.recaptures(size, PER_SECOND * seconds)
    lake = workspace.own_lake("disk", workspace.dumps(size))
    version_mb, first_version = current_version_mb(lake), read_manifest(lake)["version"]
    with workspace.daemon(lake) as daemon:
        samples = sample_disk(daemon, lake, recaptures, size + len(recaptures))

    commits = read_manifest(lake)["version"] - first_version
    held = [("at the start", samples[0]), ("at the peak", max(samples)), ("after a clean stop", held_mb(lake))]
    faults = row_faults(lake, size, len(recaptures))
    clear(lake)
    what = f"disk held at {PER_SECOND} recaptures a second for {seconds} s, on {size:,}, against the lake"
    return Findings(
        targets=[at_most(what, max(samples) / version_mb, 5, "{:.1f}x")],
        details=[
            f"{len(recaptures):,} recaptures in random order made {commits:,} commits. The disk was counted "
            f"{len(samples)} times, as by `du`, and is set against the {version_mb:.1f} MB of the version that was "
            "current at the start.",
            markdown_table(
                ["disk held", "MB", "against the lake"],
                [[when, f"{mb:.1f}", f"{mb / version_mb:.1f}x"] for when, mb in held],
            ),
        ],
        faults=faults,
    )
