//! One pull request or issue, with its timeline and comments.

use axum::extract::Path;
use futures::try_join;
use maud::html;

use super::timeline::{Timeline, marks_query};
use crate::components::grid::grid;
use crate::components::value::{external_link, facts, page_path, table_path};
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::layout::HtmlPage;
use crate::params::{Params, segment};
use crate::quote::literal;
use crate::result_set::{ResultRow, ResultSet};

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
        select(format!("SELECT * FROM pagelake_all_comments {of_this} ORDER BY position")),
    )?;
    let (row, is_pull) = (pulls.first().or(issues.first()).ok_or_else(not_found)?, !pulls.is_empty());
    let id = row.get("page_id").unwrap_or_default();
    let in_order = format!("WHERE page_id = {} ORDER BY position", literal(id));
    let (events, threads, marks, more) = try_join!(
        select(format!("SELECT * FROM {} {in_order}", if is_pull { "pr_events" } else { "issue_events" })),
        select(format!("SELECT * FROM pr_review_threads {in_order}")),
        select(marks_query(id)),
        select(match is_pull {
            true => format!("SELECT left(sha, 7) AS sha, title, author FROM pr_commits {in_order}"),
            false => format!("SELECT closing_pull_requests FROM issue_facts {of_this}"),
        }),
    )?;
    let is_folded = row.get("warnings").is_some_and(|all| all.contains("timeline_folded"));
    let timeline = Timeline { events: &events, threads: &threads, marks: &marks, comments: &comments, is_folded };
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
                @if row.get("is_complete") == Some("false") { p.notice { "The capture is cut short, so the timeline may lack its end." } }
                @if events.has_more || comments.has_more { p.notice { "This conversation is too long to show whole. The view " a href=(table_path("all_comments")) { "all_comments" } " has every comment." } }
                (timeline)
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
