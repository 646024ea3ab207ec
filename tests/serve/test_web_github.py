"""The GitHub page, its report, and the page of a conversation, in headless Chromium."""

import re
from collections import Counter, defaultdict
from datetime import date
from statistics import median
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from browser import bars, figure, marks, panel, serving, tab
from conversations import FOLDED, PATH, THREADS, WHOLE, comments, days_later, html, text_dump
from documented import documented_queries
from lake import REPOSITORY, SAMPLES
from tools.fiction.answer_key import read_captures, read_issues
from tools.fiction.model import Fold, Reviewed

BEST = [capture for capture in read_captures(REPOSITORY) if capture.is_best]
ISSUES = [capture.issue for capture in read_issues(REPOSITORY)]
TEAPOT = "fictional-labs/teapot-scheduler"
WAITING = ("Which pull requests are waiting?", "Which issues has nobody answered?")
PHONE = {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def url(samples):
    with serving(samples) as url:
        yield url


@pytest.fixture
def page(browser, url):
    with tab(browser, url, java_script_enabled=False, viewport=PHONE) as page:
        yield page


def table(panel):
    """The cells of a panel's table. Numbers are floats."""
    cells = panel.locator("tbody td").all_text_contents()
    cells = [float(text) if re.fullmatch(r"[\d.]+", text) else text for text in cells]
    width = panel.locator("th").count()
    return [tuple(cells[at : at + width]) for at in range(0, len(cells), width or 1)]


def test_every_panel_has_the_rows_of_the_documented_query_of_its_name(page, samples):
    page.goto("/github")
    titles = page.locator(".panels h2").all_inner_texts()
    assert len(titles) == 7
    for title in titles:
        own, rows = panel(page, title), samples.sql(dict(documented_queries())[title])
        link = own.get_by_role("link", name="SQL", exact=True).get_attribute("href")
        assert samples.sql(parse_qs(urlsplit(link).query)["q"][0]) == rows != [], title
        if title not in WAITING:
            assert table(own) == [tuple(row.values()) for row in rows], title
            continue
        expect(own.locator("strong")).to_have_text(f"{len(rows)} in all.")
        for (subject, *rest), row in zip(table(own), rows, strict=True):
            assert subject.startswith(f"{row['title']}{row['repo']}#{row['number']}")
            opened = (row.get("opened_on") or row["opened_at"])[:10]
            assert rest == [f"{opened}seen {row['seen_on']}", row["days_waiting"]]


def by_month(pairs):
    months = defaultdict(list)
    for day, days in pairs:
        months["median days", day[:7]].append(days)
    return {month: median(days) for month, days in months.items()}


def review_days(capture, login):
    """A reviewer without a review on the page has one on the day of their first comment, if there is any."""
    reviews, replies = (
        [event["occurred_on"] for event in capture.outside(kind) if event["actor"] == login]
        for kind in ("review", "review_comment")
    )
    return reviews or sorted(replies)[:1]


def assert_period(page, since, until):
    def is_within(moment):
        return since <= (moment or "")[:10] <= until

    own = [c for c in BEST if c.pull["repo"] == TEAPOT]
    merges = [(c.pull["merged_on"], c.days_to_merge()) for c in own if is_within(c.pull["merged_on"])]
    assert figure(page, "Merged").inner_text() == str(len(merges))
    assert float(figure(page, "Days to merge").inner_text()) == median(days for _, days in merges)
    assert sum(count for _, count in bars(panel(page, "How long does a merge take?"))) == len(merges)
    assert marks(panel(page, "Is merging getting slower?")) == by_month(merges)

    reviewed = ((c, [event["occurred_on"] for event in c.outside("review", "review_comment")]) for c in own)
    firsts = [(min(days), c.days_to_first("review", "review_comment")) for c, days in reviewed if days]
    firsts = [(day, days) for day, days in firsts if is_within(day)]
    assert float(figure(page, "Days to first review").inner_text()) == median(days for _, days in firsts)
    assert marks(panel(page, "How long until the first review?")) == by_month(firsts)
    load = Counter(who for c in own for who in c.reviewers() for day in review_days(c, who) if is_within(day))
    assert bars(panel(page, "Who carries review?")) == sorted(load.items(), key=lambda pair: (-pair[1], pair[0]))

    moments = [(change, i[f"{change}_at"]) for change in ("opened", "closed") for i in ISSUES if i["repo"] == TEAPOT]
    changes = Counter((change, at[:7]) for change, at in moments if is_within(at))
    assert {key: n for key, n in marks(panel(page, "How many issues are opened and closed?")).items() if n} == changes
    waiting = sorted(c.pull["opened_on"] for c in own if c.pull["state"] not in ("merged", "closed"))
    assert [opened[:10] for _, opened, _ in table(panel(page, WAITING[0]))] == waiting
    assert not all(map(is_within, waiting))


def period():
    """It starts between the opening of a pull request and its first review, and is long enough for months."""
    late = (c for c in BEST if c.pull["repo"] == TEAPOT and c.days_to_first("review", "review_comment"))
    since = min(day for c in late if (day := c.outside("review")[0]["occurred_on"]) > "2025-12")
    return since, date.fromordinal(date.fromisoformat(since).toordinal() + 200).isoformat()


def test_a_period_applies_to_when_things_happened_on_the_page_and_in_its_report(browser, page, samples, tmp_path):
    since, until = period()
    page.goto("/github")
    page.get_by_label("Repository").select_option(TEAPOT)
    page.get_by_label("From").fill(since)
    page.get_by_label("To", exact=True).fill(until)
    page.get_by_role("button", name="Show").click()
    page.wait_for_url(f"**since={since}*")
    assert_period(page, since, until)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download report").click()
    assert download.value.suggested_filename == "fictional-labs-teapot-scheduler-report.html"
    download.value.save_as(file := tmp_path / "downloaded.html")
    samples.run("report", "--repo", TEAPOT, "--since", since, "--until", until, "--output", tmp_path / "written.html")
    assert file.read_text() == (tmp_path / "written.html").read_text()
    assert not re.search("<script|<link|<img|url\\(", file.read_text())
    with tab(browser, file.as_uri()) as report:
        report.goto(file.as_uri())
        assert_period(report, since, until)

    merged = figure(page, "Merged").inner_text()
    for link in page.get_by_role("link", name="Rows", exact=True).all():
        assert page.request.get(link.get_attribute("href") + "&format=json").json()
    panel(page, "How long does a merge take?").get_by_role("link", name="Rows").click()
    expect(page.locator("#shown")).to_have_text(f"{merged} rows")


def test_a_wrong_filter_is_explained_below_the_form(page, samples):
    for query, hint in [
        ("since=2026-02-01&until=2026-01-31", "swap"),
        ("since=2026-02-01&until=20260-01-31", "2026-03-31"),
        ("since=2026-02-01&repo=teapot", "fictional-labs/moon-ferry"),
    ]:
        for path in ("/github/report", "/github"):
            assert page.goto(f"{path}?{query}").status in (400, 404)
            expect(page.get_by_role("alert")).to_contain_text(hint)
        expect(page.get_by_label("From")).to_have_value("2026-02-01")
    for flags, status, hint in [
        (["--since", "2026-02-01", "--until", "2026-01-31"], 1, "swap"),
        (["--since", "March"], 2, "2026-03-31"),
        (["--repo", "teapot"], 1, "fictional-labs/moon-ferry"),
    ]:
        assert hint in samples.run("report", *flags, "--output", "wrong.html", status=status).stderr


def test_a_phone_shows_every_column_of_the_waiting_lists(page):
    page.goto("/github")
    for title in WAITING:
        boxes = [cell.bounding_box() for cell in panel(page, title).locator("tbody tr:first-child td").all()]
        assert len(boxes) == 3
        assert boxes[0]["width"] > 130
        assert max(box["x"] + box["width"] for box in boxes) <= PHONE["width"]


def test_a_printed_report_has_its_numbers_and_no_jargon(page, samples):
    day = next(day for day, n in Counter(c.pull["merged_on"] for c in BEST).items() if n == 1)
    page.emulate_media(media="print")
    for flags, merged in [
        (["--since", day, "--until", day], 1),
        (["--until", "2001-01-01"], 0),
        (["--repo", TEAPOT.upper()], sum(c.pull["repo"] == TEAPOT and bool(c.pull["merged_on"]) for c in BEST)),
    ]:
        samples.run("report", *flags, "--output", "report.html")
        page.set_content((samples.folder / "report.html").read_text())
        assert figure(page, "Merged").inner_text() == str(merged)
        assert not re.search(r"NULL|dump|\b1\s+pull requests|\w_\w", page.locator("main").inner_text())
        assert page.locator(".chart-rows:visible").count() == page.locator(".chart").count()
    assert page.locator(".chart").count() == 5


def anchors(locator):
    return locator.evaluate_all("all => all.map(it => it.id)")


def test_later_captures_take_no_comment_off_the_screen(browser, lake):
    threads_shown = [thread for item in FOLDED.timeline if isinstance(item, Reviewed) for thread in item.threads]
    resolved = sum(map(FOLDED.is_collapsed, threads_shown))
    assert resolved
    assert any(isinstance(item, Fold) for item in FOLDED.timeline)
    lacking = len(comments(WHOLE)) - len(comments(FOLDED))
    with serving(lake) as url, tab(browser, url) as page:
        for name, text, counts in [
            ("whole.html", html(WHOLE), (0, 0, 0)),
            ("folded.html", html(FOLDED), (resolved, 1, lacking)),
            # A text dump shows no button, and so no fold.
            ("text.txt", text_dump(days_later(FOLDED, 1)), (resolved, 0, lacking)),
        ]:
            lake.move_in(name, text)
            lake.run("ingest", lake.inbox)
            assert lake.sql("SELECT source FROM pull_requests JOIN pages USING (page_id)")[0]["source"].endswith(name)
            page.goto(PATH)
            assert anchors(page.locator("li:has(> .markdown)")) == [it["anchor"] for it in comments(WHOLE)], name
            boxes = page.locator(".thread").evaluate_all(
                """all => all.map(it => [it.querySelector('code').textContent,
                    [...it.querySelectorAll('li[id]')].map(li => li.id)])"""
            )
            for (path, found), (_, whole_path, wanted) in zip(boxes, THREADS, strict=True):
                assert (whole_path.endswith(path.removeprefix("...")), found) == (True, wanted), name
            found = (
                page.get_by_text(mark, exact=False)
                for mark in (re.compile("^Resolved$"), "GitHub folded", "from another capture")
            )
            assert tuple(marks.count() for marks in found) == counts, name


def test_a_fold_and_a_resolved_thread_are_marked_where_they_are(browser, lake):
    first = '<div class="comment-body markdown-body"><p>'
    written = f"""{first}See <a href="https://example.com/tides">the tides</a>.</p><blockquote>It leaks.</blockquote>
        <pre>{"wide = 1; " * 30}</pre><img src="https://example.com/leak.png" alt="A leak"><p>"""
    expanded = re.sub("(<details open><summary>.*?)(</summary>)", r"\1 <span>Hide resolved</span>\2", html(FOLDED))
    lake.move_in("folded.html", expanded.replace(first, written, 1))
    lake.run("ingest", lake.inbox, SAMPLES / "teapot-scheduler-117.html")
    with serving(lake) as url, tab(browser, url, viewport=PHONE) as page:
        page.goto(PATH)
        opening = page.locator(".markdown").first
        expect(opening.locator("blockquote")).to_have_text("It leaks.")
        expect(opening.locator("pre")).to_contain_text("wide = 1;")
        expect(opening.get_by_role("link", name="the tides")).to_have_attribute("href", "https://example.com/tides")
        expect(opening.get_by_role("link", name="A leak")).to_have_attribute("href", "https://example.com/leak.png")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert page.locator(".thread .chip", has_text="Resolved").count() == page.locator(".thread").count()
        assert 0 < page.get_by_text("No capture shows its comments").count() < page.locator(".thread").count()
        after = FOLDED.timeline[next(at for at, item in enumerate(FOLDED.timeline) if isinstance(item, Fold)) + 1 :]
        later = anchors(page.locator(".fold ~ li[id]"))
        assert len(later) <= len(after)
        assert {f"pullrequestreview-{item.id}" for item in after if isinstance(item, Reviewed)} <= set(later)

        page.goto(f"/github/{TEAPOT}/117")
        events = lake.sql("SELECT anchor, follows_gap FROM issue_events ORDER BY position")
        assert anchors(page.locator(".timeline > li[id]")) == [event["anchor"] for event in events]
        expect(page.locator(".fold")).to_have_count(1)
        assert anchors(page.locator(".fold ~ li")) == [event["anchor"] for event in events if event["follows_gap"]]
