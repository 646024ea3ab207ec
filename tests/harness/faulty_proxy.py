"""A TCP proxy on loopback that cuts, delays and throttles."""

import random
import socket
import socketserver
import struct
import threading
import time
from contextlib import contextmanager, suppress

BUSY = [b"429 Too Many Requests", b"500 Internal Server Error", b"503 Slow Down"]


class Proxy(socketserver.ThreadingTCPServer):
    """The faults may be changed while it runs.

    Each connection is cut after a random number of bytes up to `cut_within`. `busy_share` of the plain HTTP requests
    get an error. Each request waits for `delay` seconds, and each 16 kB of a response for `pause`.
    """

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, port, *, cut_within=None, busy_share=0.0, delay=0.0, pause=0.0):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream, self.port = ("127.0.0.1", port), self.server_address[1]
        self.cut_within, self.busy_share, self.delay, self.pause = cut_within, busy_share, delay, pause
        self.random = random.Random(25)
        self.cuts = self.refusals = self.bytes = 0
        # The target of each plain HTTP request.
        self.targets = []


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy = self.server
        left = proxy.random.randrange(proxy.cut_within) if proxy.cut_within else float("inf")
        with suppress(OSError), socket.create_connection(proxy.upstream) as upstream:
            for end in (self.request, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_requests, args=(upstream,), daemon=True).start()
            while data := upstream.recv(16384):
                time.sleep(proxy.pause)
                self.request.sendall(data[: min(left, len(data))])
                proxy.bytes += len(data)
                if (left := left - len(data)) < 0:
                    proxy.cuts += 1
                    # Every other cut is a reset, and the rest look like an orderly end.
                    self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", proxy.cuts % 2, 0))
                    self.request.shutdown(socket.SHUT_RD)
                    self.request.close()
                    return

    def _pass_requests(self, upstream):
        proxy = self.server
        with suppress(OSError):
            while data := self.request.recv(65536):
                time.sleep(proxy.delay)
                if data.startswith(b"GET "):
                    proxy.targets.append(data.split()[1].decode())
                    if proxy.random.random() < proxy.busy_share:
                        proxy.refusals += 1
                        self.request.sendall(b"HTTP/1.1 %s\r\nContent-Length: 0\r\n\r\n" % proxy.random.choice(BUSY))
                        continue
                upstream.sendall(data)
        with suppress(OSError):
            upstream.shutdown(socket.SHUT_RDWR)


@contextmanager
def running_proxy(port, **faults):
    with Proxy(port, **faults) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
