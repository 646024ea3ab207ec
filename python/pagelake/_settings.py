"""Makes the command find the same settings and views from any working directory."""

import os
from pathlib import Path


def settings_in(folder: Path) -> dict[str, str]:
    """The environment variables under which the command reads the settings that it would read in a folder."""
    config, views = os.environ.get("PAGELAKE_CONFIG"), os.environ.get("PAGELAKE_VIEWS")
    # The paths in a settings file are relative to that file.
    if not config and (folder / "config.toml").exists():
        config = "config.toml"
    if not config:
        config, views = os.devnull, views or "views"
    paths = {"PAGELAKE_CONFIG": config, "PAGELAKE_VIEWS": views}
    return {name: str(folder / path) for name, path in paths.items() if path}
