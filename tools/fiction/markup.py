"""The pieces of HTML that every part of a GitHub page is made of."""

from datetime import datetime
from html import escape

from . import urls
from .model import Account, Repo, Team

PLACEHOLDER = (
    "<include-fragment><div hidden><h3>Uh oh!</h3>"
    '<p>There was an error while loading. <a href="">Please reload this page</a>.</p></div></include-fragment>'
)
"""Stands in for content that a script loads. It shows only if the loading fails."""


def link(url: str, content: str, attributes: str = "") -> str:
    """A link that GitHub writes itself, so a relative one if it stays on the site."""
    target = url.removeprefix(urls.SITE) if url.startswith(f"{urls.SITE}/") else url
    return f'<a href="{escape(target)}"{attributes}>{content}</a>'


def avatar(who: Account | Team) -> str:
    return link(urls.profile(who), f'<img alt="@{who.login}">')


def label(repo: Repo, name: str) -> str:
    return link(urls.label(repo, name), escape(name), ' class="IssueLabel"')


def time(at: datetime, text: str) -> str:
    return f'<relative-time datetime="{at:%Y-%m-%dT%H:%M:%SZ}">{text}</relative-time>'


def paragraphs(texts: tuple[str, ...]) -> str:
    """What someone wrote. A text with a line break is code."""
    return "\n".join(f"<pre>{escape(text)}\n</pre>" if "\n" in text else f"<p>{escape(text)}</p>" for text in texts)
