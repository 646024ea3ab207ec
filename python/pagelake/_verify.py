"""Checks a table's files before pyarrow reads them, since it would not notice all damage."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from pagelake._binary import find_binary
from pagelake._errors import Error


def verify_table(folder: Path, settings: Mapping[str, str], name: str) -> None:
    """Raises `Error` unless every file of a table, in the version in a folder, matches its checksum."""
    command = [str(find_binary()), "--lake", str(folder), "verify", "--table", name]
    process = subprocess.run(
        command, stdin=subprocess.DEVNULL, env={**os.environ, **settings}, capture_output=True, check=False
    )
    if process.returncode != 0:
        raise Error((process.stdout or process.stderr).decode(errors="replace").strip().removeprefix("error: "))
