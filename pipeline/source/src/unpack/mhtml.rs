//! MHTML: a page that a browser saved with its pictures, as one MIME message.

use mailparse::body::Body;
use mailparse::{MailHeaderMap, MailParseError};
use pagelake_parse::{Code, Envelope, Fault, parse_time};

use super::entry::Entry;
use super::halt::Step;
use super::http::{charset_of, is_html_type};
use super::unpacker::Unpacker;

pub(super) fn read(unpacker: &mut Unpacker, message: &[u8]) -> Step {
    let message = message.strip_prefix(b"\xef\xbb\xbf").unwrap_or(message);
    let (bytes, envelope) = main_page(message)
        .map_err(|error| Fault::new(Code::Malformed, format!("the MHTML is damaged ({error}); save the page again")))?
        .ok_or_else(|| Fault::new(Code::Truncated, "the MHTML has no HTML part; it loads once it is complete"))?;
    unpacker.emit(Entry::Dump { bytes: &bytes, envelope, lines_above: 0 })
}

/// The first HTML part. The others are its frames.
fn main_page(message: &[u8]) -> Result<Option<(Vec<u8>, Envelope)>, MailParseError> {
    let (headers, body_start) = mailparse::parse_headers(message)?;
    let content_type = mailparse::parse_content_type(&headers.get_first_value("Content-Type").unwrap_or_default());
    let Some(boundary) = content_type.params.get("boundary").map(|boundary| format!("\n--{boundary}")) else {
        return Ok(None);
    };
    // The library drops a last part that lacks its closing line, as that of a cut file does.
    let body = &message[body_start.saturating_sub(1)..];
    let starts: Vec<usize> = memchr::memmem::find_iter(body, &boundary).chain([body.len()]).collect();
    for ends in starts.windows(2) {
        let Some(part) = body[ends[0] + 1..ends[1]].splitn(2, |&byte| byte == b'\n').nth(1) else { continue };
        let (part_headers, content_start) = mailparse::parse_headers(part)?;
        let Some(part_type) = part_headers.get_first_value("Content-Type").filter(|part_type| is_html_type(part_type))
        else {
            continue;
        };
        let encoding = part_headers.get_first_value("Content-Transfer-Encoding").map(|name| name.to_ascii_lowercase());
        let bytes = match Body::new(&part[content_start..], &content_type, &encoding) {
            Body::Base64(body) | Body::QuotedPrintable(body) => body.get_decoded()?,
            _ => part[content_start..].to_vec(),
        };
        let url = part_headers
            .get_first_value("Content-Location")
            .or_else(|| headers.get_first_value("Snapshot-Content-Location"));
        let envelope = Envelope {
            url: url.filter(|url| pagelake_parse::host(url).is_some()),
            captured_at: headers.get_first_value("Date").as_deref().and_then(parse_time),
            charset: charset_of(&part_type),
            is_html: true,
        };
        return Ok(Some((bytes, envelope)));
    }
    Ok(None)
}
