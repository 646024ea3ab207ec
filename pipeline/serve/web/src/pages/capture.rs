//! The page that shows one capture: its facts, fetches, text, prices, tables, tags and links. Stored HTML is never rendered.

use axum::extract::Path;
use futures::future::try_join_all;
use futures::try_join;
use maud::{Markup, html};

use super::history;
use super::html_tables::html_tables;
use crate::components::grid::grid;
use crate::components::markdown::markdown;
use crate::components::value::{count, external_link, facts, table_path, value};
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::layout::HtmlPage;
use crate::quote::literal;
use crate::result_set::{CellType, ResultRow, ResultSet};

const ROWS_SHOWN: usize = 200;
const NEWEST_FIRST: &str = "ORDER BY seen_at DESC, position DESC, fetch_id DESC";

const OF_CAPTURE: [(&str, &str); 6] = [
    ("Description", "description"),
    ("Captured", "captured_at"),
    ("Loaded", "ingested_at"),
    ("Source", "source"),
    ("Format", "format"),
    ("Complete", "is_complete"),
];
const OF_CONTENT: [(&str, &str); 4] =
    [("Author", "author"), ("Published", "published_on"), ("Language", "lang"), ("Canonical", "canonical_url")];

pub(crate) async fn show(Path(id): Path<String>, ctx: RequestContext) -> Result<HtmlPage> {
    let (session, of_page) = (&ctx.session, format!("WHERE page_id = {}", literal(&id)));
    let select = async |columns: &str, table: &str, order: &str| {
        ResultSet::query(session, &format!("SELECT {columns} FROM {table} {of_page} {order}"), ROWS_SHOWN).await
    };
    let pages = select("*", "pages", "").await?;
    let not_found =
        || WebError::not_found("the lake has no page with this id", "it may have been forgotten; search under Pages");
    let page = pages.first().ok_or_else(not_found)?;
    let entity_tables: Vec<_> = ctx.sites.iter().map(|hooks| format!("({}) entities", hooks.entity_captures)).collect();
    let (content, meta, social, links, json_ld, microdata, offers, tables, fetches, entities, history) = try_join!(
        select("*", "page_content", ""),
        select("key, value", "meta", "ORDER BY position"),
        select("key, value", "meta", "AND (key LIKE 'og:%' OR key LIKE 'twitter:%') ORDER BY position"),
        select("text, url, region", "links", "ORDER BY position"),
        select("types, json", "json_ld", "ORDER BY position"),
        select("types, json", "pagelake_microdata", "ORDER BY position"),
        select("name, price, currency, availability, brand, sku", "pagelake_page_offers", "ORDER BY position"),
        select("*", "pagelake_page_table_rows", "ORDER BY table_position, position"),
        select("seen_at, status, url, is_revisit, headers, source", "pagelake_fetches", NEWEST_FIRST),
        try_join_all(entity_tables.iter().map(|table| select("*", table, ""))),
        history::section(&ctx, page),
    )?;
    let content = content.first();
    let entity = ctx.sites.iter().zip(&entities).find_map(|(hooks, rows)| Some((hooks, rows.first()?)));
    let title = page.get("title").or(entity.and_then(|(_, row)| row.get("title"))).unwrap_or("A page without a title");
    let entity_link = entity.and_then(|(hooks, row)| Some(((hooks.entity_path)(row)?, hooks.entity_link_text)));
    let more = |table: &str, rows: &ResultSet| {
        html! { @if rows.has_more { p.links { a href=(table_path(table).and("is.page_id", &id)) { "All of them" } } } }
    };
    let listed = |heading: &str, table: &str, rows: &ResultSet, total: u64| {
        html! {
            details.card {
                summary { (heading) " " span.muted { (count(total, "row")) } }
                (grid(rows, ctx.sites))
                (more(table, rows))
            }
        }
    };
    let section = |heading: &str, table: &str, rows: &ResultSet, content: Markup| {
        html! { @if !rows.is_empty() { section.card { h2 { (heading) } (content) (more(table, rows)) } } }
    };
    let page = html! {
        h1 { bdi { (title) } }
        p {
            @let url = page.get("url");
            @if let Some(url) = url { (external_link(url, &html! { bdi { (url) } })) } @else { span.muted { "No address" } }
            @if let Some((path, text)) = entity_link { " · " a href=(path) { (text) } }
        }
        .panels {
            section.card {
                h2 { "This capture" }
                (facts(page, &OF_CAPTURE))
                @if let Some(content) = content { (facts(content, &OF_CONTENT)) }
            }
            (social_tags(&social))
        }
        (history)
        (section("Offers", "pagelake_page_offers", &offers, grid(&offers, ctx.sites)))
        @if let Some(content) = content { (text(content)) }
        (section("Tables", "pagelake_page_table_rows", &tables, html_tables(&tables)))
        (section("JSON-LD", "json_ld", &json_ld, items(&json_ld)))
        (section("Microdata", "pagelake_microdata", &microdata, items(&microdata)))
        (section("Fetches of this page", "pagelake_fetches", &fetches, grid(&fetches, ctx.sites)))
        (listed("Meta tags", "meta", &meta, page.count("n_meta")))
        (listed("Links", "links", &links, page.count("n_links")))
    };
    Ok(HtmlPage::new("/pages", title, page))
}

