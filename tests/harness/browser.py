"""Starts pagelake's web pages, and a real browser to look at them."""

import json
import os
import re
import shutil
import urllib.error
import urllib.request
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from lake import TIMEOUT_SECONDS, wait_for

expect.set_options(timeout=TIMEOUT_SECONDS * 1000)


@contextmanager
def chromium():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need Chromium on the PATH, or its file in CHROMIUM"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@contextmanager
def tab(browser, url, **options):
    """A page whose relative addresses start at `url`. It must ask nothing of another site, and break no policy."""
    context, troubles = browser.new_context(base_url=url, **options), []
    context.set_default_timeout(TIMEOUT_SECONDS * 1000)
    page = context.new_page()
    page.on("request", lambda request: request.url.startswith(url) or troubles.append(request.url))
    page.on("console", lambda message: "Content Security Policy" in message.text and troubles.append(message.text))
    page.on("pageerror", troubles.append)
    page.on("dialog", lambda dialog: troubles.append(dialog.message) or dialog.dismiss())
    yield page
    context.close()
    assert troubles == []


@contextmanager
def watching(lake):
    """The address of the pages of a daemon on the lake's inbox."""
    with lake.watch("--ui", "0") as daemon:
        yield daemon.wait_for_log("serving the web pages")["url"]


@contextmanager
def serving(lake, env=None):
    """The address of the pages of `pagelake ui`."""
    log = lake.folder / "ui.log"
    env = {"PAGELAKE_LOG_FORMAT": "json"} | (env or {})
    with log.open("w") as stderr, lake.start("ui", "--listen", "0", env=env, stderr=stderr) as process:

        def url():
            assert process.poll() is None, f"the server ended:\n{log.read_text()}"
            return next((json.loads(line).get("url") for line in log.read_text().split("\n")[:-1]), None)

        yield wait_for(url, "the web pages")


def figure(page, label):
    return page.locator(".figure", has=page.get_by_text(label, exact=True)).locator(".number")


def panel(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def marks(panel):
    """The values of a chart over time, by its marks' tooltips."""
    tips = (re.fullmatch(r"(\S+): (\S+) (.*)", tip) for tip in panel.locator("svg title").all_text_contents())
    return {(tip[3], tip[1][:7]): float(tip[2]) for tip in tips}


def bars(panel):
    names, values = (panel.locator(f".bars .{part}").all_inner_texts() for part in ("name", "num"))
    return list(zip(names, map(int, values), strict=True))


def fetch(url, data=None, **headers):
    """The status and the body of a request that no browser makes."""
    request = urllib.request.Request(url, data, {name.replace("_", "-"): value for name, value in headers.items()})
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read()
