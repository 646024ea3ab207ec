"""Each web page and the report, in headless Chromium."""

import json
import re
from html import escape

import pandas as pd
import pytest
from playwright.sync_api import expect

from browser import bars, figure, marks, panel, serving, tab, watching
from lake import SAMPLES, Lake

TEAPOT = "fictional-labs/teapot-scheduler"
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'><b id=injected>"


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("web"))
    lake.run("ingest", SAMPLES)
    lake.run("table", "add", SAMPLES / "sites/products.toml")
    with watching(lake) as url:
        yield lake, url


@pytest.fixture
def page(browser, loaded):
    with tab(browser, loaded[1]) as page:
        yield page


def column(within, at):
    return [text.strip("\xa0↗") for text in within.locator(f"tbody td:nth-child({at})").all_inner_texts()]


def test_a_dropped_file_shows_up_with_no_reload(browser, lake):
    with watching(lake) as url, tab(browser, url) as page:
        page.goto("/")
        expect(page.locator(".welcome")).to_contain_text(str(lake.inbox))
        page.evaluate("window.sameDocument = true")
        lake.move_in("page.html", (SAMPLES / "teapot-scheduler-130.html").read_text())
        lake.move_in("empty.json", '{"url": 1}')
        expect(figure(page, "Pages")).to_have_text("1")
        expect(panel(page, "Latest rejects")).to_contain_text("empty.json")
        expect(figure(page, "Daemon")).to_have_text("Running")
        assert list(marks(panel(page, "Pages loaded over time")).values()) == [1]
        assert page.evaluate("window.sameDocument")


def test_before_there_is_a_lake_the_first_page_says_how_to_make_one(browser, lake):
    with serving(lake) as url, tab(browser, url) as page:
        page.goto("/")
        expect(page.locator(".welcome")).to_contain_text("pagelake ingest")
        assert not lake.root.exists()
        lake.run("ingest", SAMPLES / "almanac-tides.txt")
        expect(figure(page, "Daemon")).to_have_text("Not running")
        page.get_by_role("link", name="GitHub").click()
        expect(page.locator(".welcome")).to_contain_text("No pull requests")


def test_a_host_is_found_as_it_is_typed_and_a_changed_link_is_shown(browser, lake):
    for target in ("old", "new"):
        html = f'<html><link rel="canonical" href="https://пример.example/"><a href="/{target}">Ferry</a></html>'
        (lake.folder / f"{target}.html").write_text(html)
        lake.run("ingest", f"{target}.html")
    with serving(lake) as url, tab(browser, url) as page:
        for host in ("пример.example", "ПРИМЕР.example/", "http://пример.example/a", "xn--e1afmkfd.example"):
            page.goto(f"/pages?host={host}")
            expect(page.locator("#shown")).to_have_text("2 pages")
        page.locator(".results a").first.click()
        expect(page.locator(".diff ins")).to_contain_text("/new")


def test_the_generic_pages_lead_to_the_pages_of_a_site(page, loaded):
    [row] = loaded[0].sql(f"SELECT page_id FROM pull_requests WHERE repo = '{TEAPOT}' AND number = 130")
    conversation = f"/github/{TEAPOT}/130"
    page.goto(f"/pages/{row['page_id']}")
    expect(page.get_by_role("link", name="Timeline and comments")).to_have_attribute("href", conversation)
    page.goto(f"/sql?q=SELECT '{TEAPOT}' AS repo, 130 AS number")
    expect(page.get_by_role("link", name="130", exact=True)).to_have_attribute("href", conversation)
    assert page.goto("/nowhere").status == 404
    assert page.get_by_label("Sections").locator("a").all_inner_texts() == [
        "Overview",
        "GitHub",
        "Sites",
        "Pages",
        "Tables",
        "SQL",
    ]


def test_a_search_leads_to_a_page_and_to_what_changed(page):
    page.goto("/pages")
    page.get_by_label("Words").fill('"forty CABINS" bicycles')
    page.keyboard.press("Enter")
    expect(page.locator("#shown")).to_have_text("1 page")
    assert "forty cabins" in " ".join(page.locator("mark").all_inner_texts())
    page.locator(".results a").click()
    expect(panel(page, "Main text")).to_contain_text("Bicycles travel free")
    expect(panel(page, "This capture")).to_contain_text("Otter Example")
    expect(panel(page, "JSON-LD")).to_contain_text('"datePublished": ')
    for query, found in [("host=shop.example", "3 pages"), ("q=%25", "No pages"), ("until=2001-01-01", "No pages")]:
        page.goto(f"/pages?{query}")
        expect(page.locator("#shown")).to_have_text(found)
    page.goto("/pages?q=kettles&host=shop.example")
    page.locator(".results a").first.click()
    assert page.locator(".captures a").count() == 2
    assert page.locator(".diff ins").count() > 0


