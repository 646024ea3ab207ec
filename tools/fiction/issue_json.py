"""An issue as the JSON that its page embeds."""

from typing import Any

from . import urls
from .issues import Entry, Story, Target
from .markup import paragraphs
from .model import GHOST, Account, Issue
from .rows import time_text

Json = dict[str, Any]


def embedded_data(story: Story) -> Json:
    opening = story.entries[0]
    items = [item for entry in story.shown[1:] for item in _items(entry)]
    total = sum(len(_items(entry)) for entry in story.entries[1:])
    issue = _post(opening) | {
        "number": story.issue.number,
        "url": urls.issue(story.issue),
        "title": story.issue.title,
        "state": "CLOSED" if story.reason else "OPEN",
        "stateReason": story.reason and story.reason.upper(),
        "labels": {"edges": [{"node": {"name": name}} for name in story.named_by("labels_changed")]},
        "assignedActors": {"nodes": [_account(Account(login)) for login in story.named_by("assigned")]},
        "milestone": next(({"title": title} for title in story.named_by("milestoned")), None),
        "frontTimelineItems": {
            "pageInfo": {"hasNextPage": story.is_folded},
            "totalCount": total,
            "edges": [{"node": item} for item in items],
        },
        "backTimelineItems": {"totalCount": total, "edges": []},
    }
    return {"payload": {"preloadedQueries": [{"result": {"data": {"repository": {"issue": issue}}}}]}}


def _account(who: Account) -> Json | None:
    return None if who == GHOST else {"__typename": "Bot" if who.is_bot else "User", "login": who.login}


def _post(entry: Entry) -> Json:
    body = paragraphs(entry.paragraphs)
    return {"databaseId": entry.id, "createdAt": time_text(entry.at), "author": _account(entry.actor), "bodyHTML": body}


def _items(entry: Entry) -> list[Json]:
    """Each label is an item of its own."""
    if entry.kind == "comment":
        return [{"__typename": "IssueComment"} | _post(entry)]
    shared = {"createdAt": time_text(entry.at), "actor": _account(entry.actor)}
    targets: tuple[Target | None, ...] = entry.targets or (None,)
    return [shared | {"databaseId": entry.id + at} | _detail(entry, target) for at, target in enumerate(targets)]


def _detail(entry: Entry, target: Target | None) -> Json:
    match entry.kind, target:
        case "labels_changed", _:
            return {"__typename": "LabeledEvent", "label": {"name": target}}
        case "assigned", Account():
            return {"__typename": "AssignedEvent", "assignee": _account(target)}
        case "milestoned", _:
            return {"__typename": "MilestonedEvent", "milestoneTitle": target}
        case "cross_referenced", Issue():
            return {"__typename": "CrossReferencedEvent", "innerSource": {"url": urls.issue(target)}}
        case "closed", Issue():
            key = "closer" if target.is_pull else "duplicateOf"
            return {"__typename": "ClosedEvent", key: {"url": urls.issue(target)}}
    return {"__typename": "ClosedEvent", "closer": None}
