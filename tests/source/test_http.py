"""Files on HTTP servers, good and bad, and lists of inputs."""

import base64
import gzip
import json
import os
import signal
import socket
import subprocess
import threading
import zlib
from urllib.parse import quote

import pyarrow.parquet as pq
import pytest

from faulty_proxy import running_proxy
from file_server import certificate_in, running_file_server
from lake import BINARY, TIMEOUT_SECONDS, Lake, wait_for
from mixed_inputs import (
    comparable_rows,
    json_lines,
    kill_after_a_commit,
    mixed_files,
    page,
    warc,
    write_files,
    zipped,
)

IMPATIENT = {"PAGELAKE_REMOTE_RETRY_SECONDS": "1", "PAGELAKE_REMOTE_TIMEOUT_SECONDS": "1"}
LARGE = warc("large")
SERVERS = {
    "full": {},
    "no ranges": {"ranges": False},
    "no conditions": {"conditions": False},
    "weak ETag": {"etag": "weak"},
    "only a time": {"etag": None},
    "nothing": {"etag": None, "modified": None, "ranges": False, "framing": "chunked"},
}


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Over 1,000 files, a list of them, and the lake and the rows that they give from a folder."""
    lake, files = Lake(tmp_path_factory.mktemp("mixed")), mixed_files(1010)
    write_files(lake.inbox, files)
    lake.run("ingest", status=3)
    paths = lake.folder / "paths.gz"
    paths.write_bytes(gzip.compress("\n".join(map(quote, files)).encode()))
    return {f"crawl/{path}": content for path, content in files.items()}, paths, lake, comparable_rows(lake)


def write_list(lake, lines):
    (lake.folder / "list").write_text("".join(f"{line}\n" for line in lines))
    return "--list", "list"


def loaded_names(lake):
    return sorted(row["url"].removeprefix("https://harbour.example/") for row in lake.sql("SELECT url FROM pages"))


def cut_first(server, at, then=lambda: None, times=1):
    """Cuts the first responses of a download. A large file's first request only learns its size."""

    def before(handler):
        if 0 < len(server.requests) <= times:
            handler.cut_at, handler.then = at, then

    server.before = before


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_bad_connection_and_kill_9_give_the_rows_of_a_folder(lake, mixed, scheme):
    files, paths, _, expected = mixed
    certificate = certificate_in(lake.folder) if scheme == "https" else None
    faults = {"cut_within": 400_000, "busy_share": 0.03, "delay": 0.005, "pause": 0.001}
    with running_file_server(files, certificate) as server, running_proxy(server.server_port, **faults) as proxy:
        args = ("ingest", "--list", paths, "--base", f"{scheme}://127.0.0.1:{proxy.port}/crawl")
        env = {"SSL_CERT_FILE": str(certificate)} if certificate else {}
        proxy.delay = 0.2
        kill_after_a_commit(lake, *args, env=env)
        proxy.delay = 0.005
        lake.run(*args, status=3, env=env)
        assert proxy.cuts > 5
        assert proxy.refusals > 5 or certificate
        assert comparable_rows(lake) == expected

        server.requests.clear()
        again = lake.run(*args, status=3, env=env)
        assert again.stdout.startswith("0 loaded")
        assert "rejected: 1 as before" in again.stderr
        assert set(server.statuses) == {304}


def test_printed_inputs_give_the_rows_of_their_folder(lake, mixed):
    _, _, from_folder, expected = mixed
    printed = list(map(json.loads, lake.run("ingest", "--print-inputs", from_folder.inbox).stdout.splitlines()))
    assert not lake.root.exists()
    large = next(line for line in printed if line["input"] == str(from_folder.inbox / "large.warc.gz"))
    assert (large["bytes"], large["version"].endswith(f"-{len(LARGE)}")) == (len(LARGE), True)
    lake.run("ingest", *write_list(lake, [line["input"] for line in printed]), status=3)
    assert comparable_rows(lake) == expected


def test_printed_addresses_have_their_sizes_and_versions(lake):
    with running_file_server({"a.html": page("a"), "empty.html": b""}) as server:
        lines = [f"{server.url}/{name}.html?Signature=kite" for name in ("a", "empty", "gone")]
        printed = list(map(json.loads, lake.run("ingest", "--print-inputs", *lines).stdout.splitlines()))
    assert [(line["input"], line["bytes"], bool(line["version"])) for line in printed] == [
        (lines[0], len(page("a")), True),
        (lines[1], 0, True),
        (lines[2], None, False),
    ]


