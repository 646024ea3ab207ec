"""From the same variables and files, pagelake asks the server that boto3 asks, as the same identity, or refuses.

Every server is a mock on loopback. A proxy there takes any request for another host, and passes none on.
"""

import os
import re
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import boto3
import botocore.exceptions
import pytest
from botocore.config import Config

ROLE_KEYS = """<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>{}</AccessKeyId><SecretAccessKey>fictional-secret</SecretAccessKey><SessionToken>of-role</SessionToken>
<Expiration>2099-01-01T00:00:00Z</Expiration></Credentials>
<AssumedRoleUser><Arn>arn:aws:sts::000000000000:assumed-role/a/b</Arn></AssumedRoleUser>
</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"""


class _Mock(BaseHTTPRequestHandler):
    """An S3 server that has nothing, STS, and a proxy that refuses."""

    def do_GET(self):
        key, region = re.search(r"Credential=([^/]*)/\d+/([^/]*)/", self.headers["Authorization"]).groups()
        self.server.seen.append((self.path.split("/")[1], key, region, self.headers["X-Amz-Security-Token"]))
        self.answer(403, "")

    def do_POST(self):
        form = self.path.partition("?")[2] or self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.answer(200, ROLE_KEYS.format(parse_qs(form)["RoleArn"][0].split("/")[-1]))

    def do_CONNECT(self):
        self.server.seen.append(("aws",))
        self.answer(403, "")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


