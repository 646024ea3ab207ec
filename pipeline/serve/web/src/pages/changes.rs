//! The section that lists the captures of a URL, with a diff against the previous one.

use std::time::{Duration, Instant};

use futures::try_join;
use maud::{Markup, html};
use similar::{Algorithm, ChangeTag, capture_diff_slices_deadline};

use crate::components::value::{page_path, table_path, time};
use crate::context::RequestContext;
use crate::error::Result;
use crate::quote::literal;
use crate::result_set::{ResultRow, ResultSet};

const MAX_CAPTURES: usize = 1000;
const CAPTURES_SHOWN: usize = 20;
const LINES_SHOWN: usize = 200;
const LINKS_COMPARED: usize = 10_000;

pub(super) async fn section(ctx: &RequestContext, page: ResultRow<'_>) -> Result<Markup> {
    let Some(url) = page.get("url") else { return Ok(html! {}) };
    let sql = format!(
        "SELECT page_id, title, description, captured_at, ingested_at, format, is_complete FROM pages WHERE url = {}
        ORDER BY captured_at DESC NULLS LAST, ingested_at DESC, page_id",
        literal(url)
    );
    let captures = ResultSet::query(&ctx.session, &sql, MAX_CAPTURES).await?;
    let is_this = |capture: ResultRow<'_>| capture.get("page_id") == page.get("page_id");
    let own = captures.iter().position(is_this);
    let changes = match own.and_then(|own| captures.iter().nth(own + 1)) {
        Some(before) => Some(changes(ctx, before, page).await?),
        None => None,
    };
    let first_shown = own.unwrap_or(0).saturating_sub(CAPTURES_SHOWN / 2);
    Ok(html! {
        @if captures.len() > 1 {
            section.card {
                h2 { "Captures" }
                ul.captures {
                    @for capture in captures.iter().skip(first_shown).take(CAPTURES_SHOWN) {
                        li {
                            a href=(page_path(capture.get("page_id").unwrap_or_default())) aria-current=[is_this(capture).then_some("page")] {
                                @match capture.get("captured_at") {
                                    Some(at) => (time(at)),
                                    None => { "loaded " (time(capture.get("ingested_at").unwrap_or_default())) }
                                }
                            }
                            " " code.muted { (capture.get("page_id").and_then(|id| id.get(..6)).unwrap_or_default()) }
                        }
                    }
                    @if captures.len() > CAPTURES_SHOWN { li { a href=(table_path("pages").and("is.url", url)) { "All of them" } } }
                }
                @if let Some(changes) = changes { h3 { "Changed since the capture before" } (changes) }
            }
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
