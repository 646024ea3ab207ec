//! The section that lists the fetches of a page's address, with a diff against the page before.

use std::time::{Duration, Instant};

use futures::try_join;
use maud::{Markup, html};
use similar::{Algorithm, ChangeTag, capture_diff_slices_deadline};

use crate::components::value::{page_path, table_path, time};
use crate::context::RequestContext;
use crate::error::Result;
use crate::quote::literal;
use crate::result_set::{ResultRow, ResultSet};

const MAX_FETCHES: usize = 1000;
const FETCHES_SHOWN: usize = 20;
const LINES_SHOWN: usize = 200;
const LINKS_COMPARED: usize = 10_000;

pub(super) async fn section(ctx: &RequestContext, page: ResultRow<'_>) -> Result<Markup> {
    let Some(url) = page.get("url") else { return Ok(html! {}) };
    let at_address = format!("WHERE url = normal_url({})", literal(url));
    let fetches_sql = format!(
        "SELECT url, page_id, seen_at, method, status FROM pagelake_fetches {at_address}
        ORDER BY seen_at DESC, position DESC, fetch_id DESC"
    );
    let fetches = ResultSet::query(&ctx.session, &fetches_sql, MAX_FETCHES).await?;
    if fetches.len() < 2 {
        return Ok(html! {});
    }
    let last_fetch_of = |id: Option<&str>| fetches.iter().position(|fetch| id.is_some() && fetch.get("page_id") == id);
    let own = last_fetch_of(page.get("page_id"));
    let mut earlier_pages = fetches.iter().skip(own.unwrap_or(usize::MAX)).filter_map(|fetch| fetch.get("page_id"));
    let before = earlier_pages.find(|&id| Some(id) != page.get("page_id"));
    let diff = async {
        let Some(id) = before else { return Ok(None) };
        let pages =
            ResultSet::query(&ctx.session, &format!("SELECT * FROM pages WHERE page_id = {}", literal(id)), 1).await?;
        let Some(before) = pages.first() else { return Ok(None) };
        changes(ctx, before, page).await.map(Some)
    };
    let latest_sql = format!("SELECT page_id FROM pagelake_latest_pages {at_address}");
    let (diff, latest) = try_join!(diff, ResultSet::query(&ctx.session, &latest_sql, 1))?;
    let latest_fetch = last_fetch_of(latest.first().and_then(|row| row.get("page_id")));
    let first_shown = own.unwrap_or(0).saturating_sub(FETCHES_SHOWN / 2);
    let address = fetches.first().and_then(|fetch| fetch.get("url")).unwrap_or(url);
    Ok(html! {
        section.card {
            h2 { "Captures" }
            @if latest.is_empty() { p.notice { "This address is gone: after its last page it gave a 404, a 410 or a permanent redirect." } }
            ul.captures {
                @for (at, fetch) in fetches.iter().enumerate().skip(first_shown).take(FETCHES_SHOWN) {
                    @let seen = time(fetch.get("seen_at").unwrap_or_default());
                    li {
                        @if let Some(id) = fetch.get("page_id") {
                            a href=(page_path(id)) aria-current=[(Some(at) == own).then_some("page")] { (seen) }
                            " " code.muted { (id.get(..6).unwrap_or_default()) }
                            @if Some(at) == latest_fetch { " " strong { "latest" } }
                        } @else {
                            (seen) " " code.muted {
                                @if let Some(method) = fetch.get("method").filter(|&method| method != "GET") { (method) " " }
                                (fetch.get("status").unwrap_or("no page"))
                            }
                        }
                    }
                }
                @if fetches.len() > FETCHES_SHOWN { li { a href=(table_path("pagelake_fetches").and("is.url", address)) { "All of them" } } }
            }
            @if let Some(diff) = diff { h3 { "Changed since the capture before" } (diff) }
        }
    })
}

/// The lines to compare, and whether they are truncated: a capture's title and description, then its text if
/// `has_text`, or else its links.
async fn lines(ctx: &RequestContext, capture: ResultRow<'_>, has_text: bool) -> Result<(Vec<String>, bool)> {
    let id = literal(capture.get("page_id").unwrap_or_default());
    let sql = match has_text {
        true => format!("SELECT text FROM page_content WHERE page_id = {id}"),
        false => format!("SELECT concat(text, ' → ', url) FROM links WHERE page_id = {id} ORDER BY position"),
    };
    let rows = ResultSet::query(&ctx.session, &sql, LINKS_COMPARED).await?;
    let stated = [("Title", "title"), ("Description", "description")].into_iter();
    let stated = stated.filter_map(|(label, column)| Some(format!("{label}: {}", capture.get(column)?)));
    let lines = rows.iter().filter_map(|row| row.at(0)).flat_map(str::lines).map(str::to_owned);
    Ok((stated.chain(lines).collect(), rows.is_truncated()))
}

async fn changes(ctx: &RequestContext, before: ResultRow<'_>, after: ResultRow<'_>) -> Result<Markup> {
    let has_text = [before, after].iter().all(|capture| capture.get("format") == Some("html"))
        && ctx.version.rows("page_content") > 0;
    let mut both = try_join!(lines(ctx, before, has_text), lines(ctx, after, has_text))?;
    // If the whole texts are equal, compare the links instead.
    if has_text && both.0 == both.1 && !both.0.1 {
        both = try_join!(lines(ctx, before, false), lines(ctx, after, false))?;
    }
    let ((old, is_old_cut), (new, is_new_cut)) = both;
    // After the deadline the diff is still correct, but may not be minimal.
    let deadline = Instant::now() + Duration::from_millis(200);
    let steps = capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(deadline));
    let changed: Vec<_> = steps
        .iter()
        .flat_map(|step| step.iter_changes(&old, &new))
        .filter(|line| line.tag() != ChangeTag::Equal)
        .collect();
    Ok(html! {
        @if before.get("format") != after.get("format") {
            p.notice { "The two captures are in different formats, so one may lack what the page did have." }
        } @else if [before, after].iter().any(|capture| capture.get("is_complete") == Some("false")) {
            p.notice { "One of the captures is cut short, so it may lack what the page did have." }
        }
        @if is_old_cut || is_new_cut { p.notice { "The captures are long, and only their starts were compared." } }
        @else if changed.is_empty() { p.muted { "Nothing in the title, the description" @if has_text { ", the text" } " or the links." } }
        .diff {
            @for line in changed.iter().take(LINES_SHOWN) {
                @if line.tag() == ChangeTag::Delete { del { (line.value_ref()) } } @else { ins { (line.value_ref()) } }
            }
        }
        @if changed.len() > LINES_SHOWN { p.muted { "And " (changed.len() - LINES_SHOWN) " more lines." } }
    })
}
