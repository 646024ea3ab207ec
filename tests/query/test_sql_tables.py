"""Tables defined by SQL and data tables: what is refused, failures, the daemon, and every place that a table goes."""

import json
import os
import re
import shutil
import signal
import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

from documented import link_samples, run_script
from lake import BINARY, REPOSITORY, TIMEOUT_SECONDS, Lake, wait_for
from postgres_server import serving
from user_tables import add, listed, page, rows_of

TITLES = "SELECT page_id, title FROM pages"
NUMBERS = "SELECT page_id, CAST(title AS INT) AS n FROM pages"
# It never ends once the lake has a page called `slow`.
ENDLESS = (
    "WITH RECURSIVE t(n) AS (SELECT 1 FROM pages WHERE title = 'slow' UNION ALL SELECT n FROM t) "
    "SELECT count(*) AS n FROM t"
)


SHORT_TIMEOUT = {"PAGELAKE_QUERY_TABLE_TIMEOUT_SECONDS": "3"}


def child_of(pid):
    (child,) = (it for file in Path(f"/proc/{pid}/task").glob("*/children") for it in file.read_text().split())
    return int(child)


def load(lake, number, title):
    lake.move_in(f"{number}.html", page(number, title))
    return lake.run("ingest", lake.inbox)


def values(lake, table, column):
    return sorted(row[column] for row in lake.sql(f"SELECT {column} FROM {table}"))


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT * FROM x", "would depend on itself"),
        ("SELECT * FROM 'teams.csv'", "table add"),
        ("SELECT * FROM of_a_file", "table add"),
        ("SELECT captured_at - captured_at AS gap FROM pages", "the column gap has the type interval"),
        ("SELECT ARRAY[interval '1 day'] AS gaps", "the column gaps"),
        ("SELECT named_struct('a', 1, 'A', 2) AS s", "the column s"),
        ("SELECT time '10:00' AS t", "the column t has the type time"),
        ('SELECT 1 AS a, 2 AS "A"', "two columns are called A"),
        ("SELECT relname FROM pg_class", "system catalog"),
        ("SELECT * FROM information_schema.columns", "system catalog"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("COPY (SELECT 1) TO 'out.csv'", "one SELECT"),
        ("SELECT 1 AS n INTO y", "must not write"),
        ("-- Nothing.", "one SELECT"),
        ("SELECT titel FROM pages", "title"),
        ("SELECT 1 / 0 AS n", "zero"),
    ],
)
def test_a_query_that_cannot_be_a_table_is_refused_with_the_reason(lake, query, cause):
    (lake.folder / "teams.csv").write_text("login\nsample-otter\n")
    (lake.folder / "views").mkdir()
    (lake.folder / "views/of_a_file.sql").write_text("SELECT * FROM 'teams.csv'")
    errors = add(lake, "x.sql", query, status=1).stderr
    assert cause in errors
    assert "x.sql" in errors
    assert cause in lake.run("table", "try", "x.sql", status=1).stderr
    assert listed(lake) == {}


def test_a_cycle_and_dropping_a_table_that_another_reads_are_refused(lake):
    add(lake, "items.toml", '[columns]\nname = { css = "h1" }')
    add(lake, "teams.csv", "name\nKettles\n")
    add(lake, "a.sql", "SELECT name FROM items JOIN teams USING (name)")
    add(lake, "b.sql", "SELECT * FROM a")
    add(lake, "c.sql", "SELECT * FROM b")
    assert "a would depend on itself, through c" in add(lake, "a.sql", "SELECT * FROM c", status=1).stderr
    for table, reader in [("items", "a"), ("teams", "a"), ("b", "c")]:
        assert f"{table} is read by {reader}" in lake.run("table", "drop", table, status=1).stderr
    assert "of another kind" in add(lake, "teams.sql", "SELECT 1 AS n", status=1).stderr
    assert [table["kind"] for table in listed(lake).values()] == ["sql", "sql", "sql", "selectors", "data"]
    for table in ["c", "b", "a", "items", "teams"]:
        lake.run("table", "drop", table)
        assert not (lake.root / table).is_symlink()
    lake.run("verify")


