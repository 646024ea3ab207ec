//! The Sites page: a list of the hosts, or the audit of one.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use pagelake_parse::{Micros, parse_time};
use pagelake_session::typed_host;

use super::panels::audit;
use super::questions::{HOSTS, Site};
use super::report::site_report;
use crate::components::grid::grid_with;
use crate::components::value::{count, sql_path, value};
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::layout::HtmlPage;
use crate::params::{Params, date};
use crate::report::{RenderTarget, as_download};
use crate::result_set::{ResultColumn, ResultRow, ResultSet};

const HOSTS_SHOWN: usize = 100;

/// A day, or the value of a browser's field for a time, in UTC.
fn since(params: &Params) -> Result<Option<Micros>> {
    let parse = |text: &str| {
        let (day, time) = text.trim().split_once('T').unwrap_or((text, "00:00"));
        parse_time(&format!("{}T{time}{}Z", date(day)?, if time.len() == 5 { ":00" } else { "" }))
    };
    let wrong =
        |text| WebError::bad_request(format!("since is {text}, which is no time"), "write it as 2026-03-31T09:00");
    params.get("since").map(|text| parse(text).ok_or_else(|| wrong(text))).transpose()
}

pub(crate) async fn show(ctx: RequestContext) -> Result<Response> {
    let (params, host) = (&ctx.params, ctx.params.get("host").map(typed_host));
    let host = host.as_deref();
    if let Some(host) = host.filter(|_| params.get("download").is_some()) {
        return Ok(as_download(&format!("{host}.html"), site_report(ctx.session.clone(), host, since(params)?).await?));
    }
    let answers = match (host, since(params)) {
        (_, Err(error)) => Err(error),
        (Some(host), Ok(since)) => audit(&ctx.session, Site(host), since, RenderTarget::Page(&ctx)).await,
        (None, _) => hosts(&ctx).await,
    };
    let content = html! {
        h1 { @if let Some(host) = host { bdi { (host) } } @else { "Sites" } }
        form.fields action="/sites" {
            label.grow { "Host, with its subdomains" input name="host" value=[host] placeholder="example.com" autocapitalize="off"; }
            label.time { "Changes since (UTC)" input type="datetime-local" name="since" value=[params.get("since")]; }
            button.primary { "Show" }
        }
        @if host.is_some() && answers.is_ok() {
            p.links { a href="/sites" { "All sites" } a href=(ctx.versioned(&params.with("download", "report"))) { "Download report" } }
        }
        @match &answers { Ok(answers) => (answers), Err(error) => (error) }
    };
    let status = answers.map_or_else(|error| error.status, |_| StatusCode::OK);
    Ok((status, HtmlPage::new("/sites", host.unwrap_or("Sites"), content)).into_response())
}

async fn hosts(ctx: &RequestContext) -> Result<Markup> {
    let (hosts, total) = ResultSet::counted(&ctx.session, HOSTS, HOSTS_SHOWN).await?;
    let cell =
        |_: ResultRow<'_>, column: &ResultColumn, text: Option<&str>| match text.filter(|_| column.name == "host") {
            Some(host) => html! { a href=(ctx.params.with("host", host)) { bdi { (host) } } },
            None => value(column.kind, text),
        };
    Ok(html! {
        @if hosts.is_empty() {
            p.nothing { "No page with an address has been loaded yet." }
        } @else {
            p.toolbar {
                span #shown { @if hosts.has_more { "The largest " (HOSTS_SHOWN) " of " } (count(total, "host")) }
                span.links { a href=(ctx.versioned(&sql_path(HOSTS))) { "All rows and SQL" } }
            }
            (grid_with(&hosts, |column| html! { (column.name.replace('_', " ")) }, cell))
        }
    })
}
