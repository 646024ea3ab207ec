"""What `search()` matches, how it ranks, and how it works with the rest of SQL."""

import json
import re

import pytest

from lake import REPOSITORY, SAMPLES, Lake
from postgres_server import serving, value
from searching import call, found, html, load
from tools.fiction.corpus import dump_text
from user_tables import add

FILLER = "<p>The shop on the corner opens early in the morning, and it closes when the last customer has left.</p>"
PAGES = {
    "kettle": html("<p>Our red kettles don’t whistle. They said so in the café.</p>", "Kettles"),
    "floor": html("<p>Der Parkett&shy;leger baut Häuser in der Straße, und er kommt am Morgen.</p>", lang="de"),
    "pots": html(
        "<p>A kettle that is red, and an AI e-mail about C++.</p><p hidden>invisible</p><script>code()</script>"
    ),
    "tokyo": html("<p>私は東京都に住んでいます。iPhoneを使います。</p>", lang="ja"),
    "beijing": html("<p>北京的天气很好。京。都</p>", lang="zh"),
    "about": html(
        "<nav><a href=/a>Prix</a><a href=/b>Emplois</a></nav>",
        "Élèves",
        "fr",
        '<meta name=description content="Des chevaux bleus">',
    ),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("search"))
    load(lake, PAGES)
    return lake


def test_whole_words_match_however_they_are_spelled(shop):
    expected = {
        "KETTLE": "kettle pots",
        "ai": "pots",
        "don't": "kettle",
        "cafe": "kettle",
        "parkettleger strasse haus": "floor",
        "l'eleve": "about",
        "cheval": "about",
        "emplois": "about",
        "東京": "tokyo",
        "京都": "tokyo",
        "北京 天气": "beijing",
        "iphone": "tokyo",
        "e-mail c++": "pots",
        '"red kettle"': "kettle",
        'kettle -"red kettle"': "pots",
        "kettle -whistling": "pots",
        "-kettle -東 -北": "about floor",
        "kettle whistle parkettleger": "",
        "invisible": "",
        "code": "",
        "": "",
        "\"(*) - \\ % '": "",
    }
    hits = " UNION ALL ".join(f"SELECT {at} AS at, url FROM {call(text)}" for at, text in enumerate(expected))
    rows = shop.sql(f"{hits} ORDER BY url")
    paths = [" ".join(row["url"].rpartition("/")[2] for row in rows if row["at"] == at) for at in range(len(expected))]
    assert dict(zip(expected, paths, strict=True)) == expected
    assert sorted(found(shop, "whistle 北京天气 unheard", "any")) == ["beijing", "kettle"]


def test_a_word_counts_most_in_the_title_and_least_in_a_menu(lake):
    def page(title="Shop", heading="Shop", text="shop", menu="Shop"):
        article = f"<article><h2>{heading}</h2>{FILLER}<p>This is about the {text} and its owner.</p>{FILLER}</article>"
        return html(f"<nav><a href=/>{menu}</a> <a href=/a>About</a></nav>{article}", title)

    load(lake, {place: page(**{place: "Teapot"}) for place in ("menu", "text", "title", "heading")} | {"none": page()})
    assert found(lake, "teapot") == ["title", "heading", "text", "menu"]


def test_snippets_show_and_mark_the_match(shop):
    rows = shop.sql("SELECT * FROM search('kettle cheval', 'any', '<', '>') ORDER BY url")
    assert list(rows[0]) == ["page_id", "url", "title", "score", "snippet"]
    assert [(row["title"], row["snippet"]) for row in rows] == [
        ("Élèves", "Des <chevaux> bleus"),
        ("Kettles", "Our red <kettles> don’t whistle. They said so in the café."),
        (None, "A <kettle> that is red, and an AI e-mail about C++."),
    ]


def test_a_text_dump_has_its_title_description_and_link_texts(lake):
    lake.run("ingest", SAMPLES)
    lake.move_in("dump.txt", dump_text(900, 0, 0))
    lake.run("ingest", lake.inbox)
    texts = lake.sql(
        """SELECT p.page_id, r.title, p.description, max(l.text) FILTER (WHERE l.text ~ '^[a-z]+$') AS link
        FROM pages p JOIN pull_requests r USING (page_id) JOIN links l USING (page_id)
        WHERE p.format IN ('table', 'plain') AND p.page_id IN (SELECT page_id FROM latest_pages)
        GROUP BY 1, 2, 3 ORDER BY 1 LIMIT 12"""
    )
    assert len(texts) == 12
    for page_id, *each in (row.values() for row in texts):
        hits = (
            f"SELECT snippet FROM {call(text, 'all', '<', '>')} WHERE page_id = '{page_id}'" for text in each if text
        )
        snippets = [row["snippet"] for row in lake.sql(" UNION ALL ".join(hits))]
        assert len(snippets) == len(list(filter(None, each))), each
        assert any("<" in snippet for snippet in snippets)


