"""`pagelake.spark.ingest` on a real master and two workers, from a bucket into a bucket."""

import json
from concurrent.futures import ThreadPoolExecutor

import pagelake
import pagelake.spark
import pytest
from cluster import start_cluster
from rows import all_rows
from seaweed import BUCKET

from faulty_proxy import running_proxy
from lake import BINARY, SAMPLES, TABLES, Lake, wait_for
from mixed_inputs import comparable_rows, json_lines, warc
from tools.spark_cluster import spark_cluster

TITLES = "captures = 'latest'\nrows = 'title'\n[columns]\ntitle = {}\n"


@pytest.fixture(scope="module")
def proxy(s3):
    with running_proxy(int(s3.endpoint.rpartition(":")[2])) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def cluster(proxy, tmp_path_factory):
    """Only its workers use the proxy."""
    folder = tmp_path_factory.mktemp("spark-cluster")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAGELAKE_BINARY", str(BINARY))
        patch.chdir(folder)
        with pytest.MonkeyPatch.context() as for_workers:
            for_workers.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy.port}")
            with spark_cluster(folder, BINARY) as cluster:
                for_workers.undo()
                yield cluster


@pytest.fixture
def titles(tmp_path):
    (tmp_path / "titles.toml").write_text(TITLES)
    return tmp_path / "titles.toml"


def test_a_folder_loads_under_the_drivers_settings_and_spark_reads_the_result(cluster, tmp_path, titles):
    (tmp_path / "settings.toml").write_text("[ingest]\nskip_tables = ['page_html']")
    (tmp_path / "a bad one.txt").write_text("not a dump")
    dest, inputs = tmp_path / "tables", [SAMPLES, tmp_path / "a bad one.txt", tmp_path / "missing.warc"]
    (tmp_path / "wanted.csv").write_text("word\nKettles\nFog\n")
    (tmp_path / "found.sql").write_text(
        "SELECT word, 1.5::numeric(4, 1) AS d, ARRAY[count(*)] AS n, named_struct('at', timestamp '2026-01-02') AS s "
        "FROM titles JOIN wanted ON title ILIKE '%' || word || '%' GROUP BY word"
    )
    tables = [titles, tmp_path / "wanted.csv", tmp_path / "found.sql"]
    summary = pagelake.spark.ingest(cluster.session, inputs, dest, tables, config=tmp_path / "settings.toml")

    one = Lake(tmp_path / "one")
    for table in tables:
        one.run("table", "add", table)
    one.run("ingest", SAMPLES)
    assert (summary.pages, summary.rejects, summary.tasks) == (one.count("pages"), 2, 4)
    with pagelake.open(dest) as lake:
        assert lake.arrow("page_html").num_rows == 0 < one.count("page_html")
        assert sorted(lake.arrow("rejects")["source"].to_pylist()) == [str(path) for path in inputs[1:]]
    for table in ("links", "pull_requests", "titles"):
        assert cluster.session.read.parquet(str(dest / table)).count() == one.count(table) > 0
    found = cluster.session.read.parquet(str(dest / "found")).orderBy("word").collect()
    expected = one.sql("SELECT word, d, n, 2026 AS year FROM found ORDER BY word")
    assert [{"word": row.word, "d": row.d, "n": row.n, "year": row.s.at.year} for row in found] == expected != []

    # What was missing is tried again, and what was rejected for its content is not.
    (tmp_path / "missing.warc").write_bytes(warc("late", 2))
    again = pagelake.spark.ingest(cluster.session, inputs, dest, tables, config=tmp_path / "settings.toml")
    assert (again.inputs, again.pages, again.rejects) == (1, summary.pages + 2, 1)

    with pytest.raises(pagelake.Error, match="for a pattern"):
        pagelake.spark.ingest(cluster.session, SAMPLES / "*.txt", dest)
    titles.write_text(TITLES.replace("'title'", "'h1'"))
    with pytest.raises(pagelake.Error, match="different definitions of the table titles"):
        pagelake.spark.ingest(cluster.session, inputs, dest, [titles])
    assert not (dest / "_parts").exists()


def test_a_crawl_loads_while_a_worker_is_killed_and_a_second_run_reads_only_what_is_new(
    cluster, proxy, s3, new_prefix, tmp_path, titles
):
    def put(name, content):
        with s3.client.open_output_stream(f"{BUCKET}/spark/crawl/{name}", compression=None) as stream:
            stream.write(content)

    # The first and the last task get the same pages, and different captures of the same pull requests.
    for number in range(6):
        put(f"{number}.warc.gz", warc(f"site{number}", 6))
    put("z.warc.gz", warc("site0", 3))
    for path in SAMPLES.glob("*-1[02][24]*"):
        put(f"{'0' if 'earlier' in path.name else 'z'}-{path.name}", path.read_bytes())
    put("bad.txt", b"not a dump")
    crawl, dest = f"s3://{BUCKET}/spark/crawl", new_prefix()
    # An earlier run died after one task.
    earlier = Lake(tmp_path / "earlier")
    earlier.run("table", "add", titles)
    earlier.run("ingest", f"{crawl}/5.warc.gz")
    earlier.run("export", f"{dest.root}/_parts/earlier")

    proxy.pause = 0.5
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(pagelake.spark.ingest, cluster.session, crawl, dest.root, tables=[titles])
        wait_for(lambda: running.done() or (proxy.targets and cluster.is_loading("worker-1")), "a task to start")
        assert not running.done(), running.result()
        cluster.kill("worker-1")
        proxy.pause = 0
        running.result()
    assert not [target for target in proxy.targets if "5.warc" in target]

    def assert_same_as_one_machine():
        one.run("ingest", crawl, status=3)
        assert comparable_rows(dest) == comparable_rows(one)
        for table in [*TABLES[TABLES.index("page_content") :], "titles"]:
            assert all_rows(dest, table) == all_rows(one, table), table
        assert not [name for name in s3.objects(dest.root) if name.startswith("_parts/")]
        dest.run("verify")

    one = Lake(tmp_path / "one")
    one.run("table", "add", titles)
    assert_same_as_one_machine()

    put("more.jsonl", json_lines(["site0-0", "new"]))
    proxy.targets.clear()
    summary = pagelake.spark.ingest(cluster.session, [crawl], dest.root, tables=[titles])
    read = {target.rpartition("/")[2] for target in proxy.targets if "/spark/crawl/" in target}
    assert (summary.inputs, read) == (1, {"more.jsonl"})
    assert_same_as_one_machine()

    query = "SELECT host, count(*) AS n FROM links JOIN titles USING (page_id) GROUP BY host ORDER BY host"
    with pagelake.open(dest.root) as lake:
        assert lake.sql(query).to_pylist() == one.sql(query) != []
        assert lake.pandas("pages", ["url"]).shape == (summary.pages, 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ALLOW_HTTP", "true")
        with start_cluster(tmp_path / "ballista") as ballista:
            answer = dest.run("sql", "--cluster", ballista.url, "--format", "json", query).stdout
    assert json.loads(answer) == one.sql(query)