def test_every_reader_gets_the_same_values_of_each_type(lake):
    columns = {
        "CAST(7 AS SMALLINT)": 7,
        "arrow_cast(7, 'UInt64')": 7,
        "CAST(0.5 AS REAL)": 0.5,
        "CAST(1.25 AS NUMERIC(10, 2))": Decimal("1.25"),
        "CAST(1.25 AS NUMERIC(30, 2))": Decimal("1.25"),
        "NULL": None,
        "DATE '2026-01-02'": date(2026, 1, 2),
        "TIMESTAMP '2026-01-02 03:04:05'": datetime.fromisoformat("2026-01-02 03:04:05"),
        "TIMESTAMPTZ '2026-01-02 03:04:05+01'": datetime(2026, 1, 2, 2, 4, 5, tzinfo=UTC),
        "ARRAY['a', NULL]": ["a", None],
        "ARRAY[ARRAY[1], ARRAY[2, 3]]": [[1], [2, 3]],
        "named_struct('a', 1, 'b', url_host('https://x.example/'))": {"a": 1, "b": "x.example"},
        "decode('00ff', 'hex')": b"\0\xff",
    }
    add(lake, "typed.sql", f"SELECT {', '.join(f'{sql} AS c{n}' for n, sql in enumerate(columns))} FROM pages")
    for number in range(3):
        load(lake, number, "A page")
    # These read the files and write them again.
    lake.run("compact")
    lake.run("forget", "--url", "https://shop.example/0")
    folder, expected = lake.root / "typed", [tuple(columns.values())] * 2
    assert [tuple(row.values()) for row in pq.read_table(folder).to_pylist()] == expected
    assert pl.read_parquet(folder).rows() == expected
    assert duckdb.sql(f"FROM '{folder}/*.parquet'").fetchall() == expected
    assert [str(dtype) for dtype in pd.read_parquet(folder).dtypes[:3]] == ["Int32", "Int64", "float32"]
    assert lake.sql("SELECT c3, c9, c11 FROM typed")[0] == {"c3": 1.25, "c9": ["a", None], "c11": expected[0][11]}


def test_nan_is_found_by_a_filter(lake):
    add(lake, "floats.sql", "SELECT * FROM (VALUES (1.0::float8), ('NaN'::float8)) v(x)")
    assert lake.sql("SELECT count(*) AS n FROM floats WHERE x > 5") == [{"n": 1}]


def test_the_lake_keeps_the_views_and_the_comments(lake):
    views = lake.folder / "views"
    views.mkdir()
    (views / "inner_view.sql").write_text(TITLES)
    (views / "outer_view.sql").write_text("SELECT upper(title) AS title FROM inner_view")
    (views / "unused.sql").write_text("SELECT 1")
    text = "-- One row per page.\n--\n-- title: In capitals.\nSELECT * FROM outer_view;\n"
    add(lake, "loud.sql", text)
    shutil.rmtree(views)
    # A later table of a view's name does not change the meaning.
    add(lake, "inner_view.sql", "SELECT 'other' AS title")
    load(lake, 1, "quiet")
    assert values(lake, "loud", "title") == ["QUIET"]
    assert sorted(listed(lake)["loud"]["views"]) == ["inner_view", "outer_view"]
    assert lake.run("table", "list", "loud").stdout == text
    (described,) = json.loads(lake.run("schema", "loud", "--format", "json").stdout)
    assert (described["description"], described["columns"][0]["description"]) == ("One row per page.", "In capitals.")


def test_a_table_runs_only_when_what_it_reads_has_changed_and_now_is_that_time(lake):
    assert "last refresh" in add(lake, "stamp.sql", "SELECT now() AS at, count(*) AS n FROM headings").stderr
    add(lake, "hosts.sql", "SELECT DISTINCT host FROM pages")
    load(lake, 1, "No heading")
    first, hosts = lake.sql("SELECT * FROM stamp"), lake.files("hosts")[0].name
    load(lake, 2, "Nor here")
    lake.run("compact")
    assert lake.sql("SELECT * FROM stamp") == first
    assert lake.files("hosts")[0].name == hosts
    lake.move_in("3.html", page(3, body="<h1>A heading</h1>"))
    lake.run("ingest", lake.inbox)
    (second,) = lake.sql("SELECT * FROM stamp")
    assert (second["n"], second["at"] > first[0]["at"]) == (1, True)


