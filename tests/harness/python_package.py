"""Changing a lake under the Python package, and reading what it then sees."""

import json

NO_GRACE = {"PAGELAKE_STORE_GRACE_SECONDS": "0"}


def dump(name):
    return json.dumps({"url": f"https://example.org/{name}", "title": name, "meta": [], "links": []})


def add_page(lake, name):
    """Commits one more page, and expires every version that is not pinned."""
    lake.move_in(f"{name}.json", dump(name))
    lake.run("ingest", lake.inbox)
    lake.run("compact", env=NO_GRACE)


def titles(opened):
    """The pages' titles, which must be the same from the files and from SQL."""
    from_files = sorted(opened.pandas("pages")["title"])
    assert opened.sql("SELECT title FROM pages ORDER BY title")["title"].to_pylist() == from_files
    return from_files
