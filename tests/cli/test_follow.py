"""`pagelake sql --follow`, with real pipes, signals and commits."""

import fcntl
import json
import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from random import Random

import pytest

from documented import code_blocks
from lake import BINARY, REPOSITORY, TIMEOUT_SECONDS, Lake, wait_for

TITLES = "SELECT title FROM pages ORDER BY title"
STATE = ("--state", "alert.state")
# Several times what a pipe holds.
NUMBERS = "SELECT value AS n FROM generate_series(1, 20000)"


def records(pages):
    """JSON lines for (path, title) pairs."""
    pages = ({"url": f"https://shop.example/{path}", "html": f"<title>{title}</title>"} for path, title in pages)
    return "".join(json.dumps(page) + "\n" for page in pages)


def load(lake, *titles):
    """Commits a new page for each title."""
    name = f"{len(list(lake.inbox.iterdir()))}"
    lake.move_in(f"{name}.jsonl", records((f"{name}/{at}", title) for at, title in enumerate(titles)))
    lake.run("ingest", lake.inbox / f"{name}.jsonl")


def forget(lake, title):
    lake.run("forget", "--where", f"title = '{title}'")


class Follower:
    """A running `sql --follow` whose output goes to files."""

    def __init__(self, process, out, err):
        self.process, self.out, self.err = process, out, err

    def rows(self):
        return [json.loads(line) for line in self.out.read_text().split("\n")[:-1]]

    def titles(self):
        return [row["title"] for row in self.rows()]

    def wait_until(self, condition):
        def check():
            assert self.process.poll() is None, self.err.read_text()
            return condition()

        wait_for(check, f"the follower that writes {self.out}")

    def expect(self, *titles):
        """Waits for as many rows, which must be these."""
        self.wait_until(lambda: len(self.rows()) >= len(titles))
        assert self.titles() == list(titles)

    def stop(self, by=signal.SIGTERM):
        self.process.send_signal(by)
        assert self.process.wait(TIMEOUT_SECONDS) == (-by if by == signal.SIGKILL else 0), self.err.read_text()


@contextmanager
def following(lake, *args):
    with (
        tempfile.NamedTemporaryFile(dir=lake.folder, delete=False) as out,
        tempfile.NamedTemporaryFile(dir=lake.folder, delete=False) as err,
        lake.start("sql", "--follow", *args, stdout=out, stderr=err) as process,
    ):
        yield Follower(process, Path(out.name), Path(err.name))


