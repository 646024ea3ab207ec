//! How pull requests and issues fare, in a repository and a period.

use axum::http::StatusCode;
use futures::future::try_join_all;
use futures::{join, try_join};
use indicatif::HumanCount;
use maud::{Markup, html};
use pagelake_session::Session;

use super::questions::{Question, Scope};
use crate::failure::{Failure, Result};
use crate::parts::chart::chart;
use crate::parts::frame::{Frame, Section};
use crate::parts::grid::{grid, grid_with};
use crate::parts::value::{count, figure, sql_path, table_path, value};
use crate::rows::{Column, Row, Rows};
use crate::visit::Visit;

const REPOSITORIES: &str =
    "SELECT min(repo) AS repo FROM (SELECT repo FROM pull_requests UNION SELECT repo FROM issues) r
    GROUP BY lower(repo) ORDER BY lower(repo)";
const MOST_REPOSITORIES: usize = 5000;

/// A report is read without the lake, so it has a chart's numbers under it, and its links lead to GitHub.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Medium {
    Page,
    Report,
}

/// The lake's repositories. It fails if the scope's is not among them.
pub(super) async fn repositories(session: &Session, scope: &Scope) -> Result<Rows> {
    let all = Rows::of(session, REPOSITORIES, MOST_REPOSITORIES).await?;
    let names = || all.iter().filter_map(|row| row.at(0));
    match &scope.repo {
        Some(repo) if !all.has_more && !names().any(|name| name.eq_ignore_ascii_case(repo)) => {
            let hint = names()
                .next()
                .map_or("load its pages first".to_owned(), |name| format!("write it as OWNER/NAME, such as {name}"));
            Err(Failure::not_found(format!("the lake has no pull request or issue of {repo}"), hint))
        }
        _ => Ok(all),
    }
}

pub(crate) async fn show(visit: Visit) -> Result<(StatusCode, Frame)> {
    let params = &visit.params;
    let repo = params.get("repo").map(|repo| repo.trim().to_owned());
    let scope = Scope { repo, since: params.date("since")?, until: params.date("until")? };
    let (repositories, answers) =
        join!(repositories(&visit.session, &scope), answers(&visit.session, &scope, Medium::Page));
    let (repositories, status) =
        (repositories?, answers.as_ref().map_or_else(|failure| failure.status, |_| StatusCode::OK));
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
                            option selected[scope.repo.as_ref().is_some_and(|repo| repo.eq_ignore_ascii_case(name))] { (name) }
                        }
                    }
                }
                label { "From" input type="date" name="since" value=[params.get("since")]; }
                label { "To" input type="date" name="until" value=[params.get("until")]; }
                button.primary { "Show" }
            }
            @match &answers { Ok(answers) => (answers), Err(failure) => (failure) }
            p.muted { "Days are in UTC, and a chart's first and last week or month may be partial. " a href=(table_path("coverage")) { "coverage" } " tells how much the pages did not show." }
        }
    };
    Ok((status, Frame::new(Section::GitHub, scope.repo.as_deref().unwrap_or("GitHub"), content)))
}

pub(super) async fn answers(session: &Session, scope: &Scope, medium: Medium) -> Result<Markup> {
    if scope.since.zip(scope.until).is_some_and(|(since, until)| until < since) {
        return Err(Failure::bad_request("the period ends before it starts", "swap the two dates"));
    }
    let questions = scope.questions();
    let figures = scope.figures().into_iter().map(async |sql| Rows::of(session, &sql, 1).await);
    let (figures, panels) = try_join!(
        try_join_all(figures),
        try_join_all(questions.iter().map(|question| panel(session, question, medium)))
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

async fn panel(session: &Session, question: &Question, medium: Medium) -> Result<Markup> {
    let rows = &Rows::of(session, &question.sql, 1000).await?;
    let total = match question.shape {
        None => Some(Rows::count(session, &question.rows).await?),
        Some(_) => None,
    };
    let table = || match medium {
        Medium::Page => grid(rows),
        Medium::Report => grid_with(rows, |column| html! { (column.name.replace('_', " ")) }, cell_of_report),
    };
    Ok(html! {
        section.card.whole[question.shape.is_none()] {
            h2 { (question.title) }
            p.muted { @if let Some(total) = total { strong { (HumanCount(total)) " in all. " } } (question.note) }
            @match question.shape.and_then(|shape| chart(rows, shape)) {
                Some(chart) => { (chart) @if medium == Medium::Report { details.numbers { summary { "Numbers" } (table()) } } }
                None if rows.is_empty() => p.nothing { "None in this period." },
                None => (table()),
            }
            @if medium == Medium::Page {
                p.links { a href=(sql_path(&question.rows)) { "Rows" } a href=(sql_path(&question.sql)) { "SQL" } }
            }
        }
    })
}

fn cell_of_report(row: Row<'_>, column: &Column, text: Option<&str>) -> Markup {
    // GitHub redirects an issue's address to the pull request of that number.
    let url = row.get("repo").zip(text).filter(|_| column.name == "number");
    match url {
        Some((repo, number)) => html! { a href={ "https://github.com/" (repo) "/issues/" (number) } { (number) } },
        None => value(column.kind, text),
    }
}
