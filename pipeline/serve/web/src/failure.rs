//! What can go wrong with a page, and how that is shown.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, Render, html};
use pagelake_session::Error;

use crate::parts::frame::{Frame, Section};
use crate::parts::welcome::welcome;

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why a page or a report cannot be made.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
    /// The line of a statement, and under it a mark at the place.
    pub(crate) excerpt: Option<String>,
    /// What to do.
    pub hint: Option<String>,
    /// Whether there is no lake yet, which is no fault.
    pub(crate) has_no_lake: bool,
}

impl Failure {
    fn new(status: StatusCode, message: impl Into<String>, hint: Option<String>) -> Self {
        Self { status, message: message.into(), excerpt: None, hint, has_no_lake: false }
    }

    pub(crate) fn not_found(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message, Some(hint.into()))
    }

    pub(crate) fn bad_request(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message, Some(hint.into()))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let (message, hint) =
            (causes.map(ToString::to_string).collect::<Vec<_>>().join(": "), error.hint().map(Into::into));
        match error {
            Error::Sql { excerpt, .. } => Self { excerpt, ..Self::new(StatusCode::BAD_REQUEST, message, hint) },
            Error::Store(pagelake_store::Error::NoLake(_)) => {
                Self { has_no_lake: true, ..Self::new(StatusCode::NOT_FOUND, message, hint) }
            }
            _ => Self::new(StatusCode::INTERNAL_SERVER_ERROR, message, hint),
        }
    }
}

impl From<pagelake_store::Error> for Failure {
    fn from(error: pagelake_store::Error) -> Self {
        Error::from(error).into()
    }
}

impl Render for Failure {
    fn render(&self) -> Markup {
        html! {
            .notice.bad role="alert" {
                p { strong { "Error: " } (self.message) }
                @if let Some(excerpt) = &self.excerpt { pre { (excerpt) } }
                @if let Some(hint) = &self.hint { p { "Hint: " (hint) } }
            }
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        if self.has_no_lake {
            let content = html! { h1 { "Overview" } p.muted { "So far, " (self.message) "." } (welcome(&[])) };
            return Frame::new(Section::Overview, "Overview", content).live(String::new()).into_response();
        }
        let title = self.status.canonical_reason().unwrap_or("Error");
        (self.status, Frame::new(Section::None, title, html! { h1 { (title) } (self) })).into_response()
    }
}
