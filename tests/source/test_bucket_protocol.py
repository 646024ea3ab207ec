"""What a real S3 server in tests/scale cannot show: keys that it cannot store, regions, roles and narrow rights.

The server here is a mock on loopback. It checks each signature with botocore's signer.
"""

import json
import os
import re
import threading
from urllib.parse import parse_qs, quote, quote_plus

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from file_server import etag_of, running_file_server
from lake import wait_for
from mixed_inputs import page

KEY, SECRET, TOKEN = "MADEUPACCESSKEY", "made-up-secret", "made-up-token"
KEYS = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_SESSION_TOKEN": TOKEN}
ROLE = {"AccessKeyId": KEY, "SecretAccessKey": SECRET, "Token": TOKEN, "Expiration": "2099-01-01T00:00:00Z"}
ROLE_ANSWERS = {
    "latest/meta-data/iam/security-credentials/": "loader",
    "latest/meta-data/iam/security-credentials/loader": json.dumps(ROLE),
}


class Bucket:
    """The bucket `crawls`, which lists two keys to a page."""

    def __init__(self, server):
        self.server, self.region, self.is_public, self.may_list, self.private_keys = (
            server,
            "us-east-1",
            False,
            True,
            (),
        )
        server.before = self._answer

    def put(self, objects):
        self.server.files.update({f"crawls/{key}": content for key, content in objects.items()})

    def _answer(self, handler):
        def refuse(status, code, more=""):
            # S3 quotes the request in some errors.
            return handler.answer(
                status, f"<Error><Code>{code}</Code>{more}<Message>{KEY} {TOKEN}</Message></Error>".encode()
            )

        if handler.file_path in ROLE_ANSWERS:
            return handler.answer(200, ROLE_ANSWERS[handler.file_path].encode())
        signed = re.search(r"/\d+/(.*)/s3/.*SignedHeaders=(.*), Signature=(.*)", handler.headers["Authorization"] or "")
        if signed and signed[1] != self.region:
            return refuse(400, "AuthorizationHeaderMalformed", f"<Region>{self.region}</Region>")
        if signed and signed[3] != self._signature(handler, signed[2].split(";")):
            return refuse(403, "SignatureDoesNotMatch")
        is_listing, key = handler.file_path == "crawls", handler.file_path.removeprefix("crawls/")
        if not (signed or self.is_public) or (is_listing and not self.may_list) or key in self.private_keys:
            return refuse(403, "AccessDenied")
        return is_listing and handler.answer(200, self._listing(parse_qs(handler.path.partition("?")[2])))

    def _signature(self, handler, names):
        url = f"{self.server.url}/{quote(handler.file_path)}?{handler.path.partition('?')[2]}"
        request = AWSRequest("GET", url, {name: handler.headers[name] for name in names})
        request.context["timestamp"] = handler.headers["X-Amz-Date"]
        signer = S3SigV4Auth(Credentials(KEY, SECRET, TOKEN), "s3", self.region)
        return signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)

    def _listing(self, query):
        prefix, start = query.get("prefix", [""])[0], int(query.get("continuation-token", ["+/=0"])[0][3:])
        found = sorted(item for item in self.server.files.items() if item[0].startswith(f"crawls/{prefix}"))
        end = start + min(2, int(query["max-keys"][0]))
        contents = "".join(
            f"<Contents><Key>{quote_plus(path.removeprefix('crawls/'), '/')}</Key><Size>{len(content)}</Size>"
            f"<ETag>&quot;{etag_of(content)}&quot;</ETag><LastModified>2026-01-31T09:30:00.000Z</LastModified></Contents>"
            for path, content in found[start:end]
        )
        rest = f"<IsTruncated>{str(end < len(found)).lower()}</IsTruncated><EncodingType>url</EncodingType>"
        token = f"<NextContinuationToken>+/={end}</NextContinuationToken>"
        return f"<ListBucketResult>{rest}{contents}{token}</ListBucketResult>".encode()


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    with running_file_server({}) as server:
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        variables = {"HOME": tmp_path, "AWS_ENDPOINT_URL": server.url, "AWS_EC2_METADATA_DISABLED": "true"}
        for name, value in (variables | {"AWS_EC2_METADATA_SERVICE_ENDPOINT": server.url}).items():
            monkeypatch.setenv(name, str(value))
        yield Bucket(server)


def sources(lake):
    return {row["source"].removeprefix("s3://crawls/") for row in lake.sql("SELECT source FROM pages")}


