//! Splits HTML into tags and text, by the standard's rules for where each begins and ends.
//!
//! Most of a page is scripts and attributes that no table needs. A general tokenizer decodes them all; this one skips
//! each with one vectorised search, and decodes a value only when it is asked for.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;
use htmlize::Context;
use memchr::{memchr, memchr_iter, memmem};

use crate::named_enum::named_enum;
use crate::space::collapse_to_string;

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

const COMMON_ATTRIBUTES: usize = Attribute::XlinkHref as usize + 1;
const _: () = assert!(COMMON_ATTRIBUTES <= u32::BITS as usize, "`Tag::present` has one bit for each");

/// A tag, with its name and attributes.
#[derive(Default)]
pub struct Tag<'a> {
    /// In lower case.
    pub name: Cow<'a, str>,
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

    /// Makes this the tag that has its name at `name` in `html`, and ends at `end`.
    #[inline]
    pub(super) fn set_source(&mut self, html: &'a str, name: &Range<usize>, end: usize) {
        (self.name, self.attribute_text) = (lower_case(&html[name.clone()]), &html[name.end..end]);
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
        Some(collapse_to_string(&self.text(Attribute::Rel)?.to_ascii_lowercase())).filter(|rel| !rel.is_empty())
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
        let mut tokenizer = Tokenizer::new(self.source);
        std::iter::from_fn(move || tokenizer.skip_to_attribute()?.then(|| tokenizer.read_attribute())?)
    }
}

/// Decodes the character references in text between tags.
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
    replace_nul(htmlize::unescape_in(text, context))
}

pub(super) fn replace_nul(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text }
}

#[inline]
fn lower_case(name: &str) -> Cow<'_, str> {
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) { name.to_ascii_lowercase().into() } else { name.into() }
}

/// The byte range of `part` in `html`. `part` must be a slice of `html`, or empty.
#[inline]
pub fn span_in(html: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr().checked_sub(html.as_ptr().addr()).filter(|&start| start <= html.len());
    start.map_or(0..0, |start| start..start + part.len())
}

pub(super) enum Token<'a> {
    /// Text, with its character references not yet decoded.
    Text(&'a str),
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

fn ends_name(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b'/' | b'>')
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
            [_, after @ ..] => {
                self.at += 1 + memchr(b'<', after).unwrap_or(after.len());
                Some(Token::Text(&self.html[start..self.at]))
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

    /// Advances past `skip` bytes, then to the first that `is_end`. Returns the text passed over.
    #[inline]
    fn take_until(&mut self, skip: usize, is_end: impl Fn(u8) -> bool) -> &'a str {
        let (start, rest) = (self.at, self.rest());
        self.at += rest[skip..].iter().position(|&byte| is_end(byte)).map_or(rest.len(), |len| skip + len);
        &self.html[start..self.at]
    }

    /// Advances to the next byte that is not white space, and returns it without consuming it.
    #[inline]
    fn skip_space_and_peek(&mut self) -> Option<u8> {
        self.at += self.rest().iter().position(|byte| !byte.is_ascii_whitespace())?;
        self.rest().first().copied()
    }

    fn read_tag(&mut self, opener: usize) -> Option<()> {
        self.at += opener;
        self.tag.name = lower_case(self.take_until(1, ends_name));
        (self.tag.present, self.tag.is_self_closing) = (0, false);
        let start = self.at;
        while self.skip_to_attribute()? {
            let (name, value) = self.read_attribute()?;
            // The first of duplicates wins.
            if let Some(attribute) = Attribute::from_name(&lower_case(name)).filter(|&it| self.tag.get(it).is_none()) {
                self.tag.present |= 1 << attribute as usize;
                self.tag.values[attribute as usize] = value;
            }
        }
        self.tag.attribute_text = &self.html[start..self.at];
        Some(())
    }

    /// Advances to the tag's next attribute and returns true, or past its `>` and returns false.
    #[inline(always)]
    fn skip_to_attribute(&mut self) -> Option<bool> {
        loop {
            match self.skip_space_and_peek()? {
                b'>' => {
                    self.at += 1;
                    return Some(false);
                }
                b'/' => {
                    self.at += 1;
                    self.tag.is_self_closing = self.rest().starts_with(b">");
                }
                _ => return Some(true),
            }
        }
    }

    /// The name and the value, as written.
    #[inline(always)]
    fn read_attribute(&mut self) -> Option<(&'a str, &'a str)> {
        let name = self.take_until(1, |byte| ends_name(byte) || byte == b'=');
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
        Some((name, value))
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
