"""The folders of one benchmark run: the inputs of each size, and the lakes that sections share."""

import os
import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from .corpus import Corpus
from .daemon import Daemon
from .options import Options
from .process import Run, run


def clear(output: Path) -> None:
    """Deletes earlier output and flushes the disk, so that the next run pays for neither."""
    if output.exists():
        shutil.rmtree(output)
    os.sync()


class Workspace:
    def __init__(self, options: Options, folder: Path, corpora: Path, corpus: Corpus) -> None:
        self.options = options
        self.folder = folder
        # Where generated inputs go. Unlike `folder`, it outlasts a run with --scratch.
        self.corpora = corpora
        self.corpus = corpus
        # A new link changes a file's ctime, so all are made before any lake has seen the file.
        for size in options.sizes:
            corpus.link_first(size, self.dumps(size))

    def dumps(self, size: int) -> Path:
        return self.folder / f"dumps-{size}"

    def pagelake(self, *arguments: str | Path) -> Run:
        """Runs where there is no config.toml, so with default settings."""
        return run([self.options.binary, *arguments], cwd=self.folder)

    def lake_of(self, inputs: Path) -> Path:
        return self.folder / f"lake-of-{inputs.name}"

    def ingest(self, inputs: Path) -> Run:
        return self.pagelake("ingest", inputs, "--lake", self.lake_of(inputs))

    def ingest_afresh(self, inputs: Path) -> Run:
        clear(self.lake_of(inputs))
        return self.ingest(inputs)

    def loaded_lake(self, size: int) -> Path:
        """The lake that an earlier section left, or else a new one."""
        inputs = self.dumps(size)
        if not self.lake_of(inputs).exists():
            self.ingest(inputs)
        return self.lake_of(inputs)

    def own_lake(self, name: str, inputs: Path) -> Path:
        """A new lake that no other section uses."""
        lake = self.folder / f"lake-for-{name}"
        self.pagelake("ingest", inputs, "--lake", lake)
        return lake

    @contextmanager
    def daemon(self, lake: Path, inbox: Path | None = None) -> Iterator[Daemon]:
        """Runs where there is no config.toml, on a flushed disk. By default the lake has an inbox of its own."""
        os.sync()
        inbox = inbox or self.folder / f"inbox-of-{lake.name}"
        with chdir(self.folder), Daemon(self.options.binary, lake, inbox) as daemon:
            yield daemon