@pytest.mark.parametrize("kind", SERVERS)
def test_a_download_goes_on_after_a_cut_and_is_not_repeated(lake, kind):
    with running_file_server({"a.warc.gz": LARGE}, **SERVERS[kind]) as server:
        cut_first(server, 300_000, times=2)
        assert lake.run("ingest", f"{server.url}/a.warc.gz").stdout.startswith("24 loaded, 0 duplicate")
        resumed = server.requests[2][1]
        is_strong = server.etag == "strong"
        assert (resumed["Range"], bool(resumed["If-Match"])) == ("bytes=300000-" if is_strong else None, is_strong)
        duplicates = 24 if kind == "nothing" else 1
        assert lake.run("ingest", f"{server.url}/a.warc.gz").stdout.startswith(f"0 loaded, {duplicates} duplicate")


@pytest.mark.parametrize("kind", SERVERS)
def test_a_file_that_is_replaced_during_a_cut_is_read_again_and_not_spliced(lake, kind):
    # Of one length and without checksums, so that a splice would pass for a page.
    old, new = warc("old", 12, packed=False), warc("new", 12, packed=False)
    write_files(lake.inbox, {"old.warc": old, "new.warc": new})
    whole = Lake(lake.folder / "whole")
    whole.run("ingest", lake.inbox)
    with running_file_server({"a.warc": old}, **SERVERS[kind]) as server:
        cut_first(server, 300_000, lambda: server.files.update({"a.warc": new}))
        lake.run("ingest", f"{server.url}/a.warc")
    assert set(loaded_names(lake)) - {"old-1"} == {"old-0", *(f"new-{number}" for number in range(12))}
    ids = "SELECT page_id FROM pages"
    assert {row["page_id"] for row in lake.sql(ids)} < {row["page_id"] for row in whole.sql(ids)}


def test_a_small_file_that_is_replaced_during_a_cut_gives_only_the_new_page(lake):
    with running_file_server({"a.html": page("old", 9000)}) as server:

        def before(handler):
            if not server.requests:
                handler.cut_at, handler.then = 5000, lambda: server.files.update({"a.html": page("new", 9000)})

        server.before = before
        lake.run("ingest", f"{server.url}/a.html")
    assert loaded_names(lake) == ["new"]


@pytest.mark.parametrize(
    "features", [{"framing": "close"}, {"etag": None, "modified": "Fri, 01 Jan 2100 00:00:00 GMT"}]
)
def test_a_file_whose_headers_may_hide_a_change_is_read_again(lake, features):
    with running_file_server({"a.html": page("a")}, **features) as server:
        # The second server's clock shows the time of the file.
        server.RequestHandlerClass = type(
            "Late", (server.RequestHandlerClass,), {"date_time_string": lambda _: server.modified}
        )
        lake.run("ingest", f"{server.url}/a.html")
        server.requests.clear()
        server.files["a.html"] = page("b")
        lake.run("ingest", f"{server.url}/a.html")
        assert server.requests[0][1]["If-None-Match"] is None
    assert loaded_names(lake) == ["a", "b"]


@pytest.mark.parametrize("padding", [0, 300_000])
def test_a_file_that_has_grown_repeats_no_fetch(lake, padding):
    with running_file_server({}) as server:
        for day, names, fetches in [(1, "ab", 2), (2, "abc", 3), (3, "bacd", 7)]:
            server.files["log.jsonl"], server.modified = json_lines(names, padding), f"{day} Jan 2026 09:30:00 GMT"
            lake.run("ingest", f"{server.url}/log.jsonl")
            assert lake.count("fetches") == fetches
        lake.run("ingest", "--reparse", f"{server.url}/log.jsonl")
        assert (lake.count("fetches"), server.statuses[-1]) == (7, 200)


def test_a_zip_is_read_by_ranges_and_copied_only_if_the_server_has_none(lake):
    files = {"a.zip": zipped({f"{number}.html": page(f"z{number}", 200_000) for number in range(12)})}
    no_temporary_folder = {"TMPDIR": str(lake.folder / "missing")}
    with running_file_server(files, ranges=False) as server:
        assert "set TMPDIR" in lake.run("ingest", f"{server.url}/a.zip", status=3, env=no_temporary_folder).stderr
        assert lake.run("ingest", f"{server.url}/a.zip").stdout.startswith("12 loaded")
    with running_file_server(files) as server:
        assert "12 duplicate" in lake.run("ingest", f"{server.url}/a.zip", env=no_temporary_folder).stdout
        assert len(server.requests) <= 4


