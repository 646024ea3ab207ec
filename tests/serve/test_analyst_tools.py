"""pgcli and ibis, run for real against the Postgres server."""

import os
import sys
from collections import Counter

import ibis
import pexpect
import pytest
from pgcli.completion_refresher import CompletionRefresher
from pgcli.pgcompleter import PGCompleter
from pgcli.pgexecute import PGExecute
from prompt_toolkit.document import Document

from lake import TIMEOUT_SECONDS
from postgres_server import described, value


@pytest.fixture(scope="module")
def completer(server):
    """What pgcli's background thread loads. There, an error would only leave the completions empty."""
    completer = PGCompleter(smart_completion=True)
    executor = PGExecute(database="pagelake", user="analyst", host=server.host, port=server.port)
    with executor.conn:
        for refresh in CompletionRefresher.refreshers.values():
            refresh(completer, executor)
    return completer


def completions(completer, before, after=""):
    return {found.text for found in completer.get_completions(Document(before + after, len(before)), None)}


def test_pgcli_completes_every_table_view_and_column(completer, samples):
    relations = described(samples)
    assert set(relations) <= completions(completer, "SELECT * FROM ")
    for name, relation in relations.items():
        offered = {column.strip('"') for column in completions(completer, "SELECT t.", f" FROM {name} t")}
        assert offered == {column["name"] for column in relation["columns"]}, name


def test_pgcli_knows_the_arguments_of_functions(completer):
    functions = {name.strip('"'): found for name, found in completer.dbmetadata["functions"]["pg_catalog"].items()}
    [split_part], [json_each] = functions["split_part"], functions["json_each"]
    assert split_part.arg_types == ("text", "text", "integer")
    assert (json_each.arg_names, json_each.arg_modes) == (("from_json", "key", "value"), ("i", "o", "o"))


def test_a_list_of_types_shows_their_names(server):
    with server.connect() as connection:
        query = "SELECT proargtypes::regtype[] FROM pg_proc WHERE proname = %s"
        assert value(connection, query, ["make_date"]) == ["integer"] * 3
        assert value(connection, query, ["now"]) == []


def test_pgcli_completes_at_its_prompt(server, tmp_path):
    env = {name: setting for name, setting in os.environ.items() if not name.startswith("PG")}
    env |= {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    config = tmp_path / "config"
    config.write_text("[main]\nkeyring = False\n")
    args = ["-m", "pgcli", "--pgclirc", str(config), server.url]
    with pexpect.spawn(sys.executable, args, env=env, encoding="utf-8", timeout=TIMEOUT_SECONDS) as pgcli:
        pgcli.expect_exact("pagelake>")
        pgcli.send("SELECT * FROM pr_review_th")
        # The completions load in the background, and the menu is drawn again only after a key.
        for _ in range(TIMEOUT_SECONDS):
            pgcli.send("\x7fh")
            found = pgcli.expect_exact(["pr_review_threads", "Traceback", pexpect.TIMEOUT], timeout=1)
            if found < 2:
                break
        assert found == 0, pgcli.buffer


@pytest.fixture(scope="module")
def pulls(server):
    connection = ibis.postgres.connect(host=server.host, port=server.port, user="analyst", database="pagelake")
    yield connection.table("pull_requests")
    connection.disconnect()


def test_ibis_computes_each_groups_share_of_the_total(pulls, samples):
    counts = Counter(row["repo"] for row in samples.sql("SELECT repo FROM pull_requests"))
    groups = pulls.group_by("repo").agg(n=pulls.count())
    shares = groups.select("repo", share=groups.n / groups.n.sum()).execute()
    assert shares.set_index("repo")["share"].to_dict() == pytest.approx(
        {repo: count / counts.total() for repo, count in counts.items()}
    )


def test_ibis_computes_a_ratio_of_sums(pulls, samples):
    merged = [row["is_merged"] is True for row in samples.sql("SELECT is_merged FROM pull_requests")]
    groups = pulls.group_by("repo").agg(opened=pulls.count(), merged=pulls.count(where=pulls.is_merged))
    share = (groups.merged.sum() / groups.opened.sum()).execute()
    assert 0 < share < 1
    assert share == pytest.approx(sum(merged) / len(merged))


def test_ibis_computes_quantiles_and_the_mode(pulls):
    frame = pulls.select("number", "author").to_pandas()
    assert pulls.number.quantile(0.9).execute() == pytest.approx(frame["number"].quantile(0.9), rel=1e-12)
    assert pulls.number.median().execute() == frame["number"].median()
    assert pulls.author.mode().execute() == frame["author"].mode().min()
