//! The entries of a HAR file, in which a browser's developer tools record each request.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem;
use pagelake_parse::{Code, Envelope, Fault, parse_time, read_json, without_fragment};
use serde::Deserialize;

use super::halt::Step;
use super::headers::{charset_of, markup_of};
use super::http::{is_get, is_success};
use super::unpacker::Unpacker;
use crate::Record;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Exchange {
    started_date_time: Option<String>,
    request: HarRequest,
    response: Option<HarResponse>,
}

#[derive(Deserialize)]
struct HarRequest {
    method: Option<String>,
    url: String,
}

#[derive(Deserialize)]
struct HarResponse {
    status: Option<i64>,
    content: Option<HarContent>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HarContent {
    mime_type: Option<String>,
    size: Option<i64>,
    text: Option<String>,
    encoding: Option<String>,
}

/// Hands over the page in an entry, of which `record` is the start if it is longer than a page may be.
pub(super) fn emit(unpacker: &mut Unpacker, record: &[u8]) -> Step {
    if record.len() > unpacker.limits.page_bytes {
        let mut types = memmem::find_iter(record, b"\"mimeType\"").map(|at| &record[at..record.len().min(at + 48)]);
        let is_page = types.any(|field| memmem::find(field, b"html").is_some());
        return if is_page { Err(unpacker.limits.page_too_large().into()) } else { unpacker.emit(Record::Skipped) };
    }
    let Exchange { started_date_time, request, response } = read_json(&String::from_utf8_lossy(record))?;
    let is_get = request.method.is_none_or(|method| method.is_empty() || is_get(&method));
    let (status, content) = response.map_or((None, None), |response| (response.status, response.content));
    let Some(HarContent { mime_type: Some(mime_type), size, text, encoding }) = content else {
        return unpacker.emit(Record::Skipped);
    };
    let text = text.filter(|text| !text.trim().is_empty());
    let is_fetched = status.and_then(|status| status.try_into().ok()).is_some_and(is_success);
    // After "304 Not Modified", a browser records the page from its cache.
    let is_page = markup_of(&mime_type).is_some() && (is_fetched || status == Some(304));
    let bytes = match text {
        Some(_) if is_page && !is_get => return unpacker.emit(Record::FormReply),
        Some(text) if is_page && encoding.as_deref() == Some("base64") => {
            let digits: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
            BASE64_STANDARD.decode(digits).map_err(|error| {
                Fault::new(
                    Code::Malformed,
                    format!("the page's base64 is damaged ({error}); export the HAR file again"),
                )
            })?
        }
        Some(text) if is_page => text.into_bytes(),
        None if is_page && is_get && is_fetched && size.is_some_and(|size| size > 0) => {
            let message =
                "the HAR file lists this page but lacks its HTML; export it with content, before leaving the page";
            return Err(Fault::new(Code::Empty, message).into());
        }
        _ => return unpacker.emit(Record::Skipped),
    };
    let envelope = Envelope {
        url: Some(without_fragment(&request.url).to_owned()),
        captured_at: started_date_time.as_deref().and_then(parse_time),
        markup: markup_of(&mime_type),
        charset: charset_of(&mime_type),
        ..Envelope::default()
    };
    unpacker.emit(Record::dump(&bytes, envelope))
}
