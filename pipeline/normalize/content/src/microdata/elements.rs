//! Collects the elements that take part in microdata, hidden ones too, in a walk of its own.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use pagelake_extractor::without_secrets;
use pagelake_parse::{Attribute, Html, Tag, TagKind, Visitor, decode_text};

use crate::joined_text::JoinedText;
use crate::outline::MAX_ROWS;

pub(super) struct MarkedElements<'a> {
    /// In document order.
    pub(super) all: Vec<MarkedElement<'a>>,
    /// The index of the first element with each id. Empty unless the page may have an `itemref`.
    pub(super) by_id: HashMap<Cow<'a, str>, usize>,
    /// The text inside properties. Nested ones share it.
    pub(super) text: JoinedText,
    pub(super) is_too_large: bool,
}

/// An element with `itemscope`, `itemprop` or an id that an `itemref` may name.
pub(super) struct MarkedElement<'a> {
    /// Its `itemprop`, or empty.
    pub(super) names: Cow<'a, str>,
    pub(super) value: PropertyValue<'a>,
    /// The index after its last descendant's.
    pub(super) end: usize,
}

pub(super) enum PropertyValue<'a> {
    Item(Box<ItemAttributes<'a>>),
    Attribute(Cow<'a, str>),
    /// Not yet resolved.
    Url(Cow<'a, str>),
    /// A range of [`MarkedElements::text`].
    Text(Range<usize>),
}

/// An attribute that is absent is empty.
pub(super) struct ItemAttributes<'a> {
    pub(super) itemtype: Cow<'a, str>,
    pub(super) itemid: Cow<'a, str>,
    pub(super) itemref: Cow<'a, str>,
}

impl<'a> MarkedElements<'a> {
    pub(super) fn of(html: &'a Html<'_>) -> Self {
        // Few pages have an `itemref`, and only those need their elements with ids.
        let found = Self::collect(html, false);
        let has_itemref = |element: &MarkedElement<'_>| match &element.value {
            PropertyValue::Item(item) => !item.itemref.is_empty(),
            _ => false,
        };
        if found.all.iter().any(has_itemref) { Self::collect(html, true) } else { found }
    }

    fn collect(html: &'a Html<'_>, needs_ids: bool) -> Self {
        let found =
            Self { all: Vec::new(), by_id: HashMap::new(), text: JoinedText::with_marked_seams(), is_too_large: false };
        let mut collector = Collector { found, needs_ids, open: Vec::new(), tags: 0, head: None, open_texts: 0 };
        html.walk(&mut collector);
        let mut found = collector.found;
        let count = found.all.len();
        found.all.iter_mut().for_each(|element| element.end = element.end.min(count));
        found
    }
}

struct Collector<'a> {
    found: MarkedElements<'a>,
    needs_ids: bool,
    open: Vec<OpenElement>,
    /// The number of start tags so far.
    tags: usize,
    /// The index of `<head>`, if it is marked and `<body>` has not started.
    head: Option<usize>,
    /// How many open properties have their text as their value.
    open_texts: usize,
}

struct OpenElement {
    kind: TagKind,
    number: usize,
    /// Its index among the marked elements.
    marked: Option<usize>,
}

/// Redaction reads the HTML as written, and so misses a secret in an address behind a character reference.
fn redacted(value: Cow<'_, str>) -> Cow<'_, str> {
    match value {
        Cow::Owned(decoded) if !decoded.contains(' ') => without_secrets(&decoded).into(),
        other => other,
    }
}

/// A property's value, unless that is its text.
fn attribute_value<'a>(tag: &Tag<'a>) -> Option<PropertyValue<'a>> {
    let content = || tag.text(Attribute::Content);
    let stated = |value: Option<Cow<'a, str>>| PropertyValue::Attribute(redacted(value.unwrap_or_default()));
    // `<link itemprop=availability content=InStock>` is wrong, but common.
    let url =
        |value: Option<Cow<'a, str>>| value.map_or_else(|| stated(content()), |url| PropertyValue::Url(redacted(url)));
    Some(match &*tag.name {
        "audio" | "embed" | "iframe" | "img" | "source" | "track" | "video" => url(tag.text(Attribute::Src)),
        "a" | "area" | "link" => url(tag.text(Attribute::Href)),
        "object" => url(tag.attribute("data")),
        "meta" => stated(content()),
        "data" | "meter" => stated(tag.text(Attribute::Value)),
        "time" if tag.get(Attribute::Datetime).is_some() => stated(tag.text(Attribute::Datetime)),
        // The standard has `content` only on `<meta>`, but schema.org's own examples put it on any element.
        _ => stated(Some(content().filter(|content| !content.is_empty())?)),
    })
}

