"""Compares `near_duplicates` with the exact Jaccard index: `python tools/compare_near_duplicates.py BINARY LAKE`.

It loads the main texts of a lake of real pages into a new lake, each with edited copies. It fails if under 97% of the
pairs above 0.9 are in one group, or if 2% of the reported pairs are below 0.7.
"""

import html
import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import polars as pl

MIN_FOUND = 0.97
MAX_FAR = 0.02
_CLOSE = 0.9
_FAR = 0.7
_COPIES = 4
_UNSPACED = "\u3041-\u30fa\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


@dataclass(frozen=True)
class Accuracy:
    close_pairs: int
    # The share of those that are in one group.
    found: float
    reported: int
    # The share of those that are below 0.7.
    far: float


def main_texts(lake: Path) -> dict[str, str]:
    rows = pl.read_parquet(lake / "page_content", columns=["page_id", "main_text"]).drop_nulls()
    return dict(rows.sort("page_id").iter_rows())


def shingles(text: str) -> set[str]:
    words = _WORD.findall(text.lower().replace("\xad", ""))
    return {" ".join(words[at : at + 5]) for at in range(max(len(words) - 4, 1 if words else 0))}


def write_with_edited_copies(texts: list[str], file: Path) -> None:
    """A copy is of the original or of an earlier copy, so there are chains. Any of them may be the one that is kept."""
    rng = Random(0)
    with file.open("w") as lines:
        for text in texts:
            family = [text]
            for _ in range(_COPIES):
                family.append(_edited(rng, rng.choice(family)))
            for member in family:
                body = "".join(f"<p>{html.escape(line)}</p>" for line in member.split("\n"))
                url = f"https://copies.example/{rng.getrandbits(64):016x}"
                print(json.dumps({"url": url, "html": f"<html><article>{body}</article></html>"}), file=lines)


def _edited(rng: Random, text: str) -> str:
    """Replaces up to 5% of the words, or cuts or rewrites a passage of up to 30%. Small edits are the most frequent."""
    size, kind = rng.random() ** 2, rng.choice(["scatter", "cut", "rewrite"])

    def new_word(_: re.Match[str]) -> str:
        return "".join(rng.choices("aeiklmnorst", k=6))

    if kind == "scatter":
        return _WORD.sub(lambda word: new_word(word) if rng.random() < 0.05 * size else word[0], text)
    length = int(0.3 * size * len(text))
    start = rng.randint(0, len(text) - length)
    passage = _WORD.sub(new_word, text[start : start + length]) if kind == "rewrite" else ""
    return text[:start] + passage + text[start + length :]


class ExactJaccard:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._sets = {page: set(map(hash, shingles(text))) for page, text in texts.items()}
        self._close = [pair for pair in self._candidates() if self._index(*pair) > _CLOSE]

    def _index(self, a: str, b: str) -> float:
        shared = len(self._sets[a] & self._sets[b])
        return shared / (len(self._sets[a]) + len(self._sets[b]) - shared)

    def _candidates(self) -> Iterator[tuple[str, str]]:
        """Prefix filtering: two sets above 0.9 must share a member among the smallest tenth of each."""
        pages_with: defaultdict[int, list[str]] = defaultdict(list)
        for page, own in self._sets.items():
            prefix = sorted(own)[: int(len(own) * (1 - _CLOSE)) + 2]
            yield from ((other, page) for other in {other for shingle in prefix for other in pages_with[shingle]})
            for shingle in prefix:
                pages_with[shingle].append(page)

    def score(self, rows: list[dict[str, str]]) -> Accuracy:
        kept = {row["page_id"]: row["duplicate_of"] for row in rows}
        found = sum(kept.get(a, a) == kept.get(b, b) for a, b in self._close)
        far = sum(self._index(*pair) < _FAR for pair in kept.items())
        return Accuracy(len(self._close), found / len(self._close), len(kept), far / max(len(kept), 1))


def main(binary: Path, real: Path) -> int:
    with TemporaryDirectory() as folder:
        pages, lake = Path(folder, "pages.jsonl"), Path(folder, "lake")
        write_with_edited_copies(list(main_texts(real).values()), pages)
        subprocess.run([binary, "ingest", pages, "--lake", lake], check=True)
        rows = subprocess.check_output([binary, "sql", "--lake", lake, "--format", "json", "FROM near_duplicates"])
        score = ExactJaccard(main_texts(lake)).score(json.loads(rows))
    print(
        f"near_duplicates: {score.found:.1%} of {score.close_pairs:,} pairs above {_CLOSE} are in one group, "
        f"and {score.far:.2%} of {score.reported:,} rows are below {_FAR}"
    )
    return int(score.found < MIN_FOUND or score.far >= MAX_FAR)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
