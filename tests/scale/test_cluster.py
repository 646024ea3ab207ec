"""`sql --cluster` gives the rows that one machine gives, or a clear error."""

import shlex
from pathlib import Path

import pytest
from cluster import EXECUTORS, NODE, sql_on, start_cluster
from cluster_answers import compare
from ports import HOST, free_ports
from rows import all_rows, described

from documented import crawl_queries, documented_queries
from lake import TABLES
from lake_queries import Query

QUERIES = dict(documented_queries())
CRAWL_QUERIES = dict(crawl_queries())
SIGHT = "every executor must see them under the same path"


@pytest.mark.parametrize("heading", QUERIES)
def test_a_documented_query_gives_the_same_rows(cluster, samples, heading):
    assert sql_on(cluster, samples, QUERIES[heading]) == samples.sql(QUERIES[heading]) != []


@pytest.mark.parametrize("heading", list(QUERIES)[1::4])
def test_a_documented_query_gives_the_same_rows_from_a_bucket(cluster, bucket, samples, heading):
    assert sql_on(cluster, bucket, QUERIES[heading]) == samples.sql(QUERIES[heading]) != []


def test_every_table_and_view_has_the_same_rows(cluster, samples, subtests):
    for name in (*TABLES, *described(samples, "view")):
        with subtests.test(name):
            rows = all_rows(samples, name)
            assert rows
            assert all_rows(samples, name, "--cluster", cluster.url) == rows


@pytest.mark.parametrize(
    "query",
    [
        r"""SELECT url_host(url) a, url_path(url) b, url_query(url, 'q') c, url_decode(url) d,
               registered_domain(host) e, regexp_extract(url, '/(\d+)', 1) f
           FROM links ORDER BY page_id, position LIMIT 500""",
        """SELECT json_get_int(json_build_object('n', number), 'n') a, json_build_object('t', title) ->> 't' b,
               date_diff('day', opened_on, captured_at) c, to_char(opened_on, 'YYYY-MM') d,
               captured_at AT TIME ZONE 'Asia/Tokyo' e, author = ANY(participants) f, round(number / 7.0, 2) g
           FROM pull_requests ORDER BY page_id""",
        """SELECT label, (SELECT count(*) FROM pull_requests q WHERE q.number < p.number) n
           FROM pull_requests p, unnest(p.labels) label ORDER BY 1, 2""",
        """SELECT l.url FROM pages p RIGHT JOIN links l ON p.url = l.url AND p.host = l.host
           WHERE p.url IS NULL ORDER BY 1""",
        r"""SELECT repo, percentile_cont(0.9) WITHIN GROUP (ORDER BY number DESC) a,
               percentile_disc(ARRAY[0.1, 0.5]) WITHIN GROUP (ORDER BY opened_on DESC) b,
               mode() WITHIN GROUP (ORDER BY upper(author || 'ß')) c, max(length(labels)) d,
               string_agg(regexp_replace(title, '(\w).*', '$\1'), '' ORDER BY page_id) e
           FROM pull_requests GROUP BY 1 ORDER BY 1""",
    ],
    ids=["addresses", "json and dates", "dialect", "columns of one name", "aggregates and text"],
)
def test_pagelakes_functions_give_the_same_rows(cluster, samples, query):
    assert sql_on(cluster, samples, query) == samples.sql(query) != []


@pytest.mark.parametrize(
    "query",
    [
        "SELECT -1 n UNION ALL SELECT number FROM pull_requests UNION ALL SELECT -2 ORDER BY 1",
        """SELECT count(*) n FROM pages UNION ALL SELECT max(position) FROM meta
           UNION ALL SELECT sum(position) FROM links ORDER BY 1""",
        """SELECT p.page_id, i.state FROM pages p LEFT JOIN issues i ON i.page_id = p.page_id AND i.state = 'open'
           ORDER BY 2, 1""",
        "SELECT number FROM issues UNION ALL SELECT 1 UNION ALL SELECT 500 ORDER BY 1",
    ],
    ids=["constants", "totals from statistics", "a constant below an outer join", "constants after a sorted part"],
)
def test_no_task_of_a_union_is_lost(cluster, samples, query):
    before = cluster.dropped_results()
    assert sql_on(cluster, samples, query) == samples.sql(query) != []
    assert cluster.dropped_results() == before


@pytest.mark.parametrize("sides", [("issues a", "pull_requests b"), ("pull_requests a", "issues b")], ids=" and ".join)
@pytest.mark.parametrize(
    "rows",
    [
        "{} LEFT JOIN {} ON b.number > a.number + 20",
        "{} FULL JOIN {} ON b.number > a.number + 20",
        "{} WHERE EXISTS (SELECT 1 FROM {} WHERE b.number > a.number + 20)",
        "{} WHERE NOT EXISTS (SELECT 1 FROM {} WHERE b.number > a.number + 20)",
        "{} WHERE a.number = 108 OR NOT EXISTS (SELECT 1 FROM {} WHERE b.number > a.number + 20)",
    ],
    ids=["left", "full", "exists", "not exists", "or not exists"],
)
def test_a_join_without_equal_keys_gives_the_same_rows(cluster, samples, sides, rows):
    query = f"SELECT a.number % 2 AS odd, count(*) AS n FROM {rows.format(*sides)} GROUP BY 1 ORDER BY 1"
    assert sql_on(cluster, samples, query) == samples.sql(query) != []