impl<'a> Collector<'a> {
    fn mark(&mut self, tag: &Tag<'a>) -> Option<usize> {
        let id = tag.get(Attribute::Id).filter(|_| self.needs_ids);
        tag.get(Attribute::Itemscope).or(tag.get(Attribute::Itemprop)).or(id)?;
        let found = &mut self.found;
        let index = found.all.len();
        if index == MAX_ROWS {
            found.is_too_large = true;
            return None;
        }
        if let Some(id) = id.and(tag.text(Attribute::Id)) {
            found.by_id.entry(id).or_insert(index);
        }
        let names = tag.text(Attribute::Itemprop).unwrap_or_default();
        let value = if tag.get(Attribute::Itemscope).is_some() {
            let [itemtype, itemid, itemref] =
                ["itemtype", "itemid", "itemref"].map(|name| tag.attribute(name).unwrap_or_default());
            PropertyValue::Item(Box::new(ItemAttributes { itemtype, itemid: redacted(itemid), itemref }))
        } else if names.is_empty() {
            PropertyValue::Attribute("".into())
        } else {
            let start = found.text.as_str().len();
            attribute_value(tag).unwrap_or(PropertyValue::Text(start..start))
        };
        found.all.push(MarkedElement { names, value, end: usize::MAX });
        Some(index)
    }
}

impl<'a> Visitor<'a> for Collector<'a> {
    #[inline]
    fn open(&mut self, tag: &Tag<'a>) {
        if let Some(head) = self.head.take_if(|_| tag.kind == TagKind::Body) {
            self.found.all[head].end = self.found.all.len();
        }
        let mut marked = self.mark(tag);
        // A walk closes these three at once, though they hold what follows.
        match tag.kind {
            TagKind::Head => self.head = marked.take().or(self.head),
            TagKind::Html | TagKind::Body => marked = None,
            _ => {}
        }
        self.open_texts +=
            usize::from(marked.is_some_and(|at| matches!(self.found.all[at].value, PropertyValue::Text(_))));
        if self.open_texts > 0 {
            self.found.text.push_tag(tag.kind);
        }
        self.tags += 1;
        self.open.push(OpenElement { kind: tag.kind, number: self.tags, marked });
    }

    #[inline]
    fn close(&mut self) {
        let Some(OpenElement { kind, marked, .. }) = self.open.pop() else { return };
        if self.open_texts > 0 {
            self.found.text.push_tag(kind);
        }
        let end = self.found.all.len();
        if let Some(element) = marked.map(|at| &mut self.found.all[at]) {
            element.end = end;
            if let PropertyValue::Text(range) = &mut element.value {
                range.end = self.found.text.as_str().len();
                self.open_texts -= 1;
            }
        }
    }

    #[inline]
    fn text(&mut self, text: &str) {
        if self.open_texts > 0 {
            self.found.text.push(text, self.open.last().map_or(0, |element| element.number));
        }
    }

    fn raw_text(&mut self, tag: &Tag<'a>, text: &'a str) {
        match tag.kind {
            TagKind::Title | TagKind::Textarea => self.text(&decode_text(text)),
            TagKind::Xmp | TagKind::Plaintext => self.text(text),
            _ => {}
        }
    }
}
