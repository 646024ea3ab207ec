//! The entries of a HAR file, in which a browser's developer tools record each request.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem;
use pagelake_parse::{Code, Envelope, Exchange, Fault, parse_time, read_json, without_fragment};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::halt::Step;
use super::headers::{charset_of, markup_of};
use super::http::is_success;
use super::unpacker::Unpacker;
use crate::{Body, Record};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HarEntry {
    started_date_time: Option<String>,
    request: HarRequest,
    response: Option<HarResponse>,
}

#[derive(Deserialize)]
struct HarRequest {
    method: Option<String>,
    url: String,
}

#[derive(Default, Deserialize)]
struct HarResponse {
    status: Option<i64>,
    headers: Option<Box<RawValue>>,
    #[serde(rename = "redirectURL")]
    redirect_url: Option<Box<RawValue>>,
    content: Option<HarContent>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct HarContent {
    mime_type: Option<String>,
    size: Option<i64>,
    text: Option<String>,
    encoding: Option<String>,
}

/// Hands over the page or the fetch in an entry, of which `record` is the start if it is longer than a page may be.
pub(super) fn emit(unpacker: &mut Unpacker, record: &[u8], lines_above: usize) -> Step {
    if record.len() > unpacker.limits.page_bytes {
        let mut types = memmem::find_iter(record, b"\"mimeType\"").map(|at| &record[at..record.len().min(at + 48)]);
        let is_page = types.any(|field| memmem::find(field, b"html").is_some());
        let skipped = Record::Skipped("a HAR entry that is no page, and is larger than limits.page_mb");
        return if is_page {
            Err(unpacker.limits.page_too_large().below(lines_above).into())
        } else {
            unpacker.emit(skipped)
        };
    }
    let HarEntry { started_date_time, request, response } =
        read_json(&String::from_utf8_lossy(record)).map_err(|fault| fault.below(lines_above))?;
    if request.url.starts_with("data:") || request.url.starts_with("blob:") {
        return unpacker.emit(Record::Skipped("a HAR entry for inline data"));
    }
    let HarResponse { status, headers, redirect_url, content } = response.unwrap_or_default();
    let content = content.unwrap_or_default();
    let mime_type = content.mime_type.as_deref().unwrap_or_default();
    let mut exchange = Exchange::default();
    exchange.set_method(&request.method.unwrap_or_default());
    exchange.set_status(status.unwrap_or_default());
    // A request that failed has an empty response.
    if exchange.status.is_some() {
        exchange.set_content_type(mime_type);
        headers.inspect(|headers| exchange.set_headers_from_json(headers.get()));
        // This is the address that the browser went to, while the header's text may be decoded wrongly.
        let redirect_url = redirect_url.and_then(|url| read_json::<String>(url.get()).ok());
        redirect_url.filter(|url| !url.is_empty()).inspect(|url| exchange.set_location(url));
    }
    let (markup, charset) = (markup_of(mime_type), charset_of(mime_type));
    let page = if markup.is_some() { html_in(content, &exchange) } else { Err(Body::NoPage) };
    let envelope = Envelope {
        url: Some(without_fragment(&request.url).to_owned()),
        captured_at: started_date_time.as_deref().and_then(parse_time),
        exchange: Some(exchange.into()),
        markup,
        charset,
        ..Envelope::default()
    };
    match page {
        Ok(bytes) => unpacker.emit(Record::dump(&bytes, envelope)),
        Err(Body::Fault(fault)) => unpacker.emit(Record::Fetch(envelope, Body::Fault(fault.below(lines_above)))),
        Err(body) => unpacker.emit(Record::Fetch(envelope, body)),
    }
}

/// The page in a response whose type is HTML.
fn html_in(HarContent { size, text, encoding, .. }: HarContent, exchange: &Exchange) -> Result<Vec<u8>, Body> {
    let is_fetched = exchange.status.is_some_and(is_success);
    // After "304 Not Modified", a browser records the page from its cache.
    let is_page = is_fetched || exchange.status == Some(304);
    match text.filter(|text| is_page && !text.trim().is_empty()) {
        Some(_) if !exchange.is_get() => Err(Body::FormReply),
        Some(text) if encoding.as_deref() == Some("base64") => {
            let digits: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
            BASE64_STANDARD.decode(digits).map_err(|error| {
                let message = format!("the page's base64 is damaged ({error}); export the HAR file again");
                Body::Fault(Fault::new(Code::Malformed, message))
            })
        }
        Some(text) => Ok(text.into_bytes()),
        None if exchange.is_get() && is_fetched && size.is_some_and(|size| size > 0) => {
            let message =
                "the HAR file lists this page but lacks its HTML; export it with content, before leaving the page";
            Err(Body::Fault(Fault::new(Code::Empty, message)))
        }
        None => Err(Body::NoPage),
    }
}
