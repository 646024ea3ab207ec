"""Compares a lake's `microdata` with extruct's reading of the same HTML: `python tools/compare_microdata.py LAKE`.

It fails if fewer than 97% of the pages that have microdata agree. Types, ids, names and values must all be equal,
apart from white space and the spelling of addresses. So it cannot see digits that are joined or split.
The three kinds of value in which extruct departs from the HTML standard
are corrected first; the figure without that is printed too.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
from ada_url import join_url
from extruct.w3cmicrodata import MicrodataExtractor  # type: ignore[import-untyped]
from selectolax.lexbor import LexborHTMLParser

Json = Any
# An element of lxml, which has no type stubs.
Node = Any

_AGREEING = 0.97
_ADDRESSES = {"a": "href", "link": "href", "img": "src"}
_WAYBACK_PREFIX = re.compile(r"^(https?://[^/]+)?/web/\d{14}([a-z]{2}_)?/")


class _StandardExtractor(MicrodataExtractor):  # type: ignore[misc]
    def _extract_property_value(self, node: Node, *arguments: object, **options: object) -> Json:
        value = super()._extract_property_value(node, *arguments, **options)
        if "itemscope" in node.attrib:
            return value
        # extruct gives the page's own address for a missing one.
        if node.tag in _ADDRESSES and _ADDRESSES[node.tag] not in node.attrib:
            return node.get("content", "")
        # It gives nothing for a time without `datetime`, and an object for a search form's `query-input`.
        if isinstance(value, dict) or (node.tag == "time" and "datetime" not in node.attrib):
            return node.get("content") or node.text_content()
        return value


def _text(value: str) -> str:
    if re.match(r"https?://", value):
        value = _absolute(value, _WAYBACK_PREFIX.sub("", value))
    return re.sub(r"\s", "", unquote(value))


def _each(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _item(types: Json, properties: dict[str, Json]) -> dict[str, Json]:
    return {"@type": [re.split("[/#]", name.rstrip("/"))[-1] for name in _each(types)], **properties}


def _ours(value: Json) -> Json:
    if isinstance(value, str):
        return _text(value)
    names = [name for name in value if name not in ("@context", "@type")]
    return _item(value.get("@type", []), {name: [_ours(it) for it in _each(value[name])] for name in names})


def _theirs(value: Json, base: str) -> Json:
    if not isinstance(value, dict):
        return value and _text(value)
    properties = {name: [_theirs(it, base) for it in _each(its)] for name, its in value.get("properties", {}).items()}
    if "id" in value:
        properties["@id"] = [_text(_absolute(base, value["id"]))]
    return _item(value.get("type", []), properties)


def _absolute(base: str, address: str) -> str:
    try:
        return join_url(base, address)
    except ValueError:
        return address


def _extruct(extractor: MicrodataExtractor, html: str, url: str) -> list[Json]:
    # lxml repairs broken markup otherwise than a browser, so it is given a browser's tree.
    tree = LexborHTMLParser(html)
    tag = tree.css_first("base[href]")
    base = _absolute(url, tag.attrs.get("href") or "") if tag else url
    return [_theirs(item, base) for item in extractor.extract(tree.html, base_url=base)]


def _difference(ours: Json, theirs: Json, path: str = "") -> str | None:
    """The first place at which two values differ."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        pairs = [(ours.get(key), theirs.get(key), f"{path}.{key}") for key in ours | theirs]
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        pairs = [(own, other, path) for own, other in zip(ours, theirs, strict=True)]
    else:
        return None if ours == theirs else f"{path}: {ours!r:.80} here, {theirs!r:.80} in extruct"
    return next(filter(None, (_difference(*pair) for pair in pairs)), None)


def main(lake: Path) -> int:
    stored = defaultdict(list)
    for page_id, item in pl.read_parquet(lake / "microdata").sort("position").select("page_id", "json").iter_rows():
        stored[page_id].append(_ours(json.loads(item)))
    pages = pl.read_parquet(lake / "pages").join(pl.read_parquet(lake / "page_html"), on="page_id")
    compared = agreeing = uncorrected = 0
    for page_id, source, url, html in pages.select("page_id", "source", "url", "html").iter_rows():
        theirs = _extruct(_StandardExtractor(), html, url or "") if "itemscope" in html.lower() else []
        if theirs or stored[page_id]:
            compared += 1
            difference = _difference(stored[page_id], theirs)
            agreeing += difference is None
            uncorrected += stored[page_id] == _extruct(MicrodataExtractor(), html, url or "")
            if difference:
                print(f"{Path(source).name}{difference}")
    print(f"microdata: {agreeing} of the {compared} pages that have any agree ({uncorrected} with extruct uncorrected)")
    return 0 if compared and agreeing >= _AGREEING * compared else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
