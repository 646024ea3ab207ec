"""Runs the command on a lake in a temporary folder, on any machine, under the settings of the machine that asked."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pagelake._command import run_command
from pagelake._errors import Error

if TYPE_CHECKING:
    from collections.abc import Sequence

# The variables that decide which rows an input gives, and how it is fetched.
_SHARED_VARIABLES = ("PAGELAKE_INGEST_", "PAGELAKE_LIMITS_", "PAGELAKE_REMOTE_")


@dataclass(frozen=True)
class Settings:
    """The content of the settings file, that of each table's definition with its file's name, and variables."""

    config: bytes
    tables: list[tuple[str, bytes]]
    variables: dict[str, str]

    @classmethod
    def of_driver(cls, tables: Sequence[Path], config: str | os.PathLike[str] | None) -> Self:
        """Reads them here. Without `config`, the file is the one that the command would read."""
        named = config or os.environ.get("PAGELAKE_CONFIG")
        file = Path(named or "config.toml").expanduser()
        try:
            text = file.read_bytes() if named or file.exists() else b""
            definitions = [(table.name, table.read_bytes()) for table in tables]
        except OSError as error:
            raise Error(f"cannot read {error.filename}: {error.strerror}") from error
        return cls(text, definitions, {k: v for k, v in os.environ.items() if k.startswith(_SHARED_VARIABLES)})


class ScratchLake:
    """A new lake, with the own tables of the settings, in a folder that the caller deletes."""

    def __init__(self, folder: Path, settings: Settings, threads: int | None = None) -> None:
        self.root = folder / "lake"
        config, definitions = folder / "config.toml", folder / "tables"
        config.write_bytes(settings.config)
        own = {"PAGELAKE_CONFIG": str(config), "PAGELAKE_LAKE": str(self.root), "TMPDIR": str(folder)}
        self._variables = settings.variables | own | ({"PAGELAKE_INGEST_THREADS": str(threads)} if threads else {})
        definitions.mkdir()
        for name, text in settings.tables:
            (definitions / name).write_bytes(text)
            self.run("table", "add", str(definitions / name))

    def run(self, *arguments: str, lines: Sequence[str] = ()) -> str:
        """The command's output. `lines` are its input."""
        text = os.fsencode("".join(f"{line}\n" for line in lines))
        return run_command(arguments, text, self._variables).decode()

    def ingest(self, lines: Sequence[str]) -> None:
        """Loads the inputs of a list. One that is bad or missing becomes a row of `rejects`."""
        self.run("ingest", "--list", "-", lines=lines)
