//! Renders Markdown from a captured page. The result runs no script and loads nothing.
//!
//! pulldown-cmark's own HTML writer would pass on raw HTML, images and `javascript:` links, and align cells with inline
//! styles, which the Content-Security-Policy forbids.

use maud::{Markup, PreEscaped, Render, html};
use pulldown_cmark::{Alignment, Event, HeadingLevel, Options, Parser, Tag};

use super::value::{external_link, is_web};

/// Elements nested deeper than this are left out, and their text is kept. Closing an element copies its content, so
/// the limit keeps the time linear.
const MAX_DEPTH: usize = 32;

/// An element whose end has not come yet.
struct OpenElement<'a> {
    tag: Tag<'a>,
    /// The HTML of its content so far.
    content: String,
    /// How many child elements have ended. In a table's row, that is the index of the current cell.
    children: usize,
}

/// CommonMark with tables, strikethrough and task lists. Headings start at `h3`, below the page's own.
pub(crate) fn markdown(text: &str) -> Markup {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut document, mut open, mut too_deep) = (String::new(), Vec::new(), 0_usize);
    for event in Parser::new_ext(text, options) {
        let finished = match event {
            Event::Start(tag) => {
                if open.len() < MAX_DEPTH {
                    open.push(OpenElement { tag, content: String::new(), children: 0 });
                } else {
                    too_deep += 1;
                }
                continue;
            }
            Event::End(_) if too_deep > 0 => {
                too_deep -= 1;
                html! { " " }
            }
            Event::End(_) => {
                let Some(ended) = open.pop() else { continue };
                let finished = element(ended, &open);
                if let Some(parent) = open.last_mut() {
                    parent.children += 1;
                }
                finished
            }
            Event::Code(code) => html! { code { (&*code) } },
            Event::SoftBreak => html! { "\n" },
            Event::HardBreak => html! { br; },
            Event::Rule => html! { hr; },
            Event::TaskListMarker(is_done) => html! { (if is_done { "☑ " } else { "☐ " }) },
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => html! { (&*text) },
        };
        finished.render_to(open.last_mut().map_or(&mut document, |parent| &mut parent.content));
    }
    html! { .markdown dir="auto" { (PreEscaped(document)) } }
}

fn element(ended: OpenElement<'_>, ancestors: &[OpenElement<'_>]) -> Markup {
    let (is_empty, content) = (ended.content.is_empty(), PreEscaped(ended.content));
    let link = |url: &str, content: Markup| {
        let is_in_link = ancestors.iter().any(|outer| match &outer.tag {
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => is_web(dest_url),
            _ => false,
        });
        if is_in_link { content } else { external_link(url, &content) }
    };
    match ended.tag {
        Tag::Paragraph => html! { p { (content) } },
        Tag::Heading { level: HeadingLevel::H1, .. } => html! { h3 { (content) } },
        Tag::Heading { level: HeadingLevel::H2, .. } => html! { h4 { (content) } },
        Tag::Heading { level: HeadingLevel::H3, .. } => html! { h5 { (content) } },
        Tag::Heading { .. } => html! { h6 { (content) } },
        Tag::BlockQuote(_) => html! { blockquote { (content) } },
        Tag::CodeBlock(_) => html! { pre tabindex="0" { code { (content) } } },
        Tag::HtmlBlock => html! { p.written { (content) } },
        Tag::List(Some(start)) => html! { ol start=(start) { (content) } },
        Tag::List(None) => html! { ul { (content) } },
        Tag::Item => html! { li { (content) } },
        Tag::Table(_) => html! { .scroll tabindex="0" role="region" aria-label="Table" { table { (content) } } },
        Tag::TableHead => html! { thead { tr { (content) } } },
        Tag::TableRow => html! { tr { (content) } },
        Tag::TableCell => cell(&content, ancestors),
        Tag::Emphasis => html! { em { (content) } },
        Tag::Strong => html! { strong { (content) } },
        Tag::Strikethrough => html! { del { (content) } },
        Tag::Link { dest_url, .. } => link(
            &dest_url,
            if is_empty {
                html! { (&*dest_url) }
            } else {
                content
            },
        ),
        Tag::Image { dest_url, .. } => link(&dest_url, html! { "[image" @if !is_empty { ": " (content) } "]" }),
        _ => content,
    }
}

fn cell(content: &Markup, ancestors: &[OpenElement<'_>]) -> Markup {
    let [.., OpenElement { tag: Tag::Table(alignments), .. }, row] = ancestors else { return content.clone() };
    let class = match alignments.get(row.children) {
        Some(Alignment::Right) => Some("right"),
        Some(Alignment::Center) => Some("center"),
        _ => None,
    };
    match row.tag {
        Tag::TableHead => html! { th scope="col" class=[class] { (content) } },
        _ => html! { td class=[class] { (content) } },
    }
}

#[cfg(test)]
mod tests {
    use super::markdown;

    fn rendered(text: &str) -> String {
        let html = markdown(text).into_string().replace(" rel=\"noreferrer nofollow\"", "");
        html["<div class=\"markdown\" dir=\"auto\">".len()..html.len() - "</div>".len()].to_owned()
    }

    #[test]
    fn markdown_becomes_html_that_runs_and_loads_nothing() {
        for (text, html) in [
            ("# A\n> *b* `<c>`", "<h3>A</h3><blockquote><p><em>b</em> <code>&lt;c&gt;</code></p></blockquote>"),
            ("3. a\n4. ~~b~~", "<ol start=\"3\"><li>a</li><li><del>b</del></li></ol>"),
            ("- [x] a", "<ul><li>☑ a</li></ul>"),
            ("```rust\na < b\n```", "<pre tabindex=\"0\"><code>a &lt; b\n</code></pre>"),
            ("<script>a()</script>", "<p class=\"written\">&lt;script&gt;a()&lt;/script&gt;</p>"),
            ("a <img src=x>", "<p>a &lt;img src=x&gt;</p>"),
            ("[a](javascript:b) [c](/sql) [d](//e.example)", "<p>a c d</p>"),
            ("[a](<https://e.example/\"b>)", "<p><a href=\"https://e.example/&quot;b\">a</a></p>"),
            ("![a](https://e.example/b)", "<p><a href=\"https://e.example/b\">[image: a]</a></p>"),
            ("[![](https://e.example/b)](http://e.example)", "<p><a href=\"http://e.example\">[image]</a></p>"),
        ] {
            assert_eq!(rendered(text), html);
        }
    }

    #[test]
    fn cells_are_aligned_by_class() {
        let html = rendered("| a | b |\n|---|--:|\n| *c* | 1 |");
        assert!(html.contains("<th scope=\"col\">a</th><th scope=\"col\" class=\"right\">b</th>"), "{html}");
        assert!(html.contains("<tr><td><em>c</em></td><td class=\"right\">1</td></tr>"), "{html}");
    }

    #[test]
    fn deep_nesting_is_flattened_and_keeps_its_text() {
        let html = rendered(&format!("{} deep", ">".repeat(50_000)));
        assert_eq!((html.matches("<blockquote>").count(), html.matches("</blockquote>").count()), (32, 32));
        assert!(html.contains("deep"));
    }
}
