"""Loads small pages, searches them, and looks at the index."""

import json


def html(body, title="", lang="en", head=""):
    return f"<!doctype html><html lang={lang}><head><title>{title}</title>{head}</head><body>{body}</body></html>"


def load(lake, pages, **options):
    """Loads pages by their addresses' paths, as one new file of JSON lines."""
    lines = "".join(
        json.dumps({"url": f"https://shop.example/{path}", "html": page}) + "\n" for path, page in pages.items()
    )
    lake.move_in(f"{len(list(lake.inbox.iterdir()))}.jsonl", lines)
    lake.run("ingest", lake.inbox, **options)


def call(text, *others):
    return f"search({', '.join(map(quoted, (text, *others)))})"


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def found(lake, text, mode="all", *flags):
    """The paths of the hits, best first."""
    query = f"SELECT url FROM {call(text, mode)} ORDER BY score DESC, url"
    rows = json.loads(lake.run("sql", "--format", "json", *flags, query).stdout)
    return [row["url"] and row["url"].rpartition("/")[2] for row in rows]


def index_files(lake):
    return sorted(file for file in (lake.root / ".search").glob("*") if file.name != "unfinished")


def index_has(lake, word):
    """The dictionary leaves out what a term shares with the one before it, so only the word's end is looked for."""
    return any(word[3:].encode() in file.read_bytes() for file in (lake.root / ".search").glob("*"))
