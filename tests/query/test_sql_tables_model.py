"""Loads, recaptures, forgets, redefines and kills at random. DuckDB checks each table against its query."""

import json
import os
import re
import subprocess
import time
from random import Random

import pytest

from lake import TIMEOUT_SECONDS, wait_for
from tools.fiction.corpus import dump_text
from user_tables import duckdb_rows, listed, page, rows_of

SEEDS, STEPS = (range(40), 60) if os.environ.get("FULL_SIZE") else (range(3), 25)
NAMES = ("a", "b", "c", "d")
# Each gives the columns `page_id`, `k` and `n`, or at least the last two. `{t}` is another of the tables.
QUERIES = (
    "SELECT page_id, title AS k, n_links AS n FROM pages",
    "SELECT url AS k, n_meta AS n FROM pages WHERE n_links % 2 = 0",
    "SELECT page_id, min(host) AS k, count(*) AS n FROM links GROUP BY page_id",
    "SELECT p.page_id, p.title AS k, e.position AS n FROM pull_requests p JOIN pr_events e ON e.page_id = p.page_id",
    "SELECT title AS k, n_links AS n FROM pages p WHERE page_id NOT IN (SELECT page_id FROM pull_requests)",
    "SELECT page_id, t.team AS k, p.n_links AS n FROM pages p LEFT JOIN teams t ON t.rest = p.n_links % 3",
    "SELECT page_id, name AS k, position AS n FROM items",
    "SELECT host AS k, count(*) AS n FROM pages GROUP BY host",
    "SELECT url AS k, count(*) AS n FROM fetches GROUP BY url",
    "SELECT page_id, title AS k, CASE WHEN title = 'poison' THEN CAST(title AS INT) ELSE 0 END AS n FROM pages",
    "SELECT max(title) AS k, max(CASE WHEN title = 'poison' THEN CAST(title AS INT) ELSE 0 END) AS n FROM pages",
    "SELECT * FROM {t} WHERE n < 100",
    "SELECT page_id, x.k, p.n_links AS n FROM {t} x JOIN pages p USING (page_id)",
    "SELECT k, count(*) AS n FROM {t} GROUP BY k",
)
CRASHES = ("refresh.computed", "commit.link", "commit.sync", "commit.rename", "commit.done", "stage.finish")


