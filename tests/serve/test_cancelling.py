"""A query that is cancelled, times out or loses its client stops computing, and other clients are served.

A server restarts when a cancelled statement uses a further second of CPU time. So a statement that ends in the same
process has stopped within that bound, however busy the machine is.
"""

import json
import os
import socket
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import psycopg
import pytest

import browser
import postgres_server
from lake import TIMEOUT_SECONDS, Lake, wait_for
from postgres_server import value

pytestmark = pytest.mark.skipif(not Path("/proc/thread-self").exists(), reason="it reads Linux's /proc")

NUMBERS = "(SELECT value AS n FROM range({}))"
MANY = NUMBERS.format(300_000)
# Few enough rows for one batch. The pattern has too many states for a DFA, so each text takes long.
TEXTS = "(SELECT repeat(md5(value::text), 40) AS t FROM range(8000))"
PATTERN = "'[0-7].{60}[0-7].{60}[xz]$|[0-7].{90}[xz]'"
FRAME = "ORDER BY n ROWS BETWEEN 99999 PRECEDING AND UNBOUNDED FOLLOWING"
# Each would run for minutes or more.
QUERIES = {
    "nested loop join": "SELECT count(*) FROM links a, links b, links c WHERE a.text || b.text || c.text LIKE '%zzq%'",
    "join without a match": f"SELECT count(*) FROM {MANY} a JOIN {MANY} b ON a.n + b.n < 0",
    "cross join": f"SELECT max(a.n # b.n) FROM {MANY} a, {MANY} b",
    "hash join": f"SELECT count(*) FROM {MANY} a JOIN {MANY} b ON a.n % 2 = b.n % 2 AND a.n + b.n < 0",
    "semi join": f"SELECT count(*) FROM {MANY} a WHERE EXISTS (SELECT 1 FROM {MANY} b WHERE a.n % 2 = b.n % 2)",
    "anti join": f"SELECT count(*) FROM {MANY} a WHERE NOT EXISTS (SELECT 1 FROM {MANY} b WHERE a.n + b.n < 0)",
    "not in": f"SELECT count(*) FROM {MANY} a WHERE n % 2 NOT IN (SELECT nullif(n % 2, 3) FROM {MANY} b)",
    "like": "SELECT count(*) FROM page_html a JOIN links b ON a.html ILIKE '%' || b.text || '%zzq%'",
    "sort": f"SELECT n FROM {NUMBERS.format(10**10)} numbers ORDER BY n * 7919 % 10007, n",
    "sort of a join": f"SELECT a.n, b.n FROM {MANY} a, {MANY} b ORDER BY a.n # b.n LIMIT 10",
    "window": f"SELECT max(m) FROM (SELECT median(n) OVER ({FRAME}) AS m FROM {MANY} a) b",
    "regular expression": f"SELECT count(*) FROM {TEXTS} texts WHERE t ~ {PATTERN}",
    "regexp_replace": f"SELECT max(regexp_replace(t, {PATTERN}, '', 'g')) FROM {TEXTS} texts",
    "recursion": "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT count(*) FROM r",
}
JOIN = QUERIES["nested loop join"]
# One call on one value, which no check can interrupt.
UNINTERRUPTIBLE = (
    "SELECT levenshtein(repeat(md5(url), 30000), repeat(url, 30000)) FROM (SELECT min(url) AS url FROM pages) p"
)


class Process:
    """The child process of a server, as its log names it."""

    def __init__(self, log):
        self._log = log

    def pids(self):
        entries = map(json.loads, self._log.read_text().split("\n")[:-1])
        return [entry["pid"] for entry in entries if "pid" in entry]

    def _query_threads(self):
        """The CPU time, in seconds, of each thread that works for a statement."""
        times = []
        for thread in Path(f"/proc/{self.pids()[-1]}/task").glob("*"):
            with suppress(FileNotFoundError, ProcessLookupError):
                name, fields = (thread / "stat").read_text().split("(", 1)[1].rsplit(")", 1)
                if name in ("statement", "query"):
                    times.append(sum(map(int, fields.split()[11:13])) / os.sysconf("SC_CLK_TCK"))
        return times

    def wait_until_busy(self, seconds=0.7):
        wait_for(lambda: sum(self._query_threads()) > seconds, "the query to run")

    def assert_stops_by_itself(self):
        pid = self.pids()[-1]
        wait_for(lambda: not self._query_threads(), "the query to stop")
        assert Path(f"/proc/{pid}/cmdline").read_bytes(), "the server had to restart"
        assert self.pids()[-1] == pid


@contextmanager
def postgres(lake, **env):
    with postgres_server.serving(lake, env) as server:
        yield server, Process(lake.folder / "serve.log")


@contextmanager
def web(lake, **env):
    with browser.serving(lake, env) as url:
        yield url, Process(lake.folder / "ui.log")


def with_own_folder(lake, folder):
    """The same lake, for a server whose log the servers of other tests must not overwrite."""
    other = Lake(folder)
    other.root = lake.root
    return other


@pytest.fixture(scope="module")
def shared_postgres(samples, tmp_path_factory):
    with postgres(with_own_folder(samples, tmp_path_factory.mktemp("postgres"))) as running:
        yield running


