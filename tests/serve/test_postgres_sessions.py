"""A session's settings are honoured or refused, and its transactions behave as Postgres's do."""

import os
import socket
from datetime import UTC, date, datetime

import psycopg
import pytest
from psycopg import errors
from psycopg.pq import TransactionStatus

from lake import SAMPLES, TIMEOUT_SECONDS, wait_for
from postgres_server import serving, value, watching

COUNT = "SELECT count(*) FROM pages"
ENDLESS = "SELECT sum(value % 7) FROM generate_series(1, 1000000000000000) AS numbers(value)"
# It was captured at 22:59:44 UTC on 21 September 2026, which is the next morning in Tokyo.
ONE_PULL_REQUEST = "FROM pull_requests WHERE repo = 'fictional-labs/moon-ferry' AND number = 101"
HOURS = {"UTC": 22, "Asia/Tokyo": 7, "America/New_York": 18}


# At a threshold of 0, psycopg prepares every statement; without one, it uses the simple protocol.
@pytest.fixture(params=[None, 0], ids=["simple", "extended"])
def connection(request, server):
    with server.connect(prepare_threshold=request.param) as connection:
        yield connection


def zone(connection):
    """The session's time zone. SHOW, `current_setting`, the driver's copy and a query must agree on it."""
    name = value(connection, "SHOW timezone")
    assert value(connection, "SELECT current_setting('TimeZone')") == name
    assert connection.info.parameter_status("TimeZone") == name
    assert value(connection, f"SELECT extract(hour FROM captured_at) {ONE_PULL_REQUEST}") == HOURS[name]
    return name


@pytest.mark.parametrize("statement", ["SET TIME ZONE", "SET timezone =", "SET SESSION TimeZone TO"])
def test_each_spelling_sets_the_time_zone(connection, statement):
    assert zone(connection) == "UTC"
    connection.execute(f"{statement} 'Asia/Tokyo'")
    assert zone(connection) == "Asia/Tokyo"


def test_the_time_zone_changes_days_and_texts_but_not_instants(connection):
    connection.execute("SET TIME ZONE 'Asia/Tokyo'")
    expected = {
        "captured_at": datetime(2026, 9, 21, 22, 59, 44, tzinfo=UTC),
        "captured_at::date": date(2026, 9, 22),
        "date_trunc('day', captured_at)": datetime(2026, 9, 21, 15, tzinfo=UTC),
        "to_char(captured_at, 'YYYY-MM-DD HH24:MI')": "2026-09-22 07:59",
        "captured_at = '2026-09-22 07:59:44'": True,
    }
    assert {cell: value(connection, f"SELECT {cell} {ONE_PULL_REQUEST}") for cell in expected} == expected
    sent = connection.execute(f"SELECT captured_at {ONE_PULL_REQUEST}").pgresult.get_value(0, 0)
    assert sent == b"2026-09-22 07:59:44+09"


def test_a_session_timeout_ends_a_query(connection):
    connection.execute("SET SESSION statement_timeout = '200ms'")
    with pytest.raises(errors.QueryCanceled, match="timeout"):
        connection.execute(ENDLESS)
    connection.execute("SET SESSION statement_timeout TO DEFAULT")
    assert value(connection, "SHOW statement_timeout") == "0"


@pytest.mark.parametrize(
    ("statement", "end", "afterwards"),
    [
        ("SET LOCAL", "COMMIT", "America/New_York"),
        ("SET LOCAL", "ROLLBACK", "America/New_York"),
        ("SET", "COMMIT", "Asia/Tokyo"),
        ("SET", "ROLLBACK", "America/New_York"),
    ],
)
def test_only_a_committed_set_outlasts_its_transaction(connection, statement, end, afterwards):
    connection.execute("SET TIME ZONE 'America/New_York'")
    connection.execute("BEGIN")
    connection.execute(f"{statement} TIME ZONE 'Asia/Tokyo'")
    assert zone(connection) == "Asia/Tokyo"
    connection.execute(end)
    assert zone(connection) == afterwards


@pytest.mark.parametrize(
    ("statement", "timeout"),
    [("RESET timezone", "77s"), ("SET TIME ZONE DEFAULT", "77s"), ("RESET ALL", "0"), ("DISCARD ALL", "0")],
)
def test_a_reset_goes_back_to_the_default(connection, statement, timeout):
    connection.execute("SET TIME ZONE 'Asia/Tokyo'")
    connection.execute("SET statement_timeout = 77000")
    connection.execute(statement)
    assert (zone(connection), value(connection, "SHOW statement_timeout")) == ("UTC", timeout)


