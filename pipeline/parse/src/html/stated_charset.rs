//! The charset that a page names.

use super::elements::{RAW_TEXT, html_traits};
use super::tokens::{Attribute, Token, Tokenizer};

/// The first label that is `known`, of those in the page's meta tags, or else in its XML declaration.
pub(crate) fn stated_charset<T>(html: &str, known: impl Fn(&str) -> Option<T>) -> Option<T> {
    let mut tokenizer = Tokenizer::new(html);
    while let Some(token) = tokenizer.next() {
        let tag = &tokenizer.tag;
        match token {
            Token::StartTag if tag.name == "meta" => {
                let is_header =
                    tag.get(Attribute::HttpEquiv).is_some_and(|name| name.eq_ignore_ascii_case("content-type"));
                let in_header = || known(value_of("charset", &tag.get(Attribute::Content)?.to_ascii_lowercase())?);
                let found = tag.get(Attribute::Charset).and_then(&known).or_else(|| is_header.then(in_header)?);
                if found.is_some() {
                    return found;
                }
            }
            Token::StartTag if html_traits(&tag.name) & RAW_TEXT != 0 => _ = tokenizer.raw_text(),
            _ => {}
        }
    }
    known(value_of("encoding", html.strip_prefix("<?xml")?.split_once('>')?.0)?)
}

/// What follows `name=` in `text`, without quotes.
fn value_of<'a>(name: &str, text: &'a str) -> Option<&'a str> {
    let value = text.split_once(name)?.1.trim_start().strip_prefix('=')?;
    value.split(['"', '\'', ' ', ';']).find(|label| !label.is_empty())
}
