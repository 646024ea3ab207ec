//! Splits HTML into tags and text, by the standard's rules for where each begins and ends.
//!
//! Most of a page is scripts and attributes that no table needs. A general tokenizer decodes them all; this one skips
//! each with one vectorised search, and decodes a value only when it is asked for.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr3, memmem};

use super::source_text::{decode_text, lower_case};
use super::tag::{Attribute, Tag};
use super::tag_reader::{TagReader, ends_name};
use crate::tag_kind::TagKind;

/// Text between tags, as written.
#[derive(Clone, Copy)]
pub(super) struct TextRun<'a> {
    pub(super) raw: &'a str,
    /// Whether it is known to have no character reference and no NUL, and so needs no decoding.
    pub(super) is_plain: bool,
}

impl<'a> TextRun<'a> {
    #[inline]
    pub(super) fn decoded(self) -> Cow<'a, str> {
        if self.is_plain { self.raw.into() } else { decode_text(self.raw) }
    }
}

pub(super) enum Token<'a> {
    Text(TextRun<'a>),
    /// Its name and attributes are in [`Tokenizer::tag`], as are those of an end tag.
    StartTag,
    EndTag,
    /// The text between `<!--` and `-->`. A doctype or other declaration counts as an empty comment.
    Comment(&'a str),
    /// The text of `<![CDATA[...]]>`, in which there are no character references.
    Cdata(&'a str),
}

#[derive(Default)]
pub(super) struct Tokenizer<'a> {
    html: &'a str,
    /// The offset of the next byte to read.
    pub(super) at: usize,
    /// The last tag read.
    pub(super) tag: Tag<'a>,
    /// Whether CDATA sections are recognised, as in SVG and XHTML. In HTML, `<![CDATA[` starts a declaration that ends
    /// at the first `>`.
    pub(super) reads_cdata: bool,
    /// Whether the text ends inside a tag or a comment.
    pub(super) is_cut: bool,
    /// If `Some`, collects the offset of each unquoted attribute value.
    pub(super) unquoted_values: Option<Vec<usize>>,
}

impl<'a> Tokenizer<'a> {
    pub(super) fn new(html: &'a str) -> Self {
        Self { html, ..Self::default() }
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.html.as_bytes()[self.at..]
    }

    /// The next token. A tag or comment that the end of the input truncates is dropped.
    #[inline]
    pub(super) fn next(&mut self) -> Option<Token<'a>> {
        let had_more = self.at < self.html.len();
        let token = self.read_token();
        self.is_cut |= token.is_none() && had_more && !self.html.ends_with('>');
        token
    }

    #[inline]
    fn read_token(&mut self) -> Option<Token<'a>> {
        let (start, rest) = (self.at, self.rest());
        match rest {
            [] => None,
            [b'<', first, ..] if first.is_ascii_alphabetic() => self.read_tag(1).map(|()| Token::StartTag),
            [b'<', b'/', first, ..] if first.is_ascii_alphabetic() => self.read_tag(2).map(|()| Token::EndTag),
            [b'<', b'!', b'-', b'-', ..] => {
                self.at += comment_len(rest)?;
                Some(Token::Comment(self.html[start + 4..self.at].trim_end_matches(['-', '!', '>'])))
            }
            [b'<', b'!', b'[', ..] if self.reads_cdata && rest.starts_with(b"<![CDATA[") => {
                self.at += "<![CDATA[".len();
                Some(Token::Cdata(self.skip_past("]]>")))
            }
            [b'<', b'!' | b'?' | b'/', ..] => {
                self.at += memchr(b'>', rest)? + 1;
                Some(Token::Comment(""))
            }
            [first, after @ ..] => {
                let (plain, after_plain) = after.split_at(memchr3(b'<', b'&', 0, after).unwrap_or(after.len()));
                let is_plain = !matches!(first, b'&' | 0) && matches!(after_plain, [] | [b'<', ..]);
                let more = if is_plain { 0 } else { memchr(b'<', after_plain).unwrap_or(after_plain.len()) };
                self.at += 1 + plain.len() + more;
                Some(Token::Text(TextRun { raw: &self.html[start..self.at], is_plain }))
            }
        }
    }

    /// Advances past `end`, or to the end of the text. Returns the text before it.
    pub(super) fn skip_past(&mut self, end: &str) -> &'a str {
        let rest = &self.html[self.at..];
        let (before, after) = rest.split_once(end).unwrap_or((rest, ""));
        self.at = self.html.len() - after.len();
        before
    }

    fn read_tag(&mut self, opener: usize) -> Option<()> {
        let mut reader = TagReader::new(self.html, self.at + opener);
        let name = reader.read_name();
        // Most names are in lower case, and one that is found as written needs no check for that.
        (self.tag.kind, self.tag.name) = match TagKind::from_name(name) {
            Some(kind) => (kind, name.into()),
            None => {
                let name = lower_case(name);
                (TagKind::from_name(&name).unwrap_or_default(), name)
            }
        };
        self.tag.present = 0;
        let start = reader.at;
        while let Some((name, value)) =
            reader.next_attribute(|at| self.unquoted_values.iter_mut().for_each(|starts| starts.push(at)))
        {
            // The first of duplicates wins.
            if let Some(attribute) = Attribute::in_any_case(name).filter(|&it| self.tag.get(it).is_none()) {
                self.tag.present |= 1 << attribute as usize;
                self.tag.values[attribute as usize] = value;
            }
        }
        (self.at, self.tag.is_self_closing) = (reader.at, reader.is_self_closing);
        reader.is_at_end.then(|| self.tag.attribute_text = &self.html[start..self.at])
    }

    /// Reads the content of the element just opened as raw text, up to its end tag.
    pub(super) fn raw_text(&mut self) -> &'a str {
        let (start, rest, name) = (self.at, self.rest(), self.tag.name.as_bytes());
        let is_named = |text: &[u8]| {
            text.get(name.len()).is_some_and(|&byte| ends_name(byte)) && text[..name.len()].eq_ignore_ascii_case(name)
        };
        // In a script, `<!-- <script>` hides the next end tag, unless `-->` comes first.
        // `comment` is how far the open comment is known to reach.
        let (mut comment, mut is_nested) = (None, false);
        let mut end = rest.len();
        for at in memchr_iter(b'<', rest) {
            comment = comment.filter(|&from| memmem::find(&rest[from..at], b"-->").is_none()).map(|_| at);
            let is_in_comment = comment.is_some();
            match &rest[at + 1..] {
                _ if self.tag.kind == TagKind::Plaintext => break,
                [b'/', after @ ..] if is_named(after) => {
                    if !(is_in_comment && is_nested) {
                        end = at;
                        break;
                    }
                    is_nested = false;
                }
                [b'!', b'-', b'-', ..] if self.tag.kind == TagKind::Script && !is_in_comment => {
                    (comment, is_nested) = (Some(at + 2), false);
                }
                after if is_in_comment && is_named(after) => is_nested = true,
                _ => {}
            }
        }
        self.at += end;
        &self.html[start..self.at]
    }
}