class Run:
    def __init__(self, lake, seed):
        self.lake, self.rng, self.files = lake, Random(seed), 0
        # Old versions stay, for the checks of `as_of`.
        self.env = {"PAGELAKE_STORE_GRACE_SECONDS": "86400"}
        self.failpoints = "pack.always=return;" * (seed % 2)
        self.checked = set()

    def command(self, *args, may_crash=True):
        """Whether it succeeded. One in four is set to crash at some step."""
        failpoints = self.failpoints
        if may_crash and self.rng.random() < 0.25:
            failpoints += f"{self.rng.choice(CRASHES)}={self.rng.randrange(3)}*off->return(crash)"
        env = self.env | {"FAILPOINTS": failpoints}
        with self.lake.start(*args, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            errors = process.communicate(timeout=TIMEOUT_SECONDS)[1]
        is_refusal = process.returncode == 1 and args[0] == "table"
        # The crash may be in the child process that refreshes the tables.
        has_crashed = "crash" in failpoints and (
            process.returncode < 0 or re.search("not all current|process ended", errors)
        )
        assert process.returncode == 0 or is_refusal or has_crashed, errors
        assert "panicked" not in errors, errors
        return process.returncode == 0 and not has_crashed

    def add(self, name, text, **options):
        (self.lake.folder / name).write_text(text)
        return self.command("table", "add", name, **options)

    def arrive(self):
        for _ in range(self.rng.randint(1, 3)):
            self.files += 1
            if self.rng.random() < 0.5:
                self.lake.move_in(f"{self.files}.txt", dump_text(self.rng.randrange(6), 0, self.rng.randrange(4)))
            else:
                title = "poison" if self.rng.random() < 0.1 else f"Page {self.rng.randrange(5)}"
                body = "".join(f"<li><a href='/{n}'>item {n}</a>" for n in range(self.rng.randrange(4)))
                self.lake.move_in(
                    f"{self.files}.html", page(self.rng.randrange(4), title, body, self.rng.randint(1, 9))
                )

    def load(self):
        self.arrive()
        return self.command("ingest", self.lake.inbox)

    def forget(self, may_crash=True):
        condition = self.rng.choice(["title = 'poison'", f"substr(page_id, 1, 1) < '{self.rng.randrange(1, 6)}'"])
        before = self.current().name
        if not self.command("forget", "--where", condition, may_crash=may_crash):
            return False
        purged = json.loads((self.current() / "manifest.json").read_text()).get("purged_version", 0)
        for table in self.sql_tables():
            assert table["as_of"] is None or table["as_of"] >= purged, (table, before)
        return True

    def define(self):
        name, other = self.rng.choices(NAMES, k=2)
        return self.add(f"{name}.sql", self.rng.choice(QUERIES).format(t=other))

    def drop(self):
        self.command("table", "drop", self.rng.choice(NAMES))
        return False

    def change_teams(self, **options):
        return self.add(
            "teams.csv", "rest,team\n" + "".join(f"{n},t{self.rng.randrange(9)}\n" for n in (0, 1)), **options
        )

    def change_items(self, **options):
        captures = self.rng.choice(["all", "latest"])
        return self.add(
            "items.toml", f'rows = "li"\ncaptures = "{captures}"\n[columns]\nname = {{ css = "a" }}', **options
        )

    def maintain(self):
        return self.command(*self.rng.choice([["compact"], ["rebuild"], ["ingest", "--reparse", self.lake.inbox]]))

    def watch(self):
        """Files arrive at a daemon while commands run. It then comes to rest by itself, or is killed."""
        env = self.env | {"FAILPOINTS": self.failpoints}
        with self.lake.start("watch", self.lake.inbox, env=env, stderr=subprocess.DEVNULL) as daemon:
            for _ in range(4):
                self.arrive()
                self.rng.choice([self.forget, self.define, lambda: time.sleep(self.rng.random() / 2)])()
                self.check()
            if self.rng.random() < 0.5:
                daemon.kill()
                return False
            wait_for(self.is_at_rest, "the tables to be current")
            daemon.terminate()
            assert daemon.wait(TIMEOUT_SECONDS) == 0
        return True

    def current(self):
        return (self.lake.root / "current").resolve()

    def sql_tables(self, version=None):
        tables = json.loads(
            self.lake.run("table", "list", "--format", "json", "--lake", version or self.lake.root).stdout
        )
        return [table for table in tables if table["kind"] == "sql"]

    def is_at_rest(self):
        version = self.current()
        return all(table["error"] or table["as_of"] == int(version.name) for table in self.sql_tables(version))

    def check(self, is_at_rest=False):
        version = self.current()
        for table in self.sql_tables(version):
            rows, as_of = rows_of(version, table["name"]), table["as_of"]
            if as_of is None:
                assert table["error"], table
                assert not rows, table
                continue
            then = version.with_name(f"{as_of:06}")
            assert rows == duckdb_rows(then, table["definition"], table["reads"]), (table, version)
            self.checked.add(table["refresh"])
            if is_at_rest and table["error"] and "has been emptied" not in table["error"]:
                with pytest.raises(Exception, match=r"poison|page_id"):
                    duckdb_rows(version, table["definition"], table["reads"])
            elif is_at_rest and not table["error"]:
                assert then == version, table


@pytest.mark.parametrize("seed", SEEDS)
def test_each_table_equals_its_query(lake, seed):
    run = Run(lake, seed)
    run.change_teams(may_crash=False)
    run.change_items(may_crash=False)
    for name, query in zip(NAMES, [QUERIES[3], QUERIES[7], *run.rng.sample(QUERIES[:11], 2)], strict=True):
        assert run.add(f"{name}.sql", query, may_crash=False)
    weights = {run.load: 8, run.forget: 3, run.define: 5, run.drop: 1, run.watch: 1, run.maintain: 1}
    weights |= {run.change_teams: 1, run.change_items: 1}
    for step in [run.load, *run.rng.choices(list(weights), list(weights.values()), k=STEPS), run.watch]:
        run.check(is_at_rest=step())
    assert run.command("ingest", lake.inbox, may_crash=False)
    run.check(is_at_rest=True)
    lake.run("verify")
    assert run.checked == {"per_page", "whole"}
    assert listed(lake)["teams"]["rows"] == 2