def test_it_covers_latest_pages_and_those_without_an_address(lake):
    def record(path, day, **rest):
        return json.dumps({"url": f"https://shop.example/{path}", "captured_at": f"2026-01-0{day}T00:00:00Z", **rest})

    records = [
        record("changed", 1, html=html("teapot older")),
        record("changed", 2, html=html("teapot newer")),
        record("gone", 1, html=html("teapot")),
        record("gone", 2, status=404),
        record("failing", 1, html=html("teapot")),
        record("failing", 2, status=500),
    ]
    lake.move_in("crawl.jsonl", "\n".join(records) + "\n")
    lake.move_in("saved.html", html("teapot at home"))
    lake.run("ingest", lake.inbox)
    assert set(found(lake, "teapot")) == {"changed", "failing", None}
    assert (found(lake, "older"), found(lake, "newer")) == ([], ["changed"])


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM {} ORDER BY score DESC, page_id LIMIT 2 OFFSET 1",
        "SELECT url FROM {} WHERE title IS NULL AND url NOT LIKE '%pots' ORDER BY score DESC, page_id LIMIT 1",
        "SELECT url FROM {} WHERE snippet LIKE '%Parkett%' ORDER BY score DESC LIMIT 1",
        "SELECT url FROM {} ORDER BY score LIMIT 2",
        "SELECT url, -score AS score FROM {} ORDER BY score DESC LIMIT 2",
        "SELECT url FROM {} ORDER BY page_id LIMIT 2",
        "SELECT url FROM {} WHERE score < (SELECT max(score) FROM {}) ORDER BY score DESC LIMIT 1",
        "SELECT url FROM {} JOIN page_content USING (page_id) WHERE lang = 'en' ORDER BY score DESC LIMIT 1",
        "SELECT count(*) FROM (SELECT * FROM {} ORDER BY score DESC LIMIT 2) WHERE url LIKE '%pots'",
    ],
)
def test_conditions_and_limits_give_what_they_would_on_a_table(shop, query):
    search = call("kettle whistle haus 東京", "any")
    on_table = shop.sql(f"CREATE TABLE hits AS SELECT * FROM {search}; {query.replace('{}', 'hits')}")
    assert on_table
    assert shop.sql(query.replace("{}", search)) == on_table


def test_many_hits_come_once_each_and_best_first(lake):
    load(lake, {number: html("teapot " * (1 + number % 7) + "and a cup") for number in range(300)})
    rows = lake.sql("SELECT url, score, snippet FROM search('teapot')")
    assert len({row["url"] for row in rows}) == len(rows) == 300
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    assert all(row["snippet"].count("teapot") == 1 + int(row["url"].rpartition("/")[2]) % 7 for row in rows)


def test_two_searches_in_one_query_stay_apart(shop):
    counts = "SELECT (SELECT count(*) FROM search('kettle')) AS a, (SELECT count(*) FROM search('ai')) AS b"
    assert shop.sql(counts) == [{"a": 2, "b": 1}]
    assert shop.sql("SELECT count(search.url) AS n FROM SEARCH(upper('ket' || 'tle'))") == [{"n": 2}]
    assert shop.sql("SELECT * FROM search(NULL)") == []


def test_the_documented_queries_run(shop):
    text = (REPOSITORY / "docs/search.md").read_text()
    [joined], [plain] = re.findall(r"```sql\n(.*?)```", text, re.DOTALL), re.findall(r'pagelake sql "(.*)"', text)
    assert len(shop.sql(joined)) == 2
    assert len(shop.sql(plain.replace("copper", "red"))) == 2


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * FROM pages p, search(p.title)", "only constants"),
        ('SELECT * FROM search("kettle")', "single quotes"),
        ("SELECT * FROM search('a', 'some')", "'all' or 'any'"),
        ("SELECT search('a')", "FROM search("),
        ("SELECT * FROM search()", "one, two or four"),
        ("SELECT * FROM search(repeat('a ', 1001))", "at most 1000 words"),
    ],
)
def test_a_wrong_call_says_what_to_write(shop, query, message):
    assert message in shop.run("sql", query, status=1).stderr


def test_a_view_a_prepared_statement_and_a_table_follow_the_lake(lake):
    load(lake, {"first": html("a teapot"), "other": html("a cup")})
    (lake.folder / "views").mkdir()
    (lake.folder / "views/teapots.sql").write_text("SELECT * FROM search('teapot')")
    add(lake, "scored.sql", "SELECT p.page_id, t.score FROM pages p JOIN search('teapot') t USING (page_id)")
    with serving(lake) as server, server.connect() as connection:
        for count in (1, 2):
            assert value(connection, "SELECT count(*) FROM teapots", prepare=True) == count
            assert value(connection, "SELECT count(*) FROM search(%s)", ["teapots"], prepare=True) == count
            kept, current = (
                lake.sql(f"SELECT page_id, score FROM {name} ORDER BY 1") for name in ("scored", "teapots")
            )
            assert kept == current
            load(lake, {f"more-{count}": html("one more teapot")})
