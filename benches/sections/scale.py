"""How `pagelake ingest` grows from the small size to the large, and what it costs when nothing is new."""

import sys
from math import ceil
from statistics import median

from ..manifest import row_count
from ..process import Run, median_peak_mb, median_seconds, run
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace


def measure(workspace: Workspace) -> Findings:
    small, large = workspace.options.small, workspace.options.large
    laps = ceil(workspace.options.runs / 2)
    at_small: list[Run] = []
    at_large: list[Run] = []
    again: list[Run] = []
    for lap in range(laps):
        progress(f"scale: run {lap + 1}")
        at_small.append(_first_ingest(workspace, small))
        at_large.append(_first_ingest(workspace, large))
        again.append(workspace.ingest(workspace.dumps(large)))

    growth = (median_seconds(at_large) / large) / (median_seconds(at_small) / small)
    share = median_seconds(again) / median_seconds(at_large)
    pages = row_count(workspace.loaded_lake(large), "pages")
    rows = [_cells("first", small, at_small), _cells("first", large, at_large), _cells("second", large, again)]
    return Findings(
        main_targets=[at_most(f"Time per dump at {large:,} against {small:,}", growth, 1.1, "{:.2f}x")],
        targets=[
            at_most(f"peak memory at {large:,}", median_peak_mb(at_large), 400, "{:.0f} MB"),
            at_most(f"a second `ingest` of {large:,}, against the first", share, 0.1, "{:.1%}"),
        ],
        details=[
            f"{laps} runs each, in turn.",
            markdown_table(["`ingest`", "dumps", "median s", "µs per dump", "peak MB", "read from disk, MB"], rows),
        ],
        faults=[] if pages == large else [f"the lake holds {pages:,} pages, not {large:,}."],
    )


def _first_ingest(workspace: Workspace, size: int) -> Run:
    # Reading every file warms the cache, which may have let some go since the lap before.
    run([sys.executable, "-m", "benches.baselines.floor", workspace.dumps(size)])
    return workspace.ingest_afresh(workspace.dumps(size))


def _cells(name: str, size: int, runs: list[Run]) -> list[str]:
    seconds = median_seconds(runs)
    megabytes = [median_peak_mb(runs), median(each.disk_read_mb for each in runs)]
    return [name, f"{size:,}", f"{seconds:.2f}", f"{seconds / size * 1e6:.1f}", *(f"{mb:.0f}" for mb in megabytes)]
