"""Starts pagelake's Postgres server, and connects real clients to it."""

import json
import os
import subprocess
from contextlib import contextmanager

import psycopg

from lake import TIMEOUT_SECONDS, wait_for

# Postgres's short name and its standard name for each type that `pagelake schema` shows.
POSTGRES_TYPES = {
    "boolean": ("bool", "boolean"),
    "date": ("date", "date"),
    "float64": ("float8", "double precision"),
    "int32": ("int4", "integer"),
    "int64": ("int8", "bigint"),
    "list<string>": ("_text", "text[]"),
    "string": ("text", "text"),
    "timestamp": ("timestamptz", "timestamp with time zone"),
}


class Server:
    """A server on loopback. `options` are always libpq's, such as `password` or `sslmode`."""

    def __init__(self, address):
        host, port = address.rsplit(":", 1)
        assert host == "127.0.0.1", "a port alone means loopback"
        self._options = {"host": host, "hostaddr": host, "port": port, "user": "analyst", "dbname": "pagelake"}
        self.host, self.port = host, int(port)
        self.url = f"postgresql://analyst@{address}/pagelake"

    def connect(self, autocommit=True, **options):
        return psycopg.connect(autocommit=autocommit, connect_timeout=TIMEOUT_SECONDS, **self._options, **options)

    def psql(self, command, **options):
        """What psql prints for a command that must succeed, as rows of cells."""
        target = psycopg.conninfo.make_conninfo(**self._options, **options)
        result = subprocess.run(
            ["psql", "--no-psqlrc", "--no-password", "--no-align", "--tuples-only", "--command", command, target],
            env={name: value for name, value in os.environ.items() if not name.startswith("PG")},
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        assert (result.returncode, result.stderr) == (0, ""), result.stderr
        return [line.split("|") for line in result.stdout.splitlines()]


@contextmanager
def watching(lake, env=None):
    """The server of a daemon on the lake's inbox."""
    with lake.watch("--postgres", "0", env=env) as daemon:
        yield Server(daemon.wait_for_log("serving Postgres")["address"])


@contextmanager
def serving(lake, env=None):
    """The server of `pagelake serve`, which leaves the lake free for other commands to write."""
    log = lake.folder / "serve.log"
    env = {"PAGELAKE_LOG_FORMAT": "json"} | (env or {})
    with log.open("w") as stderr, lake.start("serve", "--postgres", "0", env=env, stderr=stderr) as process:

        def address():
            assert process.poll() is None, f"the server ended:\n{log.read_text()}"
            entries = map(json.loads, log.read_text().split("\n")[:-1])
            return next((entry["address"] for entry in entries if "serving Postgres" in entry["message"]), None)

        yield Server(wait_for(address, "the server to listen"))


def described(lake):
    """The tables and views that `pagelake schema` shows, by name. `key` lists the names of the key's columns."""
    return {
        relation["name"]: relation | {"key": [column["name"] for column in relation["columns"] if column["is_key"]]}
        for relation in json.loads(lake.run("schema", "--format", "json").stdout)
    }


def value(connection, query, parameters=None, **how):
    """The one value that a query gives."""
    [(result,)] = connection.execute(query, parameters, **how).fetchall()
    return result
