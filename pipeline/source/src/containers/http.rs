//! HTTP responses as crawlers record them.

use std::borrow::Cow;

use pagelake_parse::{Envelope, Exchange, Markup, has_html};

use super::body::{decompress, join_chunks};
use super::halt::Step;
use super::headers::{Headers, charset_of, markup_of};
use super::unpacker::Unpacker;
use crate::{Body, Record};

/// The head of a response.
#[derive(Default)]
pub(super) struct Response {
    pub(super) exchange: Exchange,
    /// Whether it is a success whose body is, or may be, HTML.
    may_be_page: bool,
    content_type: Option<String>,
    codings: String,
    body_start: usize,
    /// Its `Content-Length`, unless that may be the length of another form of the body than the stored one.
    length: Option<usize>,
}

/// A 206 is only a part of a page.
pub(super) fn is_success(status: u16) -> bool {
    (200..300).contains(&status) && status != 206
}

/// The method of the HTTP request that `block` starts with.
pub(super) fn method_of(block: &[u8]) -> Option<&str> {
    let line = block.split(|&byte| byte == b'\n').next()?;
    memchr::memmem::find(line, b" HTTP/")?;
    std::str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()
}

impl Response {
    /// The response in a record's content. If that is a body without an HTTP head, `record_type` is its media type.
    pub(super) fn read(block: &[u8], record_type: Option<&str>) -> Self {
        if block.starts_with(b"HTTP/") { Self::with_head(block) } else { Self::without_head(record_type) }
    }

    fn with_head(block: &[u8]) -> Self {
        let (mut exchange, mut body_start) = (Exchange::default(), 0);
        let headers = loop {
            // Browser-based crawlers record newer protocols in the old syntax.
            let line = block[body_start..].split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
            let status = line.split(u8::is_ascii_whitespace).nth(1).and_then(|it| std::str::from_utf8(it).ok());
            exchange.set_status(status.and_then(|status| status.parse().ok()).unwrap_or_default());
            let (headers, length) = Headers::parse(&block[body_start + line.len()..]);
            body_start += line.len() + length;
            // The real response follows one such as "103 Early Hints".
            if !(matches!(exchange.status, Some(..200)) && block[body_start..].starts_with(b"HTTP/")) {
                break headers;
            }
        };
        exchange.set_headers(headers.iter());
        let content_type = headers.get("content-type").filter(|content_type| !content_type.is_empty());
        let may_be_page =
            exchange.status.is_some_and(is_success) && content_type.is_none_or(|it| markup_of(it).is_some());
        let codings: Vec<&str> = headers.all("content-encoding").chain(headers.all("transfer-encoding")).collect();
        let codings = codings.join(",").to_ascii_lowercase();
        let content_type = content_type.map(str::to_owned);
        let length =
            headers.get("content-length").and_then(|length| length.parse().ok()).filter(|_| codings.is_empty());
        Self { exchange, may_be_page, content_type, codings, body_start, length }
    }

    /// A body that was stored without headers.
    pub(super) fn without_head(content_type: Option<&str>) -> Self {
        let mut exchange = Exchange::default();
        exchange.set_content_type(content_type.unwrap_or_default());
        // This is the type of a record that should have had a head.
        exchange.media_type.take_if(|media_type| media_type == "application/http");
        let may_be_page = content_type.and_then(markup_of).is_some();
        Self { exchange, may_be_page, content_type: content_type.map(str::to_owned), ..Self::default() }
    }

    pub(super) fn may_be_page(&self) -> bool {
        self.may_be_page && self.exchange.revisit.is_none()
    }

    /// Hands over the page in `block`, or else the fetch alone. `envelope` is what its record says.
    pub(super) fn emit(self, unpacker: &mut Unpacker, block: &[u8], envelope: Envelope) -> Step {
        let body = &block[self.body_start..];
        let page = if !self.may_be_page() {
            Err(Body::NoPage)
        } else if !self.exchange.is_get() {
            Err(if body.is_empty() { Body::NoPage } else { Body::FormReply })
        } else if block.len() > unpacker.limits.page_bytes {
            Err(Body::Fault(unpacker.limits.page_too_large()))
        } else {
            self.decode(body, unpacker)
        };
        let envelope = Envelope { exchange: Some(self.exchange.into()), ..envelope };
        let (bytes, is_cut) = match page {
            Ok(page) => page,
            Err(body) => return unpacker.emit(Record::Fetch(envelope, body)),
        };
        let content_type = self.content_type.as_deref();
        let markup = content_type.and_then(markup_of).or(Some(Markup::Html));
        let (charset, is_cut) = (content_type.and_then(charset_of), is_cut || envelope.is_cut);
        unpacker.emit(Record::dump(&bytes, Envelope { markup, charset, is_cut, ..envelope }))
    }

    /// The HTML in a body, and whether its end is missing.
    fn decode<'b>(&self, body: &'b [u8], unpacker: &Unpacker) -> Result<(Cow<'b, [u8]>, bool), Body> {
        let (body, is_short) = match self.codings.contains("chunked").then(|| join_chunks(body)).flatten() {
            Some((joined, is_short)) => (Cow::Owned(joined), is_short),
            None => (Cow::Borrowed(body), self.length.is_some_and(|length| body.len() < length)),
        };
        let (bytes, is_cut) = decompress(body, &self.codings, unpacker.limits).map_err(Body::Fault)?;
        if bytes.trim_ascii().is_empty() || (self.content_type.is_none() && !has_html(&bytes)) {
            return Err(Body::NoPage);
        }
        Ok((bytes, is_cut || is_short))
    }
}