def test_options_at_the_start_become_the_defaults(server):
    with server.connect(options="-c timezone=Asia/Tokyo -c statement_timeout=77s") as connection:
        assert zone(connection) == "Asia/Tokyo"
        connection.execute("SET TIME ZONE 'UTC'")
        connection.execute("RESET ALL")
        assert (zone(connection), value(connection, "SHOW statement_timeout")) == ("Asia/Tokyo", "77s")


@pytest.mark.parametrize(("name", "setting"), [("timezone", "Moon/Crater"), ("kettle", "on")])
def test_a_bad_option_at_the_start_is_refused(server, name, setting):
    with pytest.raises(psycopg.OperationalError, match=f"{name}|{setting}"):
        server.connect(options=f"-c {name}={setting}")


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("SET DateStyle = 'German'", "22023"),
        ("SET search_path = elsewhere", "22023"),
        ("SET TIME ZONE 'Moon/Crater'", "22023"),
        ("SET statement_timeout = 'soon'", "22023"),
        ("SET kettle = 'on'", "42704"),
        ("SHOW kettle", "42704"),
        ("SET ROLE someone", "0A000"),
    ],
)
def test_a_setting_that_would_not_be_honoured_is_refused(connection, statement, code):
    def settings():
        names = ("DateStyle", "search_path", "TimeZone", "statement_timeout")
        return [value(connection, f"SHOW {name}") for name in names]

    before = settings()
    with pytest.raises(psycopg.DatabaseError) as refusal:
        connection.execute(statement)
    assert refusal.value.sqlstate == code, refusal.value
    assert settings() == before


def abort(connection):
    with pytest.raises(errors.UndefinedTable):
        connection.execute("SELECT * FROM absent")
    assert connection.info.transaction_status == TransactionStatus.INERROR


@pytest.mark.parametrize("end", ["ROLLBACK", "COMMIT"])
def test_an_error_aborts_the_transaction_until_it_ends(connection, end):
    connection.execute("BEGIN")
    connection.execute("SET TIME ZONE 'Asia/Tokyo'")
    abort(connection)
    for statement in ("SELECT 1", "SHOW timezone", "SET TIME ZONE 'UTC'", "SAVEPOINT late"):
        with pytest.raises(errors.InFailedSqlTransaction):
            connection.execute(statement)
    assert connection.execute(end).statusmessage == "ROLLBACK"
    assert connection.info.transaction_status == TransactionStatus.IDLE
    assert zone(connection) == "UTC"


def test_a_savepoint_recovers_the_transaction_and_its_settings(connection):
    connection.execute("BEGIN")
    connection.execute("SET TIME ZONE 'Asia/Tokyo'")
    connection.execute("SAVEPOINT safe")
    for _ in range(2):
        connection.execute("SET TIME ZONE 'America/New_York'")
        abort(connection)
        connection.execute("ROLLBACK TO SAVEPOINT safe")
        assert connection.info.transaction_status == TransactionStatus.INTRANS
        assert zone(connection) == "Asia/Tokyo"
    assert connection.execute("COMMIT").statusmessage == "COMMIT"


@pytest.mark.parametrize("name", ["unknown", "released"])
@pytest.mark.parametrize("statement", ["ROLLBACK TO SAVEPOINT", "RELEASE SAVEPOINT"])
def test_a_savepoint_must_exist(connection, statement, name):
    connection.execute("BEGIN")
    connection.execute("SAVEPOINT released")
    connection.execute("RELEASE SAVEPOINT released")
    with pytest.raises(errors.InvalidSavepointSpecification):
        connection.execute(f"{statement} {name}")
    assert connection.info.transaction_status == TransactionStatus.INERROR


@pytest.mark.parametrize("prepare", [False, True], ids=["plain", "prepared"])
@pytest.mark.parametrize(("level", "count"), [("READ COMMITTED", 2), ("REPEATABLE READ", 1), ("SERIALIZABLE", 1)])
def test_the_isolation_level_decides_whether_a_transaction_keeps_its_version(lake, level, count, prepare):
    lake.run("ingest", SAMPLES / "almanac-kettles.txt")
    with serving(lake) as server, server.connect() as connection, server.connect() as other:
        connection.execute(f"BEGIN ISOLATION LEVEL {level}")
        assert value(connection, COUNT, prepare=prepare) == 1
        lake.run("ingest", SAMPLES / "almanac-tides.txt")
        assert value(other, COUNT) == 2
        assert value(connection, COUNT, prepare=prepare) == count
        assert value(connection, "SELECT count(DISTINCT page_id) FROM links") == count
        connection.execute("COMMIT")
        assert value(connection, COUNT, prepare=prepare) == 2


