"""Reading tables and charts in a browser: columns, filters, scrolling, phones, paper and errors."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from browser import chromium, serving, tab


@pytest.fixture(scope="module")
def site(samples):
    with chromium() as browser, serving(samples) as url:
        yield browser, url


@pytest.fixture
def page(site):
    """Without script, since every page must work so."""
    with tab(*site, java_script_enabled=False) as page:
        yield page


def headings(page):
    return page.locator("th").all_inner_texts()


def test_a_table_opens_on_its_useful_columns_and_others_can_be_chosen(page):
    page.goto("/tables/pages")
    assert headings(page)[:2] == ["title", "url"]
    page.goto("/tables/pull_requests?sort=format")
    assert " ".join(headings(page)) == "repo number title author state merged_by opened_on merged_on format ↑ page_id"
    assert page.locator("table").bounding_box()["width"] < 1600
    page.get_by_text("10 of ").click()
    page.get_by_role("checkbox", name="labels").check()
    page.get_by_label("author", exact=True).uncheck()
    page.get_by_role("button", name="Show these columns").click()
    expect(page.locator("th", has_text="labels")).to_be_visible()
    assert {"author", "format ↑"} & set(headings(page)) == {"format ↑"}


@pytest.mark.parametrize("has_script", [True, False])
def test_headings_stay_in_view_and_a_sort_keeps_its_column_there(site, has_script):
    with tab(*site, java_script_enabled=has_script) as page:
        page.goto("/tables/pr_history?show=*")
        rows, heading = page.get_by_label("Rows", exact=True), page.get_by_role("link", name="commit_count", exact=True)
        heading.scroll_into_view_if_needed()
        left = rows.evaluate("rows => { rows.scrollTop = 500; return rows.scrollLeft }")
        assert left > 0
        assert abs(heading.bounding_box()["y"] - rows.bounding_box()["y"]) < 20
        heading.click()
        expect(page.get_by_role("link", name="commit_count ↑")).to_be_in_viewport()
        assert not has_script or abs(rows.evaluate("rows => rows.scrollLeft") - left) < 30


@pytest.mark.parametrize(
    ("column", "operator", "typed", "condition"),
    [
        ("title", "contains", " THE ", "title ILIKE '%the%'"),
        ("labels", "contains", "DEF", "array_to_string(labels, ',') ILIKE '%def%'"),
        ("labels", "is", "defect", "array_has(labels, 'defect')"),
        ("labels", "is not", "defect", "labels IS NULL OR NOT array_has(labels, 'defect')"),
        ("state", "is not", "merged", "state IS DISTINCT FROM 'merged'"),
        ("number", "is at most", "104", "number <= 104"),
        ("opened_on", "is at least", "2026-01-01", "opened_on >= DATE '2026-01-01'"),
        ("merged_on", "is not NULL", "", "merged_on IS NOT NULL"),
    ],
)
def test_a_typed_filter_gives_the_rows_of_its_sql(page, samples, column, operator, typed, condition):
    page.goto("/tables/pull_requests?sort=number")
    page.locator("[name=column]").select_option(column)
    page.locator("[name=operator]").select_option(label=operator)
    page.get_by_label("Value").fill(typed)
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_title("Remove this filter")).to_contain_text(f"{column} {operator}")
    wanted = [row["number"] for row in samples.sql(f"SELECT number FROM pull_requests WHERE {condition} ORDER BY 1")]
    assert wanted
    assert list(map(int, page.locator("td[data-label=number] .quiet").all_inner_texts())) == wanted[:50]


def test_a_second_label_adds_to_the_first(page, samples):
    [row] = samples.sql("SELECT labels FROM pull_requests WHERE cardinality(labels) > 1 ORDER BY 1 LIMIT 1")
    first, second = row["labels"][:2]
    page.goto("/tables/pull_requests?show=labels")
    for label in (first, second, first):
        page.locator("tbody").get_by_role("link", name=label, exact=True).first.click()
    expect(page.get_by_title("Remove this filter")).to_have_text(
        [f"labels has {first} \xd7", f"labels has {second} \xd7"]
    )


@pytest.mark.parametrize(
    ("path", "field", "typed"),
    [
        ("/pages?q=ferry&since=20260-01-01", "since", "20260-01-01"),
        ("/pages?q=ferry&until=March", "until", "March"),
        ("/pages?q=ferry&page=99", "q", "ferry"),
        ("/pages?host=shop.example&page=0", "host", "shop.example"),
        ("/tables/issues?is.number=twelve", "value", "twelve"),
        ("/tables/pr_facts?contains.title=a&page=99", "contains.title", "a"),
        ("/sql?q=SELECT+1&version=9999", "q", "SELECT 1"),
    ],
)
def test_an_error_keeps_the_form_and_what_was_typed(page, path, field, typed):
    assert page.goto(path).status in (400, 404, 410)
    expect(page.get_by_role("alert")).to_contain_text("Hint")
    expect(page.locator(f"[name='{field}']").last).to_have_value(typed)


def test_a_phone_shows_every_value_of_a_grid(site):
    with tab(*site, viewport={"width": 390, "height": 800}) as page:
        for path in ("/tables/pull_requests", "/sql?q=SELECT url, captured_at FROM pages", "/sql?q=SELECT 1, 2"):
            page.goto(path)
            edges = page.locator("td").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")
            assert 0 < max(edges) <= 390, path


def test_a_chart_is_chosen_without_a_run_and_is_scaled_to_what_it_draws(page):
    sql = "SELECT nullif(n, 51) AS x, CASE WHEN n < 51 THEN 2 ELSE 1000 END AS y FROM generate_series(1, 51) AS t(n)"
    page.goto(f"/sql?q={quote(sql)}")
    expect(page.locator(".chart:visible")).to_have_count(0)
    page.get_by_label("Chart").select_option("bar")
    expect(page.locator(".chart:visible rect").first).to_have_attribute("width", "100.00%")
    page.get_by_label("Chart").select_option("line")
    assert page.locator(".chart:visible text[x='-6']").all_text_contents() == ["0", "1", "2"]


@pytest.mark.parametrize("shape", ["bar", "line"])
@pytest.mark.parametrize("labels", [("DATE '2026-01-01'", "DATE '2026-02-01'"), ("'2026-01'", "NULL")])
def test_a_chart_prints_its_values_and_no_null(page, shape, labels):
    sql = "SELECT * FROM (VALUES ({}, 17, NULL), ({}, 23, 41)) AS t(month, opened, closed)".format(*labels)
    page.goto(f"/sql?chart={shape}&q={quote(sql)}")
    page.emulate_media(media="print")
    chart = page.locator(".chart:visible")
    assert {"2026-01", "17", "\N{EN DASH}", "23", "41"} <= set(chart.inner_text().split())
    assert "NULL" not in chart.text_content()
