"""Pages just below the limits, of the kinds that take the most memory or time for their size."""

import gzip
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tools.fiction.corpus import dump_text

from ..manifest import row_counts
from ..process import Run, run
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

_SIZE = 31_000_000
_COMMITS = 99_000
_SOME_REJECTED = 3
_COPIES = 4
_THREADS = 64
_REPO = "https://github.com/fictional-labs/kettle"


def _repeated(start: str, unit: str, end: str) -> Iterator[str]:
    yield start
    yield from [unit * 1000] * (_SIZE // (len(unit) * 1000))
    yield end


def _commit_links(copy: int) -> Iterator[str]:
    pull = f"{_REPO}/pull/{copy + 1}"
    yield f"| hovercard-subject-tag | pull_request:{copy + 1} |\n| hostname | github.com |\n"
    yield f"| Skip to content | {pull}#start-of-content |\n| Title | {pull}#top |\n"
    yield "| https://github.com/otter |\n| otter | https://github.com/otter |\n"
    yield f"| Mar 2, 2026 | {pull}#issue-1 |\n| https://github.com/otter |\n| otter | https://github.com/otter |\n"
    for event in range(2):
        for number in range(event * _COMMITS, (event + 1) * _COMMITS):
            yield f"| 0000000 | {_REPO}/commit/{number:040x} |\n"
        yield f"| Mar 2, 2026 | {pull}#event-{event + 1} |\n"


def _json(copy: int, field: str, unit: str, end: str) -> Iterator[str]:
    return _repeated(f'{{"url": "https://example.com/{copy}", {field}', unit, end)


_PAGES: dict[str, Callable[[int], Iterable[str]]] = {
    "JSON: a meta value of small objects": lambda copy: _json(
        copy, '"meta": [{"key": "k", "value": [', '{"a":1},', "0]}]}"
    ),
    "JSON: millions of links": lambda copy: _json(copy, '"links": [', '"a",', '"a"]}'),
    "HTML: `< `, over and over": lambda copy: _repeated(f"<html><title>{copy}</title><a href=a>A</a>", "< ", "</html>"),
    "HTML: elements that never close": lambda copy: _repeated(f"<html><title>{copy}</title>", "<div>", ""),
    "HTML: one tag with millions of attributes": lambda copy: _repeated(f"<html><title>{copy}</title><a ", "a ", ">"),
    "text: empty lines": lambda copy: _repeated(f"Title: {copy}\n\nDomain: example.com\n\n", "\n", "Links:\n"),
    f"a pull request with two events of {_COMMITS:,} commits": _commit_links,
}


def measure(workspace: Workspace) -> Findings:
    progress("oversized")
    idle, _ = _ingest(workspace, [])
    rows, ratios, seconds, faults = [], [], [], []
    for name, page in _PAGES.items():
        size_mb = sum(map(len, page(0))) / 1e6
        ran, (loaded, rejected) = _ingest(workspace, [page(0)])
        ratios.append((ran.peak_mb - idle.peak_mb) / size_mb)
        seconds.append(ran.seconds)
        outcome = "rejected" if rejected else "loaded"
        rows.append([name, f"{size_mb:.0f}", outcome, f"{ran.seconds:.1f}", f"{ran.peak_mb:.0f}", f"{ratios[-1]:.1f}x"])
        if loaded + rejected != 2:
            faults.append(f"{name}: {loaded} pages and {rejected} rejects")
    together, counts = _ingest(workspace, [page(copy) for page in _PAGES.values() for copy in range(_COPIES)], _THREADS)
    if sum(counts) != 1 + _COPIES * len(_PAGES):
        faults.append(f"all together: {counts[0]} pages and {counts[1]} rejects")
    return Findings(
        targets=[
            at_most("memory for the costliest oversized page, against its size", max(ratios), 10, "{:.1f}x"),
            at_most("time for the slowest", max(seconds), 5, "{:.1f} s"),
            at_most(f"peak memory for {_COPIES} of each on {_THREADS} threads", together.peak_mb, 1000, "{:.0f} MB"),
        ],
        details=[
            f"Each is gzipped, beside a small dump. The ratios leave out the {idle.peak_mb:.0f} MB that it takes.",
            markdown_table(["page", "MB", "outcome", "s", "peak MB", "for its size"], rows),
        ],
        faults=faults,
    )


def _ingest(workspace: Workspace, pages: list[Iterable[str]], threads: int = 0) -> tuple[Run, tuple[int, int]]:
    """The run, and the pages and rejects that it left."""
    inbox, lake = workspace.folder / "oversized", workspace.folder / "lake-for-oversized"
    inbox.mkdir()
    (inbox / "small.txt").write_text(dump_text(0))
    for number, pieces in enumerate(pages):
        _write(inbox / f"{number}.gz", pieces)
        # Each thread takes up files only if there are enough for it.
        for filler in range(32 if threads else 0):
            (inbox / f"{number}-{filler}.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    command: list[str | Path] = [workspace.options.binary, "ingest", inbox, "--lake", lake]
    ran = run(["env", f"PAGELAKE_INGEST_THREADS={threads}", *command], workspace.folder, _SOME_REJECTED)
    counts = row_counts(lake)
    clear(inbox)
    clear(lake)
    return ran, (counts["pages"], counts["rejects"])


def _write(path: Path, pieces: Iterable[str]) -> None:
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.writelines(pieces)
