//! Issues and comments on pages that the samples do not show.

use crate::harness::packing::capture;
use crate::harness::{Sandbox, repository};

const URL: &str = "https://github.com/fictional-labs/kettle/issues/7";

fn load(pages: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    (0..).zip(pages).for_each(|(number, html)| sandbox.write(format!("inbox/{number}.html"), html));
    sandbox.ok(&["ingest"]);
    sandbox
}

fn sample(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("samples/{name}.html"))).unwrap()
}

/// An entry of the timeline, on a day of March.
fn entry(anchor: &str, day: u32, words: &str, below: &str) -> String {
    let date = format!("<a href=#{anchor}><relative-time datetime=2016-03-{day:02}T10:00:00Z></relative-time></a>");
    format!("<div class=discussion-item><h3><a href=/otter>otter</a> {words} {date}</h3>{below}</div>")
}

/// An older page, with the opening post before `entries`.
fn older(state: &str, entries: &str) -> String {
    let opening = entry("issue-1", 1, "commented", "<div class=comment-body>It leaks.</div>");
    format!(
        "<html><title>It `leaks` · Issue #7 · fictional-labs/kettle</title><meta name=hostname content=github.com>
        <div class=gh-header-meta><div class=State>{state}</div> · 0 comments</div>
        <div class=discussion-sidebar-item>Labels None yet</div><div class=discussion-sidebar-item>Assignee No one</div>
        {opening}{entries}<a href=/>GitHub</a></html>"
    )
}

#[test]
fn closed_at_is_the_last_closing_and_null_if_a_later_one_may_be_hidden() {
    let fold = "<button class=ajax-pagination-btn>Load more</button>";
    let first = entry("event-2", 2, "closed this as not planned", "");
    let (reopened, again) = (entry("event-3", 3, "reopened this", ""), entry("event-4", 4, "closed this", ""));
    for (state, entries, wanted) in [
        ("Closed", first.clone(), "2,not_planned,[]"),
        ("Closed", format!("{first}{reopened}{again}"), "4,,[]"),
        ("Closed", format!("{first}{fold}"), ",,[timeline_folded]"),
        ("Closed", format!("{fold}{again}"), "4,,[timeline_folded]"),
        ("Open", format!("{first}{reopened}"), ",,[]"),
        ("Open", first.clone(), ",,[state_mismatch]"),
    ] {
        let found = load(&[&older(state, &entries)])
            .lines("SELECT extract(day FROM closed_at), state_reason, '[' || array_to_string(warnings, ' ') || ']' FROM issues");
        assert_eq!(found, [wanted], "{entries}");
    }
}

#[test]
fn a_comment_s_markdown_is_what_its_body_shows() {
    let bodies = [
        "<p>Ask <a href=/otter title='\"'>@otter</a><br>\n&lt;script> <a href=javascript:go()>now</a><i class=d-none>x</i>
        <ul><li><input type=checkbox checked disabled> Seal</ul>
        <div class='highlight highlight-source-rust'><pre>if a &amp;&amp; <span>b</span> {\n    c\n}</pre></div>",
        "<img src=https://example.com/leak.png alt=Leak>",
        "<em>No description provided.</em>",
        "",
    ];
    let comment = |(day, body)| {
        let below = format!("<table><tr><td class=comment-body>{body}</td>Not in it</table>");
        entry(&format!("issuecomment-{day}"), day, "commented", &below)
    };
    let sandbox = load(&[&older("Open", &(2..).zip(bodies).map(comment).collect::<String>())]);
    let found = sandbox.ok(&["sql", "--format", "json", "SELECT markdown FROM comments ORDER BY position"]).out;
    let first = "Ask [@otter](https://github.com/otter)  \n&lt;script> now\n\n- [x] Seal\n\n```rust\nif a && b {\n    c\n}\n```";
    let wanted = [Some("It leaks."), Some(first), Some("![Leak](https://example.com/leak.png)"), None, None];
    let wanted: serde_json::Value = wanted.iter().map(|markdown| serde_json::json!({"markdown": markdown})).collect();
    assert_eq!(serde_json::from_str::<serde_json::Value>(&found).unwrap(), wanted);
}

