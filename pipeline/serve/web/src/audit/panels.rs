//! Answers the questions about a site, for its page or its report.

use futures::future::join_all;
use futures::{join, try_join};
use indicatif::HumanCount;
use maud::{Markup, html};
use pagelake_parse::{Micros, format_time, parse_time};
use pagelake_session::Session;

use super::questions::{Question, Site, first_of_each_kind};
use crate::components::chart::{ChartType, chart};
use crate::components::grid::grid_with;
use crate::components::value::{count, external_link, figure, is_web, sql_path, time, value};
use crate::error::{Result, WebError};
use crate::params::Params;
use crate::report::RenderTarget;
use crate::result_set::{ResultColumn, ResultSet};

const ROWS_ON_PAGE: usize = 10;
const ROWS_IN_REPORT: usize = 200;
const MAX_BARS: usize = 1000;

/// A question's first rows, and how many it has in all.
struct Answer {
    question: Question,
    rows: Result<(ResultSet, u64)>,
}

async fn answer(session: &Session, question: Question, target: RenderTarget<'_>) -> Answer {
    let limit = if question.is_chart { MAX_BARS } else { rows_shown(target) };
    Answer { rows: ResultSet::counted(session, &question.sql, limit).await, question }
}

fn rows_shown(target: RenderTarget<'_>) -> usize {
    if matches!(target, RenderTarget::Page(_)) { ROWS_ON_PAGE } else { ROWS_IN_REPORT }
}

/// Shows some changes of each kind, so that many of one kind do not hide the others, and says how many each has.
async fn changes_panel(session: &Session, question: Question, scope: Markup, target: RenderTarget<'_>) -> Markup {
    let found = ResultSet::query(session, &first_of_each_kind(&question.sql, rows_shown(target)), usize::MAX).await;
    let mut kinds: Vec<_> = found
        .iter()
        .flat_map(ResultSet::iter)
        .map(|row| (row.count("total"), row.get("change").unwrap_or_default().to_owned()))
        .collect();
    kinds.dedup();
    let tally: Vec<_> = kinds.iter().map(|(total, kind)| format!("{} {kind}", HumanCount(*total))).collect();
    let rows = found.map(|mut rows| {
        rows.columns.pop();
        (rows, kinds.iter().map(|(total, _)| total).sum())
    });
    let scope = html! { @if !tally.is_empty() { strong { (tally.join(", ")) ". " } } (scope) };
    panel(&Answer { question, rows }, &scope, target)
}

/// The figures and the panels. Changes count from `since`, or else from the start of the last crawl.
pub(super) async fn audit(
    session: &Session,
    site: Site<'_>,
    since: Option<Micros>,
    target: RenderTarget<'_>,
) -> Result<Markup> {
    let (summary_sql, pages_sql) = (site.summary(), site.pages());
    let summary = ResultSet::query(session, &summary_sql, 1).await?;
    let unknown =
        || WebError::not_found(format!("the lake has no page of {}", site.0), "the Sites page lists its hosts");
    let summary = summary.first().filter(|row| row.count("fetches") > 0).ok_or_else(unknown)?;

    let changes = async {
        let start = match since {
            Some(_) => since,
            None => ResultSet::query(session, &site.start_of_last_crawl(), 1)
                .await?
                .first()
                .and_then(|it| parse_time(it.at(0)?)),
        };
        let Some(start) = start else { return Ok(None) };
        let reason = if since.is_none() { ", when the last crawl began, to judge by the pause before it" } else { "" };
        let scope = html! { "Since " (time(&format_time(start))) (reason) ". " };
        Ok::<_, WebError>(Some(changes_panel(session, site.changes(start), scope, target).await))
    };
    let questions =
        [site.broken_links(), site.redirects(), site.shared_titles(), site.near_duplicates(), site.statuses()];
    let answers = join_all(questions.map(|question| answer(session, question, target)));
    let (answers, others) = join!(answers, async { try_join!(changes, ResultSet::query(session, &pages_sql, 1)) });
    let (changes, pages) = others?;

    let total =
        |answer: &Answer| html! { @match &answer.rows { Ok((_, total)) => (HumanCount(*total)), Err(_) => "–" } };
    let day = |column| summary.get(column).and_then(|time| time.get(..10)).unwrap_or_default();
    let period = html! { "fetched " @if day("first_at") == day("last_at") { "on " } @else { "from " time { (day("first_at")) } " to " } time { (day("last_at")) } };
    Ok(html! {
        .figures {
            (figure("Current pages", &html! { (HumanCount(pages.first().map_or(0, |row| row.count("pages")))) }, &period))
            (figure("Broken links", &total(&answers[0]), &html! { "once for each page that has one" }))
            (figure("Redirects", &total(&answers[1]), &html! { "addresses that lead elsewhere" }))
            (figure("Near-duplicates", &total(&answers[3]), &html! { "pages that copy another" }))
        }
        @match &changes {
            Some(changes) => (changes),
            None => section.card { h2 { "New, changed or gone" } p.muted { "No earlier crawl was recognised, so there is nothing to compare with." } },
        }
        @for answer in &answers { (panel(answer, &html! {}, target)) }
    })
}

fn panel(Answer { question, rows }: &Answer, scope: &Markup, target: RenderTarget<'_>) -> Markup {
    html! {
        section.card {
            h2 { (question.title) }
            p.muted { (scope) (question.note) }
            @match rows {
                Err(error) if matches!(target, RenderTarget::Page(_)) => (error),
                Err(_) => p.nothing { "This could not be checked." },
                Ok((_, 0)) => p.nothing { "None." },
                Ok((rows, _)) if question.is_chart => { @if let Some(chart) = chart(rows, ChartType::Bar) { (chart) } }
                Ok((rows, total)) => {
                    (grid_with(rows, |column| html! { (column.name.replace('_', " ")) }, |_, column, text| cell(column, text, target)))
                    @if *total > rows.len() as u64 { p.muted { (HumanCount(rows.len() as u64)) " of " (count(*total, "row")) " are shown." } }
                }
            }
            @if let RenderTarget::Page(ctx) = target { p.links { a href=(ctx.versioned(&sql_path(&question.sql))) { "All rows and SQL" } } }
        }
    }
}

/// On the page, an address that had a page leads to its last capture.
fn cell(column: &ResultColumn, text: Option<&str>, target: RenderTarget<'_>) -> Markup {
    let Some(text) = text else { return html! { "–" } };
    let shown = value(column.kind, Some(text));
    match target {
        _ if column.name == "title" || !is_web(text) => shown,
        RenderTarget::Page(_) => html! { a href=(Params::at("/address").and("url", text)) { (shown) } },
        RenderTarget::Report => external_link(text, &shown),
    }
}
