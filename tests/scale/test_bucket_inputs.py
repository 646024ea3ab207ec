"""Loading from a real S3 server."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest
from botocore.config import Config
from seaweed import BUCKET, KEY, SECRET

from faulty_proxy import running_proxy
from lake import Lake, wait_for
from mixed_inputs import comparable_rows, kill_after_a_commit, mixed_files, page, warc, write_files

_NUMBERS = itertools.count()


class Prefix:
    """A prefix of the bucket that holds nothing yet."""

    def __init__(self, s3):
        self.client = boto3.client("s3", config=Config(signature_version="s3v4"))
        self.port = int(s3.endpoint.rpartition(":")[2])
        self.key = f"inputs/{next(_NUMBERS)}/crawl"
        self.url = f"s3://{BUCKET}/{self.key}"

    def put(self, files, separator="/"):
        def put_one(path):
            self.client.put_object(Bucket=BUCKET, Key=f"{self.key}{separator}{path}", Body=files[path])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(put_one, files))

    def delete(self, path):
        self.client.delete_object(Bucket=BUCKET, Key=f"{self.key}/{path}")


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path)


@pytest.fixture
def prefix(s3):
    return Prefix(s3)


@pytest.fixture(scope="module")
def mixed(s3, tmp_path_factory):
    """A prefix with over 1,000 objects, and the lake of the same files in a folder."""
    lake, prefix, files = Lake(tmp_path_factory.mktemp("mixed")), Prefix(s3), mixed_files(1010)
    write_files(lake.inbox, files)
    lake.run("ingest", status=3)
    prefix.put(files | {"marker/": b""})
    prefix.put({"2/page.html": page("neighbour"), ".html": page("namesake")}, separator="")
    return prefix, lake


def through(proxy):
    return {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy.port}"}


def objects_asked_for(proxy):
    return [target for target in proxy.targets if "list-type" not in target]


def test_a_bad_connection_and_kill_9_give_the_rows_of_a_folder(lake, mixed):
    prefix, from_folder = mixed
    with running_proxy(prefix.port, cut_within=800_000, busy_share=0.03, delay=0.2, pause=0.001) as proxy:
        kill_after_a_commit(lake, "ingest", prefix.url, env=through(proxy))
        proxy.delay = 0.005
        lake.run("ingest", prefix.url, status=3, env=through(proxy))
        assert min(proxy.cuts, proxy.refusals) > 2
    assert comparable_rows(lake) == comparable_rows(from_folder)
    with running_proxy(prefix.port) as proxy:
        assert lake.run("ingest", f"{prefix.url}/", status=3, env=through(proxy)).stdout.startswith("0 loaded")
        assert (objects_asked_for(proxy), len(proxy.targets)) == ([], 2)


def test_printed_inputs_give_the_rows_of_a_folder_and_are_the_inputs_of_their_prefix(lake, mixed):
    prefix, from_folder = mixed
    printed = lake.run("ingest", "--print-inputs", prefix.url).stdout
    (lake.folder / "list").write_text("\n".join(json.loads(line)["input"] for line in printed.splitlines()))
    assert lake.run("ingest", "--print-inputs", "--list", "list").stdout == printed
    lake.run("ingest", "--list", "list", status=3)
    assert comparable_rows(lake) == comparable_rows(from_folder)
    with running_proxy(prefix.port) as proxy:
        lake.run("ingest", prefix.url, status=3, env=through(proxy))
        assert objects_asked_for(proxy) == []


def test_globs_choose_the_same_files_as_in_a_folder(lake, mixed):
    prefix, from_folder = mixed
    globs = ("--include", "many/[12]", "--include", "*.zip", "--exclude", "*0.html", "--exclude", "/large.*")

    def chosen(place):
        lines = lake.run("ingest", "--print-inputs", *globs, place).stdout.splitlines()
        return {json.loads(line)["input"].removeprefix(str(place)) for line in lines}

    assert chosen(prefix.url) == chosen(from_folder.inbox)
    assert {"/small.zip", "/many/1/1.html"} < chosen(prefix.url)


def test_one_key_loads_and_loads_again_once_it_is_replaced(lake, prefix):
    prefix.put({"a.html": page("a"), "a.html.bak": page("other")})
    for content, said in [(page("a"), "1 loaded"), (page("a"), "0 loaded, 1 duplicate"), (page("b"), "1 loaded")]:
        prefix.put({"a.html": content})
        assert lake.run("ingest", f"{prefix.url}/a.html").stdout.startswith(said)
    assert lake.sql("SELECT DISTINCT source FROM pages") == [{"source": f"{prefix.url}/a.html"}]


def test_an_object_that_is_replaced_during_its_download_is_read_again(lake, prefix):
    prefix.put({"a.warc": warc("old", 40, packed=False)})
    with (
        running_proxy(prefix.port, cut_within=500_000, pause=0.02) as proxy,
        lake.start("ingest", prefix.url, env=through(proxy)) as process,
    ):
        wait_for(lambda: proxy.bytes > 300_000, "the download")
        prefix.put({"a.warc": warc("new", 40, packed=False)})
        proxy.pause = 0
        assert process.wait() == 0
    whole = Lake(lake.folder / "whole")
    write_files(whole.inbox, {f"{name}.warc": warc(name, 40, packed=False) for name in ("old", "new")})
    whole.run("ingest")
    assert comparable_rows(lake)["pages"] < comparable_rows(whole)["pages"]
    assert lake.count("pages WHERE url LIKE '%/new-%'") == 40


def test_a_presigned_address_is_one_input_whatever_its_signature(lake, prefix, s3):
    prefix.put({"a.warc.gz": warc("a")})
    key = f"{prefix.key}/a.warc.gz"
    first, second = (
        prefix.client.generate_presigned_url("get_object", {"Bucket": BUCKET, "Key": key}, life) for life in (600, 700)
    )
    said = lake.run("ingest", first.replace("X-Amz-Expires=600", "X-Amz-Expires=601"), status=1).stderr
    assert ("403 Forbidden" in said, "X-Amz" in said) == (True, False)
    assert lake.run("ingest", first).stdout.startswith("24 loaded")
    assert lake.run("ingest", second).stdout.startswith("0 loaded, 1 duplicate")
    assert lake.sql("SELECT min(source) AS first FROM pages") == [{"first": f"{s3.endpoint}/{BUCKET}/{key}!1"}]


@pytest.mark.parametrize("is_listed", [False, True])
def test_wrong_credentials_a_missing_bucket_and_a_missing_key_are_told_apart(lake, prefix, is_listed):
    prefix.put({"a.html": page("a")})

    def ingest(url, **options):
        (lake.folder / "list").write_text(url)
        return lake.run("ingest", *(["--list", "list"] if is_listed else [url]), **options)

    ingest(f"{prefix.url}/a.html")
    for env, words in [
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "(SignatureDoesNotMatch)\nhint: check the credentials"),
        ({"AWS_ACCESS_KEY_ID": "WRONG"}, "(InvalidAccessKeyId)\nhint: check the credentials"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no credentials were found"),
    ]:
        said = ingest(f"{prefix.url}/a.html", status=1, env=env).stderr
        assert (words in said, KEY in said, SECRET in said) == (True, False, False), said
    assert "(NoSuchBucket)\nhint: check the bucket's name" in ingest("s3://missing/a.html", status=1).stderr
    assert lake.count("rejects") == 0
    said = ingest(f"{prefix.url}/b.html", status=3 if is_listed else 1).stderr
    assert ("404 Not Found (NoSuchKey)" if is_listed else "no object has this key or prefix") in said
    assert ingest(f"{prefix.url}/a.html").stdout.startswith("0 loaded, 1 duplicate")


def test_watch_follows_a_bucket_beside_a_folder_through_an_outage(lake, prefix):
    prefix.put({"a.html": page("a"), "bad.html": b"", "picture.png": b"\x89PNG"})
    quick = {"PAGELAKE_REMOTE_POLL_SECONDS": "1", "PAGELAKE_REMOTE_RETRY_SECONDS": "1"}
    assert "NoSuchBucket" in lake.run("watch", "s3://missing/a", status=1).stderr
    with running_proxy(prefix.port) as proxy, lake.watch(f"{prefix.url}/", env=quick | through(proxy)) as daemon:
        lake.move_in("b.html", page("b").decode())
        wait_for(lambda: (lake.count("pages"), lake.count("rejects")) == (2, 1), "the first pages")
        proxy.targets.clear()
        wait_for(lambda: len(proxy.targets) >= 2, "two polls")
        assert objects_asked_for(proxy) == []

        proxy.busy_share = 1
        daemon.wait_for_log("cannot list a bucket")
        wait_for(lambda: daemon.get("/healthz")[0] == 503, "the health check")
        prefix.put({"a.html": page("c"), "d.warc.gz": warc("d")})
        prefix.delete("bad.html")
        proxy.busy_share = 0
        wait_for(lambda: (lake.count("pages"), lake.count("rejects")) == (27, 0), "the changes")
        assert daemon.get("/healthz")[0] == 200
