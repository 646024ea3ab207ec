//! One pull request or issue, with its timeline and comments.

use std::collections::HashMap;

use axum::extract::Path;
use futures::try_join;
use maud::{Markup, html};

use crate::components::grid::grid;
use crate::components::value::{external_link, facts, page_path, time, value};
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::layout::HtmlPage;
use crate::params::{Params, segment};
use crate::quote::literal;
use crate::result_set::{CellType, ResultRow, ResultSet, elements};

const MAX_ROWS: usize = 5000;

/// The label and the column of each fact in the sidebar. Columns that the table lacks are skipped.
const FACTS: [(&str, &str); 17] = [
    ("Author", "author"),
    ("Opened", "opened_at"),
    ("Merged", "merged_at"),
    ("Merged by", "merged_by"),
    ("Closed", "closed_at"),
    ("Reason", "state_reason"),
    ("Closing pull requests", "closing_pull_requests"),
    ("Into", "base_ref"),
    ("From", "head_ref"),
    ("Reviewers", "reviewers"),
    ("Reviewed by", "reviewed_by"),
    ("Assignees", "assignees"),
    ("Labels", "labels"),
    ("Milestone", "milestone"),
    ("Comments", "comment_count"),
    ("Captured", "captured_at"),
    ("Warnings", "warnings"),
];

/// The path of the pull request or issue that a row's `repo` and `number` identify.
pub(super) fn path(row: ResultRow<'_>) -> Option<String> {
    let ((owner, name), number) = (row.get("repo")?.split_once('/')?, row.get("number")?.parse::<u32>().ok()?);
    Some(format!("/github/{}/{}/{number}", segment(owner), segment(name)))
}

pub(super) async fn show(
    Path((owner, name, number)): Path<(String, String, String)>,
    ctx: RequestContext,
) -> Result<HtmlPage> {
    let repo = format!("{owner}/{name}");
    let not_found = || {
        WebError::not_found(format!("the lake has no page of {repo}#{number}"), "save it from github.com, and load it")
    };
    let number: i32 = number.parse().map_err(|_| not_found())?;
    let of_this = format!("WHERE number = {number} AND lower(repo) = {}", literal(&repo.to_lowercase()));
    let select = async |sql: String| ResultSet::query(&ctx.session, &sql, MAX_ROWS).await;
    let (pulls, issues, comments) = try_join!(
        select(format!("SELECT * FROM pull_requests {of_this}")),
        select(format!("SELECT * FROM issues {of_this}")),
        select(format!("SELECT anchor, body FROM comments {of_this}")),
    )?;
    let (row, is_pull) = (pulls.first().or(issues.first()).ok_or_else(not_found)?, !pulls.is_empty());
    let id = row.get("page_id").unwrap_or_default();
    let in_order = format!("WHERE page_id = {} ORDER BY position", literal(id));
    let (events, more) = try_join!(
        select(format!("SELECT * FROM {} {in_order}", if is_pull { "pr_events" } else { "issue_events" })),
        select(match is_pull {
            true => format!("SELECT left(sha, 7) AS sha, title, author FROM pr_commits {in_order}"),
            false => format!("SELECT closing_pull_requests FROM issue_facts {of_this}"),
        }),
    )?;
    let bodies: HashMap<&str, &str> =
        comments.iter().filter_map(|row| row.get("anchor").zip(row.get("body"))).collect();
    let (title, repo) = (row.get("title").unwrap_or("Without a title"), row.get("repo").unwrap_or_default());
    // A text dump has dates but no times.
    let column_of = |name| match name {
        "opened_at" if row.get(name).is_none() => "opened_on",
        "merged_at" if row.get(name).is_none() => "merged_on",
        name => name,
    };
    let content = html! {
        h1 { bdi { (title) } " " span.muted { "#" (number) } }
        p.toolbar {
            @let state = row.get("state");
            span class={ "chip state-" (state.unwrap_or("unknown")) } { (state.unwrap_or("not merged, maybe closed")) }
            span { (if is_pull { "Pull request" } else { "Issue" }) " in " a href=(Params::at("/github").and("repo", repo)) { (repo) } }
            span.links { a href=(page_path(id)) { "The capture" } (external_link(row.get("url").unwrap_or_default(), &html! { "On GitHub" })) }
        }
        .beside {
            div {
                @if is_pull && comments.is_empty() { p.notice { "A text dump has no comments and few verbs. Load the page as HTML to see them." } }
                @if row.get("warnings").is_some_and(|all| all.contains("timeline_folded")) { p.notice { "The page hid a part of this timeline." } }
                ol.timeline { @for event in events.iter() { (entry(event, &bodies)) } }
                @if is_pull && !more.is_empty() { section.card { h2 { "Commits" } (grid(&more, ctx.sites)) } }
            }
            aside.card aria-label="Facts" {
                (facts(row, &FACTS.map(|(label, name)| (label, column_of(name)))))
                @if let Some(closers) = more.first().filter(|_| !is_pull) { (facts(closers, &FACTS)) }
            }
        }
    };
    Ok(HtmlPage::new("/github", &format!("{title} · {repo}#{number}"), content))
}

fn entry(event: ResultRow<'_>, bodies: &HashMap<&str, &str>) -> Markup {
    let (anchor, kind) = (event.get("anchor").unwrap_or_default(), event.get("kind").unwrap_or_default());
    let words = match event.get("review_state").unwrap_or(kind) {
        "comment" => "commented".to_owned(),
        "review" | "commented" => "reviewed".to_owned(),
        "review_comment" => "commented in a review thread".to_owned(),
        "other" => "did something that the page does not name".to_owned(),
        other => other.replace('_', " "),
    };
    let (body, targets) =
        (bodies.get(anchor), event.get("targets").filter(|list| elements(list).is_some_and(|all| !all.is_empty())));
    html! {
        // GitHub's anchors are safe as ids: none collides with an id that the layout uses.
        li.card[body.is_some()] id=(anchor) {
            .entry {
                @if let Some(actor) = event.get("actor") { strong { bdi { (actor) } } }
                @if event.get("actor_is_bot") == Some("true") { span.chip { "bot" } }
                span { (words) }
                @if targets.is_some() { span { (value(CellType::List, targets)) } }
                a.muted.when href={ "#" (anchor) } {
                    @match event.get("occurred_at") { Some(at) => (time(at)), None => (value(CellType::Date, event.get("occurred_on"))) }
                }
            }
            @if let Some(body) = body { .written dir="auto" { (body) } }
        }
    }
}
