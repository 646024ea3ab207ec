"""Near-duplicates among a lake's main texts, with datasketch on one core. Prints the rows and the times as JSON.

It has FineWeb's 14 bands of 8. A page joins the group of the first kept page that is at 0.8 or more, or else is kept.
"""

import json
import sys
from pathlib import Path
from time import perf_counter

from datasketch import MinHash, MinHashLSH  # type: ignore[import-untyped]

from tools.compare_near_duplicates import main_texts, shingles

_BANDS, _ROWS = 14, 8
_THRESHOLD = 0.8


def main(lake: Path) -> None:
    started = perf_counter()
    texts = main_texts(lake)
    sets = ([shingle.encode() for shingle in shingles(text)] for text in texts.values())
    made = zip(texts, MinHash.generator(sets, num_perm=_BANDS * _ROWS), strict=True)
    signatures = {page: signature for page, signature in made if not signature.is_empty()}
    signed = perf_counter()
    index, rows = MinHashLSH(num_perm=_BANDS * _ROWS, params=(_BANDS, _ROWS)), []
    for page, signature in signatures.items():
        similar = [other for other in index.query(signature) if signature.jaccard(signatures[other]) >= _THRESHOLD]
        if similar:
            rows.append({"page_id": page, "duplicate_of": min(similar)})
        else:
            index.insert(page, signature)
    json.dump({"rows": rows, "signatures": signed - started, "groups": perf_counter() - signed}, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
