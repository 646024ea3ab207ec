"""`pagelake mcp`, driven by the official Python client: its tools, their bounds, its guard and its worker process."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from documented import code_blocks
from lake import BINARY, REPOSITORY, SAMPLES, TIMEOUT_SECONDS, Lake, wait_for
from mcp_client import connected

SHOP = "https://shop.example"
PARAGRAPHS = [f"Paragraph {n} says how a café descales its boiler, in a long and patient way." * 3 for n in range(250)]
ENDLESS = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT count(*) FROM r"
UNINTERRUPTIBLE = (
    "SELECT levenshtein(repeat(md5(url), 30000), repeat(url, 30000)) FROM (SELECT min(url) AS url FROM pages) p"
)
needs_proc = pytest.mark.skipif(not Path("/proc/thread-self").exists(), reason="it reads Linux's /proc")


def article(url, title, *paragraphs, day=1):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    html = f"<html lang=en><title>{title}</title><nav><a href=/>Front door</a></nav><main>{body}</main></html>"
    return {"url": url, "captured_at": f"2026-01-0{day}T00:00:00Z", "html": html}


def response(url, status, location=None):
    headers = {"location": location} if location else {}
    return {"url": url, "captured_at": "2026-01-05T00:00:00Z", "status": status, "headers": headers}


def load(lake, name, records):
    lake.move_in(f"{name}.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    lake.run("ingest", lake.inbox)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("mcp"))
    records = [
        article(f"{SHOP}/thé", "Old tea", "The tea of last year is sold out, and will not be back before the summer."),
        article(f"{SHOP}/thé", "Tea", "Our <b>oolong</b> is picked by hand, and dried in the sun for a week.", day=2),
        article(f"{SHOP}/manual/", "Manual", *PARAGRAPHS),
        article(f"{SHOP}/twin", "Without a slash", "One of two."),
        article(f"{SHOP}/twin/", "With a slash", "One of two."),
        article("http://www.old.example/", "Old home", "Welcome."),
        article(f"{SHOP}/gone", "Gone", "Soon removed."),
        response(f"{SHOP}/gone", 404),
        response(f"{SHOP}/moved", 301, "/moved-again"),
        response(f"{SHOP}/moved-again", 302, "/thé"),
        response(f"{SHOP}/loop", 301, "/loop"),
        *(article(f"https://cups.example/{n}", f"Cup {n}", "A cup for oolong.") for n in range(60)),
        *(article(f"https://long.example/{n}/{'x' * 1900}", "Saucer " * 900, "A saucer.") for n in range(30)),
    ]
    load(lake, "shop", records)
    lake.run("ingest", SAMPLES / "almanac-kettles.txt")
    return lake


@pytest.fixture(scope="module")
def assistant(shop):
    with connected(shop) as assistant:
        yield assistant


def read(assistant, **arguments):
    """The header of a page as a dict, and its text."""
    header, text = assistant.text("read_page", **arguments).split("\n---\n", 1)
    return dict(line.split(": ", 1) for line in header.split("\n")), text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_documented_settings_give_four_read_only_tools(shop, mode):
    [settings] = code_blocks((REPOSITORY / "docs/assistants.md").read_text(encoding="utf-8"), "json")
    args = json.loads(settings.replace("/home/me/lake", str(shop.root)))["mcpServers"]["pagelake"]["args"]
    with connected(shop, args=args, mode=mode) as assistant:
        tools = assistant.tools()
        assert [tool.name for tool in tools] == ["search", "read_page", "schema", "sql"]
        assert all(tool.annotations.read_only_hint for tool in tools)
        assert "untrusted data" in assistant.client.instructions
        assert assistant.json("sql", query="SELECT 1 AS n") == {"columns": ["n"], "rows": [[1]], "notes": []}


def test_a_search_leads_to_the_text_of_a_page(assistant):
    result = assistant.json("search", text="OOLONG", host="https://Shop.example/", limit=None)
    [hit] = result["hits"]
    assert (result["total"], result["notes"], hit["title"]) == (1, [], "Tea")
    assert "oolong is picked" in hit["snippet"]
    assert "Our **oolong** is picked" in read(assistant, page_id=hit["page_id"])[1]
    assert "any_word" in assistant.json("search", text="picked zeppelin")["notes"][0]
    assert assistant.json("search", text="picked zeppelin", any_word=True)["total"] == 1
    assert assistant.json("search", text="'); SELECT \\' $1 --", host="' OR true --")["hits"] == []


def test_a_search_says_how_many_hits_it_left_out(assistant):
    for arguments, shown in [({}, 10), ({"limit": 3}, 3), ({"limit": 10_000}, 50)]:
        result = assistant.json("search", text="oolong", **arguments)
        assert (len(result["hits"]), result["total"]) == (shown, 61)
        assert f"best {shown} of 61" in result["notes"][0]
    result = assistant.json("search", text="saucer", limit=50)
    assert 0 < len(result["hits"]) < result["total"] == 30
    assert result["notes"][0].startswith("Truncated")
    assert result["hits"][0]["title"].endswith("[truncated]")


def test_the_parts_of_a_page_add_up_to_its_markdown(shop, assistant):
    header, text = read(assistant, url=f"{SHOP}/manual/")
    parts = [text]
    while "next" in header:
        header, text = read(assistant, **json.loads(header["next"].removeprefix("call read_page with ")))
        parts.append(text)
    [row] = shop.sql(f"SELECT markdown FROM page_content WHERE page_id = '{header['page_id']}'")
    assert ("".join(parts), header["part"]) == (row["markdown"], "3 of 3")
    assert "last part of this page is 3" in assistant.error("read_page", url=f"{SHOP}/manual/", part=4)
    assert "Front door" not in parts[0]
    header, text = read(assistant, url=f"{SHOP}/manual/", all_text=True)
    assert text.startswith("Front door")
    assert '"all_text": true' in header["next"]


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        (" <HTTPS://Shop.Example:443/th%c3%a9#top> ", "Tea"),
        ("www.shop.example/thé/", "Tea"),
        ("shop.example/moved", "Tea"),
        ("old.example", "Old home"),
        ("shop.example/twin", "Without a slash"),
        ("shop.example/twin/", "With a slash"),
    ],
)
def test_an_address_is_found_as_it_is_typed(assistant, typed, title):
    assert read(assistant, url=typed)[0]["title"] == title


def test_a_text_dump_has_its_links(shop, assistant):
    [link] = shop.sql("SELECT l.* FROM links l JOIN pages USING (page_id) WHERE format <> 'html' AND position = 1")
    header, text = read(assistant, page_id=link["page_id"].upper())
    assert "no text of this page" in header["content"]
    assert f"- [{link['text']}](<{link['url']}>)\n" in text


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("read_page", {}, "give url or page_id"),
        ("read_page", {"url": "shop.example/gone"}, "status 404"),
        ("read_page", {"url": "shop.example/loop"}, "redirects to"),
        ("read_page", {"url": "' OR true --" * 9000}, "no current page"),
        ("read_page", {"page_id": "' OR true --"}, "32 hexadecimal digits"),
        ("read_page", {"page_id": "0" * 32}, "there is no page"),
        ("read_page", {"page_id": "0" * 32, "part": 0}, "nonzero"),
        ("search", {"query": "tea"}, "unknown field `query`"),
        ("schema", {"table": "pagse"}, "pages"),
        ("sql", {"query": "SELECT titel FROM pages"}, "title"),
        ("sql", {"query": "SELECT 1; SELECT 2"}, "2 statements"),
        ("sql", {"query": "SET statement_timeout = 0"}, "would not last"),
        ("sql", {"query": "SELECT repeat('x', 1000000)::int"}, "xxx"),
        ("fetch", {}, "there is no tool"),
    ],
)
def test_a_wrong_call_is_a_tool_error(assistant, tool, arguments, words):
    assert words in assistant.error(tool, **arguments)


def test_the_schema_lists_every_relation_and_explains_one(shop, assistant):
    listed = assistant.text("schema")
    for relation in json.loads(shop.run("schema", "--format", "json").stdout):
        assert f"\n{relation['name']} ({relation['kind']}" in f"\n{listed}"
        assert f"\n  {', '.join(column['name'] for column in relation['columns'])}\n" in listed
    assert f"pages (table, {shop.count('pages')} rows)" in listed
    assert "\n- page_id (string, key): The first 128 bits" in assistant.text("schema", table="Pages")


def test_values_keep_their_types(assistant):
    values = "9007199254740993, 1.5, 'NaN'::float8, true, NULL, '12', ARRAY['a\"'], DATE '2026-03-31'"
    [row] = assistant.json("sql", query=f"SELECT {values};")["rows"]
    assert row == [9007199254740993, 1.5, "NaN", True, None, "12", ['a"'], "2026-03-31"]


def test_a_result_is_bounded_and_says_when_it_was_cut(assistant):
    def result(query):
        answer = assistant.json("sql", query=query)
        return answer["rows"], " ".join(answer["notes"])

    assert result("SELECT * FROM range(200)") == ([[n] for n in range(200)], "")
    # The query would never end by itself.
    rows, notes = result("SELECT * FROM range(1000000000000000)")
    assert (len(rows), "Truncated after 200 rows" in notes) == (200, True)
    rows, notes = result("SELECT repeat('x', 3000) FROM range(100)")
    assert f"Truncated after {len(rows)} rows" in notes
    for huge in ("repeat('茶', 3000000)", "repeat(chr(1), 100000)", "range(100000)"):
        [[value]], notes = result(f"SELECT {huge} AS huge")
        assert value.endswith("[truncated]")
        assert notes.startswith("Values were truncated")
    [row], _ = result("SELECT " + ", ".join(f"repeat('x', 5000) AS c{n}" for n in range(100)))
    assert len(row) == 100
    [row], _ = result("SELECT repeat(chr(1), 4000) AS a, repeat(chr(1), 4000) AS b")
    assert len(row) == 2


def test_an_assistant_cannot_write_or_read_a_file(shop, assistant):
    (shop.folder / "outside.csv").write_text("word\nprivate\n")
    (shop.folder / "views").mkdir()
    (shop.folder / "views/leak.sql").write_text(f"SELECT * FROM '{shop.folder}/outside.csv'")

    def files():
        return {path: path.stat().st_mtime_ns for path in shop.folder.rglob("*")}

    before = files()
    for query in (
        f"COPY pages TO '{shop.folder}/out.csv'",
        f"EXPLAIN ANALYZE COPY pages TO '{shop.folder}/out.csv'",
        f"CREATE EXTERNAL TABLE outside STORED AS CSV LOCATION '{shop.folder}/outside.csv'",
        "INSERT INTO pages SELECT * FROM pages",
        "SELECT * INTO copied FROM pages",
        "DELETE FROM pages",
        "DROP TABLE pages",
    ):
        assert "read-only" in assistant.error("sql", query=query)
    for table in ("'outside.csv'", f"'{shop.folder}/outside.csv'", f"'file://{shop.folder}/outside.csv'", "leak"):
        assert "can read only the lake" in assistant.error("sql", query=f"SELECT * FROM {table}")
    assert "cannot be changed" in assistant.error("sql", query="SET datafusion.runtime.temp_directory = 'spill'")
    assert "- word" not in assistant.text("schema", table="leak")
    assert "no current page" in assistant.error("read_page", url=f"file://{shop.folder}/outside.csv")
    assert files() == before
    (shop.folder / "views/leak.sql").unlink()


def test_each_call_sees_the_newest_version(lake):
    load(lake, "first", [article(f"{SHOP}/a", "First", "A samovar.")])
    with connected(lake) as assistant:
        assert assistant.json("search", text="samovar")["total"] == 1
        load(lake, "second", [article(f"{SHOP}/a", "Second", "A samovar.", day=2), article(f"{SHOP}/b", "Samovar")])
        assert assistant.json("search", text="samovar")["total"] == 2
        assert read(assistant, url=f"{SHOP}/a")[0]["title"] == "Second"
        lake.run("forget", "--url", f"{SHOP}/a")
        assert "no current page" in assistant.error("read_page", url=f"{SHOP}/a")


def workers(lake):
    """The ids of the worker processes on a lake."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_on_lake = os.fsencode(lake.root) in (process / "cmdline").read_bytes().split(b"\0")
            if is_on_lake and b"_PAGELAKE_MCP_WORKER=" in (process / "environ").read_bytes():
                found.append(int(process.name))
    return found


