"""Speed of `pagelake ingest` on a crawl with every table on, against FastWARC, Resiliparse and selectolax."""

import gzip
import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count, cycle
from pathlib import Path

from tools.fiction.corpus import html_of
from tools.fiction.envelopes import warc_record

from ..options import Options
from ..process import median_peak_mb
from ..race import baseline, race
from ..report import Findings, at_least, at_most
from ..workspace import Workspace

_FILES = 8
_TIME = datetime(2026, 1, 31, tzinfo=UTC)


def measure(workspace: Workspace) -> Findings:
    options = workspace.options
    records = records_of(options)
    packages = ", ".join(f"{name} {version(name)}" for name in ("fastwarc", "resiliparse", "selectolax", "pyarrow"))
    found = Findings(
        targets=[],
        details=[
            f"{len(records):,} {'saved' if options.pages else 'fictional'} pages, {options.crawl_mb} MB of HTML; "
            f"{options.runs} runs each, in turn, after one to warm up. {packages}. "
            "Only the counts of pages must be equal: what counts as a link or a meta row is each program's choice."
        ],
    )
    rivals = {"Python": baseline("with_resiliparse")}
    if options.earlier:
        # It would refuse the settings in this checkout's config.toml that are newer than it.
        without_config = [str(options.earlier), "--config", os.devnull]
        rivals["earlier pagelake"] = [*without_config, "ingest", "{corpus}", "--lake", "{out}"]
    for files in (_FILES, 1):
        inputs, shape = workspace.folder / f"crawl-{files}", f"{files} files" if files > 1 else "one file"
        write_files(inputs, records, files)
        result = race(workspace, inputs, rivals)
        ours, theirs = result.pagelake, result.rivals[0]
        html_size = ours.megabytes("page_html") / theirs.megabytes("page_html")
        found.targets.extend([
            at_least(f"A crawl in {shape}, speed against Python", theirs.seconds / ours.seconds, 3, "{:.2f}x"),
            at_most("Its `page_html`, size against Python's", html_size, 1, "{:.2f}x"),
            at_most("Its peak memory", median_peak_mb(ours.runs), 500, "{:.0f} MB"),
        ])  # fmt: skip
        found.targets.extend(
            at_most(
                "Its CPU time against the earlier binary's", ours.cpu_seconds / earlier.cpu_seconds, 1.35, "{:.2f}x"
            )
            for earlier in result.rivals[1:]
        )
        found.details.extend([f"In {shape}:", result.table()])
        found.faults.extend(
            f"{each.name} wrote {each.rows['pages']:,} pages, not {len(records):,}."
            for each in (ours, theirs)
            if each.rows["pages"] != len(records)
        )
    return found


def records_of(options: Options) -> list[bytes]:
    """The crawl's gzipped WARC records."""
    pages = _saved_pages(options.pages) if options.pages else (html_of(index) for index in count())
    return _records(pages, options.crawl_mb * 10**6)


def write_files(folder: Path, records: list[bytes], files: int) -> None:
    folder.mkdir()
    for number in range(files):
        own = records[len(records) * number // files : len(records) * (number + 1) // files]
        (folder / f"{number}.warc.gz").write_bytes(b"".join(own))


def _saved_pages(folder: Path) -> Iterator[tuple[str, bytes]]:
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".html", ".htm"))
    if not files:
        sys.exit(f"error: {folder} holds no HTML")
    return cycle((f"https://site-{number}.example/", file.read_bytes()) for number, file in enumerate(files))


def _records(pages: Iterator[tuple[str, bytes]], size: int) -> list[bytes]:
    """A comment at the end makes each copy of a page distinct, or pagelake would skip it as a duplicate."""
    records: list[bytes] = []
    while size > 0:
        url, html = next(pages)
        records.append(gzip.compress(warc_record(url, html + b"<!-- %d -->" % len(records), _TIME), 6, mtime=0))
        size -= len(html)
    return records