def test_hits_are_ranked_filtered_and_paged_as_in_their_sql(browser, lake):
    def cup(n):
        html = f"<html lang=en><title>Item {n}</title><p>{'Cups & saucers. ' * (n % 7 + 1)}Fill it.</p></html>"
        host, day = "other.example" if n % 10 == 0 else "www.shop.example", n % 2 + 1
        return {"url": f"https://{host}/{n}", "captured_at": f"2026-01-0{day}T00:00:00Z", "html": html}

    lake.move_in("cups.jsonl", "".join(json.dumps(cup(n)) + "\n" for n in range(60)))
    lake.run("ingest", lake.inbox)
    ranked = [row["title"] for row in lake.sql("SELECT title FROM search('cup') ORDER BY score DESC, page_id")]
    expected = [title for title in ranked if title[-1] in "2468"]
    with serving(lake) as url, tab(browser, url) as page:
        page.goto("/pages?q=cup&host=Shop.example&until=2026-01-01")
        assert page.locator(".results a").all_inner_texts() == expected[:20]
        page.get_by_role("link", name="Next").click()
        expect(page.locator(".results a")).to_have_text(expected[20:])
        expect(page.locator("#shown")).to_have_text("24 pages")
        assert set(page.locator("mark").all_inner_texts()) == {"Cups"}
        expect(page.locator(".results li").first).to_contain_text("Cups & saucers")
        page.locator(".toolbar").get_by_role("link", name="SQL").click()
        expect(page.locator("tbody td", has_text="Item")).to_have_text(expected)


