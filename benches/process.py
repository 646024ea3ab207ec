"""Times a whole process, from before it starts until it has exited."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from time import perf_counter

_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
_BLOCK = 512


@dataclass(frozen=True)
class Run:
    seconds: float
    # Of the largest single process. Linux starts a child's peak at its parent's, which is why the
    # benchmark's own process imports nothing large before its last measurement.
    peak_mb: float
    # What the page cache did not hold.
    disk_read_mb: float
    output: str


def run(command: Sequence[str | Path], cwd: Path | None = None, allowed_status: int = 0) -> Run:
    with TemporaryFile() as output, TemporaryFile() as errors:
        start = perf_counter()
        child = subprocess.Popen(command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode not in (0, allowed_status):
            said = errors.read().decode(errors="replace")
            sys.exit(f"error: exit status {child.returncode} from {shlex.join(map(str, command))}\n{said}")
        return Run(
            seconds, usage.ru_maxrss * _MAXRSS_UNIT / 1e6, usage.ru_inblock * _BLOCK / 1e6, output.read().decode()
        )


def median_seconds(runs: Iterable[Run]) -> float:
    return median(each.seconds for each in runs)


def median_peak_mb(runs: Iterable[Run]) -> float:
    return median(each.peak_mb for each in runs)
