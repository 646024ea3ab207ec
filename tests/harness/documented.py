"""The queries of docs/queries.md, for every test that runs them."""

import re

from lake import REPOSITORY

_GITHUB, CRAWLS = (REPOSITORY / "docs/queries.md").read_text(encoding="utf-8").split("\n## Crawls\n")


def code_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)\n```$", text, re.DOTALL | re.MULTILINE)


def documented_queries():
    """Those on pull requests and issues, as (heading, sql) pairs in page order."""
    return _queries(_GITHUB.split("\n## ")[1:])


def crawl_queries():
    """Those on crawls, as (heading, sql) pairs in page order."""
    return _queries(CRAWLS.split("\n### ")[1:])


def _queries(sections):
    pairs = []
    for section in sections:
        heading, blocks = section.partition("\n")[0], code_blocks(section, "sql")
        assert len(blocks) == 1, f"{heading!r} has {len(blocks)} queries"
        pairs.append((heading, blocks[0]))
    return pairs
