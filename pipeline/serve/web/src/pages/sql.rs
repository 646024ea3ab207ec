//! The route `/sql`: an editor for browsers, and SQL over HTTP for programs.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::{HeaderMap, Method, StatusCode, Uri, Version};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use pagelake_session::Description;
use percent_encoding::percent_decode;

use super::download;
use crate::access::may_be_linked;
use crate::components::chart::{ChartType, chart};
use crate::components::grid::grid;
use crate::components::value::{count, sql_path};
use crate::context::{AppState, RequestContext};
use crate::error::{Result, WebError};
use crate::hooks::Sites;
use crate::layout::HtmlPage;
use crate::params::Params;
use crate::quote::identifier;
use crate::result_set::ResultSet;

const ROWS_SHOWN: usize = 1000;

/// A statement may have 8 MB, and percent-encoding can triple that.
pub(crate) const MAX_BODY_BYTES: usize = 25 << 20;

/// The example questions in `docs/queries.md`, each with its SQL.
fn starters() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("../../../../../docs/queries.md")
        .split("\n##")
        .map(|section| section.trim_start_matches(['#', ' ']))
        .skip(1)
        .filter_map(|section| Some((section.lines().next()?, section.split_once("```sql\n")?.1.split_once("\n```")?.0)))
}

pub(crate) async fn answer(
    State(app): State<Arc<AppState>>,
    method: Method,
    uri: Uri,
    version: Version,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    let body = match body.map_err(unreadable) {
        Ok(body) => body,
        Err(error) => return download::as_json(&error),
    };
    let (in_address, is_posted) = (Params::of(&uri), method == Method::POST);
    // `curl --data` labels any body as a form, so `Content-Type` does not tell a form from bare SQL.
    let is_form = [&b"q="[..], b"format=", b"raw="].iter().any(|start| body.starts_with(start));
    let is_statement = is_posted && !is_form && in_address.get("q").is_none();
    // Refuse invalid UTF-8: a lossy conversion would run a different query than the one that was sent.
    let is_utf8 = |encoded: &[u8]| percent_decode(encoded).decode_utf8().is_ok();
    let is_body_utf8 = if is_statement { str::from_utf8(&body).is_ok() } else { is_utf8(&body) };
    if !is_body_utf8 || !is_utf8(uri.query().unwrap_or_default().as_bytes()) {
        return download::as_json(&WebError::bad_request("the SQL is not UTF-8", "send it as UTF-8"));
    }
    let params = match is_statement {
        true => in_address.and("q", String::from_utf8_lossy(&body)),
        false => in_address.and_form(&body),
    };
    let format = params.get("format").or(is_posted.then_some("json")).map(str::to_owned);
    match (format, may_be_linked(&headers)) {
        (Some(format), false) => {
            let sent = async {
                let ctx = RequestContext::new(&app, params)?;
                download::send(&ctx.session, &ctx.params, &format, version).await
            };
            sent.await.unwrap_or_else(|error| download::as_json(&error))
        }
        (_, is_held_back) => editor(&app, params.without("format"), is_held_back).await.into_response(),
    }
}

fn unreadable(rejection: BytesRejection) -> WebError {
    let message = match rejection.status() {
        StatusCode::PAYLOAD_TOO_LARGE => "the request is too large",
        _ => "cannot read the request's body",
    };
    WebError { status: rejection.status(), ..WebError::bad_request(message, "send one statement of at most 8 MB") }
}

/// If `is_held_back`, the query is shown but not run, because it may come from a link on another site.
async fn editor(app: &AppState, params: Params, is_held_back: bool) -> Result<(StatusCode, HtmlPage)> {
    let ctx = RequestContext::new(app, params)?;
    let sql = ctx.params.get("q").map(|sql| sql.replace("\r\n", "\n"));
    let run = async {
        let started = Instant::now();
        let rows = ResultSet::query(&ctx.session, sql.as_deref().filter(|_| !is_held_back)?, ROWS_SHOWN).await;
        Some((rows, started.elapsed()))
    };
    let (outcome, tables) = (run.await, ctx.describe(None).await);
    let (sql, shape) = (sql.as_deref().unwrap_or_default(), ctx.params.get("chart").unwrap_or_default());
    let status = outcome.as_ref().and_then(|(rows, _)| Some(rows.as_ref().err()?.status)).unwrap_or(StatusCode::OK);
    let content = html! {
        h1 { "SQL" }
        .beside {
            div {
                form #editor action="/sql" {
                    // A browser drops a line break at the start of a text area.
                    textarea name="q" aria-label="SQL" rows=(sql.lines().count().clamp(6, 24) + 1) spellcheck="false" autocapitalize="off"
                        autofocus[outcome.is_none()] placeholder="SELECT host, count(*) AS pages FROM pages GROUP BY host ORDER BY pages DESC" { "\n" (sql) }
                    p.toolbar {
                        button.primary { "Run" }
                        span.muted { "Ctrl-Enter" }
                        label.inline {
                            "Chart "
                            select name="chart" {
                                @for (value, label) in [("", "None"), ("bar", "Bar"), ("line", "Line")] {
                                    option value=(value) selected[value == shape] { (label) }
                                }
                            }
                        }
                    }
                }
                @match &outcome {
                    Some((Ok(rows), time)) => (result(sql, rows, shape, time.as_millis(), ctx.sites)),
                    Some((Err(error), _)) => (error),
                    None if !sql.is_empty() => p.notice { "This query came from a link. Read it, and then run it." },
                    None => {}
                }
                details.card open[sql.is_empty()] {
                    summary { "Questions to start from" }
                    ul.starters { @for (question, sql) in starters() { li { a href=(sql_path(sql)) { (question) } } } }
                }
            }
            (schema(&tables?))
        }
    };
    Ok((status, HtmlPage::new("/sql", "SQL", content)))
}

fn result(sql: &str, rows: &ResultSet, shape: &str, milliseconds: u128, sites: Sites) -> Markup {
    let shape = [("bar", ChartType::Bar), ("line", ChartType::Line)].into_iter().find(|&(name, _)| name == shape);
    html! {
        p.toolbar {
            span #shown { @if rows.has_more { "The first " } (count(rows.len() as u64, "row")) }
            span.muted { (milliseconds) " ms" }
            span.links { (download::links(sql)) }
        }
        @if let Some((_, shape)) = shape {
            @match chart(rows, shape) {
                Some(chart) => .card { (chart) },
                None => p.notice { "A chart needs a column of labels, dates or numbers, and then one or more of numbers." },
            }
        }
        (grid(rows, sites))
    }
}

fn schema(tables: &[Description]) -> Markup {
    html! {
        aside.card.schema aria-label="Schema" {
            h2 { "Tables and views" }
            @for table in tables {
                details {
                    summary title=(table.description) { (table.name) }
                    ul {
                        @for column in &table.columns {
                            li title=(column.description) { code { (column.name) } span.muted { (column.type_name) } }
                        }
                        li { a href=(sql_path(&format!("SELECT * FROM {} LIMIT 20", identifier(&table.name)))) { "First rows" } }
                    }
                }
            }
        }
    }
}
