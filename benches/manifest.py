"""Reads the manifest of a lake's current version."""

import json
from pathlib import Path
from typing import Any


def read_manifest(lake: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads((lake / "current" / "manifest.json").read_bytes())
    return manifest


def row_counts(lake: Path) -> dict[str, int]:
    """The rows of each table, all from one version."""
    tables = read_manifest(lake)["tables"]
    return {name: sum(file["rows"] for file in table["files"]) for name, table in tables.items()}


def row_count(lake: Path, table: str) -> int:
    return row_counts(lake)[table]