fn items(items: &ResultSet) -> Markup {
    html! {
        @for item in items.iter() {
            details {
                summary { (value(CellType::List, item.get("types"))) }
                pre { (indented(item.get("json").unwrap_or_default())) }
            }
        }
    }
}

fn social_tags(tags: &ResultSet) -> Markup {
    html! {
        section.card {
            h2 { "Open Graph and X" }
            @if tags.is_empty() { p.muted { "The page has no such tags." } }
            dl.facts {
                @for row in tags.iter() {
                    dt { (value(CellType::Text, row.get("key"))) }
                    dd { (external_link(row.get("value").unwrap_or_default(), &value(CellType::Text, row.get("value")))) }
                }
            }
        }
    }
}

fn text(content: ResultRow<'_>) -> Markup {
    let lines = |text: &str| html! { .prose { @for line in text.lines() { p dir="auto" { (line) } } } };
    html! {
        section.card {
            h2 { "Main text" }
            @match (content.get("markdown"), content.get("main_text")) {
                (Some(text), _) => .prose { (markdown(text)) },
                (None, Some(text)) => (lines(text)),
                (None, None) => p.muted { "None was found." },
            }
            details { summary { "All visible text" } (lines(content.get("text").unwrap_or_default())) }
        }
    }
}

/// Pretty-prints minified JSON. Parsing and printing it again could change numbers and the order of keys.
fn indented(json: &str) -> String {
    const DEEPEST: usize = 20;
    let (mut text, mut depth, mut is_in_string, mut is_escaped) = (String::new(), 0_usize, false, false);
    let line = |depth: usize| format!("\n{}", "  ".repeat(depth.min(DEEPEST)));
    for next in json.chars() {
        let is_syntax = !is_in_string;
        is_in_string ^= next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
        if is_syntax && matches!(next, '}' | ']') {
            depth = depth.saturating_sub(1);
            text += &line(depth);
        }
        text.push(next);
        depth += usize::from(is_syntax && matches!(next, '{' | '['));
        match next {
            '{' | '[' | ',' if is_syntax => text += &line(depth),
            ':' if is_syntax => text.push(' '),
            _ => {}
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn indenting_leaves_strings_and_numbers_alone() {
        let indented = super::indented(r#"{"b":"{,\":\\","a":[1.50]}"#);
        assert_eq!(indented, "{\n  \"b\": \"{,\\\":\\\\\",\n  \"a\": [\n    1.50\n  ]\n}");
    }
}
