"""The Python package, imported from the checkout and run on the real binary."""

import fcntl
import json
import os
import shutil
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest
from IPython.core.completer import IPCompleter, provisionalcompleter

from documented import code_blocks
from lake import BINARY, REPOSITORY, SAMPLES, TABLES, wait_for

sys.path.insert(0, str(REPOSITORY / "python"))

import pagelake

NO_GRACE = {"PAGELAKE_STORE_GRACE_SECONDS": "0"}


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    """The package's commands inherit the folder and the variables, which must not be the developer's."""
    for name in [name for name in os.environ if name.startswith("PAGELAKE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PAGELAKE_BINARY", str(BINARY))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def samples(lake):
    lake.run("ingest", SAMPLES)
    with pagelake.open(lake.root) as opened:
        yield opened


def dump(name):
    return json.dumps({"url": f"https://example.org/{name}", "title": name, "meta": [], "links": []})


def add_page(lake, name):
    """Commits one more page, and expires every version that is not pinned."""
    lake.move_in(f"{name}.json", dump(name))
    lake.run("ingest", lake.inbox)
    lake.run("compact", env=NO_GRACE)


def titles(opened):
    """The pages' titles, which must be the same from the files and from SQL."""
    from_files = sorted(opened.pandas("pages")["title"])
    assert opened.sql("SELECT title FROM pages ORDER BY title")["title"].to_pylist() == from_files
    return from_files


def test_every_table_reads_as_its_folder_does(lake, samples):
    assert samples.version == int((lake.root / "current").readlink().name)
    assert sorted(samples.tables) == sorted(TABLES)
    for table in TABLES:
        assert samples.path(table) == (lake.root / table).resolve()
        assert samples.arrow(table).num_rows == lake.count(table)
        pd.testing.assert_frame_equal(samples.pandas(table), pd.read_parquet(lake.root / table))
        polars.testing.assert_frame_equal(samples.polars(table), pl.read_parquet(lake.root / table))


def test_types_are_the_same_through_a_table_and_through_sql(samples):
    for table in TABLES:
        result = samples.sql(f"SELECT * FROM {table}")
        assert result.to_pandas().dtypes.to_dict() == samples.pandas(table).dtypes.to_dict(), table
        assert pl.DataFrame(result).schema == samples.polars(table).schema, table


def test_a_view_has_nullable_types(lake, samples):
    facts = samples.pandas("pr_facts")
    expected = {
        "days_to_merge": "Int32",
        "commits_after_first_review": "Int64",
        "is_self_merged": "boolean",
        "merged_on": "date32[day][pyarrow]",
    }
    assert {column: str(facts[column].dtype) for column in expected} == expected
    assert facts[list(expected)].isna().any().all()
    total = lake.sql("SELECT sum(days_to_merge) AS days FROM pr_facts")[0]["days"]
    assert facts["days_to_merge"].sum() == samples.polars("pr_facts")["days_to_merge"].sum() == total


def test_a_users_own_view_reads_like_any_other(lake):
    add_page(lake, "first")
    (lake.folder / "views").mkdir()
    (lake.folder / "views/shouted.sql").write_text("SELECT upper(title) AS title FROM pages")
    assert pagelake.open().arrow("shouted").to_pylist() == [{"title": "FIRST"}]


def test_sql_takes_any_text_and_gives_any_result(samples):
    longer_than_an_argument = "é" * 100_000
    assert samples.sql(f"-- a comment\nSELECT '{longer_than_an_argument}' AS t")["t"].to_pylist() == [
        longer_than_an_argument
    ]
    assert str(samples.sql("SELECT n_links FROM pages WHERE false").to_pandas()["n_links"].dtype) == "Int32"
    assert samples.sql("CREATE VIEW one AS SELECT 1").shape == (0, 0)
    same_names = samples.sql("SELECT a.x, b.x FROM (SELECT 2 AS x) a, (SELECT 0.5 AS x) b")
    assert same_names.to_pandas().to_numpy().tolist() == [[2, 0.5]]


def test_errors_say_what_is_wrong(samples):
    with pytest.raises(pagelake.QueryError, match=r"(?s)^there is no column titel.*hint: "):
        samples.sql("SELECT titel FROM pages")
    with pytest.raises(pagelake.QueryError, match="there is no table or view"):
        samples.arrow('pages" WHERE "is_complete')
    for name in ("pr_facts", "_inputs"):
        with pytest.raises(pagelake.Error, match=f"there is no table {name}"):
            samples.path(name)


def test_the_pin_holds_through_a_daemons_commits_until_refresh_or_close(lake):
    def commit_and_expire(name):
        """Has the daemon commit two pages, and delete the unpinned version between them."""
        pages = lake.count("pages")
        lake.move_in(f"{name}1.json", dump(f"{name}1"))
        wait_for(lambda: lake.count("pages") == pages + 1, "the first commit")
        unpinned = (lake.root / "current").resolve()
        lake.move_in(f"{name}2.json", dump(f"{name}2"))
        wait_for(lambda: lake.count("pages") == pages + 2 and not unpinned.exists(), "an unpinned version to expire")

    add_page(lake, "a")
    with lake.watch(env=NO_GRACE):
        opened = pagelake.open(lake.root)
        first, first_version = opened.path("pages"), opened.version
        commit_and_expire("b")
        assert (titles(opened), opened.version) == (["a"], first_version)

        opened.refresh()
        second = opened.path("pages")
        assert opened.version > first_version
        wait_for(lambda: not first.exists(), "the version that refresh left to expire")
        commit_and_expire("c")
        assert titles(opened) == ["a", "b1", "b2"]

        opened.close()
        wait_for(lambda: not second.exists(), "the closed version to expire")


def test_the_pin_ends_with_the_block_or_the_object(lake):
    add_page(lake, "first")
    dropped = pagelake.open(lake.root)
    with pagelake.open(lake.root) as closed:
        folder = closed.path("pages")
    add_page(lake, "second")
    assert folder.exists()
    del dropped
    lake.run("compact", env=NO_GRACE)
    assert not folder.exists()
    for use in (closed.refresh, lambda: closed.arrow("pages"), lambda: closed.sql("SELECT 1")):
        with pytest.raises(pagelake.Error, match="is closed"):
            use()


def test_a_version_that_expires_just_before_the_lock_gives_way_to_the_next(lake, monkeypatch):
    add_page(lake, "first")
    flock = fcntl.flock

    def overtaken(*args):
        monkeypatch.setattr(fcntl, "flock", flock)
        add_page(lake, "second")
        flock(*args)

    monkeypatch.setattr(fcntl, "flock", overtaken)
    assert titles(pagelake.open(lake.root)) == ["first", "second"]


def test_a_snapshot_stays_frozen_and_cannot_be_dropped_while_open(lake):
    add_page(lake, "first")
    lake.run("snapshot", "create", "before")
    add_page(lake, "second")
    with pagelake.open(lake.root, snapshot="before") as opened:
        opened.refresh()
        assert titles(opened) == ["first"]
        assert "is being read" in lake.run("snapshot", "drop", "before", status=1).stderr
    lake.run("snapshot", "drop", "before")
    for name in ("before", "../current"):
        with pytest.raises(pagelake.Error, match="there is no snapshot named"):
            pagelake.open(lake.root, snapshot=name)


@pytest.mark.parametrize("copied", ["current", "."], ids=["one version, as an export is", "a lake without its links"])
def test_a_plain_copy_opens(lake, copied):
    add_page(lake, "first")
    shutil.copytree(lake.root / copied, "copy")
    shutil.rmtree(lake.root)
    assert titles(pagelake.open("copy")) == ["first"]


def test_a_relative_path_survives_a_change_of_folder(lake, monkeypatch):
    add_page(lake, "first")
    opened = pagelake.open("lake")
    monkeypatch.chdir(lake.inbox)
    opened.refresh()
    assert titles(opened) == ["first"]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [('{"format": 999}', "has lake format 999, and this pagelake reads up to"), ("{", "damaged"), ("[]", "damaged")],
)
def test_a_manifest_that_cannot_be_read_is_refused_and_spoils_no_pin(lake, manifest, message):
    add_page(lake, "first")
    opened = pagelake.open(lake.root)
    add_page(lake, "second")
    (lake.root / "current/manifest.json").write_text(manifest)
    for attempt in (lambda: pagelake.open(lake.root), opened.refresh):
        with pytest.raises(pagelake.Error, match=message):
            attempt()
    assert titles(opened) == ["first"]


