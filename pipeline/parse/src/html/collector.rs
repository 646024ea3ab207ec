//! Builds a page from tags and text.

use std::borrow::Cow;

use super::gap::Gap;
use super::open_elements::{ElementKind, OpenElements};
use super::tokens::{Attribute, Tag, Token, Tokenizer, decode_text};
use crate::space::collapse_to_string;
use crate::{Fault, Format, Limits, Link, Meta, Page, Region, Surroundings, parse_time};

/// A page with its links as written, and the tags that help to find its address.
pub(super) struct Collected<'a> {
    pub(super) page: Page<'a>,
    pub(super) base: Option<Cow<'a, str>>,
    pub(super) canonical: Option<Cow<'a, str>>,
    /// The links that are marked as the current tab or page.
    pub(super) selected: Vec<usize>,
}

pub(super) fn collect<'a>(html: &'a str, limits: &Limits) -> Result<Collected<'a>, Fault> {
    let mut collector = Collector {
        collected: Collected { page: Page::new(Format::Html), base: None, canonical: None, selected: Vec::new() },
        open_elements: OpenElements::default(),
        gap: Gap::default(),
        title: None,
        link_text: None,
        has_closed_head: false,
        has_closed_page: false,
    };
    let mut tokenizer = Tokenizer::new(html);
    while let Some(token) = tokenizer.next() {
        match token {
            Token::Text(text) => collector.text(text),
            Token::EndTag => collector.end_tag(&tokenizer.tag.name),
            Token::StartTag => {
                collector.start_tag(&mut tokenizer);
                let page = &collector.collected.page;
                limits.check_rows(page.links.len().max(page.meta.len()))?;
            }
        }
    }
    Ok(collector.finish())
}

struct Collector<'a> {
    collected: Collected<'a>,
    open_elements: OpenElements,
    gap: Gap<'a>,
    title: Option<&'a str>,
    /// The text of the last link, while it is open.
    link_text: Option<String>,
    has_closed_head: bool,
    has_closed_page: bool,
}

impl<'a> Collector<'a> {
    #[inline]
    fn text(&mut self, text: &'a str) {
        match &mut self.link_text {
            Some(link_text) => link_text.push_str(&decode_text(text)),
            None if self.open_elements.region() == Region::Hidden => {}
            None => self.gap.push(text),
        }
    }

    fn start_tag(&mut self, tokenizer: &mut Tokenizer<'a>) {
        let tag = &tokenizer.tag;
        let kind = ElementKind::of(&tag.name);
        if tag.name == "a" && self.link_text.is_some() {
            self.end_tag("a");
        }
        if matches!(kind, ElementKind::Block | ElementKind::OptionalEnd) || tag.name == "br" {
            self.text(" ");
        }
        self.open_elements.open(tag, kind);
        let (collected, is_in_svg) = (&mut self.collected, self.open_elements.is_in_svg());
        match &*tag.name {
            "a" => self.start_link(tag),
            "meta" => {
                let keys = [Attribute::Name, Attribute::Property, Attribute::HttpEquiv, Attribute::Itemprop];
                let key = keys.into_iter().find_map(|key| tag.text(key).filter(|key| !key.is_empty()));
                let value = tag.text(Attribute::Content);
                if key.is_some() || value.is_some() {
                    collected.page.meta.push(Meta { key, value });
                }
            }
            "base" if collected.base.is_none() => collected.base = tag.text(Attribute::Href),
            "link" if tag.get(Attribute::Rel).is_some_and(|rel| rel.eq_ignore_ascii_case("canonical")) => {
                collected.canonical = collected.canonical.take().or_else(|| tag.text(Attribute::Href));
            }
            "time" | "relative-time" | "local-time" | "time-ago" if self.link_text.is_some() => {
                if let Some(surroundings) = self.last_surroundings() {
                    surroundings.time_at = surroundings.time_at.or_else(|| parse_time(&tag.text(Attribute::Datetime)?));
                }
            }
            _ if is_in_svg && tag.is_self_closing => {}
            "title" if self.title.is_none() && !is_in_svg => self.title = Some(tokenizer.raw_text()),
            "title" | "textarea" | "script" | "style" | "iframe" | "xmp" | "noembed" | "noframes" => {
                _ = tokenizer.raw_text()
            }
            _ => {}
        }
    }

    fn start_link(&mut self, tag: &Tag<'a>) {
        let Some(mut url) = tag.text(Attribute::Href) else {
            return;
        };
        // Browsers ignore these anywhere in a URL.
        if memchr::memchr2(b'\t', b'\n', url.as_bytes()).is_some() {
            url.to_mut().retain(|c| !matches!(c, '\t' | '\n'));
        }
        let is_set = |attribute| tag.get(attribute).is_some_and(|value| value != "false");
        let has_class =
            |class: &str| class.contains("selected") && class.split_ascii_whitespace().any(|word| word == "selected");
        if is_set(Attribute::AriaCurrent)
            || is_set(Attribute::AriaSelected)
            || tag.get(Attribute::Class).is_some_and(has_class)
        {
            self.collected.selected.push(self.collected.page.links.len());
        }
        let surroundings = Surroundings {
            text_before: self.end_gap(),
            region: self.open_elements.region(),
            ..Surroundings::default()
        };
        self.collected.page.links.push(Link {
            text: Cow::Borrowed(""),
            url,
            surroundings: Some(Box::new(surroundings)),
        });
        self.link_text = Some(String::new());
    }

    /// Gives the last link its `text_after`, and returns the next one's `text_before`.
    fn end_gap(&mut self) -> String {
        let (text_after, text_before) = self.gap.take();
        if let Some(surroundings) = self.last_surroundings() {
            surroundings.text_after = text_after;
        }
        text_before
    }

    fn last_surroundings(&mut self) -> Option<&mut Surroundings> {
        self.collected.page.links.last_mut()?.surroundings.as_deref_mut()
    }

    fn end_tag(&mut self, name: &str) {
        self.open_elements.close(name);
        match name {
            "a" => self.end_link(),
            "head" => self.has_closed_head = true,
            "body" | "html" => self.has_closed_page = true,
            // A link that lacks its end tag ends with its table cell or list item.
            "td" | "th" | "li" if self.link_text.is_some() && !self.open_elements.has_open("a") => self.end_link(),
            _ => {}
        }
        if matches!(ElementKind::of(name), ElementKind::Block | ElementKind::OptionalEnd) {
            self.text(" ");
        }
    }

    fn end_link(&mut self) {
        if let (Some(text), Some(link)) = (self.link_text.take(), self.collected.page.links.last_mut()) {
            link.text = Cow::Owned(collapse_to_string(&text));
        }
    }

    fn finish(mut self) -> Collected<'a> {
        self.end_link();
        self.end_gap();
        let page = &mut self.collected.page;
        page.title = self
            .title
            .map(|title| collapse_to_string(&decode_text(title)))
            .filter(|title| !title.is_empty())
            .map(Cow::Owned);
        // HTML may leave out `</body></html>`. But a page that wrote the optional `</head>` would have
        // written those too, so it was cut.
        let is_cut = self.has_closed_head || self.open_elements.has_unfinished() || self.open_elements.has_open("head");
        page.is_complete = if self.has_closed_page { Some(true) } else { is_cut.then_some(false) };
        self.collected
    }
}