def test_a_table_follows_new_columns_and_new_data_of_the_tables_that_it_reads(lake):
    add(lake, "teams.csv", "login\na\n")
    add(lake, "copy.sql", "SELECT * FROM teams")
    add(lake, "teams.csv", "\ufeffOur teams\n\nLogin;Size\nb;1,5\n")
    assert lake.sql("SELECT * FROM copy") == [{"login": "b", "size": 1.5}]


def test_a_failing_table_keeps_its_rows_and_shows_its_cause_everywhere(lake):
    add(lake, "numbers.sql", NUMBERS)
    add(lake, "titles.sql", TITLES)
    add(lake, "total.sql", "SELECT sum(n) AS n FROM numbers")
    load(lake, 1, "1")
    as_of = listed(lake)["numbers"]["as_of"]
    assert "numbers is failing" in load(lake, 2, "<two>").stderr
    assert (values(lake, "numbers", "n"), lake.count("titles")) == ([1], 2)
    table = listed(lake)["numbers"]
    assert ("<two>" in table["error"], table["as_of"] <= as_of) == (True, True)
    assert re.search(r"<two>.*\n  made from it: total", lake.run("table", "list").stdout)
    assert "numbers is failing" in lake.run("sql", "SELECT * FROM total").stderr
    assert not lake.run("sql", "SELECT * FROM titles").stderr
    assert re.search(r"failing +numbers: .*<two>", lake.run("status").stdout)
    assert json.loads(lake.run("status", "--format", "json").stdout)["tables"]["numbers"]["error"] == table["error"]
    with lake.watch("--ui", "0") as daemon:
        metrics = daemon.get("/metrics")[1]
        assert 'pagelake_table_failing{table="numbers"} 1' in metrics
        assert 'pagelake_table_failing{table="titles"} 0' in metrics
        assert "<two>" in metrics
        assert all("&lt;two&gt;" in daemon.get_web_page(path) for path in ("/", "/tables/total"))
        lake.move_in("3.html", page(3, "3"))
        wait_for(lambda: lake.count("titles") == 3, "the other table")
        lake.run("forget", "--url", "https://shop.example/2")
        assert (values(lake, "numbers", "n"), listed(lake)["numbers"]["error"]) == ([1, 3], None)


def test_forget_empties_a_table_that_fails_and_what_is_made_from_it(lake):
    add(lake, "numbers.sql", NUMBERS)
    add(lake, "total.sql", "SELECT max(n) AS n FROM numbers")
    load(lake, 1, "4711")
    load(lake, 2, "two")
    assert "is empty" in lake.run("forget", "--url", "https://shop.example/1").stderr
    assert (lake.count("numbers"), listed(lake)["numbers"]["as_of"]) == (0, None)
    assert (lake.count("total"), "reads numbers" in listed(lake)["total"]["error"]) == (0, True)


def test_forget_leaves_no_word_of_a_page_in_an_error(lake):
    add(lake, "numbers.sql", NUMBERS)
    load(lake, 1, "private")
    load(lake, 2, "public")
    lake.run("forget", "--url", "https://shop.example/1")
    manifest = (lake.root / "current/manifest.json").read_text()
    assert ("private" in manifest, "public" in manifest) == (False, True)


def test_rows_that_were_computed_before_a_forget_are_never_committed_after_it(lake):
    load(lake, 1, "private")
    (lake.folder / "titles.sql").write_text(TITLES)
    with lake.start("table", "add", "titles.sql", env={"FAILPOINTS": "refresh.computed=1*sleep(3000)"}) as adding:
        wait_for(lambda: any((lake.root / ".staging").glob("*/*")), "the rows")
        lake.run("forget", "--url", "https://shop.example/1")
        assert adding.wait(TIMEOUT_SECONDS) == 0
    assert not any(
        rows_of(version, "titles") for version in lake.root.glob(".versions/*") if (version / "titles").exists()
    )


