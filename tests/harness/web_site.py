"""A web site on loopback that answers as it is told, and notes each request."""

import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    # Sends the headers, and never the body.
    stalls: bool = False


@dataclass
class Request:
    path: str
    user_agent: str
    time: float


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers = {}
        self.requests = []
        self.closing = threading.Event()

    def add(self, path, *answers):
        """Gives the answers in turn, and the last from then on. Returns the URL."""
        self.answers[path] = list(answers)
        return f"http://127.0.0.1:{self.server_port}{path}"

    @property
    def paths(self):
        return [request.path for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(Request(self.path, self.headers["User-Agent"], time.monotonic()))
        answers = self.server.answers.get(self.path, [Answer(status=404)])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        # A client may hang up on a body that it does not want.
        with suppress(ConnectionError):
            self.send_response(answer.status)
            # Unless told to close, wget reuses the connection, and may take an unread body for the next response.
            for name, value in ({"Content-Type": "text/html", "Connection": "close"} | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            if answer.stalls:
                self.server.closing.wait()
            self.wfile.write(answer.body)


@contextmanager
def running_site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.02,)).start()
        try:
            yield site
        finally:
            site.closing.set()
            site.shutdown()