def piped(lake, *args):
    return lake.start("sql", "--follow", *args, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def read_line(process):
    """As a shell reads: nothing past the line leaves the pipe."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([process.stdout], [], [], TIMEOUT_SECONDS)[0]
        line += os.read(process.stdout.fileno(), 1) or pytest.fail(process.stderr.read())
    return json.loads(line)


def is_pinned(version):
    with (version / "manifest.json").open() as manifest:
        try:
            fcntl.flock(manifest, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_it_prints_what_the_previous_result_lacked_as_a_multiset(lake):
    load(lake, "b", "a", "b")
    with following(lake, TITLES) as follower:
        follower.expect(*"abb")
        load(lake, "c", "b")
        follower.expect(*"abbbc")
        forget(lake, "a")
        load(lake, "d")
        follower.expect(*"abbbcd")
        load(lake, "a")
        follower.expect(*"abbbcda")
        follower.stop(signal.SIGINT)
    assert follower.err.read_text() == ""


def test_the_lines_are_those_of_ndjson_and_settings_apply(samples):
    script = """SET TIME ZONE 'Asia/Kolkata'; SELECT *, 'NaN'::float8 AS x, E'a\\n\\u001b' AS y, 1 AS y
                FROM pull_requests ORDER BY repo, number"""
    expected = samples.run("sql", "--format", "ndjson", script).stdout
    assert "+05:30" in expected
    with following(samples, "--format", "ndjson", script) as follower:
        follower.wait_until(lambda: len(follower.rows()) >= expected.count("\n"))
    assert follower.out.read_text() == expected


def test_rows_stored_in_another_order_are_not_new(tmp_path):
    """One state file is used on two lakes that hold the same pages in different orders."""
    rng = Random(1)
    pages = [(f"{at % 3}/{at}", rng.uniform(-1, 1) * 10 ** rng.randrange(9)) for at in range(300)]
    parts = {
        "sums": "SELECT concat_ws(' ', sum(x), avg(x), stddev(x)) FROM t",
        "grouped sums": "SELECT concat_ws(' ', kind, sum(x), avg(x), corr(x, x * x)) FROM t GROUP BY kind",
        "joined sums": "SELECT sum(a.x * b.x)::text FROM t a JOIN t b USING (kind)",
        "lists": "SELECT array_to_string(array_agg(url), ' ') FROM t GROUP BY kind",
        "texts": "SELECT string_agg(url, ' ') FROM t",
        "tied texts": "SELECT string_agg(url, ' ' ORDER BY kind) FROM t",
        "any": "SELECT any_value(url) FROM t GROUP BY kind",
        "distinct on": "SELECT DISTINCT ON (kind) url FROM t",
        "limit": "SELECT url FROM t ORDER BY kind LIMIT 5",
        "offset": "SELECT url FROM t ORDER BY kind OFFSET 295",
        "top groups": "SELECT url FROM t GROUP BY url ORDER BY max(length(kind)) DESC LIMIT 5",
        "numbered": "SELECT url FROM (SELECT url, row_number() OVER (PARTITION BY kind) AS n FROM t) WHERE n < 3",
        "running sum": "SELECT concat(url, ' ', sum(x) OVER (ORDER BY kind)) FROM t",
        "lag": "SELECT concat(url, lag(url) OVER ()) FROM t",
        "subquery": "SELECT (SELECT sum(x) FROM t)::text",
    }
    query = "WITH t AS (SELECT url, split_part(url, '/', 4) AS kind, title::float8 AS x FROM pages) "
    query += " UNION ALL ".join(f"SELECT '{name}' AS part, * FROM ({sql}) q(v)" for name, sql in parts.items())
    query += " UNION ALL SELECT 'the end', max(source) FROM pages"
    printed, plain = [], []
    for name in ("first", "second"):
        lake = Lake(tmp_path / name)
        lake.move_in("pages.jsonl", records(rng.sample(pages, len(pages))))
        lake.run("ingest", lake.inbox)
        plain.append({(row["part"], row["v"]) for row in lake.sql(query)})
        with piped(
            lake, "--state", tmp_path / "state", f"SELECT * FROM ({query}) ORDER BY part = 'the end'"
        ) as process:
            printed.append([read_line(process)["part"]])
            while printed[-1][-1] != "the end":
                printed[-1].append(read_line(process)["part"])
            process.terminate()
            assert process.wait(TIMEOUT_SECONDS) == 0
            assert ("another path" in process.stderr.read()) == (name == "second")
    assert len({part for part, _ in plain[0] ^ plain[1]}) > len(parts) / 2, "the order of storage should matter"
    assert set(printed[0]) == {*parts, "the end"}
    assert printed[1] == ["the end"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT string_agg(x, '') FROM (VALUES ('b'), ('c'), ('a')) t(x)",
        "SELECT array_agg(x) FROM (SELECT unnest(string_to_array(min(title), ' ')) AS x FROM pull_requests)",
        "SELECT array_agg(title) FROM (SELECT title FROM pull_requests ORDER BY repo DESC, number DESC LIMIT 9)",
        "SELECT title, row_number() OVER () FROM (SELECT title FROM pull_requests ORDER BY repo, number LIMIT 9)",
        "SELECT title FROM pull_requests ORDER BY repo DESC, number LIMIT 4 OFFSET 3",
        "SELECT * FROM pr_facts ORDER BY repo, number",
        "SELECT * FROM latest_pages ORDER BY url",
    ],
)
def test_an_order_that_the_query_gives_is_kept(samples, query):
    expected = samples.sql(query)
    assert any(value for row in expected for value in row.values())
    with following(samples, query) as follower:
        follower.wait_until(lambda: len(follower.rows()) >= len(expected))
    assert follower.rows() == expected


@pytest.mark.parametrize("seed", range(20 if os.environ.get("FULL_SIZE") else 2))
def test_restarts_repeat_nothing_and_kills_at_most_the_last_batch(lake, seed):
    rng, loaded, printed, may_repeat = Random(seed), [], Counter(), set()
    load(lake, "first")
    loaded.append("first")
    with lake.watch():
        for life in range(8):
            by = signal.SIGTERM if life == 7 else rng.choice([signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
            with following(lake, *STATE, TITLES) as follower:
                for step in range(rng.randint(1, 3)):
                    batch = [f"{life}-{step}-{at}" for at in range(rng.choice([1, 3, 400]))]
                    before = len(follower.rows())
                    lake.move_in(f"{life}-{step}.jsonl", records((title, title) for title in batch))
                    loaded.extend(batch)
                    if step == 0 or life == 7 or rng.random() < 0.5:
                        follower.wait_until(lambda batch=batch: set(batch) <= set(follower.titles()))
                        # This batch came after all that had been printed before, so those rows are recorded.
                        recorded = before
                time.sleep(rng.choice([0, 0, 0.02, 0.1]))
                if life == 7:
                    follower.wait_until(lambda: set(loaded) <= {*printed, *follower.titles()})
                follower.stop(by)
            titles = follower.titles()
            assert len(set(titles)) == len(titles)
            assert printed.keys() & titles <= may_repeat
            printed.update(titles)
            may_repeat = set(titles[recorded:]) if by == signal.SIGKILL else set()
    assert printed.keys() == set(loaded)
    assert [file.name for file in lake.folder.glob("alert.state*")] == ["alert.state"]


@pytest.mark.parametrize("end", ["closed pipe", "Ctrl-C to both", "kill -9 to both", "SIGTERM"])
def test_rows_that_a_slow_reader_has_not_read_are_not_lost(lake, end):
    load(lake, "a")
    with piped(lake, *STATE, NUMBERS) as process:
        got = [read_line(process)["n"] for _ in range(3)]
        wait_for(lambda: not is_pinned(lake.root / "current"), "the version's release")
        wait_for(lambda: (lake.folder / "alert.state").stat().st_size, "the state")
        if end != "closed pipe":
            process.send_signal({"Ctrl-C to both": signal.SIGINT, "SIGTERM": signal.SIGTERM}.get(end, signal.SIGKILL))
        if end != "SIGTERM":
            process.stdout.close()
        assert process.wait(TIMEOUT_SECONDS) == (-9 if end == "kill -9 to both" else 0)
        assert process.stderr.read() == ""
        if end == "SIGTERM":
            got += [json.loads(line)["n"] for line in process.stdout]
    assert len(got) < 20000
    with following(lake, *STATE, NUMBERS) as follower:
        follower.wait_until(lambda: follower.out.read_text().endswith('{"n":20000}\n'))
    rest = [row["n"] for row in follower.rows()]
    if end == "kill -9 to both":
        got = got[: rest[0] - 1]
    assert got + rest == list(range(1, 20001))


@pytest.mark.parametrize("query", [TITLES, "SELECT sum(value % 7) FROM generate_series(1, 1000000000000)"])
def test_a_closed_pipe_ends_it_while_it_is_idle_or_busy(lake, query):
    load(lake, "a")
    with piped(lake, query) as process:
        if query == TITLES:
            read_line(process)
        else:
            wait_for(lambda: is_pinned(lake.root / "current"), "the query's start")
        process.stdout.close()
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (0, "")


def test_skip_existing_applies_to_the_first_start_only_and_the_state_has_no_text(lake):
    load(lake, "an old secret")
    state = lake.folder / "alert.state"
    state.touch()
    with following(lake, *STATE, "--skip-existing", TITLES) as follower:
        follower.wait_until(lambda: state.stat().st_size)
        load(lake, "new")
        follower.expect("new")
        follower.stop()
    assert b"secret" not in state.read_bytes()
    load(lake, "while stopped")
    with following(lake, *STATE, "--skip-existing", f"{TITLES.lower()}\n; -- Laid out anew.") as follower:
        follower.expect("while stopped")


def test_every_runs_the_query_without_a_commit(samples):
    with following(samples, "--every", "0.1", "SELECT now() AS at") as timed:
        with following(samples, "SELECT now() AS at") as untimed:
            untimed.wait_until(untimed.rows)
            count = len(timed.rows())
            timed.wait_until(lambda: len(timed.rows()) >= count + 3)
        assert len(untimed.rows()) == 1


def test_a_later_failure_is_logged_once_and_loses_no_row(lake):
    load(lake, "1")
    query = "SELECT title FROM pages WHERE title::int > 0 ORDER BY title"
    with following(lake, "--every", "0.05", query) as follower:
        follower.expect("1")
        load(lake, "2", "soon")
        follower.wait_until(follower.err.read_text)
        assert "soon" in lake.run("sql", "--follow", query, status=1).stderr
        load(lake, "3")
        forget(lake, "soon")
        follower.expect("1", "2", "3")
    failed, recovered = follower.err.read_text().splitlines()
    assert re.search("ERROR the query failed, and will be retried: .*soon", failed)
    assert recovered.endswith("the query works again")


def test_a_failing_table_is_reported_and_its_rows_are_not_new_after_it_was_emptied(lake):
    load(lake, "1", "2")
    for name, query in [("numbers", "SELECT title FROM pages WHERE title::int > 0"), ("copy", "SELECT * FROM numbers")]:
        (lake.folder / f"{name}.sql").write_text(query)
        lake.run("table", "add", f"{name}.sql")
    with following(lake, "SELECT title FROM copy ORDER BY title") as follower:
        follower.expect("1", "2")
        load(lake, "soon", "3")
        follower.wait_until(lambda: "numbers is failing" in follower.err.read_text())
        forget(lake, "2")
        assert "copy is failing, and is empty" in lake.run("sql", "--follow", "SELECT * FROM copy", status=1).stderr
        forget(lake, "soon")
        follower.expect("1", "2", "3")


def test_it_sees_the_refresh_of_a_table_defined_by_sql_and_reads_data_files(lake):
    load(lake, "a")
    (lake.folder / "titles.sql").write_text("SELECT DISTINCT title FROM pages")
    (lake.folder / "wanted.csv").write_text("title,owner\na,ann\nc,cy\n")
    lake.run("table", "add", "titles.sql")
    with following(lake, "SELECT title FROM titles JOIN 'wanted.csv' USING (title)") as follower:
        follower.expect("a")
        load(lake, "b", "c")
        follower.expect("a", "c")


def test_it_writes_nothing_to_the_lake_and_follows_an_export_that_merge_updates(lake, tmp_path):
    load(lake, "a")
    export = Lake(tmp_path / "export")
    lake.run("export", export.root)
    files = {path: path.stat().st_mtime_ns for path in export.root.rglob("*")}
    with following(export, *STATE, TITLES) as follower:
        follower.expect("a")
        assert {path: path.stat().st_mtime_ns for path in export.root.rglob("*")} == files
        load(lake, "b")
        lake.run("merge", export.root, lake.root, "--output", export.root)
        follower.expect("a", "b")


def test_a_state_file_that_cannot_be_used_is_refused_and_left_as_it_is(lake):
    def refused(state, words, status=1, query=TITLES):
        path = lake.folder / state
        before = path.is_file() and path.read_bytes()
        ran = lake.run("sql", "--follow", "--state", state, query, status=status)
        assert ran.stdout == ""
        assert re.fullmatch(f"error: .*{words}.*\nhint: .*\n", ran.stderr)
        assert (path.is_file() and path.read_bytes()) == before

    load(lake, "a")
    # A query that never ran does not claim the file.
    lake.run("sql", "--follow", *STATE, "SELECT titel FROM pages", status=1)
    with following(lake, *STATE, TITLES) as follower:
        follower.wait_until(lambda: (lake.folder / "alert.state").stat().st_size)
        refused("alert.state", "another `pagelake sql --follow` is using")
        follower.stop()
    refused("alert.state", "belongs to another query", query="SELECT url FROM pages")
    sound = (lake.folder / "alert.state").read_bytes()
    for damaged in (sound[:-1], sound[:10], sound[:70] + bytes([sound[70] ^ 1]) + sound[71:], TITLES.encode()):
        (lake.folder / "damaged").write_bytes(damaged)
        refused("damaged", "is damaged, or is not a state file")
    refused("missing/alert.state", "cannot write the state file")
    (lake.folder / "blocked.pagelake-draft").mkdir()
    (lake.folder / "blocked").write_bytes(sound)
    refused("blocked", "cannot write the state file")
    refused("inbox", "not a regular file", status=2)
    (lake.folder / "link").symlink_to("lake/pages/alert.state")
    for inside in ("lake/alert.state", "link"):
        refused(inside, "inside a lake", status=2)


def test_what_cannot_be_followed_is_refused(samples, lake):
    for flags in ["--snapshot=a", "--cluster=df://127.0.0.1:1", "--output=a.ndjson", "--format=csv", "--every=0"]:
        assert flags.partition("=")[0] in samples.run("sql", "--follow", flags, TITLES, status=2).stderr
    for flags in ["--state=a", "--every=1", "--skip-existing"]:
        assert "--follow" in samples.run("sql", flags, TITLES, status=2).stderr
    for script in [
        "",
        "SELECT 1; SELECT 2",
        "SELECT 1; SET TIME ZONE 'UTC'",
        "COPY pages TO 'copy.csv'",
        "CREATE VIEW v AS SELECT 1; SELECT * FROM v",
        "(SELECT 1 INTO t)",
        "EXPLAIN SELECT 1",
    ]:
        assert "--follow takes one query" in samples.run("sql", "--follow", script, status=2).stderr
    assert "there is no lake" in lake.run("sql", "--follow", TITLES, status=1).stderr


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_documented_webhook_gets_each_row(lake):
    received = []

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append((self.headers["Content-Type"], body["title"]))
            self.send_response(204)
            self.end_headers()

    awkward = "Recall of \"Kettle\" \\n 100% $(x) 'thé'"
    load(lake, "Recall 1", "Sale")
    [script] = code_blocks((REPOSITORY / "docs/alerts.md").read_text(), "sh")
    (lake.folder / "pagelake").symlink_to(BINARY)
    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        env = {"PATH": f"{lake.folder}:{os.environ['PATH']}", "WEBHOOK_URL": f"http://127.0.0.1:{server.server_port}/"}
        with subprocess.Popen(["sh", "-c", script], cwd=lake.folder, env=env, start_new_session=True) as shell:
            try:
                wait_for(lambda: received, "the first row")
                load(lake, awkward)
                wait_for(lambda: len(received) > 1, "the second row")
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGTERM)
                server.shutdown()
    assert received == [("application/json", "Recall 1"), ("application/json", awkward)]
