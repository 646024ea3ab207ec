//! The dashboard as one file, which has no script and asks for nothing.

use chrono::NaiveDate;
use futures::try_join;
use maud::{PreEscaped, html};
use pagelake_parse::format_time;
use pagelake_session::Session;

use super::dashboard::{Medium, answers, repositories};
use super::questions::Scope;
use crate::failure::{Failure, Result};
use crate::parts::frame::{STYLE, document};
use crate::parts::value::time;

/// The report on one repository or on all, in a period that may be open at either end.
pub async fn report(
    session: Session,
    repo: Option<&str>,
    since: Option<NaiveDate>,
    until: Option<NaiveDate>,
) -> Result<String, Failure> {
    let (session, scope) = (session.fixed()?, Scope { repo: repo.map(str::to_owned), since, until });
    let (repositories, answers) = try_join!(repositories(&session, &scope), answers(&session, &scope, Medium::Report))?;
    if repositories.is_empty() {
        return Err(Failure::not_found("the lake has no pull request or issue", "load some pages of github.com first"));
    }
    let title = format!("Pull requests and issues of {}", repo.unwrap_or("all repositories"));
    let head = html! {
        meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
        style { (PreEscaped(STYLE)) }
    };
    let body = html! {
        main {
            h1 { (title) }
            p.muted {
                @if let Some(since) = since { "From " (since.to_string()) " on. " }
                @if let Some(until) = until { "Up to " (until.to_string()) ". " }
                "By the pages that pagelake had on " (time(&format_time(session.pin()?.committed_at()))) ". Days are in UTC."
            }
            (answers)
        }
    };
    Ok(document(&title, &head, &body))
}
