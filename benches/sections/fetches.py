"""Time and memory of the views `latest_pages` and `link_checks`, on a crawl of tiny pages."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from .. import duckdb_shell
from ..process import median_peak_mb, median_seconds
from ..report import Findings, at_most, markdown_table, progress
from ..workspace import Workspace, clear

_TIMES_LARGE = 5
_RECORDS_PER_FILE = 100_000
# Each reads every row, and is not limited by the speed of an output format.
_LATEST = "SELECT count(*) AS n, max(url), max(title), max(seen_at) FROM latest_pages"
_CHECKS = "SELECT outcome, count(*) AS n, max(page_url), max(final_url), max(status) FROM link_checks GROUP BY outcome"


def measure(workspace: Workspace) -> Findings:
    """Memory depends on the number of addresses, so the same number of links is also spread over fewer pages."""
    size = _TIMES_LARGE * workspace.options.large
    many, few = _measure_crawl(workspace, size, 10), _measure_crawl(workspace, size // 10, 100)
    return Findings(many.targets + few.targets, many.details + few.details, many.faults + few.faults)


def _measure_crawl(workspace: Workspace, size: int, links_per_page: int) -> Findings:
    runs = workspace.options.runs
    progress(f"fetches: loading a crawl of {size:,} addresses")
    lake = workspace.own_lake("fetches", _write_once(workspace.corpora, size, links_per_page))
    counts = {name: duckdb_shell.count(duckdb_shell.parquet_files(lake / name)) for name in ("pages", "fetches")}
    commands = {
        "`latest_pages`": ["--format", "json", _LATEST],
        "`link_checks`": ["--format", "json", _CHECKS],
        **{
            f"`{view}`, all columns to Parquet": ["--output", "view.parquet", f"SELECT * FROM {view}"]
            for view in ("latest_pages", "link_checks")
        },
    }
    ran = {}
    for name, arguments in commands.items():
        progress(f"fetches: {name}")
        ran[name] = [workspace.pagelake("sql", "--lake", lake, *arguments) for _ in range(runs)]
    clear(lake)

    latest, checks = ran["`latest_pages`"], ran["`link_checks`"]
    found = {row.get("outcome", "latest"): row["n"] for each in (latest, checks) for row in json.loads(each[0].output)}
    ok = (links_per_page - 2) * size
    expected = {"latest": size, "ok": ok, "broken": size, "loop": size // 2, "not_fetched": size - size // 2}
    rows = ([name, f"{median_seconds(each):.2f}", f"{median_peak_mb(each):.0f}"] for name, each in ran.items())
    return Findings(
        targets=[
            at_most(f"`latest_pages` on {size:,} addresses", median_seconds(latest), 1, "{:.2f} s"),
            at_most(f"`link_checks` on their {links_per_page * size:,} links", median_seconds(checks), 10, "{:.2f} s"),
            at_most("its peak memory", median_peak_mb(checks), 1000, "{:.0f} MB"),
        ],
        details=[
            f"{counts['pages']:,} pages and {counts['fetches']:,} fetches; {runs} runs each. "
            f"The first two rows are `{_LATEST}` and `{_CHECKS}`.",
            markdown_table(["view", "s", "peak MB"], rows),
        ],
        faults=[] if found == expected else [f"The views have the rows {found}, not {expected}."],
    )


def _write_once(parent: Path, size: int, links_per_page: int) -> Path:
    """A folder of JSON-lines files. It gets its name last, once it is whole."""
    folder = parent / f"tiny-crawl-{size}x{links_per_page}"
    if not folder.exists():
        partial, records = folder.with_suffix(".part"), _records(size, links_per_page)
        partial.mkdir(exist_ok=True)
        for number, text in enumerate(iter(lambda: "".join(islice(records, _RECORDS_PER_FILE)), "")):
            (partial / f"{number:04}.jsonl").write_text(text)
        partial.rename(folder)
    return folder


def _url(kind: str, index: int) -> str:
    return f"https://shop-{index % 50}.example/{kind}/item-{index}"


def _record(url: str, day: int, fields: str) -> str:
    return f'{{"url":"{url}","captured_at":"2026-01-{day:02}T09:30:00Z",{fields}}}\n'


def _records(size: int, links_per_page: int) -> Iterator[str]:
    """A page for each address, and a later one for every tenth. Then the redirects and errors that they link to."""
    others = size // 20 + 1
    for index in [*range(size), *range(size, 2 * size, 10)]:
        day, own = divmod(index, size)
        targets = [_url("products", (own * 7919 + step * 104_729) % size) for step in range(links_per_page - 3)]
        targets += [_url(kind, own % others) for kind in ("oldest", "gone", "loop" if own % 2 else "unvisited")]
        links = ",".join(f'{{"text":"More","url":"{target}"}}' for target in targets)
        yield _record(_url("products", own), day + 1, f'"status":200,"title":"Item {index}","links":[{links}]')
    for index in range(others):
        for kind, target in (("oldest", "old"), ("old", "products"), ("loop", "loop")):
            yield _record(_url(kind, index), 1, f'"status":301,"location":"{_url(target, index)}"')
        yield _record(_url("gone", index), 1, '"status":404')
