"""The sample dumps and their expected rows: a year in three repositories, with every case covered."""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from random import Random
from typing import Any

from . import cast
from .capture import capture
from .html_page import render_html
from .invent import invent
from .issue_pages import KINDS, render_issue
from .issues import Ending, Story, invent_issue, issue_rows
from .layouts import Layout, render
from .links import conversation_page, files_page
from .menus import MENUS
from .model import GHOST, History, Issue, Merged, Reviewed, Team
from .other_site import article
from .plot import Plot, Twist, draw_plot
from .rows import Tables, conversation_rows, html_rows, raw_rows

_TEXT_PULL_REQUESTS = 40
_HTML_PULL_REQUESTS = 8
_CAPTURED_FROM = datetime(2026, 9, 21, tzinfo=UTC)
_MENU_CHANGED_AT = _CAPTURED_FROM + timedelta(days=2)
_HTML_CAPTURED_FROM = datetime(2026, 10, 5, tzinfo=UTC)
_OTTER, _HERON, _BADGER, _NEWT, _LYNX, _PUFFIN = cast.PEOPLE[:6]


def _twists(*twists: Twist) -> dict[str, Any]:
    return {"twists": frozenset(twists)}


_UNREVIEWED = {"reviewers": (), "only_asked": (), "rounds": 0, **_twists()}
_BARE = {**_UNREVIEWED, "assignee": None, "has_labels": False, "has_milestone": False}
_BY_BOT = {"author": cast.UPDATE_BOT, "head": "same", "rounds": 0, "assignee": None, **_twists()}
_BY_GHOST = {"author": GHOST, "head": "deleted", "assignee": None, "rounds": 1, **_twists()}
_REWORKED = {"author": _NEWT, "reviewers": (_OTTER, _HERON), "rounds": 2}
_SLIPPED = {"has_milestone": True, **_twists("slip")}

_CASES: dict[int, dict[str, Any]] = {
    1: {**_BARE, "author": _OTTER, "maintainer": _OTTER, "head": "same"},
    3: {**_REWORKED, **_twists("co_authors", "commit_reference")},
    4: {**_SLIPPED, "ending": "open"},
    6: {**_BY_BOT, "reviewers": (_HERON,)},
    7: {**_BY_GHOST, "ending": "closed"},
    9: {**_REWORKED, **_twists("force_push", "rename")},
    10: {"author": _LYNX, "assignee": _BADGER, "only_asked": (Team("fictional-labs", "sample-stewards"),)},
    12: {**_UNREVIEWED, "author": _HERON, "maintainer": _HERON, **_twists("bot_review")},
    13: {"ending": "closed", "head": "fork"},
    14: {"rounds": 1, **_twists("unlinked_commit", "co_authors")},
    16: {**_REWORKED, "rounds": 13, **_twists("bot_review")},
    17: {**_SLIPPED, "ending": "open", "only_asked": cast.NEVER_REVIEW, "author": _PUFFIN},
    19: {"head": "deleted", "has_labels": False},
    20: {**_REWORKED, **_SLIPPED},
    22: {**_BARE, "ending": "draft"},
    23: {**_BY_GHOST},
    25: {**_UNREVIEWED, "author": _BADGER, "maintainer": _BADGER, "only_asked": cast.NEVER_REVIEW},
    26: {"author": _OTTER, "maintainer": _OTTER, "reviewers": (_BADGER,), **_twists("was_draft", "force_push")},
    27: {**_REWORKED, "author": _LYNX, **_twists("rename", "commit_reference")},
    29: {**_BY_BOT, **_UNREVIEWED, "maintainer": cast.CI_BOT},
    30: {**_SLIPPED, "ending": "open", "rounds": 2},
    32: {**_UNREVIEWED, "ending": "open", "only_asked": (Team("imaginary-works", "sample-docs"),)},
    33: {"ending": "closed", "head": "same"},
    35: {**_REWORKED, "author": _PUFFIN},
    37: {**_BY_BOT, "ending": "open"},
    38: {"ending": "draft", "rounds": 1},
    39: {"ending": "open"},
    40: {**_REWORKED, "assignee": _BADGER, **_twists("force_push", "rename")},
    41: {"author": _LYNX, "ending": "open", "rounds": 1, "assignee": _LYNX, "only_asked": cast.NEVER_REVIEW},
    42: {**_BARE, "ending": "draft"},
    43: {"ending": "closed", "rounds": 1, **_twists()},
    44: {"ending": "open", "rounds": 1, **_twists("reopened", "bot_review")},
    45: {**_BY_BOT, "reviewers": (_HERON,), "maintainer": cast.CI_BOT},
    46: {**_REWORKED, "rounds": 1, **_twists("was_draft", "reopened", "commit_reference")},
    47: {**_UNREVIEWED, "author": _OTTER, "maintainer": _OTTER, "only_asked": (Team("fictional-labs", "sample-docs"),)},
}
"""What is fixed, by position in the year. Chance decides the rest, except that it ends in a merge."""

_CAPTURED_TWICE = (9, 20, 27, 30, 35, 40)
_WITH_FILES_TAB = 3
_REPO_ROTA = (0, 1, 2, 0, 0, 1)

_ISSUES: dict[Ending, tuple[tuple[int, int], ...]] = {
    "completed": ((0, 105), (0, 120), (1, 108), (1, 111), (1, 114), (2, 102)),
    "open": ((0, 102), (1, 117), (1, 123)),
    "not_planned": ((0, 108), (2, 105)),
    "duplicate": ((0, 114),),
    "long": ((0, 117),),
}
"""By repository and number. A sample pull request closes each of the completed ones."""


