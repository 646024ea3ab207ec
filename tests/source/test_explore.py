"""`explore` shows and saves pages, and is polite and careful in fetching them."""

import gzip
import json
import os
import subprocess
import zipfile
import zlib
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from lake import SAMPLES, Lake, wait_for
from web_site import Answer, running_site

PAGE = Answer(b"""<!doctype html><html><head><title>Tea &amp; tides</title>
<meta name="description" content="When to brew">
<meta property="og:title" content="Tea for sharing"><meta name="twitter:card" content="summary">
<link rel="stylesheet" href="/style.css"></head>
<body><img src="/cup.png"><p>See <a href="/next?a=1&amp;b=2">the next page</a></p></body></html>""")


@pytest.fixture(autouse=True)
def _without_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def site():
    with running_site() as site:
        yield site


def explore(lake, *args, status=0, env=None):
    return lake.run("explore", *args, status=status, env={"PAGELAKE_EXPLORE_DELAY_MS": "0"} | (env or {}))


def explore_json(lake, *args, **how):
    return [json.loads(line) for line in explore(lake, "--format", "json", *args, **how).stdout.splitlines()]


def redirect(target):
    return Answer(status=302, headers={"Location": target})


def robots(rules):
    return Answer(rules.encode(), headers={"Content-Type": "text/plain"})


def gaps(requests):
    return [later.time - earlier.time for earlier, later in pairwise(requests)]


def loaded_fetches(lake, columns):
    lake.run("ingest")
    return [
        tuple(row.values()) for row in lake.sql(f"SELECT {columns} FROM fetches ORDER BY seen_at, position, fetch_id")
    ]


def test_text_shows_a_pages_tags_and_links(lake, site):
    url = site.add("/tea", PAGE)
    lines = {" ".join(line.split()) for line in explore(lake, url).stdout.splitlines()}
    assert lines >= {
        f"URL: {url}",
        "Title: Tea & tides",
        "Description: When to brew",
        "Open Graph title: Tea for sharing",
        "X card: summary",
        "og:title Tea for sharing",
        f"the next page {url.removesuffix('/tea')}/next?a=1&b=2",
    }


def test_json_shows_a_pages_tags_and_links(lake, site):
    url = site.add("/tea", PAGE)
    [page] = explore_json(lake, url)
    assert (page["url"], page["title"]) == (url, "Tea & tides")
    assert ("og:title", "Tea for sharing") in [(meta["key"], meta["value"]) for meta in page["meta"]]
    assert [(link["text"], link["url"]) for link in page["links"]] == [
        ("the next page", url.replace("/tea", "/next?a=1&b=2"))
    ]


def test_files_are_shown_as_text_and_as_json(lake):
    (lake.folder / "tea.html").write_bytes(PAGE.body)
    files = ("tea.html", SAMPLES / "almanac-kettles.txt")
    titles = ["Tea & tides", "Why kettles sing | The Pretend Almanac"]
    lines = explore(lake, *files).stdout.splitlines()
    assert [line.removeprefix("Title:").strip() for line in lines if line.startswith("Title:")] == titles
    assert [page["title"] for page in explore_json(lake, *files)] == titles


def test_a_saved_page_keeps_its_url_its_time_and_all_that_the_html_shows(lake, site):
    # With a base, relative links do not depend on where the page came from.
    html = (SAMPLES / "moon-ferry-119.html").read_bytes()
    html = html.replace(b"<head>", b'<head><base href="https://github.com/fictional-labs/moon-ferry/pull/119">', 1)
    url = site.add("/saved", Answer(html))
    started = datetime.now(UTC).replace(microsecond=0)
    explore(lake, url, "--save", "inbox")
    ended = datetime.now(UTC)
    [saved] = lake.inbox.iterdir()
    os.utime(saved, (0, 0))
    lake.run("ingest")
    [page] = lake.sql("SELECT url, captured_at FROM pages")
    assert page["url"] == url
    assert started <= datetime.fromisoformat(page["captured_at"]) <= ended

    direct = Lake(lake.folder / "direct")
    (direct.inbox / "page.html").write_bytes(html)
    direct.run("ingest")
    for table in ("meta", "links"):
        query = f"SELECT * EXCEPT (page_id) FROM {table} ORDER BY position"
        assert lake.sql(query) == direct.sql(query) != []


