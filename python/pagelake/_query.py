"""Runs SQL and searches through the command."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from pagelake._command import run_command
from pagelake._errors import QueryError
from pagelake._frames import FrameViews, find_frame
from pagelake._pandas_types import with_pandas_types
from pagelake._parameters import Parameters, encode_parameters

_NO_TABLE = re.compile(r"(?m)^(?:error: )?there is no table or view (.+)$")
_WRITES = re.compile(r"(?i)\b(copy|insert)\b")
# Linux refuses an argument of 128 KiB.
_MAX_SEARCH_BYTES = 100_000


def run_query(
    folder: Path | str,
    settings: Mapping[str, str],
    query: str,
    parameters: Parameters | None = None,
    frames: Mapping[str, object] | None = None,
    variables: Mapping[str, object] | None = None,
) -> pa.Table:
    """The result of a query on a version. Statements without a result give a table without columns.

    `settings` are environment variables. `frames` are tables, and so is each DataFrame among the Python `variables`
    whose name the query uses and nothing else has. Only the planner knows which names those are, so the query runs
    again for each that it reports missing.
    """
    command = ["--lake", str(folder), "sql", "--format", "arrow"]
    with tempfile.TemporaryDirectory(prefix="pagelake-") as scratch:
        if parameters is not None:
            file = Path(scratch, "parameters.json")
            file.write_text(encode_parameters(parameters))
            command += ["--parameters", str(file)]
        views = FrameViews(Path(scratch))
        for name, frame in (frames or {}).items():
            views.add(name, frame, folds=True)
        while True:
            try:
                return _result(run_command(command, views.before(query).encode(), settings, QueryError))
            except QueryError as error:
                message = views.in_users_terms(str(error))
            missing = _NO_TABLE.search(message)
            if not missing or missing[1] in views or (frame := find_frame(missing[1], variables or {})) is None:
                raise QueryError(message)
            # Statements before the last have run, and a write must not happen twice.
            if _WRITES.search(query.rstrip("; \r\n").rpartition(";")[0]):
                raise QueryError(
                    f"a script that writes files cannot look up the variable {missing[1]}\n"
                    f"hint: pass it as a keyword, as in sql(script, {missing[1]}=frame)"
                )
            views.add(missing[1], frame, folds=False)


def run_search(
    folder: Path | str, settings: Mapping[str, str], text: str, limit: int, host: str | None, *, any_word: bool
) -> pa.Table:
    """The best hits of a search in a version."""
    if not isinstance(text, str) or not isinstance(limit, int):
        raise TypeError("search takes one str of words, and an int as its limit")
    # An argument cannot hold a NUL or half a surrogate pair, and neither is part of a word.
    words = text.replace("\0", " ").encode(errors="replace")
    if len(words) > _MAX_SEARCH_BYTES:
        raise QueryError(f"the search text is longer than {_MAX_SEARCH_BYTES:,} bytes\nhint: search for fewer words")
    flags = [f"--limit={limit}", f"--host={host or ''}", *(["--any"] if any_word else [])]
    command = ["--lake", str(folder), "search", "--format", "arrow", *flags, "--", words.decode()]
    return _result(run_command(command, b"", settings, QueryError))


def _result(output: bytes) -> pa.Table:
    return with_pandas_types(pa.ipc.open_file(pa.py_buffer(output)).read_all()) if output else pa.table({})
