//! MHTML: a page that a browser saved with its pictures, as one MIME message. Only the page is kept
//! in memory, so the pictures count against no limit.

use std::io::{self, BufRead, Read};

use base64::engine::general_purpose::PAD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use pagelake_parse::{Code, Envelope, Fault, parse_time, without_fragment};

use super::halt::{Halt, Step};
use super::headers::{Headers, LONGEST_HEADER, charset_of, markup_of};
use super::quoted_printable;
use super::unpacker::Unpacker;
use crate::Record;

/// Quoted-printable text takes at most this many bytes for one.
const MOST_GROWTH: usize = 4;

pub(super) fn read(unpacker: &mut Unpacker, input: &mut dyn BufRead) -> Step {
    let mut content = Vec::new();
    if input.fill_buf()?.starts_with(b"\xef\xbb\xbf") {
        input.consume(3);
    }
    let message = Headers::read(input, &mut content)?;
    let (mut boundaries, mut inner) = (Vec::new(), None);
    // The page is the part that `start` names, or else the first HTML part. The others are its frames.
    let start = mailparse::parse_content_type(message.get("content-type").unwrap_or_default()).params.remove("start");
    let is_other =
        |id: &str| start.as_ref().is_some_and(|start| start.trim_matches(['<', '>']) != id.trim_matches(['<', '>']));
    let (part, content_type) = loop {
        let part = inner.as_ref().unwrap_or(&message);
        let content_type = part.get("content-type").unwrap_or_default();
        if markup_of(content_type).is_some() && !(boundaries.len() == 1 && part.get("content-id").is_some_and(is_other))
        {
            break (part, content_type);
        }
        let boundary = mailparse::parse_content_type(content_type).params.remove("boundary");
        boundaries.extend(
            boundary.filter(|_| boundaries.len() < unpacker.limits.nesting).map(|boundary| format!("--{boundary}")),
        );
        if !read_part(input, &boundaries, &mut content, 0)? {
            return Err(no_page());
        }
        inner = Some(Headers::read(input, &mut content).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => no_page(),
            _ => error.into(),
        })?);
    };
    let most = unpacker.limits.page_bytes * MOST_GROWTH;
    let has_ended = read_part(input, &boundaries, &mut content, most)?;
    // A checksum around the message comes at its end.
    match io::copy(input, &mut io::sink()) {
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error.into()),
        _ if content.len() > most => return Err(unpacker.limits.page_too_large().into()),
        _ => {}
    }
    let encoding = part.get("content-transfer-encoding").map(str::to_ascii_lowercase);
    match encoding.as_deref() {
        Some("quoted-printable") => content = quoted_printable::decode(&content),
        Some("base64") => content = decode_base64(content, has_ended)?,
        _ => {}
    }
    if content.len() > unpacker.limits.page_bytes {
        return Err(unpacker.limits.page_too_large().into());
    }
    let locations = [part.get("content-location"), message.get("snapshot-content-location")];
    let envelope = Envelope {
        url: locations.into_iter().flatten().find_map(address),
        captured_at: message.get("date").and_then(parse_time),
        markup: markup_of(content_type),
        charset: charset_of(content_type),
        is_cut: !has_ended && !boundaries.is_empty(),
        ..Envelope::default()
    };
    unpacker.emit(Record::dump(&content, envelope))
}

/// The address in a `Content-Location`, unless it is only a name for the part, such as `cid:frame-1`.
fn address(location: &str) -> Option<String> {
    // The library decodes words such as `=?utf-8?Q?...?=` only in a header that it has parsed.
    let decoded = mailparse::parse_header(format!("a: {location}").as_bytes()).ok()?.0.get_value();
    let url = decoded.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(&decoded);
    pagelake_parse::host(url).map(|_| without_fragment(url).to_owned())
}

fn decode_base64(mut digits: Vec<u8>, is_whole: bool) -> Result<Vec<u8>, Fault> {
    const LENIENT: GeneralPurposeConfig =
        PAD.with_decode_allow_trailing_bits(true).with_decode_padding_mode(DecodePaddingMode::Indifferent);
    digits.retain(|byte| !byte.is_ascii_whitespace());
    // One digit of a group is less than a byte.
    if !is_whole && digits.len() % 4 == 1 {
        digits.pop();
    }
    // Some writers encode a part piece by piece, and pad each piece.
    let (engine, mut decoded) = (GeneralPurpose::new(&alphabet::STANDARD, LENIENT), Vec::new());
    for piece in digits.split(|&byte| byte == b'=') {
        engine.decode_vec(piece, &mut decoded).map_err(|error| {
            Fault::new(Code::Malformed, format!("the MHTML's base64 is damaged ({error}); save the page again"))
        })?;
    }
    Ok(decoded)
}

/// Reads up to the end of the next boundary's line, and keeps a little over `most` bytes of what
/// precedes it. False if the message ends first.
fn read_part(input: &mut dyn BufRead, boundaries: &[String], content: &mut Vec<u8>, most: usize) -> io::Result<bool> {
    content.clear();
    let (mut line, mut is_at_line_start) = (Vec::new(), true);
    loop {
        line.clear();
        if input.take(LONGEST_HEADER).read_until(b'\n', &mut line)? == 0 {
            return Ok(false);
        }
        if is_at_line_start && boundaries.iter().any(|boundary| line.starts_with(boundary.as_bytes())) {
            content.pop();
            return Ok(true);
        }
        is_at_line_start = line.ends_with(b"\n");
        if content.len() <= most + 1 {
            content.extend_from_slice(&line);
        }
    }
}

fn no_page() -> Halt {
    Fault::new(Code::Truncated, "the MHTML has no HTML part; it loads once it is complete").into()
}