def test_neither_an_endless_query_nor_its_death_holds_up_the_daemon(lake):
    with lake.watch() as daemon:
        add(lake, "titles.sql", TITLES)
        add(lake, "endless.sql", ENDLESS)
        for number, title in enumerate(["slow", "next"], 1):
            lake.move_in(f"{number}.html", page(number, title))
            wait_for(lambda number=number: lake.count("titles") == number, "the other table")
        os.kill(child_of(daemon.pid), signal.SIGKILL)
        assert "process ended" in wait_for(lambda: listed(lake)["endless"]["error"], "the cause")
        lake.move_in("3.html", page(3))
        wait_for(lambda: lake.count("titles") == 3, "the new process")
        lake.run("table", "drop", "endless")


def test_a_slow_query_holds_up_no_other_table_and_no_other_ingest(lake):
    add(lake, "endless.sql", ENDLESS)
    add(lake, "titles.sql", TITLES)
    add(lake, "total.sql", "SELECT count(*) AS n FROM pages")
    lake.move_in("1.html", page(1, "slow"))
    with lake.start("ingest", lake.inbox, stderr=subprocess.PIPE) as first:
        wait_for(lambda: lake.count("titles") == 1, "the per-page table")
        lake.move_in("2.html", page(2, "private"))
        assert "took too long" in lake.run("ingest", lake.inbox, env=SHORT_TIMEOUT).stderr
        assert lake.sql("SELECT * FROM total") == [{"n": 2}]
        os.kill(child_of(first.pid), signal.SIGKILL)
        assert first.wait(TIMEOUT_SECONDS) == 0
        assert "process ended" in first.stderr.read()
    assert "is empty" in lake.run("forget", "--url", "https://shop.example/2", env=SHORT_TIMEOUT).stderr
    assert values(lake, "titles", "title") == ["slow"]


def test_no_snapshot_or_export_is_made_of_a_table_that_forget_has_not_reached(lake):
    add(lake, "titles.sql", TITLES)
    load(lake, 1, "private")
    forget = ("forget", "--url", "https://shop.example/1")
    lake.run(*forget, env={"FAILPOINTS": "refresh.computed=return(crash)"}, status=1)
    for command in [("snapshot", "create"), ("export", "out")]:
        assert "titles may still hold" in lake.run(*command, status=1).stderr
    lake.run(*forget)
    lake.run("export", "out")
    assert not rows_of(lake.folder / "out", "titles")


def test_the_order_of_loading_changes_no_row(tmp_path):
    def rows(name, numbers):
        lake = Lake(tmp_path / name)
        add(lake, "sums.sql", "SELECT sum(title::float8) AS total, string_agg(title, ' ') AS titles FROM pages")
        for number in numbers:
            load(lake, number, f"0.{number}")
        return lake.sql("SELECT * FROM sums")

    assert rows("up", [1, 2, 3]) == rows("down", [3, 2, 1])


def test_the_settings_may_come_from_a_pipe(lake):
    add(lake, "endless.sql", ENDLESS)
    lake.move_in("1.html", page(1, "slow"))
    command = [BINARY, "--config", "/dev/stdin", "--lake", lake.root, "ingest", lake.inbox]
    settings = b"[query]\ntable_timeout_seconds = 1\n"
    assert b"took too long" in subprocess.check_output(
        command, input=settings, stderr=subprocess.STDOUT, timeout=TIMEOUT_SECONDS
    )


def test_a_daemon_that_stops_leaves_the_tables_current(lake):
    add(lake, "total.sql", "SELECT count(*) AS n FROM pages")
    with lake.watch():
        for number in (1, 2):
            lake.move_in(f"{number}.html", page(number))
            wait_for(lambda number=number: lake.count("pages") == number, "the page")
    assert lake.sql("SELECT * FROM total") == [{"n": 2}]