def test_a_damaged_table_is_an_error_and_the_others_are_read(lake):
    add_page(lake, "first")
    opened = pagelake.open(lake.root)
    [file] = opened.path("pages").iterdir()
    content = bytearray(file.read_bytes())
    content[content.rindex(b"first")] ^= 1
    file.write_bytes(content)
    for read in (opened.arrow, opened.pandas, opened.polars):
        with pytest.raises(pagelake.Error, match=f"{file.name} does not match its checksum"):
            read("pages")
    assert opened.arrow("page_log").num_rows == 1


@pytest.mark.parametrize("path", ["missing", "inbox"])
def test_a_folder_without_a_lake_is_refused(lake, path):
    with pytest.raises(pagelake.Error, match="there is no lake at"):
        pagelake.open(lake.folder / path)


def test_the_display_names_the_version_and_escapes_the_path(lake):
    add_page(lake, "first")
    root = lake.root.rename(lake.folder / "<i>&").resolve()
    with pagelake.open(root) as opened:
        assert repr(opened) == f"<pagelake.Lake {root}, version {opened.version}, 1 page>"
        html = opened._repr_html_()
    assert "&lt;i&gt;&amp;" in html
    assert "<i>" not in html
    assert all(f">{name}<" in html for name in [*TABLES, "pr_facts", "days_to_merge"])
    assert "(closed)" in opened._repr_html_()
    assert "(closed)" in repr(opened)