@pytest.mark.parametrize("prepare", [False, True], ids=["plain", "prepared"])
@pytest.mark.parametrize("start", [serving, watching], ids=["serve", "watch"])
def test_an_open_connection_follows_the_view_files(lake, start, prepare):
    lake.run("ingest", SAMPLES / "almanac-kettles.txt")
    file = lake.folder / "views/mine.sql"
    with start(lake) as server, server.connect() as connection:

        def answer():
            try:
                return value(connection, "SELECT n FROM mine", prepare=prepare)
            except errors.UndefinedTable:
                return None

        def is_listed():
            return value(connection, "SELECT count(*) FROM information_schema.tables WHERE table_name = 'mine'") == 1

        assert answer() is None
        file.parent.mkdir()
        file.write_text("SELECT count(*) + 10 AS n FROM pages")
        wait_for(lambda: answer() == 11, "the new view")
        assert is_listed()
        # The edit keeps the file's size.
        file.write_text("SELECT count(*) + 20 AS n FROM pages")
        wait_for(lambda: answer() == 21, "the edited view")
        file.unlink()
        wait_for(lambda: answer() is None, "the view to go")
        assert not is_listed()


def test_an_error_undoes_a_setting_that_was_sent_with_it(server):
    with server.connect() as connection:
        with pytest.raises(psycopg.errors.DivisionByZero):
            connection.execute("SET TIME ZONE 'Asia/Tokyo'; SELECT 1 / 0")
        assert value(connection, "SHOW timezone") == "UTC"


@pytest.mark.parametrize("encoding", ["LATIN1", "WIN1252", "SJIS"])
def test_an_encoding_that_would_not_be_honoured_is_refused_at_the_start(server, encoding):
    with pytest.raises(psycopg.OperationalError, match=f"client_encoding = {encoding}"):
        server.connect(client_encoding=encoding)


@pytest.mark.parametrize("encoding", ["UTF8", "utf-8", "SQL_ASCII"])
def test_an_encoding_that_needs_no_conversion_is_accepted(server, encoding):
    assert server.psql("SELECT chr(233)", client_encoding=encoding) == [["é"]]


@pytest.mark.parametrize(
    "edited",
    [
        "SELECT 2 AS b, 1 AS a",
        "SELECT 1 AS a, 2 AS c",
        "SELECT 1.5 AS a, 2 AS b",
        "SELECT '1' AS a, 2 AS b",
        "SELECT 1 AS a",
    ],
)
@pytest.mark.parametrize("described", ["statement", "first portal"])
def test_a_prepared_statement_never_gives_values_under_old_columns(server, samples, edited, described):
    file = samples.folder / "views/mine.sql"
    file.parent.mkdir(exist_ok=True)
    file.write_text("SELECT 1 AS a, 2 AS b")
    with server.connect() as connection:
        # libpq has each portal described, so these messages are written out.
        client = socket.socket(fileno=os.dup(connection.fileno()))
        client.settimeout(TIMEOUT_SECONDS)

        def exchange(*messages):
            for kind, body in (*messages, (b"S", b"")):
                client.sendall(kind + (len(body) + 4).to_bytes(4) + body)
            answers = {}
            with client.makefile("rb") as stream:
                while (kind := stream.read(1)) not in (b"Z", b""):
                    answers[kind] = stream.read(int.from_bytes(stream.read(4)) - 4)
                stream.read(5)
            return answers

        with client:
            bind, execute = (b"B", b"\0mine\0" + bytes(6)), (b"E", bytes(5))
            describe = [(b"D", b"Smine\0"), bind] if described == "statement" else [bind, (b"D", b"P\0")]
            assert b"D" in exchange((b"P", b"mine\0SELECT * FROM mine\0\0\0"), *describe, execute)
            file.write_text("SELECT 3 AS a, 4 AS b")
            assert exchange(bind, execute)[b"D"].endswith(b"4")
            file.write_text(edited)
            answers = exchange(bind, execute)
            assert b"D" not in answers
            assert b"C0A000\0" in answers[b"E"]
