"""Loading in parts: the cost of `pagelake merge`, and of Spark's tasks, against one `ingest` of the same inputs."""

import os
import sys
from contextlib import chdir
from pathlib import Path
from statistics import median

from ..crawls import FILES, write_timed_crawl
from ..process import Run, median_peak_mb, median_seconds
from ..report import Findings, at_most, markdown_table
from ..workspace import Workspace, clear

_PARTS = 4


def measure(workspace: Workspace) -> Findings:
    options, crawl = workspace.options, workspace.folder / "crawl-in-parts"
    crawled = write_timed_crawl(crawl, options)
    found = Findings(
        targets=[],
        details=[
            f"{options.crawl_mb} MB of {'saved' if options.pages else 'fictional'} HTML in {FILES} files, and "
            f"{options.small:,} dumps; each in {_PARTS} parts that share no page. {options.runs} runs each, in turn."
        ],
    )
    rows = []
    for name, inputs, pages in (
        ("crawl", crawl, crawled),
        ("dumps", workspace.dumps(options.small), options.small),
    ):
        loads, merges = _load_and_merge(workspace, inputs)
        load, merge = median_seconds(loads), median_seconds(merges)
        found.targets.append(at_most(f"Merging the {name}, time against one load", merge / load, 0.15, "{:.0%}"))
        rows.append([name, f"{load:.2f}", f"{merge:.2f}", f"{median_peak_mb(merges):.0f}"])
        if not all(f" {pages:,} pages, without 0 duplicate" in each.output for each in merges):
            found.faults.append(f"Merging the {name} did not give {pages:,} pages.")
    found.details.append(markdown_table(["inputs", "load s", "merge s", "merge's peak MB"], rows))
    _measure_spark(workspace, crawl, crawled, found)
    return found


def _load_and_merge(workspace: Workspace, inputs: Path) -> tuple[list[Run], list[Run]]:
    files, merged = sorted(path for path in inputs.rglob("*") if path.is_file()), workspace.folder / "merged"
    parts = [workspace.folder / f"part-{number}" for number in range(_PARTS)]
    for number, part in enumerate(parts):
        clear(part)
        (listed := workspace.folder / "part.paths").write_text("\n".join(map(str, files[number::_PARTS])))
        workspace.pagelake("ingest", "--list", listed, "--lake", part)
    loads, merges = [], []
    for _ in range(workspace.options.runs):
        loads.append(workspace.ingest_afresh(inputs))
        clear(merged)
        merges.append(workspace.pagelake("merge", *parts, "--output", merged))
    return loads, merges


def _measure_spark(workspace: Workspace, crawl: Path, pages: int, found: Findings) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))
    import pagelake.spark

    from tools.spark_cluster import spark_cluster

    binary, dest = workspace.options.binary, workspace.folder / "loaded-by-spark"
    os.environ["PAGELAKE_BINARY"] = str(binary)
    alone, tasks = [], []
    with chdir(workspace.folder), spark_cluster(workspace.folder / "spark", binary) as cluster:
        for _ in range(workspace.options.runs + 1):
            before = sum(os.times()[2:4])
            workspace.ingest_afresh(crawl)
            alone.append(sum(os.times()[2:4]) - before)
            clear(dest)
            summary = pagelake.spark.ingest(cluster.session, crawl, dest)
            tasks.append(summary.cpu_seconds)
            if summary.pages != pages:
                found.faults.append(f"Spark loaded {summary.pages:,} pages, not {pages:,}.")
    del os.environ["PAGELAKE_BINARY"]
    one, all_tasks = median(alone[1:]), median(tasks[1:])
    found.targets.append(at_most("Spark's tasks, CPU time against one load", all_tasks / one, 1.3, "{:.2f}x"))
    found.details.append(
        f"CPU seconds for the crawl, between folders: {one:.2f} in one `ingest`, and {all_tasks:.2f} in "
        f"{summary.tasks} tasks, with their Python and their exports. The JVMs and the driver's merge are not counted."
    )
