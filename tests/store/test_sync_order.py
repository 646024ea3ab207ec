"""What was reported as committed survives a power cut: the order of an ingest's real system calls."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from lake import TABLES, Lake
from tools.fiction.corpus import dump_text

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")

SYNCS = {"fsync", "fdatasync"}
WRITES = {"write", "writev", "pwrite64", "pwritev", "pwritev2", "ftruncate", "fallocate"}
OPENS = {"open", "openat"}
LINKS = {"link", "linkat"}
SYMLINKS = {"symlink", "symlinkat"}
RENAMES = {"rename", "renameat", "renameat2"}
FOLDER_CHANGES = LINKS | SYMLINKS | RENAMES | {"mkdir", "mkdirat", "unlink", "unlinkat", "rmdir"}


class Call(NamedTuple):
    """A call that succeeded. Threads overlap, so it has the trace's line numbers of both its start and its end."""

    name: str
    args: str
    start: int
    end: int

    @property
    def paths(self):
        """The file behind its descriptor, or else those that it names."""
        if self.name in SYNCS | WRITES:
            return [Path(re.match(r"\d+<(.*?)>", self.args)[1])]
        return [Path(folder, name) for folder, name in re.findall(r'(?:<([^>]*)>, )?"([^"]*)"', self.args)]

    @property
    def changed(self):
        """The files and folders that it changes, or opens in order to."""
        if self.name in WRITES:
            return self.paths
        if self.name in OPENS and re.search("O_WRONLY|O_RDWR", self.args):
            return [*self.paths, self.paths[0].parent] if "O_CREAT" in self.args else self.paths
        if self.name in FOLDER_CHANGES:
            return [path.parent for path in (self.paths if self.name in RENAMES else self.paths[-1:])]
        return []


def parse(trace):
    unfinished = {}
    for number, line in enumerate(trace.splitlines()):
        thread, text = line.split(maxsplit=1)
        start = number
        if text.endswith(" <unfinished ...>"):
            unfinished[thread] = number, text.removesuffix(" <unfinished ...>")
            continue
        if text.startswith("<..."):
            start, head = unfinished.pop(thread)
            text = head + text.partition("resumed>")[2]
        if call := re.fullmatch(r"(\w+)\((.*)\) += \d.*", text):
            yield Call(call[1], call[2], start, number)


class Ingest:
    """One traced `pagelake ingest`."""

    def __init__(self, lake):
        self.root = lake.root
        self.old_files = set(lake.root.glob(".versions/**/*.*"))
        trace = lake.folder / "trace"
        # `?` lets a name be missing, as several are on ARM.
        names = ",".join(f"?{name}" for name in SYNCS | WRITES | OPENS | FOLDER_CHANGES)
        Lake(lake.folder, wrapper=["strace", "-f", "-y", "-o", trace, "-e", f"trace={names}"]).run("ingest")
        self.calls = list(parse(trace.read_text()))
        self._linked_from = {call.paths[1]: call.paths[0] for call in self.calls if call.name in LINKS}
        self._changes = [(self.original(path), call) for call in self.calls for path in call.changed]

        # Each rename onto `current`, with the version folder that it publishes.
        targets = {call.paths[1]: call.paths[0] for call in self.calls if call.name in SYMLINKS}
        renames = [call for call in self.calls if call.name in RENAMES and call.paths[1] == self.root / "current"]
        self.commits = [(rename, self.root / targets[rename.paths[0]]) for rename in renames]
        assert self.commits[-1][1] == (self.root / "current").resolve()

    def original(self, path):
        """The first name of a file that may have several hard links."""
        return self.original(self._linked_from[path]) if path in self._linked_from else path

    def changes(self, path):
        original = self.original(path)
        return [call for changed, call in self._changes if changed == original]

    def is_synced(self, path, after, before):
        return any(
            after.end < call.start and call.end < before.start and self.original(call.paths[0]) == self.original(path)
            for call in self.calls
            if call.name in SYNCS
        )


@pytest.fixture(scope="module", params=["first load", "recapture"])
def ingest(request, tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("traced"))
    for index in range(3):
        lake.move_in(f"{index}.txt", dump_text(index))
    if request.param == "recapture":
        lake.run("ingest")
        lake.move_in("again.txt", dump_text(0, recapture=1))
    return Ingest(lake)


def test_all_of_a_version_is_synced_before_it_is_published(ingest):
    for rename, version in ingest.commits:
        new = {path for path in version.rglob("*") if ingest.original(path) not in ingest.old_files}
        assert new >= {version / "manifest.json", *(version / table for table in TABLES)}
        assert new & set(version.glob("pull_requests/*.parquet"))
        for path in [*new, version, version.parent]:
            changes = [call for call in ingest.changes(path) if call.start < rename.start]
            assert changes, f"the trace does not show how {path} was made"
            assert ingest.is_synced(path, after=changes[-1], before=rename), f"{path} is not synced"


def test_the_rename_is_synced_before_it_is_reported(ingest):
    (summary,) = (call for call in ingest.calls if call.name in WRITES and re.match("1<.* loaded", call.args))
    last_rename, _ = ingest.commits[-1]
    assert ingest.is_synced(ingest.root, after=last_rename, before=summary)


def test_a_published_version_never_changes(ingest):
    for path in ingest.old_files:
        assert ingest.changes(path) == []
    for rename, version in ingest.commits:
        for path in [version, *version.rglob("*")]:
            assert [call for call in ingest.changes(path) if call.end > rename.start] == []
