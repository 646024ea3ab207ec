"""Starts a temporary PostgreSQL server, empty or with the same rows as a lake."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

import pyarrow as pa

from lake import REPOSITORY, TABLES, TIMEOUT_SECONDS, wait_for
from postgres_server import Server

VIEW_FILES = ("schemas/views/*.sql", "pipeline/normalize/*/views/*.sql")
VIEWS = sorted(path.stem for path in chain(*map(REPOSITORY.glob, VIEW_FILES)))
# The C collation orders text by its bytes, as pagelake does, and C.UTF-8 knows the case of letters beyond ASCII.
INITDB_FLAGS = ("--encoding=UTF8", "--locale=C", "--lc-ctype=C.UTF-8", "--auth=trust", "--no-sync")
SETTINGS = ("listen_addresses=127.0.0.1", "unix_socket_directories=", "timezone=UTC", "fsync=off", "jit=off")
TYPES = {
    pa.bool_(): "boolean",
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.float64(): "double precision",
    pa.date32(): "date",
    pa.string(): "text",
    pa.large_string(): "text",
    pa.string_view(): "text",
}


@contextmanager
def real_postgres(lake, names=(*TABLES, *VIEWS)):
    """A PostgreSQL server on loopback, with a plain table for each of the lake's tables and views in `names`."""
    with empty_postgres() as server:
        with server.connect() as connection:
            for name in names:
                _load(connection, name, _read(lake, name))
            connection.execute("ANALYZE")
        yield server


@contextmanager
def empty_postgres():
    """A PostgreSQL server on loopback, with no tables."""
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder, _running(Path(folder)) as server:
        yield server


def rows_of(table):
    """An Arrow table's rows as tuples, which unlike dicts keep columns that share a name."""
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


@contextmanager
def _running(folder):
    programs = _programs()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    how = {"cwd": folder, "env": inherited, "stderr": subprocess.STDOUT, "text": True}
    if os.geteuid() == 0:
        # PostgreSQL refuses to run as root.
        shutil.chown(folder, "postgres", "postgres")
        how |= {"user": "postgres", "group": "postgres", "extra_groups": []}

    # The user and the database have the names that `Server` connects with.
    initdb = [programs / "initdb", *INITDB_FLAGS, "--username=analyst", "data"]
    create = [programs / "postgres", "--single", "-D", "data", "-c", "fsync=off", "-c", "exit_on_error=on", "postgres"]
    for command, script in ((initdb, ""), (create, "CREATE DATABASE pagelake\n")):
        result = subprocess.run(
            command, input=script, stdout=subprocess.PIPE, timeout=TIMEOUT_SECONDS, check=False, **how
        )
        assert result.returncode == 0, result.stdout

    port = _free_port()
    server = Server(f"127.0.0.1:{port}")
    log = folder / "server.log"
    command = [programs / "postgres", "-D", "data", f"--port={port}", *(f"--{setting}" for setting in SETTINGS)]
    with log.open("w") as output, subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, **how) as process:

        def is_ready():
            assert process.poll() is None, f"PostgreSQL ended:\n{log.read_text()}"
            return "ready to accept connections" in log.read_text()

        try:
            wait_for(is_ready, "PostgreSQL to listen")
            yield server
        finally:
            # SIGINT is the fast shutdown, which does not wait for clients to leave.
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(TIMEOUT_SECONDS)
            process.kill()


def _programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    on_path = shutil.which("initdb")
    initdb = Path(on_path) if on_path else max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert initdb, "PostgreSQL's server is missing: install the package `postgresql`, or put initdb on the PATH"
    return initdb.resolve().parent


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _read(lake, name):
    path = lake.folder / f"{name}.arrow"
    lake.run("sql", "--output", path, f"SELECT * FROM {name}")
    return pa.ipc.open_file(path.read_bytes()).read_all()


def _load(connection, name, table):
    columns = ", ".join(f'"{field.name}" {_postgres_type(field.type)}' for field in table.schema)
    connection.execute(f"CREATE TABLE {name} ({columns})")
    with connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
        for row in rows_of(table):
            copy.write_row(row)


def _postgres_type(arrow_type):
    if pa.types.is_list(arrow_type):
        return f"{_postgres_type(arrow_type.value_type)}[]"
    if pa.types.is_timestamp(arrow_type):
        return "timestamptz" if arrow_type.tz else "timestamp"
    return TYPES[arrow_type]
