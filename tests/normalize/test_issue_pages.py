"""An issue gives the same rows whichever kind of page it comes in."""

import pytest

from tools.fiction.issue_pages import KINDS, render_issue
from tools.fiction.issues import issue_rows
from tools.fiction.samples import sample_issues

STORIES = sorted(sample_issues(), key=lambda story: (story.issue.repo.full_name, story.issue.number))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_markup_gives_the_rows_of_the_story(lake, kind):
    for story in STORIES:
        lake.move_in(f"{story.issue.id}.html", render_issue(story, kind))
    lake.run("ingest", lake.inbox)
    for table, order in (("issues", ""), ("issue_events", ", position"), ("comments", ", position")):
        wanted = [row for story in STORIES for row in issue_rows(story)[table]]
        assert lake.sql(f"SELECT {', '.join(wanted[0])} FROM {table} ORDER BY repo, number{order}") == wanted
