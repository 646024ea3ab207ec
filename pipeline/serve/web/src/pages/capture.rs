//! All that the lake has of one capture of a page. Its HTML is never shown.

use axum::extract::Path;
use futures::try_join;
use maud::{Markup, html};

use super::changes;
use crate::failure::{Failure, Result};
use crate::parts::frame::{Frame, Section};
use crate::parts::grid::grid;
use crate::parts::value::{conversation_path, count, facts, outside_link, table_path, value};
use crate::quote::literal;
use crate::rows::{Kind, Row, Rows};
use crate::visit::Visit;

const ROWS_SHOWN: usize = 200;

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

pub(crate) async fn show(Path(id): Path<String>, visit: Visit) -> Result<Frame> {
    let (session, of_page) = (&visit.session, format!("WHERE page_id = {}", literal(&id)));
    let select = async |columns: &str, table: &str, order: &str| {
        Rows::of(session, &format!("SELECT {columns} FROM {table} {of_page} {order}"), ROWS_SHOWN).await
    };
    let pages = select("*", "pages", "").await?;
    let not_found =
        || Failure::not_found("the lake has no page with this id", "it may have been forgotten; search under Pages");
    let page = pages.first().ok_or_else(not_found)?;
    let (content, meta, social, links, items, conversation, changes) = try_join!(
        select("*", "page_content", ""),
        select("key, value", "meta", "ORDER BY position"),
        select("key, value", "meta", "AND (key LIKE 'og:%' OR key LIKE 'twitter:%') ORDER BY position"),
        select("text, url, region", "links", "ORDER BY position"),
        select("types, json", "json_ld", "ORDER BY position"),
        select(
            "*",
            "(SELECT page_id, repo, number, title FROM pr_history UNION ALL SELECT page_id, repo, number, title FROM issue_history) h",
            ""
        ),
        changes::section(&visit, page),
    )?;
    let (content, conversation) = (content.first(), conversation.first());
    let title = page.get("title").or(conversation.and_then(|row| row.get("title"))).unwrap_or("A page without a title");
    let listed = |heading: &str, table: &str, rows: &Rows, total: u64| {
        html! {
            details.card {
                summary { (heading) " " span.muted { (count(total, "row")) } }
                (grid(rows))
                @if rows.has_more { p.links { a href=(table_path(table).and("is.page_id", &id)) { "All of them" } } }
            }
        }
    };
    let page = html! {
        h1 { bdi { (title) } }
        p {
            @let url = page.get("url");
            @if let Some(url) = url { (outside_link(url, &html! { bdi { (url) } })) } @else { span.muted { "No address" } }
            @if let Some(path) = conversation.and_then(conversation_path) { " · " a href=(path) { "Timeline and comments" } }
        }
        .panels {
            section.card {
                h2 { "This capture" }
                (facts(page, &OF_CAPTURE))
                @if let Some(content) = content { (facts(content, &OF_CONTENT)) }
            }
            (social_tags(&social))
        }
        (changes)
        @if let Some(content) = content { (text(content)) }
        @if !items.is_empty() {
            section.card {
                h2 { "JSON-LD" }
                @for item in items.iter() {
                    details {
                        summary { (value(Kind::List, item.get("types"))) }
                        pre { (indented(item.get("json").unwrap_or_default())) }
                    }
                }
                @if items.has_more { p.links { a href=(table_path("json_ld").and("is.page_id", &id)) { "All of them" } } }
            }
        }
        (listed("Meta tags", "meta", &meta, page.count("n_meta")))
        (listed("Links", "links", &links, page.count("n_links")))
    };
    Ok(Frame::new(Section::Pages, title, page))
}

fn social_tags(tags: &Rows) -> Markup {
    html! {
        section.card {
            h2 { "Open Graph and X" }
            @if tags.is_empty() { p.muted { "The page has no such tags." } }
            dl.facts {
                @for row in tags.iter() {
                    dt { (value(Kind::Text, row.get("key"))) }
                    dd { (outside_link(row.get("value").unwrap_or_default(), &value(Kind::Text, row.get("value")))) }
                }
            }
        }
    }
}

fn text(content: Row<'_>) -> Markup {
    let lines = |text: &str| html! { .prose { @for line in text.lines() { p dir="auto" { (line) } } } };
    html! {
        section.card {
            h2 { "Main text" }
            @match content.get("main_text") { Some(text) => (lines(text)), None => p.muted { "None was found." } }
            details { summary { "All visible text" } (lines(content.get("text").unwrap_or_default())) }
        }
    }
}

/// JSON that has no white space, with a line for each value. Unlike a parser, this keeps numbers and order as they are.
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
