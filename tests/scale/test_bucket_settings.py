"""S3 as other servers and other set-ups have it: no bulk delete, folder keys, a private CA, half-given credentials."""

import http.client
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from web_site import running_site


class _Relay(BaseHTTPRequestHandler):
    """Passes requests on to the real server, as a server that lacks bulk delete and lists a folder's key would."""

    def relay(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.command == "POST" and "?delete" in self.path:
            self.server.refused += 1
            self.send_error(405)
            return
        upstream = http.client.HTTPConnection(self.server.upstream)
        upstream.request(self.command, self.path, body, dict(self.headers))
        response = upstream.getresponse()
        folder = "<Key>{}/</Key><Size>0</Size><LastModified>2026-01-31T09:30:00Z</LastModified>"
        end = f"<Contents>{folder.format(self.server.folder)}</Contents></ListBucketResult>"
        content = response.read().replace(b"</ListBucketResult>", end.encode())
        self.send_response(response.status)
        for name, value in response.getheaders():
            if self.command == "HEAD" or name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        if self.command != "HEAD":
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay  # noqa: N815 (the base class names them)


@contextmanager
def other_server(s3, export, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Relay) as server:
        server.upstream, server.refused = s3.endpoint.removeprefix("http://"), 0
        server.folder = export.root.split("/", 3)[3]
        server.env = {"AWS_ENDPOINT_URL": f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"}
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def test_an_export_needs_no_bulk_delete_and_ignores_a_folders_key(samples, new_prefix, s3):
    export = new_prefix()
    with other_server(s3, export) as server:
        samples.run("export", export.root, env=server.env)
    assert server.refused > 0
    assert {name for name in s3.objects(export.root) if not name.endswith(".parquet")} == {"manifest.json"}
    export.run("verify")


def test_a_ca_bundle_is_trusted(bucket, s3, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=store -addext subjectAltName=IP:127.0.0.1"
    request += " -addext basicConstraints=critical,CA:FALSE"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with other_server(s3, bucket, tls) as server:
        bucket.run("status", env=server.env | {"AWS_CA_BUNDLE": str(certificate)})
        assert "cannot fetch" in bucket.run("status", env=server.env, status=1).stderr
        assert (
            "has no certificate" in bucket.run("status", env=server.env | {"AWS_CA_BUNDLE": str(key)}, status=1).stderr
        )


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("AWS_PROFILE", "misspelt", "the profile misspelt was not found"),
        ("AWS_PROFILE", "regional", "the profile regional has no keys"),
        ("AWS_PROFILE", "login", "does not follow its sso_session"),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "{mock}/role", "without AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
        ("AWS_ROLE_ARN", "arn:aws:iam::0:role/fictional", "without AWS_WEB_IDENTITY_TOKEN_FILE"),
    ],
)
def test_half_given_credentials_never_become_the_machines_role(bucket, tmp_path, monkeypatch, variable, value, words):
    (tmp_path / "config").write_text("[profile regional]\nregion = eu-west-1\n[profile login]\nsso_session = work\n")
    with running_site() as metadata_service:
        mock = metadata_service.add("")
        monkeypatch.setenv("AWS_METADATA_ENDPOINT", mock)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
            monkeypatch.delenv(name)
        env = {"AWS_CONFIG_FILE": str(tmp_path / "config"), variable: value.format(mock=mock)}
        assert words in bucket.run("status", env=env, status=1).stderr
    assert metadata_service.paths == []
