"""The built-in views against values worked out in plain Python, and users' own views."""

import json
import re
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise
from statistics import median

import pytest

from lake import REPOSITORY, SAMPLES
from tools.fiction.answer_key import read_answers, read_captures, read_issues

VIEWS = (
    "all_comments",
    "content_links",
    "contributors",
    "coverage",
    "issue_facts",
    "latest_pages",
    "link_checks",
    "near_duplicates",
    "page_changes",
    "page_chunks",
    "pr_changes",
    "pr_facts",
    "pr_labels",
    "repositories",
    "url_checks",
)
CAPTURES = read_captures(REPOSITORY)
BEST = [capture for capture in CAPTURES if capture.is_best]
ISSUES = read_issues(REPOSITORY)
COMMENTS = ("comment", "review_comment")


def assert_view(lake, view, wanted):
    """The view has just these rows and columns, in any order."""

    def comparable(rows):
        rounded = ({k: round(float(v), 9) if type(v) in (int, float) else v for k, v in row.items()} for row in rows)
        return Counter(json.dumps(row, sort_keys=True) for row in rounded)

    assert wanted
    assert comparable(lake.sql(f"SELECT * FROM {view}")) == comparable(wanted)


def count(capture, *kinds):
    return sum(event["kind"] in kinds for event in capture.events)


def hours_to_merge(pull):
    if not (pull["opened_at"] and pull["merged_at"]):
        return None
    return (
        datetime.fromisoformat(pull["merged_at"]) - datetime.fromisoformat(pull["opened_at"])
    ).total_seconds() / 3600


def test_pr_facts(samples):
    copied = ("repo", "number", "title", "author", "author_is_bot", "is_merged", "opened_on", "merged_on")
    wanted = [
        {name: c.pull[name] for name in copied}
        | {
            "days_to_merge": c.days_to_merge(),
            "days_to_first_response": c.days_to_first("review", *COMMENTS),
            "days_to_first_review": c.days_to_first("review", "review_comment"),
            "hours_to_merge": hours_to_merge(c.pull),
            "is_self_merged": c.pull["merged_by"] == c.pull["author"] if c.pull["is_merged"] else None,
            "human_reviewers": len(c.reviewers()),
            "comments": count(c, *COMMENTS),
            "force_pushes": count(c, "force_pushed"),
            "commits_after_first_review": c.commits_after_first_review(),
            "last_event_on": max(event["occurred_on"] for event in c.events),
        }
        for c in BEST
    ]
    assert_view(samples, "pr_facts", wanted)


def test_issue_facts(samples):
    copied = ("repo", "number", "title", "author", "author_is_bot", "state", "state_reason", "opened_at", "closed_at")
    wanted = [
        {name: i.issue[name] for name in (*copied, "comment_count")}
        | {
            "first_response_at": i.first_response_at(),
            "hours_to_first_response": i.hours_to(i.first_response_at()),
            "hours_to_close": i.hours_to(i.issue["closed_at"]),
            "closed_by": next((event["actor"] for event in i.of_kind("closed")), None),
            "closing_pull_requests": i.closing_pull_requests(CAPTURES) or None,
            "comments": len(i.of_kind("comment")),
            "last_event_at": max(event["occurred_at"] for event in i.events),
            "has_all_comments": len(i.of_kind("comment")) == i.issue["comment_count"],
        }
        for i in ISSUES
    ]
    assert_view(samples, "issue_facts", wanted)


def test_pr_labels(samples):
    assert_view(samples, "pr_labels", [c.key | {"label": label} for c in BEST for label in c.pull["labels"]])


def by_repository():
    for repo in {c.pull["repo"] for c in BEST}:
        yield repo, [c for c in BEST if c.pull["repo"] == repo], [i for i in ISSUES if i.issue["repo"] == repo]


