"""Runs the `pagelake` command."""

import os
import subprocess
from collections.abc import Mapping, Sequence

from pagelake._binary import find_binary
from pagelake._errors import Error

_SOME_REJECTED = 3


def run_command(
    arguments: Sequence[str],
    given: bytes = b"",
    variables: Mapping[str, str] | None = None,
    error_type: type[Error] = Error,
) -> bytes:
    """Its output. If it fails, this raises its message."""
    environment = {**os.environ, **(variables or {})}
    process = subprocess.run(
        [find_binary(), *arguments], input=given, env=environment, capture_output=True, check=False
    )
    if process.returncode not in (0, _SOME_REJECTED):
        message = process.stderr.decode(errors="replace").strip().removeprefix("error: ")
        raise error_type(message or f"pagelake ended with status {process.returncode}")
    return process.stdout
