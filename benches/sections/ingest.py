"""Speed, memory and output size of `pagelake ingest`, against scripts that write only the raw tables."""

import os
import sys
from importlib.metadata import version
from statistics import median

from ..baselines.layouts import PLAIN_HEADER_ROWS, is_table
from ..baselines.pool import TABLES, list_files
from ..process import median_peak_mb, run
from ..race import baseline, race
from ..report import Findings, at_least, at_most
from ..workspace import Workspace


def measure(workspace: Workspace) -> Findings:
    options = workspace.options
    dumps = workspace.dumps(options.small)
    peers = {f"{name} (peer)": command for name, command in options.peers}
    result = race(workspace, dumps, {"Polars": baseline("with_polars"), "DuckDB": baseline("with_duckdb"), **peers})
    hashing = [sys.executable, "-m", "benches.baselines.floor", str(dumps)]
    floor = median(float(run(hashing).output) for _ in range(options.runs))

    ours, polars = result.pagelake, result.rivals[0]
    fastest = min(result.rivals, key=lambda rival: rival.seconds)
    files = list_files(str(dumps))
    plain = sum(not is_table(file) for file in files)
    expected = ours.rows | {"meta": ours.rows["meta"] - PLAIN_HEADER_ROWS * plain}
    speedup = fastest.seconds / ours.seconds
    return Findings(
        main_targets=[
            at_least(f"`ingest` of {len(files):,} dumps, speed against {fastest.name}", speedup, 1.25, "{:.2f}x")
        ],
        targets=[
            at_most(f"peak memory at {len(files):,}", median_peak_mb(ours.runs), 300, "{:.0f} MB"),
            at_most(
                "size of `pages`, `meta` and `links`, against Polars'",
                ours.megabytes(*TABLES),
                polars.megabytes(*TABLES),
                "{:.2f} MB",
            ),
        ],
        details=[
            f"{len(files):,} dumps, {sum(map(os.path.getsize, files)) / 1e6:.0f} MB; {options.runs} runs each, "
            f"in turn, after one to warm up. Polars {version('polars')}, DuckDB {version('duckdb')}.",
            result.table(),
            f"Reading and hashing the files alone takes {floor:.2f} s, timed inside the process.",
            f"pagelake also stores {PLAIN_HEADER_ROWS} header lines of each of the {plain:,} plain dumps as `meta` "
            "rows. Apart from those, the row counts must be equal.",
        ],
        faults=[
            f"{rival.name} wrote {rival.rows}, not {expected}." for rival in result.rivals if rival.rows != expected
        ],
        chart_seconds={each.name: each.seconds for each in [ours, *result.rivals]} | {"read and hash only": floor},
    )
