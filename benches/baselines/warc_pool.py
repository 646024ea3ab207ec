"""Spreads the pages of a folder of WARC files over one process per core, and writes what each makes of them."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from fastwarc.warc import ArchiveIterator, WarcRecordType
from resiliparse.parse.encoding import bytes_to_str, detect_encoding

from .pool import CORES, list_files

_PAGES_IN_A_FILE = 500

# Addresses and HTML.
Pages = Iterator[tuple[str, str]]
_Read = Callable[[Pages], dict[str, pa.Table]]


class _WithoutPandas:
    """pyarrow imports pandas if it can, which would charge a script for a package that it does not use."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)


def convert_archives(read: _Read, crawl: str, out: Path) -> None:
    """Calls `read` with each batch of pages, and writes the tables that it returns to folders of their names."""
    sys.meta_path.insert(0, _WithoutPandas())
    archives = list_files(crawl)
    shares = max(1, CORES // len(archives))
    with ProcessPoolExecutor(CORES) as pool:
        work = [pool.submit(_convert, read, file, share, shares, out) for file in archives for share in range(shares)]
        for each in work:
            each.result()


def _convert(read: _Read, archive: str, share: int, shares: int, out: Path) -> None:
    pages = _pages(archive, share, shares)
    for part, first in enumerate(pages):
        for name, table in read(chain([first], islice(pages, _PAGES_IN_A_FILE - 1))).items():
            (out / name).mkdir(parents=True, exist_ok=True)
            target = out / name / f"{Path(archive).name}-{share}-{part}.parquet"
            pq.write_table(table, target, compression="zstd", compression_level=1)


def _pages(archive: str, share: int, shares: int) -> Pages:
    """Processes that share an archive each inflate all of it, which costs less than handing pages over."""
    with Path(archive).open("rb") as file:
        for record in islice(ArchiveIterator(file, record_types=WarcRecordType.response), share, None, shares):
            body = record.reader.read()
            try:
                html = body.decode()
            except UnicodeDecodeError:
                html = bytes_to_str(body, detect_encoding(body) or "utf-8")
            yield record.headers["WARC-Target-URI"], html
