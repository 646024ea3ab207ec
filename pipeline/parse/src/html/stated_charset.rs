//! The charset that a page names.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};

use super::elements::{RAW_TEXT, html_flags};
use super::tag::Attribute;
use super::tokens::{Token, Tokenizer};

/// The encoding with this label. A page whose tags read as ASCII is not UTF-16, whatever it says.
pub(crate) fn encoding_named(label: &str) -> Option<&'static Encoding> {
    let encoding = Encoding::for_label_no_replacement(label.as_bytes())?.output_encoding();
    Some(if encoding == X_USER_DEFINED { WINDOWS_1252 } else { encoding })
}

/// The name of a decoded page's encoding: the `given` one, the one that it states, or UTF-8.
pub(super) fn charset_name(given: Option<&str>, html: &str) -> &'static str {
    /// The standard wants the meta tag in the first 1,024 bytes.
    const WINDOW: usize = 8 << 10;
    let stated = || stated_charset(&html[..html.floor_char_boundary(WINDOW)]);
    given.and_then(encoding_named).or_else(stated).unwrap_or(UTF_8).name()
}

/// The first known encoding in the page's meta tags, or else in its XML declaration.
pub(crate) fn stated_charset(html: &str) -> Option<&'static Encoding> {
    let mut tokenizer = Tokenizer::new(html);
    while let Some(token) = tokenizer.next() {
        let tag = &tokenizer.tag;
        match token {
            Token::StartTag if tag.name == "meta" => {
                let is_header =
                    tag.get(Attribute::HttpEquiv).is_some_and(|name| name.eq_ignore_ascii_case("content-type"));
                let in_header =
                    || encoding_named(value_of("charset", &tag.get(Attribute::Content)?.to_ascii_lowercase())?);
                let found =
                    tag.get(Attribute::Charset).and_then(encoding_named).or_else(|| is_header.then(in_header)?);
                if found.is_some() {
                    return found;
                }
            }
            Token::StartTag if html_flags(tag.kind) & RAW_TEXT != 0 => _ = tokenizer.raw_text(),
            _ => {}
        }
    }
    encoding_named(value_of("encoding", html.strip_prefix("<?xml")?.split_once('>')?.0)?)
}

/// What follows `name=` in `text`, without quotes.
fn value_of<'a>(name: &str, text: &'a str) -> Option<&'a str> {
    let value = text.split_once(name)?.1.trim_start().strip_prefix('=')?;
    value.split(['"', '\'', ' ', ';']).find(|label| !label.is_empty())
}