@pytest.fixture(scope="module")
def shared_web(samples, tmp_path_factory):
    with web(with_own_folder(samples, tmp_path_factory.mktemp("web"))) as running:
        yield running


def start(connection, query):
    connection.pgconn.send_query(query.encode())


def cancel(connection):
    connection.cancel_safe()
    assert connection.pgconn.get_result().error_field(psycopg.pq.DiagnosticField.SQLSTATE) == b"57014"
    assert connection.pgconn.get_result() is None


def request(url, path, trailer=""):
    address = urlsplit(url)
    client = socket.create_connection((address.hostname, address.port), timeout=TIMEOUT_SECONDS)
    client.sendall(f"GET /{path} HTTP/1.1\r\nHost: localhost\r\n\r\n{trailer}".encode())
    return client


@pytest.mark.parametrize("name", QUERIES)
def test_a_cancelled_query_stops(shared_postgres, name):
    server, process = shared_postgres
    with server.connect() as busy, server.connect() as other:
        start(busy, QUERIES[name])
        process.wait_until_busy()
        assert value(other, "SELECT count(DISTINCT page_id) FROM links") > 0
        cancel(busy)
        process.assert_stops_by_itself()
        assert value(busy, "SELECT 1") == value(other, "SELECT 1") == 1


@pytest.mark.parametrize("name", ["nested loop join", "sort", "window", "regular expression"])
def test_a_query_stops_when_its_web_client_hangs_up(shared_web, name):
    url, process = shared_web
    with request(url, f"sql?format=csv&q={quote(QUERIES[name])}"):
        process.wait_until_busy()
        assert browser.fetch(f"{url}sql?format=csv", b"SELECT 1 AS n") == (200, b"n\n1\n")
    process.assert_stops_by_itself()


@pytest.mark.parametrize("trailer", ["", "\r\n"], ids=["plain", "with unread bytes"])
def test_a_query_of_the_editor_stops_when_the_browser_leaves(shared_web, trailer):
    url, process = shared_web
    with request(url, f"sql?q={quote(JOIN)}", trailer):
        process.wait_until_busy()
    process.assert_stops_by_itself()


@pytest.mark.parametrize("says_goodbye", [False, True])
def test_a_postgres_client_that_hangs_up_frees_its_query_and_its_slot(samples, says_goodbye):
    with postgres(samples, PAGELAKE_POSTGRES_MAX_CONNECTIONS="1") as (server, process):
        with server.connect() as connection:
            start(connection, JOIN)
            process.wait_until_busy()
            if not says_goodbye:
                with socket.socket(fileno=os.dup(connection.fileno())) as duplicate:
                    duplicate.shutdown(socket.SHUT_RDWR)
            connection.close()
        process.assert_stops_by_itself()
        assert server.psql("SELECT 1") == [["1"]]


def test_a_query_that_times_out_stops_on_both_servers(samples):
    with postgres(samples, PAGELAKE_POSTGRES_TIMEOUT_SECONDS="2") as (server, process), server.connect() as connection:
        with pytest.raises(psycopg.errors.QueryCanceled, match="timeout"):
            connection.execute(JOIN)
        process.assert_stops_by_itself()
    with web(samples, PAGELAKE_POSTGRES_TIMEOUT_SECONDS="2") as (url, process):
        assert b"timeout" in browser.fetch(f"{url}sql", JOIN.encode())[1]
        process.assert_stops_by_itself()


def test_a_client_is_served_while_every_core_runs_a_call_that_never_yields(samples):
    with postgres(samples) as (server, process), ExitStack() as connections:
        for _ in range(min(os.cpu_count() + 1, 9)):
            start(connections.enter_context(closing(server.connect())), UNINTERRUPTIBLE)
        process.wait_until_busy(2)
        assert server.psql("SELECT count(DISTINCT page_id) > 0 FROM links") == [["t"]]
        assert len(process.pids()) == 1


def test_the_server_restarts_if_a_cancelled_query_cannot_be_interrupted(samples):
    with postgres(samples) as (server, process), closing(server.connect()) as connection:
        start(connection, UNINTERRUPTIBLE)
        process.wait_until_busy()
        cancel(connection)
        wait_for(lambda: len(process.pids()) == 2, "the restart")
        assert not Path(f"/proc/{process.pids()[0]}").exists()
        assert server.psql("SELECT 1") == [["1"]]


def test_slices_of_a_batch_give_the_values_of_the_whole(samples):
    texts = "(SELECT value AS n, CASE WHEN value % 7 > 0 THEN 'a' || value END AS t FROM range(20000)) texts"
    [counts] = samples.sql(
        f"""SELECT count(*) FILTER (WHERE (t ~ '^a[0-9]*[05]$') = (n % 5 = 0)) AS matched,
            count(*) FILTER (WHERE t !~* ('^A' || n || '$')) AS unmatched,
            count(*) FILTER (WHERE regexp_replace(t, '[a-z]', '') = n::text) AS replaced,
            count(*) FILTER (WHERE t ILIKE 'A' || n AND t NOT LIKE 'A' || n) AS alike,
            count(t) AS texts FROM {texts}"""
    )
    assert counts == {"matched": 17142, "unmatched": 0, "replaced": 17142, "alike": 17142, "texts": 17142}
