"""Speed of `pagelake ingest` from a bucket and over HTTP, against the same files in a folder."""

import gzip
import os
from datetime import UTC, datetime
from pathlib import Path

from tools.fiction.corpus import html_of
from tools.fiction.envelopes import warc_record

from ..bucket_server import BUCKET, serving
from ..process import Run, median_peak_mb, median_seconds, run
from ..report import Findings, at_least, at_most, markdown_table
from ..workspace import Workspace, clear

_FILES = 4
_DELAY = 0.020
_TIME = datetime(2026, 1, 31, tzinfo=UTC)
_FOLDER = "a folder"


def measure(workspace: Workspace) -> Findings:
    options = workspace.options
    crawl, pages = _write_crawl(workspace.folder / "remote-crawl", options.crawl_mb * 10**6)
    large, small = _race(workspace, crawl, 0), _race(workspace, workspace.dumps(options.small), _DELAY)
    found = Findings(
        targets=[],
        details=[
            f"{options.crawl_mb} MB of HTML in {_FILES} `.warc.gz` files; and {options.small:,} dumps, with "
            f"{_DELAY * 1000:.0f} ms added to each request. The server is a small one in Python, on loopback and on "
            f"the same cores. {options.runs} runs each, in turn, after one to warm up."
        ],
    )
    for place in [place for place in large if place != _FOLDER]:
        speed = median_seconds(large[_FOLDER]) / median_seconds(large[place])
        rate = options.small / median_seconds(small[place])
        found.targets.extend([
            at_least(f"Large WARC files from {place}, speed against a folder", speed, 0.8, "{:.2f}x"),
            at_most("Its peak memory", median_peak_mb(large[place]), 500, "{:.0f} MB"),
            at_least(f"Small objects from {place}", rate, 500, "{:,.0f} a second"),
        ])  # fmt: skip
    rows = []
    for inputs, expected, runs_by_place in (("large", pages, large), ("small", options.small, small)):
        for place, runs in runs_by_place.items():
            rows.append([inputs, place, f"{median_seconds(runs):.2f}", f"{median_peak_mb(runs):.0f}"])
            if not all(each.output.startswith(f"{expected:,} loaded") for each in runs):
                found.faults.append(f"The {inputs} inputs from {place} did not give {expected:,} pages.")
    found.details.append(markdown_table(["inputs", "from", "seconds", "peak MB"], rows))
    return found


def _race(workspace: Workspace, inputs: Path, delay: float) -> dict[str, list[Run]]:
    lake, paths = workspace.folder / "lake-for-remote", workspace.folder / "remote.paths"
    paths.write_text("\n".join(sorted(path.name for path in inputs.iterdir())))
    with serving(inputs, delay) as origin:
        # No proxy and none of the developer's AWS settings may apply.
        hidden = [f"-u{name}" for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]
        sealed = ["env", *hidden, f"HOME={workspace.folder}", f"AWS_ENDPOINT_URL={origin}", "AWS_SKIP_SIGNATURE=true"]
        places = {
            _FOLDER: [str(inputs)],
            "a bucket": [f"s3://{BUCKET}"],
            "an HTTP server": ["--list", str(paths), "--base", origin],
        }
        runs: dict[str, list[Run]] = {place: [] for place in places}
        for _ in range(workspace.options.runs + 1):
            for place, arguments in places.items():
                clear(lake)
                command = [*sealed, str(workspace.options.binary), "ingest", "--lake", str(lake), *arguments]
                runs[place].append(run(command, cwd=workspace.folder))
    clear(lake)
    return {place: each[1:] for place, each in runs.items()}


def _write_crawl(folder: Path, size: int) -> tuple[Path, int]:
    """The folder, and its number of pages."""
    folder.mkdir()
    pages = 0
    while size > 0:
        url, html = html_of(pages)
        with (folder / f"{pages % _FILES}.warc.gz").open("ab") as file:
            file.write(gzip.compress(warc_record(url, html, _TIME), 6, mtime=0))
        pages, size = pages + 1, size - len(html)
    return folder, pages