def warc(url, content_type, body, record_headers=""):
    block = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nSet-Cookie: id=fict10nal\r\n\r\n".encode() + body
    head = f"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2026-01-31T09:30:00Z\r\n"
    return f"{head}{record_headers}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"


XHTML = b'<html><head><script src="a.js"/><title>Tides</title></head><body><a href="b">B</a></body></html>'
HEADLESS = {
    "html": "<a href=b>B</a>",
    "metadata": {"title": "Tides", "og:type": "a", "sourceURL": "https://a.example/"},
}
INPUTS = {
    "xhtml.warc": warc("https://a.example/", "application/xhtml+xml", XHTML),
    "cut.warc": warc("https://a.example/", "text/html", b"<a href=b>B</a>", "WARC-Truncated: length\r\n"),
    "koi8.warc": warc("https://a.example/", "text/html; charset=koi8-r", "<a href=?q=чай>B</a>".encode("koi8-r")),
    "archived.warc": warc("https://web.archive.org/web/20190506070809/https://a.example/", "text/html", b"<a href=b>B"),
    "firecrawl.json": json.dumps(HEADLESS).encode(),
    "listing.json": b'{"url": "https://a.example/", "links": ["b"]}',
    "dump.txt": (SAMPLES / "almanac-kettles.txt").read_bytes(),
    "mirror.zip": b"<a href=../b.example/index.html>B</a>",
}


@pytest.mark.parametrize("name", INPUTS)
def test_a_saved_file_gives_the_same_rows_under_the_same_id(lake, name):
    direct = Lake(lake.folder / "direct")
    path = direct.inbox / name
    if name.endswith(".zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a.example/tides.html", INPUTS[name])
    else:
        path.write_bytes(INPUTS[name])
    explore(lake, path, "--save", "inbox")
    for each in (lake, direct):
        each.run("ingest")
    assert lake.count("links") > 0
    for rows in (
        "* EXCEPT (source, ingested_at, modified_at) FROM pages",
        "* FROM page_html",
        "* FROM links",
        "* FROM meta",
        "* EXCEPT (fetch_id, seen_at, source) FROM fetches",
    ):
        assert lake.sql(f"SELECT {rows}") == direct.sql(f"SELECT {rows}")


def test_a_fetched_page_that_is_xhtml_or_cut_is_so_after_saving(lake, site):
    xhtml = site.add("/a", Answer(XHTML, headers={"Content-Type": "application/xhtml+xml"}))
    cut = site.add("/b", Answer(gzip.compress(b"<title>Cut</title><p>High")[:-8], headers={"Content-Encoding": "gzip"}))
    explore(lake, xhtml, cut, "--save", "inbox")
    (lake.inbox / "listed.json").write_text(explore(lake, cut, "--format", "json").stdout)
    lake.run("ingest")
    pages = lake.sql("SELECT title, is_complete FROM pages ORDER BY url")
    assert [tuple(page.values()) for page in pages] == [("Tides", True), ("Cut", False), ("Cut", False)]


