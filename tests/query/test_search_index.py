"""The search index is a cache: it appears with the first search, follows the lake, and never changes an answer."""

import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from random import Random

import pexpect
import pytest
from psycopg.errors import QueryCanceled

from lake import BINARY, REPOSITORY, TIMEOUT_SECONDS, wait_for
from postgres_server import serving, value, watching
from searching import found, html, index_files, index_has, load

SECRET = "zyxqwvutkrm"


def test_it_appears_with_the_first_search_and_ingest_keeps_it(lake):
    load(lake, {"first": html("a teapot")})
    lake.sql("SELECT count(*) FROM pages")
    lake.run("compact")
    assert not (lake.root / ".search").exists()
    assert found(lake, "teapot") == ["first"]
    load(lake, {"second": html(f"a {SECRET}")})
    assert index_has(lake, SECRET)
    files = {file: file.stat().st_ino for file in index_files(lake)}
    assert found(lake, SECRET) == ["second"]
    assert {file: file.stat().st_ino for file in index_files(lake)} == files


def test_the_daemon_keeps_it_and_a_page_is_found_with_its_row(lake):
    load(lake, {"first": html("a teapot")})
    with watching(lake) as server, server.connect() as connection:
        for number in range(40):
            lake.move_in(f"{number}.html", html(f"teapot {number}"))
            both = "SELECT ARRAY[(SELECT count(*) FROM pages), (SELECT count(*) FROM search('teapot'))]"
            while (counts := value(connection, both))[0] < number + 2:
                assert counts[0] == counts[1]
            assert counts[0] == counts[1]
        lake.move_in("last.html", html(SECRET))
        wait_for(lambda: _has_while_changing(lake, SECRET), "the daemon to index a page")


def _has_while_changing(lake, word):
    try:
        return index_has(lake, word)
    except FileNotFoundError:
        return False


def test_a_long_build_shows_its_progress(lake):
    load(lake, {number: html(f"teapot {number}") for number in range(1100)})
    query = ["sql", "--lake", str(lake.root), "SELECT count(*) FROM search('teapot')"]
    shown = pexpect.spawn(str(BINARY), query, cwd=lake.folder, env={"TERM": "xterm"}, timeout=TIMEOUT_SECONDS).read()
    assert b"indexing [" in shown
    assert b"1100" in shown
    shutil.rmtree(lake.root / ".search")
    assert "building the search index" in lake.run(*query).stderr
    assert lake.run(*query).stderr == ""


def test_a_search_that_times_out_keeps_what_it_built_and_the_server(lake):
    for batch in range(6):
        load(lake, {batch: html(f"<p>{'a ' * 40_000}{batch}")})
    with serving(lake) as server, server.connect() as connection:
        # Each try may take a little longer, and no file is built twice.
        built = {}
        for milliseconds in count(20, 20):
            connection.execute(f"SET statement_timeout = {milliseconds}")
            with suppress(QueryCanceled):
                assert value(connection, "SELECT count(*) FROM search('a')") == 6
                break
            built = {file: file.stat().st_ino for file in index_files(lake)} | built
        assert all(file.stat().st_ino == inode for file, inode in built.items())
        connection.execute("SET statement_timeout = 100")
        with pytest.raises(QueryCanceled):
            connection.execute("SELECT snippet FROM search(%s)", ['"' + "a " * 1000 + '"'])
        connection.execute("SET statement_timeout = 0")
        # A statement that went on would restart the server within this time.
        time.sleep(3)
        assert value(connection, "SELECT count(*) FROM search('5')") == 1


def test_many_processes_can_build_it_or_mend_it_at_once(lake):
    for batch in range(4):
        load(lake, {f"{batch}-{number}": html(f"teapot {batch} {number} {'a ' * 500}") for number in range(20)})
    with ThreadPoolExecutor(6) as processes:
        for _ in range(3):
            assert list(processes.map(lambda _: len(found(lake, "teapot")), range(6))) == [80] * 6
            for file in index_files(lake):
                file.write_bytes(b"damage" + file.read_bytes()[6:])


def test_other_files_in_its_folder_stay(lake):
    load(lake, {"first": html("a teapot")})
    (lake.folder / "cache").mkdir()
    (lake.folder / "cache/notes.txt").write_text("mine")
    (lake.root / ".search").symlink_to(lake.folder / "cache")
    lake.run("compact")
    assert (lake.folder / "cache/notes.txt").read_text() == "mine"
    assert index_has(lake, "teapot")


def test_any_damage_is_rebuilt_under_a_running_server(lake):
    rng, query = Random(28), "SELECT * FROM search('\"red teapot\" cup', 'any') ORDER BY page_id"
    words = ["red", "teapot", "cup", *(f"word{number}" for number in range(3000))]
    for batch in range(2):
        load(
            lake,
            {f"{batch}-{n}": html(" ".join(rng.choices(words, [1000] * 3 + [1] * 3000, k=200))) for n in range(40)},
        )
    with serving(lake) as server, server.connect() as connection:
        expected, at_the_prompt = connection.execute(query).fetchall(), lake.sql(query)
        assert len(expected) == 80
        for turn in range(40):
            file, other = rng.sample(index_files(lake), 2)
            content = bytearray(file.read_bytes()) or bytearray(1)
            match turn % 5:
                case 0:
                    content = content[: rng.randrange(len(content))]
                case 1:
                    content = other.read_bytes()
                case _:
                    for _ in range(8):
                        content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
            file.write_bytes(content)
            if turn % 13 == 0:
                shutil.rmtree(lake.root / ".search")
            assert connection.execute(query).fetchall() == expected
            if turn % 3 == 0:
                assert lake.sql(query) == at_the_prompt