/// The length of the comment that `text` starts with, if it ends.
fn comment_len(text: &[u8]) -> Option<usize> {
    // `<!-->` is a whole comment, so the closing dashes may be the opening ones.
    let is_end = |&at: &usize| text[..at].ends_with(b"--") || (at >= 7 && text[..at].ends_with(b"--!"));
    memchr_iter(b'>', text).find(is_end).map(|at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tags as `<name>` and `</name>`, and text as it is. Scripts and titles are read as raw text.
    fn tokens(html: &str) -> Vec<String> {
        let mut tokenizer = Tokenizer::new(html);
        let mut found = Vec::new();
        while let Some(token) = tokenizer.next() {
            match token {
                Token::Text(TextRun { raw: text, .. }) | Token::Cdata(text) => found.push(text.to_owned()),
                Token::Comment(_) => {}
                Token::EndTag => found.push(format!("</{}>", tokenizer.tag.name)),
                Token::StartTag => {
                    found.push(format!("<{}>", tokenizer.tag.name));
                    if matches!(&*tokenizer.tag.name, "script" | "title") {
                        found.push(tokenizer.raw_text().to_owned());
                    }
                }
            }
        }
        found
    }

    fn last_tag(html: &str) -> Tag<'_> {
        let mut tokenizer = Tokenizer::new(html);
        while tokenizer.next().is_some() {}
        tokenizer.tag
    }

    #[test]
    fn tag_names_are_put_in_lower_case_and_text_is_kept_as_written() {
        assert_eq!(tokens("<P>Thé &amp; <b\n>milk</B ></p>"), ["<p>", "Thé &amp; ", "<b>", "milk", "</b>", "</p>"]);
    }

    #[test]
    fn an_angle_bracket_that_starts_no_tag_is_text() {
        assert_eq!(tokens("1 < 2 <3 <é <"), ["1 ", "< 2 ", "<3 ", "<é ", "<"]);
    }

    #[test]
    fn only_text_that_needs_no_decoding_is_plain() {
        for (html, raw) in
            [("a b<p>&amp;", "a b"), ("&lt;<p>", "&lt;"), ("a&lt;b<p>", "a&lt;b"), ("\0", "\0"), ("a\0", "a\0")]
        {
            let Some(Token::Text(text)) = Tokenizer::new(html).next() else { panic!("{html}") };
            assert_eq!((text.raw, text.is_plain), (raw, decode_text(raw) == raw));
        }
    }

    #[test]
    fn a_tag_has_the_kind_of_its_name_in_any_case() {
        for (html, kind, name) in
            [("<tD>", TagKind::Td, "td"), ("<td/>", TagKind::Td, "td"), ("<X-y>", TagKind::Other, "x-y")]
        {
            let tag = last_tag(html);
            assert_eq!((tag.kind, &*tag.name), (kind, name));
        }
    }

    #[test]
    fn comments_and_declarations_are_skipped() {
        let skipped =
            ["<!-- <a> -->", "<!-->", "<!--->", "<!-- x --!>", "<!--!> -->", "<!DOCTYPE html>", "<?xml?>", "</>"];
        for skipped in skipped {
            assert_eq!(tokens(&format!("a{skipped}b")), ["a", "b"], "{skipped}");
        }
    }

    #[test]
    fn an_attribute_may_be_quoted_in_any_way() {
        for (html, href) in [
            (r#"<a href="x > y">"#, "x > y"),
            (r#"<a href='say "x"'>"#, r#"say "x""#),
            ("<a HREF = /x/y id=z>", "/x/y"),
            ("<a href=x/>", "x/"),
            (r#"<a title="href=no"href="x">"#, "x"),
            ("<a href=first href=second>", "first"),
            ("<a href>", ""),
        ] {
            assert_eq!(last_tag(html).get(Attribute::Href), Some(href), "{html}");
        }
    }

    #[test]
    fn any_attribute_can_be_read_and_the_first_duplicate_wins() {
        let tag = last_tag("<td COLSPAN=2 data-a=' x &amp; y>' / colspan=3 nowrap id=\"z\"data-A=no>");
        let listed: Vec<_> = tag.attributes().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(listed, ["colspan=2", "data-a= x & y>", "nowrap=", "id=z"]);
        let values = ["colSpan", "data-a", "nowrap", "id", "data"].map(|name| tag.attribute(name));
        assert_eq!(values.each_ref().map(Option::as_deref), [Some("2"), Some(" x & y>"), Some(""), Some("z"), None]);
        assert_eq!(last_tag("<p a=b><p>").attributes().count(), 0);
    }

    #[test]
    fn a_tag_keeps_nothing_of_the_one_before() {
        assert!(last_tag("<path role=img />").is_self_closing);
        let tag = last_tag("<path role=img /><a / id=x>");
        assert_eq!((tag.is_self_closing, tag.get(Attribute::Role)), (false, None));
    }

    #[test]
    fn a_reference_without_its_semicolon_is_decoded_in_text_but_not_in_a_query() {
        let href = last_tag("<a href=' ?a&amp;b&copy=1 '>").text(Attribute::Href);
        assert_eq!(href.as_deref(), Some("?a&b&copy=1"));
        assert_eq!(decode_text("a&amp;b&copy=1\0"), "a&b©=1\u{fffd}");
    }

    #[test]
    fn raw_text_ends_only_at_its_own_end_tag() {
        assert_eq!(tokens("<title><b></titles></TITLE >x"), ["<title>", "<b></titles>", "</title>", "x"]);
        assert_eq!(tokens("<script>never <a> closed"), ["<script>", "never <a> closed"]);
    }

    #[test]
    fn a_script_tag_in_a_comment_in_a_script_hides_one_end_tag() {
        let long = format!("<!-- {} <script></script> <a href=x> -->", "x < y; ".repeat(9999));
        for script in ["<!-- <script></script> -->", "<!-- <script></script>", "<!-- <script> -->", "<!-- x", &long] {
            assert_eq!(tokens(&format!("<script>{script}</script>x")), ["<script>", script, "</script>", "x"]);
        }
    }

    #[test]
    fn a_tag_or_comment_that_is_cut_anywhere_is_dropped() {
        for whole in ["<a href=\"é\" id = y hidden/>", "</a >", "<!-- <a> -->"] {
            for end in (2..whole.len()).filter(|&end| whole.is_char_boundary(end)) {
                assert_eq!(tokens(&format!("x{}", &whole[..end])), ["x"], "{}", &whole[..end]);
            }
        }
    }
}