def test_captures_and_the_list_of_pages_are_in_the_order_of_the_fetches(browser, lake):
    def priced(name, price):
        return {"url": f"https://shop.example/{name}", "html": f"<title>{name} at {price}</title></html>"}

    def failed(name, status):
        return {"url": f"https://shop.example/{name}", "status": status}

    records = [priced("kettle", 10), priced("kettle", 8), priced("cup", 3), priced("kettle", 10)]
    records += [failed("kettle", 429), failed("cup", 404)]
    lake.move_in("undated.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    lake.run("ingest", lake.inbox)
    with serving(lake) as url, tab(browser, url) as page:
        page.goto("/pages")
        assert page.locator(".results a").all_inner_texts() == ["kettle at 10", "cup at 3", "kettle at 8"]
        page.get_by_role("link", name="kettle at 10").click()
        expect(page.locator(".captures li")).to_have_text(
            [re.compile(end) for end in ("429$", "latest$", *[r" \w{6}$"] * 2)]
        )
        expect(page.locator(".diff del, .diff ins")).to_have_text(["kettle at 8", "kettle at 10"])
        page.locator(".captures a").nth(1).click()
        expect(page.locator(".diff del, .diff ins")).to_have_text(["kettle at 10", "kettle at 8"])
        assert "gone" not in panel(page, "Captures").inner_text()
        page.goto("/pages?q=kettle")
        assert page.locator(".results a").all_inner_texts() == ["kettle at 10"]
        page.goto("/pages")
        page.get_by_role("link", name="cup at 3").click()
        expect(panel(page, "Captures")).to_contain_text("This address is gone")
        expect(page.locator(".captures li").first).to_contain_text("404")
        assert "latest" not in page.locator(".captures").inner_text()
        page.goto("/sql")
        page.get_by_role("link", name="Which pages are orphans?").click()
        expect(page.locator("tbody")).to_contain_text("kettle at 10")


def test_filters_sorting_and_paging_keep_their_state_in_the_address(page, loaded):
    page.goto("/tables")
    page.get_by_role("link", name="pr_events", exact=True).click()
    page.get_by_role("link", name="review", exact=True).first.click()
    page.get_by_role("link", name="All columns").click()
    page.get_by_role("link", name="anchor").click()
    page.get_by_role("link", name="anchor ↑").click()
    page.get_by_role("link", name="Next").click()
    page.wait_for_url("**/tables/pr_events?is.kind=review&show=*&sort=-anchor&version=*&page=2")
    page.reload()
    anchors = loaded[0].sql("SELECT anchor FROM pr_events WHERE kind = 'review' ORDER BY anchor DESC")
    assert page.locator("td[data-label=anchor]").all_inner_texts() == [row["anchor"] for row in anchors[50:100]]
    expect(page.locator("#shown")).to_contain_text(f"of {len(anchors)}")
    page.get_by_title("Remove this filter").click()
    page.wait_for_url("**/tables/pr_events?show=*&sort=-anchor")


def test_every_value_of_every_table_filters_to_a_row_that_has_it(page):
    for table in ("products", "issue_facts", "pull_requests"):
        page.goto(f"/tables/{table}?show=*")
        for link in page.locator("tbody tr").first.locator("a.quiet").all():
            address = link.get_attribute("href")
            assert "Rows 1 to" in page.request.get(address).text(), address


def test_a_query_is_charted_and_downloaded(page, loaded, tmp_path):
    sql = "SELECT repo, count(*) AS n FROM pull_requests GROUP BY repo ORDER BY repo"
    wanted = loaded[0].sql(sql)
    page.goto("/sql")
    expect(page.get_by_label("Schema")).to_contain_text("products")
    page.get_by_label("Chart").select_option("bar")
    page.get_by_role("textbox").fill(sql)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#shown")).to_have_text("3 rows")
    expect(page.get_by_role("textbox")).to_be_focused()
    assert bars(page) == [tuple(row.values()) for row in wanted]
    for label, read in (("CSV", pd.read_csv), ("JSON", pd.read_json), ("Parquet", pd.read_parquet)):
        with page.expect_download() as download:
            page.get_by_role("link", name=label, exact=True).click()
        download.value.save_as(tmp_path / label)
        assert read(tmp_path / label).to_dict("records") == wanted
    page.get_by_text("Questions to start from").click()
    page.get_by_role("link", name="Is merging getting slower?").click()
    page.get_by_label("Chart").select_option("line")
    expect(page.locator("svg circle").first).to_be_visible()


def test_a_wrong_query_is_explained_and_values_are_exact(page):
    page.goto("/sql?q=SELECT+titel+FROM+pages")
    expect(page.get_by_role("alert")).to_contain_text("title")
    line, mark = page.locator("[role=alert] pre").text_content().splitlines()
    assert mark.index("^") == line.index("titel")
    expect(page.get_by_role("textbox")).to_have_value("SELECT titel FROM pages")
    page.goto("/sql?q=SELECT NULL AS a, '' AS b, 'NULL' AS c, 9007199254740993 AS d")
    assert page.locator("tbody td").all_inner_texts() == ["NULL", "empty text", "NULL", "9007199254740993"]
    assert page.locator(".null").count() == 1


def test_no_page_is_wider_than_a_phone(browser, loaded):
    with tab(browser, loaded[1], viewport={"width": 360, "height": 700}) as page:
        for path in (
            "/",
            "/github",
            f"/github/{TEAPOT}/130",
            "/pages",
            "/sites",
            "/sites?host=shop.example",
            "/tables",
            "/tables/links",
            "/sql?q=TABLE meta",
        ):
            page.goto(path)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_markup_stays_text_on_every_page_and_in_the_report(browser, lake):
    text, url = escape(MARKUP), f"https://example.com/{MARKUP}"
    for name in ("teapot-scheduler-133", "teapot-scheduler-120"):
        sample = (SAMPLES / f"{name}.html").read_text()
        sample = re.sub(r'(<title>|href="[^"]*#top"[^>]*>|class="IssueLabel">|<p>)', lambda tag: tag[0] + text, sample)
        lake.move_in(f"{name}.html", sample)
    in_json = json.dumps(MARKUP).replace("<", "\\u003c")
    waiting = (SAMPLES / "teapot-scheduler-102.html").read_text().replace("<title>", f"<title>{text}")
    lake.move_in("waiting.html", waiting.replace('"title": "', f'"title": {in_json[:-1]}'))
    item = f'{{"@type": {in_json}}}'
    for day in (1, 2):
        html = f"""<title>{text}</title><meta property=og:title content="{text}"><p>{text} {day}
            <a href="javascript:alert(3)">{text}</a><a href="{escape(url)}">a</a><img src=http://127.0.0.1:9/x>
            <script type=application/ld+json>{item}</script></html>"""
        capture = {"url": url, "captured_at": f"2026-01-0{day}T00:00:00Z", "html": html}
        lake.move_in(f"{day}{MARKUP.replace('/', '')}.json", json.dumps(capture))
    lake.move_in(f"{MARKUP.replace('/', '')}.json", '{"url": 1}')
    lake.run("ingest", lake.inbox, status=3)
    lake.run("report", "--output", "report.html")
    paths = [f"/pages/{row['page_id']}" for row in lake.sql("SELECT page_id FROM pages")]
    paths += [
        f"/tables/{name}" for name in ("pages", "links?is.position=0", "page_html", "comments", "issues", "rejects")
    ]
    paths += [
        "/",
        "/github",
        f"/github/{TEAPOT}/133",
        f"/github/{TEAPOT}/120",
        "/pages?q=onerror",
        "/tables/<img onerror=alert>",
    ]
    paths += ["/sql?q=SELECT title, 1 FROM pages&chart=bar", f"/sql?q={MARKUP}", f"/github?repo={MARKUP}"]
    paths += [f"/sites?host={MARKUP}", "/sites?host=example.com"]

    def assert_is_text(page, path):
        page.goto(path)
        assert "onerror=alert" in page.locator("main").text_content(), path
        assert page.locator("main :is(script, img, iframe), #injected").count() == 0, path
        links = page.locator("main a").evaluate_all("links => links.map(link => link.protocol)")
        assert set(links) <= {"http:", "https:"}, path

    with serving(lake) as address, tab(browser, address) as page:
        for path in paths:
            assert_is_text(page, path)
    report = (lake.folder / "report.html").as_uri()
    with tab(browser, report) as page:
        assert_is_text(page, report)
