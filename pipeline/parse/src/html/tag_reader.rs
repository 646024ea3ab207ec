//! Reads the inside of one tag: its name, then its attributes.

use memchr::memchr;

use crate::byte_set;

#[inline]
pub(super) fn ends_name(byte: u8) -> bool {
    static ENDS: [bool; 256] = byte_set(b" \t\n\x0c\r/>");
    ENDS[usize::from(byte)]
}

#[inline]
fn ends_attribute_name(byte: u8) -> bool {
    static ENDS: [bool; 256] = byte_set(b" \t\n\x0c\r/>=");
    ENDS[usize::from(byte)]
}

/// Separate from the tokenizer, so that it is small enough to stay in registers.
pub(super) struct TagReader<'a> {
    html: &'a str,
    /// The offset of the next byte to read.
    pub(super) at: usize,
    /// Whether the tag's `>` has been read.
    pub(super) is_at_end: bool,
    pub(super) is_self_closing: bool,
}

impl<'a> TagReader<'a> {
    #[inline]
    pub(super) fn new(html: &'a str, at: usize) -> Self {
        Self { html, at, is_at_end: false, is_self_closing: false }
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.html.as_bytes()[self.at..]
    }

    /// The tag's name, as written.
    #[inline(always)]
    pub(super) fn read_name(&mut self) -> &'a str {
        self.take_until(1, ends_name)
    }

    /// Advances past `skip` bytes, then to the first that `is_end`. Returns the text passed over.
    #[inline(always)]
    fn take_until(&mut self, skip: usize, is_end: impl Fn(u8) -> bool) -> &'a str {
        let (start, rest) = (self.at, self.rest());
        self.at += rest[skip..].iter().position(|&byte| is_end(byte)).map_or(rest.len(), |len| skip + len);
        &self.html[start..self.at]
    }

    /// Advances to the next byte that is not white space, and returns it without consuming it.
    #[inline(always)]
    fn skip_space_and_peek(&mut self) -> Option<u8> {
        self.at += self.rest().iter().position(|byte| !byte.is_ascii_whitespace())?;
        self.rest().first().copied()
    }

    /// Advances to the tag's next attribute. If there is none, advances past its `>` and returns `None`.
    #[inline(always)]
    fn skip_to_attribute(&mut self) -> Option<()> {
        loop {
            match self.skip_space_and_peek()? {
                b'>' => {
                    (self.at, self.is_at_end) = (self.at + 1, true);
                    return None;
                }
                b'/' => {
                    self.at += 1;
                    self.is_self_closing = self.rest().starts_with(b">");
                }
                _ => return Some(()),
            }
        }
    }

    /// A name and its value, as written. `None` at the end of the tag or of the text. `on_unquoted` is called with the
    /// offset of a value that has no quotes.
    #[inline(always)]
    pub(super) fn next_attribute(&mut self, on_unquoted: impl FnOnce(usize)) -> Option<(&'a str, &'a str)> {
        self.skip_to_attribute()?;
        let name = self.take_until(1, ends_attribute_name);
        // Nearly every attribute is written in this way.
        if self.rest().starts_with(b"=\"") {
            self.at += 1;
            return Some((name, self.read_quoted(b'"')));
        }
        let mut value = "";
        let after_name = self.skip_space_and_peek()?;
        if after_name == b'=' {
            self.at += 1;
            value = match self.skip_space_and_peek()? {
                quote @ (b'"' | b'\'') => self.read_quoted(quote),
                _ => {
                    on_unquoted(self.at);
                    self.take_until(0, |byte| byte.is_ascii_whitespace() || byte == b'>')
                }
            };
        }
        Some((name, value))
    }

    /// Advances from an opening quote past the closing one, or to the end of the text. Returns the text between them.
    #[inline(always)]
    fn read_quoted(&mut self, quote: u8) -> &'a str {
        let rest = &self.html[self.at + 1..];
        let value = &rest[..memchr(quote, rest.as_bytes()).unwrap_or(rest.len())];
        self.at = self.html.len().min(self.at + value.len() + 2);
        value
    }
}
