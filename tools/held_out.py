"""Which labelled pages are kept out of training and tuning. As a program, copies only those to a new folder:

    python tools/held_out.py KINDS OUTPUT

KINDS has `pages.jsonl.gz` and `labels.json.gz`, in the same order.
"""

import gzip
import json
import sys
import zlib
from pathlib import Path
from urllib.parse import urlsplit


def is_held_out(url: str) -> bool:
    """True for a third of all hosts, since pages of one host share their markup."""
    return zlib.crc32((urlsplit(url).hostname or "").removeprefix("www.").encode()) % 3 == 0


def main(kinds: Path, output: Path) -> None:
    with gzip.open(kinds / "labels.json.gz") as labels, gzip.open(kinds / "pages.jsonl.gz") as lines:
        pages = [page for page in zip(json.load(labels), lines, strict=True) if is_held_out(page[0]["url"])]
    output.mkdir(parents=True, exist_ok=True)
    (output / "labels.json.gz").write_bytes(gzip.compress(json.dumps([label for label, _ in pages]).encode()))
    (output / "pages.jsonl.gz").write_bytes(gzip.compress(b"".join(line for _, line in pages), 1))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