def test_the_binary_is_the_variables_then_the_wheels_then_the_one_on_the_path(tmp_path, monkeypatch):
    installed, on_path = tmp_path / "venv/bin/pagelake", tmp_path / "bin/pagelake"
    for binary in (installed, on_path):
        binary.parent.mkdir(parents=True)
        binary.touch(mode=0o755)
    record = tmp_path / "venv/lib/python3/site-packages/pagelake-1.0.dist-info/RECORD"
    record.parent.mkdir(parents=True)
    record.write_text("pagelake/__init__.py,,\n../../../bin/pagelake,,\n")
    monkeypatch.syspath_prepend(record.parents[1])
    monkeypatch.setenv("PATH", str(on_path.parent))

    assert pagelake.find_binary() == BINARY
    monkeypatch.setenv("PAGELAKE_BINARY", str(tmp_path / "missing"))
    with pytest.raises(pagelake.Error, match="not an executable file"):
        pagelake.find_binary()
    monkeypatch.delenv("PAGELAKE_BINARY")
    assert pagelake.find_binary() == installed.resolve()
    installed.unlink()
    assert pagelake.find_binary() == on_path
    on_path.unlink()
    with pytest.raises(pagelake.Error, match="cannot find the pagelake command"):
        pagelake.find_binary()


@pytest.mark.parametrize(
    "value",
    [
        "it's '; DROP TABLE pages; -- $1 {a,b}",
        -(2**63),
        0.1 + 0.2,
        Decimal("12345678901234.123456789012"),
        True,
        date(1600, 2, 29),
        datetime(2026, 3, 4, 5, 6, 7, 8, tzinfo=UTC),
        b"\x00\xff",
        ["good first task", 'a "b", c\\', "NULL", "", None],
        [1, None, 3],
        None,
    ],
    ids=repr,
)
def test_a_parameter_comes_back_as_it_went(samples, value):
    assert samples.sql("SELECT $1 AS v", [value])["v"].to_pylist() == [value]
    assert samples.sql("SELECT $value AS v", {"value": value})["v"].to_pylist() == [value]


