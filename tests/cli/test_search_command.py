"""`pagelake search`, and that every front end gives the hits of the SQL function `search()`."""

import json
import os
import re
from urllib.parse import urlencode

import pagelake
import pexpect
import pytest

import browser
import postgres_server
from lake import BINARY, TIMEOUT_SECONDS, Lake
from mcp_client import connected

PAGES = {
    "https://shop.example/red": ("Red kettle", "A red kettle of cast iron, for the hob."),
    "https://shop.example/electric": ("Electric kettle", "This kettle is electric, hot and red."),
    "https://blog.shop.example/care": ("Care", "Don’t leave kettles wet. Iron is cast in sand."),
    "https://workshop.example/mend": ("Mending", "We mend a kettle or a teapot in a day."),
    "https://bücher.example/tee": ("Teapots", "A book on the teapot."),
    "https://odd.example/": ("Samovar \x1b[2J\u202e", "A samovar \x1b]0;title\x07 \x9b31m with \x02 codes."),
    **{f"https://cups.example/{n}": (f"Cup {n}", "A cup. " * (n % 5 + 1) + "Fill it.") for n in range(25)},
}
TEXTS = ["kettle", "red kettle -electric", '"cast iron"', "don't", "cup", "-kettle", "\\' $1 %s -- ;", "zeppelin"]


def load(lake, pages):
    records = (
        {"url": url, "html": f"<html lang=en><title>{title}</title><p>{text}</p></html>"}
        for url, (title, text) in pages.items()
    )
    lake.move_in(f"{len(pages)}.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    lake.run("ingest", lake.inbox)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("search"))
    load(lake, PAGES)
    return lake


@pytest.fixture
def opened(shop, monkeypatch):
    monkeypatch.setenv("PAGELAKE_BINARY", str(BINARY))
    monkeypatch.chdir(shop.folder)
    with pagelake.open(shop.root) as opened:
        yield opened


def hits(lake, *args):
    return json.loads(lake.run("search", "--format", "json", *args).stdout)


def titles(lake, *args):
    return {hit["title"] for hit in hits(lake, *args)}


def test_every_front_end_gives_the_same_hits(shop, opened):
    query = "SELECT * FROM search(%s) ORDER BY score DESC, page_id LIMIT 10"
    counts = []
    with (
        postgres_server.serving(shop) as server,
        server.connect() as connection,
        browser.serving(shop) as url,
        connected(shop) as assistant,
    ):
        for text in TEXTS:
            expected = shop.sql(query % ("'" + text.replace("'", "''") + "'"))
            counts.append(len(expected))
            assert hits(shop, text) == expected, text
            assert opened.search(text).to_pylist() == expected, text
            assert assistant.json("search", text=text)["hits"] == expected, text
            for prepare in (False, True):
                rows = connection.execute(query, [text], prepare=prepare).fetchall()
                assert rows == [tuple(row.values()) for row in expected], text
            screen = browser.fetch(f"{url}pages?{urlencode({'q': text})}")[1].decode()
            assert re.findall(r'href="/pages/(\w{32})"', screen)[:10] == [row["page_id"] for row in expected], text
    assert counts == [4, 1, 1, 1, 10, 10, 0, 0]


@pytest.mark.parametrize(
    "args",
    [
        ["search", "red", "-electric", "--format", "json"],
        ["search", "--limit", "5", "-electric", "--format=json", "red"],
        ["--config", os.devnull, "search", "red", "--format", "json", "-hot"],
        [f"--config={os.devnull}", "search", "--format", "json", '-"hot and"', "kettle red"],
        ["search", "--format", "json", "--", "-electric", "red"],
    ],
)
def test_an_excluded_word_and_flags_go_anywhere(shop, args):
    assert [hit["title"] for hit in json.loads(shop.run(*args).stdout)] == ["Red kettle"]


def test_flags_narrow_and_widen_a_search(shop, opened):
    for host in ("shop.example", " HTTPS://Shop.Example/red", "*.shop.example"):
        assert titles(shop, "kettle", "--host", host) == {"Red kettle", "Electric kettle", "Care"}
    assert titles(shop, "teapot", "--host", "Bücher.example") == {"Teapots"}
    assert titles(shop, "book", "hob", "--any") == {"Teapots", "Red kettle"}
    assert hits(shop, "cup", "--limit", "3") == hits(shop, "cup", "--limit", "100")[:3]
    found = opened.search("hob\0book sand", limit=1, host="shop.example", any_word=True).to_pylist()
    assert found == hits(shop, "hob book sand", "--limit=1", "--host=shop.example", "--any") != []
    assert opened.search("--help").column_names == ["page_id", "url", "title", "score", "snippet"]
    for text, limit, words in [("cup", 0, "--limit"), ("cup " * 50_000, 1, "fewer words")]:
        with pytest.raises(pagelake.QueryError, match=words):
            opened.search(text, limit=limit)


def test_a_snapshot_and_an_open_lake_keep_their_hits(lake, monkeypatch):
    monkeypatch.setenv("PAGELAKE_BINARY", str(BINARY))
    load(lake, {"https://shop.example/0": ("Old", "A kettle.")})
    lake.run("snapshot", "create", "before")
    with pagelake.open(lake.root) as opened:
        load(lake, {f"https://shop.example/{n}": ("New", "A kettle.") for n in (0, 1)})
        assert titles(lake, "kettle") == {"New"}
        assert titles(lake, "kettle", "--snapshot", "before") == {"Old"}
        assert opened.search("kettle")["title"].to_pylist() == ["Old"]


def test_the_default_output_is_a_list_and_says_when_it_is_empty(shop):
    result = shop.run("search", "mend")
    assert re.fullmatch(r"Mending\n  https://workshop.example/mend\n  .*We mend a kettle.*\n", result.stdout)
    result = shop.run("search", "red", "zeppelin")
    assert (result.stdout, result.stderr) == ("", "no page matches; with --any, one word is enough\n")
    assert shop.run("search", "?!", "--format", "csv").stdout.strip() == "page_id,url,title,score,snippet"
    assert "Usage" in shop.run("search", status=2).stderr
    assert "--limit" in shop.run("search", "-h").stdout
    assert "--limit" in shop.run("search", "cup", "--limt", "3", status=2).stderr


def test_a_terminal_gets_bold_words_and_no_codes_from_a_page(shop):
    def shown(*args):
        command = ["--lake", str(shop.root), "search", *args]
        with pexpect.spawn(str(BINARY), command, cwd=shop.folder, encoding="utf-8", timeout=TIMEOUT_SECONDS) as child:
            return child.read()

    # The first search may draw a progress bar.
    shop.run("search", "samovar")
    text = shown("samovar")
    assert "A \x1b[1msamovar\x1b[0m " in text
    assert re.sub(r"(?i)\x1b\[1msamovar\x1b\[0m|\r\n", "", text).isprintable()
    assert "not text" in shown("samovar", "--format", "parquet")
