"""Pull request pages with just enough in them to give a row, so that a lake of millions is quick to make."""

from pathlib import Path

from .corpus import Dump

_REPOS = 1000


def url(index: int) -> str:
    number, repo = divmod(index, _REPOS)
    return f"https://github.com/fictional-org-{repo % 20:02}/sample-project-{repo:03}/pull/{number + 1}"


def dump(index: int) -> Dump:
    return Dump(f"{index:07}.json", _line(index))


def recapture(index: int) -> Dump:
    return Dump(f"{index:07}-1.txt", _line(index).replace("2026-01-31", "2026-02-01"))


def write_once(parent: Path, count: int, pages_per_file: int = 250_000) -> Path:
    """A folder of JSON-lines files with the first `count` pages. It gets its name last, once it is whole."""
    folder = parent / f"tiny-pages-{count}-by-{pages_per_file}"
    if not folder.exists():
        partial = folder.with_suffix(".part")
        partial.mkdir(exist_ok=True)
        for first in range(0, count, pages_per_file):
            with (partial / f"{first:07}.jsonl").open("w") as file:
                file.writelines(map(_line, range(first, min(first + pages_per_file, count))))
        partial.rename(folder)
    return folder


def _line(index: int) -> str:
    # Without GitHub's id for the pull request, a page with no links is taken for a sign-in wall.
    meta = f'[{{"key":"hovercard-subject-tag","value":"pull_request:{index + 1}"}}]'
    return f'{{"url":"{url(index)}","captured_at":"2026-01-31T09:30:00Z","meta":{meta},"links":[]}}\n'