def test_repositories(samples):
    wanted = [
        {
            "repo": repo,
            "pull_requests": len(captures),
            "merged": sum(c.pull["is_merged"] for c in captures),
            "authors": len({c.pull["author"] for c in captures}),
            "median_days_to_merge": median(c.days_to_merge() for c in captures if c.pull["is_merged"]),
            "first_opened_on": min(c.pull["opened_on"] for c in captures),
            "last_opened_on": max(c.pull["opened_on"] for c in captures),
            "last_captured_at": max([c.captured_at for c in captures] + [i.issue["captured_at"] for i in issues]),
            "issues": len(issues),
            "open_issues": sum(i.issue["state"] == "open" for i in issues),
            "closed_issues": sum(i.issue["state"] == "closed" for i in issues),
            "median_hours_to_close": median(filter(None, (i.hours_to(i.issue["closed_at"]) for i in issues))),
        }
        for repo, captures, issues in by_repository()
    ]
    assert_view(samples, "repositories", wanted)


def contributor(login, captures, issues):
    events = [event for c in captures for event in c.events if event["actor"] == login]
    own = [c for c in captures if c.pull["author"] == login]
    reviews = [c.reviews_by(login) for c in captures]
    in_issues = [event for i in issues for event in i.events if event["actor"] == login]
    days = [event["occurred_on"] for event in events] + [event["occurred_at"][:10] for event in in_issues]
    return {
        "login": login,
        "is_bot": next((event["actor_is_bot"] for event in events + in_issues), None),
        "prs_opened": len(own),
        "prs_merged": sum(c.pull["is_merged"] for c in own),
        "merges": sum(c.pull["merged_by"] == login for c in captures),
        "prs_reviewed": sum(map(bool, reviews)),
        "reviews": sum(reviews),
        "comments": sum(event["kind"] in COMMENTS for event in events),
        "commits": sum(commit["author"] == login for c in captures for commit in c.commits),
        "first_seen_on": min(days, default=None),
        "last_seen_on": max(days, default=None),
        "issues_opened": sum(event["kind"] == "opened" for event in in_issues),
        "issues_closed": sum(event["kind"] == "closed" for event in in_issues),
        "issue_comments": sum(event["kind"] == "comment" for event in in_issues),
    }


def test_contributors(samples):
    wanted = []
    for repo, captures, issues in by_repository():
        logins = {event["actor"] for c in captures for event in c.events}
        logins |= {commit["author"] for c in captures for commit in c.commits if commit["author"]}
        logins |= {event["actor"] for i in issues for event in i.events}
        wanted += [{"repo": repo} | contributor(login, captures, issues) for login in logins]
    assert_view(samples, "contributors", wanted)


def as_text(value):
    if isinstance(value, list):
        return ", ".join(sorted(value))
    return json.dumps(value) if isinstance(value, int) else value


def test_pr_changes(samples):
    fields = ("title", "state", "is_merged", "base_ref", "commit_count", "milestone")
    fields += ("labels", "reviewers", "reviewed_by", "assignees")
    page_ids = {
        row["captured_at"]: row["page_id"] for row in samples.sql("SELECT captured_at, page_id FROM pr_history")
    }
    wanted = []
    for old, new in pairwise(sorted(CAPTURES, key=lambda c: (*c.key.values(), c.captured_at))):
        for field in fields if old.key == new.key else ():
            before, after = as_text(old.pull[field]), as_text(new.pull[field])
            # A NULL state is one that the dump does not show, so no change is known.
            if before != after and (field != "state" or (before and after)):
                change = {"field": field, "old_value": before, "new_value": after}
                times = {"old_captured_at": old.captured_at, "new_captured_at": new.captured_at}
                pages = {"old_page_id": page_ids[old.captured_at], "new_page_id": page_ids[new.captured_at]}
                wanted.append(new.key | change | times | pages)
    assert_view(samples, "pr_changes", wanted)


def test_page_changes(samples):
    changes = samples.sql("SELECT url, title_changed, text_changed FROM page_changes WHERE url NOT LIKE '%github%'")
    assert changes == [{"url": "https://shop.example/kettles", "title_changed": False, "text_changed": True}]


