//! Pieces of the HTML's source: decoding them, and finding their offsets.

use std::borrow::Cow;
use std::ops::Range;

use htmlize::Context;
use memchr::memchr;

/// Decodes the character references in text between tags.
pub fn decode_text(text: &str) -> Cow<'_, str> {
    decode(text, Context::General)
}

pub(super) fn decode_attribute(value: &str) -> Cow<'_, str> {
    decode(value, Context::Attribute)
}

#[inline]
fn decode(text: &str, context: Context) -> Cow<'_, str> {
    if memchr::memchr2(b'&', 0, text.as_bytes()).is_none() {
        return Cow::Borrowed(text);
    }
    replace_nul(htmlize::unescape_in(text, context))
}

#[inline]
pub(super) fn replace_nul(text: Cow<'_, str>) -> Cow<'_, str> {
    if memchr(0, text.as_bytes()).is_some() { text.replace('\0', "\u{fffd}").into() } else { text }
}

#[inline]
pub(super) fn lower_case(name: &str) -> Cow<'_, str> {
    if has_capital(name) { name.to_ascii_lowercase().into() } else { name.into() }
}

#[inline]
pub(super) fn has_capital(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// The byte range of `part` in `html`. `part` must be a slice of `html`, or empty.
#[inline]
pub fn span_in(html: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr().checked_sub(html.as_ptr().addr()).filter(|&start| start <= html.len());
    start.map_or(0..0, |start| start..start + part.len())
}
