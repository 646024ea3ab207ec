//! HTTP responses as crawlers record them.

use std::borrow::Cow;

use pagelake_parse::{Envelope, Markup, has_html};

use super::body::{decompress, join_chunks};
use super::halt::Step;
use super::headers::{Headers, charset_of, markup_of};
use super::unpacker::Unpacker;
use crate::Record;

/// A successful response that is, or may be, HTML.
pub(super) struct Response {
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

/// Only the reply to a GET is a capture of its address. That to a POST shows the result of a form.
pub(super) fn is_get(method: &str) -> bool {
    method.eq_ignore_ascii_case("GET")
}

/// The method of the HTTP request that `block` starts with.
pub(super) fn method_of(block: &[u8]) -> Option<&str> {
    let line = block.split(|&byte| byte == b'\n').next()?;
    memchr::memmem::find(line, b" HTTP/")?;
    std::str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()
}

impl Response {
    /// The response that `block` starts with, unless it is an error, a redirect or of another type.
    pub(super) fn of_page(block: &[u8]) -> Option<Self> {
        let mut body_start = 0;
        let headers = loop {
            // Browser-based crawlers record newer protocols in the old syntax.
            let line = block[body_start..].split_inclusive(|&byte| byte == b'\n').next()?;
            let status =
                std::str::from_utf8(line.strip_prefix(b"HTTP/")?.split(u8::is_ascii_whitespace).nth(1)?).ok()?;
            let (headers, length) = Headers::parse(&block[body_start + line.len()..]);
            body_start += line.len() + length;
            match status.parse().ok()? {
                // Such as "103 Early Hints", which the real response follows.
                100..200 => {}
                status if is_success(status) => break headers,
                _ => return None,
            }
        };
        let content_type = headers.get("content-type").filter(|content_type| !content_type.is_empty());
        if content_type.is_some_and(|content_type| markup_of(content_type).is_none()) {
            return None;
        }
        let codings: Vec<&str> = headers.all("content-encoding").chain(headers.all("transfer-encoding")).collect();
        let codings = codings.join(",").to_ascii_lowercase();
        let content_type = content_type.map(str::to_owned);
        let length =
            headers.get("content-length").and_then(|length| length.parse().ok()).filter(|_| codings.is_empty());
        Some(Self { content_type, codings, body_start, length })
    }

    /// A body that was stored without headers, if its record says that it is HTML.
    pub(super) fn of_body(content_type: &str) -> Option<Self> {
        markup_of(content_type)?;
        Some(Self { content_type: Some(content_type.to_owned()), codings: String::new(), body_start: 0, length: None })
    }

    /// Hands over the page in `block`. `envelope` is what its record says.
    pub(super) fn emit(&self, unpacker: &mut Unpacker, block: &[u8], envelope: Envelope) -> Step {
        let body = &block[self.body_start..];
        let (body, is_short) = match self.codings.contains("chunked").then(|| join_chunks(body)).flatten() {
            Some((joined, is_short)) => (Cow::Owned(joined), is_short),
            None => (Cow::Borrowed(body), self.length.is_some_and(|length| body.len() < length)),
        };
        let (bytes, is_cut) = decompress(body, &self.codings, unpacker.limits)?;
        let content_type = self.content_type.as_deref();
        if bytes.trim_ascii().is_empty() || (content_type.is_none() && !has_html(&bytes)) {
            return unpacker.emit(Record::Skipped);
        }
        let markup = content_type.and_then(markup_of).or(Some(Markup::Html));
        let (charset, is_cut) = (content_type.and_then(charset_of), is_cut || is_short || envelope.is_cut);
        unpacker.emit(Record::dump(&bytes, Envelope { markup, charset, is_cut, ..envelope }))
    }
}