def test_parameters_select_what_their_literals_do(samples):
    query = """SELECT url FROM pull_requests
               WHERE number = ANY({}) AND author <> ALL({}) AND opened_on + {} > {} ORDER BY url LIMIT {}"""
    expected = samples.sql(query.format("[101, 103, 104]", "['ghost']", "INTERVAL '2 days'", "DATE '2025-10-22'", 4))
    values = [pd.Series([101, 103, 104]), {"ghost"}, timedelta(days=2), "2025-10-22", 4]
    assert expected.num_rows == 4
    assert samples.sql(query.format("$1", "$2", "$3", "$4", "$5"), values) == expected


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([], r"no value for the parameter \$1"),
        ("text", "pass a list"),
        ([object()], "object"),
        ([[1, "a"]], "one type"),
    ],
)
def test_a_wrong_parameter_is_named(samples, values, words):
    with pytest.raises(pagelake.QueryError, match=words):
        samples.sql("SELECT $1", values)


@pytest.mark.parametrize("name", ["pull_requests", "pr_facts"])
def test_columns_picks_and_orders_them(samples, name):
    columns = ["merged_on", "number"]
    picked, whole = samples.pandas(name, columns=columns), samples.pandas(name)[columns]
    pd.testing.assert_frame_equal(*(frame.sort_values(columns, ignore_index=True) for frame in (picked, whole)))
    assert samples.polars(name, columns=columns).columns == columns
    with pytest.raises(pagelake.Error, match="no column numbr"):
        samples.arrow(name, columns=["numbr"])


def test_an_interval_is_a_duration_in_pandas_polars_and_parquet(samples, lake):
    query = """SELECT i AS span, [i, NULL] AS spans, named_struct('span', i) AS nested
        FROM (VALUES (1, INTERVAL '2 days 3 microseconds'), (2, INTERVAL '-14 months'), (3, NULL)) AS t(n, i)
        ORDER BY n"""
    expected = [timedelta(days=2, microseconds=3), -timedelta(days=365 + 60), None]
    file = lake.folder / "spans.parquet"
    lake.run("sql", query, "--output", file)
    for frame in (pl.from_arrow(samples.sql(query)), pl.read_parquet(file)):
        assert frame["span"].to_list() == expected
        assert frame["spans"].to_list() == [[span, None] for span in expected]
        assert frame["nested"].to_list() == [{"span": span} for span in expected]
    for frame in (samples.sql(query).to_pandas(), pd.read_parquet(file)):
        assert frame["span"].dropna().tolist() == expected[:2]


def test_an_export_that_a_merge_updates_gives_one_version_or_an_error(lake, tmp_path):
    dumps, export = sorted(SAMPLES.glob("*.txt")), tmp_path / "export"
    lake.run("ingest", *dumps[:2])
    lake.run("export", export)
    lake.run("ingest", *dumps[:5])
    with pagelake.open(export) as opened:
        # This is how the folder looks before the merge has replaced the manifest.
        shutil.copy(lake.files("pages")[-1], export / "pages/000000-new.parquet")
        assert opened.arrow("pages").num_rows == 2
        lake.run("merge", export, lake.root, "--output", export)
        for read in (lambda: opened.arrow("pages"), lambda: opened.sql("SELECT * FROM pages")):
            with pytest.raises(pagelake.Error, match="a merge has updated"):
                read()
        opened.refresh()
        assert opened.arrow("pages").num_rows == 5


def test_a_notebook_finds_tables_and_views_by_name(samples):
    assert "pr_facts" in samples.views
    assert sorted(samples) == sorted(samples.tables + samples.views)
    assert ("pr_facts" in samples, "missing" in samples) == (True, False)
    pd.testing.assert_frame_equal(samples["pages"], samples.pandas("pages"))
    assert len(samples["pr_facts"]) == len(samples["pull_requests"])
    with provisionalcompleter():
        offered = IPCompleter(namespace={"lake": samples}).completions('lake["pr_f', 10)
        assert [completion.text for completion in offered] == ["pr_facts"]


