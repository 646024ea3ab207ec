"""Finds a version of a lake and pins it, by the same protocol as the command."""

import fcntl
import json
import os
import weakref
from contextlib import suppress
from pathlib import Path

from pagelake._command import run_command
from pagelake._errors import Error

# The newest lake format that this package reads.
FORMAT = 3
MANIFEST = "manifest.json"


class Version:
    """The version in a folder. A shared lock on its manifest keeps it from expiring until `release` or collection."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        path = folder / MANIFEST
        try:
            descriptor = os.open(path, os.O_RDONLY)
        except OSError as error:
            raise Error(f"cannot read {path}: {error.strerror}") from error
        self.release = weakref.finalize(self, os.close, descriptor)
        try:
            self.number, self.rows, self.files = _parse(_lock_and_read(descriptor, path), path)
        except BaseException:
            # A notebook keeps the last traceback, and with it this object.
            self.release()
            raise
        self._manifest = os.fstat(descriptor)

    def is_replaced(self) -> bool:
        """Whether a merge has updated the export in the folder, which no lock prevents."""
        with suppress(OSError):
            return not os.path.samestat(self._manifest, (self.folder / MANIFEST).stat())
        return False


class RemoteVersion:
    """An export in a bucket. Nothing can pin it, and only the command reads it."""

    def __init__(self, url: str) -> None:
        self.folder = url
        status = json.loads(run_command(["--lake", url, "status", "--format", "json"]))
        self.number: int = status["version"]
        self.rows: dict[str, int] = {name: table["rows"] for name, table in status["tables"].items() if table["files"]}
        self.release = weakref.finalize(self, lambda: None)


def pin_current(root: Path) -> Version:
    """Pins the newest version of a lake, or the only one of an export or of a copy that followed the links."""
    link = root / "current"
    if not link.is_symlink():
        for folder in (root, link):
            if (folder / MANIFEST).is_file():
                return Version(folder)
        raise Error(f"there is no lake at {root}\nhint: `pagelake ingest DUMPS` makes one")
    while True:
        target = link.readlink()
        try:
            return Version(root / target)
        except Error:
            # It can only have expired under us if it is no longer the current one.
            if link.readlink() == target:
                raise


def pin_snapshot(root: Path, name: str) -> Version:
    """Pins a snapshot, which then cannot be dropped."""
    folders = {manifest.parent.name: manifest.parent for manifest in root.glob(f"snapshots/*/{MANIFEST}")}
    if name not in folders:
        raise Error(f"there is no snapshot named {name} in {root}\nhint: `pagelake snapshot list` names them")
    return Version(folders[name])


def _lock_and_read(descriptor: int, path: Path) -> bytes:
    # A file system without locks can only hold a copy, which nothing expires.
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_SH)
    try:
        # Expiry may have renamed the folder away between the open and the lock.
        path.stat()
        with os.fdopen(descriptor, "rb", closefd=False) as file:
            return file.read()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from error


def _parse(text: bytes, path: Path) -> tuple[int, dict[str, int], dict[str, list[str]]]:
    """The version's number, and the rows and the file names of each table that is not the ingester's own."""
    try:
        manifest = json.loads(text)
        # A newer format need not look like this one in anything else.
        if manifest["format"] > FORMAT:
            raise Error(
                f"{path} has lake format {manifest['format']}, and this pagelake reads up to format {FORMAT}\n"
                "hint: upgrade pagelake"
            )
        tables = {name: table for name, table in manifest["tables"].items() if not name.startswith("_")}
        rows = {name: sum(file["rows"] for file in table["files"]) for name, table in tables.items()}
        files = {
            name: [f"{table['generation']:06}-{file['segment']}.parquet" for file in table["files"]]
            for name, table in tables.items()
        }
        return manifest["version"], rows, files
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise Error(f"{path} is damaged\nhint: `pagelake repair` mends a lake") from error
