"""The dumps to measure with: the project's fictional ones, or a folder that the user brings."""

import errno
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TypeVar

from tools.fiction.corpus import dump_text, write_corpus

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Dump:
    name: str
    text: str


def write_fictional(folder: Path, count: int, recapture: int = 0) -> None:
    """Extends `folder` to `count` dumps. The count is noted last, so that an interrupted run is done again."""
    note = folder.with_suffix(".count")
    written = int(note.read_text()) if note.exists() and folder.exists() else 0
    folder.mkdir(exist_ok=True)
    if written < count:
        write_corpus(folder, range(written, count), seed=0, recapture=recapture)
        note.write_text(str(count))


class Corpus:
    """The first `count` dumps of a folder. Without a folder of recaptures, they are taken to be fictional."""

    def __init__(self, folder: Path, count: int, recaptures: Path | None) -> None:
        self._folder = folder
        self._recaptures = recaptures
        self._names = sorted(file.name for file in os.scandir(folder) if file.name.endswith("-0.txt"))[:count]
        if len(self._names) < count:
            sys.exit(f"error: {folder} holds {len(self._names)} files named like 0000001-0.txt, but {count} are needed")

    def link_first(self, size: int, into: Path) -> None:
        into.mkdir()
        for name in self._names[:size]:
            _link(self._folder / name, into / name)

    def link_shuffled_recaptures(self, size: int, into: Path) -> None:
        """A later capture of every pull request in a lake of `size`, under names that put them in random order."""
        folder = self._recaptures
        if folder is None:
            folder = self._folder.with_name("recaptures")
            write_fictional(folder, size, recapture=1)
        names = _spread(self._recapture_names(folder, size), size)
        Random(0).shuffle(names)
        into.mkdir()
        for place, name in enumerate(names):
            _link(folder / name, into / f"{place:07}-{name}")

    def newcomers(self, size: int, count: int) -> list[Dump]:
        """Pull requests that a lake of `size` does not hold."""
        return [_read(self._folder / name) for name in self._names[size : size + count]]

    def recaptures(self, size: int, count: int) -> list[Dump]:
        """Later captures of pull requests from all over a lake of `size`."""
        if self._recaptures is None:
            return [
                Dump(f"{index:07}-1.txt", dump_text(index, recapture=1)) for index in _spread([*range(size)], count)
            ]
        names = _spread(self._recapture_names(self._recaptures, size), count)
        return [_read(self._recaptures / name) for name in names]

    def _recapture_names(self, folder: Path, size: int) -> list[str]:
        offered = {file.name for file in os.scandir(folder)}
        wanted = (name.removesuffix("-0.txt") + "-1.txt" for name in self._names[:size])
        return [name for name in wanted if name in offered]


def _link(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.EPERM):
            raise
        shutil.copy2(source, target)


def _spread(recaptures: list[_Item], count: int) -> list[_Item]:
    if len(recaptures) < count:
        sys.exit(f"error: a lake has recaptures for {len(recaptures)} of its pull requests, but {count} are needed")
    return [recaptures[step * len(recaptures) // count] for step in range(count)]


def _read(path: Path) -> Dump:
    return Dump(path.name, path.read_bytes().decode())