def test_every_response_is_saved_as_a_fetch_in_its_order(lake, site):
    base = site.add("")
    site.add("/a", Answer(status=301, headers={"Location": "b#top"}))
    site.add("/b", Answer(status=503, headers={"Retry-After": "0"}), redirect("/tea"))
    site.add("/tea", Answer(PAGE.body, headers={"X-Robots-Tag": "noindex"}))
    site.add("/gone", Answer(PAGE.body, 410))
    site.add("/tea.pdf", Answer(b"%PDF", headers={"Content-Type": "application/pdf"}))
    site.add("/blank", Answer(status=204))
    urls = [base + path for path in ("/a", "/gone", "/tea.pdf", "/blank")]
    result = explore(lake, *urls, "--save", "inbox", status=3)
    assert result.stderr.count("error: ") == 3
    assert sorted(lake.folder / name for name in result.stdout.split()) == sorted(lake.inbox.iterdir())
    columns = "url, method, status, location, media_type, headers ->> 'x-robots-tag' AS tag, page_id IS NOT NULL"
    assert loaded_fetches(lake, columns) == [
        (f"{base}/a", "GET", 301, f"{base}/b#top", "text/html", None, False),
        (f"{base}/b", "GET", 503, None, "text/html", None, False),
        (f"{base}/b", "GET", 302, f"{base}/tea", "text/html", None, False),
        (f"{base}/tea", "GET", 200, None, "text/html", "noindex", True),
        (f"{base}/gone", "GET", 410, None, "text/html", None, False),
        (f"{base}/tea.pdf", "GET", 200, None, "application/pdf", None, False),
        (f"{base}/blank", "GET", 204, None, "text/html", None, False),
    ]


def test_responses_from_one_address_within_a_second_keep_their_order(lake, site):
    url = site.add("/loop", *(redirect(f"/loop#{hop}") for hop in range(11)))
    explore(lake, url, "--save", "inbox", status=1)
    assert loaded_fetches(lake, "location") == [(f"{url}#{hop}",) for hop in range(11)]