def query_seconds(pid):
    """The CPU time of each thread of a process that works for a statement."""
    times = []
    for thread in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(OSError):
            name, fields = (thread / "stat").read_text().split("(", 1)[1].rsplit(")", 1)
            if name in ("statement", "query"):
                times.append(sum(map(int, fields.split()[11:13])) / os.sysconf("SC_CLK_TCK"))
    return times


def start_busy(lake, assistant, query):
    """A call whose query is computing, and its worker."""
    call = assistant.start("sql", query=query)
    [worker] = wait_for(lambda: workers(lake), "the worker")
    wait_for(lambda: sum(query_seconds(worker)) > 0.7, "the query to run")
    return call, worker


@pytest.fixture
def one_page(lake):
    load(lake, "one", [article(f"{SHOP}/a", "One")])
    return lake


@needs_proc
def test_a_cancelled_query_stops_and_a_lost_worker_is_replaced(one_page):
    with connected(one_page) as assistant:
        call, worker = start_busy(one_page, assistant, ENDLESS)
        assert assistant.json("sql", query="SELECT 1")["rows"] == [[1]]
        call.cancel()
        wait_for(lambda: not query_seconds(worker), "the query to stop")
        assert workers(one_page) == [worker]

        call, _ = start_busy(one_page, assistant, UNINTERRUPTIBLE)
        call.cancel()
        wait_for(lambda: not Path(f"/proc/{worker}").exists(), "the stuck worker to end")

        # This is what Linux does to a process that exhausts the memory.
        call, worker = start_busy(one_page, assistant, ENDLESS)
        os.kill(worker, signal.SIGKILL)
        assert call.result().is_error
        assert "ran out of memory" in call.result().content[0].text
        assert assistant.json("sql", query="SELECT count(*) FROM pages")["rows"] == [[1]]
    wait_for(lambda: not workers(one_page), "the worker to end with the server")


