"""The Python package: which version it opens, how long it pins it, and lakes that it refuses."""

import fcntl
import shutil

import pagelake
import pytest

from lake import SAMPLES, TABLES, wait_for
from python_package import NO_GRACE, add_page, dump, titles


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


def test_a_lazy_frame_scans_the_pinned_files(lake):
    add_page(lake, "first")
    opened = pagelake.open(lake.root.rename(lake.folder / "[a]*"))
    lake.root = lake.folder / "[a]*"
    pages = opened.lazy("pages").select("title")
    add_page(lake, "second")
    assert "Parquet SCAN" in pages.explain()
    assert pages.collect()["title"].to_list() == ["first"]
    assert opened.lazy("latest_pages").collect()["title"].to_list() == ["first"]
