"""A `pagelake watch` process for a benchmark to feed and measure."""

import json
import subprocess
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from .process import cpu_seconds

_TIMEOUT_SECONDS = 60
# A proxy from the environment has no way to this machine's loopback.
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Daemon:
    """Watches `inbox` for the length of a `with` block. Leaving it raises unless the daemon stops cleanly."""

    def __init__(self, binary: Path, lake: Path, inbox: Path) -> None:
        self._command = [str(binary), "watch", str(inbox), "--lake", str(lake), "--http", "0", "--log-format", "json"]
        self._inbox = inbox

    def __enter__(self) -> Self:
        self._inbox.mkdir(parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            self._log = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "log"
            started_at = time.perf_counter()
            with self._log.open("w") as log:
                # In a session of its own, so that Ctrl-C reaches only the benchmark, which then stops it.
                self._process = subprocess.Popen(self._command, stderr=log, start_new_session=True)
            cleanup.callback(self._stop)
            self._address = self._wait_for_address()
            self.start_seconds = time.perf_counter() - started_at
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def pid(self) -> int:
        return self._process.pid

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.pid)

    def read_mb(self) -> float:
        """What it has read so far, from the page cache too."""
        return int(Path(f"/proc/{self.pid}/io").read_text().partition("rchar:")[2].split()[0]) / 1e6

    def resident_mb(self) -> float:
        return self._memory_mb("VmRSS")

    def peak_mb(self) -> float:
        return self._memory_mb("VmHWM")

    def metrics(self) -> dict[str, float]:
        """Each sample of /metrics under its name as printed, such as `pagelake_table_rows{table="pages"}`."""
        with HTTP.open(f"http://{self._address}/metrics", timeout=_TIMEOUT_SECONDS) as response:
            lines = response.read().decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def move_in(self, name: str, text: str) -> None:
        """Makes a whole file appear in the inbox at once."""
        partial = self._inbox / f"{name}.part"
        partial.write_bytes(text.encode())
        partial.rename(self._inbox / name)

    def _memory_mb(self, field: str) -> float:
        kibibytes = Path(f"/proc/{self.pid}/status").read_text().partition(f"{field}:")[2].split()[0]
        return int(kibibytes) * 1024 / 1e6

    def _wait_for_address(self) -> str:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            for line in self._log.read_text().splitlines():
                if line.endswith("}") and (address := json.loads(line).get("address")):
                    return str(address)
            time.sleep(0.02)
        raise RuntimeError("the daemon did not start")

    def _stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        if status := self._process.wait():
            last_lines = "\n".join(self._log.read_text().splitlines()[-10:])
            raise RuntimeError(f"the daemon ended with status {status}:\n{last_lines}")
