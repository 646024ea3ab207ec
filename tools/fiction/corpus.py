"""Any number of distinct dumps of realistic size, for benchmarks and load tests."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from random import Random

from . import cast
from .capture import capture
from .html_page import render_html
from .invent import invent
from .layouts import Layout, render
from .links import conversation_page
from .menus import MENUS
from .model import PullRequest, Renamed, Repo
from .plot import draw_plot

_REPOS = tuple(Repo(910_000_100 + n, f"fictional-org-{n % 20:02}", f"sample-project-{n:03}") for n in range(200))
_YEAR = 365 * 86_400


def dump_text(index: int, seed: int = 0, recapture: int = 0) -> str:
    """The text of dump `index`, which depends on nothing but the arguments.

    Each index is a different pull request. A higher `recapture` is the same pull request, captured
    that many days later and under another title.
    """
    rng = Random(f"corpus {seed} {index}")
    pull = _pull_request(rng, index, recapture)
    layout: Layout = "table" if rng.random() < 0.75 else "plain"
    return render(conversation_page(rng, pull, rng.choice(MENUS)), layout)


def html_of(index: int) -> tuple[str, bytes]:
    """The address and the HTML of pull request `index`."""
    rng = Random(f"corpus 0 {index}")
    pull = _pull_request(rng, index, 0)
    page = conversation_page(rng, pull, MENUS[1])
    return page.url, render_html(pull, page, MENUS[1]).encode()


def _pull_request(rng: Random, index: int, recapture: int) -> PullRequest:
    ordinal, repo = divmod(index, len(_REPOS))
    opened_at = cast.START + timedelta(seconds=rng.randrange(_YEAR))
    history = invent(rng, draw_plot(rng, _REPOS[repo], cast.pull_number(ordinal), opened_at))
    last = history.events[-1]
    at = last.at + timedelta(days=7 + recapture)
    if recapture:
        title = capture(history, at).title
        renamed = Renamed(last.id + 500, history.author, at - timedelta(hours=1), title, f"{title} (take {recapture})")
        history = replace(history, events=(*history.events, renamed))
    return capture(history, at)


def write_corpus(out: Path, indexes: range, seed: int, recapture: int) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        # Draining the results is what raises a worker's error here.
        list(pool.map(partial(_write, out, seed, recapture), indexes, chunksize=200))


def _write(out: Path, seed: int, recapture: int, index: int) -> None:
    (out / f"{index:07}-{recapture}.txt").write_bytes(dump_text(index, seed, recapture).encode())
