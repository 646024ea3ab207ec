"""A crawl to Parquet with the fastest Python parts: `python3 -m benches.baselines.with_resiliparse CRAWL OUT`.

FastWARC reads the archives, Resiliparse finds the main text, and selectolax the tags. It leaves links relative, and
does not hash, deduplicate, sync, or read headings, resources and JSON-LD.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, repeat
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from fastwarc.warc import ArchiveIterator, WarcRecordType
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding
from resiliparse.parse.html import HTMLTree
from selectolax.lexbor import LexborHTMLParser

from .pool import CORES, list_files

_PAGES_IN_A_FILE = 500

_Columns = defaultdict[str, list[str | None]]


class _WithoutPandas:
    """pyarrow imports pandas if it can, which would charge this script for a package that it does not use."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)


def _pages(archive: str, share: int, shares: int) -> Iterator[tuple[str, str]]:
    """Processes that share an archive each inflate all of it, which costs less than handing pages over."""
    with Path(archive).open("rb") as file:
        for record in islice(ArchiveIterator(file, record_types=WarcRecordType.response), share, None, shares):
            body = record.reader.read()
            try:
                html = body.decode()
            except UnicodeDecodeError:
                html = bytes_to_str(body, detect_encoding(body) or "utf-8")
            yield record.headers["WARC-Target-URI"], html


def _add(columns: _Columns, page: str, **values: list[str | None]) -> None:
    for name, more in values.items():
        columns[name] += more
    columns["page"] += repeat(page, len(more))


def _read(pages: Iterator[tuple[str, str]]) -> dict[str, _Columns]:
    tables: dict[str, _Columns] = defaultdict(lambda: defaultdict(list))
    for url, html in pages:
        # A second parse is faster than Resiliparse's selectors.
        for_text, for_tags = HTMLTree.parse(html), LexborHTMLParser(html)
        meta, links = [tag.attributes for tag in for_tags.css("meta")], for_tags.css("a[href]")
        keys = [tag.get("name") or tag.get("property") for tag in meta]
        _add(tables["pages"], url, title=[for_text.title])
        _add(tables["meta"], url, key=keys, value=[tag.get("content") for tag in meta])
        _add(tables["links"], url, text=[a.text() for a in links], url=[a.attrs.get("href") for a in links])
        _add(tables["page_content"], url, main_text=[extract_plain_text(for_text, main_content=True)])
        _add(tables["page_html"], url, html=[html])
    return tables


def _convert(archive: str, share: int, shares: int, out: Path) -> None:
    pages, part = _pages(archive, share, shares), 0
    while tables := _read(islice(pages, _PAGES_IN_A_FILE)):
        part += 1
        for name, columns in tables.items():
            (out / name).mkdir(parents=True, exist_ok=True)
            table = pa.table({column: pa.array(values, pa.string()) for column, values in columns.items()})
            target = out / name / f"{Path(archive).name}-{share}-{part}.parquet"
            pq.write_table(table, target, compression="zstd", compression_level=1)


def _main(archives: list[str], out: Path) -> None:
    shares = max(1, CORES // len(archives))
    with ProcessPoolExecutor(CORES) as pool:
        work = [pool.submit(_convert, archive, share, shares, out) for archive in archives for share in range(shares)]
        for each in work:
            each.result()


if __name__ == "__main__":
    sys.meta_path.insert(0, _WithoutPandas())
    _main(list_files(sys.argv[1]), Path(sys.argv[2]))