def test_a_content_encoding_is_undone(lake):
    files = {"gzip": gzip.compress(page("gzip")), "deflate": zlib.compress(page("deflate")), "utf-8": page("utf-8")}
    with running_file_server(files) as server:
        server.before = lambda handler: handler.extra_headers.update({"Content-Encoding": handler.file_path})
        lake.run("ingest", *(f"{server.url}/{name}" for name in files))
    assert loaded_names(lake) == sorted(files)


def test_a_password_follows_a_redirect_only_to_its_own_server(lake):
    with running_file_server({"a.html": page("a")}) as other, running_file_server({}) as server:
        targets = {"first": f"{server.url}/second", "second": f"{other.url}/a.html", "loop": "/loop", "ftp": "ftp://a/"}
        server.before = lambda handler: handler.answer(302, headers={"Location": targets[handler.file_path]})
        with_password = server.url.replace("//", "//me:k%40te@")
        result = lake.run("ingest", *(f"{with_password}/{name}" for name in ("first", "loop", "ftp")), status=3)
        assert {headers["Authorization"] for _, headers, _ in server.requests} == {
            f"Basic {base64.b64encode(b'me:k@te').decode()}"
        }
        assert other.requests[0][1]["Authorization"] is None
    assert "more than 10 redirects" in result.stderr
    assert lake.sql("SELECT source FROM pages") == [{"source": f"{server.url}/first"}]


def test_no_secret_of_an_address_is_stored_or_shown_and_a_new_signature_is_the_same_input(lake):
    forms = [
        "X-Amz-Credential={0}&X-Amz-Signature={0}",
        "X-Goog-Signature={0}",
        "sv={0}&sig={0}",
        "Policy={0}&Signature={0}",
    ]
    files = {f"{number}.html": page(f"s{number}") for number in range(len(forms))} | {"bad.html": b""}
    with running_file_server(files) as server:

        def load(secret):
            origin = server.url.replace("//", f"//me:{secret}@")
            lines = [f"{origin}/{number}.html?v=1&{form.format(secret)}" for number, form in enumerate(forms)]
            lines += [
                f"{origin}/{name}?access_token={secret}&{forms[0].format(secret)}" for name in ("gone", "bad.html")
            ]
            lines += [f"https://me:{secret}@[/a?sig={secret}", f"7,{lines[0]}", f'"{lines[0]}"']
            lines += [f"{origin}/gone?token={secret}&private_token={secret}&tempauth={secret}"]
            return lake.run("ingest", *write_list(lake, lines), status=3, env={"PAGELAKE_LOG_LEVEL": "debug"})

        first, second = load("k1te2k1te3k1te4a"), load("k1te2k1te3k1te4b")
        assert "k1te2k1te3k1te4b" in server.requests[-1][0]
    assert second.stdout.startswith("0 loaded, 4 duplicate, 0 skipped, 5 rejected")
    stored = [lake.sql(f"FROM {table}") for table in ("pages", "fetches", "rejects")]
    stored += [lake.run("status").stdout, *(pq.read_table(file).to_pylist() for file in lake.root.rglob("*.parquet"))]
    assert "k1te" not in str([first.stderr, second.stderr, stored])
    assert {row["source"] for row in stored[0]} == {f"{server.url}/{number}.html?v=1" for number in range(len(forms))}


@pytest.mark.parametrize("name", ["access_token", "token"])
def test_addresses_that_differ_only_in_a_token_are_all_loaded(lake, name):
    files = {"a1b2c3d4e5f6": page("a"), "f6e5d4c3b2a1": page("b"), "c3b2a1f6e5d4": page("c")}
    # They have the same size and time.
    with running_file_server(files, etag=None) as server:
        server.before = lambda handler: handler.send_file(handler.path.partition("=")[2])
        *together, later = (f"{server.url}/get?{name}={token}" for token in files)
        lake.run("ingest", *together)
        lake.run("ingest", later)
    assert loaded_names(lake) == ["a", "b", "c"]


@pytest.mark.parametrize("etag", ["strong", None])
def test_a_file_without_a_time_gives_new_fetches_only_when_it_is_replaced(lake, etag):
    with running_file_server({}, etag=etag, modified=None) as server:
        for title, fetches in [("A", 2), ("A", 2), ("B", 4), ("A", 6), ("B", 8)]:
            server.files["log.jsonl"] = json_lines("ab").replace(b"Tide", title.encode())
            lake.run("ingest", f"{server.url}/log.jsonl")
            assert lake.count("fetches") == fetches
            assert lake.sql("SELECT DISTINCT left(title, 1) AS t FROM latest_pages") == [{"t": title}]


