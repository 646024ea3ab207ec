"""Wraps a page as crawlers do: the two shapes of JSON dump, and WARC."""

import json
from datetime import datetime
from uuid import NAMESPACE_URL, uuid5

from .page import Page


def links_json(page: Page, at: datetime) -> str:
    """One line, without its line end."""
    meta = [{"key": key, "value": value} for key, value in page.meta]
    links = [{"text": text, "url": url} for text, url in page.links]
    return json.dumps({"url": page.url, "title": page.title, "captured_at": _time(at), "meta": meta, "links": links})


def html_json(url: str, html: str, at: datetime) -> str:
    """One line, without its line end."""
    return json.dumps({"url": url, "captured_at": _time(at), "html": html})


def warc_record(url: str, html: str | bytes, at: datetime) -> bytes:
    """One response record. An archive is any number of them, end to end."""
    body, charset = (html.encode(), "; charset=utf-8") if isinstance(html, str) else (html, "")
    response = _message(("HTTP/1.1 200 OK", f"Content-Type: text/html{charset}"), body)
    header = (
        "WARC/1.1",
        "WARC-Type: response",
        f"WARC-Record-ID: <{uuid5(NAMESPACE_URL, f'{url} {_time(at)}').urn}>",
        f"WARC-Date: {_time(at)}",
        f"WARC-Target-URI: {url}",
        "Content-Type: application/http; msgtype=response",
    )
    return _message(header, response) + b"\r\n\r\n"


def _message(header: tuple[str, ...], body: bytes) -> bytes:
    return "\r\n".join((*header, f"Content-Length: {len(body)}", "", "")).encode() + body


def _time(at: datetime) -> str:
    return f"{at:%Y-%m-%dT%H:%M:%SZ}"
