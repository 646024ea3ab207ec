//! The dashboard as a self-contained HTML file, with no scripts and no external requests.

use chrono::NaiveDate;
use futures::try_join;
use maud::html;
use pagelake_session::Session;

use super::dashboard::{RenderTarget, answers, repositories};
use super::questions::DashboardFilter;
use crate::error::{Result, WebError};
use crate::report::report_document;

/// Renders the report for one repository or for all. Both ends of the period are optional and inclusive.
pub async fn report(
    session: Session,
    repo: Option<&str>,
    since: Option<NaiveDate>,
    until: Option<NaiveDate>,
) -> Result<String, WebError> {
    let (session, filter) = (session.fixed()?, DashboardFilter { repo: repo.map(str::to_owned), since, until });
    let (repositories, answers) =
        try_join!(repositories(&session, &filter), answers(&session, &filter, RenderTarget::Report))?;
    if repositories.is_empty() {
        return Err(WebError::not_found(
            "the lake has no pull request or issue",
            "load some pages of github.com first",
        ));
    }
    let title = format!("Pull requests and issues of {}", repo.unwrap_or("all repositories"));
    let scope = html! {
        @if let Some(since) = since { "From " (since.to_string()) " on. " }
        @if let Some(until) = until { "Up to " (until.to_string()) ". " }
        "Days are in UTC."
    };
    Ok(report_document(&title, &*session.pin()?, &scope, &answers))
}
