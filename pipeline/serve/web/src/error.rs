//! The crate's error type, and how it is rendered as a page.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, Render, html};
use pagelake_session::Error;

use crate::layout::HtmlPage;
use crate::welcome::welcome;

pub(crate) type Result<T, E = WebError> = std::result::Result<T, E>;

/// Why a page or a report cannot be made.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct WebError {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
    /// The line of SQL that has the error, and below it a caret at the position.
    pub(crate) excerpt: Option<String>,
    /// What the user can do about it.
    pub hint: Option<String>,
    /// The link to the first rows of the newest version, if the rows that were asked for do not exist.
    pub(crate) restart: Option<Box<str>>,
    /// The lake's path, if it does not exist yet. The response is then the welcome page, with status 200.
    pub(crate) missing_lake: Option<Box<str>>,
}

impl WebError {
    fn new(status: StatusCode, message: impl Into<String>, hint: Option<String>) -> Self {
        Self { status, message: message.into(), excerpt: None, hint, restart: None, missing_lake: None }
    }

    pub(crate) fn not_found(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message, Some(hint.into()))
    }

    pub(crate) fn bad_request(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message, Some(hint.into()))
    }

    pub(crate) fn with_restart(self, link: &impl ToString) -> Self {
        Self { restart: Some(link.to_string().into()), ..self }
    }
}

impl From<Error> for WebError {
    fn from(error: Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let (message, hint) =
            (causes.map(ToString::to_string).collect::<Vec<_>>().join(": "), error.hint().map(Into::into));
        match error {
            Error::Sql { excerpt, .. } => Self { excerpt, ..Self::new(StatusCode::BAD_REQUEST, message, hint) },
            Error::Store(pagelake_store::Error::NoLake(path)) => {
                Self { missing_lake: Some(path.into()), ..Self::new(StatusCode::NOT_FOUND, message, hint) }
            }
            _ => Self::new(StatusCode::INTERNAL_SERVER_ERROR, message, hint),
        }
    }
}

impl From<pagelake_store::Error> for WebError {
    fn from(error: pagelake_store::Error) -> Self {
        Error::from(error).into()
    }
}

impl Render for WebError {
    fn render(&self) -> Markup {
        html! {
            .notice.bad role="alert" {
                p { strong { "Error: " } (self.message) }
                @if let Some(excerpt) = &self.excerpt { pre { (excerpt) } }
                @if let Some(hint) = &self.hint { p { "Hint: " (hint) } }
                @if let Some(link) = &self.restart { p { a href=(link) { "Show the newest rows" } } }
            }
        }
    }
}

impl IntoResponse for WebError {
    fn into_response(self) -> Response {
        if let Some(lake) = &self.missing_lake {
            let content = html! { h1 { "Overview" } p.muted { "So far, " (self.message) "." } (welcome(lake, &[])) };
            return HtmlPage::new("/", "Overview", content).live(String::new()).into_response();
        }
        let title = self.status.canonical_reason().unwrap_or("Error");
        (self.status, HtmlPage::new("", title, html! { h1 { (title) } (self) })).into_response()
    }
}
