"""Invents what happens to an issue, and the rows that its page proves."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random
from typing import Literal

from . import cast, urls
from .model import GHOST, Account, Issue
from .rows import Row, Tables, time_text

Ending = Literal["open", "completed", "not_planned", "duplicate", "long"]
Target = str | Account | Issue
SHOWN_AT_FIRST = 15
"""The entries of a timeline that a page comes with."""

_REPORTS = (
    "It happens on every second run.",
    "The log says <empty batch> & then nothing.",
    "I can only see it after a restart.",
)
_ANSWERS = (
    "Thanks, I can reproduce it with an empty timetable.",
    "Which version is this? The retry policy changed last month.",
    "A workaround is to restart the kettle probe.",
    "The same here, on a slow disk.",
)
_STEPS = "kettle --probe\n  --twice"


@dataclass(frozen=True, slots=True)
class Entry:
    """A line of the timeline. Its `kind` is that of `issue_events`."""

    id: int
    kind: str
    actor: Account
    at: datetime
    targets: tuple[Target, ...] = ()
    paragraphs: tuple[str, ...] = ()
    """Those with a line break are code."""

    @property
    def anchor(self) -> str:
        return {"opened": "issue-", "comment": "issuecomment-"}.get(self.kind, "event-") + str(self.id)


@dataclass(frozen=True, slots=True)
class Story:
    """An issue as it stands when it is captured."""

    issue: Issue
    entries: tuple[Entry, ...]
    reason: str | None
    captured_at: datetime

    @property
    def is_folded(self) -> bool:
        return len(self.entries) - 1 > SHOWN_AT_FIRST

    @property
    def shown(self) -> tuple[Entry, ...]:
        return self.entries[: 1 + SHOWN_AT_FIRST]

    @property
    def comment_count(self) -> int:
        return sum(entry.kind == "comment" for entry in self.entries)

    def named_by(self, kind: str) -> list[str]:
        return [target_name(target) for entry in self.entries if entry.kind == kind for target in entry.targets]


def target_name(target: Target) -> str:
    if isinstance(target, Issue):
        return f"{target.repo.full_name}#{target.number}"
    return target.login if isinstance(target, Account) else target


def invent_issue(issue: Issue, ending: Ending, end: datetime, closer: tuple[Account, Issue] | None) -> Story:
    """It ends at `end`. A `closer` is who merged which pull request then."""
    rng = Random(f"issue {issue.id}")
    author, helper = rng.choice((*cast.PEOPLE[3:], GHOST)), rng.choice(cast.MAINTAINERS)
    entries: list[Entry] = []
    at = end - timedelta(days=rng.randint(12, 30), seconds=rng.randrange(86_400))

    def add(kind: str, actor: Account, *targets: Target, says: tuple[str, ...] = ()) -> None:
        nonlocal at
        number = issue.id * 1000 + 10 * len(entries) if entries else issue.id
        entries.append(Entry(number, kind, actor, end if kind == "closed" else at, targets, says))
        at += timedelta(minutes=rng.randint(10, 700))

    add("opened", author, says=("Fictional sample.", rng.choice(_REPORTS), _STEPS) if rng.random() < 0.85 else ())
    add("comment", cast.CI_BOT, says=("Someone will look at this soon.",))
    add("labels_changed", helper, rng.choice(cast.AREA_LABELS), rng.choice(cast.KIND_LABELS[:2]))
    for _ in range(14 if ending == "long" else rng.randrange(4)):
        add("comment", rng.choice((helper, author, rng.choice(cast.PEOPLE))), says=(rng.choice(_ANSWERS),))
    if ending == "completed":
        add("assigned", helper, rng.choice((helper, cast.PEOPLE[3])))
        add("milestoned", helper, cast.milestone_at(at).title)
    add("cross_referenced", helper, cast.issue(issue.repo, issue.number + 3))
    if closer:
        add("closed", *closer)
    elif ending in ("not_planned", "duplicate"):
        add("closed", helper, *([cast.issue(issue.repo, issue.number - 3)] if ending == "duplicate" else []))
    reason = ending if entries[-1].kind == "closed" else None
    return Story(issue, tuple(entries), reason, cast.START + timedelta(days=398, seconds=rng.randrange(86_400)))


def issue_rows(story: Story) -> Tables:
    opening, last, url = story.entries[0], story.entries[-1], urls.issue(story.issue)
    captured = {"url": url, "captured_at": time_text(story.captured_at), "is_complete": True}
    issue: Row = {
        "repo": story.issue.repo.full_name,
        "number": story.issue.number,
        "github_id": story.issue.id,
        "title": story.issue.title,
        "author": opening.actor.login,
        "author_is_bot": opening.actor.is_bot,
        "state": "closed" if story.reason else "open",
        "state_reason": story.reason,
        "opened_at": time_text(opening.at),
        "closed_at": time_text(last.at) if story.reason else None,
        "labels": story.named_by("labels_changed"),
        "assignees": story.named_by("assigned"),
        "milestone": next(iter(story.named_by("milestoned")), None),
        "comment_count": story.comment_count,
        "warnings": ["timeline_folded"] if story.is_folded else [],
    }
    events: list[Row] = [
        {"anchor": e.anchor, "kind": e.kind, "actor": e.actor.login, "actor_is_bot": e.actor.is_bot}
        | {"occurred_at": time_text(e.at), "targets": [*map(target_name, e.targets)]}
        for e in story.shown
    ]
    comments: list[Row] = [
        {"anchor": e.anchor, "kind": e.kind, "author": e.actor.login, "author_is_bot": e.actor.is_bot}
        | {"created_at": time_text(e.at), "body": "\n".join(e.paragraphs) or None}
        for e in story.shown
        if e.kind in ("opened", "comment")
    ]
    page: Row = {"format": "html", **captured}
    return {"pages": [page], "issues": [issue | captured], "issue_events": events, "comments": comments}
