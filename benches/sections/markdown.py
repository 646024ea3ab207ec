"""Speed of a crawl to Markdown, language and MinHash, against trafilatura, CLD2 and datasketch."""

import re
import sys
from collections import Counter
from dataclasses import dataclass
from importlib.metadata import version
from statistics import mean

import duckdb

from ..crawls import write_timed_crawl
from ..duckdb_shell import parquet_files
from ..process import median_seconds, run
from ..race import Race, baseline, race
from ..report import Findings, at_least, markdown_table
from ..workspace import Workspace, clear

# The script is slow, so both programs get only one address in so many.
_EVERY = 4
_SCRIPT = "with_trafilatura"
# No two extractors choose the same text. Of a fictional pull request, trafilatura omits the comments.
_LEAST_F1_SAVED, _LEAST_F1_FICTIONAL = 0.8, 0.3
_LINK_TARGET = re.compile(r"\]\([^)]*\)")
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class _Page:
    markdown: str | None
    language: str | None
    # How many pages have its signature. The programs' hash functions differ, so their signatures do too.
    equal_signatures: int


def measure(workspace: Workspace) -> Findings:
    options, inputs = workspace.options, workspace.folder / "crawl-share"
    pages = write_timed_crawl(inputs, options, every=_EVERY)
    result = race(workspace, inputs, {"Python": baseline(_SCRIPT)}, tables=["page_content"])
    ours, theirs = result.pagelake, result.rivals[0]
    importing = [sys.executable, "-c", f"import benches.baselines.{_SCRIPT}"]
    start_up = median_seconds(run(importing) for _ in range(options.runs))
    agreement = _agreement(result, _LEAST_F1_SAVED if options.pages else _LEAST_F1_FICTIONAL)
    for folder in (inputs, ours.output):
        clear(folder)

    what = "The crawl to Markdown, language and MinHash, speed against trafilatura, CLD2 and datasketch"
    packages = ", ".join(f"{name} {version(name)}" for name in ("trafilatura", "pycld2", "datasketch"))
    return Findings(
        main_targets=[at_least(what, (theirs.seconds - start_up) / ours.seconds, 15, "{:.1f}x")],
        targets=[],
        details=[
            f"{pages:,} pages: one in {_EVERY} of the crawl's addresses, with all their copies. {options.runs} runs "
            f"each, in turn, after one to warm up. {packages}. pagelake fills all its tables. The script's imports "
            f"take {start_up:.2f} s, which the ratio leaves out, since they would weigh less in the whole crawl.",
            result.table(),
            markdown_table(
                ["agreement, as a mean over addresses", "measured", "needed"],
                ([name, f"{share:.1%}", f"{needed:.0%}"] for name, share, needed in agreement),
            ),
        ],
        faults=[
            *(
                f"{each.name} wrote {each.rows['page_content']:,} pages, not {pages:,}."
                for each in (ours, theirs)
                if each.rows["page_content"] != pages
            ),
            *(f"{name}: only {share:.1%} agree." for name, share, needed in agreement if share < needed),
        ],
    )


def _agreement(result: Race, least_f1: float) -> list[tuple[str, float, float]]:
    """What is compared, how well it agrees, and the least that passes."""
    lake = result.pagelake.output
    ours = _pages_by_url(
        f"{parquet_files(lake / 'pages')} p JOIN {parquet_files(lake / 'page_content')} c USING (page_id) "
        f"LEFT JOIN {parquet_files(lake / 'page_signatures')} s USING (page_id)"
    )
    theirs = _pages_by_url(parquet_files(result.rivals[0].output / "page_content"))
    pairs = [(page, theirs.get(url, _Page(None, None, 0))) for url, page in ours.items()]
    return [
        ("The Markdown's words (F1 score)", mean(_f1(a.markdown, b.markdown) for a, b in pairs), least_f1),
        ("The language", mean(a.language == b.language for a, b in pairs), 0.9),
        (
            "The number of pages with an equal signature",
            mean(a.equal_signatures == b.equal_signatures for a, b in pairs),
            0.9,
        ),
    ]


def _pages_by_url(source: str) -> dict[str, _Page]:
    query = f"SELECT url, markdown, detected_lang, count(minhash) OVER (PARTITION BY minhash) FROM {source}"
    return {url: _Page(*values) for url, *values in duckdb.execute(query).fetchall()}


def _f1(first: str | None, second: str | None) -> float:
    a, b = (Counter(_WORD.findall(_LINK_TARGET.sub(" ", text or "").lower())) for text in (first, second))
    return 2 * (a & b).total() / (a.total() + b.total()) if a or b else 1
