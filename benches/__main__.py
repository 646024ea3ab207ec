"""Runs the chosen sections and prints the report."""

import os
import platform
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from . import chart
from .baselines.pool import CORES
from .corpus import Corpus, write_fictional
from .options import Options, parse_options
from .report import progress, render
from .sections import (
    alerts,
    backlog,
    build,
    crawl,
    disk,
    earlier,
    fairness,
    fetches,
    follow,
    ingest,
    latency,
    markdown,
    millions,
    near_duplicates,
    oversized,
    own_table,
    parts,
    reads,
    remote,
    scale,
    search,
    sql,
    sql_tables,
    trickle,
    views,
    web,
)
from .workspace import Workspace

_MEASURE = {
    "ingest": ingest.measure,
    "earlier": earlier.measure,
    "scale": scale.measure,
    "views": views.measure,
    "fetches": fetches.measure,
    "near_duplicates": near_duplicates.measure,
    "sql": sql.measure,
    "sql_tables": sql_tables.measure,
    "web": web.measure,
    "disk": disk.measure,
    "reads": reads.measure,
    "trickle": trickle.measure,
    "backlog": backlog.measure,
    "millions": millions.measure,
    "follow": follow.measure,
    "alerts": alerts.measure,
    "fairness": fairness.measure,
    "oversized": oversized.measure,
    "latency": latency.measure,
    "crawl": crawl.measure,
    "markdown": markdown.measure,
    "own_table": own_table.measure,
    "search": search.measure,
    "remote": remote.measure,
    "parts": parts.measure,
    "build": build.measure,
}


def _prepare(options: Options, folder: Path) -> Workspace:
    count = options.dumps_needed
    progress(f"preparing {count:,} dumps")
    corpora = options.scratch or folder
    source = options.corpus or corpora / "corpus"
    if not options.corpus:
        write_fictional(source, count)
    return Workspace(options, folder, corpora, Corpus(source, count, options.recaptures))


def _setting(workspace: Workspace) -> str:
    version = workspace.pagelake("--version").output.strip()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    corpus = "a supplied" if workspace.options.corpus else "the fictional"
    return (
        f"{version} on {platform.system()} {platform.machine()}, {CORES} cores, {memory:.0f} GB, with {corpus} corpus, "
        "default settings and a warm cache. Times are medians of whole processes unless stated. 1 MB is 10^6 bytes."
    )


def main() -> int:
    options = parse_options()
    for name in [name for name in os.environ if name.startswith("PAGELAKE_")]:
        del os.environ[name]
    if options.scratch:
        options.scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="pagelake-bench-", dir=options.scratch) as folder:
        workspace = _prepare(options, Path(folder))
        setting = _setting(workspace)
        findings = {}
        try:
            for section in options.sections:
                findings[section] = _MEASURE[section](workspace)
        finally:
            # A late failure should not cost the sections that finished.
            if findings:
                print(render(setting, findings), flush=True)
    if options.chart:
        title = f"Seconds to ingest {options.small:,} dumps on {CORES} cores (lower is better)"
        chart.draw(findings["ingest"].chart_seconds, title, options.chart)
    return 1 if any(found.faults for found in findings.values()) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"error: {error}")
