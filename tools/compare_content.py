"""Compares a lake of real pages with an independent parse: `python tools/compare_content.py PAGES LAKE`.

`headings` and `resources` are compared with lexbor's tree and Ada's addresses, and `json_ld` with extruct. It fails
if fewer than 99% of the pages agree in any of them, or if a token that a page states is in any table. An image may have
any address that its attributes or its `<picture>` offer, except a placeholder beside a `data-src` or the like.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
from ada_url import join_url, normalize_url
from extruct.jsonld import JsonLdExtractor  # type: ignore[import-untyped]
from selectolax.lexbor import LexborHTMLParser, LexborNode

Row = tuple[Any, ...]

_AGREEING = 0.99
# pagelake reads a Wayback Machine copy as its original, so both of these are taken out.
_WAYBACK_PREFIX = re.compile(r"^(https?://[^/]+)?/web/\d{14}([a-z]{2}_)?/")
_WAYBACK_TOOLBAR = re.compile(r"<!-- BEGIN WAYBACK TOOLBAR INSERT -->.*?<!-- END WAYBACK TOOLBAR INSERT -->", re.DOTALL)
# A browser's local copy of a file has no known address.
_LOCAL_COPY = re.compile(r"(\./)?[^/?#]+(_files|-Dateien|_fichiers|_archivos)/")
_TOKENS = (
    "meta[name=csrf-token], meta[name^=visitor-], meta[name$=-nonce], "
    "input[type=hidden]:is([name*=csrf i], [name*=token i], [name*=nonce i])"
)
# A shorter value may be a word that the page also uses.
_SHORTEST_TOKEN = 20

_PLACEHOLDER = re.compile(r"^data:|(^|/)(blank|spacer|placeholder|transparent|1x1)\.\w+$")
_DEFERRED = ("data-src", "data-lazy-src", "data-original")


def _elements(tree: LexborHTMLParser, selector: str) -> Iterator[LexborNode]:
    """Those of HTML, and not of SVG."""
    foreign = {node.mem_id for node in tree.css(f"svg :is({selector})")}
    return (node for node in tree.css(selector) if node.mem_id not in foreign)


def _letters(text: str) -> str:
    return re.sub(r"\s", "", text)


def _headings(tree: LexborHTMLParser, _: str | None) -> list[Row]:
    tree.strip_tags(["script", "style", "svg title", "svg desc"])
    return [(int(str(node.tag)[1]), _letters(node.text())) for node in _elements(tree, "h1,h2,h3,h4,h5,h6")]


def _absolute(base: str | None, address: str) -> str:
    try:
        return join_url(base, address) if base else normalize_url(address)
    except ValueError:
        return address


def _comparable(url: str) -> str:
    """Without its escapes, which depend on the charset, and without the Wayback Machine's prefix."""
    return _letters(unquote(_absolute(None, _WAYBACK_PREFIX.sub("", url))))


def _lazy_addresses(image: LexborNode) -> list[str]:
    sources = image.parent.css("source") if image.parent and image.parent.tag == "picture" else []
    addresses = []
    for name, value in (pair for node in [image, *sources] for pair in node.attributes.items()):
        if value and name.endswith("srcset"):
            addresses += [word.strip(",") for word in re.split(r"\s+|(?<=\d[wx]),", value)]
        elif value and "-" in name:
            addresses.append(value.strip())
    return addresses


def _resources(tree: LexborHTMLParser, url: str | None) -> list[Row]:
    """Each with the set of addresses that it may have. That has None if it may have no row."""
    base_tag = tree.css_first("base[href]")
    base = _absolute(url, (base_tag and base_tag.attrs.get("href")) or "")
    rows = []
    for node in _elements(tree, "link[href], img, script[src], iframe[src]"):
        address = (node.attrs.get("href" if node.tag == "link" else "src") or "").strip()
        written = [address, *(filter(None, _lazy_addresses(node)) if node.tag == "img" else [])]
        deferred = [it for name in _DEFERRED if (it := node.attrs.get(name)) and "/" in it and "{" not in it]
        if node.tag == "img" and _PLACEHOLDER.search(address) and not all(map(_PLACEHOLDER.search, deferred)):
            written = [it for it in written if it != address]
        urls = {_comparable(it if _LOCAL_COPY.match(it) else _absolute(base, it)) if it else None for it in written}
        rel = " ".join((node.attrs.get("rel") or "").lower().split())
        rows.append((node.tag, rel, urls, _letters(node.attrs.get("alt") or "")))
    return rows


