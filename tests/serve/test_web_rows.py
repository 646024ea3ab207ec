"""A list on the screen, its next pages and its downloads are the same rows of one version."""

import json
import re
from html import unescape
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect

from browser import fetch, serving, tab
from lake import SAMPLES, Lake, wait_for
from tools.fiction.corpus import write_corpus

NO_GRACE = {"PAGELAKE_STORE_GRACE_SECONDS": "0"}
# Its branches finish in any order, and a LIMIT would be pushed into its outer join.
MIXED_VIEW = """SELECT a.n, b.tag FROM (SELECT CAST(substr(title, 6) AS INT) AS n FROM pages) a LEFT JOIN (
    SELECT position * 7 AS n, 'link' AS tag FROM links WHERE position > 0
    UNION ALL SELECT CAST(substr(title, 6) AS INT) * 3, 'page' FROM pages) b ON a.n = b.n
    UNION ALL SELECT -CAST(substr(title, 6) AS INT), 'other' FROM pages"""


def load_items(lake, numbers):
    def item(n):
        html = f"<title>Item {n}</title><p>Cups</p>" + "<a href=/a>a</a>" * (n % 3) + "</html>"
        return json.dumps({"url": f"https://shop.example/{n}", "html": html}) + "\n"

    lake.move_in(f"{numbers[0]}.jsonl", "".join(map(item, numbers)))
    lake.run("ingest", lake.inbox, env=NO_GRACE)


def paged(url, path):
    """The HTML of each row of a list, following its Next links, and the rows of its JSON download."""
    rows, download = [], None
    while path:
        status, body = fetch(url + unescape(path).lstrip("/"))
        html = body.decode()
        assert status == 200, html
        rows += re.findall("<tr>(<td.*?)</tr>", html, re.DOTALL)
        download = download or re.search('href="/([^"]*format=json)"', html)[1]
        path = next(iter(re.findall('rel="next" href="([^"]*)"', html)), None)
    return rows, json.loads(fetch(url + unescape(download))[1])


def cells(page, label):
    return [text.strip("\xa0↗") for text in page.locator(f"td[data-label='{label}']").all_inner_texts()]


def downloaded(page):
    with page.expect_download() as download:
        page.locator(".links").get_by_text("JSON", exact=True).click()
    return json.loads(download.value.path().read_text())


def test_every_table_and_view_paged_to_its_end_gives_each_row_once(lake):
    lake.run("ingest", *sorted(SAMPLES.glob("teapot-scheduler-1[03]*")), SAMPLES / "sites")
    load_items(lake, range(60))
    names = [table["name"] for table in json.loads(lake.run("schema", "--format", "json").stdout)]
    long_lists = set()
    with serving(lake) as url:
        for name in names:
            # Thousands of links would take a minute, and the filter leaves several pages of them.
            query = "max.position=3&" if name in ("links", "link_checks", "meta", "resources") else ""
            rows, download = paged(url, f"tables/{name}?{query}show=*")
            assert len(rows) == len(download), name
            assert len(set(rows)) == len(set(map(json.dumps, download))), name
            long_lists |= {name} if len(rows) > 50 else set()
    assert {"pages", "links", "pr_events", "latest_pages", "link_checks", "page_chunks"} <= long_lists


def test_a_view_with_outer_joins_gives_each_pull_request_once(lake):
    write_corpus(lake.inbox, range(130), seed=0, recapture=0)
    lake.run("ingest", lake.inbox)
    with serving(lake) as url:
        rows, download = paged(url, "tables/pr_facts")
    assert len(set(rows)) == lake.count("pull_requests") > 100
    assert [int(re.search(r"is.number=(\d+)", row)[1]) for row in rows] == [row["number"] for row in download]


def test_views_and_keyless_tables_are_paged_in_the_order_of_their_downloads(lake):
    for start in (0, 40, 80):
        load_items(lake, range(start, start + 40))
    (lake.folder / "views").mkdir(exist_ok=True)
    (lake.folder / "views/mixed.sql").write_text(MIXED_VIEW)
    (lake.folder / "kept.sql").write_text(MIXED_VIEW)
    lake.run("table", "add", "kept.sql")
    wanted = sorted(row["n"] for row in lake.sql(MIXED_VIEW))
    with serving(lake) as url:
        for path in ("mixed", "mixed?sort=-tag", "kept", "kept?sort=tag"):
            rows, download = paged(url, f"tables/{path}")
            shown = [int(re.search(r"<bdi>(-?\d+)<", row)[1]) for row in rows]
            assert (shown, sorted(shown)) == ([row["n"] for row in download], wanted), path


