"""Runs SQL through the command."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa

from pagelake._command import run_command
from pagelake._errors import QueryError
from pagelake._pandas_types import with_pandas_types
from pagelake._parameters import Parameters, encode_parameters


def run_query(folder: Path | str, query: str, parameters: Parameters | None = None) -> pa.Table:
    """The result of a query on a version. Statements without a result give a table without columns."""
    command = ["--lake", str(folder), "sql", "--format", "arrow"]
    with ExitStack() as cleanup:
        if parameters is not None:
            file = cleanup.enter_context(tempfile.NamedTemporaryFile("w", suffix=".json"))
            file.write(encode_parameters(parameters))
            file.flush()
            command += ["--parameters", file.name]
        output = run_command(command, query.encode(), error_type=QueryError)
    if not output:
        return pa.table({})
    return with_pandas_types(pa.ipc.open_file(pa.py_buffer(output)).read_all())