def test_forget_leaves_no_word_even_if_a_snapshot_is_searched(lake):
    load(lake, {"private": html(f"teapot {SECRET}", SECRET), "public": html("teapot")})
    lake.run("snapshot", "create", "before")
    assert found(lake, SECRET) == ["private"]
    assert index_has(lake, SECRET)
    (lake.root / ".search/unfinished").write_text(SECRET)
    lake.run("forget", "--url", "https://shop.example/private")
    assert not index_has(lake, SECRET)
    assert found(lake, SECRET, "all", "--snapshot", "before") == ["private"]
    assert not index_has(lake, SECRET)
    assert (found(lake, SECRET), found(lake, "teapot")) == ([], ["public"])


def test_a_forget_that_was_killed_purges_it_when_run_again(lake):
    load(lake, {"private": html(SECRET), "public": html("teapot")})
    assert found(lake, SECRET) == ["private"]
    forget = ("forget", "--url", "https://shop.example/private")
    lake.run(*forget, env={"FAILPOINTS": "commit.done=return(crash)"}, status=-signal.SIGABRT)
    assert (index_has(lake, SECRET), found(lake, SECRET)) == (True, [])
    lake.run(*forget)
    assert not index_has(lake, SECRET)


def test_a_value_that_is_redacted_later_leaves_it(lake):
    load(
        lake,
        {
            "page": html(
                f"<form><input type=hidden name=member value={SECRET}></form>",
                head=f"<meta name=description content={SECRET}>",
            )
        },
    )
    assert found(lake, SECRET) == ["page"]
    lake.run("rebuild", "--redact", env={"PAGELAKE_INGEST_REDACT": '["description"]'})
    assert (index_has(lake, SECRET), found(lake, SECRET)) == (False, [])


def test_titles_follow_a_language_that_is_found_later(lake):
    load(
        lake,
        {"houses": html("<p>Willkommen</p>", "Häuser", "de")},
        env={"PAGELAKE_INGEST_SKIP_TABLES": '["page_content"]'},
    )
    assert (found(lake, "häuser"), found(lake, "haus")) == (["houses"], [])
    lake.run("rebuild")
    assert (found(lake, "haus"), found(lake, "willkommen")) == (["houses"], ["houses"])


def test_a_version_opened_by_its_folder_uses_the_lakes_index(lake):
    """The Python package opens a lake so."""
    load(lake, {"private": html(SECRET), "public": html("teapot")})
    folder = (lake.root / "current").resolve()
    assert found(lake, SECRET, "all", "--lake", folder) == ["private"]
    assert index_has(lake, SECRET)
    lake.run("forget", "--url", "https://shop.example/private")
    assert found(lake, SECRET, "all", "--lake", folder) == ["private"]
    assert not index_has(lake, SECRET)


def test_an_export_is_searched_and_left_as_it_is(lake):
    load(lake, {"first": html("a teapot"), "second": html("a cup")})
    export = lake.folder / "export"
    lake.run("export", export)
    before = sorted(export.rglob("*"))
    assert found(lake, "teapot", "all", "--lake", export) == ["first"]
    assert sorted(export.rglob("*")) == before


def test_a_lake_that_cannot_be_written_is_searched(lake):
    load(lake, {"first": html("a teapot")})
    assert found(lake, "teapot") == ["first"]
    index_files(lake)[0].unlink()
    # A folder under that name fails every write, also for root.
    (lake.root / ".search/unfinished").mkdir()
    assert found(lake, "teapot") == ["first"]
    assert len(index_files(lake)) == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a lake to another user")
def test_another_users_search_leaves_nothing_that_the_owner_could_not_delete(lake):
    load(lake, {"first": html("a teapot")})
    subprocess.run(["chown", "-R", "12345", lake.root], check=True)
    assert found(lake, "teapot") == ["first"]
    assert not (lake.root / ".search").exists()


@pytest.mark.parametrize("lake_format", [1, 2])
def test_a_released_lake_is_searched_before_and_after_its_upgrade(lake, lake_format):
    archive = REPOSITORY / f"tests/data/lake-format-{lake_format}.tar.zst"
    subprocess.run(["tar", "--zstd", "--no-same-owner", "-xf", archive, "-C", lake.folder], check=True)
    covered = "SELECT page_id FROM latest_pages UNION SELECT page_id FROM pages WHERE url IS NULL ORDER BY 1"
    hits = "SELECT page_id, title, snippet FROM search('pull request', 'any') ORDER BY 1"
    for _ in range(2):
        assert lake.sql("SELECT page_id FROM search('-unheard') ORDER BY 1") == lake.sql(covered)
        assert any(row["snippet"] for row in lake.sql(hits))
        lake.run("compact")