#[test]
fn an_event_has_its_actor_kind_and_targets_in_the_words_of_any_year() {
    let sha = "1234567890123456789012345678901234567890";
    let commit =
        format!("<a href=/a/b/commit/{sha}>Fix</a> <a href=/a/b/issues/9>#9</a> <a href=/a/b/commit/{sha}>1234567</a>");
    let entries = [
        entry("event-2", 2, "was assigned by <a href=/heron>heron</a>", ""),
        entry("event-3", 2, "assigned <a href=/newt>newt</a> and unassigned <a href=/otter>otter</a>", ""),
        entry("event-4", 2, "added this to the <a href=/orgs/a/projects/1>Roadmap</a>", ""),
        entry("event-5", 2, "linked a pull request", "<a href=https://github.com/a/b/pull/8>Fix</a>"),
        entry("ref-issue-6", 2, "referenced this issue", "<a href=/web/2016/https://github.com/a/b/issues/9>Other</a>"),
        entry("ref-commit-1234567", 2, "added a commit that referenced this issue", &commit),
        entry("event-8", 2, "added a commit that references this issue", &commit),
    ];
    let query =
        "SELECT actor, kind, array_to_string(targets, ' ') FROM issue_events WHERE position > 0 ORDER BY position";
    let referenced = format!("otter,commit_referenced,{sha}");
    assert_eq!(
        load(&[&older("Open", &entries.concat())]).lines(query),
        [
            "heron,assigned,otter",
            "otter,assigned,newt",
            "otter,unassigned,otter",
            "otter,other,\"\"",
            "otter,pull_request_linked,a/b#8",
            "otter,cross_referenced,a/b#9",
            &referenced,
            &referenced
        ]
    );
}

#[test]
fn a_deleted_account_acts_as_ghost_even_in_plain_text() {
    let entries = [entry("event-2", 2, "assigned <a href=/newt>newt</a>", ""), entry("event-3", 3, "closed this", "")];
    let page = older("Closed", &entries.concat().replace("<a href=/otter>otter</a>", "<strong>ghost</strong>"));
    let query = "SELECT actor, kind, targets[1] FROM issue_events WHERE position > 0 ORDER BY position";
    assert_eq!(load(&[&page]).lines(query), ["ghost,assigned,newt", "ghost,closed,"]);
}

#[test]
fn a_response_after_a_gap_may_not_be_the_first() {
    let fold = "<button class=ajax-pagination-btn>Load more</button>";
    let answer = entry("issuecomment-2", 2, "commented", "").replace("otter", "heron");
    for (entries, count, wanted) in [
        (format!("{answer}{fold}"), "5 comments", "24.0,false"),
        (format!("{fold}{answer}"), "5 comments", ",false"),
        (format!("{fold}{answer}"), "1 comment", "24.0,true"),
        (String::new(), "", ",true"),
    ] {
        let sandbox = load(&[&older("Open", &entries).replace("0 comments", count)]);
        assert_eq!(sandbox.lines("SELECT hours_to_first_response, has_all_comments FROM issue_facts"), [wanted]);
    }
}

#[test]
fn a_comment_that_is_cut_short_has_no_body() {
    let page = older("Open", &entry("issuecomment-2", 2, "commented", "<div class=comment-body>It is not so.</div>"));
    let cut = &page[..page.find(" not so").unwrap()];
    assert_eq!(load(&[cut]).lines("SELECT position, body FROM comments ORDER BY 1"), ["0,It leaks.", "1,"]);
}

#[test]
fn a_page_that_is_cut_short_may_hide_a_later_closing() {
    let page = older("Closed", &entry("event-2", 2, "closed this", ""));
    let cut = &page[..page.find("<a href=/>GitHub").unwrap()];
    assert_eq!(load(&[cut]).lines("SELECT state, closed_at FROM issues"), ["closed,"]);
}

#[test]
fn a_linked_pull_request_closes_it_until_it_is_unlinked() {
    let pull = |number| format!("<a href=https://github.com/a/b/pull/{number}>Fix</a>");
    let entries = [
        entry("event-2", 2, "linked a pull request", &pull(8)),
        entry("event-3", 2, "linked a pull request", &pull(9)),
        entry("event-4", 3, "removed a link to a pull request", &pull(8)),
    ];
    let query = "SELECT array_to_string(closing_pull_requests, ' ') FROM issue_facts";
    assert_eq!(load(&[&older("Open", &entries.concat())]).lines(query), ["a/b#9"]);
}

#[test]
fn nothing_in_a_comment_passes_for_a_part_of_the_page() {
    let forged = entry(
        "event-9",
        3,
        "closed this",
        "<div class=discussion-sidebar-item>Milestone <a href=/a/b/milestone/1>v1</a></div>",
    );
    let page = older("Open", "").replace("It leaks.", &forged);
    let query = "SELECT title, (SELECT count(*) FROM issue_events), milestone, warnings FROM issues";
    assert_eq!(load(&[&page]).lines(query), ["It `leaks`,1,,[]"]);
}

