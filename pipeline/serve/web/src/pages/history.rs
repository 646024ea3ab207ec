//! The fetches of an address: as a section of a capture's page, and as the route `/address`.

use std::collections::HashSet;

use axum::response::{IntoResponse, Redirect, Response};
use futures::try_join;
use maud::{Markup, html};

use crate::comparison;
use crate::components::value::{page_path, table_path, time};
use crate::context::RequestContext;
use crate::error::Result;
use crate::params::Params;
use crate::quote::literal;
use crate::result_set::{ResultRow, ResultSet};

const MAX_FETCHES: usize = 1000;
const FETCHES_SHOWN: usize = 20;

/// Leads to an address's last capture or, if it never gave a page, to its fetches.
pub(crate) async fn show(ctx: RequestContext) -> Result<Response> {
    let url = ctx.params.get("url").unwrap_or_default();
    let sql = format!(
        "SELECT page_id, url FROM pagelake_fetches WHERE url_key(url) = url_key(normal_url({}))
        ORDER BY page_id IS NULL, seen_at DESC, position DESC, fetch_id DESC LIMIT 1",
        literal(url)
    );
    let fetches = ResultSet::query(&ctx.session, &sql, 1).await?;
    let last = |column| fetches.first().and_then(|fetch| fetch.get(column));
    let all_fetches = || table_path("pagelake_fetches").and("is.url", last("url").unwrap_or(url)).to_string();
    let capture = |id| capture_path(id, last("url").unwrap_or(url));
    Ok(Redirect::to(&last("page_id").map_or_else(all_fetches, capture)).into_response())
}

/// A capture's page, with the history of this address: several addresses can have given the same page.
fn capture_path(id: &str, url: &str) -> String {
    Params::at(page_path(id)).and("url", url).to_string()
}

/// Lists the fetches of the requested address, or else of the page's own, and compares the page with the one before.
pub(super) async fn section(ctx: &RequestContext, page: ResultRow<'_>) -> Result<Markup> {
    let (Some(url), Some(own_id)) = (ctx.params.get("url").or(page.get("url")), page.get("page_id")) else {
        return Ok(html! {});
    };
    let at_address = format!("WHERE url = normal_url({})", literal(url));
    let fetches_sql = format!(
        "SELECT url, page_id, seen_at, method, status, location FROM pagelake_fetches {at_address}
        ORDER BY seen_at DESC, position DESC, fetch_id DESC"
    );
    let fetches = ResultSet::query(&ctx.session, &fetches_sql, MAX_FETCHES).await?;
    if fetches.len() < 2 {
        return Ok(html! {});
    }
    let last_fetch_of = |id: Option<&str>| fetches.iter().position(|fetch| id.is_some() && fetch.get("page_id") == id);
    let own = last_fetch_of(Some(own_id));
    let before =
        fetches.iter().skip(own.unwrap_or(usize::MAX)).filter_map(|it| it.get("page_id")).find(|&id| id != own_id);
    let diff = async {
        let Some(before) = before else { return Ok(None) };
        comparison::between(ctx, before, own_id).await.map(Some)
    };
    let latest_sql = format!("SELECT page_id FROM pagelake_latest_pages {at_address}");
    let (diff, latest) = try_join!(diff, ResultSet::query(&ctx.session, &latest_sql, 1))?;
    let latest_fetch = last_fetch_of(latest.first().and_then(|row| row.get("page_id")));
    let first_shown = own.unwrap_or(0).saturating_sub(FETCHES_SHOWN / 2);
    let address = fetches.first().and_then(|fetch| fetch.get("url")).unwrap_or(url);
    let mut listed = HashSet::from([own_id]);
    let others: Vec<_> =
        fetches.iter().filter(|fetch| fetch.get("page_id").is_some_and(|id| listed.insert(id))).collect();
    Ok(html! {
        section.card {
            h2 { "Captures" }
            @if page.get("url") != Some(address) { p.muted { "Of " bdi { (address) } ", which gave the same page." } }
            @if latest.is_empty() { p.notice { "This address is gone: after its last page it gave a 404, a 410 or a permanent redirect." } }
            ul.captures {
                @for (at, fetch) in fetches.iter().enumerate().skip(first_shown).take(FETCHES_SHOWN) {
                    @let seen = time(fetch.get("seen_at").unwrap_or_default());
                    li {
                        @if let Some(id) = fetch.get("page_id") {
                            a href=(capture_path(id, address)) aria-current=[(Some(at) == own).then_some("page")] { (seen) }
                            " " code.muted { (short(id)) }
                            @if Some(at) == latest_fetch { " " strong { "latest" } }
                        } @else {
                            (seen) " " code.muted {
                                @if let Some(method) = fetch.get("method").filter(|&method| method != "GET") { (method) " " }
                                (fetch.get("status").unwrap_or("no page"))
                                @if let Some(location) = fetch.get("location") { " → " bdi { (location) } }
                            }
                        }
                    }
                }
                @if fetches.len() > FETCHES_SHOWN { li { a href=(table_path("pagelake_fetches").and("is.url", address)) { "All of them" } } }
            }
            @if !others.is_empty() { (comparison_form(own_id, &others)) }
        }
        @if let Some(diff) = diff { section.card { h2 { "Changed since the capture before" } (diff) } }
    })
}

fn short(id: &str) -> &str {
    id.get(..6).unwrap_or_default()
}

fn comparison_form(own_id: &str, others: &[ResultRow<'_>]) -> Markup {
    html! {
        form.fields action="/compare" {
            input type="hidden" name="a" value=(own_id);
            label {
                "Compare with"
                select name="b" {
                    @for fetch in others {
                        @let (id, seen) = (fetch.get("page_id").unwrap_or_default(), fetch.get("seen_at").unwrap_or_default());
                        option value=(id) { (seen.get(..19).unwrap_or(seen).replace('T', " ")) " " (short(id)) }
                    }
                }
            }
            button { "Compare" }
        }
    }
}
