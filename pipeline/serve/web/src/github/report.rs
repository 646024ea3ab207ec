//! The dashboard as a self-contained HTML file, with no scripts and no external requests.

use axum::response::Response;
use chrono::NaiveDate;
use futures::try_join;
use maud::html;
use pagelake_session::Session;

use super::dashboard::{answers, check_repository, repositories};
use super::questions::DashboardFilter;
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::report::{RenderTarget, as_download, report_document};

/// Renders the report for one repository or for all. Both ends of the period are optional and inclusive.
pub async fn report(
    session: Session,
    repo: Option<&str>,
    since: Option<NaiveDate>,
    until: Option<NaiveDate>,
) -> Result<String, WebError> {
    let (session, filter) = (session.fixed()?, DashboardFilter { repo: repo.map(str::to_owned), since, until });
    let (repositories, answers) = try_join!(repositories(&session), answers(&session, &filter, RenderTarget::Report))?;
    check_repository(&repositories, repo)?;
    if repositories.is_empty() {
        return Err(WebError::not_found(
            "the lake has no pull request or issue",
            "load some pages of github.com first",
        ));
    }
    let title = format!("Pull requests and issues of {}", repo.unwrap_or("all repositories"));
    let scope = html! {
        @match (since, until) {
            (Some(since), Some(until)) => { "From " (since.to_string()) " to " (until.to_string()) ". " }
            (Some(since), None) => { "From " (since.to_string()) " on. " }
            (None, Some(until)) => { "Up to " (until.to_string()) ". " }
            (None, None) => {}
        }
        "Days are in UTC."
    };
    Ok(report_document(&title, &*session.pin()?, &scope, &answers))
}

pub(super) async fn download(ctx: RequestContext) -> Result<Response> {
    let DashboardFilter { repo, since, until } = DashboardFilter::of(&ctx.params)?;
    let html = report(ctx.session, repo.as_deref(), since, until).await?;
    Ok(as_download(&format!("{}-report.html", repo.as_deref().unwrap_or("github")), html))
}
