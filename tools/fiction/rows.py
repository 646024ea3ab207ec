"""The rows that a dump proves, derived from the model and never from the text."""

from collections.abc import Iterator
from datetime import datetime
from urllib.parse import urlsplit

from . import urls, wording
from .layouts import Layout
from .model import (
    Account,
    Assigned,
    Comment,
    Commit,
    CommitReferenced,
    CrossReferenced,
    Demilestoned,
    Event,
    Fold,
    ForcePushed,
    Issue,
    Labeled,
    Merged,
    Milestoned,
    Prose,
    PullRequest,
    Pushed,
    Renamed,
    Reviewed,
    ReviewRequested,
    StatusChanged,
)
from .page import Page

Row = dict[str, object]
Tables = dict[str, list[Row]]

_PLAIN_ONLY_META = 8
"""The plain layout's seven labelled header lines, and its viewport."""
_PLACES = ("description", "comment", "commit", "timeline", "sidebar")
_STATUS_KINDS = {"convert_to_draft": "converted_to_draft", "head_ref_deleted": "branch_deleted"}
"""The other changes of status have the same name in the model and in `pr_events`."""


def raw_rows(page: Page, layout: Layout, captured_at: datetime | None) -> Tables:
    """The rows of a page that feeds no GitHub table."""
    # A table has no URL or end of its own, so only GitHub's first and last links can supply them.
    is_framed = layout == "plain" or page.url.startswith(f"{urls.SITE}/")
    row: Row = {
        "url": page.url if is_framed else None,
        "host": urlsplit(page.url).hostname if is_framed else None,
        "format": layout,
        "captured_at": time_text(captured_at) if captured_at else None,
        "is_complete": True if is_framed else None,
        "n_meta": len(page.meta) + (_PLAIN_ONLY_META if layout == "plain" else 0),
        "n_links": len(page.links),
    }
    return {"pages": [row]}


def conversation_rows(pull: PullRequest, page: Page, layout: Layout) -> Tables:
    return raw_rows(page, layout, pull.captured_at) | github_rows(pull, is_html=False)


def html_rows(pull: PullRequest, page: Page) -> Tables:
    row: Row = {
        "url": page.url,
        "host": urlsplit(page.url).hostname,
        "title": page.title,
        "description": page.description,
        "format": "html",
        "captured_at": time_text(pull.captured_at),
        "is_complete": True,
    }
    return {"pages": [row], "comments": list(_comments(pull))} | github_rows(pull, is_html=True)


def github_rows(pull: PullRequest, *, is_html: bool) -> Tables:
    """HTML proves more than links do: the state, every time to the second, verbs, verdicts and folds."""
    return {
        "pull_requests": [_pull_request(pull) | (_shown_by_html(pull) if is_html else {})],
        "pr_events": list(_events(pull, is_html)),
        "pr_commits": [
            {
                "sha": commit.sha,
                "title": wording.commit_title(commit, pull.history),
                "author": commit.authors[0].login if commit.authors else None,
            }
            for commit in _commits(pull)
        ],
        "pr_review_threads": [
            {"path": thread.path, "review_anchor": wording.anchor(item), "is_collapsed": pull.is_collapsed(thread)}
            for item in pull.timeline
            if isinstance(item, Reviewed)
            for thread in item.threads
        ],
        "pr_references": _references(pull),
    }


def time_text(at: datetime) -> str:
    return f"{at:%Y-%m-%dT%H:%M:%SZ}"


def _commits(pull: PullRequest) -> list[Commit]:
    return [commit for item in pull.timeline if isinstance(item, Pushed) for commit in item.commits]


def _shown_comments(pull: PullRequest, review: Reviewed) -> list[Comment]:
    return [comment for thread in review.threads if not pull.is_collapsed(thread) for comment in thread.comments]


def _pull_request(pull: PullRequest) -> Row:
    history, sidebar, merge = pull.history, pull.sidebar, pull.merge
    return {
        "repo": history.issue.repo.full_name,
        "number": history.issue.number,
        "github_id": history.id,
        "repo_id": history.issue.repo.id,
        "title": pull.title,
        "author": history.author.login,
        "author_is_bot": history.author.is_bot,
        "is_merged": merge is not None,
        "merged_by": merge.actor.login if merge else None,
        "merge_commit_sha": merge.sha if merge else None,
        "opened_on": history.opened_at.date().isoformat(),
        "merged_on": merge.at.date().isoformat() if merge else None,
        "base_ref": history.base.name,
        "head_repo": history.head.repo if history.head else None,
        "head_ref": history.head.name if history.head else None,
        "commit_count": pull.commit_count,
        "milestone": sidebar.milestone.title if sidebar.milestone else None,
        "milestone_number": sidebar.milestone.number if sidebar.milestone else None,
        "state": pull.state if pull.state == "merged" else None,
        "opened_at": None,
        "merged_at": None,
        "labels": list(sidebar.labels),
        "reviewers": [reviewer.who.login for reviewer in sidebar.reviewers],
        "reviewed_by": [reviewer.who.login for reviewer in sidebar.reviewers if reviewer.review],
        "assignees": [who.login for who in sidebar.assignees],
        "participants": [who.login for who in sidebar.participants],
        "warnings": _warnings(pull),
        "bot_reviewers": [each.who.login for each in sidebar.reviewers if getattr(each.who, "is_bot", False)],
    }


