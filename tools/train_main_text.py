"""Trains the model that selects the main text, and writes it into the source tree. Needs `pip install catboost`.

    cargo build --release -p pagelake-content --example line_features
    python -m tools.train_main_text target/release/examples/line_features KINDS WEB

KINDS has `pages.jsonl.gz`, with `html` in each line, and `labels.json.gz`: each page's `url`, `kind` and `text`, in the
same order. WEB has `pages.tar.gz` and `labels.json`: for each file its `url`, and either its `text` or the phrases that
the text must be `with` and `without`. docs/content.md credits the data. Pages of held-out hosts are never read.
"""

import gzip
import json
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .held_out import is_held_out

Label = dict[str, Any]
Words = tuple[str, ...]
Floats = NDArray[np.float64]

_MODEL = Path(__file__).resolve().parent.parent / "pipeline/normalize/content/src/main_text/model.txt"
_HEADER = """\
# Written by tools/train_main_text.py. A line is a tree: six pairs of a feature and its border, then 64 leaves.
# Trained on WCXB by Murrough Foley (CC-BY-4.0), Scrapinghub's article extraction benchmark (MIT) and trafilatura's
# evaluation data (Apache-2.0).
"""
_DEPTH, _SCALE = 6, 1000
_SETTINGS = {"iterations": 300, "learning_rate": 0.09, "l2_leaf_reg": 30, "rsm": 0.15, "random_strength": 3}
# Rare kinds count more. A page that is labelled only with phrases has this weight for each.
_KIND_WEIGHTS = {"product": 4, "documentation": 2, "news": 2, "collection": 1.3, "listing": 1.3, "forum": 1.3}
_PHRASE_WEIGHT = 0.035
_SHRUNK_WEIGHT = 0.3
# Lighter lines are sampled, to save time.
_LEAST_WEIGHT = 0.015


def _pages(kinds: Path, web: Path) -> Iterator[tuple[Label, bytes]]:
    with gzip.open(kinds / "labels.json.gz") as labels, gzip.open(kinds / "pages.jsonl.gz") as lines:
        for label, line in zip(json.load(labels), lines, strict=True):
            yield label, json.loads(line)["html"].encode("utf-8-sig", "replace")
    by_name = json.loads((web / "labels.json").read_bytes())
    with tarfile.open(web / "pages.tar.gz") as archive:
        for member in archive:
            if file := archive.extractfile(member):
                yield by_name[member.name] | {"kind": "news"}, file.read()


def _shrunk(html: str, text: str, random: np.random.Generator) -> str:
    """A small page with the markup of a real one: its title, the start of its main text, and a little of the rest.

    Nearly all labelled pages are large, and many pages on the web are not.
    """
    html = re.sub(r"(?is)<(style|svg|script(?![^>]*ld\+json))\b.*?</\1>|<(img|input)\b[^>]*>", "", html)
    start = body.start() if (body := re.search(r"(?i)<body", html)) else 0
    pieces = [piece for piece in re.compile(r">([^<>]+)(?=<)").finditer(html, start) if piece[1].strip()]
    first = next(
        (at for at, piece in enumerate(pieces) if len(piece[1].split()) > 4 and piece[1].strip() in text), None
    )
    if first is None:
        return ""
    title = re.search(r"(?is)<h1.*?</h1>", html)
    kept = {at for at, piece in enumerate(pieces) if title and title.start() <= piece.start() < title.end()}
    kept |= set(range(first, first + random.integers(2, 40)))
    for at in (0, len(pieces) - 4, *random.integers(len(pieces), size=random.integers(3))):
        kept |= set(range(at, at + random.integers(8)))
    dropped = {piece.start() for at, piece in enumerate(pieces) if at not in kept}
    return re.sub(r">[^<>]+(?=<)", lambda piece: "> " if piece.start() in dropped else piece[0], html)


def _training_pages(kinds: Path, web: Path) -> Iterator[tuple[Label, bytes]]:
    random = np.random.default_rng(0)
    for label, html in _pages(kinds, web):
        if not is_held_out(label["url"]):
            yield label, html
            if label["kind"] != "news" and (small := _shrunk(html.decode(), label["text"], random)):
                yield label | {"is_shrunk": True}, small.encode()


def _words(text: str) -> Words:
    return tuple(re.findall(r"\w+", text.lower()))


def _runs(words: Words, length: int) -> list[Words]:
    return [words[at : at + length] for at in range(len(words) - length + 1)]


def _lines_in_text(lines: list[Words], text: str) -> Floats:
    """1 for each line that the labelled text has, by shared runs of four words, and else 0."""
    runs = Counter(run for length in (1, 2, 3, 4) for run in _runs(_words(text), length))
    whole_lines = Counter(map(_words, text.split("\n")))
    page = tuple(word for line in lines for word in line)
    covered = np.zeros(len(page))
    for at, run in enumerate(_runs(page, 4)):
        covered[at : at + 4] += run in runs
    ends = np.cumsum([len(line) for line in lines])
    found = np.array(
        [(covered[end - len(line) : end] > 0).sum() / max(1, len(line)) for line, end in zip(lines, ends, strict=True)]
    )
    places = defaultdict(list)
    for at, line in enumerate(lines):
        places[line].append(at)
    # Of a line that is short or repeated, the text has the copies nearest to lines that it surely has.
    sure = found * [len(line) >= 4 and len(places[line]) == 1 for line in lines]
    near = np.convolve(sure, np.exp(-abs(np.arange(-20, 21)) / 5))[20:-20]
    for line, copies in places.items():
        if len(line) < 4:
            count = min(runs[line], whole_lines[line] + int((found[copies] == 1).sum()))
            for rank, at in enumerate(sorted(copies, key=lambda at: -found[at] - near[at])):
                found[at] = rank < count and (found[at] == 1 or near[at] > 0.02 or len(line) > 1)
        else:
            count = max(1, int(np.median([runs[run] for run in _runs(line, 4)])))
            found[sorted(copies, key=lambda at: -round(near[at], 1))[count:]] = 0
    return (found >= 0.5).astype(np.float64)


