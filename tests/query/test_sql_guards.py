"""No statement and no client stops the daemon, and no statement writes inside a lake."""

import errno
import json
import os
import resource
import shutil
import signal
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import product

import psycopg
import pytest

from lake import SAMPLES, TIMEOUT_SECONDS, Daemon, Lake, wait_for
from postgres_server import Server, value

COUNT = "SELECT count(*) FROM pages"
DOUBLINGS = "".join(f", t{n} AS (SELECT a.x FROM t{n - 1} a, t{n - 1} b)" for n in range(1, 40))
OVERSIZED = {
    "unions": "SELECT 1" + " UNION ALL SELECT 1" * 4000,
    "casts": "SELECT 1" + "::int" * 20_000,
    "ors": f"{COUNT} WHERE " + " OR ".join(f"n_links = {n}" for n in range(10_000)),
    "doubling": f"WITH t0 AS (SELECT 1 AS x){DOUBLINGS} SELECT * FROM t39",
    "bytes": f"SELECT length('{'x' * (9 << 20)}')",
}
# Within the limits, but slow to plan. The sum is endless, so the statement times out on a machine of any speed.
SLOW = "SELECT (SELECT sum(value % 7) FROM generate_series(1, 1000000000000000)) FROM pages p0" + "".join(
    f" JOIN pages p{n} ON p{n}.page_id = p{n - 1}.page_id" for n in range(1, 300)
)


class Service:
    """A running `watch` or `serve`, and its Postgres server."""

    def __init__(self, lake, process, log):
        self.lake, self.process, self.log = lake, process, log
        self.daemon = Daemon(process, log) if "watch" in process.args else None
        entry = wait_for(self._announcement, "the server to listen")
        self.server, self.server_pid = Server(entry["address"]), entry.get("pid")

    def _announcement(self):
        assert self.process.poll() is None, f"the process ended:\n{self.log.read_text()}"
        entries = map(json.loads, self.log.read_text().split("\n")[:-1])
        return next((entry for entry in entries if "serving Postgres" in entry["message"]), None)

    def load_a_page(self):
        """Waits until the daemon has loaded one more page, and returns the count of pages."""
        expected, name = self.lake.count("pages") + 1, uuid.uuid4()
        self.lake.move_in(f"{name}.html", f"<!doctype html><title>Page {name}</title><a href='/'>Home</a>")
        wait_for(lambda: self.lake.count("pages") == expected, "the page to load")
        return expected

    def count_pages(self):
        with self.server.connect() as connection:
            return value(connection, COUNT)

    def wait_for_an_answer(self):
        def attempt():
            assert self.process.poll() is None, f"the process ended:\n{self.log.read_text()}"
            with suppress(psycopg.OperationalError):
                return self.count_pages()

        return wait_for(attempt, "a new client to be served")

    def assert_works(self):
        """The daemon loads a page, and each port answers a new client at the first attempt."""
        assert self.count_pages() > 0
        assert self.daemon.get("/healthz")[0] == 200
        assert self.load_a_page() == self.count_pages()
        assert self.process.poll() is None


@contextmanager
def running(folder, command):
    """`watch` or `serve` on a lake of one page, with a short timeout and the usual limit on descriptors."""
    lake = Lake(folder)
    lake.run("ingest", SAMPLES / "almanac-kettles.txt")
    limited = Lake(folder, wrapper=("prlimit", "--nofile=1024"))
    args = ("watch", lake.inbox, "--http", "0") if command == "watch" else (command,)
    env = {"PAGELAKE_POSTGRES_TIMEOUT_SECONDS": "2", "PAGELAKE_LOG_FORMAT": "json"}
    log = folder / "service.log"
    with log.open("w") as stderr, limited.start(*args, "--postgres", "0", env=env, stderr=stderr) as process:
        yield Service(lake, process, log)


@pytest.fixture
def service(tmp_path):
    with running(tmp_path, "watch") as service:
        yield service
        service.process.terminate()
        assert service.process.wait(TIMEOUT_SECONDS) == 0, service.log.read_text()


@contextmanager
def sent_by_two_clients(server, statement, **how):
    """Sends a statement on two connections at once. Gives a function that waits for their errors."""
    pool = ThreadPoolExecutor()
    connections = [server.connect(), server.connect()]
    answers = [pool.submit(connection.execute, statement, **how) for connection in connections]
    try:
        yield lambda: [answer.exception(TIMEOUT_SECONDS) for answer in answers]
    finally:
        # A thread that still waits for the server wakes when its socket is shut.
        for connection in connections:
            with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(connection.fileno())) as duplicate:
                duplicate.shutdown(socket.SHUT_RDWR)
        pool.shutdown()
        for connection in connections:
            connection.close()


