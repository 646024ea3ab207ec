//! Collects everything that the content tables need, in one walk over the page.

use std::borrow::Cow;
use std::ops::Range;

use pagelake_parse::{Attribute, Html, Tag, Visibility, Visitor};

use crate::hints::{Hint, hint_of};
use crate::json_ld::is_json_ld;
use crate::lines::Lines;

/// The limit on a page's rows in each table, and on the blocks in its outline.
pub(crate) const MAX_ROWS: usize = 200_000;

#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub(crate) lines: Lines,
    /// The elements that hold whole lines, in post-order.
    pub(crate) blocks: Vec<TextBlock>,
    pub(crate) headings: Vec<Heading>,
    pub(crate) resources: Vec<Resource<'a>>,
    /// The text of each JSON-LD script.
    pub(crate) json_ld: Vec<&'a str>,
    pub(crate) times: Vec<TimeElement<'a>>,
    pub(crate) lang: Option<Cow<'a, str>>,
    pub(crate) base: Option<Cow<'a, str>>,
    pub(crate) canonical: Option<Cow<'a, str>>,
    /// Whether any list was cut off at [`MAX_ROWS`].
    pub(crate) is_too_large: bool,
}

pub(crate) struct TextBlock {
    /// Its byte range in the outline's text.
    pub(crate) text: Range<usize>,
    pub(crate) hint: Hint,
}

pub(crate) struct Heading {
    pub(crate) level: u8,
    /// A hidden heading has its text too.
    pub(crate) text: String,
}

pub(crate) struct Resource<'a> {
    pub(crate) tag: &'static str,
    pub(crate) url: Cow<'a, str>,
    pub(crate) rel: Option<String>,
    pub(crate) media_type: Option<Cow<'a, str>>,
    pub(crate) alt: Option<Cow<'a, str>>,
}

/// A machine-readable date in an element's attributes.
pub(crate) struct TimeElement<'a> {
    pub(crate) value: &'a str,
    /// Whether it is marked as the date of publication.
    pub(crate) is_published: bool,
    /// Its offset in the outline's text.
    pub(crate) at: usize,
}

impl<'a> Outline<'a> {
    pub(crate) fn of(html: &'a Html<'_>) -> Self {
        let mut builder = OutlineBuilder::default();
        html.walk(&mut builder);
        builder.outline.is_too_large |= builder.outline.lines.is_full();
        builder.outline
    }

    /// Whether no line or block was dropped, as selecting the main text requires.
    pub(crate) fn has_every_block(&self) -> bool {
        !self.lines.is_full() && self.blocks.len() < MAX_ROWS
    }
}

#[derive(Default)]
struct OutlineBuilder<'a> {
    outline: Outline<'a>,
    open: Vec<OutlineFrame>,
    /// The heading that is being read.
    heading: Option<Heading>,
}

/// The state of an open element, which its descendants inherit.
#[derive(Clone, Copy, Default)]
struct OutlineFrame {
    start: usize,
    hint: Hint,
    visibility: Visibility,
    is_link: bool,
    is_preformatted: bool,
    /// The level of the heading that it is in, or 0.
    heading: u8,
}

fn add<T>(rows: &mut Vec<T>, row: T, is_too_large: &mut bool) {
    if rows.len() < MAX_ROWS {
        rows.push(row);
    } else {
        *is_too_large = true;
    }
}

impl<'a> OutlineBuilder<'a> {
    fn current(&self) -> OutlineFrame {
        self.open.last().copied().unwrap_or_default()
    }

    fn add_resource(&mut self, name: &'static str, tag: &Tag<'a>, address: Attribute) {
        let Some(url) = tag.text(address).filter(|url| !url.is_empty()) else { return };
        let (media_type, alt) = (tag.text(Attribute::Type), tag.text(Attribute::Alt));
        let resource = Resource { tag: name, url, rel: tag.rel(), media_type, alt };
        add(&mut self.outline.resources, resource, &mut self.outline.is_too_large);
    }

