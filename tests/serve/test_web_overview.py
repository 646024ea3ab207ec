"""The Overview tells the truth while it updates, and leaves its reader alone."""

import json
import os
import signal
import subprocess

from playwright.sync_api import expect

from browser import figure, serving, tab, watching
from lake import BINARY, SAMPLES, Lake


def test_it_shows_a_missing_inbox_and_a_server_that_hangs_or_refuses(browser, lake):
    with lake.watch("--ui", "0") as daemon:
        server = daemon.wait_for_log("serving the web pages")
        with tab(browser, server["url"]) as page:
            page.goto("/")
            lake.inbox.rmdir()
            expect(figure(page, "Daemon")).to_have_text("Inbox missing")
            expect(page.get_by_role("alert")).to_contain_text(str(lake.inbox))
            lake.inbox.mkdir()
            expect(figure(page, "Daemon")).to_have_text("Running")
            os.kill(server["pid"], signal.SIGSTOP)
            try:
                expect(page.locator("#offline")).to_be_in_viewport()
            finally:
                os.kill(server["pid"], signal.SIGCONT)
            expect(page.locator("#offline")).to_be_hidden()
            page.route("**/pulse", lambda route: route.abort())
            expect(page.locator("#offline")).to_be_visible()


def test_it_updates_around_a_selection_the_focus_and_an_open_list(browser, lake):
    for n in range(12):
        lake.move_in(f"photo-{n}.png", "not a page")
    lake.move_in("first.txt", (SAMPLES / "almanac-tides.txt").read_text())
    state = "[getSelection().toString(), document.activeElement.textContent, document.querySelector('details').open]"
    with watching(lake) as url, tab(browser, url, viewport={"width": 900, "height": 400}) as page:
        page.goto("/")
        expect(figure(page, "Pages")).to_have_text("1")
        page.get_by_text("2 more").click()
        page.get_by_role("link", name="links", exact=True).focus()
        page.locator("#skipped bdi").first.evaluate("name => getSelection().selectAllChildren(name)")
        before, top = page.evaluate(state), page.locator("#tables").bounding_box()["y"]
        assert (".png" in before[0], before[1:]) == (True, ["links", True])
        lake.move_in("manual.pdf", "%PDF-1.7")
        expect(page.locator("#skipped li").first).to_contain_text("manual.pdf")
        [reason] = [
            it["reason"]
            for it in json.loads(lake.run("status", "--format", "json").stdout)["skipped"]
            if it["source"].endswith("manual.pdf")
        ]
        expect(page.locator("#skipped li").first).to_contain_text(reason)
        lake.move_in("second.html", "<title>Second</title></html>")
        expect(figure(page, "Pages")).to_have_text("2")
        assert page.evaluate(state) == before
        assert abs(page.locator("#tables").bounding_box()["y"] - top) < 40


def test_the_commands_of_the_welcome_work_in_a_shell(browser, tmp_path):
    def paste(page, start):
        command = page.locator(".welcome pre", has_text=start).text_content()
        subprocess.run(["sh", "-c", f'pagelake() {{ "$0" "$@"; }}; {command}', BINARY], cwd=clone, check=True)
        expect(figure(page, "Pages")).to_have_text("1")

    clone = tmp_path / "clone"
    (clone / "samples").mkdir(parents=True)
    (clone / "samples/tides.txt").write_bytes((SAMPLES / "almanac-tides.txt").read_bytes())
    for name, server, start in (("Ann's $HOME", serving, "ingest"), ("a (b) & c", watching, "cp -R")):
        with server(Lake(tmp_path / name)) as url, tab(browser, url) as page:
            page.goto("/")
            paste(page, start)
