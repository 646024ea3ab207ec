"""A cluster that loses a node gives the right rows or a clear error, and never hangs."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import EXECUTORS, sql_on, start_cluster

from lake import TIMEOUT_SECONDS, wait_for

# Stages 1 and 2 scan, stage 3 joins, and stage 4 adds up.
QUERY = """
    SELECT a.position % 7 AS bucket, count(*) AS pairs, sum(length(a.url || b.text)) AS characters
    FROM links a JOIN links b ON a.page_id = b.page_id
    WHERE a.position < 20
    GROUP BY 1 ORDER BY 1
"""


@pytest.fixture
def cluster(tmp_path):
    with start_cluster(tmp_path, "--executor-timeout", "10") as cluster:
        yield cluster


def run_and_kill(cluster, lake, stage, event):
    """Runs the query, and kills an executor once both have logged the event for a task of the stage."""
    args = ("sql", "--cluster", cluster.url, "--format", "json", QUERY)
    with lake.start(*args, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as client:

        def is_due():
            reached = (any(f"/{stage}.0/" in task for task in cluster.tasks(name, event)) for name in EXECUTORS)
            return all(reached) or client.poll() is not None

        wait_for(is_due, f"stage {stage}")
        cluster.kill(EXECUTORS[0])
        output, error = client.communicate(timeout=TIMEOUT_SECONDS)
    return client.returncode, output, error


@pytest.mark.parametrize(("stage", "event"), [(1, "Execute"), (3, "Execute"), (3, "Finished"), (4, "Execute")])
def test_a_query_outlives_an_executor(cluster, samples, stage, event):
    expected = samples.sql(QUERY)
    status, output, error = run_and_kill(cluster, samples, stage, event)
    if status == 0:
        assert json.loads(output) == expected
    else:
        # The executor died with the finished job's result.
        assert (status, cluster.finished_jobs()) == (1, 1), error
        assert "the cluster failed" in error
    assert sql_on(cluster, samples, QUERY) == expected


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=lambda how: how.name)
def test_a_cluster_without_executors_tells_every_client(cluster, samples, how):
    for executor in EXECUTORS:
        cluster.kill(executor, how)

    def run(_):
        return samples.run("sql", "--cluster", cluster.url, QUERY, status=1)

    with ThreadPoolExecutor(5) as clients:
        for result in clients.map(run, range(5)):
            assert "it has no executor" in result.stderr
            assert result.stdout == ""


def test_a_client_gives_up_on_executors_that_freeze_while_it_reads(cluster, samples):
    # Its result has more partitions than the client reads ahead.
    query = "SELECT repeat(url, 200) FROM links GROUP BY page_id, url"
    args = ("sql", "--cluster", cluster.url, "--format", "csv", query)
    with samples.start(*args, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as client:
        assert client.stdout.readline()
        for executor in EXECUTORS:
            cluster.kill(executor, signal.SIGSTOP)
        _, error = client.communicate(timeout=TIMEOUT_SECONDS)
    assert client.returncode == 1
    assert "any rows shown are incomplete" in error


def test_a_client_names_a_scheduler_that_dies(cluster, samples):
    for executor in EXECUTORS:
        cluster.kill(executor, signal.SIGSTOP)
    with samples.start("sql", "--cluster", cluster.url, QUERY, stderr=subprocess.PIPE) as client:
        wait_for(cluster.jobs, "the job")
        cluster.kill("scheduler")
        _, error = client.communicate(timeout=TIMEOUT_SECONDS)
    assert client.returncode == 1
    assert f"its scheduler at {cluster.url.removeprefix('df://')} stopped answering" in error
