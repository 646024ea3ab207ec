"""The Postgres server only reads, only from the lake, and only for those whom it should let in."""

import socket
import subprocess
from contextlib import suppress

import psycopg
import pytest

from lake import SAMPLES, TIMEOUT_SECONDS, Lake, wait_for
from postgres_server import serving, value

COUNT = "SELECT count(*) FROM pages"
PASSWORD = "kettle on the hob"
READ_ONLY, NO_TABLE, NOT_ALLOWED = "25006", "42P01", "42501"
REFUSED = {
    "COPY pages TO '{folder}/out.csv'": READ_ONLY,
    "COPY (SELECT 1) TO '{folder}/out.parquet'": READ_ONLY,
    "CREATE EXTERNAL TABLE outside STORED AS CSV LOCATION '{folder}/outside.csv'": READ_ONLY,
    "CREATE EXTERNAL TABLE outside (url TEXT) STORED AS PARQUET LOCATION '{folder}/lake/pages'": READ_ONLY,
    "SELECT * FROM '{folder}/outside.csv'": "42501",
    "SELECT * FROM 'file://{folder}/outside.csv'": "42501",
    "SELECT * INTO copied FROM pages": READ_ONLY,
    "INSERT INTO pages SELECT * FROM pages": READ_ONLY,
    "DELETE FROM pages": READ_ONLY,
    "CREATE TABLE copied AS SELECT * FROM pages": READ_ONLY,
    "CREATE VIEW copied AS SELECT * FROM pages": READ_ONLY,
    "DROP TABLE pages": READ_ONLY,
    "EXPLAIN ANALYZE INSERT INTO pages SELECT * FROM pages": READ_ONLY,
    "EXPLAIN ANALYZE COPY pages TO '{folder}/out.csv'": READ_ONLY,
    "EXPLAIN ANALYZE SELECT * INTO copied FROM pages": READ_ONLY,
    "SET datafusion.runtime.temp_directory = '{folder}/spill'": NOT_ALLOWED,
    "SET datafusion.execution.batch_size TO 1": NOT_ALLOWED,
    "DECLARE rows CURSOR FOR SELECT * FROM pages": READ_ONLY,
}


@pytest.fixture(scope="module")
def one_page(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("one_page"))
    lake.run("ingest", SAMPLES / "almanac-kettles.txt")
    return lake


@pytest.fixture(scope="module")
def connection(one_page):
    (one_page.folder / "outside.csv").write_text("word\nprivate\n")
    with serving(one_page) as server, server.connect() as connection:
        yield connection


def make_certificate(folder):
    """The settings for a new self-signed certificate and its key."""
    folder.mkdir(exist_ok=True)
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        " -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 -out cert.pem -keyout key.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True, timeout=TIMEOUT_SECONDS)
    return {"PAGELAKE_POSTGRES_TLS_CERT": f"{folder}/cert.pem", "PAGELAKE_POSTGRES_TLS_KEY": f"{folder}/key.pem"}


# psycopg sends an unprepared statement without parameters by the simple protocol.
@pytest.mark.parametrize("prepare", [False, True], ids=["simple", "extended"])
@pytest.mark.parametrize(("statement", "code"), REFUSED.items())
def test_a_statement_is_refused_and_leaves_no_trace(one_page, connection, statement, code, prepare):
    files = set(one_page.folder.rglob("*"))
    with pytest.raises(psycopg.DatabaseError) as refusal:
        connection.execute(statement.format(folder=one_page.folder), prepare=prepare)
    assert value(connection, COUNT, prepare=False) == 1
    assert set(one_page.folder.rglob("*")) == files
    assert refusal.value.sqlstate == code, refusal.value


@pytest.mark.parametrize("source", ["variable", "file"])
def test_only_the_password_lets_a_client_in(one_page, tmp_path, source):
    file = tmp_path / "password"
    file.write_text(f"{PASSWORD}\n" if source == "file" else "beaten\n")
    env = {"PAGELAKE_POSTGRES_PASSWORD_FILE": str(file)}
    if source == "variable":
        env["PAGELAKE_POSTGRES_PASSWORD"] = PASSWORD
    with serving(one_page, env) as server:
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            server.connect(password="beaten")
        with pytest.raises(psycopg.OperationalError, match="no password supplied"):
            server.connect(password="", passfile=tmp_path / "absent")
        with server.connect(password=PASSWORD, require_auth="scram-sha-256") as connection:
            assert value(connection, COUNT) == 1
        assert server.psql(COUNT, password=PASSWORD) == [["1"]]


@pytest.mark.parametrize("command", ["serve", "watch"])
def test_an_open_address_needs_a_password(one_page, command):
    # The port is taken, so an attempt to bind would show as another error, and would open nothing.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = one_page.run(command, "--postgres", f"0.0.0.0:{taken.getsockname()[1]}", status=2)
    assert "password" in result.stderr


def test_with_a_certificate_every_client_must_use_tls(one_page, tmp_path):
    env = make_certificate(tmp_path) | {"PAGELAKE_POSTGRES_PASSWORD": PASSWORD}
    verified = {"sslmode": "verify-full", "sslrootcert": str(tmp_path / "cert.pem"), "password": PASSWORD}
    with serving(one_page, env) as server:
        with pytest.raises(psycopg.OperationalError, match="needs TLS"):
            server.connect(sslmode="disable", password=PASSWORD)
        with server.connect(**verified) as connection:
            assert value(connection, COUNT) == 1
        assert server.psql(COUNT, **verified) == [["1"]]


@pytest.mark.parametrize(
    ("setting", "file"),
    [("CERT", "prose.pem"), ("CERT", "absent.pem"), ("KEY", "prose.pem"), ("KEY", "other/key.pem"), ("KEY", "")],
)
def test_a_bad_certificate_or_key_stops_the_start(one_page, tmp_path, setting, file):
    (tmp_path / "prose.pem").write_text("Nothing in PEM.\n")
    make_certificate(tmp_path / "other")
    env = make_certificate(tmp_path) | {f"PAGELAKE_POSTGRES_TLS_{setting}": file and str(tmp_path / file)}
    stderr = one_page.run("serve", "--postgres", "0", status=2, env=env).stderr
    assert "serving Postgres" not in stderr
    assert (file or "tls_key") in stderr


def test_a_client_past_the_limit_is_turned_away_until_another_leaves(one_page):
    with serving(one_page, {"PAGELAKE_POSTGRES_MAX_CONNECTIONS": "2"}) as server, server.connect() as first:
        with server.connect(), pytest.raises(psycopg.OperationalError, match="max_connections"):
            server.connect()

        def count_on_a_new_connection():
            with suppress(psycopg.OperationalError), server.connect() as connection:
                return value(connection, COUNT)

        assert wait_for(count_on_a_new_connection, "the seat to come free") == value(first, COUNT) == 1
