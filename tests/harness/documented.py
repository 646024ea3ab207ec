"""The queries of docs/queries.md, for every test that runs them."""

import re

from lake import REPOSITORY


def documented_queries():
    """(heading, sql) pairs in page order. Each section of the page must hold exactly one query."""
    page = (REPOSITORY / "docs/queries.md").read_text(encoding="utf-8")
    pairs = []
    for section in page.split("\n## ")[1:]:
        heading = section.partition("\n")[0]
        blocks = re.findall(r"^```sql\n(.*?)\n```$", section, re.DOTALL | re.MULTILINE)
        assert len(blocks) == 1, f"{heading!r} has {len(blocks)} queries"
        pairs.append((heading, blocks[0]))
    return pairs
