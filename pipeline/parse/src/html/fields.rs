//! Finds a page's meta tags, hidden inputs and password inputs, which redaction checks for secrets.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr;

use super::pull_parser::{ParseEvent, PullParser};
use super::source_text::{decode_attribute, span_in};
use super::tag::{Attribute, Tag};
use super::tokens::Tokenizer;
use crate::tag_kind::TagKind;
use crate::{Field, FieldKind, Html};

impl Html<'_> {
    /// The page's fields. If they were not recorded during parsing, this tokenizes the page.
    pub fn fields(&self) -> Cow<'_, [Field]> {
        if let Some(fields) = &self.fields {
            return Cow::Borrowed(fields);
        }
        let (mut parser, mut fields) = (PullParser::new(&self.text, self.is_xhtml), Vec::new());
        while let Some(event) = parser.next() {
            add_fields(event, &parser.tokenizer.tag, &self.text, &mut fields);
        }
        add_cut_field(&parser, &self.text, &mut fields);
        Cow::Owned(fields)
    }

    /// The decoded value of an attribute that is written at `span`.
    pub fn attribute_at(&self, span: &Range<usize>) -> Cow<'_, str> {
        decode_attribute(self.text[span.clone()].trim())
    }
}

/// Adds the fields in one parse event of `html`. `tag` is the last tag read.
#[inline]
pub(super) fn add_fields(event: ParseEvent<'_>, tag: &Tag<'_>, html: &str, fields: &mut Vec<Field>) {
    match event {
        ParseEvent::StartTag(_, None) if matches!(tag.kind, TagKind::Meta | TagKind::Input) => {
            add_of_tag(tag, html, fields)
        }
        // In microdata, any element can state a value as a meta tag does.
        ParseEvent::StartTag(_, None)
            if let (Some(name), Some(value)) = (tag.get(Attribute::Itemprop), tag.get(Attribute::Content))
                && !value.is_empty() =>
        {
            fields.push(Field { name: span_in(html, name), value: span_in(html, value), kind: FieldKind::Meta });
        }
        ParseEvent::StartTag(_, Some(text))
            if tag.kind == TagKind::Textarea && tag.is_not_displayed() && !text.is_empty() =>
        {
            let field = |name| Field { name: span_in(html, name), value: span_in(html, text), kind: FieldKind::Hidden };
            fields.extend(tag.get(Attribute::Name).map(field));
        }
        // The content of these is displayed or is CSS, so it holds no markup to search.
        ParseEvent::StartTag(_, Some(_))
            if matches!(tag.kind, TagKind::Textarea | TagKind::Xmp | TagKind::Plaintext | TagKind::Style) => {}
        ParseEvent::StartTag(_, Some(text)) | ParseEvent::Comment(text) => add_quoted(text, html, fields),
        _ => {}
    }
}

/// Adds the field of a last tag that is truncated.
pub(super) fn add_cut_field(parser: &PullParser<'_>, html: &str, fields: &mut Vec<Field>) {
    if parser.tokenizer.is_cut && matches!(parser.tokenizer.tag.kind, TagKind::Meta | TagKind::Input) {
        add_of_tag(&parser.tokenizer.tag, html, fields);
    }
}

/// Adds the fields of the markup that a comment or a script holds.
fn add_quoted(text: &str, html: &str, fields: &mut Vec<Field>) {
    let mut read_until = 0;
    let starts = memchr::memchr_iter(b'<', text.as_bytes()).filter(|&at| {
        let name = text.as_bytes().get(at + 1..at + 6);
        name.is_some_and(|name| name.eq_ignore_ascii_case(b"input") || name.eq_ignore_ascii_case(b"meta "))
    });
    for start in starts {
        if start < read_until {
            continue;
        }
        read_until = memchr(b'>', &text.as_bytes()[start..]).map_or(text.len(), |end| start + end + 1);
        let mut tokenizer = Tokenizer::new(&text[start..read_until]);
        tokenizer.next();
        // In a string, the quotes around a value are escaped.
        for value in &mut tokenizer.tag.values {
            if let Some(rest) = value.strip_prefix("\\\"") {
                *value = rest.split_once("\\\"").map_or(rest, |(inside, _)| inside);
            }
        }
        add_of_tag(&tokenizer.tag, html, fields);
    }
}

fn add_of_tag(tag: &Tag<'_>, html: &str, fields: &mut Vec<Field>) {
    let value = if tag.kind == TagKind::Meta { tag.get(Attribute::Content) } else { None };
    let Some(value) = value.or(tag.get(Attribute::Value)).filter(|value| !value.is_empty()) else { return };
    let field = |name: &str, kind| Field { name: span_in(html, name), value: span_in(html, value), kind };
    let named =
        |keys: &'static [Attribute], kind| keys.iter().filter_map(|&key| tag.get(key)).map(move |it| field(it, kind));
    if tag.kind == TagKind::Meta {
        fields.extend(named(&META_KEYS, FieldKind::Meta).chain(named(&[Attribute::Id], FieldKind::Meta)));
    } else if tag.has_word(Attribute::Type, "password") {
        fields.push(field("", FieldKind::Password));
    } else if tag.has_word(Attribute::Type, "hidden") || tag.is_not_displayed() {
        fields.extend(tag.get(Attribute::DataCsrf).map(|_| field("", FieldKind::Csrf)));
        fields.extend(named(&[Attribute::Name, Attribute::Id], FieldKind::Hidden));
    }
}

/// The attributes that give a meta tag a key.
pub(super) const META_KEYS: [Attribute; 4] =
    [Attribute::Name, Attribute::Property, Attribute::HttpEquiv, Attribute::Itemprop];
