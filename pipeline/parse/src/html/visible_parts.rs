//! Locates a page's visible text and its scripts, for redaction.

use std::ops::Range;

use super::source_text::{decode_attribute, span_in};
use super::tag::{Attribute, Tag};
use super::tokens::TextRun;
use super::visibility::Visibility;
use crate::Html;
use crate::step::Step;
use crate::tag_kind::TagKind;

/// What a page displays, which redaction must not change, and where its scripts are.
#[derive(Debug, Default)]
pub struct VisibleParts {
    /// The title, visible text, values of visible inputs, tooltips and `alt` texts, decoded.
    pub text: String,
    /// The byte ranges of that text in the HTML, sorted.
    pub shown: Vec<Range<usize>>,
    /// The byte range of each script's content, except JSON-LD, sorted.
    pub scripts: Vec<Range<usize>>,
    /// The byte range of each JSON script's content, sorted.
    pub json_scripts: Vec<Range<usize>>,
}

impl Html<'_> {
    /// Walks the page to find its visible parts. The result is not cached.
    pub fn visible_parts(&self) -> VisibleParts {
        let (mut visible, mut open) = (VisibleParts::default(), Vec::<Visibility>::new());
        let (html, mut attributes) = (self.text(), Vec::new());
        self.for_each_step(|step, tag| {
            let visibility = open.last().copied().unwrap_or_default();
            match step {
                Step::Open(_) => {
                    let visibility = visibility.inside(tag);
                    open.push(visibility);
                    for value in shown_attributes(tag).filter(|_| !visibility.is_hidden()) {
                        visible.shown.push(span_in(html, value));
                        attributes.push(decode_attribute(value));
                    }
                }
                Step::RawText(span) if tag.kind == TagKind::Script => {
                    let script_type = tag.get(Attribute::Type).unwrap_or_default().to_ascii_lowercase();
                    visible.json_scripts.extend(script_type.contains("json").then(|| span.clone()));
                    visible.scripts.extend((!script_type.contains("ld+json")).then(|| span.clone()));
                }
                Step::RawText(_)
                    if !matches!(tag.kind, TagKind::Title | TagKind::Textarea | TagKind::Xmp | TagKind::Plaintext) => {}
                Step::Text { span, .. } | Step::Cdata(span) | Step::RawText(span) if !visibility.is_hidden() => {
                    let is_plain = matches!(step, Step::Text { is_plain: true, .. });
                    visible.text.push_str(&TextRun { raw: &html[span.clone()], is_plain }.decoded());
                    visible.shown.push(span.clone());
                }
                Step::Attribute(..) | Step::Text { .. } | Step::Cdata(_) | Step::RawText(_) => {}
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
    let value = tag.get(Attribute::Value).filter(|_| tag.kind == TagKind::Input && !is_masked());
    [tag.get(Attribute::Alt), tag.get(Attribute::Title), value].into_iter().flatten()
}
