//! A page's other captures, and what changed since the one before.

use std::time::{Duration, Instant};

use futures::try_join;
use maud::{Markup, html};
use similar::{Algorithm, ChangeTag, capture_diff_slices_deadline};

use crate::failure::Result;
use crate::parts::value::{page_path, table_path, time};
use crate::quote::literal;
use crate::rows::{Row, Rows};
use crate::visit::Visit;

const MOST_CAPTURES: usize = 1000;
const CAPTURES_SHOWN: usize = 20;
const LINES_SHOWN: usize = 200;
const LINKS_COMPARED: usize = 10_000;

pub(super) async fn section(visit: &Visit, page: Row<'_>) -> Result<Markup> {
    let Some(url) = page.get("url") else { return Ok(html! {}) };
    let sql = format!(
        "SELECT page_id, title, description, captured_at, ingested_at, format, is_complete FROM pages WHERE url = {}
        ORDER BY captured_at DESC NULLS LAST, ingested_at DESC, page_id",
        literal(url)
    );
    let captures = Rows::of(&visit.session, &sql, MOST_CAPTURES).await?;
    let is_this = |capture: Row<'_>| capture.get("page_id") == page.get("page_id");
    let own = captures.iter().position(is_this);
    let changes = match own.and_then(|own| captures.iter().nth(own + 1)) {
        Some(before) => Some(changes(visit, before, page).await?),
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

/// A capture's title and description, and then its text or its links; and whether
/// those are cut short.
async fn lines(visit: &Visit, capture: Row<'_>, has_text: bool) -> Result<(Vec<String>, bool)> {
    let id = literal(capture.get("page_id").unwrap_or_default());
    let sql = match has_text {
        true => format!("SELECT text FROM page_content WHERE page_id = {id}"),
        false => format!("SELECT concat(text, ' → ', url) FROM links WHERE page_id = {id} ORDER BY position"),
    };
    let rows = Rows::of(&visit.session, &sql, LINKS_COMPARED).await?;
    let stated = [("Title", "title"), ("Description", "description")].into_iter();
    let stated = stated.filter_map(|(label, column)| Some(format!("{label}: {}", capture.get(column)?)));
    let lines = rows.iter().filter_map(|row| row.at(0)).flat_map(str::lines).map(str::to_owned);
    Ok((stated.chain(lines).collect(), rows.is_cut()))
}

async fn changes(visit: &Visit, before: Row<'_>, after: Row<'_>) -> Result<Markup> {
    let has_text = [before, after].iter().all(|capture| capture.get("format") == Some("html"))
        && visit.version.rows("page_content") > 0;
    let mut both = try_join!(lines(visit, before, has_text), lines(visit, after, has_text))?;
    if has_text && both.0 == both.1 && !both.0.1 {
        both = try_join!(lines(visit, before, false), lines(visit, after, false))?;
    }
    let ((old, is_old_cut), (new, is_new_cut)) = both;
    // Past the deadline the differences are still true, but no longer the fewest.
    let steps = capture_diff_slices_deadline(
        Algorithm::Patience,
        &old,
        &new,
        Some(Instant::now() + Duration::from_millis(200)),
    );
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
