"""How often a plain read of `lake/pull_requests` fails while recaptures stream in. None may give wrong rows."""

import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import median

from ..arrivals import stream, wait_for_pages
from ..checks import row_faults
from ..plain_readers import Tally, read_in_turn
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

_PER_SECOND = 10


def measure(workspace: Workspace) -> Findings:
    size, seconds = workspace.options.streamed, workspace.options.seconds
    progress(f"reads: {seconds} s on a lake of {size:,}")
    recaptures = workspace.corpus.recaptures(size, _PER_SECOND * seconds)
    lake = workspace.own_lake("reads", workspace.dumps(size))
    table = lake / "pull_requests"
    with ProcessPoolExecutor(max_workers=1) as readers:
        # This also imports the libraries, which would otherwise miss the start of the stream.
        for name, tally in readers.submit(read_in_turn, table, 0).result().items():
            if tally.rows != [size]:
                sys.exit(f"error: {name} read {tally.rows[0]:,} of {size:,} rows from a lake at rest")
        with workspace.daemon(lake) as daemon:
            reading = readers.submit(read_in_turn, table, seconds)
            stream(daemon, recaptures, _PER_SECOND)
            tallies = reading.result()
            wait_for_pages(lake, size + len(recaptures))

    reads = [rows for tally in tallies.values() for rows in tally.rows]
    faults = row_faults(lake, size, len(recaptures)) + [
        f"{name} read {len(wrong):,} times a wrong number of rows, such as {wrong[0]:,} for {size:,}."
        for name, tally in tallies.items()
        if (wrong := _wrong_counts(tally, size))
    ]
    clear(lake)
    what = f"plain reads that fail at {_PER_SECOND} recaptures a second, on {size:,}"
    return Findings(
        targets=[at_most(what, reads.count(0) / len(reads), 0.03, "{:.1%}")],
        details=[
            f"For {seconds} s, each library in turn reads all of `lake/pull_requests` through the unresolved path. "
            f"A read fails if it raises an error or finds no files. Every other must give {size:,} rows.",
            markdown_table(
                ["reader", "reads", "median ms", "failed", "share", "wrong"],
                [_cells(name, tally, size) for name, tally in tallies.items()],
            ),
        ],
        faults=faults,
    )


def _wrong_counts(tally: Tally, size: int) -> list[int]:
    return [rows for rows in tally.rows if rows not in (0, size)]


def _cells(name: str, tally: Tally, size: int) -> list[str]:
    reads, failed, wrong = len(tally.rows), tally.rows.count(0), len(_wrong_counts(tally, size))
    milliseconds = median(tally.seconds) * 1e3
    return [name, f"{reads:,}", f"{milliseconds:.0f}", f"{failed:,}", f"{failed / reads:.1%}", f"{wrong:,}"]
