//! Which parts of a page's HTML its reader sees, and which are scripts.

use std::ops::Range;

use super::tokens::{Attribute, Tag, decode_attribute, decode_text, span_in};
use super::visibility::Visibility;
use crate::Html;
use crate::page::Step;

/// What a page shows. Redaction must leave that alone.
#[derive(Debug, Default)]
pub struct VisibleParts {
    /// The title, the visible text, the values of visible inputs, tooltips and pictures' `alt`, decoded.
    pub text: String,
    /// Where those are in the HTML, in order.
    pub shown: Vec<Range<usize>>,
    /// Where the content of each script but JSON-LD is, in order.
    pub scripts: Vec<Range<usize>>,
    /// Where the content of each script that is JSON is, in order.
    pub json_scripts: Vec<Range<usize>>,
}

impl Html<'_> {
    /// Walks the page once.
    pub fn visible_parts(&self) -> VisibleParts {
        let (mut visible, mut open) = (VisibleParts::default(), Vec::<Visibility>::new());
        let (html, mut attributes) = (self.text(), Vec::new());
        self.for_each_step(|step, tag| {
            let visibility = open.last().copied().unwrap_or_default();
            match step {
                Step::Open { .. } => {
                    let visibility = visibility.inside(tag);
                    open.push(visibility);
                    for value in shown_attributes(tag).filter(|_| !visibility.is_hidden()) {
                        visible.shown.push(span_in(html, value));
                        attributes.push(decode_attribute(value));
                    }
                }
                Step::RawText(span) if tag.name == "script" => {
                    let script_type = tag.get(Attribute::Type).unwrap_or_default().to_ascii_lowercase();
                    visible.json_scripts.extend(script_type.contains("json").then(|| span.clone()));
                    visible.scripts.extend((!script_type.contains("ld+json")).then(|| span.clone()));
                }
                Step::RawText(_) if !matches!(&*tag.name, "title" | "textarea" | "xmp" | "plaintext") => {}
                Step::Text(span) | Step::Cdata(span) | Step::RawText(span) if !visibility.is_hidden() => {
                    visible.text.push_str(&decode_text(&html[span.clone()]));
                    visible.shown.push(span.clone());
                }
                Step::Attribute(..) | Step::Text(_) | Step::Cdata(_) | Step::RawText(_) => {}
                Step::EndLine => visible.text.push('\n'),
                Step::Close => _ = open.pop(),
            }
        });
        visible.text.extend(attributes.iter().flat_map(|value| ["\n", value]));
        visible.shown.sort_by_key(|span| span.start);
        visible
    }
}

fn shown_attributes<'a>(tag: &Tag<'a>) -> impl Iterator<Item = &'a str> {
    let is_masked = || tag.has_word(Attribute::Type, "hidden") || tag.has_word(Attribute::Type, "password");
    let value = tag.get(Attribute::Value).filter(|_| tag.name == "input" && !is_masked());
    [tag.get(Attribute::Alt), tag.get(Attribute::Title), value].into_iter().flatten()
}
