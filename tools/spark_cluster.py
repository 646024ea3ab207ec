"""A Spark session on the cluster of `tools/start-spark`, with this checkout's Python package on its workers."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import SparkSession

_REPOSITORY = Path(__file__).resolve().parents[1]
_HOST = "127.0.0.1"


@dataclass(frozen=True)
class SparkCluster:
    session: SparkSession
    folder: Path
    process_ids: dict[str, int]

    def is_loading(self, worker: str) -> bool:
        """Whether a task on `worker-1` or `worker-2` has a scratch lake."""
        return any(self.folder.glob(f"{worker}-local/**/pagelake-*"))

    def kill(self, worker: str) -> None:
        """Ends a worker and its executor, as the loss of their machine would."""
        os.killpg(self.process_ids[worker], signal.SIGKILL)


@contextmanager
def spark_cluster(folder: Path, binary: Path) -> Iterator[SparkCluster]:
    """The workers inherit this process's variables."""
    with socket.create_server((_HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [str(_REPOSITORY / "tools/start-spark"), "--port", str(port), "--work-dir", str(folder)]
    variables = os.environ | {"PAGELAKE_BINARY": str(binary)}
    settings: dict[str, str | int | float | bool | None] = {
        "spark.driver.bindAddress": _HOST,
        "spark.driver.host": _HOST,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.local.dir": str(folder / "driver"),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.executor.memory": "512m",
        "spark.executorEnv.PYTHONPATH": str(_REPOSITORY / "python"),
        # The session starts once both workers' executors have.
        "spark.cores.max": 2,
        "spark.scheduler.minRegisteredResourcesRatio": 1.0,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
    }
    os.environ.update(SPARK_LOCAL_IP=_HOST, PYSPARK_PYTHON=sys.executable)
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as script:
        try:
            assert script.stdout
            url, *servers = [script.stdout.readline().split() for _ in range(4)]
            if not url:
                raise OSError(f"Spark did not start; its logs are in {folder}")
            with SparkSession.builder.master(url[0]).config(map=settings).getOrCreate() as session:
                yield SparkCluster(session, folder, {name: int(number) for name, number in servers})
        finally:
            script.terminate()
