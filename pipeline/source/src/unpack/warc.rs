//! WARC files: the successful HTML responses are dumps, and every other record is skipped.

use std::io::{self, BufRead, Read};

use pagelake_parse::{Code, Envelope, Fault, parse_time};

use super::entry::Entry;
use super::halt::{Halt, Step};
use super::http::{self, Response};
use super::meter::Exactly;
use super::unpacker::Unpacker;

const LONGEST_HEADER: u64 = 256 << 10;
const RECORD_START: &[u8] = b"WARC/";

#[derive(Default)]
struct Header {
    is_response: bool,
    url: Option<String>,
    date: Option<String>,
    length: Option<u64>,
}

pub(super) fn read(unpacker: &mut Unpacker, input: &mut dyn BufRead) -> Step {
    let (mut line, mut block) = (Vec::new(), Vec::new());
    // Whether the last record had no length, so that its content is still to be skipped.
    let mut is_in_damaged_record = false;
    for number in 1_u64.. {
        let mut has_ended = true;
        unpacker.within(&number.to_string(), |unpacker| {
            // Text before a record is a fault, unless it is the rest of a record already reported as damaged.
            let mut has_skipped_text = false;
            loop {
                read_line(input, &mut line)?;
                if line.is_empty() {
                    return if has_skipped_text && !is_in_damaged_record { Err(damaged().into()) } else { Ok(()) };
                }
                if line.starts_with(RECORD_START) {
                    break;
                }
                has_skipped_text |= !line.trim_ascii().is_empty();
            }
            if has_skipped_text && !is_in_damaged_record {
                unpacker.within("gap", |_| Err(damaged().into()))?;
            }
            let header = read_header(input, &mut line)?;
            is_in_damaged_record = header.length.is_none();
            let Some(length) = header.length else {
                has_ended = false;
                return Err(damaged().into());
            };
            let mut content = Exactly(input.take(length));
            let response = read_response(unpacker, &header, &mut content, &mut block);
            io::copy(&mut content, &mut io::sink())?;
            has_ended = false;
            match response? {
                Some(response) => emit_response(unpacker, header, &response, &block),
                None => unpacker.emit(Entry::Skipped),
            }
        })?;
        if has_ended {
            break;
        }
    }
    Ok(())
}

/// Reads a record into `block` if it is a successful HTML response.
fn read_response(
    unpacker: &Unpacker,
    header: &Header,
    content: &mut dyn Read,
    block: &mut Vec<u8>,
) -> Result<Option<Response>, Halt> {
    if !header.is_response {
        return Ok(None);
    }
    block.clear();
    content.take(LONGEST_HEADER).read_to_end(block)?;
    let Some(response) = Response::parse(block).filter(|response| response.is_html_page(block)) else {
        return Ok(None);
    };
    unpacker.read_page(content, block)?;
    Ok(Some(response))
}

fn emit_response(unpacker: &mut Unpacker, header: Header, response: &Response, block: &[u8]) -> Step {
    let bytes = http::decode_body(response, &block[response.body_start..], unpacker.limits)?;
    if bytes.trim_ascii().is_empty() {
        return unpacker.emit(Entry::Skipped);
    }
    let envelope = Envelope {
        url: header.url,
        captured_at: header.date.as_deref().and_then(parse_time),
        charset: response.charset(),
        is_html: true,
    };
    unpacker.emit(Entry::Dump { bytes: &bytes, envelope, lines_above: 0 })
}

fn damaged() -> Fault {
    Fault::new(Code::Malformed, "a WARC record has no valid header or length; the records around it are loaded")
}

/// Replaces `line` with the next one. It is empty at the end of the input.
fn read_line(input: &mut dyn BufRead, line: &mut Vec<u8>) -> io::Result<usize> {
    line.clear();
    input.take(LONGEST_HEADER).read_until(b'\n', line)
}

fn read_header(input: &mut dyn BufRead, line: &mut Vec<u8>) -> io::Result<Header> {
    let mut header = Header::default();
    loop {
        read_line(input, line)?;
        if line.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let text = String::from_utf8_lossy(line);
        if text.trim().is_empty() {
            return Ok(header);
        }
        let Some((name, value)) = text.split_once(':') else { continue };
        let value = value.trim();
        match name.trim().to_ascii_lowercase().as_str() {
            "warc-type" => header.is_response = value.eq_ignore_ascii_case("response"),
            // WARC 1.0 shows the address in angle brackets, and some writers follow that.
            "warc-target-uri" => {
                header.url = Some(value.trim_matches(['<', '>']).to_owned()).filter(|url| !url.is_empty())
            }
            "warc-date" => header.date = Some(value.to_owned()),
            "content-length" => header.length = value.parse().ok(),
            _ => {}
        }
    }
}
