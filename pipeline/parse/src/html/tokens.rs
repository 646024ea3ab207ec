//! Splits HTML into tags and text, by the standard's rules for where each begins and ends.
//!
//! Most of a page is scripts and attributes that no table has. A general tokenizer decodes them
//! all; this one jumps over each with one vectorised search, and decodes only what is kept.

use std::borrow::Cow;

use htmlize::Context;
use memchr::{memchr, memchr_iter, memmem};

/// The attributes that are kept.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each is named after the attribute that it stands for")]
pub enum Attribute {
    Alt,
    AriaCurrent,
    AriaSelected,
    Charset,
    Class,
    Content,
    DataCsrf,
    DataTestid,
    Datetime,
    Hidden,
    Href,
    HttpEquiv,
    Id,
    Itemprop,
    Lang,
    Name,
    Open,
    Popover,
    Property,
    Pubdate,
    Rel,
    Role,
    ShadowRootMode,
    Src,
    Style,
    Title,
    Type,
    Value,
    XmlLang,
    XlinkHref,
}

impl Attribute {
    const COUNT: usize = Self::XlinkHref as usize + 1;

    #[inline]
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "alt" => Self::Alt,
            "aria-current" => Self::AriaCurrent,
            "aria-selected" => Self::AriaSelected,
            "charset" => Self::Charset,
            "class" => Self::Class,
            "content" => Self::Content,
            "data-csrf" => Self::DataCsrf,
            "data-testid" => Self::DataTestid,
            "datetime" => Self::Datetime,
            "hidden" => Self::Hidden,
            "href" => Self::Href,
            "http-equiv" => Self::HttpEquiv,
            "id" => Self::Id,
            "itemprop" => Self::Itemprop,
            "lang" => Self::Lang,
            "name" => Self::Name,
            "open" => Self::Open,
            "popover" => Self::Popover,
            "property" => Self::Property,
            "pubdate" => Self::Pubdate,
            "rel" => Self::Rel,
            "role" => Self::Role,
            "shadowrootmode" => Self::ShadowRootMode,
            "src" => Self::Src,
            "style" => Self::Style,
            "title" => Self::Title,
            "type" => Self::Type,
            "value" => Self::Value,
            "xml:lang" => Self::XmlLang,
            "xlink:href" => Self::XlinkHref,
            _ => return None,
        })
    }
}

/// The tag that was read last.
#[derive(Default)]
pub struct Tag<'a> {
    /// In lower case.
    pub name: Cow<'a, str>,
    pub(super) is_self_closing: bool,
    /// One bit for each attribute that the tag has.
    pub(super) present: u32,
    pub(super) values: [&'a str; Attribute::COUNT],
}

impl<'a> Tag<'a> {
    /// An attribute's value as written.
    #[inline]
    pub fn get(&self, attribute: Attribute) -> Option<&'a str> {
        (self.present >> attribute as usize & 1 == 1).then(|| self.values[attribute as usize])
    }

    /// An attribute's value, decoded and trimmed.
    pub fn text(&self, attribute: Attribute) -> Option<Cow<'a, str>> {
        self.get(attribute).map(|value| decode_attribute(value.trim()))
    }

    /// Whether an attribute that is a list of words has this one, whatever its case.
    pub fn has_word(&self, attribute: Attribute, wanted: &str) -> bool {
        self.get(attribute)
            .is_some_and(|words| words.split_ascii_whitespace().any(|word| word.eq_ignore_ascii_case(wanted)))
    }
}

/// Text between tags, decoded.
pub fn decode_text(text: &str) -> Cow<'_, str> {
    decode(text, Context::General)
}

pub(super) fn decode_attribute(value: &str) -> Cow<'_, str> {
    decode(value, Context::Attribute)
}

fn decode(text: &str, context: Context) -> Cow<'_, str> {
    if memchr::memchr2(b'&', 0, text.as_bytes()).is_none() {
        return Cow::Borrowed(text);
    }
    let decoded = htmlize::unescape_in(text, context);
    if decoded.contains('\0') { decoded.replace('\0', "\u{fffd}").into() } else { decoded }
}

pub(super) enum Token<'a> {
    /// Text, with its character references not yet decoded.
    Text(&'a str),
    /// Its name and attributes are in [`Tokenizer::tag`], as are those of an end tag.
    StartTag,
    EndTag,
    /// What stands between `<!--` and `-->`.
    Comment(&'a str),
    /// The text of `<![CDATA[...]]>`, in which there are no character references.
    Cdata(&'a str),
}

pub(super) struct Tokenizer<'a> {
    html: &'a str,
    at: usize,
    pub(super) tag: Tag<'a>,
    /// Set in SVG and XHTML. In HTML, `<![CDATA[` starts a declaration that the first `>` ends.
    pub(super) reads_cdata: bool,
    /// Whether the text ends inside a tag or a comment.
    pub(super) is_cut: bool,
    /// If they are asked for: where the attributes' values that have no quotes start.
    pub(super) unquoted_values: Option<Vec<usize>>,
    /// The most attributes that any tag has had.
    pub(super) most_attributes: usize,
    /// Those of all `<html>` and `<body>` tags, which a browser gathers on two elements.
    root_attributes: usize,
}

fn ends_name(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b'/' | b'>')
}

impl<'a> Tokenizer<'a> {
    pub(super) fn new(html: &'a str) -> Self {
        Self {
            html,
            at: 0,
            tag: Tag::default(),
            reads_cdata: false,
            is_cut: false,
            unquoted_values: None,
            most_attributes: 0,
            root_attributes: 0,
        }
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.html.as_bytes()[self.at..]
    }

