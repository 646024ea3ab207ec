"""The documented queries find exactly what was planted in a site, which wget and Scrapy each crawl three times."""

import json
import shlex
import subprocess
import sys
import time

import pytest

from browser import chromium, serving, tab
from documented import CRAWLS, code_blocks, crawl_queries
from lake import TIMEOUT_SECONDS, Lake
from web_site import Answer, running_site

QUERIES = dict(crawl_queries())
WGET, SCRAPY = code_blocks(CRAWLS, "sh")
# wget's status after an error response.
SERVER_ERROR = 8


def page(title, *links, head="", headers=None):
    anchors = "".join(f'<a href="{link}">More</a>' for link in links)
    return Answer(f"<html><head><title>{title}</title>{head}</head>{anchors}</html>".encode(), headers=headers or {})


def product(title, price, *links):
    item = json.dumps({"@type": "Product", "offers": {"@type": "Offer", "price": price}})
    return page(title, *links, head=f'<script type="application/ld+json">{item}</script>')


def redirect(status, location):
    return Answer(status=status, headers={"Location": location})


def error(status):
    return Answer(b'<html><title>Shop</title><a href="/never">Sorry</a></html>', status)


def site_in(crawl):
    """The answers during a crawl, from 1 to 3."""
    home = ["/shop", "/oldest#top", "/missing", "/ping", "/terms.pdf", "/private", "mailto:otter@example.com"]
    shop = ["/", "/kettle", "/teapot", "/cup", "/missing", "/down", "/moved", *(["/mug"] if crawl == 3 else [])]
    return {
        "/robots.txt": Answer(b"User-agent: *\nDisallow: /private\n", headers={"Content-Type": "text/plain"}),
        "/": page("Home", *home),
        "/shop": page("Shop", *shop),
        "/oldest": redirect(301, "/old"),
        "/old": redirect(302, "about"),
        "/about": page("About", "/draft", "/a|b"),
        "/draft": page("Draft", "/internal", head='<meta name="robots" content="NOINDEX, follow">'),
        "/internal": page("Shop", headers={"X-Robots-Tag": "noindex"}),
        # Both crawlers escape the `|` of the link.
        "/a%7Cb": page("Either", headers={"X-Author": "Zoé"}),
        "/ping": redirect(302, "/pong"),
        "/pong": redirect(307, "/ping"),
        "/moved": redirect(308, "/missing"),
        "/missing": error(404),
        "/down": error(503),
        "/terms.pdf": Answer(b"%PDF-1.7", headers={"Content-Type": "application/pdf"}),
        "/orphan": page("Orphan", "/orphan", "/"),
        "/kettle": product("Kettle", {1: "10", 2: "8", 3: "10"}[crawl]),
        "/teapot": product("Teapot", 25.5) if crawl != 2 else error(429),
        "/cup": product("Cup", "3") if crawl < 3 else error(410),
        "/mug": product("Mug", "4"),
    }


def wget(crawl):
    command = [*shlex.split(WGET.replace("crawl-1", f"crawl-{crawl}")), "--no-config", "--no-proxy"]
    return [*command, "--warc-dedup=inbox/crawl-1.cdx"] if crawl == 3 else command


def scrapy(crawl):
    settings = [f"--set={name}_ENABLED=0" for name in ("TELNETCONSOLE", "REMOTE_CONTROL", "HTTPPROXY")]
    return [sys.executable, "-m", *shlex.split(SCRAPY.replace("crawl-1", f"crawl-{crawl}")), *settings]


