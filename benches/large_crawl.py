"""Crawls of any size, made of copies of some pages."""

import gzip
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path
from random import Random

from tools.fiction.corpus import html_of
from tools.fiction.envelopes import warc_record

_FILES = 16
_DISTINCT_FICTIONAL_PAGES = 4000


def distinct_pages(folder: Path | None) -> list[bytes]:
    """The HTML files below the folder, or else fictional pages."""
    if not folder:
        return [html_of(index)[1] for index in range(_DISTINCT_FICTIONAL_PAGES)]
    pages = [path.read_bytes() for path in sorted(folder.rglob("*")) if path.suffix.lower() in (".html", ".htm")]
    return Random(0).sample(pages, len(pages)) or sys.exit(f"error: {folder} holds no HTML")


def write_crawl(folder: Path, pages: list[bytes], urls: Sequence[str], day: int = 1) -> Path:
    """Gives the addresses the pages in turn, on a day of January 2026.

    A page is compressed once, as a gzip member of its own that follows the headers of each of its records.
    """
    folder.mkdir(exist_ok=True)
    time = datetime(2026, 1, day, tzinfo=UTC)
    bodies = cycle([(page, gzip.compress(page + b"\r\n\r\n", 1, mtime=0)) for page in pages[: len(urls)]])
    for file in range(_FILES):
        part = urls[len(urls) * file // _FILES : len(urls) * (file + 1) // _FILES]
        with (folder / f"{day}-{file}.warc.gz").open("wb") as archive:
            for url, (page, body) in zip(part, bodies, strict=False):
                record = warc_record(url, page, time)
                archive.write(gzip.compress(record[: -len(page) - 4], 1, mtime=0) + body)
    return folder
