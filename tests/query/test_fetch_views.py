"""`latest_pages`, `url_checks`, `link_checks` and `page_changes` against their rules in plain Python."""

import json
import random
from collections import defaultdict
from itertools import pairwise

import pytest

from lake import Lake

SITE = "https://shop.example/"
ADDRESSES = [f"{SITE}{number}" for number in range(150)]
# The first is from before 1970, so its number is negative.
TIMES = ("1969-07-20T20:17:00Z", "2026-01-01T00:00:00Z", "2026-01-01T00:00:00.000001Z")


def load(lake, records):
    lake.move_in("crawl.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    lake.run("ingest", lake.inbox)


def html(title, links=()):
    return f"<title>{title}</title>" + "".join(f'<a href="{link}">More</a>' for link in links) + "</html>"


def random_record(rng):
    record = {"url": rng.choice(ADDRESSES), "captured_at": rng.choice(TIMES)}
    if rng.random() < 0.4:
        links = [rng.choice(ADDRESSES) + rng.choice(("", "#top")), "mailto:otter@example.com", f"{SITE}unvisited"]
        whole = html(rng.randrange(3), links)
        page = {"html": whole} if rng.random() < 0.6 else {"html": whole.removesuffix("</html>"), "is_cut": True}
        return record | page | rng.choice(({}, {"status": 200}, {"status": 200, "method": "GET"}))
    status = rng.choice((204, 301, 302, 302, 304, 308, 404, 405, 410, 429, 501, 999))
    location = rng.choice(ADDRESSES[:8]) + rng.choice(("", "#top")) if rng.random() < 0.9 else None
    return record | {"status": status, "method": rng.choice((None, "GET", "GET", "HEAD", "POST")), "location": location}


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    """A lake of random fetches, and those of each address in order."""
    lake, rng = Lake(tmp_path_factory.mktemp("fetches")), random.Random(24)
    (lake.folder / "titles.toml").write_text('captures = "latest"\n[columns]\ntitle = { css = "title" }')
    lake.run("table", "add", "titles.toml")
    # Several files, so that some fetches differ only in their id.
    for file in range(100):
        lake.move_in(f"{file}.jsonl", "".join(json.dumps(random_record(rng)) + "\n" for _ in range(7)))
    lake.run("ingest", lake.inbox)
    histories = defaultdict(list)
    for fetch in lake.sql("SELECT * FROM fetches ORDER BY seen_at, position, fetch_id"):
        histories[fetch["url"]].append(fetch)
    return lake, histories


def latest_fetches(histories):
    for history in histories.values():
        since_end = []
        for fetch in history:
            if fetch["page_id"]:
                since_end.append(fetch)
            elif fetch["method"] in (None, "GET") and fetch["status"] in (301, 308, 404, 410):
                since_end = []
        yield from ([fetch for fetch in since_end if not fetch["is_cut"]] or since_end)[-1:]


def follow(histories, url):
    for redirects in range(21):
        url = url.partition("#")[0]
        answers = [
            fetch
            for fetch in histories.get(url, [])
            if fetch["method"] in (None, "GET") or (fetch["method"] == "HEAD" and fetch["status"] not in (405, 501))
        ]
        if not answers:
            return url, None, redirects, "not_fetched"
        status, location = answers[-1]["status"], answers[-1]["location"]
        if status not in (301, 302, 308):
            return url, status, redirects, "broken" if (status or 200) >= 400 else "ok"
        if not location:
            return url, status, redirects, "not_fetched"
        url = location
    return None, None, None, "loop"


def test_latest_pages_has_each_address_s_last_page_as_own_tables_do(crawl):
    lake, histories = crawl
    pages = {page["page_id"]: page for page in lake.sql("SELECT * FROM pages")}
    latest = sorted(latest_fetches(histories), key=lambda fetch: fetch["url"])
    assert {fetch["is_cut"] for fetch in latest} == {True, False}
    expected = [pages[fetch["page_id"]] | {"seen_at": fetch["seen_at"]} for fetch in latest]
    rows = lake.sql("SELECT * FROM latest_pages ORDER BY url")
    assert (rows, list(rows[0])) == (expected, list(expected[0]))
    assert {row["page_id"] for row in lake.sql("SELECT page_id FROM titles")} == {row["page_id"] for row in rows}


def test_link_checks_follows_each_link(crawl):
    lake, histories = crawl
    links = lake.sql("SELECT page_id, position, url FROM links WHERE url LIKE 'http%' ORDER BY position")
    expected = [
        (link["page_id"], link["position"], fetch["url"], link["url"], *follow(histories, link["url"]))
        for fetch in sorted(latest_fetches(histories), key=lambda fetch: fetch["url"])
        for link in links
        if link["page_id"] == fetch["page_id"]
    ]
    assert {row[-1] for row in expected} >= {"ok", "broken", "not_fetched"}
    assert [tuple(row.values()) for row in lake.sql("FROM link_checks ORDER BY page_url, position")] == expected


def test_url_checks_follows_each_address(crawl):
    lake, histories = crawl
    rows = lake.sql("FROM url_checks")
    assert len({row["url"] for row in rows}) == len(rows) > 100
    for url, first_status, *end in (row.values() for row in rows):
        assert tuple(end) == tuple(follow(histories, url))
        assert first_status == end[1] if end[2] == 0 else 300 <= first_status < 400


def test_page_changes_compares_successive_whole_pages(crawl):
    lake, histories = crawl
    titles = {page["page_id"]: page["title"] for page in lake.sql("SELECT page_id, title FROM pages")}
    expected = [
        (url, old["page_id"], new["page_id"], old["seen_at"], new["seen_at"])
        for url, history in histories.items()
        for old, new in pairwise(fetch for fetch in history if fetch["page_id"] and not fetch["is_cut"])
        if titles[old["page_id"]] != titles[new["page_id"]]
    ]
    rows = lake.sql("SELECT url, old_page_id, new_page_id, old_seen_at, new_seen_at FROM page_changes")
    assert sorted(tuple(row.values()) for row in rows) == sorted(expected) != []


def test_a_chain_has_at_most_20_redirects_and_fragments_do_not_count(lake):
    links = ("20", "21", "self", "end#a", "picture")
    load(
        lake,
        [
            {"url": SITE, "html": html("Home", links)},
            *({"url": f"{SITE}{left}", "status": 302, "location": str(left - 1)} for left in range(1, 22)),
            {"url": f"{SITE}0", "status": 200},
            {"url": f"{SITE}self", "status": 301, "location": "#top"},
            {"url": f"{SITE}end#b", "status": 404},
            {"url": f"{SITE}picture", "status": 200, "content_type": "image/png"},
            # No answer came, which leaves the one before as the last.
            {"metadata": {"sourceURL": f"{SITE}picture", "statusCode": 0}},
        ],
    )
    rows = lake.sql("SELECT final_url, status, redirects, outcome FROM link_checks ORDER BY position")
    assert [tuple(row.values()) for row in rows] == [
        (f"{SITE}0", 200, 20, "ok"),
        (None, None, None, "loop"),
        (None, None, None, "loop"),
        (f"{SITE}end", 404, 0, "broken"),
        (f"{SITE}picture", 200, 0, "ok"),
    ]


def test_normal_url_spells_an_address_as_the_tables_do(lake):
    typed = "HTTPS://otter:fictional@Shop.Example:443/thé"
    load(lake, [{"url": typed, "html": html("Tea")}])
    assert lake.count(f"fetches WHERE url = normal_url('{typed}') AND url <> '{typed}'") == 1


def test_a_page_at_two_addresses_has_the_url_and_the_host_of_each(lake):
    for host in ("a.example", "b.example"):
        (lake.inbox / host).mkdir()
        lake.move_in(f"{host}/about.html", html("About"))
    lake.run("ingest", lake.inbox)
    assert lake.count("pages") == 1
    rows = lake.sql("SELECT host, url_host(url) AS of_url FROM latest_pages ORDER BY url")
    assert rows == [{"host": host, "of_url": host} for host in ("a.example", "b.example")]


def test_link_checks_holds_the_addresses_in_memory_and_not_the_links(lake):
    def page(number):
        links = [{"text": "More", "url": f"{SITE}{number + step}"} for step in range(150)]
        return {"url": f"{SITE}{number}", "meta": [], "links": links}

    load(lake, map(page, range(2000)))
    query = "SELECT outcome, count(*) AS links, max(page_url) AS last FROM link_checks GROUP BY 1 ORDER BY 1"
    counted = lake.run("sql", "--format", "json", query, env={"PAGELAKE_QUERY_MEMORY_MB": "32"}).stdout
    past_the_end = sum(range(150))
    assert [row["links"] for row in json.loads(counted)] == [past_the_end, 2000 * 150 - past_the_end]
