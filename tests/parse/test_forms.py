"""The same fictional pull requests, in every form that a dump can take, give the same facts."""

from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from lake import Lake
from tools.fiction import cast
from tools.fiction.capture import capture
from tools.fiction.envelopes import html_json, links_json, warc_record
from tools.fiction.html_page import render_html
from tools.fiction.invent import invent
from tools.fiction.layouts import render
from tools.fiction.links import conversation_page
from tools.fiction.menus import MENUS
from tools.fiction.model import GHOST
from tools.fiction.plot import draw_plot
from tools.fiction.rows import github_rows

LINK_FORMS = ("table", "plain", "links_json")
HTML_FORMS = ("html", "html_json", "warc")
ORDER = {
    "pull_requests": "repo",
    "pr_events": "position",
    "pr_commits": "position",
    "pr_review_threads": "position",
    "pr_references": "relation, other_repo, other_number",
}
OF_THE_CAPTURE = {"page_id", "format", "link_position"}
RICHER_IN_HTML = {
    "pull_requests": {"state", "opened_at", "merged_at", "warnings"},
    "pr_events": {"kind", "occurred_at", "targets", "review_state"},
}
# What chance gives seldom or never. The other plots stay as they are drawn.
CASES = (
    {"ending": "open", "twists": {"reopened"}},
    {"ending": "merged", "twists": {"reopened", "was_draft"}},
    {"ending": "draft"},
    {"ending": "closed"},
    {"ending": "merged", "rounds": 13},
    {"ending": "merged", "author": cast.UPDATE_BOT, "maintainer": cast.CI_BOT, "head": "same"},
    {"ending": "open", "author": cast.UPDATE_BOT, "head": "same"},
    {"author": GHOST, "head": "deleted", "assignee": None, "twists": set()},
    *[{}] * 24,
)


def pull_request(index, case):
    rng = Random(f"forms {index}")
    plot = draw_plot(rng, cast.REPOS[index % 3], cast.pull_number(index), cast.START + timedelta(days=index))
    history = invent(rng, replace(plot, **case))
    return capture(history, history.events[-1].at + timedelta(days=1))


PULLS = [pull_request(index, case) for index, case in enumerate(CASES)]


def dumps(pull):
    page = conversation_page(Random(pull.history.id), pull, MENUS[0])
    html = render_html(pull, page, MENUS[0])
    return {
        "table": render(page, "table").encode(),
        "plain": render(page, "plain").encode(),
        "links_json": f"{links_json(page, pull.captured_at)}\n".encode(),
        "html": html.encode(),
        "html_json": f"{html_json(page.url, html, pull.captured_at)}\n".encode(),
        "warc": warc_record(page.url, html, pull.captured_at),
    }


def load(lake, form):
    """The GitHub tables. No file has an extension, and a form that can hold many pages is one file."""
    for index, pull in enumerate(PULLS):
        with (lake.inbox / ("all" if form in ("links_json", "html_json", "warc") else str(index))).open("ab") as file:
            file.write(dumps(pull)[form])
    lake.run("ingest", lake.inbox)
    return {table: lake.sql(f"SELECT * FROM {table} ORDER BY number, {order}") for table, order in ORDER.items()}


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    return {form: load(Lake(tmp_path_factory.mktemp(form)), form) for form in LINK_FORMS + HTML_FORMS}


def without(columns, rows):
    return [{name: value for name, value in row.items() if name not in columns} for row in rows]


@pytest.mark.parametrize("table", ORDER)
@pytest.mark.parametrize("form", LINK_FORMS + HTML_FORMS)
def test_each_form_gives_the_rows_of_the_model(forms, form, table):
    for pull in PULLS:
        number = pull.history.issue.number
        wanted = github_rows(pull, is_html=form in HTML_FORMS)[table]
        found = [row for row in forms[form][table] if row["number"] == number]
        assert len(found) == len(wanted), number
        assert [{name: row[name] for name in want} for row, want in zip(found, wanted, strict=True)] == wanted, number


@pytest.mark.parametrize("table", ORDER)
@pytest.mark.parametrize("form", LINK_FORMS[1:] + HTML_FORMS)
def test_forms_agree_on_every_column_that_they_share(forms, form, table):
    unshared = OF_THE_CAPTURE | (RICHER_IN_HTML.get(table, set()) if form in HTML_FORMS else set())
    assert forms[form][table]
    assert without(unshared, forms[form][table]) == without(unshared, forms["table"][table])


@pytest.mark.parametrize("form", HTML_FORMS[1:])
def test_an_envelope_changes_nothing_but_the_page_id(forms, form):
    for table in ORDER:
        assert without({"page_id"}, forms[form][table]) == without({"page_id"}, forms["html"][table])


def test_html_adds_the_state_and_the_times(forms):
    text, html = forms["table"]["pull_requests"], forms["html"]["pull_requests"]
    assert {row["state"] for row in text} == {"merged", None}
    assert {row["state"] for row in html} == {"merged", "open", "draft", "closed"}
    assert {(row["opened_at"], row["merged_at"]) for row in text} == {(None, None)}
    assert [row["opened_at"][:10] for row in html] == [row["opened_on"] for row in text]
    assert [row["merged_at"] and row["merged_at"][:10] for row in html] == [row["merged_on"] for row in text]


def test_html_adds_verbs_verdicts_and_seconds_to_events_and_contradicts_nothing(forms):
    pairs = list(zip(forms["table"]["pr_events"], forms["html"]["pr_events"], strict=True))
    for text, html in pairs:
        assert text["kind"] in (html["kind"], "other")
        assert text["targets"] in (html["targets"], [])
        assert text["occurred_at"] in (html["occurred_at"][:-3] + "00Z", None)
        assert text["review_state"] is None
    assert {html["review_state"] for _, html in pairs} == {None, "approved", "changes_requested", "commented"}
    assert {html["kind"] for text, html in pairs if text["kind"] == "other"} == {
        "assigned",
        "auto_merge_enabled",
        "branch_deleted",
        "closed",
        "converted_to_draft",
        "ready_for_review",
        "renamed",
        "reopened",
        "review_requested",
    }
