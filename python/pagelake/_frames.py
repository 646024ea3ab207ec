"""Hands DataFrames to the command, as Arrow files behind temporary views."""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from pagelake._errors import QueryError


def quoted(name: str, quote: str = '"') -> str:
    """A name, or with `'` a text, as SQL writes it."""
    return quote + name.replace(quote, quote * 2) + quote


def is_frame(value: object) -> bool:
    """Whether it is a table of pandas, Polars, pyarrow or any library that exports Arrow."""
    return _is_a(value, "polars", "LazyFrame") or hasattr(type(value), "__arrow_c_stream__")


def find_frame(name: str, variables: Mapping[str, object]) -> object | None:
    """The DataFrame of that name, or the only one whose name SQL folds to it."""
    names = [name] if name in variables else [variable for variable in variables if variable.lower() == name]
    # Reading a stream would use it up.
    frames = [
        value
        for value in map(variables.get, names)
        if is_frame(value) and not isinstance(value, Iterator | pa.RecordBatchReader)
    ]
    return frames[0] if len(frames) == 1 else None


class FrameViews:
    """The views of one query, whose files are in a folder that the caller deletes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, Path] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def add(self, name: str, frame: object, *, folds: bool) -> None:
        """If it `folds`, a name with capitals also works without double quotes."""
        if not is_frame(frame):
            raise QueryError(
                f"{name} is of type {type(frame).__name__}, not a DataFrame\n"
                f"hint: pass a value as a parameter, as in params={{{name!r}: value}} for ${name}"
            )
        try:
            table = _to_arrow(frame)
        except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
            raise QueryError(
                f"cannot read the DataFrame {name}: {'; '.join(map(str, error.args))}\n"
                "hint: give each column a name of its own and one type, as with astype(str)"
            ) from error
        file = self._folder / f"{len(list(self._folder.iterdir()))}.arrow"
        # Unlike the file format, the stream format lets each batch of a categorical have its own dictionary.
        with pa.ipc.new_stream(str(file), table.schema) as writer:
            writer.write_table(table)
        self._files[name] = file
        if folds:
            self._files.setdefault(name.lower(), file)

    def before(self, query: str) -> str:
        """The query, below one line that creates the views."""
        paths = {quoted(name): quoted(str(file), "'") for name, file in self._files.items()}
        line = "".join(f"CREATE VIEW {name} AS SELECT * FROM {path};" for name, path in paths.items())
        return f"{line}\n{query}" if line else query

    def in_users_terms(self, message: str) -> str:
        """An error message without the added line and the files."""
        if not self._files:
            return message
        for name, file in self._files.items():
            if message.startswith(f"Table '{name}' already exists"):
                return f"a table or view is already named {name}\nhint: pass the DataFrame under another name"
            message = message.replace(str(file), f"the DataFrame {name}")
        # The number keeps its width, so that the caret below it stays in place.
        return re.sub(r"(?m)(?<=^  line )\d+(?=: )", lambda line: f"{int(line[0]) - 1:{len(line[0])}}", message)


def _is_a(value: object, library: str, name: str) -> bool:
    """Checks a type without importing its library, which may not be installed."""
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], name))


def _to_arrow(frame: Any) -> pa.Table:  # noqa: ANN401
    if _is_a(frame, "polars", "LazyFrame"):
        frame = frame.collect()
    if _is_a(frame, "pandas", "Series") or _is_a(frame, "polars", "Series"):
        frame = frame.to_frame()
    if not _is_a(frame, "pandas", "DataFrame"):
        return pa.table(frame)
    # An unnamed index of integers only numbers the rows. Any other is data, unless a column has it too.
    if frame.index.name is not None or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index([level for level, name in enumerate(frame.index.names) if name not in frame.columns])
    return pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False)
