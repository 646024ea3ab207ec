"""A skipped file has a name and a reason, in `status` and in the log."""

import json
import os
import re
import tarfile
import zipfile
from datetime import UTC, datetime

import pytest

from lake import wait_for

PAGE = "<!doctype html><html><title>Tides</title></html>"
# Each file, and a word of the reason to skip it.
FILES = {
    ".draft.html": "hidden",
    "tides.html.crdownload": "unfinished",
    "Thumbs.db": "system",
    "logo.png": "image",
    "site.css": "stylesheet",
    "fees.pdf": "document",
    "photo": "content",
    "Tides_files/frame.html": "saved page",
    "a.example/notes.txt": "mirror",
}


def write_files(folder):
    for name in [*FILES, "Tides.html"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(PAGE.encode() if "html" in name else b"\x89PNG\r\n\x1a\n")


def listed(lake):
    return json.loads(lake.run("status", "--format", "json").stdout)["skipped"]


def names(lake):
    return [file["source"].removeprefix(f"{lake.inbox}/") for file in listed(lake)]


def assert_reasons(lake, expected):
    reasons = dict(zip(names(lake), (file["reason"] for file in listed(lake)), strict=True))
    assert sorted(names(lake)) == sorted(expected)
    assert {name: reasons[name] for name, word in expected.items() if word not in reasons[name]} == {}


def test_ingest_lists_each_skipped_file_once_with_its_reason(lake):
    write_files(lake.inbox)
    (lake.inbox / "old.html").write_text(PAGE)
    (lake.inbox / "link").symlink_to("nowhere")
    os.mkfifo(lake.inbox / "queue")
    expected = FILES | {"old.html": "glob", "link": "symlink", "queue": "pipe"}
    started = datetime.now(UTC).replace(microsecond=0)
    for _ in range(2):
        assert f"{len(expected)} skipped" in lake.run("ingest", "--exclude", "old.*").stdout
        assert_reasons(lake, expected)
    assert all(started <= datetime.fromisoformat(file["skipped_at"]) <= datetime.now(UTC) for file in listed(lake))
    assert re.search(rf"Z[ |]+named like an image[ |]+{lake.inbox}/logo.png\n", lake.run("status").stdout)


@pytest.mark.parametrize("archive", ["a.zip", "a.tar"])
def test_an_archives_members_are_listed(lake, archive):
    write_files(files := lake.folder / "files")
    is_zip = archive.endswith("zip")
    with (zipfile.ZipFile if is_zip else tarfile.open)(lake.inbox / archive, "w") as packed:
        for name in [*FILES, "Tides.html"]:
            (packed.write if is_zip else packed.add)(files / name, name)
    for _ in range(2):
        lake.run("ingest")
        assert_reasons(lake, {f"{archive}!{name}": word for name, word in FILES.items()})


def test_the_latest_100_are_kept_across_runs_and_all_are_logged(lake):
    for number in range(130):
        (lake.inbox / f".{number:03}").touch()
    assert lake.run("ingest", env={"PAGELAKE_LOG_LEVEL": "debug"}).stderr.count('reason="hidden"') == 130
    (lake.folder / "later").mkdir()
    (lake.folder / "later" / "logo.png").touch()
    assert "logo.png" not in lake.run("ingest", "later").stderr
    assert names(lake) == [f"{lake.folder}/later/logo.png", *(f".{number:03}" for number in range(129, 30, -1))]


def test_numbered_records_and_fetches_are_only_logged(lake):
    (lake.inbox / "crawl.warc").write_bytes(b"WARC/1.1\r\nWARC-Type: warcinfo\r\nContent-Length: 0\r\n\r\n\r\n\r\n")
    (lake.inbox / "gone.json").write_text('{"url": "https://a.example/", "status": 404}')
    log = lake.run("ingest", env={"PAGELAKE_LOG_LEVEL": "debug"}).stderr
    assert 'crawl.warc!1" reason=' in log
    assert 'gone.json" reason=' in log
    assert listed(lake) == []


def test_a_file_that_loads_leaves_the_list(lake):
    (lake.inbox / "tides").write_bytes(b"\x89PNG\r\n\x1a\n")
    (lake.inbox / "old.html").write_text(PAGE)
    lake.run("ingest", "--exclude", "old.*")
    assert names(lake) == ["tides", "old.html"]
    (lake.inbox / "tides").write_text(PAGE)
    lake.run("ingest")
    assert names(lake) == []


def test_a_dry_run_lists_nothing_and_a_bad_list_fails_nothing(lake):
    lake.move_in("tides.html", PAGE)
    lake.run("ingest")
    (lake.inbox / "logo.png").touch()
    lake.run("ingest", "--dry-run")
    assert listed(lake) == []
    (lake.root / ".locks" / "skipped.json").write_text('[{"input')
    (lake.root / ".locks" / "skipped.draft").mkdir()
    assert "1 skipped" in lake.run("ingest").stdout
    assert listed(lake) == []


def test_a_names_escape_codes_are_not_printed(lake):
    (lake.inbox / "red\x1b[31m\x9b\n.png").touch()
    log = lake.run("ingest", env={"PAGELAKE_LOG_LEVEL": "debug"}).stderr
    for output in (log, lake.run("status").stdout, lake.run("status", "--format", "json").stdout):
        assert "31m" in output
        assert not set(output) & set("\x1b\x9b")


@pytest.mark.parametrize("flags", [(), ("--poll",)], ids=["events", "polling"])
def test_a_daemon_lists_a_file_once_and_the_list_outlasts_it(lake, flags):
    (lake.inbox / ".early").touch()
    with lake.watch(*flags, env={"PAGELAKE_LOG_LEVEL": "debug"}):
        wait_for(lambda: names(lake) == [".early"], "the first scan")
        for name in (".late", "logo.png"):
            (lake.inbox / name).touch()
            wait_for(lambda name=name: name in names(lake), name)
    assert names(lake) == ["logo.png", ".late", ".early"]
    [log] = lake.folder.glob("*.log")
    assert log.read_text().count("/.early") == 1
