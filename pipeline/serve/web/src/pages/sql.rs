//! The route `/sql`: an editor for browsers, and SQL over HTTP for programs.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::{HeaderMap, Method, StatusCode, Uri, Version};
use axum::response::{IntoResponse, Redirect, Response};
use indicatif::HumanCount;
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
use crate::layout::HtmlPage;
use crate::params::Params;
use crate::quote::identifier;
use crate::result_set::{ResultSet, one_statement};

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
    let params = if is_posted && params.get("format").is_none() { params.and("format", "json") } else { params };
    respond(&app, params, version, &headers).await
}

/// Takes the editor's form. It is a POST because a query may be too long for a URL. Any other is redirected to its URL.
pub(crate) async fn submit(
    State(app): State<Arc<AppState>>,
    version: Version,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response> {
    let mut params = Params::at("/sql").and_form(&body.map_err(unreadable)?);
    params.pairs.retain(|(_, value)| !value.is_empty());
    // A browser sends each line break of a form as CR LF, which would change a string literal.
    params.pairs.iter_mut().for_each(|(_, value)| *value = value.replace("\r\n", "\n"));
    let url = params.to_string();
    Ok(match url.len() <= download::MAX_URL_BYTES {
        true => Redirect::to(&url).into_response(),
        false => respond(&app, params, version, &headers).await,
    })
}

/// A download if the parameters name a format, and otherwise the editor.
async fn respond(app: &AppState, params: Params, version: Version, headers: &HeaderMap) -> Response {
    let action = match params.get("format") {
        _ if may_be_linked(headers) => Action::HoldBack,
        None => Action::Run,
        Some(format) => {
            let sent = async { download::send(RequestContext::new(app, params.clone())?, format, version).await };
            match sent.await {
                Ok(response) => return response,
                // Only a browser's navigation has this header.
                Err(error) if headers.contains_key("upgrade-insecure-requests") => Action::Report(error),
                Err(error) => return download::as_json(&error),
            }
        }
    };
    editor(app, params, action).await.into_response()
}

/// What the editor does with its query.
enum Action {
    Run,
    /// Shows it without running it, because it may come from a link on another site.
    HoldBack,
    /// Shows it with the error of its download.
    Report(WebError),
}

fn unreadable(rejection: BytesRejection) -> WebError {
    let message = match rejection.status() {
        StatusCode::PAYLOAD_TOO_LARGE => "the request is too large",
        _ => "cannot read the request's body",
    };
    WebError { status: rejection.status(), ..WebError::bad_request(message, "send one statement of at most 8 MB") }
}

async fn editor(app: &AppState, mut params: Params, action: Action) -> Result<(StatusCode, HtmlPage)> {
    params.pairs.retain(|(name, _)| name != "format");
    // If the version is gone, the editor still shows the query, beside the newest schema.
    let (ctx, action) = match RequestContext::new(app, params.clone()) {
        Ok(ctx) => (ctx, action),
        Err(error) => (RequestContext::new(app, params.without("version"))?, Action::Report(error)),
    };
    let (sql, shape) = (params.get("q").unwrap_or_default(), params.get("chart").unwrap_or_default());
    let outcome = match action {
        Action::Report(error) => Err(error),
        _ if sql.is_empty() => Ok(html! {}),
        Action::HoldBack => Ok(html! { p.notice { "This query came from a link. Read it, and then run it." } }),
        Action::Run => result(&ctx, sql).await,
    };
    let tables = ctx.describe(None).await;
    let status = outcome.as_ref().map_or_else(|error| error.status, |_| StatusCode::OK);
    let content = html! {
        h1 { "SQL" }
        .beside {
            div {
                form #editor action="/sql/run" method="post" {
                    // A browser drops a line break at the start of a text area.
                    textarea name="q" aria-label="SQL" rows=(sql.lines().count().clamp(6, 24) + 1) spellcheck="false" autocapitalize="off"
                        autofocus[sql.is_empty()] placeholder="SELECT host, count(*) AS pages FROM pages GROUP BY host ORDER BY pages DESC" { "\n" (sql) }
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
                @match &outcome { Ok(result) => (result), Err(error) => (error) }
                details.card open[sql.is_empty()] {
                    summary { "Questions to start from" }
                    ul.starters { @for (question, sql) in starters() { li { a href=(sql_path(sql)) { (question) } } } }
                }
            }
            @match &tables { Ok(tables) => (schema(tables)), Err(error) => (error) }
        }
    };
    Ok((status, HtmlPage::new("/sql", "SQL", content)))
}

/// Runs a query. Both charts are in the page, and the style sheet shows the one that the form has selected.
async fn result(ctx: &RequestContext, sql: &str) -> Result<Markup> {
    let (started, session) = (Instant::now(), ctx.session.clone().repeatable());
    // Parsing megabytes of SQL must not hold up the other clients.
    let statement = tokio::task::block_in_place(|| one_statement(sql))?;
    let (rows, total) = ResultSet::preview(&session, statement, ROWS_SHOWN).await?;
    let shown = rows.len() as u64;
    Ok(html! {
        (ctx.outdated_notice())
        .toolbar {
            span #shown {
                @match total {
                    _ if !rows.has_more => (count(shown, "row")),
                    Some(total) => { "The first " (HumanCount(shown)) " of " (count(total, "row")) }
                    None => { "The first " (count(shown, "row")) }
                }
            }
            span.muted { (started.elapsed().as_millis()) " ms" }
            .links { (download::links(ctx, sql)) }
        }
        @if rows.has_more && total.is_none() {
            p.notice { "The query was stopped before its end, and the rest of it may still fail. A download runs all of it." }
        }
        @for (name, shape) in [("bar", ChartType::Bar), ("line", ChartType::Line)] {
            div data-chart=(name) {
                @match chart(&rows, shape) {
                    Some(chart) => .card { (chart) },
                    None => p.notice { "A chart needs a column of labels, dates or numbers, and then one or more of numbers." },
                }
            }
        }
        (grid(&rows, ctx.sites))
    })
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