    fn add_time(&mut self, tag: &Tag<'a>) {
        let is_marked = tag.has_word(Attribute::Itemprop, "datePublished");
        let value = if is_marked { tag.get(Attribute::Content) } else { None };
        let Some(value) = value.or(tag.get(Attribute::Datetime).filter(|_| is_marked || tag.name == "time")) else {
            return;
        };
        let is_published =
            is_marked || tag.attribute("pubdate").is_some() || tag.has_word(Attribute::Class, "published");
        let is_of_change = tag.has_word(Attribute::Itemprop, "dateModified")
            || tag.get(Attribute::Class).is_some_and(|class| class.contains("updated") || class.contains("modified"));
        if is_published || !is_of_change {
            let time = TimeElement { value, is_published, at: self.outline.lines.text.len() };
            add(&mut self.outline.times, time, &mut self.outline.is_too_large);
        }
    }
}

impl<'a> Visitor<'a> for OutlineBuilder<'a> {
    #[inline]
    fn open(&mut self, tag: &Tag<'a>) {
        let mut open = OutlineFrame { start: self.outline.lines.text.len(), hint: Hint::None, ..self.current() };
        open.visibility = open.visibility.inside(tag);
        let outline = &mut self.outline;
        match &*tag.name {
            "a" => open.is_link |= tag.get(Attribute::Href).is_some(),
            "pre" => open.is_preformatted = true,
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                open.heading = name.as_bytes()[1] - b'0';
                let before = self.heading.replace(Heading { level: open.heading, text: String::new() });
                before.into_iter().for_each(|before| add(&mut outline.headings, before, &mut outline.is_too_large));
            }
            "img" => self.add_resource("img", tag, Attribute::Src),
            "script" => self.add_resource("script", tag, Attribute::Src),
            "iframe" => self.add_resource("iframe", tag, Attribute::Src),
            "link" => {
                if outline.canonical.is_none() && tag.has_word(Attribute::Rel, "canonical") {
                    outline.canonical = tag.text(Attribute::Href);
                }
                self.add_resource("link", tag, Attribute::Href);
            }
            "base" if outline.base.is_none() => outline.base = tag.text(Attribute::Href),
            "html" if outline.lang.is_none() => {
                outline.lang = tag.attribute("lang").or(tag.attribute("xml:lang"));
            }
            _ => {}
        }
        if tag.get(Attribute::Datetime).or(tag.get(Attribute::Itemprop)).is_some() {
            self.add_time(tag);
        }
        // Highlighted code has classes such as `comment` and `meta`.
        if !open.visibility.is_hidden() && !open.is_preformatted {
            open.hint = hint_of(tag);
        }
        self.open.push(open);
    }

    #[inline]
    fn close(&mut self) {
        let Some(OutlineFrame { start, hint, .. }) = self.open.pop() else { return };
        if self.current().heading == 0
            && let Some(heading) = self.heading.take()
        {
            add(&mut self.outline.headings, heading, &mut self.outline.is_too_large);
        }
        let outline = &mut self.outline;
        let text = start..outline.lines.text.len();
        // Skip a wrapper with the same text as the block inside it.
        let is_wrapper = || outline.blocks.last().is_some_and(|last| last.text == text && last.hint == Hint::None);
        if !text.is_empty() && (hint != Hint::None || outline.lines.is_at_start() && !is_wrapper()) {
            add(&mut outline.blocks, TextBlock { text, hint }, &mut outline.is_too_large);
        }
    }

    #[inline]
    fn end_line(&mut self) {
        let current = self.current();
        if let Some(heading) = &mut self.heading {
            heading.text.push(' ');
        }
        if !current.visibility.is_hidden() {
            self.outline.lines.end_line(current.heading);
        }
    }

    #[inline]
    fn text(&mut self, text: &str) {
        let current = self.current();
        if let Some(heading) = &mut self.heading {
            heading.text.push_str(text);
        }
        match current {
            OutlineFrame { visibility, .. } if visibility.is_hidden() => {}
            OutlineFrame { is_preformatted: true, .. } => self.outline.lines.push_as_written(text),
            OutlineFrame { is_link, .. } => self.outline.lines.push(text, is_link),
        }
    }

    fn raw_text(&mut self, tag: &Tag<'a>, text: &'a str) {
        match &*tag.name {
            "script" if tag.text(Attribute::Type).is_some_and(|script_type| is_json_ld(&script_type)) => {
                add(&mut self.outline.json_ld, text, &mut self.outline.is_too_large);
            }
            "xmp" | "plaintext" => self.text(text),
            _ => {}
        }
    }
}
