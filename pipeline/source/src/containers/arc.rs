//! ARC files, the forerunner of WARC: each record is one line of fields, then what was fetched.

use std::io::{self, BufRead, Read};

use pagelake_parse::{Code, Envelope, Fault, Micros, parse_archive_time};

use super::halt::{Step, is_gap, lost_record};
use super::headers::LONGEST_HEADER;
use super::http::Response;
use super::meter::Exactly;
use super::unpacker::Unpacker;
use crate::Record;

struct ArcHeader {
    url: String,
    captured_at: Micros,
    content_type: String,
    length: u64,
}

impl ArcHeader {
    /// `URL ADDRESS TIME TYPE ... LENGTH`. Version 2 has more fields before the length, and a URL may have spaces.
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.trim_end().split(' ').collect();
        let (at, captured_at) = (2..fields.len()).find_map(|at| Some((at, parse_archive_time(fields[at])?)))?;
        let (content_type, length) = (fields.get(at + 1)?.to_string(), fields.last()?.parse().ok()?);
        Some(Self { url: fields[..at - 1].join("%20"), captured_at, content_type, length })
            .filter(|header| header.url.contains(':'))
    }
}

pub(super) fn read(unpacker: &mut Unpacker, input: &mut dyn BufRead) -> Step {
    let (mut line, mut block) = (Vec::new(), Vec::new());
    let mut number = 0_u64;
    // Text between records is a fault once. Many writers leave a part of the first record out of its length.
    let mut expects_record = false;
    loop {
        line.clear();
        let record = match input.take(LONGEST_HEADER).read_until(b'\n', &mut line) {
            Ok(0) => return Ok(()),
            Ok(_) => match ArcHeader::parse(&String::from_utf8_lossy(&line)) {
                Some(header) => read_block(input, &header, &mut block, unpacker).map(|()| Some(header)),
                None if expects_record && !line.trim_ascii().is_empty() => Ok(None),
                None => continue,
            },
            Err(error) => Err(error),
        };
        number += 1;
        expects_record = number > 1 && matches!(record, Ok(Some(_)));
        let is_last = record.as_ref().is_err_and(|error| !is_gap(error));
        unpacker.within(&number.to_string(), |unpacker| match record {
            Ok(Some(header)) => emit(unpacker, header, &block),
            Ok(None) => Err(Fault::new(
                Code::Malformed,
                "an ARC record has no valid header; the whole records around it are loaded",
            )
            .into()),
            Err(error) if is_gap(&error) => Err(lost_record().into()),
            Err(error) => Err(error.into()),
        })?;
        if is_last {
            return Ok(());
        }
    }
}

/// Keeps a record's content as far as a page may be long.
fn read_block(input: &mut dyn BufRead, header: &ArcHeader, block: &mut Vec<u8>, unpacker: &Unpacker) -> io::Result<()> {
    block.clear();
    let mut content = Exactly(input.take(header.length));
    content.by_ref().take(unpacker.limits.page_bytes as u64 + 1).read_to_end(block)?;
    io::copy(&mut content, &mut io::sink()).map(drop)
}

fn emit(unpacker: &mut Unpacker, header: ArcHeader, block: &[u8]) -> Step {
    if header.url.starts_with("filedesc:") {
        return unpacker.emit(Record::Skipped("the ARC file's own header"));
    }
    let response = Response::read(block, Some(&header.content_type));
    let envelope = Envelope { url: Some(header.url), captured_at: Some(header.captured_at), ..Envelope::default() };
    response.emit(unpacker, block, envelope)
}
