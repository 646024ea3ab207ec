"""A folder on loopback, both as an HTTP server's files and as a public bucket.

It shares the cores with pagelake, so it does as little as it can: the kernel sends the files.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import parse_qs

BUCKET = "crawls"


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, folder: Path, delay: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.delay = folder, delay
        self.sizes = {path.name: path.stat().st_size for path in sorted(folder.iterdir())}


class _Handler(StreamRequestHandler):
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        # pagelake hangs up on a large file once it knows its size.
        with suppress(ConnectionError):
            while request := self.rfile.readline():
                while self.rfile.readline().strip():
                    pass
                time.sleep(self.server.delay)
                path, _, query = request.split()[1].decode().partition("?")
                if query:
                    self._list(int(parse_qs(query).get("continuation-token", ["0"])[0]))
                else:
                    self._send(path.rpartition("/")[2])

    def _head(self, size: int) -> bytes:
        return f'HTTP/1.1 200 OK\r\nContent-Length: {size}\r\nETag: "{size}"\r\n\r\n'.encode()

    def _send(self, name: str) -> None:
        self.wfile.write(self._head(self.server.sizes[name]))
        with (self.server.folder / name).open("rb") as file:
            self.connection.sendfile(file)

    def _list(self, start: int) -> None:
        end, sizes = start + 1000, self.server.sizes
        contents = "".join(
            f"<Contents><Key>{name}</Key><Size>{size}</Size><ETag>{size}</ETag></Contents>"
            for name, size in list(sizes.items())[start:end]
        )
        rest = f"<IsTruncated>{str(end < len(sizes)).lower()}</IsTruncated>"
        rest += f"<NextContinuationToken>{end}</NextContinuationToken>"
        body = f"<ListBucketResult>{contents}{rest}</ListBucketResult>".encode()
        self.wfile.write(self._head(len(body)) + body)


@contextmanager
def serving(folder: Path, delay: float) -> Iterator[str]:
    """Gives the server's origin. Each request waits for `delay` seconds."""
    with _Server(folder, delay) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