def _resources_agree(expected: list[Row], stored: list[Row]) -> bool:
    left = stored[::-1]
    for tag, rel, urls, alt in expected:
        if left and left[-1][2] in urls and left[-1] == (tag, rel, left[-1][2], alt):
            left.pop()
        elif None not in urls:
            return False
    return not left


def _json_ld(tree: LexborHTMLParser, _: str | None) -> list[Row]:
    items = []
    for script in tree.css('script[type="application/ld+json"]'):
        try:
            items += JsonLdExtractor().extract(script.html)
        except ValueError:
            continue
    return [(node,) for node in _nodes(items) if node]


def _nodes(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _nodes(item)
    elif isinstance(value, dict):
        if value.keys() - {"@graph", "@context", "@id"} or "@graph" not in value:
            yield value
        yield from _nodes(value.get("@graph"))


def _stored_json_ld(row: dict[str, Any]) -> Row:
    return (json.loads(row["json"]),)


_TABLES: dict[str, tuple[Callable[[LexborHTMLParser, str | None], list[Row]], Callable[[dict[str, Any]], Row]]] = {
    "headings": (_headings, lambda row: (row["level"], _letters(row["text"]))),
    "resources": (
        _resources,
        lambda row: (row["tag"], row["rel"] or "", _comparable(row["url"]), _letters(row["alt"] or "")),
    ),
    "json_ld": (_json_ld, _stored_json_ld),
}


def _differing(lake: Path, pages: pl.DataFrame) -> dict[str, list[str]]:
    stored: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for table, (_, comparable) in _TABLES.items():
        for row in pl.read_parquet(lake / table).sort("position").iter_rows(named=True):
            stored[table, row["page_id"]].append(comparable(row))
    differing: dict[str, list[str]] = {table: [] for table in _TABLES}
    for page_id, source, url, html in pages.select("page_id", "source", "url", "html").iter_rows():
        for table, (read, _) in _TABLES.items():
            agree = _resources_agree if table == "resources" else list.__eq__
            if not agree(read(LexborHTMLParser(_WAYBACK_TOOLBAR.sub("", html)), url), stored[table, page_id]):
                differing[table].append(Path(source).name)
    return differing


def _tokens(folder: Path) -> set[str]:
    nodes = (node for file in folder.iterdir() for node in LexborHTMLParser(file.read_bytes()).css(_TOKENS))
    values = (node.attrs.get("content") or node.attrs.get("value") or "" for node in nodes)
    return {value for value in values if len(value) >= _SHORTEST_TOKEN}


def _columns_with(lake: Path, tokens: set[str]) -> Iterator[str]:
    for table in sorted((lake / "current").iterdir()):
        if table.is_dir():
            for column in pl.read_parquet(table).select(pl.col(pl.String)):
                if column.str.contains_any(list(tokens)).any():
                    yield f"{table.name}.{column.name}"


def main(folder: Path, lake: Path) -> int:
    pages = pl.read_parquet(lake / "pages").join(pl.read_parquet(lake / "page_html"), on="page_id")
    failures = 0
    for table, names in _differing(lake, pages).items():
        share = 1 - len(names) / len(pages)
        print(f"{table}: {share:.1%} of {len(pages):,} pages agree. These differ: {' '.join(names[:20])}")
        failures += share < _AGREEING
    tokens = _tokens(folder)
    leaks = list(_columns_with(lake, tokens))
    print(f"{len(tokens)} tokens. Columns that have one: {', '.join(leaks) or 'none'}")
    return 1 if failures or leaks or not tokens else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
