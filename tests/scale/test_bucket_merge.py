"""`pagelake merge` of exports in a real S3 server."""

import os
import re
import select
import subprocess

from rows import all_rows
from seaweed import BUCKET

from faulty_proxy import running_proxy
from lake import BINARY, REPOSITORY, SAMPLES, TIMEOUT_SECONDS, Lake
from mixed_inputs import comparable_rows
from user_tables import add


def test_parts_in_a_bucket_are_copied_there_and_only_their_keys_are_downloaded(s3, new_prefix, tmp_path):
    dumps, parts = sorted(SAMPLES.glob("*.*")), [new_prefix(), new_prefix()]
    one = Lake(tmp_path / "one")
    one.run("ingest", *dumps)
    for number, part in enumerate(parts):
        lake = Lake(tmp_path / str(number))
        lake.run("ingest", *dumps[number::2])
        lake.run("export", part.root)

    in_bucket, in_folder = new_prefix(), Lake(tmp_path / "merged")
    with running_proxy(int(s3.endpoint.rpartition(":")[2])) as proxy:
        through = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy.port}"}
        one.run("merge", *(part.root for part in parts), "--output", in_bucket.root, env=through)
    downloaded = {target.split("/")[-2] for target in proxy.targets if target.endswith(".parquet")}
    # Recaptures lie across the parts, so the tables of best captures lose rows.
    assert downloaded >= {"pages", "pull_requests"}
    assert downloaded.isdisjoint({"links", "meta", "page_html", "page_content"})

    one.run("merge", parts[0].root, tmp_path / "1/lake", one.root, "--output", in_folder.root)
    for merged in (in_bucket, in_folder):
        assert comparable_rows(merged) == comparable_rows(one)
        assert all_rows(merged, "pr_facts") == all_rows(one, "pr_facts")
        merged.run("verify")


def test_a_table_defined_by_sql_is_computed_on_parts_in_a_bucket_and_in_a_folder(new_prefix, tmp_path):
    dumps, part, merged = sorted(SAMPLES.glob("*.*")), new_prefix(), new_prefix()
    one, east, west = (Lake(tmp_path / name) for name in ("one", "east", "west"))
    for lake in (one, east):
        add(lake, "teams.csv", "login,team\nsample-otter,Core\nsample-badger,Web\n")
        add(lake, "facts.sql", "SELECT pr_facts.*, team FROM pr_facts JOIN teams ON login = author")
        add(lake, "totals.sql", "SELECT team, sum(comments) AS n FROM facts GROUP BY team")
    for lake, inputs in [(one, dumps), (east, dumps[::2]), (west, dumps[1::2])]:
        lake.run("ingest", *inputs)
    east.run("export", part.root)
    one.run("merge", part.root, west.root, "--output", merged.root)
    merged.run("verify")
    for table in ("teams", "facts", "totals"):
        assert all_rows(merged, table) == all_rows(one, table)
        assert merged.count(table) >= 2


def test_the_documented_script_loads_in_parts_and_then_finds_nothing_left(s3, new_prefix, tmp_path):
    dumps, dest = sorted(SAMPLES.glob("*.*"))[:25], new_prefix()
    for dump in dumps:
        with s3.client.open_output_stream(f"{BUCKET}/script/crawl/{dump.name}") as stream:
            stream.write(dump.read_bytes())
    [script] = re.findall(r"```sh\n(export DEST=.*?)```", (REPOSITORY / "docs/scaling.md").read_text(), re.DOTALL)
    script = script.replace("s3://my-bucket/tables", dest.root).replace("my-bucket", f"{BUCKET}/script")
    (tmp_path / "pagelake").symlink_to(BINARY)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PAGELAKE_")}
    variables["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    subprocess.run(["sh", "-e", "-c", script], cwd=tmp_path, env=variables, check=True, timeout=TIMEOUT_SECONDS)
    assert (len(list(tmp_path.glob("batch-*"))), dest.count("pages")) == (3, len(dumps))
    assert dest.run("ingest", "--print-inputs", "--not-in", dest.root, f"s3://{BUCKET}/script/crawl/").stdout == ""


def test_follow_sees_a_merge_into_a_bucket(new_prefix, tmp_path):
    first, second, *_ = sorted(SAMPLES.glob("*.txt"))
    lake, export = Lake(tmp_path), new_prefix()
    lake.run("ingest", first)
    lake.run("export", export.root)
    with export.start("sql", "--follow", "SELECT count(*) AS n FROM pages", stdout=subprocess.PIPE) as follower:
        assert follower.stdout.readline() == '{"n":1}\n'
        lake.run("ingest", second)
        lake.run("merge", export.root, lake.root, "--output", export.root)
        assert select.select([follower.stdout], [], [], TIMEOUT_SECONDS)[0]
        assert follower.stdout.readline() == '{"n":2}\n'
