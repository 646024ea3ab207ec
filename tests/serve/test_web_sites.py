"""The Sites page and its report, in headless Chromium. test_crawl_queries.py tries them on real crawlers."""

import json
import re
from random import Random

import pytest
from playwright.sync_api import expect

from browser import chromium, panel, serving, tab
from lake import Lake

STORY = " ".join(Random(1).choices(["the", "ferry", "leaves", "at", "noon", "with", "tea", "and", "cake"], k=200))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def fetched(path, at, title=None, body="", status=200, host="shop.example"):
    html = f"<title>{title or path}</title><article><p>{body or path}</p></article></html>" if status == 200 else None
    return {"url": f"https://{host}/{path}", "captured_at": f"2026-03-{at}:00Z", "status": status, "html": html}


def load(lake, *files):
    for number, records in enumerate(files):
        lake.move_in(f"{number}.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    lake.run("ingest", lake.inbox)


def rows(page, title):
    cells = (row.locator("td").all_inner_texts() for row in panel(page, title).locator("tbody tr").all())
    return [[text.removeprefix("https://shop.example/") for text in row] for row in cells]


FIRST = [
    fetched(path, f"01T10:0{at}") for at, path in enumerate(("same", "edited", "retitled", "gone", "down", "lost"))
]
SECOND = [
    fetched("fresh", "08T10:00"),
    fetched("same", "08T10:01"),
    fetched("edited", "08T10:02", body="Other words"),
    fetched("retitled", "08T10:03", title="Another title"),
    fetched("gone", "08T10:04", status=404),
    fetched("down", "08T10:05", status=503),
]
CHANGES = [
    ["gone", "gone"],
    ["changed", "edited"],
    ["changed", "retitled"],
    ["new", "fresh"],
    ["not fetched again", "lost"],
]


@pytest.mark.parametrize(
    "files",
    [
        [FIRST, SECOND],
        [FIRST + SECOND],
        [[record] for record in SECOND + FIRST],
        [FIRST[:3], FIRST[3:], SECOND[:1], SECOND[1:]],
    ],
    ids=["a file each", "one file", "a file for each page", "split files"],
)
def test_the_last_crawl_is_found_however_its_files_are_cut(browser, lake, files):
    load(lake, *files, [fetched("same", "20T10:00", host="other.example")])
    with serving(lake) as url, tab(browser, url) as page:
        page.goto("/sites?host=shop.example")
        expect(page.locator("main")).to_contain_text("Since 2026-03-08 10:00:00 UTC")
        assert [row[:2] for row in rows(page, "New, changed or gone")] == CHANGES


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("site"))
    links = "".join(f"<a href=/missing-{number:02}#top>More</a>" for number in range(12))
    extra = [fetched(f"missing-{number:02}", "08T11:00", status=404) for number in range(12)]
    extra += [fetched("index", "08T11:00", body=links), fetched("story", "08T11:00", body=STORY)]
    extra += [fetched("copy", "08T11:01", body=STORY, host="www.shop.example")]
    load(lake, FIRST, SECOND + extra, [fetched("alone", "01T10:00", host="other.example")])
    with serving(lake) as url:
        yield lake, url


def test_each_part_leads_to_all_its_rows(browser, site):
    with tab(browser, site[1]) as page:
        page.goto("/")
        page.get_by_role("link", name="Sites").click()
        page.get_by_role("link", name="shop.example", exact=True).click()
        assert rows(page, "Near-duplicates") == [["https://www.shop.example/copy", "story", "100"]]
        assert rows(page, "Broken links") == [[f"missing-{number:02}#top", "404", "index"] for number in range(10)]
        broken = panel(page, "Broken links")
        expect(broken).to_contain_text("The first 10 of 12 rows")
        broken.get_by_role("link", name="All rows and SQL").click()
        expect(page.locator("#shown")).to_have_text("12 rows")
        page.go_back()
        page.get_by_role("link", name="https://shop.example/edited").click()
        expect(page.locator(".diff ins")).to_have_text("Other words")
        page.go_back()
        page.get_by_role("link", name="https://shop.example/missing-00#top").click()
        expect(page.locator("tbody")).to_contain_text("404")


def test_the_start_of_the_changes_can_be_set_and_an_error_keeps_the_form(browser, site):
    with tab(browser, site[1]) as page:
        page.goto("/sites?host=shop.example")
        page.get_by_label("Changes since").fill("2026-03-08T11:01")
        page.get_by_role("button", name="Show").click()
        assert [row[1] for row in rows(page, "New, changed or gone") if row[0] == "new"] == [
            "https://www.shop.example/copy"
        ]
        page.goto("/sites?host=other.example")
        expect(page.locator("main")).to_contain_text("crawled only once")
        for query, message in [
            ("host=none.example", "no page of none.example"),
            ("host=none.example&since=May", "no time"),
        ]:
            assert page.goto(f"/sites?{query}").status in (400, 404)
            expect(page.get_by_role("alert")).to_contain_text(message)
            expect(page.get_by_label("Host")).to_have_value("none.example")


def test_the_download_is_the_report_of_the_command_in_plain_words(browser, site, tmp_path):
    lake, url = site
    lake.run("report", "--host", "shop.example", "--output", tmp_path / "audit.html")
    with tab(browser, url) as page:
        page.goto("/sites?host=shop.example")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download report").click()
        assert download.value.path().read_text() == (tmp_path / "audit.html").read_text()
    report = (tmp_path / "audit.html").as_uri()
    with tab(browser, report, viewport={"width": 390, "height": 700}) as page:
        page.goto(report)
        assert len(rows(page, "Broken links")) == 12
        assert not re.search(r"NULL|dump|\b1 \w+s\b|_", page.locator("main").inner_text())
        assert page.evaluate("[...document.querySelectorAll('html, .scroll')].every(it => it.scrollWidth <= 390)")
    assert ".html" in lake.run("report", "--host", "shop.example", "--output", "audit.pdf", status=2).stderr
    assert "no page of" in lake.run("report", "--host", "none.example", "--output", "a.html", status=1).stderr
