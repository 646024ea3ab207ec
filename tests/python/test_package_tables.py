"""The Python package: tables and views as data frames, its binary, and its documented examples."""

import pagelake
import pandas as pd
import polars as pl
import polars.testing
import pytest
from IPython.core.completer import IPCompleter, provisionalcompleter

from documented import code_blocks
from lake import BINARY, REPOSITORY, TABLES
from python_package import add_page, titles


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


@pytest.mark.parametrize("name", ["pull_requests", "pr_facts"])
def test_columns_picks_and_orders_them(samples, name):
    columns = ["merged_on", "number"]
    picked, whole = samples.pandas(name, columns=columns), samples.pandas(name)[columns]
    pd.testing.assert_frame_equal(*(frame.sort_values(columns, ignore_index=True) for frame in (picked, whole)))
    assert samples.polars(name, columns=columns).columns == columns
    with pytest.raises(pagelake.Error, match="no column numbr"):
        samples.arrow(name, columns=["numbr"])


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


@pytest.mark.usefixtures("samples")
def test_the_documented_examples_run():
    names = {}
    for block in code_blocks((REPOSITORY / "docs/python.md").read_text(), "python"):
        exec(block, names)
    facts = names["facts"]
    assert names["weekly"].sum() == (facts["opened_on"].dt.year >= 2026).sum() > 0
    assert names["by_variable"] == names["by_keyword"] == names["by_dict"]
    assert names["by_variable"]["team"].to_pylist() == ["Core", "Web"]
