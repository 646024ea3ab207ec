"""The Sites page and its report, in headless Chromium. test_crawl_queries.py tries them on real crawlers."""

import json
import re
from random import Random

import pytest
from playwright.sync_api import expect

from browser import panel, serving, tab
from lake import Lake

STORY = " ".join(Random(1).choices(["the", "ferry", "leaves", "at", "noon", "with", "tea", "and", "cake"], k=200))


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
    ["now fails", "down"],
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


def crawl(day, paths, hour=10, minute=0, **answer):
    return [fetched(path, f"{day:02}T{hour}:{minute + at:02}", **answer) for at, path in enumerate(paths)]


def priced(price):
    offer = {"@type": "Product", "name": "Tea", "offers": {"@type": "Offer", "price": price, "priceCurrency": "EUR"}}
    return f'Tea<script type="application/ld+json">{json.dumps(offer)}</script>'


# For each host: its files, and the tally of its changes with the start of its last crawl.
HISTORIES = {
    "once": ([crawl(1, "abcd"), crawl(1, "efga", minute=4)], "No earlier crawl"),
    "resumed-once": ([crawl(1, "abc"), crawl(2, "def")], "No earlier crawl"),
    "at-once": ([crawl(1, "abcd"), crawl(1, "abce", minute=6)], "1 new, 1 not fetched again. Since 2026-03-01 10:06"),
    "moved": (
        [crawl(1, "abc"), crawl(8, "abc", status=404) + crawl(8, "xyz", minute=3)],
        "3 gone, 3 new. Since 2026-03-08 10:00",
    ),
    "partial": ([crawl(1, "abcdef"), crawl(8, "abcdef"), crawl(15, "ab")], "4 not fetched again. Since 2026-03-15"),
    "resumed": ([crawl(1, "abcd"), crawl(8, "abx"), crawl(9, "cd")], "1 new. Since 2026-03-08"),
    "many-gone": (
        [crawl(1, "abcdefghijklm"), crawl(8, "abcdefghijkl", status=410)],
        "12 gone, 1 not fetched again. Since",
    ),
    "unseen": (
        [
            crawl(1, "a", body=priced(10)) + crawl(1, "b", body="b") + crawl(1, "c", body="c<!-- 1 -->"),
            crawl(8, "a", body=priced(12))
            + crawl(8, "b", body="b<meta name=robots content=noindex>")
            + crawl(8, "c", body="c<!-- 2 -->"),
        ],
        "2 changed. Since",
    ),
}


def test_crawls_of_any_shape_have_the_right_changes(browser, lake):
    def at_host(name, record):
        html = record["html"] and f"{record['html']}<!-- {name} -->"
        return record | {"url": record["url"].replace("shop", name), "html": html}

    load(lake, *([at_host(name, it) for it in file] for name, (files, _) in HISTORIES.items() for file in files))
    with serving(lake) as url, tab(browser, url) as page:
        for name, (_, expected) in HISTORIES.items():
            page.goto(f"/sites?host=https://{name}.example:8080/a")
            expect(page.locator("h1")).to_have_text(f"{name}.example")
            said = panel(page, "New, changed or gone").locator("p.muted").first.inner_text()
            assert said.startswith(expected), (name, said)


def test_a_change_leads_to_the_history_of_its_own_address(browser, lake):
    def response(path, day, text, more=""):
        body = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{text and f'<title>Tea</title><p>{text}</html>'}"
        return (
            f"WARC/1.1\r\nWARC-Type: {'response' if text else 'revisit'}\r\nWARC-Record-ID: <urn:{path}{day}>\r\n"
            f"WARC-Date: 2026-03-0{day}T10:00:00Z\r\nWARC-Target-URI: https://shop.example/{path}\r\n{more}"
            f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(body)}\r\n\r\n{body}\r\n\r\n"
        )

    first = response("a", 1, "Sold out") + response("b", 1, "In stock")
    second = response("b", 8, "", "WARC-Refers-To: <urn:a1>\r\n") + response(
        "c", 8, "Cut", "WARC-Truncated: length\r\n"
    )
    lake.move_in("crawls.warc", first + second)
    lake.run("ingest", lake.inbox)
    with serving(lake) as url, tab(browser, url) as page:
        page.goto("/sites?host=shop.example")
        changes = [row[:2] for row in rows(page, "New, changed or gone")]
        assert changes == [["changed", "b"], ["new", "c"], ["not fetched again", "a"]]
        page.get_by_role("link", name="https://shop.example/b").first.click()
        expect(page.locator(".diff del")).to_have_text("In stock")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("site"))
    links = "".join(f"<a href=/missing-{number:02}#{part}>More</a>" for number in range(12) for part in "ab")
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
        assert rows(page, "Broken links") == [[f"missing-{number:02}", "404", "index"] for number in range(10)]
        broken = panel(page, "Broken links")
        expect(broken).to_contain_text("10 of 12 rows are shown")
        broken.get_by_role("link", name="All rows and SQL").click()
        expect(page.locator("#shown")).to_have_text("12 rows")
        page.go_back()
        page.get_by_role("link", name="https://shop.example/edited").click()
        expect(page.locator(".diff ins")).to_have_text("Other words")
        page.go_back()
        page.get_by_role("link", name="https://shop.example/missing-00").click()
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
        expect(page.locator("main")).to_contain_text("No earlier crawl")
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