def _warnings(pull: PullRequest) -> list[str]:
    return [] if len(_commits(pull)) == pull.commit_count else ["commit_count_mismatch"]


def _shown_by_html(pull: PullRequest) -> Row:
    merged_at = time_text(pull.merge.at) if pull.merge else None
    folded = ["timeline_folded"] if any(isinstance(item, Fold) for item in pull.timeline) else []
    return {
        "state": pull.state,
        "opened_at": time_text(pull.history.opened_at),
        "merged_at": merged_at,
        "warnings": _warnings(pull) + folded,
    }


def _events(pull: PullRequest, is_html: bool) -> Iterator[Row]:
    history = pull.history
    yield _event(f"issue-{history.issue.id}", "opened", history.author, history.opened_at, is_html)
    for item in pull.timeline:
        if not isinstance(item, Event) or not (anchor := wording.anchor(item)):
            continue
        kind, targets = _kind_and_targets(item)
        row = _event(anchor, kind, item.actor, item.at, is_html) | {"targets": targets}
        if is_html:
            row |= _verb(item)
        elif wording.shows_time_of_day(item):
            row["occurred_at"] = time_text(item.at.replace(second=0))
        yield row
        if isinstance(item, Reviewed):
            for comment in _shown_comments(pull, item):
                yield _event(f"discussion_r{comment.id}", "review_comment", comment.actor, comment.at, is_html)


def _event(anchor: str, kind: str, actor: Account, at: datetime, is_html: bool) -> Row:
    row: Row = {
        "anchor": anchor,
        "kind": kind,
        "actor": actor.login,
        "actor_is_bot": actor.is_bot,
        "occurred_on": at.date().isoformat(),
        "occurred_at": None,
        "targets": [],
    }
    return row | {"occurred_at": time_text(at), "review_state": None} if is_html else row


def _comments(pull: PullRequest) -> Iterator[Row]:
    def row(anchor: str | None, kind: str, author: Account, at: datetime, body: Prose) -> Row:
        text = wording.prose_text(body, history.issue.repo.full_name)
        return {"anchor": anchor, "kind": kind, "author": author.login, "created_at": time_text(at), "body": text}

    history = pull.history
    yield row(f"issue-{history.issue.id}", "opened", history.author, history.opened_at, history.description)
    for item in pull.timeline:
        if isinstance(item, Comment | Reviewed) and item.body and (anchor := wording.anchor(item)):
            yield row(anchor, "comment" if isinstance(item, Comment) else "review", item.actor, item.at, item.body)
        for comment in _shown_comments(pull, item) if isinstance(item, Reviewed) else ():
            yield row(f"discussion_r{comment.id}", "review_comment", comment.actor, comment.at, comment.body)


def _verb(event: Event) -> Row:
    """What the words between an event's links add to its row."""
    match event:
        case Reviewed():
            return {"review_state": event.verdict}
        case Assigned():
            return {"kind": "assigned", "targets": [event.assignee.login]}
        case ReviewRequested():
            return {"kind": "review_requested"}
        case Renamed():
            return {"kind": "renamed"}
        case StatusChanged():
            return {"kind": _STATUS_KINDS.get(event.verb, event.verb)}
    return {}


def _kind_and_targets(event: Event) -> tuple[str, list[str]]:
    match event:
        case Comment():
            return "comment", []
        case Reviewed():
            return "review", []
        case Pushed():
            return "commits_pushed", []
        case ForcePushed():
            return "force_pushed", [event.old, event.new]
        case Labeled():
            return "labels_changed", [*event.added, *event.removed]
        case Milestoned():
            return "milestoned", [event.milestone.title]
        case Demilestoned():
            return "demilestoned", [event.milestone.title]
        case Merged():
            return "merged", [event.sha]
        case CrossReferenced():
            return "cross_referenced", [f"{event.source.repo.full_name}#{event.source.number}"]
        case CommitReferenced():
            return "commit_referenced", [event.commit.sha]
        case Assigned() if event.assignee != event.actor:
            return "other", [event.assignee.login]
        case ReviewRequested():
            return "other", [who.login for who in event.reviewers]
    return "other", []


def _references(pull: PullRequest) -> list[Row]:
    found: dict[tuple[str, str, int], set[str]] = {}
    for relation, place, prose in _passages(pull):
        for span in prose:
            if isinstance(span, Issue) and span != pull.history.issue:
                found.setdefault((relation, span.repo.full_name, span.number), set()).add(place)
    return [
        {"relation": relation, "other_repo": repo, "other_number": number, "found_in": sorted(at, key=_PLACES.index)}
        for (relation, repo, number), at in sorted(found.items())
    ]


def _passages(pull: PullRequest) -> Iterator[tuple[str, str, Prose]]:
    """Each visible text that can name an issue, with the relation it implies and its place."""
    yield "mentions", "description", pull.history.description
    yield "closes", "sidebar", pull.history.closes
    for commit in _commits(pull):
        yield "mentions", "commit", commit.title + commit.message
    for item in pull.timeline:
        match item:
            case Comment(is_hidden=False):
                yield "mentions", "comment", item.body
            case Reviewed():
                yield "mentions", "comment", item.body
                for comment in _shown_comments(pull, item):
                    yield "mentions", "comment", comment.body
            case CrossReferenced():
                yield "mentioned_by", "timeline", (item.source,)
