"""What real wget and HTTrack save of a site loads as exactly its pages and fetches."""

import shutil
import subprocess
from urllib.parse import quote

import pytest

from file_server import running_file_server
from lake import TIMEOUT_SECONDS, Lake, wait_for
from mixed_inputs import comparable_rows
from web_site import Answer, running_site

# Each page's links, as written and as the paths that they lead to.
PAGES = {
    "/": {"fees.html": "/fees.html", "boats/": "/boats/", "/tides.html?day=2": "/tides.html?day=2"},
    "/fees.html": {"/#top": "/#top", "boats/caf%C3%A9.html": "/boats/caf%C3%A9.html", "gone.html": "/gone.html"},
    "/boats/": {"../fees.html#winter": "/fees.html#winter", "../prices.pdf": "/prices.pdf"},
    "/boats/caf%C3%A9.html": {"./": "/boats/", "mailto:desk@example.com": None},
    "/tides.html?day=2": {"/": "/", "find.php?q=1": "/find.php?q=1"},
    "/find.php?q=1": {"fees.html": "/fees.html"},
}
ASSETS = {
    "/site.css?v=2": ("text/css", b"@font-face { src: url(/serif.woff2) } p { background: url(/wave.svg) }"),
    "/site.js": ("text/javascript", b"let markup = '<p>' + '<a>';"),
    "/logo.png": ("image/png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
    "/photo": ("image/jpeg", b"\xff\xd8\xff\xe0\0\x10JFIF\0"),
    "/wave.svg": ("image/svg+xml", b'<svg xmlns="http://www.w3.org/2000/svg"><title>Wave</title></svg>'),
    "/serif.woff2": ("font/woff2", b"wOF2\0\x01\0\0"),
    "/prices.pdf": ("application/pdf", b"%PDF-1.4\n"),
    "/robots.txt": ("text/plain", b"User-agent: *\nDisallow:\n"),
}
WGET = ("wget", "--quiet", "--no-proxy", "--mirror", "--page-requisites")
TOOLS = {
    "wget": WGET,
    "wget for browsing": (*WGET, "--convert-links", "--backup-converted", "--adjust-extension"),
    "wget to WARC": (*WGET, "--warc-file=crawl", "--delete-after"),
    "httrack": ("httrack", "--quiet", "-O", "harbour"),
}
# wget's status after a link that is broken, as one of the site's is.
SERVER_ERROR = 8


def html_of(path):
    links = "".join(f'<a href="{link}">{number}</a>' for number, link in enumerate(PAGES[path]))
    head = f'<title>{path}</title><link rel="stylesheet" href="/site.css?v=2"><script src="/site.js"></script>'
    return f'<!doctype html><html><head>{head}</head><body><img src="/logo.png"><img src="/photo">{links}</body></html>'


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("packing", ["folder", "zip"])
def test_a_mirror_gives_its_pages_with_their_addresses_and_links(lake, tool, packing):
    saved = lake.inbox if packing == "folder" else lake.folder / "saved"
    saved.mkdir(exist_ok=True)
    with running_site() as site:
        for path in PAGES:
            # HTTrack asks with escapes in lower case.
            for spelling in (path, path.lower()):
                site.add(spelling, Answer(html_of(path).encode()))
        for path, (content_type, body) in ASSETS.items():
            site.add(path, Answer(body, headers={"Content-Type": content_type}))
        origin = site.add("/gone.html", Answer(b"<html><title>Gone</title></html>", 404)).removesuffix("/gone.html")
        ran = subprocess.run(
            [*TOOLS[tool], f"{origin}/"],
            check=False,
            cwd=saved,
            env={"PATH": "/usr/bin:/usr/local/bin", "HOME": str(lake.folder), "LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            timeout=TIMEOUT_SECONDS,
        )
    assert ran.returncode in (0, SERVER_ERROR)
    if packing == "zip":
        shutil.make_archive(lake.inbox / "mirror", "zip", saved)

    lake.run("ingest")
    assert {page["title"]: page["url"] for page in lake.sql("SELECT title, url FROM pages")} == {
        path: origin + path for path in PAGES
    }
    assert lake.count("pages") == len(PAGES)
    links = lake.sql("SELECT title, l.url FROM links l JOIN pages USING (page_id) ORDER BY title, position")
    assert [(link["title"], link["url"]) for link in links] == [
        (path, origin + target if target else written)
        for path in sorted(PAGES)
        for written, target in PAGES[path].items()
    ]
    lake.run("rebuild")
    resources = lake.sql("SELECT DISTINCT url FROM resources ORDER BY url")
    assert [row["url"] for row in resources] == [
        origin + path for path in ("/logo.png", "/photo", "/site.css?v=2", "/site.js")
    ]


def page(text):
    return Answer(f"<html><body>{text}</body></html>".encode())


def moved(status, target):
    return Answer(status=status, headers={"Location": target})


# The answers of a site to HTTrack's first run, and those that have changed by its update.
FIRST = {
    "/born.html": Answer(b"<html>Not yet</html>", 404),
    "/dies.html": page("Dies"),
    "/old%20name": moved(301, "dies.html"),
    "/broken": Answer(b"<html>Broken</html>", 500),
    "/notes.txt": Answer(b"<!doctype html><html>As text</html>", headers={"Content-Type": "text/plain"}),
}
LATER = {"/born.html": page("Born"), "/dies.html": Answer(b"<html>Gone</html>", 410)}
FIRST_FETCHES = [
    ("/", 200, "text/html", None, True),
    ("/born.html", 404, "text/html", None, False),
    ("/broken", 500, "text/html", None, False),
    ("/dies.html", 200, "text/html", None, True),
    ("/notes.txt", 200, "text/plain", None, False),
    ("/old%20name", 301, "text/html", "/dies.html", False),
    ("/robots.txt", 404, "text/html", None, False),
]


@pytest.fixture(scope="module")
def mirrors(tmp_path_factory):
    """A folder with HTTrack's mirror as it was after its `first` run, and once `updated`; and the site's origin."""
    folder = tmp_path_factory.mktemp("httrack")
    with running_site() as site:
        url = site.add("/", page("".join(f'<a href="{path}">Link</a>' for path in FIRST)))
        for name, answers, flags in (("first", FIRST, ()), ("updated", LATER, ("--update",))):
            for path, answer in answers.items():
                site.add(path, answer)
            # The list's times of day are in this zone, which it does not name.
            env = {"PATH": "/usr/bin:/usr/local/bin", "HOME": str(folder), "TZ": "NPT-5:45"}
            command = [*TOOLS["httrack"], *flags, url]
            subprocess.run(command, check=True, cwd=folder, env=env, stdin=subprocess.DEVNULL, timeout=TIMEOUT_SECONDS)
            shutil.copytree(folder / "harbour", folder / name)
    return folder, url.removesuffix("/")


def put(lake, mirror, packing="folder"):
    """Copies a mirror into the inbox without its files' times."""
    copy = (lake.inbox if packing == "folder" else lake.folder) / "harbour"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(mirror, copy, copy_function=shutil.copyfile)
    if packing == "zip":
        shutil.make_archive(lake.inbox / "mirror", "zip", copy)
    return copy


def fetches(lake, origin):
    rows = lake.sql(
        f"SELECT replace(url, '{origin}', '') AS path, status, media_type, replace(location, '{origin}', '') AS target,"
        " page_id IS NOT NULL AS has_page FROM fetches ORDER BY url, seen_at, position"
    )
    return [tuple(row.values()) for row in rows]


@pytest.mark.parametrize("packing", ["folder", "zip"])
def test_httracks_cache_gives_one_fetch_for_each_response(lake, mirrors, packing):
    folder, origin = mirrors
    put(lake, folder / "first", packing)
    for flags in ((), (), ("--reparse",)):
        lake.run("ingest", *flags)
        assert fetches(lake, origin) == FIRST_FETCHES
    assert lake.count("fetches WHERE method IS NOT NULL OR headers IS NOT NULL") == 0
    [times] = lake.sql(
        "SELECT count(captured_at) AS known, date_part('epoch', max(seen_at) - min(seen_at)) AS span FROM fetches"
    )
    assert times["known"] == len(FIRST_FETCHES)
    assert times["span"] < TIMEOUT_SECONDS


@pytest.mark.parametrize("packing", ["folder", "zip"])
@pytest.mark.parametrize("runs", [("updated",), ("first", "updated"), ("updated", "first")], ids="+".join)
def test_an_updated_mirrors_errors_and_pages_are_in_their_true_order(lake, mirrors, packing, runs):
    folder, origin = mirrors
    for run in runs:
        put(lake, folder / run, packing)
        lake.run("ingest")
    found = fetches(lake, origin)
    statuses = {path: [fetch[1] for fetch in found if fetch[0] == path] for path in FIRST}
    assert statuses["/born.html"] == [404, 200]
    assert statuses["/dies.html"] == ([200, 410] if "first" in runs else [410])
    assert [fetch[3] for fetch in found if fetch[0] == "/old%20name"] == ["/dies.html"] * 2


def without_dates(text):
    return text.replace("\tdate:", "\tetag:")


def test_an_undated_error_never_hides_a_later_page(lake, mirrors):
    folder, origin = mirrors
    cache = put(lake, folder / "updated") / "hts-cache"
    old, new = (without_dates((cache / name).read_text()) for name in ("old.txt", "new.txt"))
    heading, rest = new.split("\n", 1)
    [error] = [line for line in old.splitlines() if "/born.html\t" in line]
    (cache / "old.txt").write_text(old)
    (cache / "new.txt").write_text(f"{heading}\n{error}\n{rest}")
    lake.run("ingest")
    assert [fetch[:2] for fetch in fetches(lake, origin) if fetch[0] in LATER] == [
        ("/born.html", 200),
        ("/dies.html", 410),
    ]
    assert lake.count("fetches WHERE page_id IS NULL AND captured_at IS NOT NULL") == 0


@pytest.mark.parametrize("is_dated", [True, False])
def test_a_cache_that_is_still_being_written_gives_each_fetch_once(lake, mirrors, is_dated):
    folder, origin = mirrors
    whole = folder / "first" / "hts-cache"
    text, archive = (whole / "new.txt").read_text(), (whole / "new.zip").read_bytes()
    text = text if is_dated else without_dates(text)
    cache = lake.inbox / "harbour" / "hts-cache"
    cache.mkdir(parents=True)
    # The list ends inside a line, and has a redirect that the archive has not yet.
    listed, archived = text.index("\n", text.index("\t301\t")) + 40, archive.index(b"HTTP/1.1 301")
    (cache / "new.txt").write_text(text[:listed])
    (cache / "new.zip").write_bytes(archive[:archived])
    expected = [fetch for fetch in FIRST_FETCHES if not fetch[-1]]
    with (cache / "new.txt").open("a") as list_file:
        lake.run("ingest")
        assert {fetch[1] for fetch in fetches(lake, origin)} == {404}
        # The archive has no index until HTTrack ends.
        (cache / "new.zip").write_bytes(archive[: archive.index(b"PK\x01\x02")])
        with lake.watch():
            list_file.write(text[listed:])
            list_file.flush()
            wait_for(lambda: set(fetches(lake, origin)) >= set(expected), "the rest of the list")
    assert fetches(lake, origin) == expected


def test_a_mirror_on_a_server_gives_the_rows_of_its_folder(lake, mirrors):
    mirror, served = put(lake, mirrors[0] / "updated"), Lake(lake.folder / "served")
    files = {str(path.relative_to(mirror)): path.read_bytes() for path in mirror.rglob("*") if path.is_file()}
    (served.folder / "list").write_text("\n".join(map(quote, files)))
    with running_file_server(files) as server:
        served.run("ingest", "--list", "list", "--base", server.url, env={"NO_PROXY": "*"})
    lake.run("ingest")
    assert comparable_rows(served) == comparable_rows(lake)


def test_after_load_leaves_httracks_cache(lake, mirrors):
    mirror = put(lake, mirrors[0] / "updated")
    before = sorted((mirror / "hts-cache").iterdir())
    # A `304` stands for a page, which makes any other input safe to delete.
    with (mirror / "hts-cache" / "new.txt").open("a") as list_file:
        list_file.write("00:00:00\t0/0\tU-----\t304\terror\ttext/html\t\thttp://a.example/\t\t\n")
    lake.run("ingest", env={"PAGELAKE_INGEST_AFTER_LOAD": "delete", "PAGELAKE_INGEST_AFTER_LOAD_SECONDS": "0"})
    assert not list(mirror.glob("*/born.html"))
    assert sorted((mirror / "hts-cache").iterdir()) == before