def test_coverage(samples):
    def gap(kind, name, flags):
        return {
            "kind": kind,
            "name": name,
            "affected": sum(flags),
            "total": len(flags),
            "share": sum(flags) / len(flags),
        }

    pulls = [c.pull | {"captured_at": c.captured_at} for c in BEST]
    pages = [tables["pages"][0] for tables in read_answers(REPOSITORY).values()]
    pages += [{"is_complete": True} for _ in SAMPLES.glob("sites/*.html")]
    of_any = ("title", "author", "state", "opened_on", "opened_at", "base_ref", "head_ref", "commit_count")
    of_any += ("labels", "reviewers", "captured_at")
    of_merged = ("merged_by", "merged_on", "merged_at")
    warnings = {name for pull in pulls for name in pull["warnings"]}
    issues = [i.issue for i in ISSUES]
    closed = [issue for issue in issues if issue["state"] == "closed"]
    of_issues = ("title", "author", "state", "opened_at", "labels", "comment_count")
    comments = [at >= len(i.of_kind("comment")) for i in ISSUES for at in range(i.issue["comment_count"])]
    wanted = [
        *(gap("issue_null", name, [issue[name] is None for issue in issues]) for name in of_issues),
        *(gap("issue_null", name, [issue[name] is None for issue in closed]) for name in ("closed_at", "state_reason")),
        gap("issue_warning", "timeline_folded", ["timeline_folded" in issue["warnings"] for issue in issues]),
        gap("timeline", "missing_issue_comments", comments),
        gap(
            "timeline", "missing_commits", [at >= len(c.commits) for c in BEST for at in range(c.pull["commit_count"])]
        ),
        *(gap("null", name, [pull[name] is None for pull in pulls]) for name in of_any),
        *(gap("null", name, [pull[name] is None for pull in pulls if pull["is_merged"]]) for name in of_merged),
        *(gap("warning", name, [name in pull["warnings"] for pull in pulls]) for name in warnings),
        gap("capture", "incomplete_pages", [page["is_complete"] is False for page in pages]),
        gap("capture", "collapsed_threads", [thread["is_collapsed"] for c in BEST for thread in c.threads]),
    ]
    assert_view(samples, "coverage", wanted)


def test_coverage_counts_a_page_that_is_cut_short_and_pr_changes_leaves_it_out(lake):
    earlier = (SAMPLES / "teapot-scheduler-130-earlier.html").read_text()
    lake.move_in("cut.html", earlier[: earlier.index("<footer>")])
    lake.run("ingest", lake.inbox, SAMPLES / "teapot-scheduler-130.html")
    assert lake.count("pr_history") == 2
    assert lake.count("pr_changes") == 0
    assert {row["name"]: row["share"] for row in lake.sql("SELECT * FROM coverage")}["incomplete_pages"] == 0.5


@pytest.mark.parametrize(("column", "value"), [("kind", "warning"), ("name", "state"), ("name", "incomplete_pages")])
def test_a_filter_on_coverage_gives_only_the_rows_that_match(samples, column, value):
    wanted = [row for row in samples.sql("SELECT * FROM coverage") if row[column] == value]
    assert_view(samples, f"coverage WHERE {column} = '{value}'", wanted)


def timeline_start(page, links):
    """The first of the links to the author that lead up to the description's date; 0 on other pages."""
    dates = [
        link["position"] for link in links if re.fullmatch(rf"{re.escape(page['url'] or '')}#issue-\d+", link["url"])
    ]
    if not dates:
        return 0
    start = dates[0] - 1
    while links[start - 1]["url"] == links[start]["url"]:
        start -= 1
    return start


def content_links(lake):
    """What the view should hold, from the raw links."""
    pages = lake.sql("SELECT page_id, url, host FROM pages")
    links = defaultdict(list)
    for link in lake.sql("SELECT page_id, position, text, url, host, region FROM links ORDER BY position"):
        links[link["page_id"]].append(link)
    site, found_on = defaultdict(set), defaultdict(set)
    for page in filter(lambda page: page["url"], pages):
        site[page["host"]].add(page["url"])
        for link in links[page["page_id"]]:
            found_on[page["host"], link["text"], link["url"]].add(page["url"])
    for page in pages:
        own = links[page["page_id"]]
        for link in own[timeline_start(page, own) :]:
            repeats = len(found_on[page["host"], link["text"], link["url"]])
            is_repeated = repeats >= 3 and repeats > len(site[page["host"]]) / 2
            leads_back = link["url"].partition("#")[0] == page["url"]
            if link.pop("region") not in ("nav", "footer", "hidden") and not is_repeated and not leads_back:
                yield link | {"page_url": page["url"], "page_host": page["host"]}


