//! The dashboard: figures and charts of pull requests and issues, by repository and period.

use axum::http::StatusCode;
use futures::future::try_join_all;
use futures::{join, try_join};
use indicatif::HumanCount;
use maud::{Markup, html};
use pagelake_session::Session;

use super::panel::panel;
use super::questions::DashboardFilter;
use crate::components::value::{count, figure, table_path};
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::layout::HtmlPage;
use crate::params::Params;
use crate::report::RenderTarget;
use crate::result_set::ResultSet;

const REPOSITORIES: &str =
    "SELECT min(repo) AS repo FROM (SELECT repo FROM pull_requests UNION SELECT repo FROM issues) r
    GROUP BY lower(repo) ORDER BY lower(repo)";
const MAX_REPOSITORIES: usize = 5000;

pub(super) async fn repositories(session: &Session) -> Result<ResultSet> {
    ResultSet::query(session, REPOSITORIES, MAX_REPOSITORIES).await
}

/// Fails if `repo` is not among the lake's repositories.
pub(super) fn check_repository(all: &ResultSet, repo: Option<&str>) -> Result<()> {
    let names = || all.iter().filter_map(|row| row.at(0));
    match repo {
        Some(repo) if !all.has_more && !names().any(|name| name.eq_ignore_ascii_case(repo)) => {
            let hint = names()
                .next()
                .map_or("load its pages first".to_owned(), |name| format!("write it as OWNER/NAME, such as {name}"));
            Err(WebError::not_found(format!("the lake has no pull request or issue of {repo}"), hint))
        }
        _ => Ok(()),
    }
}

pub(super) async fn show(ctx: RequestContext) -> Result<(StatusCode, HtmlPage)> {
    let (params, repo) = (&ctx.params, ctx.params.get("repo").map(str::trim));
    let filtered = async { answers(&ctx.session, &DashboardFilter::of(params)?, RenderTarget::Page(&ctx)).await };
    let (repositories, answers) = join!(repositories(&ctx.session), filtered);
    let repositories = repositories?;
    // An error in the filter is shown below the form, where it can be corrected.
    let answers = check_repository(&repositories, repo).and(answers);
    let status = answers.as_ref().map_or_else(|error| error.status, |_| StatusCode::OK);
    let mut report = Params::at("/github/report");
    report.pairs.clone_from(&params.pairs);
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
                            option selected[repo.is_some_and(|repo| repo.eq_ignore_ascii_case(name))] { (name) }
                        }
                    }
                }
                label { "From" input type="date" name="since" value=[params.get("since")]; }
                label { "To" input type="date" name="until" value=[params.get("until")]; }
                button.primary { "Show" }
            }
            @if answers.is_ok() { p.links { a href=(ctx.versioned(&report)) { "Download report" } } }
            @match &answers { Ok(answers) => (answers), Err(error) => (error) }
            p.muted { "Days are in UTC, and a chart's first and last point may cover only a part of its period. " a href=(table_path("coverage")) { "coverage" } " tells how much the pages did not show." }
        }
    };
    Ok((status, HtmlPage::new("/github", repo.unwrap_or("GitHub"), content)))
}

pub(super) async fn answers(session: &Session, filter: &DashboardFilter, target: RenderTarget<'_>) -> Result<Markup> {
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
            (figure("Merged", &html! { (HumanCount(total(0, "total"))) }, &html! { "pull request" @if total(0, "total") != 1 { "s" } }))
            (figure("Days to merge", &median(0), &html! { "median" }))
            (figure("Days to first review", &median(1), &html! { "median of " (count(total(1, "total"), "pull request")) }))
            (figure("Issues opened", &html! { (HumanCount(total(2, "opened"))) }, &html! { "and at least " (HumanCount(total(2, "closed"))) " closed" }))
        }
        .panels { @for panel in panels { (panel) } }
    })
}