def test_a_missing_input_is_rejected_until_it_loads(lake):
    write_files(lake.inbox, {"a.html": page("a")})
    with running_file_server({"b.html": page("b")}) as server:
        args = write_list(lake, ["inbox/a.html", "inbox/c.html", f"{server.url}/b.html", f"{server.url}/d.html"])
        result = lake.run("ingest", *args, status=3)
        assert f"rejected: {server.url}/d.html: cannot read it: the server answers 404 Not Found" in result.stderr
        assert (loaded_names(lake), lake.count("rejects")) == (["a", "b"], 2)
        write_files(lake.inbox, {"c.html": page("c")})
        server.files["d.html"] = page("d")
        lake.run("ingest", *args)
    assert (loaded_names(lake), lake.count("rejects")) == (["a", "b", "c", "d"], 0)


@pytest.mark.parametrize(
    ("fault", "words"),
    [(401, "401 Unauthorized"), (403, "403 Forbidden"), (503, "503 Service"), ("stall", "nothing came")],
)
def test_a_failing_server_fails_the_command_and_rejects_nothing(lake, fault, words):
    files = {f"{number}.html": page(number) for number in range(300)}
    with running_file_server(files) as server, running_file_server({"a.html": page("a")}) as sound:
        args = write_list(lake, [*(f"{server.url}/{name}?Signature=kite" for name in files), f"{sound.url}/a.html"])
        server.before = lambda handler: server.closing.wait() if fault == "stall" else handler.answer(fault)
        result = lake.run("ingest", *args, status=1, env=IMPATIENT)
        assert words in result.stderr
        assert "300 inputs in all were not read\nhint: " in result.stderr
        assert result.stdout.startswith("1 loaded, 0 duplicate, 0 skipped, 0 rejected")
        # The circuit breaker has spared the server most of the retries.
        assert len(server.requests) <= 400
        server.before = lambda _: False
        assert lake.run("ingest", *args).stdout.startswith("300 loaded, 1 duplicate")


def test_files_that_always_fail_do_not_keep_the_others_from_loading(lake):
    files = {f"{number}.html": page(number) for number in range(100)}
    with running_file_server(files) as server:
        server.before = lambda handler: handler.file_path not in files and handler.answer(500)
        args = write_list(lake, [*range(130), *files])
        assert lake.run("ingest", *args, "--base", server.url, status=1, env=IMPATIENT).stdout.startswith("100 loaded")


def test_no_connection_and_an_unknown_certificate_fail_the_command(lake):
    with socket.socket() as closed, running_file_server({}, certificate_in(lake.folder)) as server:
        closed.bind(("127.0.0.1", 0))
        for url, words in [(f"http://127.0.0.1:{closed.getsockname()[1]}", "refused"), (server.url, "certificate")]:
            assert words in lake.run("ingest", f"{url}/a.html", status=1).stderr


def test_retry_after_is_obeyed_and_a_stall_is_resumed(lake):
    with running_file_server({"a.html": page("a", 9000)}) as server:
        may_ask = threading.Event()

        def before(handler):
            if not server.requests:
                threading.Timer(0.9, may_ask.set).start()
                return handler.answer(429, headers={"Retry-After": "1"})
            if len(server.requests) == 1:
                handler.cut_at, handler.then = 5000, server.closing.wait
            return not may_ask.is_set() and handler.answer(404)

        server.before = before
        lake.run("ingest", f"{server.url}/a.html", env={"PAGELAKE_REMOTE_TIMEOUT_SECONDS": "1"})
        assert server.statuses == [429, 200, 206]


@pytest.mark.parametrize("content", [page("a", 9000), LARGE], ids=["small", "large"])
def test_ctrl_c_ends_a_stalled_download_and_loses_nothing(lake, content):
    with running_file_server({"a": content}) as server:

        def before(handler):
            handler.cut_at, handler.then = len(content) // 2, server.closing.wait

        server.before, endless = before, {"PAGELAKE_REMOTE_TIMEOUT_SECONDS": "9999"}
        with lake.start("ingest", f"{server.url}/a", env=endless, stderr=subprocess.PIPE) as process:
            wait_for(lambda: len(server.requests) == (2 if content is LARGE else 1), "the download")
            process.send_signal(signal.SIGINT)
            assert "stopped before the end" in process.communicate(timeout=TIMEOUT_SECONDS)[1]
        server.before = lambda _: False
        lake.run("ingest", f"{server.url}/a")
    assert (lake.count("pages"), lake.count("rejects")) == (24 if content is LARGE else 1, 0)