    /// The next token. Declarations are passed over, and so is a tag that is cut off.
    #[inline]
    pub(super) fn next(&mut self) -> Option<Token<'a>> {
        let had_more = self.at < self.html.len();
        let token = self.read_token();
        self.is_cut |= token.is_none() && had_more && !self.html.ends_with('>');
        token
    }

    #[inline]
    fn read_token(&mut self) -> Option<Token<'a>> {
        loop {
            let rest = self.rest();
            self.at += match rest {
                [] => return None,
                [b'<', first, ..] if first.is_ascii_alphabetic() => return self.read_tag(1).map(|()| Token::StartTag),
                [b'<', b'/', first, ..] if first.is_ascii_alphabetic() => {
                    return self.read_tag(2).map(|()| Token::EndTag);
                }
                [b'<', b'!', b'-', b'-', ..] => {
                    let comment = &self.html[self.at..self.at + comment_len(rest)?];
                    self.at += comment.len();
                    return Some(Token::Comment(comment[4..].trim_end_matches(['-', '!', '>'])));
                }
                [b'<', b'!', b'[', ..] if self.reads_cdata && rest.starts_with(b"<![CDATA[") => {
                    self.at += "<![CDATA[".len();
                    return Some(Token::Cdata(self.skip_past("]]>")));
                }
                [b'<', b'!' | b'?' | b'/', ..] => memchr(b'>', rest)? + 1,
                [_, after @ ..] => {
                    let start = self.at;
                    self.at += 1 + memchr(b'<', after).unwrap_or(after.len());
                    return Some(Token::Text(&self.html[start..self.at]));
                }
            };
        }
    }

    /// Advances past `end`, or to the end of the text. Returns the text before it.
    pub(super) fn skip_past(&mut self, end: &str) -> &'a str {
        let rest = &self.html[self.at..];
        let (before, after) = rest.split_once(end).unwrap_or((rest, ""));
        self.at = self.html.len() - after.len();
        before
    }

    /// Advances past `skip` bytes, then to the first that `is_end`. Returns the text passed over.
    #[inline]
    fn take_until(&mut self, skip: usize, is_end: impl Fn(u8) -> bool) -> &'a str {
        let (start, rest) = (self.at, self.rest());
        self.at += rest[skip..].iter().position(|&byte| is_end(byte)).map_or(rest.len(), |len| skip + len);
        &self.html[start..self.at]
    }

    #[inline]
    fn read_name(&mut self, is_end: impl Fn(u8) -> bool) -> Cow<'a, str> {
        let name = self.take_until(1, is_end);
        if name.bytes().any(|byte| byte.is_ascii_uppercase()) { name.to_ascii_lowercase().into() } else { name.into() }
    }

    /// Advances to the next byte that is not white space, and returns it without consuming it.
    #[inline]
    fn skip_space_and_peek(&mut self) -> Option<u8> {
        self.at += self.rest().iter().position(|byte| !byte.is_ascii_whitespace())?;
        self.rest().first().copied()
    }

    fn read_tag(&mut self, opener: usize) -> Option<()> {
        self.at += opener;
        self.tag.name = self.read_name(ends_name);
        (self.tag.present, self.tag.is_self_closing) = (0, false);
        let mut attributes = 0;
        loop {
            match self.skip_space_and_peek()? {
                b'>' => {
                    self.at += 1;
                    if attributes > 0 && matches!(&*self.tag.name, "html" | "body") {
                        self.root_attributes += attributes;
                        self.most_attributes = self.most_attributes.max(self.root_attributes);
                    }
                    return Some(());
                }
                b'/' => {
                    self.at += 1;
                    self.tag.is_self_closing = self.rest().starts_with(b">");
                }
                _ => {
                    attributes += 1;
                    self.most_attributes = self.most_attributes.max(attributes);
                    self.read_attribute()?;
                }
            }
        }
    }

    #[inline]
    fn read_attribute(&mut self) -> Option<()> {
        let attribute = Attribute::named(&self.read_name(|byte| ends_name(byte) || byte == b'='));
        let mut value = "";
        let after_name = self.skip_space_and_peek()?;
        if after_name == b'=' {
            self.at += 1;
            value = match self.skip_space_and_peek()? {
                quote @ (b'"' | b'\'') => {
                    let start = self.at + 1;
                    let len = memchr(quote, &self.html.as_bytes()[start..]);
                    self.at = len.map_or(self.html.len(), |len| start + len + 1);
                    &self.html[start..len.map_or(self.html.len(), |len| start + len)]
                }
                _ => {
                    self.unquoted_values.iter_mut().for_each(|starts| starts.push(self.at));
                    self.take_until(0, |byte| byte.is_ascii_whitespace() || byte == b'>')
                }
            };
        }
        // Of two attributes with one name, the first counts.
        if let Some(attribute) = attribute.filter(|&attribute| self.tag.get(attribute).is_none()) {
            self.tag.present |= 1 << attribute as usize;
            self.tag.values[attribute as usize] = value;
        }
        Some(())
    }

    /// The content of the element that has just started, read as one that holds no tags.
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
                _ if name == b"plaintext" => break,
                [b'/', after @ ..] if is_named(after) => {
                    if !(is_in_comment && is_nested) {
                        end = at;
                        break;
                    }
                    is_nested = false;
                }
                [b'!', b'-', b'-', ..] if name == b"script" && !is_in_comment => {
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
                Token::Text(text) | Token::Cdata(text) => found.push(text.to_owned()),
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
