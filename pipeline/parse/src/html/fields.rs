//! The named values that a page carries and does not show, among which its tokens are.

use std::borrow::Cow;
use std::ops::Range;

use super::tokens::{Attribute, Tag, decode_attribute};

/// A meta tag or a hidden input, wherever in the page it is: in a template too.
#[derive(Clone, Debug, PartialEq)]
pub struct Field<'a> {
    /// The tag's key, or the input's name.
    pub name: &'a str,
    /// Whether it is an input.
    pub is_input: bool,
    /// Where its value is written in the page.
    pub value: Range<usize>,
}

impl Field<'_> {
    /// The value, given the page's text.
    pub fn decoded<'t>(&self, html: &'t str) -> Cow<'t, str> {
        decode_attribute(html[self.value.clone()].trim())
    }
}

/// Adds the fields of a `<meta>` or an `<input>` that stands in `html`.
pub(super) fn add_fields<'a>(tag: &Tag<'a>, html: &'a str, fields: &mut Vec<Field<'a>>) {
    let is_input = tag.name == "input";
    let value = tag.get(if is_input { Attribute::Value } else { Attribute::Content });
    let Some(value) = value.filter(|value| !value.is_empty()) else { return };
    let start = value.as_ptr().addr() - html.as_ptr().addr();
    let field = |name: &'a str| Field { name: name.trim(), is_input, value: start..start + value.len() };
    if !is_input {
        fields.extend(META_KEYS.into_iter().filter_map(|key| tag.get(key)).map(field));
    } else if tag.has_word(Attribute::Type, "hidden") {
        let marked = tag.get(Attribute::DataCsrf).map(|_| "csrf");
        fields.extend(marked.or(tag.get(Attribute::Name)).or(tag.get(Attribute::Id)).map(field));
    }
}

/// The attributes that give a meta tag a key.
pub(super) const META_KEYS: [Attribute; 4] =
    [Attribute::Name, Attribute::Property, Attribute::HttpEquiv, Attribute::Itemprop];
