"""The docs' queries and shell commands, for every test that runs them."""

import os
import re
import subprocess

from lake import BINARY, REPOSITORY, TIMEOUT_SECONDS

_GITHUB, CRAWLS = (REPOSITORY / "docs/queries.md").read_text(encoding="utf-8").split("\n## Crawls\n")


def code_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)\n```$", text, re.DOTALL | re.MULTILINE)


def link_samples(folder):
    """Makes the checkout's paths of sample inputs work in a folder."""
    for name in ("samples", "python"):
        (folder / name).symlink_to(REPOSITORY / name)


def run_script(script, folder):
    """The output of shell commands, which must succeed. `pagelake` is the tested binary, with default settings."""
    ran = subprocess.run(
        ["bash", "-ec", f'pagelake() {{ "{BINARY}" "$@"; }}\n{script}'],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if not name.startswith("PAGELAKE_")},
        capture_output=True,
        text=True,
        check=False,
        timeout=TIMEOUT_SECONDS,
    )
    assert ran.returncode == 0, f"{script}\n{ran.stderr}"
    return ran.stdout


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