def test_small_files_are_requested_many_at_once_and_not_all(lake):
    files, waiting, all_waiting = {f"{number}.html": page(number) for number in range(200)}, [], threading.Event()
    with running_file_server(files) as server:
        server.before = lambda handler: waiting.append(handler.path) or not all_waiting.wait()
        args = ("ingest", *write_list(lake, files), "--base", server.url)
        with lake.start(*args, env={"PAGELAKE_INGEST_THREADS": "1"}) as process:
            wait_for(lambda: len(waiting) >= 32, "32 requests")
            at_once = len(waiting)
            all_waiting.set()
            assert (at_once, process.wait(TIMEOUT_SECONDS), len(server.requests)) == (32, 0, 200)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_is_read_as_people_save_it_from_anywhere(lake, encoding):
    write_files(lake.inbox, {"a b.html": page("a"), "more/ü.html": page("b"), "c.html": page("c"), "d.txt": b"x"})
    text = "# Monday\r\n./a b.html \r\n\r\n  more\r\na b.html\r\nd.txt".encode(encoding)
    (lake.folder / "list").write_bytes(text)
    flags = ("--base", "inbox/", "--exclude", "*.txt")
    assert lake.run("ingest", "--list", "list", *flags).stdout.startswith("2 loaded, 0 duplicate, 1 skipped")
    with running_file_server({"list.gz": gzip.compress(text)}) as server:
        assert lake.run("ingest", "--list", f"{server.url}/list.gz", *flags).stdout.startswith("0 loaded, 2 duplicate")
        assert "404" in lake.run("ingest", "--list", f"{server.url}/other.gz", status=1).stderr
    command = [BINARY, "--lake", lake.root, "ingest", "--list", "-", *flags]
    piped = subprocess.run(command, input=text, cwd=lake.folder, capture_output=True, check=True)
    assert piped.stdout.startswith(b"0 loaded, 2 duplicate")


def test_what_cannot_be_done_is_refused_before_any_request(lake):
    write_files(lake.folder, {"cut.gz": gzip.compress(b"a.html\n" * 9)[:-9], "crawl.gz": LARGE})
    with running_file_server({}) as server:
        url, deleting = f"{server.url}/a.html", {"PAGELAKE_INGEST_AFTER_LOAD": "delete", "AWS_ENDPOINT_URL": server.url}
        for args, env, status, words in [
            (("ingest", url), deleting, 2, "after_load"),
            (("ingest", *write_list(lake, [url])), deleting, 2, "after_load"),
            (("ingest", "s3://crawls/a"), deleting, 2, "after_load"),
            (("watch", "inbox", "s3://crawls/a"), deleting, 2, "after_load"),
            (("watch", url), {}, 2, "cannot be watched"),
            (("ingest", "gs://crawls/a"), {}, 2, "only s3://"),
            (("ingest", "s3://me:kite@crawls/a"), {"AWS_ENDPOINT_URL": server.url}, 2, "cannot read s3://crawls/a"),
            (("ingest", "--list", "-", "-"), {}, 2, "standard input"),
            (("ingest", "--base", url), {}, 2, "--list"),
            (("ingest", "--list", "cut.gz"), {}, 1, "cannot read the list"),
            (("ingest", "--list", "crawl.gz"), {}, 1, "on each line"),
        ]:
            assert words in lake.run(*args, status=status, env=env).stderr
        assert (server.requests, lake.root.exists()) == ([], False)


def test_rejects_are_downloaded_again_once_the_limits_change(lake):
    with running_file_server({"a.html": page("a", 600_000)}) as server:
        for _ in range(2):
            lake.run("ingest", f"{server.url}/a.html", status=3, env={"PAGELAKE_LIMITS_PAGE_MB": "1"})
        assert server.statuses[-1] == 304
        assert lake.run("ingest", f"{server.url}/a.html").stdout.startswith("1 loaded")


def test_repair_does_not_call_a_page_lost_that_a_server_may_still_have(lake):
    with running_file_server({"a.warc.gz": warc("a", 2), "b.html": page("b")}) as server:
        urls = [f"{server.url}/{name}" for name in server.files]
        lake.run("ingest", *urls)
        for file in lake.files("links"):
            file.write_bytes(b"damaged")
        assert "lost, unless a file that is still there has them: 3 pages" in lake.run("repair").stdout
        assert lake.run("ingest", *urls).stdout.startswith("3 loaded")