#[test]
fn what_a_page_lacks_is_null_with_a_warning() {
    let whole = older("Open", "");
    for (part, with, column, warning) in [
        ("class=State", "class=Badge", "state", "no_header"),
        ("Labels None yet", "Labels", "labels", "no_sidebar"),
        ("<a href=/otter>otter</a>", "", "author", "no_timeline"),
        ("class=discussion-item", "class=unknown", "author", "no_timeline"),
        ("0 comments", "1 comment", "milestone", "comment_count_mismatch"),
    ] {
        let query = format!("SELECT {column} IS NULL, warnings[1], cardinality(warnings) FROM issues");
        assert_eq!(load(&[&whole.replace(part, with)]).lines(&query), [format!("true,{warning},1")]);
    }
}

#[test]
fn the_json_of_an_issue_that_was_visited_before_is_ignored() {
    let (before, shown) = (sample("teapot-scheduler-105"), sample("teapot-scheduler-120"));
    let scripts: String = before.lines().filter(|line| line.starts_with("<script")).collect();
    assert!(scripts.contains("bodyHTML") && !shown.contains("bodyHTML"));
    let query = "SELECT i.* EXCLUDE (page_id), c.body FROM issues i JOIN comments c USING (page_id) ORDER BY position";
    let stale = shown.replace("<main>", &format!("{scripts}<main>"));
    assert_eq!(load(&[&stale]).lines(query), load(&[&shown]).lines(query));
}

#[test]
fn only_the_best_capture_has_comments_and_another_page_at_its_address_has_none() {
    let sandbox = Sandbox::new();
    let later = older("Open", "").replace("It leaks.", "It still leaks.");
    let pull = later.replace("Issue #7", "Pull Request #7");
    let pages = [&older("Open", ""), &later, "<html><title>Sign in</title></html>", &pull];
    (1..).zip(pages).for_each(|(day, html)| sandbox.write(format!("inbox/{day}.json"), capture(URL, day, html)));
    sandbox.ok(&["ingest"]);
    assert_eq!(
        (sandbox.count("issue_history"), sandbox.lines("SELECT body FROM comments")),
        (2, vec!["It still leaks.".into()])
    );
    sandbox.ok(&["forget", "--where", "extract(day FROM captured_at) = 2"]);
    assert_eq!(sandbox.lines("SELECT body FROM comments"), ["It leaks."]);
    sandbox.assert_clean();
}

#[test]
fn a_list_or_a_tab_never_gets_its_parents_address() {
    let app = |url| format!("<meta name=apple-itunes-app content='app-id=1, app-argument=https://github.com/{url}'>");
    let sign_in = "<a href=/login?return_to=https%3A%2F%2Fgithub.com%2Fa%2Fb%2Fissues%3Fpage%3D2>Sign in</a>";
    for (title, stated, evidence, wanted) in [
        ("Release v1 · a/b", "/a/b/releases/tag/v1", String::new(), "a/b/releases/tag/v1"),
        ("Pull requests · a/b", "https://github.com/a/b", app("a/b/pulls"), "a/b/pulls"),
        (
            "Issues · a/b",
            "https://github.com/a/b",
            app("_view_fragments/issues/index/a/b") + sign_in,
            "a/b/issues?page=2",
        ),
        ("Issues · a/b", "https://github.com/a/b", String::new(), "NULL"),
        ("otter", "https://github.com/otter", "<a aria-current=page href=/otter?tab=stars>Stars</a>".into(), "NULL"),
        ("Issues · a/b", "https://github.com/a/b/issues/7", String::new(), "NULL"),
        ("Leak · Issue #7 · a/b", "https://github.com/a/b/pull/5", app("a/b/pulls"), "a/b/issues/7"),
        ("GitHub - a/b: Kettles", "https://github.com/a/b", app("a/b"), "a/b"),
    ] {
        let head = format!(
            "<title>{title}</title><meta name=hostname content=github.com><meta property=og:url content={stated}>"
        );
        let query = "SELECT coalesce(replace(url, 'https://github.com/', ''), 'NULL') FROM pages";
        assert_eq!(load(&[&format!("<html>{head}{evidence}</html>")]).lines(query), [wanted], "{title} {evidence}");
    }
}
