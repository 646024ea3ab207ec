"""Who may use the web server, and its route for programs."""

import json
import socket
from base64 import b64encode
from http.client import IncompleteRead
from urllib.parse import quote, urlsplit

import pytest

from browser import chromium, fetch, serving, tab

COUNT = "sql?format=json&q=" + quote("SELECT count(*) AS n FROM pages")


@pytest.fixture(scope="module")
def url(samples):
    with serving(samples) as url:
        yield url


def test_a_program_gets_the_rows_of_the_command_line(url, samples):
    sql = "SELECT * FROM pr_facts WHERE title <> 'a&q=c+d' ORDER BY repo, number"
    answers = [fetch(f"{url}sql?format=json&q={quote(sql)}"), fetch(f"{url}sql", sql.encode())]
    answers.append(fetch(f"{url}sql", f"q={quote(sql)}".encode()))
    assert [(status, json.loads(body)) for status, body in answers] == [(200, samples.sql(sql))] * 3
    assert fetch(f"{url}sql?format=csv", b"SELECT '=1' AS a") == (200, b"a\n'=1\n")


@pytest.mark.parametrize(
    "sql",
    [
        "COPY pages TO 'copy.csv'",
        "SELECT * FROM 'ui.log'",
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 'ui.log'",
        "DROP TABLE pages",
        "SELECT 1; SELECT 2",
        "SELECT 1 / 0",
        "",
    ],
)
def test_what_writes_or_is_wrong_is_an_error(url, samples, sql):
    status, body = fetch(f"{url}sql?format=csv&q={quote(sql)}")
    assert status == 400
    assert json.loads(body)["hint"]
    assert not (samples.folder / "copy.csv").exists()


def test_an_error_after_the_first_rows_breaks_the_download(url):
    with pytest.raises(IncompleteRead):
        fetch(f"{url}sql?format=csv", b"SELECT 1 / (500000 - n) AS a, n FROM generate_series(1, 500000) AS t(n)")


def test_a_statement_has_the_time_limit_of_postgres(samples):
    with serving(samples, {"PAGELAKE_POSTGRES_TIMEOUT_SECONDS": "1"}) as url:
        status, body = fetch(
            f"{url}sql", b"SELECT sum(a.position * b.position + c.position) FROM links a, links b, links c"
        )
    assert (status, "timeout" in json.loads(body)["error"]) == (400, True)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
    ],
)
def test_only_requests_of_its_own_pages_are_answered(url, headers, status):
    assert fetch(url + COUNT, **headers)[0] == status


def test_a_link_from_another_site_shows_its_query_and_does_not_run_it(url):
    with chromium() as browser, tab(browser, url) as page:
        page.goto("data:text/html," + quote(f"<a href='{url}{COUNT}'>Look</a>"))
        page.get_by_text("Look").click()
        page.get_by_text("This query came from a link").wait_for()
        assert page.locator("table").count() == 0


@pytest.mark.parametrize(("referer", "is_run"), [("", False), ("http://other.example/", False), ("{url}sql", True)])
def test_a_browser_that_does_not_name_the_site_must_come_from_our_own_pages(url, referer, is_run):
    _, body = fetch(url + COUNT, Upgrade_Insecure_Requests="1", Referer=referer.format(url=url))
    assert (b"This query came from a link" not in body) == is_run


@pytest.mark.parametrize(("rows", "status"), [(10, b"200"), (500_000, b"400")])
def test_http_1_0_gets_only_what_is_known_to_be_whole(url, rows, status):
    address, sql = urlsplit(url), quote(f"SELECT * FROM generate_series(1, {rows})")
    with socket.create_connection((address.hostname, address.port)) as client:
        client.sendall(f"GET /sql?format=csv&q={sql} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        assert client.makefile("rb").readline().split()[1] == status


def test_a_password_guards_every_route(samples):
    def basic(password):
        return "Basic " + b64encode(f"anyone:{password}".encode()).decode()

    with serving(samples, {"PAGELAKE_UI_PASSWORD": "tea:pöt"}) as url:
        for path in ("", COUNT, "pulse", "style.css", "nowhere"):
            assert {fetch(url + path)[0], fetch(url + path, Authorization=basic("tea"))[0]} == {401}
        assert fetch(url + COUNT, Authorization=basic("tea:pöt"), Host="lake.example")[0] == 200


@pytest.mark.parametrize("command", [("ui", "--listen"), ("watch", "--ui")])
def test_any_address_but_loopback_needs_a_password(lake, command):
    assert "PAGELAKE_UI_PASSWORD" in lake.run(*command, "0.0.0.0:0", status=2).stderr


def test_silent_sockets_keep_no_one_out(url):
    address = urlsplit(url)
    sockets = [socket.create_connection((address.hostname, address.port)) for _ in range(200)]
    for each in sockets[100:]:
        each.sendall(b"GET / HT")
    assert fetch(url + COUNT)[0] == 200
    for each in sockets:
        each.close()


def test_csv_has_a_raw_form(url):
    sql = b"SELECT '=1' AS a, '-5' AS b, 'x' || chr(13) || chr(8294) AS c"
    assert fetch(f"{url}sql?format=csv", sql) == (200, 'a,b,c\n\'=1,-5,"x\r\u2066"\n'.encode())
    assert fetch(f"{url}sql?format=csv&raw=true", sql) == (200, 'a,b,c\n=1,-5,"x\r\u2066"\n'.encode())
    assert fetch(f"{url}sql?format=csv&raw=perhaps", sql)[0] == 400


@pytest.mark.parametrize("encode", [str.encode, lambda sql: f"q={quote(sql)}".encode()], ids=["plain", "form"])
def test_a_posted_statement_may_have_8_mb(url, encode):
    def post(size):
        status, body = fetch(f"{url}sql", encode(f"SELECT 1 AS n /* {'é' * (size // 2)} */"))
        return status, json.loads(body)

    assert post(7_900_000) == (200, [{"n": 1}])
    status, refusal = post(8_500_000)
    assert (status, "8 MB" in refusal["error"] + refusal["hint"]) == (400, True)


@pytest.mark.parametrize(("path", "body"), [("", b"SELECT '\xe9'"), ("", b"q=SELECT+'%E9'"), ("&q=SELECT+'%E9'", None)])
def test_sql_that_is_not_utf_8_is_refused(url, path, body):
    status, answer = fetch(f"{url}sql?format=json{path}", body)
    assert (status, json.loads(answer)["error"]) == (400, "the SQL is not UTF-8")