@pytest.mark.parametrize("prepare", [False, True], ids=["simple", "extended"])
@pytest.mark.parametrize("shape", OVERSIZED)
def test_an_oversized_statement_is_refused(service, shape, prepare):
    with service.server.connect() as bystander:
        with sent_by_two_clients(service.server, OVERSIZED[shape], prepare=prepare) as errors:
            for error in errors():
                assert (getattr(error, "sqlstate", None) or "").startswith("54"), repr(error)[:500]
        assert value(bystander, COUNT) == 1
    service.assert_works()


@pytest.mark.parametrize("statement", ["SELECT repeat('x', 2000000000)", "SELECT range(10000000000)"])
def test_a_huge_value_is_an_error(service, statement):
    with service.server.connect() as connection, pytest.raises(psycopg.DatabaseError):
        connection.execute(statement)
    service.wait_for_an_answer()
    service.assert_works()


@pytest.mark.parametrize("prepare", [False, True], ids=["simple", "extended"])
def test_slow_planning_ends_by_the_timeout_and_holds_up_nobody(service, prepare):
    with sent_by_two_clients(service.server, SLOW, prepare=prepare) as errors:
        service.assert_works()
        for error in errors():
            assert isinstance(error, psycopg.errors.QueryCanceled), repr(error)[:500]
            assert "timeout" in str(error)
    service.assert_works()


@pytest.fixture
def _many_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.usefixtures("_many_descriptors")
def test_silent_sockets_starve_nothing_and_are_closed(service):
    host, http_port = service.daemon.wait_for_log("/healthz")["address"].rsplit(":", 1)
    ports = [int(http_port)] * 1100 + [service.server.port] * 200
    with service.server.connect() as idle_client, ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_connection((host, port), TIMEOUT_SECONDS)) for port in ports]
        service.assert_works()
        for silent in sockets:
            with suppress(ConnectionResetError):
                while silent.recv(4096):
                    pass
        assert value(idle_client, COUNT) == 2, "a client that has logged in may stay idle"
    assert "Too many open files" not in service.log.read_text()
    service.assert_works()


@pytest.mark.parametrize("command", ["watch", "serve"])
def test_a_killed_postgres_server_comes_back_on_its_port(tmp_path, command):
    with running(tmp_path, command) as service, service.server.connect() as connection:
        assert service.server_pid not in (None, service.process.pid)
        os.kill(service.server_pid, signal.SIGKILL)
        with pytest.raises(psycopg.OperationalError):
            wait_for(lambda: not connection.execute("SELECT 1"), "the connection to break")
        pages = service.load_a_page() if command == "watch" else 1
        assert service.wait_for_an_answer() == pages


@pytest.mark.parametrize("command", ["watch", "serve"])
def test_the_postgres_server_ends_with_its_killed_parent(tmp_path, command):
    with running(tmp_path, command) as service, service.server.connect() as connection:
        assert value(connection, COUNT) == 1
        service.process.kill()

        def is_closed():
            with socket.socket() as probe:
                probe.settimeout(TIMEOUT_SECONDS)
                return probe.connect_ex((service.server.host, service.server.port)) == errno.ECONNREFUSED

        wait_for(is_closed, "the port to close")


PLACES = ("lake", "other/lake", "export")
# `{folder}` is a table's folder, and `{file}` is the name of a live file in it.
WRITES = {
    "overwrite": "COPY (SELECT 1 AS n) TO '{folder}/{file}'",
    "add": "COPY (SELECT 1 AS n) TO '{folder}/new/deeper/out.csv'",
    "partition": "COPY (SELECT 1 AS n, 2 AS part) TO '{folder}/' STORED AS PARQUET PARTITIONED BY (part)",
    "explain": "EXPLAIN ANALYZE COPY (SELECT 1 AS n) TO '{folder}/out.parquet'",
    "insert": "CREATE EXTERNAL TABLE t (n INT) STORED AS PARQUET LOCATION '{folder}/'; INSERT INTO t VALUES (1)",
    "spill": "SET datafusion.runtime.temp_directory = '{folder}/spill'; SELECT * FROM links ORDER BY url",
}
ROUTES = {
    "direct": "{root}/{place}/pages",
    "relative": "{place}/pages",
    "url": "file://{root}/{place}/pages",
    "dots": "{root}/inbox/../{place}/pages",
    "link": "{root}/shortcut",
}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("template"))
    lake.run("ingest", SAMPLES / "almanac-kettles.txt")
    lake.run("export", "export")
    Lake(lake.folder / "other").run("ingest", SAMPLES / "almanac-tides.txt")
    return lake.folder