def _cut_off(templates: list[int], sizes: Floats, targets: Floats) -> NDArray[np.bool_]:
    """The labels of some long pages stop halfway. These lines after the stop say nothing about boilerplate."""
    kept, positions = sizes * targets, np.arange(len(sizes))
    by_template = np.bincount(ids := np.unique(np.array(templates, np.uint64), return_inverse=True)[1], kept)
    is_after = (positions > np.searchsorted(kept.cumsum(), 0.95 * kept.sum())) & (targets == 0)
    is_alike = is_after & (by_template[ids] > 0.1 * kept.sum())
    is_cut = sizes[is_alike].sum() > max(150, 0.2 * kept.sum())
    return np.array(is_cut & is_after & (positions <= positions[is_alike].max(initial=0)))


def _targets_by_text(label: Label, texts: list[str], templates: list[int]) -> tuple[Floats, Floats]:
    """Each line's target and weight. As in the F1 score of words, a line weighs its share of the main text."""
    lines = list(map(_words, texts))
    targets, sizes = _lines_in_text(lines, label["text"]), np.array([len(line) for line in lines], np.float64)
    weights = np.minimum(sizes, 150) + 3
    weights /= max(150, weights @ targets)
    weights[targets == 0] *= min(1, 6 / max(1, weights @ (1 - targets)))
    if "is_shrunk" in label:
        return targets, weights * _SHRUNK_WEIGHT
    if label["kind"] not in ("product", "service", "news"):
        weights[_cut_off(templates, sizes, targets)] = 0
    # Otherwise most of the label comes from scripts or hidden elements.
    is_visible = sizes @ targets > 0.5 * len(_words(label["text"]))
    return targets, weights * is_visible * _KIND_WEIGHTS.get(label["kind"], 1)


def _targets_by_phrases(label: Label, texts: list[str]) -> tuple[Floats, Floats]:
    targets, weights, lines = np.zeros(len(texts)), np.zeros(len(texts)), [" ".join(text.split()) for text in texts]
    for target, key in enumerate(("without", "with")):
        for phrase in label.get(key, []):
            places = [at for at, line in enumerate(lines) if " ".join(phrase.split()) in line]
            if not target or len(places) == 1:
                targets[places], weights[places] = target, _PHRASE_WEIGHT
    return targets, weights


def _examples(program: str, kinds: Path, web: Path) -> Iterator[tuple[NDArray[np.uint8], Floats, Floats]]:
    """The features, targets and weights of each page's lines."""
    random, pipe = np.random.default_rng(0), subprocess.PIPE
    with tempfile.TemporaryDirectory() as scratch, subprocess.Popen([program], stdin=pipe, stdout=pipe) as child:
        assert child.stdin
        assert child.stdout
        for label, html in _training_pages(kinds, web):
            (file := Path(scratch, "page.html")).write_bytes(html)
            child.stdin.write(bytes(file) + b"\n")
            child.stdin.flush()
            if rows := json.loads(child.stdout.readline()):
                texts, templates, features = map(list, zip(*rows, strict=True))
                has_text = "text" in label
                targets, weights = (
                    _targets_by_text(label, texts, templates) if has_text else _targets_by_phrases(label, texts)
                )
                taken = random.random(len(rows)) < weights / _LEAST_WEIGHT
                yield np.array(features, np.uint8)[taken], targets[taken], np.maximum(weights, _LEAST_WEIGHT)[taken]


def _trees(features: NDArray[np.uint8], targets: Floats, weights: Floats) -> Iterator[list[int]]:
    from catboost import CatBoostClassifier  # type: ignore[import-not-found, import-untyped, unused-ignore]

    model = CatBoostClassifier(depth=_DEPTH, border_count=32, verbose=100, allow_writing_files=False, **_SETTINGS)
    model.fit(features, targets, sample_weight=weights / weights.mean())
    with tempfile.NamedTemporaryFile() as file:
        model.save_model(file.name, format="json")
        saved = json.loads(Path(file.name).read_bytes())
    assert saved["scale_and_bias"] == [1, [0]]
    for tree in saved["oblivious_trees"]:
        # No byte exceeds 255, so such a question fills up a shallower tree.
        questions = [(split["float_feature_index"], int(split["border"])) for split in tree["splits"]] + [
            (0, 255)
        ] * _DEPTH
        leaves = [round(value * _SCALE) for value in tree["leaf_values"]] + [0] * 2**_DEPTH
        yield [number for question in questions[:_DEPTH] for number in question] + leaves[: 2**_DEPTH]


def main(program: str, kinds: Path, web: Path) -> None:
    features, targets, weights = map(np.concatenate, zip(*_examples(program, kinds, web), strict=True))
    trees = "".join(" ".join(map(str, tree)) + "\n" for tree in _trees(features, targets, weights))
    _MODEL.write_text(_HEADER + trees)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