@pytest.mark.parametrize("heading", CRAWL_QUERIES)
def test_a_documented_crawl_query_gives_the_same_answer(cluster, samples, heading):
    assert compare(cluster, samples, Query(CRAWL_QUERIES[heading])).fault is None


def test_explain_shows_which_operators_the_client_keeps(cluster, samples):
    query = "EXPLAIN SELECT pg_typeof(max(position)) FROM links GROUP BY host"
    [plan] = (row["plan"] for row in sql_on(cluster, samples, query) if row["plan_type"] == "physical_plan")
    client, job = plan.split("ClusterJobExec")
    assert "pg_typeof" in client
    assert "AggregateExec" in job


def test_search_is_refused_by_name(cluster, samples):
    refused = samples.run("sql", "--cluster", cluster.url, "SELECT * FROM search('fix')", status=1)
    assert "search cannot run on a cluster" in refused.stderr


def test_a_file_outside_the_lake_is_read_by_the_client(cluster, samples, tmp_path):
    (tmp_path / "numbers.csv").write_text("n\n1\n2\n")
    script = f"CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{tmp_path}/numbers.csv'; SELECT sum(n) AS n FROM t"
    jobs = cluster.jobs()
    assert sql_on(cluster, samples, script) == [{"n": 3}]
    assert cluster.jobs() == jobs


def test_a_data_file_joins_a_table(cluster, samples, tmp_path):
    (tmp_path / "teams.csv").write_text("Login;Team\nsample-otter;Core\nsample-badger;Web\n")
    query = f"""SELECT team, count(*) AS n FROM pull_requests JOIN '{tmp_path}/teams.csv' ON login = author
                GROUP BY team ORDER BY team"""
    rows = sql_on(cluster, samples, query)
    assert (len(rows), rows) == (2, samples.sql(query))


def test_a_batch_larger_than_a_message_arrives(cluster, samples):
    query = """SELECT page_id, position, substr(repeat(url, 200)::text, 2) AS text FROM links
               ORDER BY 1, 2 LIMIT 4000"""
    rows = sql_on(cluster, samples, query)
    assert sum(len(row["text"]) for row in rows) > 32 << 20
    assert rows == samples.sql(query)


def test_both_executors_work_on_one_query(cluster, samples):
    before = {executor: len(cluster.tasks(executor, "Finished")) for executor in EXECUTORS}
    sql_on(cluster, samples, "SELECT host, count(*) FROM links GROUP BY host")
    for executor in EXECUTORS:
        assert len(cluster.tasks(executor, "Finished")) > before[executor], executor


def test_an_unreachable_scheduler_is_named(samples):
    url = f"df://{HOST}:{free_ports(1)[0]}"
    result = samples.run("sql", "--cluster", url, "SELECT count(*) FROM pages", status=1)
    assert f"cannot reach the scheduler at {url}" in result.stderr
    assert result.stdout == ""


def test_executors_that_cannot_see_the_files_say_so(samples, tmp_path):
    """They run in a mount namespace where an empty folder covers the lake."""
    hide = 'mount -t tmpfs none "$0" && exec "$@"'
    hidden = shlex.join(["unshare", "--map-root-user", "--mount", "sh", "-c", hide, str(samples.root), str(NODE)])
    node = tmp_path / "node"
    node.write_text(f'#!/bin/sh\ncase $1 in executor) exec {hidden} "$@";; esac\nexec {shlex.quote(str(NODE))} "$@"\n')
    node.chmod(0o755)
    with start_cluster(tmp_path, node=node) as cluster:
        for query in (
            "SELECT url FROM pages",
            "SELECT * FROM pr_labels",
            "SELECT (SELECT sum(position) FROM meta)",
            "SELECT url FROM pagelake_fetches",
        ):
            result = samples.run("sql", "--cluster", cluster.url, "--format", "json", query, status=1)
            assert SIGHT in result.stderr
            assert result.stdout == ""


def test_a_folder_whose_name_needs_escaping(cluster, samples, lake_at, tmp_path):
    export = lake_at(tmp_path / "café 100%25 #1 [a]*")
    samples.run("export", export.root)
    comparison = compare(cluster, export, Query("SELECT host, count(*) FROM links GROUP BY host"))
    assert (comparison.fault, comparison.is_distributed) == (None, True)


def test_one_missing_file_is_an_error_and_not_fewer_rows(cluster, samples, lake_at, tmp_path):
    export = lake_at(tmp_path / "export")
    samples.run("export", export.root)
    file = export.files("links")[0]
    file.unlink()
    result = export.run("sql", "--cluster", cluster.url, "SELECT max(url) FROM links", status=1)
    assert file.name in result.stderr
    assert result.stdout == ""


def test_a_damaged_file_is_an_error_and_not_other_rows(cluster, samples, lake_at, tmp_path):
    export = lake_at(tmp_path / "export")
    samples.run("export", export.root)
    file = export.files("links")[0]
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    result = export.run("sql", "--cluster", cluster.url, "SELECT max(url) FROM links", status=1)
    assert f"{file.name} does not match its checksum" in result.stderr
    assert result.stdout == ""


def test_stopping_the_script_stops_its_servers(tmp_path):
    with start_cluster(tmp_path) as cluster:
        processes = [Path(f"/proc/{pid}") for pid in cluster.process_ids.values()]
        assert [process.exists() for process in processes] == [True] * 3
    assert [process.exists() for process in processes] == [False] * 3
