//! The search page, which finds captures by words, host and date.

use maud::{Markup, html};
use regex::{Regex, RegexBuilder};

use crate::components::grid::paging;
use crate::components::value::{count, page_path, sql_path, time};
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::hooks::Sites;
use crate::layout::HtmlPage;
use crate::params::Params;
use crate::quote::{containing, literal, where_clause, within};
use crate::result_set::ResultSet;

const PAGES_SHOWN: usize = 20;
const MAX_WORDS: usize = 12;
const SNIPPET_BYTES: usize = 240;

/// Each page's last fetch.
const LAST_FETCHES: &str =
    "SELECT page_id, max(seen_at) AS last_seen_at, max(fetch_order(seen_at, position, fetch_id)) AS place
    FROM pagelake_fetches WHERE page_id IS NOT NULL GROUP BY page_id";

/// Splits a search into terms. A quoted phrase is one term.
fn words(typed: &str) -> Vec<&str> {
    let parts = typed.split(['"', '“', '”']).enumerate();
    let words =
        parts.flat_map(|(at, part)| if at % 2 == 1 { vec![part.trim()] } else { part.split_whitespace().collect() });
    words.filter(|word| !word.is_empty()).collect()
}

fn query(params: &Params, words: &[&str], sites: Sites) -> Result<String> {
    let (mut titles, mut title_joins) = ("p.title".to_owned(), String::new());
    for (table, alias) in sites.iter().map(|hooks| hooks.title_table) {
        titles += &format!(", {alias}.title");
        title_joins += &format!("\nLEFT JOIN {table} {alias} ON {alias}.page_id = p.page_id");
    }
    // Match each word in a subquery, so that the join carries booleans instead of whole texts.
    let in_text: String =
        words.iter().enumerate().map(|(at, word)| format!(", text ILIKE {} AS has_{at}", containing(word))).collect();
    let text = format!("\nLEFT JOIN (SELECT page_id{in_text} FROM page_content) c ON c.page_id = p.page_id");
    let has_word = |(at, word): (usize, &&str)| {
        format!("(c.has_{at} OR concat_ws(' ', p.url, {titles}, p.description) ILIKE {})", containing(word))
    };
    let on_host = |typed: &str| {
        let url = if typed.contains("://") { typed.trim().to_owned() } else { format!("https://{}", typed.trim()) };
        let host = pagelake_parse::host(&url).unwrap_or(typed.into());
        format!("(p.host = {} OR ends_with(p.host, {}))", literal(&host), literal(&format!(".{host}")))
    };
    let day = "CAST(coalesce(p.captured_at, p.ingested_at) AS DATE)";
    let in_period = within(day, params.date("since")?, params.date("until")?);
    let conditions = words.iter().enumerate().map(has_word).chain(params.get("host").map(on_host)).chain(in_period);
    Ok(format!(
        "SELECT p.page_id, coalesce({titles}) AS title, p.url, p.description, p.captured_at, p.modified_at, p.ingested_at\n\
        FROM pages p{title_joins}{}{}",
        if words.is_empty() { "" } else { &text },
        where_clause(conditions)
    ))
}