def test_data_tables_and_tables_defined_by_sql_read_like_any_other(lake):
    add_page(lake, "first")
    (lake.folder / "Teams.csv").write_text("Login;Team size;Since\nfox;3;04.03.2026\notter;;\n")
    frame = pd.DataFrame({"kind": pd.Categorical(list("aba")), "at": pd.date_range("2026", periods=3, unit="ns")})
    frame.iloc[[2, 0, 1]].to_parquet("events.parquet")
    (lake.folder / "sizes.sql").write_text("-- Each <team>.\nSELECT login, team_size, [since] AS days FROM teams")
    for file in ("Teams.csv", "events.parquet", "sizes.sql"):
        lake.run("table", "add", file)
    opened = pagelake.open()
    for name in ("teams", "events", "sizes"):
        pd.testing.assert_frame_equal(opened[name], opened.sql(f"SELECT * FROM {name}").to_pandas())
        polars.testing.assert_frame_equal(opened.lazy(name).collect(), opened.polars(name))
    assert opened["teams"]["team_size"].tolist() == [3, pd.NA]
    assert opened["events"]["at"].dt.day.tolist() == [3, 1, 2]
    assert "Each &lt;team&gt;." in opened._repr_html_()


def test_a_lazy_frame_scans_the_pinned_files(lake):
    add_page(lake, "first")
    opened = pagelake.open(lake.root.rename(lake.folder / "[a]*"))
    lake.root = lake.folder / "[a]*"
    pages = opened.lazy("pages").select("title")
    add_page(lake, "second")
    assert "Parquet SCAN" in pages.explain()
    assert pages.collect()["title"].to_list() == ["first"]
    assert opened.lazy("latest_pages").collect()["title"].to_list() == ["first"]


@pytest.mark.parametrize("named_by", ["nothing", "config.toml", "PAGELAKE_CONFIG", "PAGELAKE_VIEWS"])
def test_views_survive_a_change_of_folder(lake, monkeypatch, named_by):
    add_page(lake, "first")
    views = lake.folder / ("views" if named_by == "nothing" else "mine")
    views.mkdir()
    (views / "shouted.sql").write_text("SELECT upper(title) AS title FROM pages")
    if named_by in ("config.toml", "PAGELAKE_CONFIG"):
        (lake.folder / named_by).write_text('views = "mine"')
    if named_by.startswith("PAGELAKE_"):
        monkeypatch.setenv(named_by, "mine" if named_by == "PAGELAKE_VIEWS" else named_by)
    opened = pagelake.open("lake")
    monkeypatch.chdir(lake.inbox)
    (lake.inbox / "config.toml").write_text("another_programs = 1")
    (lake.inbox / "here.csv").write_text("title\nFIRST\n")
    assert opened.sql("SELECT title FROM shouted JOIN 'here.csv' USING (title)").to_pylist() == [{"title": "FIRST"}]
    assert ("shouted" in opened.views, titles(opened)) == (True, ["first"])


TEAMS = {"Login": ["sample-otter", "sample-badger", None], "Team size": [3, None, 5]}
GLOBAL_TEAMS = pa.table(TEAMS)


def test_a_data_frame_of_any_library_is_a_table(samples):
    query = """SELECT login, team_size::int AS size FROM teams
               WHERE login IN (SELECT author FROM pull_requests) AND login <> $1 ORDER BY login"""
    expected = [{"login": "sample-badger", "size": None}, {"login": "sample-otter", "size": 3}]
    chunks = [pa.table(TEAMS).slice(row, 1) for row in range(3)]
    for teams in (
        pd.DataFrame(TEAMS).astype({"Login": "category"}),
        pd.DataFrame(TEAMS).set_index("Login"),
        pd.DataFrame(TEAMS).set_index("Login", drop=False),
        pd.DataFrame(TEAMS).set_index("Login")["Team size"],
        pl.DataFrame(TEAMS).with_columns(pl.col("Login").cast(pl.Categorical)),
        pl.LazyFrame(TEAMS),
        pa.concat_tables(chunk.set_column(0, "Login", chunk["Login"].dictionary_encode()) for chunk in chunks),
    ):
        assert samples.sql(query, ["ghost"], tables={"teams": teams}).to_pylist() == expected
    filtered = pd.DataFrame(TEAMS).iloc[[2, 0, 1]]
    assert samples.sql("SELECT * FROM t", t=filtered).column_names == ["login", "team_size"]
    assert samples.sql("SELECT * FROM t", t=filtered[:0]).shape == (0, 2)
    assert samples.sql('SELECT * FROM Mine UNION ALL SELECT * FROM "Mine"', Mine=filtered).num_rows == 6


