"""The view `all_comments`: it keeps what later captures lack, whatever happens to the lake."""

import json
import os
import re

import pytest

from conversations import FOLDED, THREADS, WHOLE, comments, days_later, html, text_dump
from lake import Lake

ROWS = "SELECT * FROM all_comments ORDER BY repo, number, position"
CAPTURES = {
    "whole.html": html(WHOLE),
    "folded.html": html(FOLDED).replace('markdown-body"><p>', 'markdown-body"><p>Edited: '),
    "text.txt": text_dump(days_later(FOLDED, 1)),
}


def load(lake, *names, env=None):
    for name in names:
        lake.move_in(name, CAPTURES[name])
        lake.run("ingest", lake.inbox, env=env)
    return lake


def test_with_one_html_capture_of_each_conversation_it_equals_comments(samples):
    columns = "repo, number, page_id, position, anchor, kind, author, author_is_bot, created_at, body, markdown"
    once = "WHERE number <> 130 ORDER BY repo, number, position"
    best = samples.sql(f"SELECT * FROM comments {once}")
    assert samples.sql(f"SELECT {columns} FROM all_comments {once}") == best != []


def test_each_comment_is_there_once_in_its_thread_and_newest_wording(lake):
    rows = load(lake, *CAPTURES).sql(ROWS)
    still_shown = {comment["anchor"] for comment in comments(FOLDED)}
    assert 0 < len(still_shown) == lake.count("comments") < len(rows)
    assert [(row["position"], row["anchor"], row["body"], row["is_in_best_capture"]) for row in rows] == [
        (at, it["anchor"], "Edited: " * (it["anchor"] in still_shown) + it["body"], it["anchor"] in still_shown)
        for at, it in enumerate(comments(WHOLE))
    ]
    assert [
        (row["review_anchor"], row["path"], row["thread_anchor"], row["anchor"]) for row in rows if row["path"]
    ] == [(review, path, anchors[0], anchor) for review, path, anchors in THREADS for anchor in anchors]


@pytest.mark.parametrize("skipped", [[], ["page_html"]])
def test_order_rebuild_and_merge_change_nothing_and_forget_removes_a_capture_s_comments(tmp_path, skipped):
    env = {"PAGELAKE_INGEST_SKIP_TABLES": json.dumps(skipped)}
    lake = load(Lake(tmp_path / "all"), *reversed(CAPTURES), env=env)
    whole, rest = load(Lake(tmp_path / "a"), "whole.html"), load(Lake(tmp_path / "b"), "folded.html", "text.txt")
    rows = lake.sql(ROWS)
    lake.run("rebuild", env=env)
    assert lake.sql(ROWS) == rows
    merged = Lake(tmp_path / "merged")
    lake.run("merge", whole.root, rest.root, "--output", merged.root)
    assert merged.sql(ROWS) == rows
    lake.run("forget", "--where", "source LIKE '%whole.html'", env=env)
    assert lake.sql(ROWS) == rest.sql(ROWS) != rows
    lake.run("verify")


def test_undated_captures_follow_their_fetches_and_a_cut_one_blanks_nothing(lake):
    def page(text):
        return f"""<html><title>Leak · Issue #7 · fictional-labs/kettle</title><meta name=hostname content=github.com>
            <div class=gh-header-meta><div class=State>Open</div></div>
            <div class=discussion-item><h3><a href=/otter>otter</a>
            commented <a href=#issue-1><relative-time datetime=2016-03-01T10:00:00Z></relative-time></a></h3>
            <div class=comment-body>{text}</div></div><a href=/>GitHub</a></html>"""

    versions = [page(f"Version {number}") for number in range(4)]
    versions.append(re.sub("</div></div><a href=/>.*", "", page("Vers")))
    for at, text in enumerate(versions):
        lake.move_in(f"{at}.html", text)
        os.utime(lake.inbox / f"{at}.html", (1e9 + at, 1e9 + at))
        lake.run("ingest", lake.inbox)
        assert lake.sql("SELECT body FROM all_comments") == [{"body": f"Version {min(at, 3)}"}]


def test_own_views_keep_the_names(lake):
    (lake.folder / "views").mkdir()
    for name in ("all_comments", "comment_history"):
        (lake.folder / f"views/{name}.sql").write_text("SELECT 7 AS own")
    load(lake, "whole.html")
    assert lake.sql("FROM all_comments") == lake.sql("FROM comment_history") == [{"own": 7}]
    assert lake.count("pagelake_all_comments") == len(comments(WHOLE))
