"""Drives the real binary: one lake, the commands on it, and its daemon."""

import json
import os
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
SAMPLES = REPOSITORY / "samples"
BINARY = Path(os.environ.get("PAGELAKE_BINARY", REPOSITORY / "target/debug/pagelake")).resolve()
TABLES = (
    "pages",
    "meta",
    "links",
    "page_html",
    "fetches",
    "rejects",
    "page_log",
    "page_content",
    "headings",
    "resources",
    "json_ld",
    "microdata",
    "page_offers",
    "page_table_rows",
    "page_signatures",
    "pull_requests",
    "pr_events",
    "pr_commits",
    "pr_review_threads",
    "pr_references",
    "pr_history",
    "issues",
    "issue_history",
    "issue_events",
    "comments",
    "comment_history",
)
# Only a hang should reach this, however busy the machine.
TIMEOUT_SECONDS = 120


def product_page(name):
    """A page with microdata, an offer and a table, which no sample has."""
    return (
        f"<!doctype html><div itemscope itemtype=https://schema.org/Product><h1 itemprop=name>{name}</h1>"
        "<p itemprop=offers itemscope itemtype=https://schema.org/Offer><b itemprop=price>24.50</b></p></div>"
        "<table><tr><th>Size<th>Litres<tr><td>Small<td>1.5</table></html>"
    )


def wait_for(condition, what):
    """Calls `condition` until it returns something true, and returns that."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


class Lake:
    """A lake and an inbox in `folder`. Commands run there, out of reach of the developer's own settings.

    `wrapper` goes before each command, as `strace` or `nsenter` would. `env` is always extra variables.
    """

    def __init__(self, folder, wrapper=()):
        self.folder = folder
        self.root = folder / "lake"
        self.inbox = folder / "inbox"
        self.inbox.mkdir(parents=True, exist_ok=True)
        self._wrapper = wrapper

    @contextmanager
    def start(self, *args, env=None, **streams):
        """A running command, which is killed if it outlasts the block."""
        command = [*self._wrapper, BINARY, *(() if "--lake" in args else ("--lake", self.root)), *args]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PAGELAKE_")}
        with subprocess.Popen(
            command, cwd=self.folder, env=inherited | (env or {}), stdin=subprocess.DEVNULL, text=True, **streams
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *args, status=0, env=None):
        """Runs a command, which must end with `status`. The result has its `stdout` and `stderr`."""
        with self.start(*args, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        assert process.returncode == status, f"{args} ended with status {process.returncode}:\n{stdout}{stderr}"
        return subprocess.CompletedProcess(args, status, stdout, stderr)

    def sql(self, query):
        """The rows of a query, as dicts."""
        return json.loads(self.run("sql", "--format", "json", query).stdout)

    def count(self, table):
        return self.sql(f"SELECT count(*) AS n FROM {table}")[0]["n"]

    def files(self, table):
        return sorted((self.root / table).iterdir())

    def move_in(self, name, text):
        """Makes a whole file appear in the inbox at once."""
        partial = self.inbox / f"{name}.part"
        partial.write_bytes(text.encode())
        partial.rename(self.inbox / name)

    @contextmanager
    def watch(self, *flags, env=None):
        """A daemon on the inbox, which must stop cleanly at the end of the block."""
        args = ("watch", self.inbox, "--http", "0", "--log-format", "json", *flags)
        with (
            tempfile.NamedTemporaryFile(dir=self.folder, suffix=".log", delete=False) as log,
            self.start(*args, env=env, stderr=log) as process,
        ):
            yield Daemon(process, Path(log.name))
            process.terminate()
            assert process.wait(TIMEOUT_SECONDS) == 0, Path(log.name).read_text()


class Daemon:
    def __init__(self, process, log):
        self.pid = process.pid
        self._process = process
        self._log = log
        self._http = self.wait_for_log("/healthz")["address"]

    def wait_for_log(self, words):
        """The first log entry whose message has `words`, as a dict."""

        def find():
            is_running = self._process.poll() is None
            text = self._log.read_text()
            assert is_running, f"the daemon ended:\n{text}"
            entries = map(json.loads, text.split("\n")[:-1])
            return next((entry for entry in entries if words in entry["message"]), None)

        return wait_for(find, f"{words!r} in {self._log}")

    def get_web_page(self, path):
        """The body of one of the pages of `--ui`."""
        return self.get(path, self.wait_for_log("web pages")["address"])[1]

    def get(self, path, address=None):
        """The status and body of one of the daemon's HTTP pages."""
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = without_proxy.open(f"http://{address or self._http}{path}", timeout=TIMEOUT_SECONDS)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()
