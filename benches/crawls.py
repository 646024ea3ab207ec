"""Crawls of any size, made of copies of some pages."""

import gzip
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count, cycle, islice
from pathlib import Path
from random import Random
from typing import TypeVar

from tools.fiction.corpus import html_of
from tools.fiction.envelopes import warc_record

from .options import Options

FILES = 8
_FILES_IN_A_DAY = 16
_DISTINCT_FICTIONAL_PAGES = 4000
_FIRST_DAY = datetime(2026, 1, 1, tzinfo=UTC)

_Item = TypeVar("_Item")


def distinct_pages(saved: Path | None) -> list[bytes]:
    """The HTML files below the folder, or else fictional pages."""
    return [html for _, html in islice(_pages(saved), None if saved else _DISTINCT_FICTIONAL_PAGES)]


def write_timed_crawl(folder: Path, options: Options, files: int = FILES, every: int = 1) -> int:
    """Writes the crawl of `--crawl-mb`, or only one of `every` addresses of it, and returns its number of pages."""
    records = [record for address, record in _records(options.pages, options.crawl_mb * 10**6) if address % every == 0]
    folder.mkdir()
    for number, part in enumerate(_split(records, files)):
        (folder / f"{number}.warc.gz").write_bytes(b"".join(part))
    return len(records)


def write_crawl(folder: Path, pages: list[bytes], urls: Sequence[str], day: int = 1) -> Path:
    """Gives the addresses the pages in turn, on a day of January 2026.

    A page is compressed once, as a gzip member of its own that follows the headers of each of its records.
    """
    folder.mkdir(exist_ok=True)
    time = _FIRST_DAY + timedelta(days=day - 1)
    bodies = cycle([(page, gzip.compress(page + b"\r\n\r\n", 1, mtime=0)) for page in pages[: len(urls)]])
    for file, part in enumerate(_split(urls, _FILES_IN_A_DAY)):
        with (folder / f"{day}-{file}.warc.gz").open("wb") as archive:
            for url, (page, body) in zip(part, bodies, strict=False):
                record = warc_record(url, page, time)
                archive.write(gzip.compress(record[: -len(page) - 4], 1, mtime=0) + body)
    return folder


def _pages(saved: Path | None) -> Iterator[tuple[str, bytes]]:
    """Addresses and HTML: the saved pages, shuffled so that any part is typical, or else endless fictional ones."""
    if not saved:
        return map(html_of, count())
    files = sorted(path for path in saved.rglob("*") if path.suffix.lower() in (".html", ".htm"))
    if not any(file.stat().st_size for file in files):
        sys.exit(f"error: {saved} holds no HTML")
    shuffled = Random(0).sample(files, len(files))
    return ((f"https://site-{number}.example/", file.read_bytes()) for number, file in enumerate(shuffled))


@cache
def _records(saved: Path | None, size: int) -> list[tuple[int, bytes]]:
    """Gzipped WARC records with `size` bytes of HTML, each after the number of its address.

    When the saved pages run out, they are fetched again a day later. A comment at the end makes each copy distinct.
    """
    records: list[tuple[int, bytes]] = []
    fetches = ((day, *page) for day in count() for page in enumerate(_pages(saved)))
    while size > 0:
        day, address, (url, html) = next(fetches)
        record = warc_record(url, html + b"<!-- %d -->" % len(records), _FIRST_DAY + timedelta(days=day))
        records.append((address, gzip.compress(record, 6, mtime=0)))
        size -= len(html)
    return records


def _split(items: Sequence[_Item], parts: int) -> Iterator[Sequence[_Item]]:
    """Consecutive parts of nearly equal length, without the empty ones."""
    slices = (items[len(items) * part // parts : len(items) * (part + 1) // parts] for part in range(parts))
    return filter(None, slices)
