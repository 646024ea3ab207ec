"""Each query of docs/queries.md gives, on the samples, the rows that plain Python works out, in order."""

from collections import Counter, defaultdict
from datetime import date
from statistics import mean, median

import pytest

from documented import documented_queries
from lake import REPOSITORY
from tools.fiction.answer_key import read_answers, read_captures, read_issues
from tools.fiction.cast import OUTSIDE_LINKS

QUERIES = dict(documented_queries())
BEST = sorted((c for c in read_captures(REPOSITORY) if c.is_best), key=lambda c: tuple(c.key.values()))
ISSUES = sorted(read_issues(REPOSITORY), key=lambda i: (i.issue["repo"], i.issue["number"]))
MERGED = [c for c in BEST if c.pull["is_merged"]]


def grouped(pairs):
    """(key, values) in the order of the keys, which a later stable sort keeps among ties."""
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return sorted(groups.items())


def descending(column, rows):
    return sorted(rows, key=lambda row: -row[column])


def tenths(number):
    """Rounds a half up, as SQL does and Python's `round` does not."""
    return int(number * 10 + 0.5) / 10


def merge_spread():
    names = {0: "same day", 1: "1 day", 3: "2 to 3 days", 7: "4 to 7 days", 30: "8 to 30 days", 9999: "longer"}
    groups = grouped((min(most for most in names if c.days_to_merge() <= most), c) for c in MERGED)
    return [(names[most], len(pulls)) for most, pulls in groups]


def merge_times():
    def quarter(day):
        return f"{day[:4]}-{(int(day[5:7]) - 1) // 3 * 3 + 1:02}-01"

    groups = grouped((quarter(c.pull["merged_on"]), c.days_to_merge()) for c in MERGED)
    return [(start, len(days), median(days), max(days)) for start, days in groups]


def review_times():
    kinds = ("review", "review_comment")
    reviewed = (c for c in BEST if c.outside(*kinds))
    groups = grouped((min(e["occurred_on"] for e in c.outside(*kinds))[:7], c.days_to_first(*kinds)) for c in reviewed)
    return [(f"{month}-01", len(days), median(days)) for month, days in groups]


def response_times():
    waits = (
        (label, c.days_to_first("comment", "review", "review_comment")) for c in BEST for label in c.pull["labels"]
    )
    rows = []
    for label, days in grouped(waits):
        known = [count for count in days if count is not None]
        rows.append((label, len(days), len(known), tenths(mean(known))))
    return descending(3, rows)


def review_load():
    reviews = [(who, index) for index, c in enumerate(BEST) for who in c.reviewers() for _ in range(c.reviews_by(who))]
    rows = [(who, len(set(prs)), len(prs), tenths(100 * len(prs) / len(reviews))) for who, prs in grouped(reviews)]
    return descending(2, rows)


def unanswered_requests():
    groups = grouped((who, who not in c.pull["reviewed_by"]) for c in BEST for who in c.pull["reviewers"])
    return descending(2, [(who, len(silent), sum(silent)) for who, silent in groups if any(silent)])


def unreviewed_merges():
    pulls = (c.pull for c in MERGED if not c.reviewers())
    return [(p["repo"], p["number"], p["author"], p["merged_by"] == p["author"], p["title"]) for p in pulls]


def merge_pairs():
    pairs = Counter((c.pull["merged_by"], c.pull["author"]) for c in MERGED)
    return descending(2, [(*pair, count) for pair, count in sorted(pairs.items())])


def threads_by_file():
    groups = grouped(((c.pull["repo"], thread["path"]), c.pull["number"]) for c in BEST for thread in c.threads)
    return descending(2, [(*file, len(prs), len(set(prs))) for file, prs in groups])[:10]


def rework():
    groups = grouped((c.pull["repo"], c.commits_after_first_review()) for c in BEST if c.outside("review"))
    return [(repo, len(commits), sum(map(bool, commits)), sum(commits)) for repo, commits in groups]


def bot_share():
    kinds = ("opened", "comment", "review", "review_comment", "labels_changed", "merged")
    groups = grouped((e["kind"], e["actor_is_bot"]) for c in BEST for e in c.events if e["kind"] in kinds)
    return [(kind, len(bots), sum(bots), tenths(100 * mean(bots))) for kind, bots in groups]


def slips():
    return [
        (*c.key.values(), event["targets"][0], c.pull["milestone"], c.pull["is_merged"])
        for c in BEST
        for event in c.events
        if event["kind"] == "demilestoned"
    ]


def waiting_pulls():
    pulls = sorted((c.pull for c in BEST if c.pull["state"] not in ("merged", "closed")), key=lambda p: p["opened_on"])
    return [(p["repo"], p["number"], p["title"], p["state"], p["opened_on"]) for p in pulls]


