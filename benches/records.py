"""Fictional pages as a crawler appends them: lines of JSON, or WARC records that are each a gzip member."""

import gzip
from base64 import b64encode
from datetime import UTC, datetime
from random import Random

from tools.fiction.envelopes import html_json, warc_record

NAMES = ("crawl.jsonl", "crawl.warc.gz")
_TIME = datetime(2026, 1, 31, tzinfo=UTC)
_LINKS = 30
# An inline picture, which no compression shrinks, makes a page about 10 kB in either kind of file.
_PICTURE_BYTES = 7000


def record(name: str, index: int) -> bytes:
    """The record of one page in a file of this name. No two files share a page."""
    url = f"https://example.com/{name}/{index}"
    links = "".join(f'<a href="/item/{index + step}">Item {index + step}</a> ' for step in range(_LINKS))
    picture = b64encode(Random(index).randbytes(_PICTURE_BYTES)).decode()
    html = f'<html><title>Item {index}</title><body>{links}<img src="data:image/png;base64,{picture}"></body></html>'
    if name.endswith(".jsonl"):
        return f"{html_json(url, html, _TIME)}\n".encode()
    return gzip.compress(warc_record(url, html, _TIME), compresslevel=1, mtime=0)