@contextmanager
def running_mock(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Mock) as server:
        server.seen, server.url = [], f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def set_up(tmp_path, monkeypatch):
    """Writes the two files and sets the variables, and gives the mock. In all, `@/NAME` is an endpoint on the mock."""
    with running_mock() as mock:
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        sealed = {"HOME": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true", "BOTO_CONFIG": str(tmp_path / ".boto")}
        sealed |= {"http_proxy": mock.url, "https_proxy": mock.url, "no_proxy": "127.0.0.1"}

        def write(config, credentials, variables):
            (tmp_path / ".aws").mkdir()
            for name, text in (("config", config), ("credentials", credentials)):
                (tmp_path / ".aws" / name).write_text(text.replace("@/", f"{mock.url}/"))
            for name, value in (sealed | variables).items():
                monkeypatch.setenv(name, value.replace("@/", f"{mock.url}/"))
            return mock

        yield write


def keys(name):
    return f"aws_access_key_id = {name}\naws_secret_access_key = fictional-secret\n"


def asked_by_boto3(mock):
    mock.seen.clear()
    client = boto3.Session().client("s3", config=Config(retries={"total_max_attempts": 1}))
    with suppress(botocore.exceptions.ClientError, botocore.exceptions.ProxyConnectionError):
        client.get_object(Bucket="bucket", Key="export/manifest.json")
    return set(mock.seen)


def asked_by_pagelake(lake, mock):
    mock.seen.clear()
    lake.root = "s3://bucket/export"
    errors = lake.run("status", status=1).stderr
    assert "fictional-secret" not in errors
    return set(mock.seen), errors


SERVER = {"AWS_ENDPOINT_URL": "@/global"}
PROD = SERVER | {"AWS_PROFILE": "prod"}
KEYS = {"AWS_ACCESS_KEY_ID": "VARIABLE", "AWS_SECRET_ACCESS_KEY": "fictional-secret"}
BOTH = f"[default]\n{keys('DEFAULT')}[prod]\n{keys('PROD')}"
COMMENTED = f"[default]\n{keys('DEFAULT')}[profile prod]  # note\n{keys('PROD')}region = eu-west-1\n"
SERVICES = """[default]
endpoint_url = @/profile
services = own
[services own] ; note
s3 =
  endpoint_url = @/services
sts =
  endpoint_url = @/wrong
"""
ROLE = "role_arn = arn:aws:iam::000000000000:role/"

FOLLOWED = {
    "a comment after another heading": (COMMENTED, "", SERVER),
    "a comment after its heading": (COMMENTED, "", PROD),
    "other syntax": ("", f"[prod]\r\n; {keys('A').splitlines()[0]}\r\n{keys('B').upper().replace(' =', ':')}", PROD),
    "indented settings": ("", "[prod]\n" + keys("PROD").replace("aws_", "  aws_"), PROD),
    "a quoted name": (f"[profile  'my prod']\n{keys('PROD')}", "", SERVER | {"AWS_PROFILE": "my prod"}),
    "inherited settings": ("[DEFAULT]\nregion = eu-west-2\n[profile prod]\n", BOTH, PROD),
    "two spellings of default": (f"[default]\n{keys('A')}[profile default]\n{keys('B')}", "", SERVER),
    "headings of the other file": (
        f"[prod]\n{keys('A')}[profile prod]\n{keys('B')}",
        f"[profile prod]\n{keys('C')}",
        PROD,
    ),
    "nested settings": ("[default]\ns3 =\n  region = eu-west-3\n  aws_session_token = nested\n", BOTH, SERVER),
    "AWS_DEFAULT_PROFILE": ("", BOTH, SERVER | {"AWS_DEFAULT_PROFILE": "prod"}),
    "both names": ("", BOTH, PROD | {"AWS_DEFAULT_PROFILE": "default"}),
    "keys in both files": (f"[default]\n{keys('A')}aws_session_token = of-a\nregion = eu-west-1", BOTH, SERVER),
    "a region in both files": ("[profile prod]\nregion = eu-west-1", f"{BOTH}region = eu-west-2", PROD),
    "a region in a variable": (COMMENTED, "", PROD | {"AWS_DEFAULT_REGION": "eu-north-1"}),
    "another file": (
        "",
        BOTH,
        PROD | {"AWS_SHARED_CREDENTIALS_FILE": "~/${DOT}aws/$NAME", "DOT": ".", "NAME": "credentials"},
    ),
    "variables before a role": (f"[default]\n{ROLE}A\naws_session_token = of-profile", BOTH, SERVER | KEYS),
    "empty variables": ("", BOTH, SERVER | dict.fromkeys([*KEYS, "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"], "")),
    "a stale token": ("", BOTH, PROD | {"AWS_SESSION_TOKEN": "stale"}),
    "a stale secret": ("", BOTH, PROD | {"AWS_SECRET_ACCESS_KEY": "stale"}),
    "a profile's token": ("", f"{BOTH}aws_security_token = own", PROD | {"AWS_SESSION_TOKEN": "stale"}),
    "a variable's token": ("", "", SERVER | KEYS | {"AWS_SECURITY_TOKEN": "old", "AWS_SESSION_TOKEN": "new"}),
    "an empty token": ("", "", SERVER | KEYS | {"AWS_SESSION_TOKEN": "", "AWS_TOKEN": "unknown"}),
    "keys before a process": ("[default]\ncredential_process = false", BOTH, SERVER),
    "a profile's endpoint": ("[default]\nendpoint_url = @/profile", BOTH, {}),
    "a service's endpoint": (SERVICES, BOTH, {}),
    "another service's endpoint": (SERVICES.replace("s3 =", "sqs ="), BOTH, {}),
    "a variable's endpoint": (SERVICES, BOTH, SERVER),
    "the variable for S3": (SERVICES, BOTH, SERVER | {"AWS_ENDPOINT_URL_S3": "@/s3"}),
    "ignored endpoints": (SERVICES, BOTH, SERVER | {"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "True"}),
}


@pytest.mark.parametrize("case", FOLLOWED)
def test_the_server_and_the_identity_are_boto3s(lake, set_up, case):
    mock = set_up(*FOLLOWED[case])
    asked, errors = asked_by_pagelake(lake, mock)
    assert asked == asked_by_boto3(mock) != set(), errors


REFUSED = {
    "does not follow its role_arn": (f"[profile prod]\n{ROLE}A\nsource_profile = prod", BOTH, PROD),
    "does not follow its sso_role_name": ("[default]\nsso_role_name = a\nsso_account_id = 1", BOTH, SERVER),
    "does not follow its sso_session": ("[profile prod]\nsso_session = work", "", PROD),
    "does not follow its credential_process": (f"[default]\ncredential_process = false\n{keys('A')}", "", SERVER),
    "does not follow its login_session": (f"[default]\nlogin_session = a\n{keys('A')}", "", SERVER),
    "the profile prod was not found": (f"[prod]\n{keys('A')}", f"[default]\n{keys('B')}", PROD),
    "the profile misspelt was not found": ("", BOTH, SERVER | KEYS | {"AWS_DEFAULT_PROFILE": "misspelt"}),
    "the profile prod has no keys": ("[profile prod]\nregion = eu-west-1", f"[default]\n{keys('B')}", PROD),
    "AWS_PROFILE is empty": ("", BOTH, SERVER | {"AWS_PROFILE": ""}),
    "has no valid aws_secret_access_key": (f"[default]\n{keys('A')}", "[default]\naws_access_key_id = B", SERVER),
    "has no valid aws_access_key_id": (f"[default]\n{keys('A')}", f"[default]\n{keys('')}", SERVER),
    "without AWS_SECRET_ACCESS_KEY": ("", BOTH, SERVER | KEYS | {"AWS_SECRET_ACCESS_KEY": ""}),
    "without AWS_ACCESS_KEY_ID": ("", "", SERVER | KEYS | {"AWS_ACCESS_KEY_ID": ""}),
    "without AWS_ROLE_ARN": ("", BOTH, SERVER | {"AWS_WEB_IDENTITY_TOKEN_FILE": "token"}),
    "without AWS_WEB_IDENTITY_TOKEN_FILE": ("", "", SERVER | {"AWS_ROLE_ARN": "a"}),
    "without AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": ("", "", SERVER | {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "@/a"}),
    "only over https": (f"[default]\n{ROLE}A\nweb_identity_token_file = token", BOTH, SERVER),
    "does not take keys from": (f"[Credentials]\n{keys('A')}", "", SERVER | {"BOTO_CONFIG": "~/.aws/config"}),
    "line 4 of": ("", BOTH.replace("[prod]", "[prod"), SERVER),
    "repeats a section": ("", BOTH.replace("prod", "default"), SERVER),
    "repeats a setting": ("", BOTH + keys("A"), SERVER),
    "names [services own]": ("[default]\nservices = own\nendpoint_url = @/profile", BOTH, {}),
    "has no nested settings": (SERVICES.partition("sts")[0].replace("  ", ""), BOTH, {}),
    "FIPS": ("[default]\nuse_fips_endpoint = true", BOTH, {}),
    "no credentials were found": ("", "", SERVER),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_followed_is_refused_before_any_request(lake, set_up, cause):
    asked, errors = asked_by_pagelake(lake, set_up(*REFUSED[cause]))
    assert cause in errors
    assert asked == set()


@pytest.mark.parametrize("is_in_profile", [False, True], ids=["variables", "profile"])
def test_a_web_identity_comes_before_a_profiles_keys(lake, set_up, tmp_path, is_in_profile):
    key, certificate, token = (tmp_path / name for name in ("key.pem", "certificate.pem", "token"))
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=sts -addext subjectAltName=IP:127.0.0.1"
    request += " -addext basicConstraints=critical,CA:FALSE"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    token.write_text("fictional-token")
    with running_mock(tls) as sts:
        config = f"[default]\nca_bundle = {certificate}\n{ROLE}PROFILE\nweb_identity_token_file = {token}"
        variables = {"AWS_ROLE_ARN": ROLE.split()[-1] + "VARIABLE", "AWS_WEB_IDENTITY_TOKEN_FILE": str(token)}
        mock = set_up(config, BOTH, SERVER | {"AWS_ENDPOINT_URL_STS": sts.url} | ({} if is_in_profile else variables))
        expected = {("global", "PROFILE" if is_in_profile else "VARIABLE", "us-east-1", "of-role")}
        assert asked_by_pagelake(lake, mock)[0] == asked_by_boto3(mock) == expected
