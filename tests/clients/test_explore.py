"""`explore` shows and saves pages, and is polite and careful in fetching them."""

import gzip
import json
import os
import zlib
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from lake import SAMPLES, Lake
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
    assert not list(lake.inbox.iterdir())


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
    assert not list(lake.inbox.iterdir())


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
