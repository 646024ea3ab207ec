"""What real wget and HTTrack save of a site loads as exactly its pages."""

import shutil
import subprocess

import pytest

from lake import TIMEOUT_SECONDS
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
