//! The dashboard: figures and charts of pull requests and issues, by repository and period.

use axum::http::StatusCode;
use futures::future::try_join_all;
use futures::{join, try_join};
use indicatif::HumanCount;
use maud::{Markup, html};
use pagelake_session::Session;

use super::questions::{DashboardFilter, Question};
use crate::components::chart::chart;
use crate::components::grid::{grid, grid_with};
use crate::components::value::{count, figure, sql_path, table_path, value};
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::hooks::Sites;
use crate::layout::HtmlPage;
use crate::result_set::{ResultColumn, ResultRow, ResultSet};

const REPOSITORIES: &str =
    "SELECT min(repo) AS repo FROM (SELECT repo FROM pull_requests UNION SELECT repo FROM issues) r
    GROUP BY lower(repo) ORDER BY lower(repo)";
const MAX_REPOSITORIES: usize = 5000;

/// Where the dashboard is shown.
#[derive(Clone, Copy)]
pub(super) enum RenderTarget {
    /// A page of the server, which links to its other pages.
    Page(Sites),
    /// A file that is read without a server. It lists each chart's numbers, and its links lead to github.com.
    Report,
}

/// The lake's repositories. Fails if `filter` names one that is not among them.
pub(super) async fn repositories(session: &Session, filter: &DashboardFilter) -> Result<ResultSet> {
    let all = ResultSet::query(session, REPOSITORIES, MAX_REPOSITORIES).await?;
    let names = || all.iter().filter_map(|row| row.at(0));
    match &filter.repo {
        Some(repo) if !all.has_more && !names().any(|name| name.eq_ignore_ascii_case(repo)) => {
            let hint = names()
                .next()
                .map_or("load its pages first".to_owned(), |name| format!("write it as OWNER/NAME, such as {name}"));
            Err(WebError::not_found(format!("the lake has no pull request or issue of {repo}"), hint))
        }
        _ => Ok(all),
    }
}

pub(super) async fn show(ctx: RequestContext) -> Result<(StatusCode, HtmlPage)> {
    let params = &ctx.params;
    let repo = params.get("repo").map(|repo| repo.trim().to_owned());
    let filter = DashboardFilter { repo, since: params.date("since")?, until: params.date("until")? };
    let (repositories, answers) =
        join!(repositories(&ctx.session, &filter), answers(&ctx.session, &filter, RenderTarget::Page(ctx.sites)));
    let (repositories, status) =
        (repositories?, answers.as_ref().map_or_else(|error| error.status, |_| StatusCode::OK));
    let content = html! {
        h1 { "GitHub" }
        @if repositories.is_empty() {
            section.card.welcome {
                h2 { "No pull requests or issues yet" }
                p { "Save the page of one on github.com, and load it like any other. The " a href="/" { "overview" } " shows what has been loaded." }
            }
        } @else {
            form.fields action="/github" {
                label.grow {
                    "Repository"
                    select name="repo" {
                        option value="" { "All repositories" }
                        @for name in repositories.iter().filter_map(|row| row.at(0)) {
                            option selected[filter.repo.as_ref().is_some_and(|repo| repo.eq_ignore_ascii_case(name))] { (name) }
                        }
                    }
                }
                label { "From" input type="date" name="since" value=[params.get("since")]; }
                label { "To" input type="date" name="until" value=[params.get("until")]; }
                button.primary { "Show" }
            }
            @match &answers { Ok(answers) => (answers), Err(error) => (error) }
            p.muted { "Days are in UTC, and a chart's first and last week or month may be partial. " a href=(table_path("coverage")) { "coverage" } " tells how much the pages did not show." }
        }
    };
    Ok((status, HtmlPage::new("/github", filter.repo.as_deref().unwrap_or("GitHub"), content)))
}

pub(super) async fn answers(session: &Session, filter: &DashboardFilter, target: RenderTarget) -> Result<Markup> {
    if filter.since.zip(filter.until).is_some_and(|(since, until)| until < since) {
        return Err(WebError::bad_request("the period ends before it starts", "swap the two dates"));
    }
    let questions = filter.questions();
    let figures = filter.figures().into_iter().map(async |sql| ResultSet::query(session, &sql, 1).await);
    let (figures, panels) = try_join!(
        try_join_all(figures),
        try_join_all(questions.iter().map(|question| panel(session, question, target)))
    )?;
    let total = |at: usize, column| figures[at].first().map_or(0, |row| row.count(column));
    let median = |at: usize| html! { (figures[at].first().and_then(|row| row.get("median")).unwrap_or("–")) };
    Ok(html! {
        .figures {
            (figure("Merged", &html! { (HumanCount(total(0, "total"))) }, &html! { "pull requests" }))
            (figure("Days to merge", &median(0), &html! { "median" }))
            (figure("Days to first review", &median(1), &html! { "median of " (count(total(1, "total"), "pull request")) }))
            (figure("Issues opened", &html! { (HumanCount(total(2, "opened"))) }, &html! { "and at least " (HumanCount(total(2, "closed"))) " closed" }))
        }
        .panels { @for panel in panels { (panel) } }
    })
}

async fn panel(session: &Session, question: &Question, target: RenderTarget) -> Result<Markup> {
    let rows = &ResultSet::query(session, &question.sql, 1000).await?;
    let total = match question.shape {
        None => Some(ResultSet::count(session, &question.rows).await?),
        Some(_) => None,
    };
    let table = || match target {
        RenderTarget::Page(sites) => grid(rows, sites),
        RenderTarget::Report => grid_with(rows, |column| html! { (column.name.replace('_', " ")) }, cell_of_report),
    };
    Ok(html! {
        section.card.whole[question.shape.is_none()] {
            h2 { (question.title) }
            p.muted { @if let Some(total) = total { strong { (HumanCount(total)) " in all. " } } (question.note) }
            @match question.shape.and_then(|shape| chart(rows, shape)) {
                Some(chart) => { (chart) @if matches!(target, RenderTarget::Report) { details.numbers { summary { "Numbers" } (table()) } } }
                None if rows.is_empty() => p.nothing { "None in this period." },
                None => (table()),
            }
            @if matches!(target, RenderTarget::Page(_)) {
                p.links { a href=(sql_path(&question.rows)) { "Rows" } a href=(sql_path(&question.sql)) { "SQL" } }
            }
        }
    })
}

fn cell_of_report(row: ResultRow<'_>, column: &ResultColumn, text: Option<&str>) -> Markup {
    // GitHub redirects an issue's address to the pull request of that number.
    let url = row.get("repo").zip(text).filter(|_| column.name == "number");
    match url {
        Some((repo, number)) => html! { a href={ "https://github.com/" (repo) "/issues/" (number) } { (number) } },
        None => value(column.kind, text),
    }
}
