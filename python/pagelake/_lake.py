"""A lake, opened for reading."""

from __future__ import annotations

import os
import sys
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pyarrow as pa
import pyarrow.parquet as pq

from pagelake._contents import Relation, contents_html, read_contents
from pagelake._errors import Error, QueryError
from pagelake._frames import is_frame, quoted
from pagelake._query import run_query, run_search
from pagelake._settings import settings_in
from pagelake._verify import verify_table
from pagelake._version import RemoteVersion, Version, pin_current, pin_snapshot

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    import pandas as pd
    import polars as pl

    from pagelake._parameters import Parameters


def open(path: str | os.PathLike[str] = "lake", *, snapshot: str | None = None) -> Lake:  # noqa: A001
    """Opens a lake at its newest version or at a snapshot, or an export in a folder or a bucket."""
    return Lake(path, snapshot=snapshot)


class Lake:
    """One version of a lake. It stays whole, whatever is committed, until this is refreshed, closed or collected."""

    def __init__(self, path: str | os.PathLike[str], *, snapshot: str | None = None) -> None:
        self._root = path if isinstance(path, str) and "://" in path else Path(path).expanduser().resolve()
        self._snapshot = snapshot
        self._opened_in = Path.cwd()
        self._version = self._pin()

    @property
    def version(self) -> int:
        """The number of the pinned version, which each commit raises by one."""
        return self._version.number

    @property
    def tables(self) -> list[str]:
        """The names of the tables, each of which has a folder. Iterating over the lake gives the views too."""
        return list(self._version.rows)

    @property
    def views(self) -> list[str]:
        """The names of the views, built-in and your own."""
        return [relation["name"] for relation in self._contents() if relation["kind"] == "view"]

    def path(self, name: str) -> Path:
        """The folder of a table's Parquet files, for any other reader. It lasts as long as the pin."""
        folder = self._folder()
        if isinstance(folder, str):
            raise Error(
                f"an export in a bucket has no local folder\nhint: the files are in {folder.rstrip('/')}/{name}/"
            )
        if name not in self.tables:
            raise Error(
                f"there is no table {name}\nhint: a view has no files, nor has a table that is newer than the lake; "
                f"the tables are {', '.join(self.tables)}"
            )
        return folder / name

    def arrow(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        """A table or view as a pyarrow Table. With `columns`, only those are read, in that order."""
        if isinstance(columns, str) or (columns is not None and len(columns) == 0):
            raise Error("columns must be a list of names\nhint: leave it out to read them all")
        version = self._version
        if name not in self.tables or isinstance(version, RemoteVersion):
            selected = "*" if columns is None else ", ".join(map(quoted, columns))
            with self._reading():
                return run_query(self._folder(), self._settings(), f"SELECT {selected} FROM {quoted(name)}")
        with self._reading():
            table = pq.ParquetDataset(self._verified_files(version, name), partitioning=None)
            names = table.schema.names
            if unknown := [column for column in (() if columns is None else columns) if column not in names]:
                raise Error(f"there is no column {unknown[0]} in {name}\nhint: it has {', '.join(names)}")
            return table.read(None if columns is None else list(columns))

    def pandas(self, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """A table or view as a pandas DataFrame, with nullable integers, booleans and dates."""
        return self.arrow(name, columns).to_pandas()

    def polars(self, name: str, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """A table or view as a Polars DataFrame."""
        import polars as pl

        return pl.DataFrame(self.arrow(name, columns))

    def lazy(self, name: str) -> pl.LazyFrame:
        """A table as a Polars LazyFrame, which works as long as the pin lasts. A view is computed at once."""
        import polars as pl

        version = self._version
        if name not in self.tables or isinstance(version, RemoteVersion):
            return self.polars(name).lazy()
        with self._reading():
            return pl.scan_parquet(self._verified_files(version, name), glob=False, hive_partitioning=False)

    def sql(
        self,
        query: str,
        params: Parameters | None = None,
        *,
        tables: Mapping[str, object] | None = None,
        **frames: object,
    ) -> pa.Table:
        """The result of a query, whose `to_pandas()` has the same types as `pandas`. Raises `QueryError`.

        `params` is a list of values for `$1`, `$2` and so on, or a dict of values for `$name`.

        DataFrames in `tables` or in other keywords are tables of the query. So is one in a variable of the caller,
        if no table or view has its name.
        """
        caller = sys._getframe(1)
        variables = {**caller.f_globals, **caller.f_locals}
        if is_frame(tables):
            raise QueryError("tables must be a dict of DataFrames\nhint: write tables={'name': frame}")
        with self._reading():
            return run_query(self._folder(), self._settings(), query, params, {**(tables or {}), **frames}, variables)

    def search(self, text: str, *, limit: int = 10, host: str | None = None, any_word: bool = False) -> pa.Table:
        """The pages that best match a text, with `page_id`, `url`, `title`, `score` and `snippet`. Raises `QueryError`.

        A page must have every word, or with `any_word` one of them. `"a phrase"` and `-word` work. `host` keeps only
        the pages of that host and its subdomains.
        """
        with self._reading():
            return run_search(self._folder(), self._settings(), text, limit, host, any_word=any_word)

    def refresh(self) -> None:
        """Moves to the newest version, and lets the old one expire. On failure, the old one stays pinned."""
        self._require_open()
        old, self._version = self._version, self._pin()
        old.release()

    def close(self) -> None:
        """Lets the version expire. What was read from it stays usable."""
        self._version.release()

    def __getitem__(self, name: str) -> pd.DataFrame:
        """The same as `pandas(name)`."""
        return self.pandas(name)

    def __iter__(self) -> Iterator[str]:
        """The names of the tables, and then those of the views."""
        return iter(dict.fromkeys([*self.tables, *(relation["name"] for relation in self._contents())]))

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        pages = self._version.rows["pages"]
        return f"<pagelake.Lake {self._title()}, {pages:,} page{'' if pages == 1 else 's'}>"

    def _repr_html_(self) -> str:
        contents = contents_html(self._contents(), self._version.rows) if self._version.release.alive else ""
        return f"<p><b>pagelake</b> {escape(self._title())}</p>{contents}"

    def _contents(self) -> list[Relation]:
        return read_contents(self._folder(), self._settings())

    def _settings(self) -> dict[str, str]:
        return settings_in(self._opened_in)

    def _verified_files(self, version: Version, name: str) -> list[str]:
        verify_table(version.folder, self._settings(), name)
        # While a merge updates an export, its folders also have files of the next version.
        return [str(version.folder / name / file) for file in version.files[name]]

    def _title(self) -> str:
        snapshot = "" if self._snapshot is None else f", snapshot {self._snapshot}"
        closed = "" if self._version.release.alive else " (closed)"
        return f"{self._root}{snapshot}, version {self.version}{closed}"

    def _pin(self) -> Version | RemoteVersion:
        if isinstance(self._root, str):
            if self._snapshot is not None:
                raise Error(f"{self._root} is an export, which has no snapshots")
            return RemoteVersion(self._root)
        return pin_current(self._root) if self._snapshot is None else pin_snapshot(self._root, self._snapshot)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Fails if what was read may be of another version."""
        self._require_open()
        try:
            yield
        finally:
            if isinstance(self._version, Version) and self._version.is_replaced():
                raise Error(f"a merge has updated {self._root}\nhint: call refresh() to read its new version")

    def _folder(self) -> Path | str:
        self._require_open()
        return self._version.folder

    def _require_open(self) -> None:
        if not self._version.release.alive:
            raise Error(f"the lake at {self._root} is closed")
