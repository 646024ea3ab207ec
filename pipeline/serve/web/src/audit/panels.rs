//! Answers the questions about a site, for its page or its report.

use futures::future::join_all;
use futures::{join, try_join};
use indicatif::HumanCount;
use maud::{Markup, html};
use pagelake_parse::{Micros, format_time, parse_time};
use pagelake_session::Session;

use super::questions::{Question, Site};
use crate::components::chart::{ChartType, chart};
use crate::components::grid::grid_with;
use crate::components::value::{count, external_link, figure, is_web, sql_path, time, value};
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::params::Params;
use crate::result_set::{ResultColumn, ResultSet};

#[derive(Clone, Copy)]
pub(super) enum Audience<'a> {
    /// A reader of the server's page, which links to the other pages.
    Page(&'a RequestContext),
    /// A reader of a file, who has no server.
    Report,
}

impl Audience<'_> {
    fn rows_shown(self) -> usize {
        if matches!(self, Self::Page(_)) { 10 } else { 200 }
    }
}

/// A question's first rows, and how many it has in all.
struct Answer {
    question: Question,
    rows: Result<(ResultSet, u64)>,
}

async fn answer(session: &Session, question: Question, audience: Audience<'_>) -> Answer {
    let limit = if question.is_chart { 1000 } else { audience.rows_shown() };
    Answer { rows: ResultSet::counted(session, &question.sql, limit).await, question }
}

/// The figures and the panels. Changes count from `since`, or else from the start of the last crawl.
pub(super) async fn audit(
    session: &Session,
    site: Site<'_>,
    since: Option<Micros>,
    audience: Audience<'_>,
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
        Ok::<_, WebError>(Some((start, answer(session, site.changes(start), audience).await)))
    };
    let questions =
        [site.broken_links(), site.redirects(), site.shared_titles(), site.near_duplicates(), site.statuses()];
    let answers = join_all(questions.map(|question| answer(session, question, audience)));
    let (answers, others) = join!(answers, async { try_join!(changes, ResultSet::query(session, &pages_sql, 1)) });
    let (changes, pages) = others?;

    let total =
        |answer: &Answer| html! { @match &answer.rows { Ok((_, total)) => (HumanCount(*total)), Err(_) => "–" } };
    let day = |column| summary.get(column).and_then(|time| time.get(..10)).unwrap_or_default();
    let period = html! { "fetched " @if day("first_at") == day("last_at") { "on " } @else { "from " time { (day("first_at")) } " to " } time { (day("last_at")) } };
    Ok(html! {
        .figures {
            (figure("Pages", &html! { (HumanCount(pages.first().map_or(0, |row| row.count("pages")))) }, &period))
            (figure("Broken links", &total(&answers[0]), &html! { "once for each page that has one" }))
            (figure("Redirects", &total(&answers[1]), &html! { "addresses that lead elsewhere" }))
            (figure("Near-duplicates", &total(&answers[3]), &html! { "pages that copy another" }))
        }
        @match &changes {
            Some((start, answer)) => {
                @let reason = if since.is_none() { ", when the last crawl began, to judge by the pause before it" } else { "" };
                (panel(answer, &html! { "Since " (time(&format_time(*start))) (reason) ". " }, audience))
            }
            None => section.card { h2 { "New, changed or gone" } p.muted { "The site has been crawled only once." } },
        }
        @for answer in &answers { (panel(answer, &html! {}, audience)) }
    })
}

fn panel(Answer { question, rows }: &Answer, scope: &Markup, audience: Audience<'_>) -> Markup {
    html! {
        section.card {
            h2 { (question.title) }
            p.muted { (scope) (question.note) }
            @match rows {
                Err(error) if matches!(audience, Audience::Page(_)) => (error),
                Err(_) => p.nothing { "This could not be checked." },
                Ok((_, 0)) => p.nothing { "None." },
                Ok((rows, _)) if question.is_chart => { @if let Some(chart) = chart(rows, ChartType::Bar) { (chart) } }
                Ok((rows, total)) => {
                    (grid_with(rows, |column| html! { (heading(&column.name)) }, |_, column, text| cell(column, text, audience)))
                    @if rows.has_more { p.muted { "The first " (rows.len()) " of " (count(*total, "row")) "." } }
                }
            }
            @if let Audience::Page(ctx) = audience { p.links { a href=(ctx.versioned(&sql_path(&question.sql))) { "All rows and SQL" } } }
        }
    }
}

fn heading(column: &str) -> String {
    column.replace("url", "address").replace('_', " ")
}

/// On the page, an address that had a page leads to its last capture.
fn cell(column: &ResultColumn, text: Option<&str>, audience: Audience<'_>) -> Markup {
    let Some(text) = text else { return html! { "–" } };
    let shown = value(column.kind, Some(text));
    match audience {
        _ if column.name == "title" || !is_web(text) => shown,
        Audience::Page(_) => html! { a href=(Params::at("/address").and("url", text)) { (shown) } },
        Audience::Report => external_link(text, &shown),
    }
}
