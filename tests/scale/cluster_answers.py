"""Runs a query with and without `--cluster`, and compares the columns, the rows and the errors."""

import subprocess
from contextlib import ExitStack
from dataclasses import dataclass

import pyarrow as pa

from lake import TIMEOUT_SECONDS
from real_postgres import rows_of
from same_rows import is_same, unmatched


@dataclass(frozen=True)
class Answer:
    # None if it failed.
    table: pa.Table | None
    log: str

    @property
    def error(self):
        return "error: " + f"\n{self.log}".partition("\nerror: ")[2]


@dataclass(frozen=True)
class Comparison:
    script: str
    # How the cluster's answer differs, or None.
    fault: str | None
    has_rows: bool
    has_job: bool
    # Whether it sent a job, and the client's log names no operator that it had to run itself.
    is_distributed: bool


def compare(cluster, lake, query):
    script, jobs = f"{query.setting}\n{query.sql}".strip(), cluster.jobs()
    local, remote = _answers(lake, script, [(), ("--cluster", cluster.url)])
    # A few forms that one machine refuses work on a cluster, such as a subquery after LIMIT.
    fault = None if query.is_refused and remote.table else _fault(local, remote, query.is_ordered)
    has_job = cluster.jobs() > jobs
    return Comparison(script, fault, bool(local.table), has_job, has_job and "runs on the client" not in remote.log)


def _answers(lake, script, flag_lists):
    paths = [lake.folder / f"answer-{number}.arrow" for number in range(len(flag_lists))]
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                lake.start(
                    *("sql", "--format", "arrow", *flags, "--", script),
                    env={"PAGELAKE_LOG_LEVEL": "debug"},
                    stdout=stack.enter_context(path.open("wb")),
                    stderr=subprocess.PIPE,
                )
            )
            for flags, path in zip(flag_lists, paths, strict=True)
        ]
        return [_answer(process, path) for process, path in zip(processes, paths, strict=True)]


def _answer(process, path):
    _, log = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode in (0, 1), f"{process.args} ended with status {process.returncode}:\n{log}"
    return Answer(None if process.returncode else pa.ipc.open_file(path.read_bytes()).read_all(), log)


def _fault(local, remote, is_ordered):
    if local.table is None:
        if remote.table is not None:
            return f"only the cluster answers; without it: {local.error}"
        # The message may quote whichever bad value a task met first.
        is_alike = local.error.partition("\nhint: ")[2] == remote.error.partition("\nhint: ")[2]
        return None if is_alike else f"{remote.error}without the cluster: {local.error}"
    if remote.table is None:
        return remote.error
    columns = [[(field.name, field.type) for field in answer.table.schema] for answer in (local, remote)]
    if columns[0] != columns[1]:
        return f"the columns are {columns[1]}, and not {columns[0]}"
    expected, actual = rows_of(local.table), rows_of(remote.table)
    missing, extra = unmatched(expected, actual)
    if missing or extra:
        return f"{len(missing)} rows are missing: {missing[:3]}\n{len(extra)} are extra: {extra[:3]}"
    return (
        f"the order is {actual[:10]}, and not {expected[:10]}" if is_ordered and not is_same(expected, actual) else None
    )
