"""A Ballista scheduler and two executors, through tools/start-cluster."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from ports import free_ports

from lake import REPOSITORY, TIMEOUT_SECONDS

NODE = Path(os.environ.get("BALLISTA_NODE", REPOSITORY / "target/debug/ballista-node")).resolve()
EXECUTORS = ("executor-1", "executor-2")


class Cluster:
    def __init__(self, folder, output):
        self._folder = folder
        self.url = output.readline().strip()
        assert self.url, f"the cluster did not start; its logs are in {folder}"
        self.process_ids = {name: int(pid) for name, pid in (output.readline().split() for _ in range(3))}

    def tasks(self, executor, event):
        """The tasks that an executor has logged with `event`, which is `Execute` or `Finished`, as `JOB/...`."""
        return re.findall(rf"{event} task +: \[TID (.*?)\]", (self._folder / f"{executor}.log").read_text())

    def dropped_results(self):
        """The scheduler's complaints about tasks' results. Each may leave a query hanging, or short of rows."""
        return re.findall("Failed to update .* task statuses.*", (self._folder / "scheduler.log").read_text())

    def jobs(self):
        """How many jobs the scheduler has been sent."""
        return (self._folder / "scheduler.log").read_text().count("Submitting execution graph")

    def finished_jobs(self):
        return (self._folder / "scheduler.log").read_text().count("Job finished successfully")

    def kill(self, name, how=signal.SIGKILL):
        os.kill(self.process_ids[name], how)


@contextmanager
def start_cluster(folder, *options, node=NODE):
    command = [REPOSITORY / "tools/start-cluster", "--port", str(free_ports(5)[0]), "--work-dir", folder, *options]
    env = os.environ | {"BALLISTA_NODE": str(node)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as script:
        try:
            yield Cluster(folder, script.stdout)
        finally:
            script.terminate()
            script.wait(TIMEOUT_SECONDS)


def sql_on(cluster, lake, query):
    return json.loads(lake.run("sql", "--cluster", cluster.url, "--format", "json", query).stdout)