@pytest.fixture
def guarded(template, tmp_path):
    """A lake, with another lake and an export beside it."""
    return Lake(shutil.copytree(template, tmp_path / "work", symlinks=True))


def contents(lake):
    """Everything in the lakes and the export: each file's bytes, each link's target, and the folders."""
    return {
        path: path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        for place in PLACES
        for path in (lake.folder / place).rglob("*")
    }


def assert_refused(lake, script):
    before = contents(lake)
    assert "inside a lake" in lake.run("sql", script, status=1).stderr
    assert contents(lake) == before


@pytest.mark.parametrize("place", PLACES)
# The temporary folder is a path, and never a URL.
@pytest.mark.parametrize(("write", "route"), [pair for pair in product(WRITES, ROUTES) if pair != ("spill", "url")])
def test_no_statement_writes_in_a_lake(guarded, write, route, place):
    pages = guarded.folder / place / "pages"
    (guarded.folder / "shortcut").symlink_to(pages)
    folder = ROUTES[route].format(root=guarded.folder, place=place)
    assert_refused(guarded, WRITES[write].format(folder=folder, file=min(pages.iterdir()).name))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("target", ["live", "dangling"])
def test_no_copy_follows_links_to_a_file_in_a_lake(guarded, place, target):
    pages = guarded.folder / place / "pages"
    (guarded.folder / "hop").symlink_to(min(pages.iterdir()) if target == "live" else pages / "absent.parquet")
    (guarded.folder / "out.parquet").symlink_to("hop")
    assert_refused(guarded, "COPY (SELECT 1 AS n) TO 'out.parquet'")


@pytest.mark.parametrize("write", ["add", "partition", "insert", "spill"])
def test_no_statement_makes_a_folder_in_a_lake_through_a_dangling_link(guarded, write):
    (guarded.folder / "shortcut").symlink_to("lake/absent")
    assert_refused(guarded, WRITES[write].format(folder="shortcut"))


def test_no_partition_follows_a_link_into_a_lake(guarded):
    (guarded.folder / "out").mkdir()
    (guarded.folder / "out/part=2").symlink_to(guarded.root / "pages")
    assert_refused(guarded, WRITES["partition"].format(folder="out"))


@pytest.mark.parametrize("target", ["out.csv", "lake.csv", "lake-reports/out.csv", "file://{root}/other/out.csv"])
def test_copy_writes_files_outside_lakes(guarded, target):
    before = contents(guarded)
    guarded.run("sql", f"COPY (SELECT count(*) AS n FROM pages) TO '{target.format(root=guarded.folder)}'")
    assert (guarded.folder / target.removeprefix("file://{root}/")).read_text() == "n\n1\n"
    assert contents(guarded) == before


def test_an_external_table_outside_lakes_takes_rows(guarded):
    (guarded.folder / "out").mkdir()
    guarded.run("sql", WRITES["insert"].format(folder="out"))
    assert len(list((guarded.folder / "out").glob("*.parquet"))) == 1


def test_a_sort_above_a_chain_of_joins_needs_only_the_memory_of_its_rows(samples):
    texts = "SELECT n, ('a text that is not inlined ' || n)::text AS text FROM generate_series(1, 60000) s(n)"
    joins = " ".join(f"LEFT JOIN generate_series(1, 100000) t{at}(k{at}) ON k{at} = n" for at in range(4))
    query = f"SELECT max(r) AS n FROM (SELECT row_number() OVER (ORDER BY text) AS r FROM ({texts}) t {joins})"
    ran = samples.run("sql", "--format", "csv", query, env={"PAGELAKE_QUERY_MEMORY_MB": "256"})
    assert ran.stdout.split() == ["n", "60000"]


def test_a_long_chain_of_integer_operators_is_one_call(samples):
    """Nested calls take minutes to plan."""
    query = f"SELECT value * 2{' + value - 1' * 50} AS n FROM range(3, 4)"
    assert samples.sql(query) == [{"n": 106}]
    plan = samples.run("sql", "--format", "csv", f"EXPLAIN {query}").stdout
    assert "pg_checked(" in plan
    assert "pg_checked(pg_checked(" not in plan
