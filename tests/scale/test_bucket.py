"""An export in an S3 bucket reads as its lake does, and one that went wrong is never taken for a lake."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import psycopg
import pytest
from psycopg.rows import dict_row
from rows import all_rows
from seaweed import KEY, SECRET

from documented import documented_queries
from lake import TABLES, TIMEOUT_SECONDS, wait_for

QUERIES = dict(documented_queries())
COUNT = "SELECT count(*) FROM pages"


def table_files(lake):
    return {f"{table}/{file.name}" for table in TABLES for file in lake.files(table)}


def assert_is_whole_copy(export, lake, s3):
    captures = {f"{file.parent.name}/{file.name}" for file in lake.root.glob("current/_*_captures/*")}
    objects = s3.objects(export.root)
    [keys] = [name for name in objects if name.startswith("_merge_keys/")]
    assert objects == table_files(lake) | captures | {keys, "manifest.json"}
    export.run("verify")
    for table in TABLES:
        assert all_rows(export, table) == all_rows(lake, table), table
    best = "SELECT * FROM search('fix the', 'any') ORDER BY score DESC, page_id LIMIT 3"
    assert export.sql(best) == lake.sql(best) != []


@contextmanager
def export_paused_midway(lake, url, s3):
    """An export that has copied some files and not all. It runs in short steps, so it cannot slip past."""
    with lake.start("export", url, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:

        def step():
            assert process.poll() is None, process.communicate()
            process.send_signal(signal.SIGCONT)
            time.sleep(0.002)
            process.send_signal(signal.SIGSTOP)
            return s3.objects(url) & table_files(lake)

        assert wait_for(step, "the first copied file") < table_files(lake)
        yield process


@pytest.fixture
def _no_keys(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


def test_an_export_holds_every_table_and_nothing_else(bucket, samples, s3):
    assert_is_whole_copy(bucket, samples, s3)


@pytest.mark.parametrize("heading", QUERIES)
def test_a_documented_query_gives_the_same_rows(bucket, samples, heading):
    assert bucket.sql(QUERIES[heading]) == samples.sql(QUERIES[heading]) != []


def test_status_describes_the_exported_version(bucket, samples):
    there, here = (json.loads(lake.run("status", "--format", "json").stdout) for lake in (bucket, samples))
    assert there == here | {"lake": bucket.root}


def test_schema_describes_the_same_tables(bucket, samples):
    assert bucket.run("schema").stdout == samples.run("schema").stdout != ""


def test_serve_answers_from_the_bucket(bucket, samples):
    query = "SELECT repo, number, title FROM pr_facts ORDER BY repo, number"
    with bucket.start("serve", "--postgres", "0", stderr=subprocess.PIPE) as server:
        line = server.stderr.readline()
        address = re.search(r"address=(\S+)", line)
        assert address, line
        with psycopg.connect(f"postgresql://reader@{address[1]}/lake", row_factory=dict_row) as connection:
            assert connection.execute(query).fetchall() == samples.sql(query)


def test_a_deleted_object_is_named_and_never_left_out(samples, new_prefix, s3):
    export, name = new_prefix(), f"links/{samples.files('links')[0].name}"
    samples.run("export", export.root)
    s3.client.delete_file(f"{export.root.removeprefix('s3://')}/{name}")
    result = export.run("verify", status=1)
    assert re.search(f"{name}.* is missing", result.stdout + result.stderr)
    assert name in export.run("sql", "SELECT max(url) FROM links", status=1).stderr


def test_an_export_onto_a_finished_one_is_refused(bucket, samples, s3):
    before = s3.objects(bucket.root)
    assert f"{bucket.root} is not empty" in samples.run("export", bucket.root, status=1).stderr
    assert s3.objects(bucket.root) == before


def test_an_unfinished_export_is_not_a_lake(samples, new_prefix, s3):
    export = new_prefix()
    with export_paused_midway(samples, export.root, s3) as process:
        process.kill()
    for command in (["sql", COUNT], ["status"], ["verify"], ["serve", "--postgres", "0"]):
        result = export.run(*command, status=1)
        assert f"the export at {export.root} is not finished" in result.stderr
        assert result.stdout == ""


def test_an_export_resumes_after_the_server_was_killed(samples, new_prefix, s3):
    export = new_prefix()
    with export_paused_midway(samples, export.root, s3) as process:
        s3.kill()
        try:
            process.send_signal(signal.SIGCONT)
            _, error = process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            s3.start()
    assert process.returncode == 1
    assert f"cannot write {export.root}/" in error
    assert "is not finished" in export.run("sql", COUNT, status=1).stderr

    def write_times(names):
        paths = [f"{export.root.removeprefix('s3://')}/{name}" for name in sorted(names)]
        return [info.mtime for info in s3.client.get_file_info(paths)]

    copied = s3.objects(export.root) & table_files(samples)
    before = write_times(copied)
    samples.run("export", export.root)
    assert write_times(copied) == before != []
    assert_is_whole_copy(export, samples, s3)


@pytest.mark.usefixtures("_no_keys")
@pytest.mark.parametrize("profile", ["default", "analyst"])
def test_credentials_come_from_a_profile(samples, new_prefix, tmp_path, profile):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text(
        "[other]\naws_access_key_id = OTHERKEY\naws_secret_access_key = other-secret\n\n"
        f"[{profile}]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n"
    )
    env = {"HOME": str(tmp_path)} | ({} if profile == "default" else {"AWS_PROFILE": profile})
    export = new_prefix()
    samples.run("export", export.root, env=env)
    assert export.run("sql", COUNT, env=env).stdout == samples.run("sql", COUNT).stdout


@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_credentials_are_refused_and_not_shown(bucket, samples, new_prefix, variable):
    env = {variable: "wrong-and-made-up"}
    for lake, *command in ((samples, "export", new_prefix().root), (bucket, "sql", COUNT)):
        result = lake.run(*command, status=1, env=env)
        assert "403 Forbidden" in result.stderr
        assert (os.environ | env)["AWS_SECRET_ACCESS_KEY"] not in result.stdout + result.stderr


@pytest.mark.usefixtures("_no_keys")
def test_missing_credentials_say_how_to_give_them(bucket, samples, new_prefix):
    for lake, *command in ((samples, "export", new_prefix().root), (bucket, "sql", COUNT)):
        assert "no credentials were found; set AWS_ACCESS_KEY_ID" in lake.run(*command, status=1).stderr