def test_content_links(lake):
    lake.run("ingest", *(path for path in SAMPLES.iterdir() if not path.stem.endswith("-earlier")))
    assert_view(lake, "content_links", list(content_links(lake)))


def test_content_links_of_captures_that_a_later_one_replaced(samples):
    assert_view(samples, "content_links", list(content_links(samples)))


def views_in_schema(lake):
    return {
        entry["name"] for entry in json.loads(lake.run("schema", "--format", "json").stdout) if entry["kind"] == "view"
    }


def test_every_built_in_view_is_checked_here(samples):
    assert views_in_schema(samples) == set(VIEWS)


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_of_an_empty_lake(lake, view):
    lake.run("ingest", lake.inbox)
    rows = lake.sql(f"SELECT * FROM {view}")
    if view == "coverage":
        assert {(row["affected"], row["total"], row["share"]) for row in rows} == {(0, 0, None)}
    else:
        assert rows == []


def with_views(lake, **views):
    """Loads two samples, of which one is merged, and configures the views."""
    (lake.folder / "config.toml").write_text('views = "mine"\n')
    (lake.folder / "mine").mkdir()
    for name, sql in views.items():
        (lake.folder / "mine" / f"{name}.sql").write_text(sql)
    lake.run("ingest", SAMPLES / "teapot-scheduler-130.html", SAMPLES / "moon-ferry-119.html")


MERGED = "-- What was merged.\nSELECT number FROM pr_facts WHERE is_merged;\n"


@pytest.mark.parametrize(
    "sql",
    [MERGED, "SELECT * FROM merged", "CREATE VIEW mine AS SELECT number FROM pull_requests WHERE state = 'merged';"],
    ids=["select", "on_another", "create_view"],
)
def test_a_users_view_works(lake, sql):
    with_views(lake, merged=MERGED, mine=sql)
    assert lake.sql("SELECT * FROM mine") == [{"number": 130}]
    assert views_in_schema(lake) == {*VIEWS, "merged", "mine"}


def test_a_users_view_can_use_one_that_sorts_after_it(lake):
    with_views(lake, first="SELECT * FROM merged", merged=MERGED)
    assert lake.sql("SELECT * FROM first") == [{"number": 130}]


@pytest.mark.parametrize(
    ("views", "cause"),
    [
        pytest.param({"bad": "SELEKT 1"}, "SELEKT", id="syntax"),
        pytest.param({"bad": "SELECT flavour FROM pages"}, "flavour", id="unknown_column"),
        pytest.param({"bad": "SELECT * FROM other", "other": "SELECT * FROM bad"}, "uses itself", id="cycle"),
        pytest.param({"bad": "SELECT * FROM other", "other": "SELEKT 1"}, "other.sql", id="uses_a_broken_one"),
        pytest.param({"bad": "DROP TABLE pages"}, "one SELECT", id="drop"),
        pytest.param({"bad": "COPY pages TO 'copy.csv'"}, "one SELECT", id="copy"),
    ],
)
def test_a_broken_view_names_its_file_and_spoils_nothing_else(lake, views, cause):
    with_views(lake, merged=MERGED, **views)
    error = lake.run("sql", "SELECT * FROM bad", status=1).stderr
    assert "mine/bad.sql" in error
    assert cause in error
    assert not (lake.folder / "copy.csv").exists()
    assert lake.count("pages") == lake.count("pr_facts") == 2
    assert lake.sql("SELECT * FROM merged") == [{"number": 130}]
    assert views_in_schema(lake) == {*VIEWS, "merged", *views}
    schema = lake.run("schema").stdout
    assert "mine/bad.sql" in schema
    assert "days_to_merge" in schema
