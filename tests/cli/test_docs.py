"""The README's examples print what it shows, and the links between the docs lead somewhere."""

import re

import pytest

from documented import link_samples, run_script
from lake import REPOSITORY

README = (REPOSITORY / "README.md").read_text(encoding="utf-8")
# A script, and the output that follows it.
EXAMPLES = re.findall(r"^```sh\n([^`]*)```\n\n```text\n([^`]*)```$", README, re.MULTILINE)
DOCS = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]


def run_examples(examples, folder):
    link_samples(folder)
    for typed, shown in examples:
        script = typed.replace("cargo run --", "pagelake")
        # `--follow` runs until its reader leaves.
        script = re.sub(r"pagelake sql --follow .*", rf"\g<0> | head -n {len(shown.splitlines())}", script)
        output = run_script(script, folder)
        assert output.endswith(f"\n{shown}"), f"{script}\n{output}"


def test_the_readmes_examples_run_in_order_on_one_lake(tmp_path):
    assert len(EXAMPLES) == README.count("```text\n") > 0
    run_examples(EXAMPLES, tmp_path)


@pytest.mark.parametrize("number", range(1, len(EXAMPLES)))
def test_each_example_of_the_readme_needs_no_earlier_one(number, tmp_path):
    run_examples([EXAMPLES[number]], tmp_path)


def prose(doc):
    return re.sub(r"^ *```.*?^ *```$", "", doc.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(doc):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(doc), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_relative_links_lead_to_a_file_and_a_heading():
    broken = []
    for doc in DOCS:
        for link in re.findall(r'(?:\]\(|<img src=")(?!https?:)([^)"]+)', prose(doc)):
            path, _, anchor = link.partition("#")
            target = doc.parent / path if path else doc
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((doc.name, link))
    assert broken == []
