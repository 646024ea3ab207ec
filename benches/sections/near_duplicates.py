"""Accuracy, time and memory of the view `near_duplicates`, beside datasketch."""

import json
import sys
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from random import Random
from statistics import median

from tools.compare_near_duplicates import MAX_FAR, MIN_FOUND, ExactJaccard, main_texts, write_with_edited_copies

from ..process import Run, median_peak_mb, median_seconds, run
from ..report import Findings, at_least, at_most, markdown_table, progress
from ..workspace import Workspace, clear

_TIMES_LARGE = 5
_PAGES_PER_FILE = 50_000
_FICTIONAL_TEXTS = 1000
_DEFAULT_MEMORY_MB = 4096
# Each reads every row, and is not limited by the speed of an output format.
_VIEW = "SELECT count(*) AS n, max(page_id), max(duplicate_of), min(similarity) FROM near_duplicates"
_SIGN = "SELECT max(minhash(main_text)) FROM page_content"
_VOCABULARY = ["".join(Random(number).choices("aeiklmnorst", k=3 + number % 6)) for number in range(20_000)]


def measure(workspace: Workspace) -> Findings:
    found = Findings([], [])
    _measure_accuracy(workspace, found)
    _measure_scale(workspace, found)
    return found


def _measure_accuracy(workspace: Workspace, found: Findings) -> None:
    progress("near_duplicates: accuracy")
    if saved := workspace.options.pages:
        texts = list(main_texts(workspace.own_lake("saved-pages", saved)).values())
    else:
        rng = Random(0)
        texts = [_words(rng, rng.randint(50, 2000)) for _ in range(_FICTIONAL_TEXTS)]
    write_with_edited_copies(texts, inputs := workspace.folder / "edited.jsonl")
    lake = workspace.own_lake("edited", inputs)
    exact, theirs = ExactJaccard(loaded := main_texts(lake)), json.loads(_datasketch(lake).output)
    ours = exact.score(json.loads(_query(workspace, lake, "FROM near_duplicates")[0].output))
    scores = {"pagelake": ours, f"datasketch {version('datasketch')}": exact.score(theirs["rows"])}
    signing = median(each.cpu_seconds for each in _query(workspace, lake, _SIGN))
    found.targets.extend([
        at_least("`near_duplicates`: pairs above 0.9 that are in one group", ours.found, MIN_FOUND, "{:.1%}"),
        at_most("its rows that are below 0.7", ours.far, MAX_FAR, "{:.2%}"),
    ])  # fmt: skip
    found.details.extend([
        f"{len(texts):,} {'saved' if saved else 'fictional'} texts with edited copies: {len(loaded):,} pages, "
        f"and {ours.close_pairs:,} pairs above 0.9. pagelake's CPU time for signatures is that of `{_SIGN}`.",
        markdown_table(
            ["program", "pairs above 0.9 in one group", "rows", "rows below 0.7", "ms for a signature"],
            (
                [name, f"{it.found:.1%}", f"{it.reported:,}", f"{it.far:.2%}", f"{1e3 * took / len(loaded):.3f}"]
                for (name, it), took in zip(scores.items(), (signing, theirs["signatures"]), strict=True)
            ),
        ),
    ])  # fmt: skip


def _measure_scale(workspace: Workspace, found: Findings) -> None:
    large, medium = _TIMES_LARGE * workspace.options.large, workspace.options.medium
    # The name, the texts, the number of pages and of rows, and whether datasketch runs too.
    cases = [
        ("every tenth page is a copy", _with_copies, large, large // 10, False),
        ("every tenth page is a copy", _with_copies, medium, medium // 10, True),
        ("all have the same text", _equal, medium, medium - 1, True),
        ("all differ in their last word", _nearly_equal, medium, medium - 1, True),
        ("one template, at a similarity of 0.65", _templated, medium, 0, False),
    ]
    rows: list[list[str]] = []
    for name, texts, count, expected, has_rival in cases:
        progress(f"near_duplicates: {count:,} pages, {name}")
        lake = workspace.own_lake("near-duplicates", _write_once(workspace.corpora, texts, count))
        runs = _query(workspace, lake, _VIEW)
        seconds, peak, given = median_seconds(runs), median_peak_mb(runs), json.loads(runs[0].output)[0]["n"]
        rival = ["", ""]
        if has_rival:
            theirs = _datasketch(lake)
            rival = [f"{json.loads(theirs.output)['groups']:.2f}", f"{theirs.peak_mb:.0f}"]
        clear(lake)
        if not rows:
            found.targets.append(at_most(f"`near_duplicates` on {count:,} pages", seconds, 30, "{:.1f} s"))
            found.targets.append(at_most("its peak memory", peak, _DEFAULT_MEMORY_MB, "{:.0f} MB"))
        if abs(given - expected) > count // 1000:
            found.faults.append(f"Where {name}, the view has {given:,} rows, not {expected:,}.")
        rows.append([name, f"{count:,}", f"{given:,}", f"{seconds:.2f}", f"{peak:.0f}", *rival])
    found.details.extend([
        f"`{_VIEW}`, {workspace.options.runs} runs each. datasketch runs once, on one core, "
        "and its time is only that of grouping signatures that are in memory.",
        markdown_table(["texts", "pages", "rows", "s", "peak MB", "datasketch, s", "its peak MB"], rows),
    ])  # fmt: skip


def _query(workspace: Workspace, lake: Path, query: str) -> list[Run]:
    return [workspace.pagelake("sql", "--lake", lake, "--format", "json", query) for _ in range(workspace.options.runs)]


def _datasketch(lake: Path) -> Run:
    return run([sys.executable, "-m", "benches.baselines.with_datasketch", lake], cwd=Path(__file__).parents[2])


def _words(rng: Random, count: int) -> str:
    return " ".join(rng.choices(_VOCABULARY, k=count))


def _with_copies(rng: Random) -> Iterator[str]:
    """The texts are short, so that they load quickly. A signature has the same size for any text."""
    while True:
        texts = [_words(rng, 40) for _ in range(9)]
        yield from [*texts, f"{texts[0]} {_words(rng, 2)}"]


def _equal(rng: Random) -> Iterator[str]:
    return _after_template(rng, 0)


def _nearly_equal(rng: Random) -> Iterator[str]:
    return _after_template(rng, 1)


def _templated(rng: Random) -> Iterator[str]:
    return _after_template(rng, 26)


def _after_template(rng: Random, own_words: int) -> Iterator[str]:
    template = _words(rng, 100)
    while True:
        yield f"{template} {_words(rng, own_words)}"


def _write_once(parent: Path, make_texts: Callable[[Random], Iterator[str]], count: int) -> Path:
    """A folder of JSON-lines files. It gets its name last, once it is whole."""
    folder = parent / f"texts{make_texts.__name__}-{count}"
    if not folder.exists():
        partial, texts = folder.with_suffix(".part"), make_texts(Random(0))
        partial.mkdir(exist_ok=True)
        for first in range(0, count, _PAGES_PER_FILE):
            with (partial / f"{first:07}.jsonl").open("w") as file:
                for index in range(first, min(first + _PAGES_PER_FILE, count)):
                    url = f"https://site-{index % 50}.example/{index}"
                    file.write(f'{{"url":"{url}","html":"<html><p>{next(texts)}</p></html>"}}\n')
        partial.rename(folder)
    return folder
