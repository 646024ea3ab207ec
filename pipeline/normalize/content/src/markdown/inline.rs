//! Writes one line of text with its links, emphasis, code spans and images.

use std::borrow::Cow;
use std::ops::Range;

use pagelake_parse::{Attribute, Resolver, TagKind, collapse_to_string};

use super::escape::{is_safe_address, push_code, push_destination, push_text};
use crate::address_budget::AddressBudget;
use crate::element::Element;
use crate::images;
use crate::lines::Line;
use crate::outline::Outline;

/// Among spans with the same text, the order from the outermost to the innermost.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Style {
    Link,
    Strong,
    Emphasis,
    Struck,
    Code,
    Formula,
    Image,
}

impl Style {
    fn of(element: &Element<'_>) -> Option<Self> {
        Some(match element.kind {
            TagKind::A if element.attributes.has(Attribute::Href) => Self::Link,
            TagKind::B | TagKind::Strong => Self::Strong,
            TagKind::I | TagKind::Em => Self::Emphasis,
            TagKind::S | TagKind::Del | TagKind::Strike => Self::Struck,
            TagKind::Code | TagKind::Kbd | TagKind::Samp | TagKind::Tt => Self::Code,
            TagKind::Math => Self::Formula,
            _ => return None,
        })
    }

    fn delimiter(self) -> &'static str {
        match self {
            Self::Strong => "**",
            Self::Emphasis => "_",
            _ => "~~",
        }
    }
}

#[derive(Clone)]
struct Span {
    style: Style,
    element: usize,
    text: Range<usize>,
}

/// Lines must be written in the page's order.
pub(super) struct InlineWriter<'o> {
    outline: &'o Outline<'o>,
    resolver: &'o Resolver,
    /// The first element that no line has reached.
    next: usize,
    /// The outermost span of each style that goes on past the last line.
    unfinished: Vec<Span>,
    budget: &'o mut AddressBudget,
}

impl<'o> InlineWriter<'o> {
    pub(super) fn new(outline: &'o Outline<'o>, resolver: &'o Resolver, budget: &'o mut AddressBudget) -> Self {
        Self { outline, resolver, next: 0, unfinished: Vec::new(), budget }
    }

    /// Appends a line that is no block of code. `images` are the elements of the images inside it.
    pub(super) fn push_line(&mut self, out: &mut String, line: &Line, images: &[usize], is_in_table: bool) {
        // Preformatted text can be indented, and can have a carriage return, at which a parser would end the line.
        let text = self.outline.lines.text_of(line).trim_start();
        let line = &Line { text: line.text.end - text.len()..line.text.end, ..line.clone() };
        let text: &str = &if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text.replace('\r', " ").into()
        } else {
            Cow::Borrowed(text)
        };
        let mut spans = self.spans_of(line);
        spans.extend(images.iter().map(|&element| {
            let at = self.outline.elements[element].text.start.saturating_sub(line.text.start);
            Span { style: Style::Image, element, text: at..at }
        }));
        if spans.is_empty() {
            return push_text(out, text, 0..text.len());
        }
        // An image comes before a span that starts where it stands.
        spans.sort_by_key(|span| (span.text.start, span.style != Style::Image, !span.text.end, span.style));
        let mut open: Vec<(Span, Option<Cow<'o, str>>)> = Vec::new();
        let mut written = 0;
        for at in 0..=spans.len() {
            let start = spans.get(at).map_or(text.len(), |span| span.text.start);
            while let Some((span, address)) = open.pop_if(|(span, _)| span.text.end <= start) {
                push_text(out, text, written..span.text.end);
                written = span.text.end;
                match address {
                    Some(address) => push_destination(out, &address),
                    None => out.push_str(span.style.delimiter()),
                }
            }
            if start < written {
                continue;
            }
            push_text(out, text, written..start);
            written = start;
            let Some(span) = spans.get(at) else { break };
            if open.iter().any(|(outer, _)| outer.style == span.style || outer.text.end < span.text.end) {
                continue;
            }
            match span.style {
                Style::Image => self.push_image(out, span.element),
                Style::Link => {
                    let Some(address) = self.address_of_link(span.element, line) else { continue };
                    if out.ends_with('!') {
                        out.insert(out.len() - 1, '\\');
                    }
                    out.push('[');
                    open.push((span.clone(), Some(address)));
                }
                // The backticks of two code spans would run together.
                Style::Code if out.ends_with('`') => {}
                // A line that starts like `[a]:` defines a link and is not shown, even if the `]:` is in a code span.
                Style::Code | Style::Formula
                    if open.iter().any(|(_, address)| address.is_some()) && text[span.text.clone()].contains("]:") => {}
                Style::Code | Style::Formula => {
                    let dollar = if span.style == Style::Formula { "$" } else { "" };
                    out.push_str(dollar);
                    push_code(out, &text[span.text.clone()], is_in_table);
                    out.push_str(dollar);
                    written = span.text.end;
                }
                Style::Strong if line.heading > 0 => {}
                _ if can_delimit(text, span, &spans[at + 1..], &open) => {
                    out.push_str(span.style.delimiter());
                    open.push((span.clone(), None));
                }
                _ => {}
            }
        }
    }

