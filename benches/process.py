"""Times a whole process, from before it starts until it has exited, or reads the CPU time of a running one."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
_BLOCK = 512
_TIMER = Path(__file__).with_name("timer.py")


@dataclass(frozen=True)
class Run:
    seconds: float
    # User and system time.
    cpu_seconds: float
    # Of the largest single process.
    peak_mb: float
    # What the page cache did not hold.
    disk_read_mb: float
    output: str


def run(command: Sequence[str | Path], cwd: Path | None = None, allowed_status: int = 0) -> Run:
    with TemporaryFile() as output, TemporaryFile() as errors, TemporaryFile() as report:
        timed = [sys.executable, "-I", "-S", _TIMER, str(report.fileno()), *command]
        subprocess.run(
            timed,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            pass_fds=[report.fileno()],
            check=False,
        )
        for file in (output, errors, report):
            file.seek(0)
        status, *figures = report.read().decode().split() or ["none"]
        if status not in ("0", str(allowed_status)):
            said = errors.read().decode(errors="replace")
            sys.exit(f"error: exit status {status} from {shlex.join(map(str, command))}\n{said}")
        seconds, cpu, peak, blocks = map(float, figures)
        return Run(seconds, cpu, peak * _MAXRSS_UNIT / 1e6, blocks * _BLOCK / 1e6, output.read().decode())


def median_seconds(runs: Iterable[Run]) -> float:
    return median(each.seconds for each in runs)


def median_peak_mb(runs: Iterable[Run]) -> float:
    return median(each.peak_mb for each in runs)


def cpu_seconds(pid: int) -> float:
    """User and system time so far, of all threads of a running process. It needs Linux."""
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = map(int, after_name[11:13])
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")