pub(crate) async fn show(ctx: RequestContext) -> Result<HtmlPage> {
    let (params, page) = (&ctx.params, ctx.params.page()?);
    let words = words(params.get("q").unwrap_or_default());
    if words.len() > MAX_WORDS {
        return Err(WebError::bad_request(format!("a search has at most {MAX_WORDS} words"), "put a phrase in quotes"));
    }
    let sql = query(params, &words, ctx.sites)?;
    let in_order = format!(
        "SELECT found.*, coalesce(f.last_seen_at, captured_at, modified_at, ingested_at) AS seen_at, count(*) OVER () AS total
        FROM ({sql}) found LEFT JOIN ({LAST_FETCHES}) f ON f.page_id = found.page_id
        ORDER BY seen_at DESC, f.place DESC NULLS LAST, found.page_id LIMIT {} OFFSET {}",
        PAGES_SHOWN + 1,
        (page - 1) * PAGES_SHOWN
    );
    let found = ResultSet::query(&ctx.session, &in_order, PAGES_SHOWN).await?;
    let ids: Vec<String> = found.iter().filter_map(|row| row.get("page_id")).map(literal).collect();
    let pattern = words.iter().map(|word| regex::escape(word)).collect::<Vec<_>>().join("|");
    let pattern = RegexBuilder::new(&pattern).case_insensitive(true).build().ok().filter(|_| !words.is_empty());
    let texts_sql = format!("SELECT page_id, main_text, text FROM page_content WHERE page_id IN ({})", ids.join(", "));
    let texts = match pattern.is_some() && !ids.is_empty() {
        true => Some(ResultSet::query(&ctx.session, &texts_sql, PAGES_SHOWN).await?),
        false => None,
    };
    let content = html! {
        h1 { "Pages" }
        form.fields role="search" action="/pages" {
            label.grow { "Words" input type="search" name="q" value=[params.get("q")] placeholder="in the text, title or address"; }
            label { "Host" input name="host" value=[params.get("host")] placeholder="example.com" autocapitalize="off"; }
            label { "From" input type="date" name="since" value=[params.get("since")]; }
            label { "To" input type="date" name="until" value=[params.get("until")]; }
            button.primary { "Search" }
        }
        p.toolbar {
            span #shown { @match found.first() { Some(row) => (count(row.count("total"), "page")), None => "No pages" } }
            span.muted { "Latest first, by the time of the last fetch or else of the file." }
            span.links { a href=(sql_path(&sql)) { "SQL" } }
        }
        ol.results {
            @for row in found.iter() {
                @let id = row.get("page_id").unwrap_or_default();
                @let text = texts.iter().flat_map(ResultSet::iter).find(|text| text.get("page_id") == Some(id));
                @let candidates = text.iter().flat_map(|text| [text.get("main_text"), text.get("text")]).flatten();
                @let matching = candidates.chain(row.get("description")).find(|text| pattern.as_ref().is_some_and(|it| it.is_match(text)));
                li {
                    a href=(page_path(id)) { bdi { (snippet(row.get("title").or(row.get("url")).unwrap_or("A page without a title"), None)) } }
                    .muted.line { bdi { (row.get("url").unwrap_or("No address")) } }
                    @if let Some(text) = matching.or(row.get("description")) { div { bdi { (snippet(text, pattern.as_ref())) } } }
                    .muted {
                        @match row.get("captured_at") {
                            Some(at) => { "Captured " (time(at)) }
                            None => { "Loaded " (time(row.get("ingested_at").unwrap_or_default())) }
                        }
                        @if let Some(at) = row.get("seen_at").filter(|&at| Some(at) != row.get("captured_at")) { ", last seen " (time(at)) }
                    }
                }
            }
        }
        (paging(params, page, found.has_more))
    };
    Ok(HtmlPage::new("/pages", "Pages", content))
}

/// The part of a text around the first match, with the matches marked.
fn snippet(text: &str, pattern: Option<&Regex>) -> Markup {
    let first = pattern.and_then(|pattern| pattern.find(text)).map_or(0, |found| found.start());
    let start = text.floor_char_boundary(first.saturating_sub(SNIPPET_BYTES / 3));
    let end = text.floor_char_boundary(start + SNIPPET_BYTES);
    let (part, mut parts, mut copied) = (&text[start..end], Vec::new(), 0);
    for found in pattern.iter().flat_map(|pattern| pattern.find_iter(part)) {
        parts.push((&part[copied..found.start()], found.as_str()));
        copied = found.end();
    }
    html! {
        @if start > 0 { "…" }
        @for (before, found) in parts { (before) mark { (found) } }
        (&part[copied..])
        @if end < text.len() { "…" }
    }
}
