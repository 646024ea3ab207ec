"""Which queries are refreshed page by page, and that this gives the rows of running them whole."""

import json
from collections import Counter

import pytest

from lake import SAMPLES, Lake
from tools.fiction.corpus import dump_text
from user_tables import add, listed, page

PER_PAGE = (
    "SELECT url, title FROM pages ORDER BY url",
    "SELECT page_id AS id, 1 AS page FROM pages",
    "SELECT 1 AS page, 2 AS page_ FROM pages",
    "SELECT * FROM pr_facts",
    "SELECT * FROM pr_labels",
    "SELECT DISTINCT page_id, host FROM links",
    "SELECT DISTINCT ON (page_id) page_id, url FROM links ORDER BY page_id, position",
    "SELECT count(*) AS n, count(DISTINCT host) AS hosts FROM links GROUP BY page_id HAVING count(*) > 9",
    "SELECT url, rank() OVER (PARTITION BY page_id, host ORDER BY position) AS n FROM links QUALIFY n = 2",
    "SELECT p.url, (SELECT count(*) FROM pr_events e WHERE e.page_id = p.page_id) AS n FROM pages p",
    "SELECT url FROM pages p WHERE NOT EXISTS (SELECT 1 FROM pull_requests r WHERE r.page_id = p.page_id)",
    "SELECT url FROM pages WHERE page_id IN (SELECT page_id FROM pull_requests) OR n_links < 9",
    "SELECT p.url, r.number FROM pull_requests r RIGHT JOIN pages p USING (page_id)",
    "SELECT h.text, r.number FROM headings h FULL JOIN pull_requests r ON r.page_id = h.page_id",
    "SELECT * FROM (SELECT a.*, b.url AS next FROM meta a JOIN pages b ON a.page_id = b.page_id) x WHERE position < 2",
    "SELECT page_id, title FROM pages UNION SELECT page_id, title FROM pull_requests",
    "SELECT title FROM pages UNION ALL SELECT text FROM headings",
    "SELECT page_id FROM pages EXCEPT SELECT page_id FROM pull_requests",
    "SELECT r.number, t.team FROM pull_requests r LEFT JOIN teams t ON t.login = r.author",
    "SELECT number FROM pull_requests WHERE author NOT IN (SELECT login FROM teams)",
    "SELECT url, n FROM pages, generate_series(1, 2) AS s(n)",
    "SELECT * FROM page_log",
    "SELECT id FROM t01 JOIN pull_requests ON id = page_id",
    "SELECT page_id, title::bytea AS b, 1.5::numeric(9, 2) AS d, 0.5::real AS r, captured_at::timestamp AS t, "
    "captured_at, ARRAY[title, NULL] AS texts, ARRAY[n_links] AS numbers, "
    "named_struct('at', captured_at, 'url', url) AS s FROM pages",
    "SELECT * FROM t23",
)
WHOLE = (
    "SELECT count(*) AS n FROM pages",
    "SELECT DISTINCT host FROM pages",
    "SELECT url FROM pages ORDER BY url, page_id LIMIT 3",
    "SELECT page_id, count(*) AS n FROM links GROUP BY ROLLUP (page_id)",
    "SELECT left(page_id, 1) AS digit, count(*) AS n FROM pages GROUP BY 1",
    "SELECT page_id, count(*) OVER (PARTITION BY host) AS n FROM pages",
    "SELECT page_id FROM pages WHERE n_links > (SELECT avg(n_links) FROM pages)",
    "SELECT a.page_id, b.page_id AS other FROM pages a JOIN pages b ON a.url = b.url",
    "SELECT a.page_id FROM pages a JOIN pages b ON a.page_id = b.page_id OR a.url = b.url",
    "SELECT r.page_id, count(*) AS n FROM pages p LEFT JOIN pull_requests r USING (page_id) GROUP BY r.page_id",
    "SELECT t.team, r.number FROM teams t LEFT JOIN pull_requests r ON t.login = r.author",
    "SELECT login FROM teams WHERE login IN (SELECT author FROM pull_requests)",
    "SELECT page_id FROM pages UNION ALL SELECT 'none'",
    "SELECT title FROM pages UNION SELECT title FROM pull_requests",
    "SELECT url FROM pages WHERE url NOT IN (SELECT url FROM pull_requests)",
    "SELECT page_id, url FROM latest_pages",
    "SELECT page_id FROM pages WHERE captured_at < now()",
    "WITH top AS (SELECT page_id FROM pages ORDER BY page_id LIMIT 9) SELECT page_id FROM pages "
    "WHERE page_id IN (SELECT a.page_id FROM top a JOIN top b USING (page_id))",
)
QUERIES = {f"t{number:02}": query for number, query in enumerate(PER_PAGE + WHOLE)}