@pytest.fixture(scope="module", params=[wget, scrapy])
def crawled(request, tmp_path_factory):
    """A lake of the three crawls, and the site's origin."""
    lake = Lake(tmp_path_factory.mktemp("crawls"))
    [spider] = code_blocks(CRAWLS, "python")
    (lake.folder / "spider.py").write_text(spider)
    with running_site() as site:
        origin = site.add("")
        (lake.folder / "seeds.txt").write_text(f"{origin}/\n{origin}/orphan\n")
        for crawl in (1, 2, 3):
            site.answers = {path: [answer] for path, answer in site_in(crawl).items()}
            command = request.param(crawl)
            ran = subprocess.run(command, cwd=lake.folder, capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
            assert ran.returncode == (SERVER_ERROR if request.param is wget else 0), ran.stderr
            # wget's times are whole seconds, and two crawls must not share one.
            time.sleep(1.1 - time.time() % 1)
    lake.run("ingest", lake.inbox)
    lake.run("verify")
    has_revisit = lake.count("fetches WHERE is_revisit AND page_id IS NOT NULL AND url LIKE '%/kettle'") > 0
    assert has_revisit == (request.param is wget)
    return lake, origin


PLANTED = {
    "Which links are broken, and who links to them?": [
        ["/cup", "broken", 410, "/shop"],
        ["/down", "broken", 503, "/shop"],
        ["/missing", "broken", 404, "/"],
        ["/missing", "broken", 404, "/shop"],
        ["/moved", "broken", 404, "/shop"],
        ["/ping", "loop", None, "/"],
    ],
    "Which links go through redirects?": [["/oldest#top", 2, "/about", 200, 1], ["/moved", 1, "/missing", 404, 1]],
    "Which pages are orphans?": [["/orphan", "Orphan"]],
    "How many clicks from the home page?": [
        [path, depth]
        for depth, paths in enumerate(["/", "/about /shop", "/a%7Cb /draft /kettle /mug /teapot", "/internal"])
        for path in paths.split()
    ],
    "Which pages are noindex?": [["/draft", "tag"], ["/internal", "header"]],
    "Which pages share a title?": [["Shop", ["/internal", "/shop"]]],
    "Which pages came or went?": [["/cup", "went"], ["/mug", "came"]],
    "How did a price change?": [
        ["/cup", None, 3],
        ["/kettle", None, 10],
        ["/kettle", 10, 8],
        ["/kettle", 8, 10],
        ["/mug", None, 4],
        ["/teapot", None, 25.5],
    ],
}


def answer(crawled, query):
    """The rows, with paths for addresses, and without their times."""
    lake, origin = crawled
    rows = json.loads(json.dumps(lake.sql(query)).replace(origin, ""))
    return [[value for column, value in row.items() if column != "seen_at"] for row in rows]


@pytest.mark.parametrize("heading", QUERIES | PLANTED)
def test_a_query_finds_what_was_planted(crawled, heading):
    assert answer(crawled, QUERIES[heading]) == PLANTED[heading]


def test_only_the_link_that_robots_txt_forbids_was_not_fetched(crawled):
    assert answer(crawled, "SELECT url FROM link_checks WHERE outcome = 'not_fetched'") == [["/private"]]


BLANK = "\N{EN DASH}"
AUDIT = {
    "New, changed or gone": [
        ["gone", "/cup", "Cup"],
        ["changed", "/kettle", "Kettle"],
        ["changed", "/shop", "Shop"],
        ["new", "/mug", "Mug"],
    ],
    "Broken links": [
        [url, str(status or "redirect loop"), origin] for url, _, status, origin in next(iter(PLANTED.values()))
    ],
    "Redirects": [
        ["/ping", "302", BLANK, BLANK, "redirect loop"],
        ["/pong", "307", BLANK, BLANK, "redirect loop"],
        ["/oldest", "301", "2", "/about", "200"],
        ["/moved", "308", "1", "/missing", "404"],
        ["/old", "302", "1", "/about", "200"],
    ],
    "Duplicate titles": [["Shop", "2", "/internal"], ["Shop", "2", "/shop"]],
}


def test_the_sites_page_and_its_report_find_the_same(crawled):
    lake, origin = crawled
    lake.run("report", "--host", origin, "--output", "audit.html")
    report = (lake.folder / "audit.html").as_uri()
    with chromium() as browser, serving(lake) as url:
        for start, path in ((url, "/sites?host=127.0.0.1"), (report, report)):
            with tab(browser, start) as page:
                page.goto(path)
                for title, expected in AUDIT.items():
                    rows = (
                        page.locator("section", has=page.get_by_role("heading", name=title)).locator("tbody tr").all()
                    )
                    cells = [
                        [text.removeprefix(origin) for text in row.locator("td").all_inner_texts()] for row in rows
                    ]
                    assert cells == expected, title
