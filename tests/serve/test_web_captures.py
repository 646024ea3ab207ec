"""The page of a capture and the comparison of two, in headless Chromium."""

import json

import pytest
from playwright.sync_api import expect

from browser import chromium, panel, serving, tab
from lake import Lake, product_page

PROSE = "<p>The shop on the corner opens early in the morning, and it closes when the last customer has left.</p>"


def shop(price, robots, link):
    item = {"@type": "Product", "name": "Kettle", "offers": {"@type": "Offer", "price": price, "priceCurrency": "EUR"}}
    return (
        f"<title>Shop</title><meta name=robots content={robots}>"
        f"<script type=application/ld+json>{json.dumps(item)}</script>"
        f"<h2>Cup</h2><p>Now 3 euros</p><h2>Kettle</h2><p>Now {price} euros</p><a href=/{link}>Terms</a></html>"
    )


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """A browser's tab, and the pages' ids in the order of their fetches. No capture has a date."""
    lake = Lake(tmp_path_factory.mktemp("captures"))
    article = (
        f"<article><h1>Hours</h1>{PROSE}<blockquote>{PROSE}</blockquote><img src=http://127.0.0.1:9/a.png alt=Door>"
        f"<p>Read <a href=https://docs.example/>the rules</a> and run <code>&lt;b&gt;open</code> first.</p>{PROSE}"
    )
    pages = [shop(10, "index", "old"), shop(12, "index", "old"), shop(8, "noindex", "new")]
    records = [{"url": "https://shop.example/", "html": html} for html in pages]
    records += [{"url": "https://shop.example/teapot", "html": product_page("Teapot"), "status": 200}]
    records += [{"url": "https://shop.example/hours", "html": article}]
    lake.move_in("crawl.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    lake.run("ingest", lake.inbox)
    with chromium() as browser, serving(lake) as url, tab(browser, url) as page:
        yield page, [row["page_id"] for row in lake.sql("SELECT page_id FROM fetches ORDER BY position")]


def test_any_two_captures_are_compared_forwards_in_every_aspect(loaded):
    page, (first, _, last, *_) = loaded
    for own, other in ((first, last), (last, first)):
        page.goto(f"/pages/{own}")
        page.get_by_label("Compare with").select_option(other)
        page.get_by_role("button", name="Compare").click()
        expect(page.locator("main h3")).to_have_text(["Prices", "Text", "Links", "Tags", "Structured data"])
        assert page.locator(".diff ins").all_inner_texts() == [
            "Kettle: 8 EUR",
            "Now 8 euros",
            "Terms → https://shop.example/new",
            "robots: noindex",
            "Kettle \u203a offers \u203a price: 8",
        ]
        assert page.locator("del mark").all_inner_texts() == ["10", "10", "old", "index", "10"]
        assert page.locator(".diff").nth(1).locator("div:has(+ del)").inner_text() == "Kettle"
        expect(page.locator("main")).to_contain_text("Unchanged: title.")
    assert page.goto(f"/compare?a={first}&b={first}").status == 404


def test_a_capture_shows_its_offers_tables_and_fetches(loaded):
    page, ids = loaded
    page.goto(f"/pages/{ids[3]}")
    expect(panel(page, "Offers").locator("tbody tr")).to_contain_text(["24.5"])
    assert panel(page, "Tables").locator("th, td").all_inner_texts() == ["Size", "Litres", "Small", "1.5"]
    expect(panel(page, "Microdata")).to_contain_text("Product")
    expect(panel(page, "Fetches of this page").locator("tbody tr")).to_contain_text(["200"])


def test_its_markdown_is_rendered_and_loads_nothing(loaded):
    page, ids = loaded
    page.goto(f"/pages/{ids[4]}")
    text = panel(page, "Main text")
    expect(text.locator("blockquote")).to_contain_text("The shop on the corner")
    expect(text.get_by_role("link", name="the rules")).to_have_attribute("href", "https://docs.example/")
    expect(text.locator("code")).to_have_text("<b>open")
    assert text.locator("img, b").count() == 0
