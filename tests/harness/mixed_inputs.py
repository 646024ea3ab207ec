"""Inputs of many kinds, and a way to tell whether two lakes have made the same rows of them."""

import gzip
import io
import json
import random
import subprocess
import tarfile
import zipfile
from collections import Counter

from lake import wait_for

ODD_NAMES = ["a b", "a+b", "100%", "%41", "a#b", "a?b=c", "a&b;c", "größe 日本", "a'\"<b>", "a\\b", "~a*[b]", " a"]
# What differs with the place of an input, or with the time of a file or a load.
OF_PLACE_AND_TIME = {"source", "modified_at", "ingested_at", "rejected_at", "seen_at", "fetch_id"}


def page(name, padding=0):
    """`padding` adds so many bytes that do not compress."""
    noise = random.Random(name).randbytes(padding).hex()
    head = f'<link rel="canonical" href="https://harbour.example/{name}"><title>Tide {name}</title>'
    return (
        f'<!doctype html><html><head>{head}</head><body><a href="next">{name}</a><!--{noise}--></body></html>'.encode()
    )


def warc(name, pages=24, *, packed=True):
    """Over 1 MB by default, and so streamed."""

    def record(number):
        response = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + page(f"{name}-{number}", 60_000)
        head = (
            f"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: https://harbour.example/{name}-{number}\r\n"
            "WARC-Date: 2026-01-31T09:30:00Z\r\nContent-Type: application/http; msgtype=response\r\n"
            f"Content-Length: {len(response)}\r\n\r\n"
        )
        whole = head.encode() + response + b"\r\n\r\n"
        return gzip.compress(whole, 1, mtime=0) if packed else whole

    return b"".join(map(record, range(pages)))


def json_lines(names, padding=0):
    """Records without a time."""
    records = ({"url": f"https://harbour.example/{name}", "html": page(name, padding).decode()} for name in names)
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def mixed_files(small_pages):
    """The content of each path. One file is rejected, and several are skipped."""
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("in-tar.html")
        member.size = len(page("in-tar"))
        archive.addfile(member, io.BytesIO(page("in-tar")))
    return {
        **{f"many/{number % 7}/{number}.html": page(f"small-{number}") for number in range(small_pages)},
        **{f"odd/{name}/{name}.html": page(f"odd-{number}") for number, name in enumerate(ODD_NAMES)},
        "large.warc.gz": warc("large"),
        "large.zip": zipped({f"{number}.html": page(f"zipped-{number}", 60_000) for number in range(30)}),
        "small.zip": zipped({"one.html": page("in-small-zip")}),
        "pages.tar.gz": tar.getvalue(),
        "undated.jsonl": json_lines(["first", "second"]),
        "mirror/quay.example.org/deep/er/moorings.html": b"<!doctype html><title>Moorings</title><a href=b>b</a>",
        "mirror/quay.example.org/deep/er/notes.txt": b"not a page",
        "saved/Tides.html": page("saved"),
        "saved/Tides_files/frame.html": page("frame"),
        "picture.png": b"\x89PNG\r\n\x1a\n" + bytes(100),
        "_SUCCESS": b"",
        "Thumbs.db": page("system"),
        ".hidden/page.html": page("hidden"),
        "draft.html.part": page("draft"),
        "empty.html": b"",
    }


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def comparable_rows(lake):
    def rows(table):
        kept = ({name: row[name] for name in row.keys() - OF_PLACE_AND_TIME} for row in lake.sql(f"FROM {table}"))
        return Counter(json.dumps(row, sort_keys=True) for row in kept)

    return {table: rows(table) for table in ("pages", "links", "page_content", "fetches", "rejects")}


def kill_after_a_commit(lake, *args, env=None):
    """Runs a command until the lake has gained pages, and ends it with SIGKILL."""

    def files():
        try:
            return {file.name for file in lake.files("page_html") if file.stat().st_size > 2000}
        except OSError:
            return set()

    before = files()
    with lake.start(*args, env=env, stdout=subprocess.DEVNULL) as process:
        wait_for(lambda: files() - before or process.poll() is not None, "a commit")
        assert process.poll() is None, "it ended before it could be killed"
