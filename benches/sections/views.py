"""Time and memory for all rows of each built-in view."""

import json

from ..process import median_peak_mb, median_seconds
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace

_NAMES = "SELECT table_name FROM information_schema.views WHERE table_schema = 'public' ORDER BY 1"


def measure(workspace: Workspace) -> Findings:
    size, runs = workspace.options.small, workspace.options.runs
    sql = ["sql", "--lake", str(workspace.loaded_lake(size))]
    output = workspace.folder / "view.parquet"
    seconds, megabytes = {}, {}
    for row in json.loads(workspace.pagelake(*sql, "--format", "json", _NAMES).output):
        name = row["table_name"]
        progress(f"views: {name}")
        ran = [workspace.pagelake(*sql, "--output", output, f"SELECT * FROM {name}") for _ in range(runs)]
        seconds[name], megabytes[name] = median_seconds(ran), median_peak_mb(ran)
    rows = ([f"`{name}`", f"{seconds[name]:.2f}", f"{megabytes[name]:.0f}"] for name in seconds)
    return Findings(
        targets=[
            at_most(f"the slowest built-in view, whole, on {size:,}", max(seconds.values()), 3, "{:.2f} s"),
            at_most("the most memory for one", max(megabytes.values()), 500, "{:.0f} MB"),
        ],
        details=[f"Written to a Parquet file, {runs} runs each.", markdown_table(["view", "s", "peak MB"], rows)],
    )
