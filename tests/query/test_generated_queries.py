"""Random analysts' queries: where PostgreSQL and DuckDB give the same rows, or both refuse, we agree or refuse.

FULL_SIZE=1 runs 5,000 queries, and QUERY_SEED=N runs other ones. `pytest -s` shows the counts and the refusals.
"""

import os
from collections import Counter

import pytest

from differential import tables
from differential.engines import Verdict, engines
from differential.generator import generate
from lake import Lake

SEED = os.environ.get("QUERY_SEED", "1")
COUNT = 5000 if os.environ.get("FULL_SIZE") else 400
SHOWN = 25


@pytest.fixture(scope="module")
def comparisons(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("generated"))
    tables.create(lake)
    with engines(lake, tables.SCHEMA) as three:
        return [three.compare(generate(SEED, number)) for number in range(COUNT)]


def shortest(comparisons, verdict):
    """A report of the comparisons with that verdict, or "". The shortest queries show a fault most plainly."""
    found = sorted((each for each in comparisons if each.verdict is verdict), key=lambda each: len(each.sql))
    heading = f"{len(found)} of {COUNT} queries of seed {SEED}: {verdict.value}"
    return "\n\n".join([heading, *map(str, found[:SHOWN])]) if found else ""


def test_no_answer_is_wrong(comparisons):
    if report := shortest(comparisons, Verdict.WRONG):
        pytest.fail(report, pytrace=False)


def test_most_queries_are_answered_and_compared(comparisons):
    counts = Counter(comparison.verdict for comparison in comparisons)
    print(*(f"{counts[verdict]:5} {verdict.value}" for verdict in Verdict), sep="\n")
    print(shortest(comparisons, Verdict.REFUSED))
    assert counts[Verdict.SAME_ROWS] >= 0.65 * COUNT
    assert counts[Verdict.REFUSED] <= 0.05 * COUNT
    assert counts[Verdict.NOT_COMPARABLE] <= 0.15 * COUNT
    assert counts[Verdict.ALL_REFUSE] > 0
