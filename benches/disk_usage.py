"""The disk that a lake holds, counted as `du` does: allocated blocks, and each inode once."""

import os
from contextlib import suppress
from pathlib import Path

_BLOCK = 512


def held_mb(lake: Path) -> float:
    """Every version and every staged file. A daemon may be changing the lake meanwhile."""
    return _megabytes([lake])


def current_version_mb(lake: Path) -> float:
    version = (lake / "current").resolve()
    # A version may link to a table's folder instead of containing it.
    return _megabytes([version, *(entry.resolve() for entry in version.iterdir() if entry.is_dir())])


def _megabytes(folders: list[Path]) -> float:
    blocks = {folder.stat().st_ino: folder.stat().st_blocks for folder in folders}
    unvisited = [str(folder) for folder in folders]
    while unvisited:
        with suppress(FileNotFoundError), os.scandir(unvisited.pop()) as entries:
            for entry in entries:
                # Most entries are further links to a file that is counted already, and need no `stat`.
                if entry.inode() in blocks:
                    continue
                with suppress(FileNotFoundError):
                    blocks[entry.inode()] = entry.stat(follow_symlinks=False).st_blocks
                if entry.is_dir(follow_symlinks=False):
                    unvisited.append(entry.path)
    return sum(blocks.values()) * _BLOCK / 1e6
