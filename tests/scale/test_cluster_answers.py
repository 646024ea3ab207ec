"""The SQL test files and generated queries give the same columns, rows and errors with `--cluster` as without.

Each query starts two processes, so by default only a share of them runs. FULL_SIZE=1 runs every record and 2,000
generated queries, and QUERY_SEED=N picks another share and other queries.
"""

import os
from pathlib import Path
from random import Random

import pytest
from cluster_answers import compare

import slt
from differential import tables
from differential.generator import generate
from lake import Lake
from lake_queries import Query, read_queries, read_slt_queries

SEED = os.environ.get("QUERY_SEED", "1")
IS_FULL_SIZE = bool(os.environ.get("FULL_SIZE"))


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """The generator's tables, each in three files, so that every plan has several partitions and stages."""
    lake = Lake(tmp_path_factory.mktemp("desk"))
    tables.create(lake, files=3)
    assert [len(lake.files(table)) for table in tables.SCHEMA] == [3] * len(tables.SCHEMA)
    return lake


def check(comparisons, distributed):
    """Fails on any difference. A client that ran everything itself would have none, so at least the share
    `distributed` must have run wholly on the cluster."""
    if faults := sorted((each for each in comparisons if each.fault), key=lambda each: len(each.script)):
        report = (f"{each.script}\n  {each.fault}" for each in faults[:25])
        pytest.fail("\n\n".join([f"{len(faults)} of {len(comparisons)} differ, seed {SEED}", *report]), pytrace=False)
    assert sum(each.has_rows and each.is_distributed for each in comparisons) >= distributed * len(comparisons) > 0


def share(queries):
    return queries if IS_FULL_SIZE else Random(SEED).sample(queries, len(queries) // 8)


def self_contained_queries(path):
    """The queries of a `sqllogictest` file that makes its own tables, each after the statements before it."""
    statements = []
    for record in (record for _, record in slt.blocks(path) if record and record.engine != "postgres"):
        if record.header == "statement ok":
            statements.append(f"{record.sql};")
        elif record.header.startswith("query"):
            yield Query(record.sql, "\n".join(statements))


def test_the_sql_test_files(cluster, samples):
    queries = [case.values[0] for case in read_queries()]
    for path in slt.FILES:
        queries += [case.values[0] for case in read_slt_queries(path)] or self_contained_queries(path)
    comparisons = []
    for query in share(queries):
        comparisons.append(first := compare(cluster, samples, query))
        if first.has_rows and not first.has_job and query.sql.startswith(("SELECT", "WITH", "VALUES")):
            # A query that reads no file stays on the client, so this one reads some.
            joined = f"SELECT q.* FROM ({query.sql}\n) q, (SELECT min(position) FROM meta) m(n) WHERE n = 0"
            comparisons.append(compare(cluster, samples, Query(joined, query.setting)))
    check(comparisons, distributed=0.45)


def test_generated_queries(cluster, desk):
    queries = (Query(generate(SEED, number)) for number in range(2000 if IS_FULL_SIZE else 80))
    check([compare(cluster, desk, query) for query in queries], distributed=0.7)


def test_queries_that_could_go_wrong_only_on_a_cluster(cluster, desk):
    cases = read_queries(Path(__file__).with_name("cluster_queries.sql"))
    check([compare(cluster, desk, case.values[0]) for case in cases], distributed=0.65)