def results(lake, queries):
    """The rows of several queries, from one command."""
    script = "; ".join(f"{query}; SELECT 'end' AS end_of_result" for query in queries)
    output = lake.run("sql", "--format", "ndjson", script).stdout.split('{"end_of_result":"end"}\n')
    return [Counter(json.dumps(json.loads(line)) for line in rows.splitlines()) for rows in output[:-1]]


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """A lake whose tables were added before new pages, recaptures and a `forget`."""
    lake = Lake(tmp_path_factory.mktemp("per_page"))
    lake.run("ingest", SAMPLES, "--include", "*-earlier.*", "--include", "moon-ferry-10*")
    add(lake, "teams.csv", "login,team\nsample-otter,river\nsample-newt,pond\nnobody,none\n")
    for name, query in QUERIES.items():
        add(lake, f"{name}.sql", query)
    forgotten = "source LIKE '%/paper-kite-104.txt' OR source LIKE '%/moon-ferry-108.html'"
    for command in [("ingest", SAMPLES), ("forget", "--where", forgotten)]:
        # After a failure the next refresh would be whole, and so hide the fault.
        assert "is failing" not in lake.run(*command).stderr
    return lake


def test_only_queries_whose_rows_each_depend_on_one_page_are_per_page(changed):
    tables = listed(changed)
    assert [query for name, query in QUERIES.items() if tables[name]["refresh"] == "per_page"] == list(PER_PAGE)


def test_each_table_has_the_rows_of_its_query(changed):
    stored, computed = (
        results(changed, (f"SELECT * FROM {name}" for name in QUERIES)),
        results(changed, QUERIES.values()),
    )
    assert all(computed)
    assert [query for query, a, b in zip(QUERIES.values(), stored, computed, strict=True) if a != b] == []


def inodes(lake, table):
    return {file.stat().st_ino for file in lake.files(table)}


@pytest.mark.parametrize("columns", ["page_id, title", "title"])
def test_a_page_that_comes_or_goes_leaves_the_files_of_other_pages_alone(lake, columns):
    add(lake, "titles.sql", f"SELECT {columns} FROM pull_requests")
    seen = []
    for name, text in [("a", dump_text(0)), ("b", dump_text(1)), ("c", dump_text(1, recapture=1))]:
        lake.move_in(f"{name}.txt", text)
        lake.run("ingest", lake.inbox)
        seen.append(inodes(lake, "titles"))
    first, second, recaptured = seen
    assert first < second
    assert second & recaptured == first
    assert sum("(take 1)" in row["title"] for row in lake.sql("SELECT title FROM titles")) == 1
    assert lake.count("titles") == 2


def test_pages_leave_a_table_of_many_segments_in_packs(lake):
    lines = (json.dumps({"url": f"https://shop.example/{n}", "html": page(n, f"Page {n}")}) for n in range(7000))
    lake.move_in("crawl.jsonl", "\n".join(lines) + "\n")
    lake.run("ingest", lake.inbox)
    queries = {"twice": "SELECT title FROM pages UNION ALL SELECT url FROM pages", "ids": "SELECT page_id FROM pages"}
    queries["ranked"] = (
        "SELECT n, rank() OVER (PARTITION BY n, page_id ORDER BY url) AS r FROM pages, generate_series(1, 9) s(n)"
    )
    for name, query in queries.items():
        add(lake, f"{name}.sql", query)
    assert len(lake.files("ranked")) == 4, "each page's rows are in one segment"
    before = len(lake.files("twice"))
    lake.run("compact")
    assert len(lake.files("twice")) < before
    lake.run("forget", "--where", "title LIKE '%77'")
    assert results(lake, (f"SELECT * FROM {name}" for name in queries)) == results(lake, queries.values())
    assert lake.count("ids") == 6930