@pytest.mark.parametrize("is_printed", [False, True])
def test_keys_that_no_file_could_have_load(lake, bucket, is_printed):
    keys = {
        f"p/{key}"
        for key in ["a//b", "/a", "a/../b", "../../a", "./a", "a/..", "a\nb", "a\x01", "a ", "a+b c%2F", "full/"]
    }
    bucket.put({key: page(number) for number, key in enumerate(keys)} | {"p/": b"", "p/a/": b"", "p/a_$folder$": b""})
    args = ["s3://crawls/p"]
    if is_printed:
        printed = lake.run("ingest", "--print-inputs", *args, env=KEYS).stdout.splitlines()
        (lake.folder / "list").write_text("\n".join(json.loads(line)["input"] for line in printed))
        args = ["--list", "list"]
    assert lake.run("ingest", *args, env=KEYS).stdout.startswith(f"{len(keys)} loaded, 0 duplicate, 0 skipped")
    assert sources(lake) == keys


def test_a_bucket_in_another_region_is_found(lake, bucket):
    bucket.region = "eu-north-1"
    bucket.put({str(number): page(number) for number in range(40)})
    (lake.folder / "list").write_text("\n".join(map(str, range(40))))
    assert lake.run("ingest", "--list", "list", "--base", "s3://crawls", env=KEYS).stdout.startswith("40 loaded")


def test_without_credentials_only_a_public_bucket_loads(lake, bucket):
    bucket.put({"a": page("a")})
    assert "no credentials were found, and it is not public" in lake.run("ingest", "s3://crawls", status=1).stderr
    bucket.is_public = True
    lake.run("ingest", "s3://crawls")
    assert sources(lake) == {"a"}


@pytest.mark.parametrize("is_public", [True, False])
def test_the_machines_role_is_asked_for_only_if_the_bucket_is_not_public(lake, bucket, is_public):
    bucket.put({"a": page("a")})
    bucket.is_public = is_public
    # The mock has no PUT, which the second version of the metadata protocol needs.
    bucket.server.RequestHandlerClass = type(
        "WithToken",
        (bucket.server.RequestHandlerClass,),
        {"do_PUT": lambda self: self.answer(200, b"token"), "extra_headers": {}, "then": lambda _: None},
    )
    lake.run("ingest", "s3://crawls", env={"AWS_EC2_METADATA_DISABLED": "false"})
    assert any(path.startswith("/latest") for path, _, _ in bucket.server.requests) != is_public
    assert sources(lake) == {"a"}


def test_a_key_loads_without_the_right_to_list_and_a_denied_one_is_rejected(lake, bucket):
    bucket.put({"a": page("a"), "b": page("b"), "c": page("c")})
    bucket.may_list, bucket.private_keys = False, ["b"]
    lake.run("ingest", "s3://crawls/a", env=KEYS)
    said = lake.run("ingest", "s3://crawls/p", status=1, env=KEYS).stderr
    assert "cannot list s3://crawls/p: the server answers 403 Forbidden (AccessDenied)" in said
    (lake.folder / "list").write_text("s3://crawls/b\ns3://crawls/c")
    said += lake.run("ingest", "--list", "list", status=3, env=KEYS).stderr
    assert (sources(lake), lake.sql("SELECT source FROM rejects")) == ({"a", "c"}, [{"source": "s3://crawls/b"}])
    assert KEY not in said
    assert TOKEN not in said


def test_watched_objects_that_are_slow_hold_up_no_other_input(lake, bucket):
    bucket.put({f"slow/{number}": page(number) for number in range(150)})
    answer, is_asked, may_answer = bucket.server.before, threading.Event(), threading.Event()

    def before(handler):
        if handler.file_path.startswith("crawls/slow/"):
            is_asked.set()
            may_answer.wait()
        return answer(handler)

    bucket.server.before = before
    patient = {"PAGELAKE_REMOTE_TIMEOUT_SECONDS": "9999", "PAGELAKE_REMOTE_POLL_SECONDS": "9999"}
    with lake.watch("s3://crawls", env=KEYS | patient):
        wait_for(is_asked.is_set, "the request")
        lake.move_in("a.html", page("a").decode())
        wait_for(lambda: lake.count("pages") == 1, "the file's page")
        may_answer.set()
        wait_for(lambda: lake.count("pages") == 151, "the objects' pages")
    assert sum(path.startswith("/crawls/slow/") for path, _, _ in bucket.server.requests) == 150


def test_an_endpoint_that_is_no_s3_server_is_not_taken_for_an_empty_bucket(lake, bucket):
    bucket.server.before = lambda handler: handler.answer(200, page("welcome"))
    assert "no listing of a bucket" in lake.run("ingest", "s3://crawls", status=1).stderr