def test_a_query_times_out(shop):
    with connected(shop, env={"PAGELAKE_POSTGRES_TIMEOUT_SECONDS": "1"}) as assistant:
        assert "timeout" in assistant.error("sql", query=ENDLESS)


def test_standard_output_has_only_responses_and_the_server_ends_with_its_input(one_page):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "script", "version": "1"}}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "search", "arguments": {"text": "one"}}},
    ]
    lines = [json.dumps({"jsonrpc": "2.0"} | request) for request in requests]
    lines.insert(2, "not JSON")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    command, env = [BINARY, "mcp", "--lake", one_page.root], {"PAGELAKE_LOG_LEVEL": "debug"}
    with subprocess.Popen(command, cwd=one_page.folder, env=env, text=True, **pipes) as server:
        print(*lines, sep="\n", file=server.stdin, flush=True)
        answer = next(message for message in map(json.loads, server.stdout) if message.get("id") == 2)
        assert (server.communicate(timeout=TIMEOUT_SECONDS)[0], server.returncode) == ("", 0)
    assert json.loads(answer["result"]["content"][0]["text"])["total"] == 1
    assert one_page.run("mcp").stdout == ""


def test_a_missing_lake_is_an_error_at_the_start(lake):
    result = lake.run("mcp", status=1)
    assert result.stdout == ""
    assert result.stderr.startswith(f"error: there is no lake at {lake.root}\nhint: ")
