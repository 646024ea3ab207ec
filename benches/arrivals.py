"""Moves dumps into a daemon's inbox, and sees from outside when their rows are readable."""

import sys
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from random import Random
from time import perf_counter, sleep

from .corpus import Dump
from .daemon import Daemon
from .manifest import row_count

POLL_SECONDS = 0.002
TIMEOUT_SECONDS = 120


def deliver(daemon: Daemon, lake: Path, dump: Dump) -> float:
    """Milliseconds until a version holds one more page. A version is whole, so every table has its rows by then."""
    current = lake / "current"
    version, pages = current.readlink(), row_count(lake, "pages")
    start = perf_counter()
    daemon.move_in(dump.name, dump.text)
    while perf_counter() - start < TIMEOUT_SECONDS:
        sleep(POLL_SECONDS)
        if (latest := current.readlink()) != version:
            version = latest
            if row_count(lake, "pages") > pages:
                return (perf_counter() - start) * 1e3
    sys.exit(f"error: {dump.name} was not readable after {TIMEOUT_SECONDS} s")


def stream(daemon: Daemon, dumps: Sequence[Dump], per_second: float) -> dict[Dump, float]:
    """Moves the dumps in, in random order, without waiting for the daemon. Returns the `perf_counter` of each move.

    Each comes at a random moment of its turn, so that arrivals do not fall in step with one of the daemon's timers.
    """
    rng = Random(0)
    moved_at = {}
    start = perf_counter()
    for turn, dump in enumerate(rng.sample(dumps, len(dumps))):
        sleep(max(0, start + (turn + rng.random()) / per_second - perf_counter()))
        moved_at[dump] = perf_counter()
        daemon.move_in(dump.name, dump.text)
    return moved_at


def wait_for_pages(lake: Path, count: int) -> None:
    """Waits for as long as the lake keeps gaining pages."""
    pages, gained_at = 0, perf_counter()
    while (latest := row_count(lake, "pages")) < count:
        if latest > pages:
            pages, gained_at = latest, perf_counter()
        if perf_counter() - gained_at > TIMEOUT_SECONDS:
            sys.exit(f"error: {lake.name} has stayed at {pages:,} of {count:,} pages for {TIMEOUT_SECONDS} s")
        sleep(0.1)


def percentile(values: Sequence[float], rank: int) -> float:
    """By nearest rank, so always a value that was measured."""
    return sorted(values)[ceil(len(values) * rank / 100) - 1]