def test_a_variable_is_a_table_only_if_nothing_else_has_its_name(samples):
    pages = mine = pd.DataFrame({"n": [1, 2]})
    number = 7

    assert samples.sql("SELECT * FROM mine, GLOBAL_TEAMS").num_rows == len(mine) * 3
    assert samples.sql("SELECT * FROM pages").num_rows == len(samples["pages"]) != len(pages)
    assert samples.sql("WITH mine AS (SELECT 1) SELECT * FROM mine").num_rows == 1
    assert samples.sql("CREATE TABLE mine AS SELECT 1; SELECT * FROM mine").num_rows == 1
    assert samples.sql("SELECT * FROM mine", mine=GLOBAL_TEAMS).num_rows == 3
    with pytest.raises(pagelake.QueryError, match="there is no table or view number"):
        samples.sql(f"SELECT {number} FROM number")
    with pytest.raises(pagelake.QueryError, match="there is no table or view global_teams"):
        samples["global_teams"]


def test_variables_that_differ_in_case_stay_apart_and_a_stream_is_not_used_up(samples):
    A, a = pd.DataFrame({"n": [1]}), pd.DataFrame({"n": [2]})  # noqa: N806
    assert samples.sql('SELECT x.n AS x, y.n AS y FROM "A" x, a y').to_pylist() == [{"x": A.n[0], "y": a.n[0]}]
    stream = pa.table(TEAMS).to_reader()
    with pytest.raises(pagelake.QueryError, match="there is no table or view stream"):
        samples.sql("SELECT * FROM stream")
    assert samples.sql("SELECT * FROM stream", stream=stream).num_rows == 3


def test_looking_up_a_variable_repeats_no_write(samples, tmp_path):
    mine = pd.DataFrame({"n": [1, 2]})
    samples.sql("COPY mine TO 'mine.csv';")
    assert pd.read_csv("mine.csv").equals(mine)
    with pytest.raises(pagelake.QueryError, match="pass it as a keyword"):
        samples.sql("COPY (SELECT 1) TO 'out/' STORED AS CSV; SELECT * FROM mine")
    assert len(list((tmp_path / "out").iterdir())) == 1


def test_an_error_names_the_data_frame_and_the_line_of_the_query(samples):
    for arguments, words in [
        ({"t": GLOBAL_TEAMS}, r"no column logn\n  line 2: logn FROM t\n {10}\^"),
        ({"t": pd.DataFrame({"mixed": [1, "a"]})}, "cannot read the DataFrame t: .*mixed"),
        ({"t": pa.table({"a": [1], "A": [2]})}, "cannot read the DataFrame t: two columns"),
        ({"t": pd.DataFrame({"m": pd.period_range("2026-01", periods=2, freq="M")})}, "periods.*\n.*to_timestamp"),
        ({"t": 5}, "t is of type int, not a DataFrame"),
        ({"pages": GLOBAL_TEAMS}, "already named pages"),
        ({"tables": GLOBAL_TEAMS}, "must be a dict"),
    ]:
        with pytest.raises(pagelake.QueryError, match=words):
            samples.sql("SELECT\nlogn FROM t", **arguments)


@pytest.mark.usefixtures("samples")
def test_the_documented_examples_run():
    names = {}
    for block in code_blocks((REPOSITORY / "docs/python.md").read_text(), "python"):
        exec(block, names)
    facts = names["facts"]
    assert names["weekly"].sum() == (facts["opened_on"].dt.year >= 2026).sum() > 0
    assert names["by_variable"] == names["by_keyword"] == names["by_dict"]
    assert names["by_variable"]["team"].to_pylist() == ["Core", "Web"]
