"""An issue's page in each of GitHub's three kinds of markup."""

import json
from html import escape
from typing import Literal

from . import urls, wording
from .issue_json import embedded_data
from .issues import Entry, Story, Target
from .markup import avatar, label, link, paragraphs, time
from .model import Account, Issue, Milestone

Kind = Literal["json", "react", "older"]
KINDS: tuple[Kind, ...] = ("json", "react", "older")

_NO_BODY = "<p><em>No description provided.</em></p>"


def render_issue(story: Story, kind: Kind) -> str:
    issue = story.issue
    title = f"{issue.title} · Issue #{issue.number} · {issue.repo.full_name} · GitHub"
    body = _older(story) if kind == "older" else _react(story, with_timeline=kind == "react")
    posting = {
        "@type": "DiscussionForumPosting",
        "interactionStatistic": {"userInteractionCount": story.comment_count},
        "url": urls.issue(issue),
    }
    lines = (
        "<!DOCTYPE html>",
        "<!-- A fictional issue. -->",
        f'<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>',
        f'<meta name="request-id" content="A1:B2:C3:D4:{int(story.captured_at.timestamp()):X}">',
        f'<meta name="hostname" content="github.com"><meta property="og:url" content="{urls.issue(issue)}">',
        "" if kind == "older" else _script("application/ld+json", posting),
        f"</head><body><main>\n{body}\n</main>",
        _script("application/json", embedded_data(story)) if kind == "json" else "",
        f"<footer>{link(urls.SITE, 'GitHub', ' class=footer-logo')}</footer></body></html>\n",
    )
    return "\n".join(filter(None, lines))


def _script(media_type: str, data: object) -> str:
    return f'<script type="{media_type}">' + json.dumps(data).replace("<", "\\u003c") + "</script>"


def _name(who: Account) -> str:
    return link(urls.profile(who), who.login, ' class="author"') + (" <span>bot</span>" if who.is_bot else "")


def _date(entry: Entry) -> str:
    return link(f"#{entry.anchor}", time(entry.at, wording.day(entry.at)))


def _target(story: Story, kind: str, target: Target) -> str:
    repo = story.issue.repo
    match target:
        case Account():
            return _name(target)
        case Issue():
            return link(urls.issue(target), f"#{target.number}")
    if kind == "milestoned":
        return link(urls.milestone(repo, Milestone(1, target)), escape(target))
    # A label's link also holds its description.
    return label(repo, target).replace("</a>", '<span class="sr-only">What it is for</span></a>')


def _sentence(story: Story, entry: Entry) -> str:
    named = " ".join(_target(story, entry.kind, target) for target in entry.targets)
    reason = (story.reason or "").replace("_", " ")
    phrase = {
        "labels_changed": f"added {named} labels",
        "assigned": "self-assigned this" if entry.targets == (entry.actor,) else f"assigned {named}",
        "milestoned": f"added this to the {named} milestone",
        "cross_referenced": "mentioned this",
        "closed": f"closed this as {reason} {'of' if reason == 'duplicate' else 'in' if named else ''} {named}",
    }[entry.kind]
    below = f"<div>{named}</div>" if entry.kind == "cross_referenced" else ""
    return f"{avatar(entry.actor)} {_name(entry.actor)} {phrase} {_date(entry)}{below}"


def _sections(story: Story) -> dict[str, str]:
    def listed(kind: str) -> str:
        targets = (target for entry in story.entries if entry.kind == kind for target in entry.targets)
        return " ".join(_target(story, kind, target) for target in targets)

    return {
        "Assignees": listed("assigned") or "No one assigned",
        "Labels": listed("labels_changed"),
        "Milestone": listed("milestoned") or "No milestone",
    }


def _react(story: Story, *, with_timeline: bool) -> str:
    def body(entry: Entry) -> str:
        return (
            f'<div data-testid="markdown-body" class="markdown-body">{paragraphs(entry.paragraphs) or _NO_BODY}</div>'
        )

    def row(entry: Entry) -> str:
        header = f'<div id="{entry.anchor}" data-testid="comment-header">{_name(entry.actor)} {_date(entry)}</div>'
        content = header + body(entry) if entry.kind == "comment" else _sentence(story, entry)
        return f'<div data-testid="timeline-row-border-{entry.id}">{content}</div>'

    opening = story.entries[0]
    state = {None: "Open", "completed": "Closed"}.get(story.reason) or f"Closed as {story.reason}".replace("_", " ")
    more = '<div data-testid="issue-timeline-load-more-wrapper"><button>Load more</button></div>' * story.is_folded
    timeline = "\n".join(('<div data-testid="issue-timeline-container">', *map(row, story.shown[1:]), f"{more}</div>"))
    sections = (
        f'<div data-testid="sidebar-section"><h3>{name}</h3>{of}</div>' for name, of in _sections(story).items()
    )
    lines = (
        '<div data-testid="issue-viewer-container">',
        f'<h1><bdi data-testid="issue-title">{escape(story.issue.title)}</bdi> #{story.issue.number}</h1>',
        f'<span data-testid="header-state">{state}</span>',
        f'<div data-testid="issue-body">{_name(opening.actor)} opened {_date(opening)}{body(opening)}</div>',
        timeline if with_timeline else "",
        *sections,
        "</div>",
    )
    return "\n".join(lines)


def _older(story: Story) -> str:
    def row(entry: Entry) -> str:
        if entry.kind not in ("opened", "comment"):
            return f'<div class="TimelineItem" id="{entry.anchor}">{_sentence(story, entry)}</div>'
        header = f'<h3 class="timeline-comment-header">{_name(entry.actor)} commented {_date(entry)}</h3>'
        body = f'<div class="comment-body markdown-body">{paragraphs(entry.paragraphs) or _NO_BODY}</div>'
        preview = '<form><div class="comment-body">Nothing to preview</div></form>'
        return f'<div class="TimelineItem"><div id="{entry.anchor}">{header}{body}{preview}</div></div>'

    opening, count = story.entries[0], story.comment_count
    opened = f"{_name(opening.actor)} opened this issue {time(opening.at, wording.day(opening.at))}"
    sections = (
        f'<div class="discussion-sidebar-item"><h3>{name}</h3>{of}</div>' for name, of in _sections(story).items()
    )
    lines = (
        f'<h1><span class="js-issue-title">{escape(story.issue.title)}</span> #{story.issue.number}</h1>',
        f'<div class="gh-header-meta"><span class="State">{"Closed" if story.reason else "Open"}</span>',
        f"{opened} · {count} comment{'' if count == 1 else 's'}</div>",
        *map(row, story.shown),
        '<form><button class="ajax-pagination-btn">Load more…</button></form>' * story.is_folded,
        *sections,
    )
    return "\n".join(lines)
