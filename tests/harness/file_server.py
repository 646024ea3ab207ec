"""An HTTP server on loopback with files in memory, and with as few of HTTP's features as a test wants."""

import hashlib
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

MODIFIED = "Sat, 31 Jan 2026 09:30:00 GMT"


class FileServer(ThreadingHTTPServer):
    """`files` has the content of each path, without its first `/`. It answers GET only.

    `etag` is `strong`, `weak` or None. `framing` is `length`, `chunked` or `close`. `before` is called with each
    request's handler, and returns true if it has answered. `requests` has each one's target, headers and status.
    """

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, files, *, etag="strong", modified=MODIFIED, conditions=True, ranges=True, framing="length"):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.etag, self.modified = files, etag, modified
        self.conditions, self.ranges, self.framing = conditions, ranges, framing
        self.before = lambda _handler: False
        self.requests, self.closing = [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request, client_address):
        """Clients hang up, and some refuse the certificate."""

    @property
    def statuses(self):
        return [status for _, _, status in self.requests]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # `before` may set these: further headers, and after how many bytes of the body to call `then` and hang up.
    extra_headers, cut_at, then = None, None, None

    def log_message(self, *_):
        pass

    @property
    def file_path(self):
        return unquote(self.path.partition("?")[0][1:])

    def do_GET(self):
        self.extra_headers, self.cut_at, self.then = {}, None, lambda: None
        if not self.server.before(self):
            self.send_file(self.file_path)

    def send_file(self, path):
        server, body = self.server, self.server.files.get(path)
        if body is None:
            return self.answer(404)
        etag = server.etag and f'{"W/" if server.etag == "weak" else ""}"{etag_of(body)}"'
        headers = {"ETag": etag, "Last-Modified": server.modified, "Accept-Ranges": server.ranges and "bytes"}
        if server.conditions and self.headers["If-Match"] not in (None, etag):
            return self.answer(412)
        if server.conditions and etag and self.headers["If-None-Match"] == etag:
            return self.answer(304, headers=headers)
        if not (server.ranges and self.headers["Range"]):
            return self.answer(200, body, headers)
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        first, last = int(first), int(last or len(body) - 1)
        if first >= len(body):
            return self.answer(416)
        return self.answer(
            206, body[first : last + 1], headers | {"Content-Range": f"bytes {first}-{last}/{len(body)}"}
        )

    def answer(self, status, body=b"", headers=None):
        self.server.requests.append((self.path, self.headers, status))
        framing = self.server.framing if body else "length"
        self.send_response(status)
        frame = {"length": {"Content-Length": str(len(body))}, "chunked": {"Transfer-Encoding": "chunked"}}
        for name, value in ((headers or {}) | frame.get(framing, {"Connection": "close"}) | self.extra_headers).items():
            if value:
                self.send_header(name, value)
        self.end_headers()
        if framing == "chunked":
            body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
        with suppress(OSError):
            self.wfile.write(body[: self.cut_at])
        self.then()
        self.close_connection |= self.cut_at is not None
        return True


def etag_of(body):
    return hashlib.md5(body).hexdigest()


def certificate_in(folder):
    """A self-signed certificate for 127.0.0.1, with its key beside it."""
    certificate = folder / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=files"
    request += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    command = [*request.split(), "-keyout", certificate.with_suffix(".key"), "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return certificate


@contextmanager
def running_file_server(files, certificate=None, **features):
    with FileServer(files, **features) as server:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
            server.url = server.url.replace("http", "https")
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
