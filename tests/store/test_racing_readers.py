"""Whole versions only: what a plain reader gets while its table is being rewritten."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from threading import Event

import duckdb
import pandas as pd
import pytest

from lake import TIMEOUT_SECONDS
from tools.fiction.corpus import dump_text

PULL_REQUESTS = 20
# A test goes on until rewrites have overtaken this many reads.
RACES = 20


def read_pandas(folder):
    frame = pd.read_parquet(folder)
    return [] if frame.columns.empty else sorted(zip(frame["repo"], frame["number"], strict=True))


def read_duckdb(folder):
    return sorted(duckdb.sql(f"SELECT repo, number FROM '{folder}/*.parquet'").fetchall())


@pytest.fixture(params=[read_pandas, read_duckdb], ids=["pandas", "duckdb"])
def read(request):
    return request.param


@pytest.fixture
def whole_table(lake):
    """Loads the pull requests, and gives their keys, which no recapture changes."""
    for index in range(PULL_REQUESTS):
        lake.move_in(f"{index}.txt", dump_text(index))
    lake.run("ingest")
    keys = sorted((row["repo"], row["number"]) for row in lake.sql("SELECT repo, number FROM pull_requests"))
    assert len(set(keys)) == PULL_REQUESTS
    return keys


@contextmanager
def rewrites(lake):
    """Feeds recaptures to a daemon, and compacts beside it."""
    done = Event()

    def recapture():
        for turn in count():
            laps, index = divmod(turn, PULL_REQUESTS)
            lake.move_in(f"{index}-{laps + 1}.txt", dump_text(index, recapture=laps + 1))
            if done.wait(0.05):
                return

    def compact():
        while not done.wait(0.4):
            lake.run("compact")

    with lake.watch(), ThreadPoolExecutor() as pool:
        writers = [pool.submit(recapture), pool.submit(compact)]
        try:
            yield
        finally:
            done.set()
            for writer in writers:
                writer.result()


def race(lake, read):
    """The results of calling `read` until enough calls have overlapped a rewrite.

    Only a table of several files can be read in part, so only rewrites of those count.
    """
    results, races = [], 0
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with rewrites(lake):
        while races < RACES:
            assert time.monotonic() < deadline, f"only {races} of {len(results)} reads overlapped a rewrite"
            before = set(lake.files("pull_requests"))
            results.append(read())
            races += len(before) > 1 and not before <= set(lake.files("pull_requests"))
    return results


def test_the_fixed_folder_gives_the_whole_table_or_nothing(lake, whole_table, read):
    def read_or_nothing():
        try:
            return read(lake.root / "pull_requests")
        except (FileNotFoundError, duckdb.IOException):
            return []

    tables = [rows for rows in race(lake, read_or_nothing) if rows]
    assert tables
    assert [rows for rows in tables if rows != whole_table] == []


def test_a_resolved_path_always_gives_the_whole_table(lake, whole_table, read):
    tables = race(lake, lambda: read(lake.run("path", "pull_requests").stdout.strip()))
    assert [rows for rows in tables if rows != whole_table] == []