def write_samples(root: Path) -> int:
    """Rewrites `samples/` and `tests/data/samples.json` under `root`, and returns the number of dumps."""
    dumps = sorted((*_text_dumps(), *_html_dumps(), *_issue_dumps()), key=lambda dump: Path(dump[0]).stem)
    folder, answers = root / "samples", root / "tests" / "data" / "samples.json"
    folder.mkdir(exist_ok=True)
    answers.parent.mkdir(parents=True, exist_ok=True)
    for stale in (*folder.glob("*.txt"), *folder.glob("*.html")):
        stale.unlink()
    lines = []
    for name, text, rows in dumps:
        (folder / name).write_bytes(text.encode())
        lines.append(f'"{Path(name).stem}":{json.dumps(rows, ensure_ascii=False, separators=(",", ":"))}')
    answers.write_bytes(("{\n" + ",\n".join(lines) + "\n}\n").encode())
    return len(dumps)


def _text_dumps() -> Iterator[tuple[str, str, Tables]]:
    layouts: tuple[Layout, ...] = ("table", "plain")
    for index in range(_TEXT_PULL_REQUESTS):
        rng = Random(f"sample {index}")
        stem, history = _history(rng, index, index * 9.4)
        # Shifted once per rota, so that no repository keeps to one layout.
        turn = index + index // len(_REPO_ROTA)
        at = _CAPTURED_FROM + timedelta(seconds=rng.randrange(4 * 86_400))
        yield f"{stem}.txt", *_conversation(rng, history, at, layouts[turn % 2])
        if index in _CAPTURED_TWICE:
            yield f"{stem}-earlier.txt", *_conversation(rng, history, _first_review(history), layouts[(turn + 1) % 2])
        if index == _WITH_FILES_TAB:
            page = files_page(rng, capture(history, at), MENUS[0])
            yield f"{stem}-files.txt", render(page, "table"), raw_rows(page, "table", at)
    articles = (("tides", "How tides turn"), ("kettles", "Why kettles sing"))
    for layout, (slug, headline) in zip(layouts, articles, strict=True):
        page = article(slug, headline)
        yield f"almanac-{slug}.txt", render(page, layout), raw_rows(page, layout, None)


def _html_dumps() -> Iterator[tuple[str, str, Tables]]:
    for index in range(_TEXT_PULL_REQUESTS, _TEXT_PULL_REQUESTS + _HTML_PULL_REQUESTS):
        rng = Random(f"sample {index}")
        # They follow the year of text dumps, a day or so apart.
        stem, history = _history(rng, index, 331 + index)
        at = _HTML_CAPTURED_FROM + timedelta(seconds=rng.randrange(86_400))
        yield f"{stem}.html", *_html(rng, history, at)
        if index in _CAPTURED_TWICE:
            yield f"{stem}-earlier.html", *_html(rng, history, _first_review(history))


def sample_issues() -> Iterator[Story]:
    closings = {
        closed: (merge.at, (merge.actor, history.issue))
        for history in (_history(Random(f"sample {at}"), at, at * 9.4)[1] for at in range(_TEXT_PULL_REQUESTS))
        for merge in history.events
        for closed in (history.closes if isinstance(merge, Merged) else ())
    }
    for ending, places in _ISSUES.items():
        for repo, number in places:
            issue = cast.issue(cast.REPOS[repo], number)
            end, closer = closings.get(issue, (cast.START + timedelta(days=13 * (number - 98)), None))
            yield invent_issue(issue, ending, end, closer)


def _issue_dumps() -> Iterator[tuple[str, str, Tables]]:
    for story, kind in zip(sample_issues(), cycle(KINDS)):
        yield f"{_stem(story.issue)}.html", render_issue(story, kind), issue_rows(story)


def _stem(issue: Issue) -> str:
    return f"{issue.repo.name.partition('.')[0]}-{issue.number}"


def _history(rng: Random, index: int, day: float) -> tuple[str, History]:
    """The stem of a pull request's files, and its history. It opens within four days of `day`."""
    history = invent(rng, _plot(rng, index, day))
    return _stem(history.issue), history


def _plot(rng: Random, index: int, day: float) -> Plot:
    repos = [cast.REPOS[_REPO_ROTA[turn % len(_REPO_ROTA)]] for turn in range(index + 1)]
    number = cast.pull_number(repos.count(repos[-1]) - 1)
    opened_at = cast.START + timedelta(days=day, seconds=rng.randrange(4 * 86_400))
    case = {"ending": "merged", **_CASES.get(index, {})}
    return replace(draw_plot(rng, repos[-1], number, opened_at, case.get("author")), **case)


def _first_review(history: History) -> datetime:
    return next(event.at for event in history.events if isinstance(event, Reviewed)) + timedelta(minutes=10)


def _conversation(rng: Random, history: History, at: datetime, layout: Layout) -> tuple[str, Tables]:
    pull = capture(history, at)
    page = conversation_page(rng, pull, MENUS[at >= _MENU_CHANGED_AT])
    return render(page, layout), conversation_rows(pull, page, layout)


def _html(rng: Random, history: History, at: datetime) -> tuple[str, Tables]:
    pull = capture(history, at)
    page = conversation_page(rng, pull, MENUS[1])
    return render_html(pull, page, MENUS[1]), html_rows(pull, page)