    /// The spans in a line, trimmed, with offsets from its start. Neighbours of one style are joined.
    fn spans_of(&mut self, line: &Line) -> Vec<Span> {
        let (elements, page) = (&self.outline.elements, &self.outline.lines.text);
        let mut found = std::mem::take(&mut self.unfinished);
        found.retain(|span| span.text.end > line.text.start);
        while let Some(element) = elements.get(self.next).filter(|element| element.text.start < line.text.end) {
            if element.text.end > line.text.start.max(element.text.start) {
                let span = |style| Span { style, element: self.next, text: element.text.clone() };
                found.extend(Style::of(element).map(span));
            }
            self.next += 1;
        }
        let (mut spans, mut last_of_style) = (Vec::<Span>::new(), [None; Style::Image as usize]);
        for span in found {
            // A link around several blocks, such as a product's card, is written once.
            let goes_on = span.text.end > line.text.end + 1 && span.style != Style::Link;
            if goes_on && self.unfinished.iter().all(|other| other.style != span.style) {
                self.unfinished.push(span.clone());
            }
            let start = span.text.start.max(line.text.start);
            let untrimmed = &page[start..span.text.end.min(line.text.end)];
            let start = start - line.text.start + untrimmed.len() - untrimmed.trim_start().len();
            let text = start..start + untrimmed.trim().len();
            let last = &mut last_of_style[span.style as usize];
            match last.map(|last: usize| &mut spans[last].text) {
                _ if text.is_empty() => {}
                Some(before) if text.start < before.end => {}
                Some(before) if text.start == before.end && span.style != Style::Link => before.end = text.end,
                _ => {
                    *last = Some(spans.len());
                    spans.push(Span { text, ..span });
                }
            }
        }
        spans
    }

    fn address_of_link(&mut self, element: usize, line: &Line) -> Option<Cow<'o, str>> {
        let written = self.outline.elements[element].attributes.get("href")?;
        let is_to_itself = written == "#" || (line.heading > 0 && written.starts_with('#'));
        if is_to_itself { None } else { self.resolve(written) }
    }

    /// Appends an image, unless it has no address that is safe.
    pub(super) fn push_image(&mut self, out: &mut String, element: usize) {
        let attributes = self.outline.elements[element].attributes;
        let Some(address) =
            images::address_of(&self.outline.elements, element).and_then(|address| self.resolve(address))
        else {
            return;
        };
        let alt = collapse_to_string(&attributes.get("alt").unwrap_or_default());
        out.push_str("![");
        push_text(out, &alt, 0..alt.len());
        push_destination(out, &address);
    }

    fn resolve(&mut self, written: Cow<'o, str>) -> Option<Cow<'o, str>> {
        let address = match written {
            _ if !self.budget.pay_for(written.trim(), self.resolver) => return None,
            _ if self.resolver.is_local_copy(&written) => written,
            Cow::Borrowed(written) => self.resolver.resolve(written.trim()),
            Cow::Owned(written) => self.resolver.resolve(written.trim()).into_owned().into(),
        };
        is_safe_address(&address).then_some(address)
    }
}

/// Whether delimiters around a span are left-flanking and right-flanking, as CommonMark requires of emphasis.
/// Otherwise a reader would see them.
fn can_delimit(line: &str, span: &Span, later: &[Span], open: &[(Span, Option<Cow<'_, str>>)]) -> bool {
    let is_boundary = |c: char| c == ' ' || c.is_ascii_punctuation() || "“”‘’„«»–—…。、，：（）".contains(c);
    let has_inner_span = later.first().is_some_and(|next| next.text.start < span.text.end);
    let is_edge_ok = |outer: Option<char>, inner: Option<char>| {
        // `_` never works inside a word.
        let is_in_word = span.style != Style::Emphasis && !has_inner_span && inner.is_some_and(char::is_alphanumeric);
        outer.is_none_or(is_boundary) || (is_in_word && open.is_empty())
    };
    let inner = &line[span.text.clone()];
    is_edge_ok(line[..span.text.start].chars().next_back(), inner.chars().next())
        && is_edge_ok(line[span.text.end..].chars().next(), inner.chars().next_back())
}
