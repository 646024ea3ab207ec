"""The time from moving a file into a watched inbox until its rows are readable, as seen from outside."""

from dataclasses import dataclass
from random import Random
from time import sleep

from ..arrivals import POLL_SECONDS, deliver, percentile
from ..manifest import row_count
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace

# Random, so that arrivals do not fall in step with one of the daemon's timers.
_GAP_SECONDS = (0.0, 0.3)


@dataclass(frozen=True)
class _Waits:
    """Milliseconds for each arrival at one lake."""

    size: int
    new: list[float]
    recaptured: list[float]
    pull_requests_added: int

    def percentile(self, rank: int) -> float:
        return percentile(self.new + self.recaptured, rank)


def measure(workspace: Workspace) -> Findings:
    options = workspace.options
    small, large = _feed(workspace, options.small), _feed(workspace, options.large)
    targets = []
    for name, rank, limit in [("median", 50, 250), ("p99", 99, 1000)]:
        what = f"moved in to readable, {name}"
        at_small, at_large = small.percentile(rank), large.percentile(rank)
        targets += [
            at_most(f"{what}, on {small.size:,}", at_small, limit, "{:.0f} ms"),
            at_most(f"{what}, on {large.size:,}", at_large, 2 * limit, "{:.0f} ms"),
        ]
    rows = [
        [f"{waits.size:,}", kind, str(len(times)), *(f"{percentile(times, rank):.0f}" for rank in (50, 99, 100))]
        for waits in (small, large)
        for kind, times in [("new", waits.new), ("recapture", waits.recaptured)]
        if times
    ]
    return Findings(
        targets=targets,
        details=[
            f"One file at a time, with gaps of up to {_GAP_SECONDS[1]} s, into the folder that still holds the lake's "
            f"dumps. The lake's `current` link is polled every {POLL_SECONDS * 1e3:.0f} ms.",
            f"On {large.size:,}, the median is {large.percentile(50) / small.percentile(50):.2f}x that on "
            f"{small.size:,}, and the p99 {large.percentile(99) / small.percentile(99):.2f}x.",
            markdown_table(["lake", "arrival", "files", "median ms", "p99 ms", "worst ms"], rows),
        ],
        faults=[
            f"the lake of {waits.size:,} gained {waits.pull_requests_added} pull requests, not {len(waits.new)}."
            for waits in (small, large)
            if waits.pull_requests_added != len(waits.new)
        ],
    )


def _feed(workspace: Workspace, size: int) -> _Waits:
    progress(f"latency: a lake of {size:,}")
    options = workspace.options
    lake = workspace.loaded_lake(size)
    first, *new = workspace.corpus.newcomers(size, options.newcomers)
    recaptured = workspace.corpus.recaptures(size, options.arrivals - len(new))
    arrivals = new + recaptured
    rng = Random(size)
    rng.shuffle(arrivals)
    waits = {}
    with workspace.daemon(lake, workspace.dumps(size)) as daemon:
        # This one waits for the daemon's start-up scan.
        deliver(daemon, lake, first)
        before = row_count(lake, "pull_requests")
        for dump in arrivals:
            sleep(rng.uniform(*_GAP_SECONDS))
            waits[dump] = deliver(daemon, lake, dump)
    added = row_count(lake, "pull_requests") - before
    return _Waits(size, [waits[dump] for dump in new], [waits[dump] for dump in recaptured], added)
