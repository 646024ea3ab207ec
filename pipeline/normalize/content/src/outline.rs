//! Collects everything that the content tables need, in one walk over the page.

use std::borrow::Cow;

use pagelake_parse::{Attribute, Html, Tag, TagKind, Visitor};

use crate::element::Element;
use crate::images;
use crate::json_ld::is_json_ld;
use crate::lines::Lines;
use crate::table_grid::is_layout;
use crate::visible_text::TextBuilder;

/// The limit on a page's rows in each table.
pub(crate) const MAX_ROWS: usize = 200_000;

#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub(crate) lines: Lines,
    /// The elements that are not hidden, in document order. Never empty.
    pub(crate) elements: Vec<Element<'a>>,
    pub(crate) headings: Vec<Heading>,
    pub(crate) resources: Vec<Resource<'a>>,
    /// The text of each JSON-LD script.
    pub(crate) json_ld: Vec<&'a str>,
    /// Whether any element has `itemscope`.
    pub(crate) has_microdata: bool,
    /// The visible tables that hold data, and do not only lay the page out. Sorted.
    pub(crate) data_tables: Vec<usize>,
    pub(crate) times: Vec<TimeElement<'a>>,
    pub(crate) lang: Option<Cow<'a, str>>,
    pub(crate) base: Option<Cow<'a, str>>,
    pub(crate) canonical: Option<Cow<'a, str>>,
    /// Whether no line or element was dropped for being past a limit.
    pub(crate) is_whole: bool,
    /// Whether any list was cut off.
    pub(crate) is_too_large: bool,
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
        let mut builder =
            OutlineBuilder { outline: Self::default(), text: TextBuilder::new(html.text().len()), heading: None };
        html.walk(&mut builder);
        let OutlineBuilder { outline, mut text, .. } = builder;
        text.finish();
        let (is_whole, TextBuilder { lines, elements, .. }) = (text.is_whole(), text);
        let is_data_table = |&at: &usize| elements[at].kind == TagKind::Table && !is_layout(&elements, &lines.text, at);
        let data_tables = (0..elements.len()).filter(is_data_table).collect();
        Self { lines, elements, data_tables, is_whole, is_too_large: outline.is_too_large || !is_whole, ..outline }
    }

    pub(crate) fn is_data_table(&self, element: usize) -> bool {
        self.data_tables.binary_search(&element).is_ok()
    }

    /// An element's visible text, with a line for each block.
    pub(crate) fn text_of(&self, element: &Element<'_>) -> &str {
        element.text_in(&self.lines.text)
    }
}

struct OutlineBuilder<'a> {
    outline: Outline<'a>,
    text: TextBuilder<'a>,
    /// The heading that is being read.
    heading: Option<Heading>,
}

fn add<T>(rows: &mut Vec<T>, row: T, is_too_large: &mut bool) {
    if rows.len() < MAX_ROWS {
        rows.push(row);
    } else {
        *is_too_large = true;
    }
}

impl<'a> OutlineBuilder<'a> {
    fn add_resource(&mut self, name: &'static str, tag: &Tag<'a>, address: Option<Cow<'a, str>>) {
        let Some(url) = address.filter(|url| !url.is_empty()) else { return };
        let (media_type, alt) = (tag.text(Attribute::Type), tag.text(Attribute::Alt));
        let resource = Resource { tag: name, url, rel: tag.rel(), media_type, alt };
        add(&mut self.outline.resources, resource, &mut self.outline.is_too_large);
    }

    fn add_time(&mut self, tag: &Tag<'a>) {
        let is_marked = tag.has_word(Attribute::Itemprop, "datePublished");
        let value = if is_marked { tag.get(Attribute::Content) } else { None };
        let Some(value) = value.or(tag.get(Attribute::Datetime).filter(|_| is_marked || tag.kind == TagKind::Time))
        else {
            return;
        };
        let is_published =
            is_marked || tag.attribute("pubdate").is_some() || tag.has_word(Attribute::Class, "published");
        let is_of_change = tag.has_word(Attribute::Itemprop, "dateModified")
            || tag.get(Attribute::Class).is_some_and(|class| class.contains("updated") || class.contains("modified"));
        if is_published || !is_of_change {
            let time = TimeElement { value, is_published, at: self.text.lines.text.len() };
            add(&mut self.outline.times, time, &mut self.outline.is_too_large);
        }
    }
}

impl<'a> Visitor<'a> for OutlineBuilder<'a> {
    #[inline]
    fn open(&mut self, tag: &Tag<'a>) {
        let elements_before = self.text.elements.len();
        self.text.open(tag);
        let outline = &mut self.outline;
        outline.has_microdata |= tag.get(Attribute::Itemscope).is_some();
        match tag.kind {
            kind if kind.heading_level().is_some() => {
                let before = self.heading.replace(Heading { level: self.text.heading(), text: String::new() });
                before.into_iter().for_each(|before| add(&mut outline.headings, before, &mut outline.is_too_large));
            }
            TagKind::Img => {
                let image = Some(elements_before).filter(|&at| at < self.text.elements.len());
                let address = images::address_in(tag, &self.text.elements, image);
                self.add_resource("img", tag, address);
            }
            TagKind::Script => self.add_resource("script", tag, tag.text(Attribute::Src)),
            TagKind::Iframe => self.add_resource("iframe", tag, tag.text(Attribute::Src)),
            TagKind::Link => {
                if outline.canonical.is_none() && tag.has_word(Attribute::Rel, "canonical") {
                    outline.canonical = tag.text(Attribute::Href);
                }
                self.add_resource("link", tag, tag.text(Attribute::Href));
            }
            TagKind::Base if outline.base.is_none() => outline.base = tag.text(Attribute::Href),
            TagKind::Html if outline.lang.is_none() => {
                outline.lang = tag.attribute("lang").or(tag.attribute("xml:lang"));
            }
            _ => {}
        }
        if tag.get(Attribute::Datetime).or(tag.get(Attribute::Itemprop)).is_some() {
            self.add_time(tag);
        }
    }

    #[inline]
    fn close(&mut self) {
        self.text.close();
        if self.text.heading() == 0
            && let Some(heading) = self.heading.take()
        {
            add(&mut self.outline.headings, heading, &mut self.outline.is_too_large);
        }
    }

    #[inline]
    fn end_line(&mut self) {
        if let Some(heading) = &mut self.heading {
            heading.text.push(' ');
        }
        self.text.end_line();
    }

    #[inline]
    fn text(&mut self, text: &str) {
        if let Some(heading) = &mut self.heading {
            heading.text.push_str(text);
        }
        self.text.text(text);
    }

    fn raw_text(&mut self, tag: &Tag<'a>, text: &'a str) {
        match tag.kind {
            TagKind::Script if tag.text(Attribute::Type).is_some_and(|script_type| is_json_ld(&script_type)) => {
                add(&mut self.outline.json_ld, text, &mut self.outline.is_too_large);
            }
            TagKind::Xmp | TagKind::Plaintext => self.text(text),
            _ => self.text.raw_text(tag, text),
        }
    }
}
