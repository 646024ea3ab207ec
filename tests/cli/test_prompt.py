"""The SQL prompt and the progress bar, on a real pseudo-terminal."""

import os
import re
from contextlib import contextmanager

import pexpect
import pytest

from lake import BINARY, SAMPLES, TABLES, TIMEOUT_SECONDS

COLUMNS = 80
UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"
# The line editor turns bracketed paste on when it starts to read a line, and off when it has one.
READING, READ = "\x1b[?2004h", "\x1b[?2004l"
TIMING = re.compile(r"1 row in \d+\.\d+ s")


@contextmanager
def terminal(lake, *args):
    """A command on a terminal, which must end well."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("PAGELAKE_")}
    env |= {"TERM": "xterm", "XDG_STATE_HOME": str(lake.folder / "state")}
    with pexpect.spawn(
        str(BINARY),
        ["--lake", str(lake.root), *args],
        cwd=lake.folder,
        env=env,
        dimensions=(24, COLUMNS),
        encoding="utf-8",
        timeout=TIMEOUT_SECONDS,
    ) as child:
        yield child
        child.expect(pexpect.EOF)
    assert child.exitstatus == 0


@contextmanager
def prompt(lake):
    with terminal(lake, "sql") as child:
        child.expect_exact(READING)
        yield child
        child.send(CTRL_D)


def enter(child, keys):
    """Types a line, and returns what is printed in answer, without the echo."""
    child.send(f"{keys}\r")
    child.expect_exact(READ)
    child.expect_exact(READING)
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", child.before)


@pytest.fixture
def lake(lake):
    lake.run("ingest", SAMPLES / "almanac-kettles.txt")
    return lake


def test_a_statement_runs_at_its_semicolon(lake):
    with prompt(lake) as child:
        assert enter(child, "SELECT title || ';'").strip() == ""
        child.expect_exact("-> ")
        assert "Why kettles sing" in enter(child, "FROM pages;")


def test_history_outlasts_a_run(lake):
    with prompt(lake) as child:
        enter(child, "SELECT title")
        enter(child, "FROM pages;")
    with prompt(lake) as child:
        assert "Why kettles sing" in enter(child, UP)


@pytest.mark.parametrize(
    "keys",
    ["SELECT description FROM pages LEFT JOIN page_l\t USING (page_id);", "SELECT descr\t FROM pages;"],
    ids=["table", "column"],
)
def test_tab_completes_a_name(lake, keys):
    with prompt(lake) as child:
        assert "Fictional sample" in enter(child, keys)


def test_backslash_d_lists_and_describes(lake):
    with prompt(lake) as child:
        assert set(enter(child, r"\d").split()) >= {*TABLES, "pr_facts"}
        described = set(enter(child, r"\d pages").split())
    assert described >= {column["column_name"] for column in lake.sql("DESCRIBE pages")}
    assert "merged_by" not in described


def test_timing_shows_until_it_is_turned_off(lake):
    with prompt(lake) as child:
        assert TIMING.search(enter(child, "SELECT 6 * 7;"))
        enter(child, r"\timing")
        answer = enter(child, "SELECT 6 * 7;")
    assert "42" in answer
    assert not TIMING.search(answer)


def test_ctrl_c_cancels_the_query_and_not_the_prompt(lake):
    with prompt(lake) as child:
        # The first statement's answer shows that the line has begun to run.
        child.send("SELECT 111 * 111; SELECT sum(value % 7) FROM generate_series(1, 1000000000000000);\r")
        child.expect_exact("12321")
        child.send(CTRL_C)
        child.expect_exact("cancelled")
        child.expect_exact(READING)
        assert "Why kettles sing" in enter(child, "SELECT title FROM pages;")


@pytest.mark.parametrize("columns", ["url, title, description, repeat('x', 300) AS filler", "*"])
def test_a_wide_table_fits_the_terminal(lake, columns):
    with prompt(lake) as child:
        answer = enter(child, f"SELECT {columns} FROM pages;")
    assert "https" in answer
    assert max(map(len, answer.splitlines())) <= COLUMNS, answer


def test_each_query_reads_the_newest_version(lake):
    query = "SELECT concat(count(*), ' so far') AS pages FROM pages;"
    with prompt(lake) as child:
        assert "1 so far" in enter(child, query)
        lake.run("ingest", SAMPLES / "almanac-tides.txt")
        assert "2 so far" in enter(child, query)


def test_ingest_shows_a_progress_bar(lake):
    with terminal(lake, "ingest", str(SAMPLES)) as child:
        child.expect(r"\[[=> ]+\] +\d+%")
        child.expect(r"\d+ loaded")
