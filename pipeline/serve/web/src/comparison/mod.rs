//! Compares two captures: their text, prices, links, tags and structured data.
//!
//! `lines` turns each aspect of a capture into lines, and `diff` shows how two lists of lines differ.

mod diff;
mod lines;

use futures::future::try_join_all;
use futures::try_join;
use maud::{Markup, html};

use self::diff::diff;
use self::lines::Aspect;
use crate::components::value::{external_link, page_path, time};
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::layout::HtmlPage;
use crate::quote::literal;
use crate::result_set::{ResultRow, ResultSet};

/// The rows of `pages` for two ids, in the order of their last fetches.
async fn captures(ctx: &RequestContext, ids: [&str; 2]) -> Result<ResultSet> {
    let ids = ids.map(literal).join(", ");
    let sql = format!(
        "SELECT p.*, coalesce(f.seen_at, p.captured_at, p.modified_at, p.ingested_at) AS seen_at
        FROM pages p LEFT JOIN (
            SELECT page_id, max(seen_at) AS seen_at, max(fetch_order(seen_at, position, fetch_id)) AS rank
            FROM pagelake_fetches WHERE page_id IN ({ids}) GROUP BY page_id
        ) f ON f.page_id = p.page_id
        WHERE p.page_id IN ({ids})
        ORDER BY seen_at, f.rank, p.page_id"
    );
    ResultSet::query(&ctx.session, &sql, 2).await
}

/// The route `/compare?a=ID&b=ID`. The earlier capture is the old side, whichever parameter names it.
pub(crate) async fn show(ctx: RequestContext) -> Result<HtmlPage> {
    let ids = ["a", "b"].map(|name| ctx.params.get(name).unwrap_or_default().trim());
    let found = captures(&ctx, ids).await?;
    let [before, after] = found.iter().collect::<Vec<_>>()[..] else {
        return Err(WebError::not_found(
            "these are not two captures in the lake",
            "open a capture under Pages, and choose another there",
        ));
    };
    let side = |label: &str, capture: ResultRow<'_>| {
        html! {
            dt { (label) }
            dd {
                a href=(page_path(capture.get("page_id").unwrap_or_default())) { (time(capture.get("seen_at").unwrap_or_default())) }
                @if let Some(url) = capture.get("url") { " at " (external_link(url, &html! { bdi { (url) } })) }
            }
        }
    };
    let content = html! {
        h1 { "Comparison" }
        dl.facts { (side("− Earlier", before)) (side("+ Later", after)) }
        section.card { (changes(&ctx, before, after).await?) }
    };
    Ok(HtmlPage::new("/pages", "Comparison", content))
}

/// What changed from the page `before` to the page `after`.
pub(crate) async fn between(ctx: &RequestContext, before: &str, after: &str) -> Result<Markup> {
    let found = captures(ctx, [before, after]).await?;
    let row_of = |id| found.iter().find(|row| row.get("page_id") == Some(id));
    match row_of(before).zip(row_of(after)) {
        Some((before, after)) => changes(ctx, before, after).await,
        None => Ok(html! {}),
    }
}

async fn changes(ctx: &RequestContext, before: ResultRow<'_>, after: ResultRow<'_>) -> Result<Markup> {
    // A text dump has no text or structured data, which would all seem to be removed.
    let are_html = [before, after].iter().all(|capture| capture.get("format") == Some("html"));
    let aspects: Vec<Aspect> = Aspect::ALL.into_iter().filter(|aspect| are_html || !aspect.needs_html()).collect();
    let read = async |aspect: &Aspect| try_join!(aspect.lines(&ctx.session, before), aspect.lines(&ctx.session, after));
    let sides = try_join_all(aspects.iter().map(read)).await?;
    let (mut changed, mut unchanged) = (Vec::new(), Vec::new());
    for (aspect, (old, new)) in aspects.iter().zip(&sides) {
        match old.is_truncated || new.is_truncated {
            false if old.lines.is_empty() && new.lines.is_empty() => {}
            false if old.lines == new.lines => unchanged.push(aspect.name().to_lowercase()),
            is_truncated => changed.push((aspect.name(), is_truncated, diff(&old.lines, &new.lines))),
        }
    }
    Ok(html! {
        @if before.get("format") != after.get("format") {
            p.notice { "The two captures are in different formats, so one may lack what the page did have." }
        } @else if [before, after].iter().any(|capture| capture.get("is_complete") == Some("false")) {
            p.notice { "One of the captures is cut short, so it may lack what the page did have." }
        }
        @for (name, is_truncated, diff) in &changed {
            h3 { (name) }
            @if *is_truncated { p.notice { "The captures are long, and only their starts were compared." } }
            (diff)
        }
        @if !unchanged.is_empty() { p.muted { "Unchanged: " (unchanged.join(", ")) "." } }
    })
}
