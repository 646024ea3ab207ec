"""Compares `detected_lang` in a lake of real pages with lingua: `python tools/compare_languages.py LAKE`.

lingua reads the whole main text of each page that has 50 words or more. It fails if fewer than 98% of those pages
agree. A NULL counts as a disagreement.
"""

import sys
from pathlib import Path

import polars as pl
from lingua import LanguageDetectorBuilder

_AGREEING = 0.98
_FEWEST_WORDS = 50


def main(lake: Path) -> int:
    pages = pl.read_parquet(lake / "pages").join(pl.read_parquet(lake / "page_content"), on="page_id")
    pages = pages.filter(pl.col("main_text").str.count_matches(r"\S+") >= _FEWEST_WORDS)
    detector = LanguageDetectorBuilder.from_all_languages().build()
    differing = 0
    for source, text, ours in pages.select("source", "main_text", "detected_lang").iter_rows():
        language = detector.detect_language_of(text)
        theirs = language.iso_code_639_1.name.lower() if language else None
        if ours is None or ours != theirs:
            differing += 1
            print(f"{Path(source).name}: {ours}, but lingua has {theirs}")
    share = 1 - differing / len(pages)
    print(f"detected_lang: {share:.1%} of {len(pages):,} pages agree")
    return int(share < _AGREEING)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