def quiet():
    latest = date.fromisoformat(max(c.captured_at for c in BEST)[:10])
    rows = []
    for c in BEST:
        last = max(event["occurred_on"] for event in c.events)
        days = (latest - date.fromisoformat(last)).days
        if c.pull["state"] not in ("merged", "closed") and days > 30:
            rows.append((*c.key.values(), c.pull["state"], last, days))
    return descending(4, rows)


def issue_changes():
    moments = ((i.issue[f"{change}_at"], change) for i in ISSUES for change in ("opened", "closed"))
    groups = grouped((at[:7], change) for at, change in moments if at)
    return [(f"{month}-01", changes.count("opened"), changes.count("closed")) for month, changes in groups]


def issue_waits():
    rows = []
    for repo, issues in grouped((i.issue["repo"], i) for i in ISSUES):
        answered = list(filter(None, (i.hours_to(i.first_response_at()) for i in issues)))
        closed = list(filter(None, (i.hours_to(i.issue["closed_at"]) for i in issues)))
        rows.append((repo, len(issues), len(answered), tenths(median(answered)), tenths(median(closed) / 24)))
    return rows


def unanswered_issues():
    waiting = (i.issue for i in ISSUES if not i.first_response_at() and i.issue["state"] == "open")
    return sorted((issue["opened_at"], issue["repo"], issue["number"], issue["title"]) for issue in waiting)


def closings():
    completed = (i for i in ISSUES if i.issue["state_reason"] == "completed")
    return [
        (i.issue["repo"], i.issue["number"], i.of_kind("closed")[0]["actor"], ", ".join(i.closing_pull_requests(BEST)))
        for i in completed
    ]


def mentions():
    found = []
    for name, tables in read_answers(REPOSITORY).items():
        for row in tables.get("comments", []) if not name.endswith("-earlier") else ():
            of = (tables.get("issues") or tables["pull_requests"])[0]
            if "empty timetable" in (row["body"] or ""):
                url = f"{tables['pages'][0]['url']}#{row['anchor']}"
                found.append((row["created_at"], row["author"], of["title"], url))
    return sorted(found, reverse=True)


ANSWERS = {
    "How long does a merge take?": merge_spread,
    "Is merging getting slower?": merge_times,
    "How long until the first review?": review_times,
    "How long until the first response, by label?": response_times,
    "Who carries review?": review_load,
    "Who is asked and does not review?": unanswered_requests,
    "What merged without outside review?": unreviewed_merges,
    "Who merges whose work?": merge_pairs,
    "Which files draw threads?": threads_by_file,
    "How much rework follows review?": rework,
    "What is the bots' share?": bot_share,
    "What slipped between milestones?": slips,
    "Which pull requests are waiting?": waiting_pulls,
    "What has gone quiet?": quiet,
    "How many issues are opened and closed?": issue_changes,
    "How long do issues wait?": issue_waits,
    "Which issues has nobody answered?": unanswered_issues,
    "What closed what?": closings,
    "Who wrote about it?": mentions,
}
OUTSIDE_SITES = "Which outside sites are linked most?"


def test_every_documented_query_is_checked_here():
    assert list(QUERIES) == [*ANSWERS, OUTSIDE_SITES]


@pytest.mark.parametrize("heading", ANSWERS)
def test_a_query_gives_its_answer(samples, heading):
    rows = samples.sql(QUERIES[heading])
    assert rows
    if "days_waiting" in rows[0]:
        captures = samples.sql(
            """SELECT repo, number, captured_at, modified_at FROM pages JOIN (
            SELECT page_id, repo, number FROM pull_requests UNION ALL SELECT page_id, repo, number FROM issues
            ) AS best USING (page_id)"""
        )
        days = {(it["repo"], it["number"]): (it["captured_at"] or it["modified_at"])[:10] for it in captures}
        for row in rows:
            opened, seen = (row.get("opened_on") or row["opened_at"])[:10], days[row["repo"], row["number"]]
            assert row.pop("seen_on") == seen
            assert row.pop("days_waiting") == (date.fromisoformat(seen) - date.fromisoformat(opened)).days
    assert [tuple(row.values()) for row in rows] == ANSWERS[heading]()


def test_the_outside_sites_are_those_that_people_and_the_build_bot_link_to(samples):
    hosts = {link.url.split("/")[2] for link in OUTSIDE_LINKS} | {"ci.example.com"}
    rows = [(host, sum(f"https://{host}/" in c.text for c in BEST)) for host in sorted(hosts)]
    assert [(row["host"], row["pull_requests"]) for row in samples.sql(QUERIES[OUTSIDE_SITES])] == descending(1, rows)