def test_snapshots_exports_merges_and_postgres_have_the_tables(tmp_path):
    east, west = Lake(tmp_path / "east"), Lake(tmp_path / "west")
    add(east, "teams.csv", "title,team\nPage 1,one\nPage 3,three\n")
    add(east, "named.sql", "SELECT team FROM pages JOIN teams USING (title)")
    add(east, "total.sql", "SELECT count(*) AS n FROM named")
    for lake, number in [(east, 1), (east, 2), (west, 1), (west, 3)]:
        load(lake, number, f"Page {number}")
    east.run("snapshot", "create", "q1")
    east.run("export", tmp_path / "export")
    for folder in (east.root / "snapshots/q1", tmp_path / "export"):
        assert list(rows_of(folder, "total")) == ["(1,)"]
        east.run("verify", "--lake", folder)
    with serving(east) as server, server.connect() as connection:
        assert connection.execute("SELECT team FROM named").fetchall() == [("one",)]

    merged = tmp_path / "merged"
    east.run("merge", west.root, tmp_path / "export", "--output", merged)
    assert (sorted(rows_of(merged, "named")), list(rows_of(merged, "total"))) == (["('one',)", "('three',)"], ["(2,)"])
    east.run("forget", "--lake", merged, "--url", "https://shop.example/1")
    assert (list(rows_of(merged, "named")), list(rows_of(merged, "total"))) == (["('three',)"], ["(1,)"])
    east.run("verify", "--lake", merged)
    for name, text in [("total.sql", "SELECT 1 AS n"), ("teams.csv", "title,team\nPage 1,other\n")]:
        add(west, name, text)
        errors = east.run("merge", east.root, west.root, "--output", tmp_path / "no", status=1).stderr
        assert f"different definitions of the table {name[:-4]}" in errors
        west.run("table", "drop", name[:-4])


@pytest.mark.parametrize("command", ["repair", "rebuild"])
def test_a_damaged_table_is_computed_again(lake, command):
    add(lake, "titles.sql", TITLES)
    load(lake, 1, "one")
    load(lake, 2, "two")
    lake.files("titles")[0].write_bytes(b"damage")
    lake.run("verify", status=1)
    lake.run(command)
    assert values(lake, "titles", "title") == ["one", "two"]
    lake.run("verify")


def test_repair_says_that_a_data_table_is_lost(lake):
    add(lake, "teams.csv", "login\na\n")
    lake.files("teams")[0].write_bytes(b"damage")
    assert "teams is emptied" in lake.run("repair").stdout
    assert "add it again" in listed(lake)["teams"]["error"]
    add(lake, "teams.csv", "login\na\n")
    assert listed(lake)["teams"]["error"] is None


def test_try_shows_rows_and_types_and_writes_nothing(lake):
    (lake.folder / "teams.csv").write_text("Login;Size\na;1\n")
    assert re.search(r"size +\| int64", lake.run("table", "try", "teams.csv").stdout)
    assert not lake.root.exists()
    load(lake, 1, "one")
    (lake.folder / "titles.sql").write_text(TITLES)
    version, tried = (lake.root / "current").readlink(), lake.run("table", "try", "titles.sql")
    assert ("| one" in tried.stdout, "pages that change" in tried.stderr) == (True, True)
    assert (lake.root / "current").readlink() == version


def test_the_readme_turns_pages_into_price_drops(tmp_path):
    readme = (REPOSITORY / "README.md").read_text()
    (script,) = (block for block in re.findall(r"```sh\n(.*?)```", readme, re.DOTALL) if "price_drops" in block)
    assert len(script.splitlines()) < 10
    link_samples(tmp_path)
    output = run_script(f"{script.rstrip()} | head -1", tmp_path)
    assert json.loads(output.splitlines()[-1]) == {"name": "Copper kettle", "was": 1349, "price": 1249}

    # Records without a time share that of their file.
    html = "<html><li class=product><h2>Mug</h2><b class=price>{}</b></html>"
    prices = [("mug", 30), ("mug", 20), ("large-mug", 50), ("mug", 25), ("mug", 20)]
    records = (
        json.dumps({"url": f"https://shop.example/{path}", "html": html.format(price)}) for path, price in prices
    )
    lake = Lake(tmp_path)
    lake.move_in("crawl.jsonl", "\n".join(records) + "\n")
    lake.run("ingest", lake.inbox)
    drops = lake.sql("SELECT was, price FROM price_drops WHERE name = 'Mug' ORDER BY was")
    assert drops == [{"was": 25, "price": 20}, {"was": 30, "price": 20}]