def test_pages_and_downloads_stay_on_their_version_while_the_lake_grows(browser, lake):
    load_items(lake, range(100, 170))
    with serving(lake) as url, tab(browser, url) as table, tab(browser, url) as hits, tab(browser, url) as editor:
        table.goto("/tables/pages?sort=title")
        hits.goto("/pages")
        editor.goto("/sql?q=" + quote("SELECT p.title FROM pages p JOIN links USING (page_id) ORDER BY p.host LIMIT 9"))
        titles, found = cells(table, "title"), hits.locator(".results a").all_inner_texts()
        load_items(lake, range(10))
        lake.run("compact", env=NO_GRACE)
        assert [row["title"] for row in downloaded(editor)] == cells(editor, "title")
        table.get_by_role("link", name="Next").click()
        expect(table.locator("#shown")).to_have_text("Rows 51 to 70 of 70")
        titles += cells(table, "title")
        assert titles == [row["title"] for row in downloaded(table)] == [f"Item {n}" for n in range(100, 170)]
        for number in (2, 3, 4):
            hits.get_by_role("link", name="Next").click()
            expect(hits.get_by_label("Paging")).to_contain_text(f"Page {number}")
            found += hits.locator(".results a").all_inner_texts()
        assert sorted(found) == titles
        table.get_by_role("link", name="Show the newest").click()
        expect(table.locator("#shown")).to_have_text("Rows 1 to 50 of 80")


def test_few_versions_are_pinned_and_none_outlives_a_forget(browser, lake):
    def on_disk():
        lake.run("compact", env=NO_GRACE)
        return {int(folder.name) for folder in (lake.root / ".versions").iterdir()}

    with serving(lake) as url, tab(browser, url) as page:
        linked = []
        for n in range(9):
            load_items(lake, [n])
            linked.append(int(re.search(rb"version=(\d+)", fetch(f"{url}tables/pages")[1])[1]))
        assert on_disk() & set(linked) == set(linked[1:])
        assert page.goto(f"/tables/pages?sort=title&version={linked[0]}").status == 410
        expect(page.get_by_role("alert")).to_contain_text("not on disk")
        page.get_by_role("link", name="Show the newest").click()
        expect(page.locator("#shown")).to_have_text("Rows 1 to 9 of 9")
        lake.run("forget", "--url", "https://shop.example/0")
        query = urlencode({"q": "SELECT title FROM pages", "version": linked[-1]})
        for path in (f"sql?{query}&format=csv", f"sql?{query}", f"pages?version={linked[-1]}", "pages?version=9999"):
            status, body = fetch(url + path)
            assert (status, b"Item" in body) == (410, False), path
        wait_for(lambda: not on_disk() & set(linked), "the versions from before the forget to expire")


@pytest.fixture(scope="module")
def editor(browser, tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("editor"))
    load_items(lake, range(3))
    with serving(lake) as url, tab(browser, url, java_script_enabled=False) as page:
        yield page


def test_a_result_that_is_cut_short_or_fails_late_does_not_pass_for_whole(editor):
    def numbers(select, last):
        return "/sql?q=" + quote(f"SELECT {select} FROM generate_series(1, {last}) AS t(n)")

    editor.goto(numbers("'x' AS a", 9000))
    expect(editor.locator("#shown")).to_have_text("The first 1,000 of 9,000 rows")
    editor.goto(numbers("'x' AS a", 10**13))
    expect(editor.locator("main .notice").first).to_contain_text("stopped before its end")
    for download in ("", "&format=csv"):
        assert editor.goto(numbers("1 / (9000 - n)", 9000) + download).status == 400
        expect(editor.get_by_role("alert")).to_contain_text("zero")
        expect(editor.get_by_role("textbox")).to_have_value(re.compile("9000 - n"))
    editor.goto(numbers("'x' || 1 / (900000 - n) || repeat('y', 9) AS a", 900_000).replace("/sql?", "/sql?version=1&"))
    with editor.expect_download() as download:
        editor.evaluate("location.href += '&format=csv'")
    assert download.value.failure()


def test_a_query_that_is_too_long_for_a_url_runs_and_downloads(editor):
    sql = f"SELECT 'a\nb' AS lines /* {'long ' * 15_000} */"
    editor.goto("/sql")
    editor.get_by_role("textbox").fill(sql + " FROM nowhere")
    editor.get_by_role("button", name="Run").click()
    expect(editor.get_by_role("alert")).to_contain_text("nowhere")
    assert editor.get_by_role("textbox").input_value() == sql + " FROM nowhere"
    editor.get_by_role("textbox").fill(sql)
    editor.get_by_role("button", name="Run").click()
    expect(editor.locator("#shown")).to_have_text("1 row")
    assert downloaded(editor) == [{"lines": "a\nb"}]
