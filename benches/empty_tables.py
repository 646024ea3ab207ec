"""Adds empty tables to a lake by editing it. pagelake carries along the tables that it has no extractor for."""

import json
import os
from pathlib import Path

from .manifest import read_manifest

_MODEL = "rejects"


def can_add_tables(lake: Path) -> bool:
    """Format 1 has a fixed list of tables."""
    return "families" in read_manifest(lake)


def add_empty_tables(lake: Path, names: list[str]) -> None:
    """Clones the family `rejects` under each name. That table must be empty, and no process may have the lake open."""
    current = lake / "current"
    manifest = read_manifest(lake)
    [family] = [family for family in manifest["families"] if family["name"] == _MODEL]
    [table] = family["tables"]
    [empty_file] = (current / _MODEL).iterdir()
    for name in names:
        manifest["families"].append(family | {"name": name, "tables": [table | {"name": name}]})
        manifest["tables"][name] = manifest["tables"][_MODEL]
        (current / name).mkdir()
        os.link(empty_file, current / name / empty_file.name)
        (lake / name).symlink_to(f"current/{name}")
    (current / "manifest.json").write_text(json.dumps(manifest))
