"""A crawl to Markdown, language and MinHash: `python3 -m benches.baselines.with_trafilatura CRAWL OUT`.

Each part has its fastest usual settings. trafilatura runs without its fallback extractors, and without metadata,
comments, links and images. CLD2 reads the start of the text. datasketch makes FineWeb's 112 values from runs of five
words, with CRC-32 in place of its default SHA-1.
"""

import re
import sys
from pathlib import Path
from zlib import crc32

import pyarrow as pa
import pycld2  # type: ignore[import-untyped]
from datasketch import MinHash  # type: ignore[import-untyped]
from trafilatura import extract
from trafilatura.settings import Extractor

from .warc_pool import Pages, convert_archives

_OPTIONS = Extractor(output_format="markdown", fast=True, comments=False)
_EMPTY_SIGNATURE = MinHash(num_perm=112, hashfunc=crc32)
_WORD = re.compile(r"\w+")
_WORDS_FOR_LANGUAGE = 300
_TYPES: dict[str, pa.DataType] = {
    "url": pa.string(),
    "markdown": pa.string(),
    "detected_lang": pa.string(),
    "minhash": pa.binary(),
}


def _language(words: list[str]) -> str | None:
    """Given only words, because CLD2 refuses a text with a control character."""
    is_reliable, _, languages = pycld2.detect(" ".join(words[:_WORDS_FOR_LANGUAGE]), isPlainText=True)
    return languages[0][1].partition("-")[0] if is_reliable else None


def _signature(words: list[str]) -> bytes:
    runs = zip(*(words[start:] for start in range(min(5, len(words)))), strict=False)
    signature = _EMPTY_SIGNATURE.copy()
    signature.update_batch(map(str.encode, map(" ".join, runs)))
    return bytes(signature.hashvalues)


def _read(pages: Pages) -> dict[str, pa.Table]:
    rows = []
    for url, html in pages:
        markdown = extract(html, options=_OPTIONS)
        words = _WORD.findall(markdown.lower()) if markdown else []
        facts = {"detected_lang": _language(words), "minhash": _signature(words)} if words else {}
        rows.append({"url": url, "markdown": markdown, **facts})
    return {"page_content": pa.Table.from_pylist(rows, pa.schema(_TYPES))}


if __name__ == "__main__":
    convert_archives(_read, sys.argv[1], Path(sys.argv[2]))
