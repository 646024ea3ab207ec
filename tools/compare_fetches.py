"""Compares a lake's fetches with warcio's reading of the same files: `python tools/compare_fetches.py LAKE WARC...`.

It fails unless the lake has exactly one row for each HTTP response and revisit, with the same values.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from ada_url import join_url, normalize_url
from warcio.archiveiterator import ArchiveIterator  # type: ignore[import-untyped]

Row = dict[str, Any]

_COOKIES = ("set-cookie", "set-cookie2")
_COLUMNS = ("url", "captured_at", "status", "media_type", "location", "headers", "is_revisit", "record_id")


def _headers(pairs: list[tuple[str, str]]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, value in ((name.lower(), value.strip()) for name, value in pairs if name.lower() not in _COOKIES):
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def _read(file: Path) -> Iterator[Row]:
    with file.open("rb") as stream:
        for record in ArchiveIterator(stream):
            if record.rec_type not in ("response", "revisit") or not record.http_headers:
                continue
            fields, headers = record.rec_headers, _headers(record.http_headers.headers)
            url = normalize_url(fields["WARC-Target-URI"])
            status = int(record.http_headers.get_statuscode())
            media_type = headers.get("content-type", "").partition(";")[0].strip().lower() or None
            yield {
                "url": url,
                "captured_at": datetime.fromisoformat(fields["WARC-Date"]),
                "status": status,
                "media_type": media_type,
                "location": join_url(url, headers["location"]) if "location" in headers else None,
                "headers": headers,
                "is_revisit": record.rec_type == "revisit",
                "record_id": (fields["WARC-Record-ID"] or "").strip("<>") or None,
                "has_page": status == 200 and media_type == "text/html",
            }


def _stored(lake: Path, file: Path) -> Iterator[Row]:
    of_file = pl.col("source").str.split("!").list.first() == str(file.resolve())
    rows = pl.read_parquet(lake / "fetches").filter(of_file).select(*_COLUMNS, has_page=pl.col("page_id").is_not_null())
    for row in rows.iter_rows(named=True):
        yield row | {"headers": json.loads(row["headers"] or "null")}


def _counted(rows: Iterator[Row]) -> Counter[str]:
    return Counter(json.dumps(row, sort_keys=True, default=str) for row in rows)


def main(lake: Path, files: list[Path]) -> int:
    failures = 0
    for file in files:
        theirs, ours = _counted(_read(file)), _counted(_stored(lake, file))
        print(f"{file.name}: {(theirs & ours).total()} of {theirs.total()} fetches agree")
        for reader, rows in (("warcio", theirs - ours), ("the lake", ours - theirs)):
            for row in rows:
                print(f"  only {reader} has {row}")
        failures += not theirs or theirs != ours
    return 1 if failures or not files else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(file) for file in sys.argv[2:]]))
