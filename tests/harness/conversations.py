"""A long fictional pull request, and captures of it that each lack some comments."""

from dataclasses import replace
from datetime import timedelta
from random import Random

from tools.fiction import cast, wording
from tools.fiction.capture import capture
from tools.fiction.html_page import render_html
from tools.fiction.invent import invent
from tools.fiction.layouts import render
from tools.fiction.links import conversation_page
from tools.fiction.menus import MENUS
from tools.fiction.model import Reviewed
from tools.fiction.plot import draw_plot
from tools.fiction.rows import html_rows


def _history():
    rng, (otter, heron, _, newt) = Random(1), cast.PEOPLE[:4]
    plot = draw_plot(rng, cast.REPOS[0], 901, cast.START, newt)
    return invent(rng, replace(plot, reviewers=(otter, heron), rounds=16, ending="merged"))


def _page(pull):
    return conversation_page(Random(1), pull, MENUS[1])


HISTORY = _history()
PATH = f"/github/{HISTORY.issue.repo.full_name}/901"
REVIEWS = [event for event in HISTORY.events if isinstance(event, Reviewed)]
# As GitHub shows it at the end: with its middle folded, and without the comments of resolved threads.
FOLDED = capture(HISTORY, HISTORY.events[-1].at + timedelta(days=30))
# A day before that, with everything unfolded and no thread resolved.
WHOLE = replace(
    FOLDED,
    captured_at=FOLDED.captured_at - timedelta(days=1),
    timeline=tuple(
        replace(event, threads=tuple(replace(thread, resolved_at=None) for thread in event.threads))
        if isinstance(event, Reviewed)
        else event
        for event in HISTORY.events
    ),
)
# Each thread's review, file and comments.
THREADS = [
    (wording.anchor(review), thread.path, [f"discussion_r{comment.id}" for comment in thread.comments])
    for review in REVIEWS
    for thread in review.threads
]


def html(pull):
    return render_html(pull, _page(pull), MENUS[1])


def text_dump(pull):
    return render(_page(pull), "table")


def comments(pull):
    """The rows that its HTML gives in `comments`."""
    return html_rows(pull, _page(pull))["comments"]


def days_later(pull, days):
    return replace(pull, captured_at=pull.captured_at + timedelta(days=days))