def test_a_files_fetches_without_a_page_are_saved(lake):
    direct = Lake(lake.folder / "direct")
    moved = warc("https://a.example/old", "text/html\r\nLocation: new", b"<p>Moved").replace(b"200 OK", b"301 OK")
    (direct.inbox / "crawl.warc").write_bytes(moved + warc("https://a.example/a.png", "image/png", b"\x89PNG"))
    records = [
        {"url": "https://a.example/gone", "status": 404, "html": "<html>Gone</html>"},
        {"url": "https://a.example/form", "status": 200, "method": "POST", "html": "<html>Thanks</html>"},
        {"url": "https://a.example/list", "status": 200, "headers": {"X-Robots-Tag": "none"}, "links": ["b"]},
    ]
    (direct.inbox / "items.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    explore(lake, *direct.inbox.iterdir(), "--save", "inbox")
    columns = "url, captured_at, method, status, media_type, location, headers, page_id IS NULL"
    saved = sorted(loaded_fetches(lake, columns))
    assert saved == sorted(loaded_fetches(direct, columns))
    assert [fetch[3] for fetch in saved] == [200, 200, 404, 200, 301]


SECRET = "fict10nal"


@pytest.mark.parametrize(
    "target",
    [
        f"http://heron:{SECRET}@HOST/tea",
        f"//heron:{SECRET}@HOST/tea",
        f"http://heron:{SECRET}/@HOST/",
        f"/tea?password={SECRET}",
    ],
)
def test_a_saved_redirect_has_no_secret(lake, site, target):
    host = site.add("").removeprefix("http://")
    secrets = dict.fromkeys(("Set-Cookie", "X-CSRF-Token", "WWW-Authenticate"), SECRET)
    site.add(
        "/away", Answer(status=302, headers={"Location": target.replace("HOST", host), "Vary": "Accept"} | secrets)
    )
    explore(lake, f"http://heron:{SECRET}@{host}/away", "--save", "inbox", status=1)
    assert [text for text in (path.read_text() for path in lake.inbox.iterdir()) if SECRET in text] == []
    assert loaded_fetches(lake, "status, headers ->> 'vary'")[0] == (302, "Accept")


def test_no_message_has_the_password_of_an_address(lake, site):
    base = site.add("").replace("//", f"//heron:{SECRET}@")
    site.add("/robots.txt", robots("User-agent: *\nDisallow: /private"))
    site.add("/empty", Answer(b" "))
    site.add("/ftp", redirect(base.replace("http", "ftp")))
    site.add("/malformed", redirect(base.replace("@", "/@")))
    mistyped = [base.replace("http", "ftp"), base.replace("@", "#@"), f"{base}/a b", base.removeprefix("http://")]
    targets = [
        f"{base}/{path}" for path in ("gone", f"private?password={SECRET}", "empty", "ftp", "malformed")
    ] + mistyped
    (lake.folder / "urls.txt").write_text("\n".join(targets))
    for args in (targets, ["urls.txt"]):
        errors = explore(lake, *args, status=1).stderr
        assert errors.count("127.0.0.1") >= errors.count("error: ") == len(targets)
        assert SECRET not in errors


@pytest.mark.parametrize("output", ["text", "json"])
def test_no_password_or_cookie_is_shown_or_saved(lake, site, output):
    url, link = f"https://heron:{SECRET}@a.example/", f"ftp://heron:{SECRET}@b.example/"
    html = f'<meta name="csrf-token" content="{SECRET}"><a href="next">Next</a><a href="{link}">Files</a>'
    files = {
        "crawl.warc": warc(url, "text/html", html.encode()),
        "headers.json": json.dumps({"url": "https://a.example/", "links": ["next"], "headers": {"Cookie": SECRET}}),
        "listing.json": json.dumps({"url": url, "links": ["next", link]}),
        "wrapper.json": json.dumps({"url": url, "html": html, "headers": {"Authorization": SECRET}}),
        "dump.txt": f"| og:type | website |\n| Files | {link} |\n",
    }
    for name, content in files.items():
        (lake.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    fetched = site.add("/tea", Answer(html.encode(), headers={"Set-Cookie": SECRET})).replace(
        "//", f"//heron:{SECRET}@"
    )
    result = explore(lake, fetched, *files, "--format", output, "--save", "inbox")
    saved = [path.name + path.read_text() for path in lake.inbox.iterdir()]
    assert len(saved) == len(files) + 1
    assert "b.example" in result.stdout
    assert [text for text in (result.stdout, result.stderr, *saved) if SECRET in text] == []


@pytest.mark.parametrize(
    ("wrapper", "args"), [((), ("urls.txt",)), (("sh", "-c", 'cat urls.txt | "$@"', "sh"), ())], ids=["file", "pipe"]
)
def test_a_list_is_fetched_past_a_failure(tmp_path, site, wrapper, args):
    first, gone, last = site.add("/a", PAGE), site.add("/gone", Answer(status=404)), site.add("/b", PAGE)
    (tmp_path / "urls.txt").write_text(f"# To read\n{first}\n\n{gone}\r\n{last}\n")
    assert [page["url"] for page in explore_json(Lake(tmp_path, wrapper), *args, status=3)] == [first, last]
    assert site.paths == ["/robots.txt", "/a", "/gone", "/b"]


def test_every_request_says_who_asks(lake, site):
    explore(lake, site.add("/tea", PAGE))
    version = lake.run("--version").stdout.split()[1]
    assert {request.user_agent.split()[0] for request in site.requests} == {f"pagelake/{version}"}


def test_without_robots_txt_the_page_is_fetched_and_nothing_that_it_links(lake, site):
    explore(lake, site.add("/tea", PAGE))
    assert site.paths == ["/robots.txt", "/tea"]


@pytest.mark.parametrize("agent", ["*", "pagelake"])
def test_robots_txt_is_obeyed(lake, site, agent):
    site.add("/robots.txt", robots(f"User-agent: {agent}\nDisallow: /private\n"))
    assert "robots.txt" in explore(lake, site.add("/private/tea", PAGE), site.add("/tea", PAGE), status=3).stderr
    assert site.paths == ["/robots.txt", "/tea"]


@pytest.mark.parametrize("rule", ["/a?b=https://c", "/a?b=https%3A%2F%2Fc", "/*https://c"])
def test_a_rule_blocks_a_query_however_it_is_escaped(lake, site, rule):
    site.add("/robots.txt", robots(f"User-agent: *\nDisallow: {rule}"))
    explore(lake, *(site.add(f"/a?b={value}", PAGE) for value in ("https://c", "https%3a%2F%2Fc", "d")), status=3)
    assert site.paths == ["/robots.txt", "/a?b=d"]


@pytest.mark.parametrize(("coding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_page_and_robots_txt_are_decoded(lake, site, coding, compress):
    headers = {"Content-Encoding": coding}
    site.add("/robots.txt", Answer(compress(b"User-agent: *\nDisallow: /%7eprivate # why\n"), headers=headers))
    urls = [site.add(path, Answer(compress(PAGE.body), headers=headers)) for path in ("/~private", "/tea")]
    assert [page["title"] for page in explore_json(lake, *urls, status=3)] == ["Tea & tides"]
    assert site.paths == ["/robots.txt", "/tea"]


def test_a_body_that_cannot_be_decoded_is_not_saved(lake, site):
    url = site.add("/tea", Answer(bytes(range(256)), headers={"Content-Encoding": "gzip"}))
    assert "damaged" in explore(lake, url, "--save", "inbox", status=1).stderr
    assert loaded_fetches(lake, "status, page_id") == [(200, None)]


def test_behind_a_proxy_only_the_proxy_is_asked(lake, site):
    proxy = {"http_proxy": site.add("")}
    site.add("http://tea.invalid/", PAGE)
    site.add("http://tea.invalid/away", redirect(site.add("/private", PAGE)))
    assert [page["url"] for page in explore_json(lake, "http://tea.invalid/", env=proxy)] == ["http://tea.invalid/"]
    assert site.paths == ["http://tea.invalid/robots.txt", "http://tea.invalid/"]
    assert "private address" in explore(lake, "http://tea.invalid/away", env=proxy, status=1).stderr


def test_a_proxy_that_is_misspelt_is_not_passed_over(lake, site):
    assert "HTTP_PROXY" in explore(lake, site.add("/tea", PAGE), env={"HTTP_PROXY": "http://[a"}, status=1).stderr
    assert site.paths == []


def test_a_failing_robots_txt_allows_nothing(lake, site):
    site.add("/robots.txt", Answer(status=500))
    assert "robots.txt" in explore(lake, site.add("/tea", PAGE), status=1).stderr
    assert site.paths == ["/robots.txt"]


def test_a_redirects_target_has_its_own_robots_txt(lake, site):
    with running_site() as other:
        other.add("/robots.txt", robots("User-agent: *\nDisallow: /\n"))
        assert "robots.txt" in explore(lake, site.add("/away", redirect(other.add("/tea", PAGE))), status=1).stderr
    assert other.paths == ["/robots.txt"]


def test_a_redirected_page_has_its_final_url(lake, site):
    url = site.add("/tea", PAGE)
    assert [page["url"] for page in explore_json(lake, site.add("/old", redirect("/tea")))] == [url]


def test_requests_to_one_host_keep_the_delay(lake, site):
    explore(lake, site.add("/a", PAGE), site.add("/b", redirect("/a")), env={"PAGELAKE_EXPLORE_DELAY_MS": "300"})
    assert site.paths == ["/robots.txt", "/a", "/b", "/a"]
    assert min(gaps(site.requests)) >= 0.3


def test_crawl_delay_is_kept(lake, site):
    site.add("/robots.txt", robots("User-agent: *\nCrawl-delay: 0.3"))
    explore(lake, site.add("/a", PAGE), site.add("/b", PAGE))
    assert min(gaps(site.requests)) >= 0.3


def test_a_long_crawl_delay_gives_the_first_page_and_is_waited_out_before_the_next(lake, site):
    site.add("/robots.txt", robots("User-agent: *\nCrawl-delay: 600"))
    log = lake.folder / "log"
    urls = site.add("/a", PAGE), site.add("/b", PAGE)
    with log.open("w") as errors, lake.start("explore", *urls, stdout=subprocess.PIPE, stderr=errors) as process:
        assert "waiting" in wait_for(log.read_text, "a notice of the wait")
        assert process.poll() is None
        assert process.stdout.readline().split() == ["URL:", urls[0]]
    assert site.paths == ["/robots.txt", "/a"]


def test_a_long_retry_after_ends_the_requests_to_a_host(lake, site):
    busy = site.add("/a", Answer(status=429, headers={"Retry-After": "600"}))
    assert explore(lake, busy, site.add("/b", PAGE), status=1).stderr.count("asks for a wait") == 2
    assert site.paths == ["/robots.txt", "/a"]


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_waited_out(lake, site, status):
    url = site.add("/tea", Answer(status=status, headers={"Retry-After": "1"}), PAGE)
    assert "Tea & tides" in explore(lake, url).stdout
    assert site.paths == ["/robots.txt", "/tea", "/tea"]
    assert gaps(site.requests)[-1] >= 1


def test_a_stalled_answer_times_out(lake, site):
    url = site.add("/tea", Answer(stalls=True))
    assert "timed out" in explore(lake, url, status=1, env={"PAGELAKE_EXPLORE_TIMEOUT_SECONDS": "1"}).stderr


def test_a_redirect_loop_ends(lake, site):
    assert "more than 10 redirects" in explore(lake, site.add("/loop", redirect("/loop")), status=1).stderr
    assert site.paths.count("/loop") == 11


def test_a_page_past_the_size_limit_is_not_saved(lake, site):
    url = site.add("/big", Answer(PAGE.body + b" " * (2 << 20)))
    assert "page_mb" in explore(lake, url, "--save", "inbox", status=1, env={"PAGELAKE_LIMITS_PAGE_MB": "1"}).stderr
    assert loaded_fetches(lake, "status, page_id") == [(200, None)]


def test_the_headers_charset_beats_the_pages_and_outlasts_saving(lake, site):
    body = '<!doctype html><meta charset="windows-1252"><title>Чайник</title><a href="/">Дом</a>'.encode("koi8-r")
    url = site.add("/tea", Answer(body, headers={"Content-Type": "text/html; charset=KOI8-R"}))
    assert [page["title"] for page in explore_json(lake, url, "--save", "inbox")] == ["Чайник"]
    lake.run("ingest")
    assert lake.sql("SELECT title FROM pages") == [{"title": "Чайник"}]


@pytest.mark.parametrize("is_redirected", [False, True], ids=["named", "redirected"])
@pytest.mark.parametrize("scheme", ["ftp", "file"])
def test_other_schemes_are_refused(lake, site, scheme, is_redirected):
    file = lake.folder / "tea.html"
    file.write_bytes(PAGE.body)
    url = file.as_uri() if scheme == "file" else site.add("/tea", PAGE).replace("http", "ftp")
    result = explore(lake, site.add("/away", redirect(url)) if is_redirected else url, status=1)
    assert "not an http or https address" in result.stderr
    assert result.stdout == ""


def test_what_is_not_html_is_refused(lake, site):
    url = site.add("/tea.pdf", Answer(PAGE.body, headers={"Content-Type": "application/pdf"}))
    assert "application/pdf, not HTML" in explore(lake, url, status=1).stderr


@pytest.mark.parametrize("output", ["text", "json"])
def test_escape_codes_do_not_reach_the_output(lake, site, output):
    codes = "\x1b[31m&#27;]0;x\x07\x9b2J\x7f"
    html = f'<title>Red{codes}</title><meta name="k{codes}" content="v{codes}"><a href="/{codes}">Go{codes}</a>'
    url = site.add("/tea", Answer(html.encode(), headers={"Content-Type": "text/html; charset=utf-8"}))
    result = explore(lake, url, "--format", output)
    assert "Red" in result.stdout
    assert not set(result.stdout + result.stderr) & set("\x1b\x07\x9b\x7f")


def test_a_malformed_header_loses_only_itself(lake, site):
    headers = {"X-Folded": "a\r\n b", "X Y": "1", "X-Broken": "1\r\nno colon", "X-Robots-Tag": "noindex"}
    explore(lake, site.add("/", Answer(PAGE.body, headers=headers)), "--save", lake.inbox)
    lake.run("ingest")
    assert lake.sql("SELECT headers ->> 'x-robots-tag' AS robots FROM fetches") == [{"robots": "noindex"}]
