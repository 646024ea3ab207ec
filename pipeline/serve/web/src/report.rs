//! What all reports share. A report is a self-contained HTML file, with no scripts and no external requests.

use axum::http::header::CONTENT_DISPOSITION;
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, PreEscaped, html};
use pagelake_parse::format_time;
use pagelake_store::Version;

use crate::components::value::time;
use crate::context::RequestContext;
use crate::layout::{STYLE, document};

/// Where the answers that a page and its report share are shown.
#[derive(Clone, Copy)]
pub(crate) enum RenderTarget<'c> {
    /// A page of the server, which links to its other pages.
    Page(&'c RequestContext),
    /// A file that is read without a server, or on paper. Nothing in it is collapsed, and its links lead to the web.
    Report,
}

/// The whole file. `scope` is inline text that says what the report covers, in whole sentences, and may be empty.
pub(crate) fn report_document(title: &str, version: &Version, scope: &Markup, content: &Markup) -> String {
    let head = html! {
        meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
        style { (PreEscaped(STYLE)) }
    };
    let body = html! {
        main.report {
            h1 { (title) }
            p.muted { (scope) " The data was last loaded at " (time(&format_time(version.committed_at()))) "." }
            (content)
        }
    };
    document(title, &head, &body)
}

/// Makes the browser save a report. Characters of `file_name` that are unsafe in a header or a path become `-`.
pub(crate) fn as_download(file_name: &str, html: String) -> Response {
    let file_name = file_name.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '_'), "-");
    ([(CONTENT_DISPOSITION, format!("attachment; filename=\"{file_name}\""))], Html(html)).into_response()
}
