"""Feeds a daemon for a long time while queries run, to show what grows and that nothing is lost.

Dumps are moved in, a tenth of them recaptures, and records are appended to a log of each kind, which
is rotated. `after_load` deletes what is loaded. All goes in a temporary folder (TMPDIR).
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from threading import Event

from benches import records
from benches.daemon import Daemon
from benches.manifest import row_count
from tools.fiction.corpus import dump_text

_ROWS = 10
_RECAPTURE_EVERY = 10
_RECORD_EVERY = 5
_RECORDS_PER_LOG = 600
_AFTER_LOAD_SECONDS = 30
_QUERY_PAUSE_SECONDS = 1.5
_TIMEOUT_SECONDS = 600
_QUERY = "SELECT host, count(*), max(number) FROM pull_requests JOIN pages USING (page_id) GROUP BY host"
_COUNTS = """
    SELECT count(*) AS pages, count(DISTINCT source) AS sources, (SELECT count(*) FROM pull_requests) AS pull_requests,
        (SELECT count(*) FROM rejects) AS rejects
    FROM pages
"""
_PAGES = 'pagelake_table_rows{table="pages"}'
_HEADER = """\
| minutes | pages | resident MB | open files | versions | most files in a table | inbox files | ledger rows | \
lake MB | MB on disk beyond that |
|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m benches.soak", description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/pagelake"))
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rate", type=float, default=50, help="dumps a second")
    args = parser.parse_args()
    total = round(args.minutes * 60 * args.rate)
    if not args.binary.is_file():
        parser.error(f"{args.binary} is missing: run `cargo build --release`, or give --binary")
    if args.rate <= 0 or total < _ROWS:
        parser.error(f"--minutes and --rate must be positive, and make at least {_ROWS} dumps")

    with tempfile.TemporaryDirectory(prefix="pagelake-soak-") as folder:
        faults = _soak(args.binary.resolve(), Path(folder), total, args.rate)
    if faults:
        sys.exit("\n".join(faults))


def _soak(binary: Path, folder: Path, total: int, rate: float) -> list[str]:
    """Returns what went wrong."""
    lake = folder / "lake"
    done = Event()
    pages = total + total // _RECORD_EVERY
    os.environ.update(PAGELAKE_INGEST_AFTER_LOAD="delete", PAGELAKE_INGEST_AFTER_LOAD_SECONDS=str(_AFTER_LOAD_SECONDS))
    with Daemon(binary, lake, folder / "inbox") as daemon, ThreadPoolExecutor() as pool:
        querying = pool.submit(_query_until, done, binary, lake)
        try:
            _feed(daemon, folder, total, rate)
            deadline = time.monotonic() + _TIMEOUT_SECONDS
            while any((folder / "inbox").iterdir()) and time.monotonic() < deadline:
                time.sleep(0.2)
        finally:
            done.set()
    queries = querying.result()

    counts = _run(binary, lake, "sql", "--format", "json", _COUNTS)
    verify = _run(binary, lake, "verify")
    faults = [
        f"{result.args[1]} ended with status {result.returncode}: {result.stdout}{result.stderr}".strip()
        for result in [*queries, counts, verify]
        if result.returncode
    ]
    expected = {"pages": pages, "sources": pages, "pull_requests": total - total // _RECAPTURE_EVERY, "rejects": 0}
    if not counts.returncode and json.loads(counts.stdout) != [expected]:
        faults.append(f"expected {expected}, found {counts.stdout.strip()}")
    if left := list((folder / "inbox").iterdir()):
        faults.append(f"{len(left)} files are left in the inbox")
    if not faults:
        print(
            f"\nAll {pages:,} pages and {expected['pull_requests']:,} pull requests are there, and the inbox is empty."
        )
        print(f"None of {len(queries):,} queries failed, and `verify` is clean.")
    return faults


def _feed(daemon: Daemon, folder: Path, total: int, rate: float) -> None:
    print(_HEADER, flush=True)
    row_after = {total * row // _ROWS for row in range(1, _ROWS + 1)}
    start = time.monotonic()
    for moved, (index, recapture) in enumerate(_captures(total), start=1):
        time.sleep(max(0, start + moved / rate - time.monotonic()))
        daemon.move_in(f"{index:07}-{recapture}.txt", dump_text(index, recapture=recapture))
        if moved % _RECORD_EVERY == 0:
            _append(folder / "inbox", moved // _RECORD_EVERY)
        if moved in row_after:
            print(_row(daemon, folder, time.monotonic() - start), flush=True)


def _append(inbox: Path, number: int) -> None:
    name = records.NAMES[number % len(records.NAMES)]
    with (inbox / f"{number // (_RECORDS_PER_LOG * len(records.NAMES))}-{name}").open("ab") as log:
        log.write(records.record(name, number))


def _captures(total: int) -> Iterator[tuple[int, int]]:
    """Each dump's pull request, and how often that has been captured before."""
    rng = Random(0)
    recaptures: list[int] = []
    for number in range(1, total + 1):
        if number % _RECAPTURE_EVERY:
            index = len(recaptures)
            recaptures.append(0)
        else:
            index = rng.randrange(len(recaptures))
            recaptures[index] += 1
        yield index, recaptures[index]


def _row(daemon: Daemon, folder: Path, seconds: float) -> str:
    metrics, lake = daemon.metrics(), folder / "lake"
    ledger_rows, current_mb = row_count(lake, "_inputs"), _disk_mb(lake / "current")
    figures = (
        metrics[_PAGES],
        daemon.resident_mb(),
        len(list(Path(f"/proc/{daemon.pid}/fd").iterdir())),
        metrics["pagelake_versions_kept"],
        max(value for name, value in metrics.items() if name.startswith("pagelake_table_files{")),
        len(list((folder / "inbox").iterdir())),
        ledger_rows,
        current_mb,
        _disk_mb(folder) - current_mb,
    )
    return f"| {seconds / 60:.1f} | " + " | ".join(f"{figure:,.0f}" for figure in figures) + " |"


def _disk_mb(folder: Path) -> float:
    """Each file counts once, however many links it has. Those that vanish meanwhile do not count."""
    output = subprocess.run(["du", "-sk", folder.resolve()], capture_output=True, text=True, check=False).stdout
    return int(output.split()[0]) * 1024 / 1e6


def _query_until(done: Event, binary: Path, lake: Path) -> list[subprocess.CompletedProcess[str]]:
    results = []
    while not done.wait(_QUERY_PAUSE_SECONDS):
        results.append(_run(binary, lake, "sql", _QUERY))
    return results


def _run(binary: Path, lake: Path, *args: str) -> subprocess.CompletedProcess[str]:
    command = [str(binary), *args, "--lake", str(lake)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=_TIMEOUT_SECONDS)


if __name__ == "__main__":
    main()
