//! A start tag and its attributes, which are decoded only when they are asked for.

use std::borrow::Cow;

use foldhash::HashSet;

use super::source_text::{decode_attribute, has_capital, lower_case, replace_nul, span_in};
use super::tag_reader::TagReader;
use crate::named_enum::named_enum;
use crate::space::collapse_to_string;
use crate::step::RecordedTag;
use crate::tag_kind::TagKind;

named_enum! {
    /// A common attribute, whose value the tokenizer records for every tag so that [`Tag::get`] takes constant time.
    ///
    /// This list is only an optimisation: [`Tag::attribute`] reads any attribute.
    #[allow(missing_docs, reason = "each is named after the attribute that it stands for")]
    pub enum Attribute {
        Alt = "alt",
        AriaCurrent = "aria-current",
        AriaHidden = "aria-hidden",
        AriaSelected = "aria-selected",
        Charset = "charset",
        Class = "class",
        Content = "content",
        DataCsrf = "data-csrf",
        DataTestid = "data-testid",
        Datetime = "datetime",
        Hidden = "hidden",
        Href = "href",
        HttpEquiv = "http-equiv",
        Id = "id",
        Itemprop = "itemprop",
        Itemscope = "itemscope",
        Name = "name",
        Open = "open",
        Popover = "popover",
        Property = "property",
        Rel = "rel",
        Role = "role",
        ShadowRootMode = "shadowrootmode",
        Src = "src",
        Style = "style",
        Title = "title",
        Type = "type",
        Value = "value",
        XlinkHref = "xlink:href",
    }
}

impl Attribute {
    /// The name is tried as written first, since most are in lower case.
    #[inline(always)]
    pub(super) fn in_any_case(name: &str) -> Option<Self> {
        match Self::from_name(name) {
            None if has_capital(name) => Self::from_name(&name.to_ascii_lowercase()),
            found => found,
        }
    }
}

const COMMON_ATTRIBUTES: usize = Attribute::XlinkHref as usize + 1;
const _: () = assert!(COMMON_ATTRIBUTES <= u32::BITS as usize, "`Tag::present` has one bit for each");

/// A tag, with its name and attributes.
#[derive(Default)]
pub struct Tag<'a> {
    /// In lower case.
    pub name: Cow<'a, str>,
    /// The name as an enum, which is faster to compare.
    pub kind: TagKind,
    pub(super) is_self_closing: bool,
    /// One bit for each common [`Attribute`] that the tag has.
    pub(super) present: u32,
    /// The values of the common attributes. An entry is stale unless its bit is set in `present`.
    pub(super) values: [&'a str; COMMON_ATTRIBUTES],
    /// The tag's source from the end of its name through its `>`.
    pub(super) attribute_text: &'a str,
}

impl<'a> Tag<'a> {
    /// The decoded value of any attribute. The name is case-insensitive, and the first of duplicates wins.
    ///
    /// Each call scans the tag. For a common attribute, [`get`](Self::get) and [`text`](Self::text) do not.
    pub fn attribute(&self, name: &str) -> Option<Cow<'a, str>> {
        self.attribute_list().get(name)
    }

    /// The attributes in a form that is small enough to keep for every element of a page.
    #[inline]
    pub fn attribute_list(&self) -> AttributeList<'a> {
        AttributeList { source: self.attribute_text, present: self.present }
    }

    /// Every attribute in source order, as a lower-case name and a decoded value. The first of duplicates wins.
    pub fn attributes(&self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> + use<'a> {
        let mut seen = HashSet::default();
        let named = self.attribute_list().raw().map(|(name, value)| (replace_nul(lower_case(name)), value));
        named.filter(move |(name, _)| seen.insert(name.clone())).map(|(name, value)| (name, decode_attribute(value)))
    }

    /// Makes this the tag of an `Open` step in `html`. Its common attributes have steps of their own.
    #[inline]
    pub(super) fn set_source(&mut self, html: &'a str, tag: &RecordedTag) {
        let name = &html[tag.name.clone()];
        self.name = if tag.has_capital { lower_case(name) } else { name.into() };
        (self.kind, self.present, self.is_self_closing) = (tag.kind, tag.present, tag.is_self_closing);
        self.attribute_text = &html[tag.name.end..tag.end];
    }

    /// The inverse of [`set_source`](Self::set_source).
    #[inline]
    pub(super) fn recorded(&self, html: &str) -> RecordedTag {
        let (&Self { kind, present, is_self_closing, .. }, after_name) = (self, span_in(html, self.attribute_text));
        let (name, has_capital) =
            (after_name.start - self.name.len()..after_name.start, matches!(self.name, Cow::Owned(_)));
        RecordedTag { kind, name, has_capital, end: after_name.end, present, is_self_closing }
    }

    /// A common attribute's value as written: character references are not decoded.
    #[inline]
    pub fn get(&self, attribute: Attribute) -> Option<&'a str> {
        (self.present >> attribute as usize & 1 == 1).then(|| self.values[attribute as usize])
    }

    /// A common attribute's value, decoded and trimmed.
    pub fn text(&self, attribute: Attribute) -> Option<Cow<'a, str>> {
        self.get(attribute).map(|value| decode_attribute(value.trim()))
    }

    /// The `rel` attribute in lower case, with single spaces. `None` if it is absent or blank.
    pub fn rel(&self) -> Option<String> {
        let mut rel = collapse_to_string(&self.text(Attribute::Rel)?);
        rel.make_ascii_lowercase();
        Some(rel).filter(|rel| !rel.is_empty())
    }

    /// Whether a space-separated attribute contains this word, ignoring case.
    pub fn has_word(&self, attribute: Attribute, wanted: &str) -> bool {
        self.get(attribute)
            .is_some_and(|words| words.split_ascii_whitespace().any(|word| word.eq_ignore_ascii_case(wanted)))
    }
}

/// A tag's attributes, which are parsed only when one is asked for.
#[derive(Clone, Copy, Debug, Default)]
pub struct AttributeList<'a> {
    source: &'a str,
    present: u32,
}

impl<'a> AttributeList<'a> {
    /// Whether the tag has a common attribute. Takes constant time.
    #[inline]
    pub fn has(self, attribute: Attribute) -> bool {
        self.present >> attribute as usize & 1 == 1
    }

    /// See [`Tag::attribute`].
    pub fn get(self, name: &str) -> Option<Cow<'a, str>> {
        self.raw().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| decode_attribute(value))
    }

    /// Names and values as written, duplicates included.
    pub fn raw(self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let mut reader = TagReader::new(self.source, 0);
        std::iter::from_fn(move || reader.next_attribute(|_| {}))
    }
}
