"""Speed of `pagelake ingest` on a crawl with every table on, against FastWARC, Resiliparse and selectolax."""

import os
from importlib.metadata import version

from ..crawls import FILES, write_timed_crawl
from ..process import median_peak_mb
from ..race import baseline, race
from ..report import Findings, at_least, at_most
from ..workspace import Workspace


def measure(workspace: Workspace) -> Findings:
    options = workspace.options
    packages = ", ".join(f"{name} {version(name)}" for name in ("fastwarc", "resiliparse", "selectolax", "pyarrow"))
    found = Findings(
        targets=[],
        details=[
            f"{options.crawl_mb} MB of {'saved' if options.pages else 'fictional'} HTML; "
            f"{options.runs} runs each, in turn, after one to warm up. {packages}. "
            "Only the counts of pages must be equal: what counts as a link or a meta row is each program's choice."
        ],
    )
    rivals = {"Python": baseline("with_resiliparse")}
    if options.earlier:
        # It would refuse the settings in this checkout's config.toml that are newer than it.
        without_config = [str(options.earlier), "--config", os.devnull]
        rivals["earlier pagelake"] = [*without_config, "ingest", "{corpus}", "--lake", "{out}"]
    for files in (FILES, 1):
        inputs, shape = workspace.folder / f"crawl-{files}", f"{files} files" if files > 1 else "one file"
        pages = write_timed_crawl(inputs, options, files)
        result = race(workspace, inputs, rivals)
        ours, theirs = result.pagelake, result.rivals[0]
        html_size = ours.megabytes("page_html") / theirs.megabytes("page_html")
        what = f"A crawl in {shape}, speed against FastWARC, Resiliparse and selectolax"
        speed = at_least(what, theirs.seconds / ours.seconds, 2.5, "{:.2f}x")
        (found.main_targets if files == FILES else found.targets).append(speed)
        found.targets.extend([
            at_most(f"A crawl in {shape}: `page_html`, size against Python's", html_size, 1, "{:.2f}x"),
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
            f"{each.name} wrote {each.rows['pages']:,} pages, not {pages:,}."
            for each in (ours, theirs)
            if each.rows["pages"] != pages
        )
    return found
