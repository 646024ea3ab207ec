"""Runs SQL through the command."""

import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa

from pagelake._binary import find_binary
from pagelake._errors import QueryError
from pagelake._pandas_types import with_pandas_types
from pagelake._parameters import Parameters, encode_parameters


def run_query(folder: Path, query: str, parameters: Parameters | None = None) -> pa.Table:
    """The result of a query on the version in a folder. Statements without a result give a table without columns."""
    command = [str(find_binary()), "--lake", str(folder), "sql", "--format", "arrow"]
    with ExitStack() as cleanup:
        if parameters is not None:
            file = cleanup.enter_context(tempfile.NamedTemporaryFile("w", suffix=".json"))
            file.write(encode_parameters(parameters))
            file.flush()
            command += ["--parameters", file.name]
        process = subprocess.run(command, input=query.encode(), capture_output=True, check=False)
    if process.returncode != 0:
        message = process.stderr.decode(errors="replace").strip().removeprefix("error: ")
        raise QueryError(message or f"pagelake ended with status {process.returncode}")
    if not process.stdout:
        return pa.table({})
    return with_pandas_types(pa.ipc.open_file(pa.py_buffer(process.stdout)).read_all())
