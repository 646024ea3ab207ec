//! Gets the dumps out of a stream, whatever they are wrapped in. Everything is told by content,
//! and read as a stream: memory holds one dump at a time. A member's name is never used as a path.

mod arc;
mod body;
mod entry;
mod gzip;
mod halt;
mod har;
mod headers;
mod http;
mod json;
mod json_splitter;
mod meter;
mod mhtml;
mod rewind;
mod stream_type;
mod tar;
mod unpacker;
mod warc;
mod zip;
mod zstd;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use pagelake_parse::{Code, Envelope, Fault, Limits, reject_known_format, utf16_as_utf8};

use crate::role::Role;
pub(crate) use body::decompress;
pub use entry::{Entry, Sink};
use halt::{Step, is_gap};
pub(crate) use headers::{charset_of, markup_of};
use meter::Meter;
use stream_type::StreamType;
use unpacker::Unpacker;

/// Enough to tell a stream's type, and to hold most text dumps whole.
const HEAD: usize = 64 << 10;

/// Hands every entry of a stream to `sink`, and returns how many bytes of the stream were read.
/// `buffer` is scratch space to reuse between calls.
///
/// Faults of the content are entries. Only a failure to read the stream itself is an error.
pub fn unpack(input: &mut dyn Read, limits: &Limits, buffer: &mut Vec<u8>, sink: &mut Sink<'_>) -> io::Result<u64> {
    run(input, None, Role::default(), limits, buffer, sink)
}

/// As [`unpack`], for a file that has not been read from. A zip archive is then read in place.
pub(crate) fn unpack_file(
    file: &File,
    role: Role,
    limits: &Limits,
    buffer: &mut Vec<u8>,
    sink: &mut Sink<'_>,
) -> io::Result<u64> {
    run(&mut &*file, Some(file), role, limits, buffer, sink)
}

fn run(
    input: &mut dyn Read,
    file: Option<&File>,
    role: Role,
    limits: &Limits,
    buffer: &mut Vec<u8>,
    sink: &mut Sink<'_>,
) -> io::Result<u64> {
    let meter = Meter::new(limits.expansion);
    let mut unpacker = Unpacker::new(limits, &meter, file, sink);
    unpacker.role = role;
    let read = read_stream(&mut unpacker, &mut meter.input(input), buffer);
    let _ = unpacker.report_fault(read);
    meter.finish()
}

/// Reads a file, a member or decompressed data, whatever its type.
fn read_stream(unpacker: &mut Unpacker, input: &mut dyn Read, buffer: &mut Vec<u8>) -> Step {
    if unpacker.role.is_clutter() {
        return unpacker.emit(Entry::Skipped);
    }
    // An error is held back: in a container that was cut, the records before the cut still load.
    let (mut filled, mut head_error) = read_head(input, buffer);
    let mut stream_type = StreamType::of(&buffer[..filled], &unpacker.role.extension);
    if stream_type == StreamType::Dump
        && let Some(gap) = head_error.take_if(|error| is_gap(error))
    {
        (filled, head_error, stream_type) = records_after_gap(input, buffer).ok_or(gap)?;
        unpacker.within("0", |_| Err(halt::lost_record().into()))?;
    }
    let head = &buffer[..filled];
    let is_skipped = match stream_type {
        StreamType::Dump | StreamType::Json => unpacker.role.skips(head) || json::is_page_list(head),
        // Such as a `.docx`.
        StreamType::Zip => unpacker.role.is_named_like_asset(),
        _ => false,
    };
    if is_skipped {
        return unpacker.emit(Entry::Skipped);
    }
    if stream_type == StreamType::Dump {
        head_error.map_or(Ok(()), Err)?;
        if filled < HEAD {
            return read_dump(unpacker, head);
        }
        // Before its size can be the reason.
        reject_known_format(head)?;
        unpacker.read_page(input, buffer)?;
        return read_dump(unpacker, buffer);
    }
    if unpacker.depth >= unpacker.limits.nesting && stream_type != StreamType::Mhtml {
        let message = format!(
            "containers are nested more than {} deep; unpack it, or raise limits.nesting",
            unpacker.limits.nesting
        );
        return Err(Fault::new(Code::TooDeep, message).into());
    }
    let mut rest = meter::ErrorFirst { error: head_error, inner: input };
    let mut input = BufReader::with_capacity(HEAD, buffer[..filled].chain(&mut rest));
    unpacker.depth += 1;
    let result = read_container(unpacker, stream_type, &mut input);
    unpacker.depth -= 1;
    result
}

fn read_container(unpacker: &mut Unpacker, stream_type: StreamType, input: &mut dyn BufRead) -> Step {
    let (file, meter) = (unpacker.file.take(), unpacker.meter);
    unpacker.role.extension.clone_from(&unpacker.role.inner_extension);
    match stream_type {
        StreamType::Gzip => read_stream(unpacker, &mut gzip::Members::new(input, meter), &mut Vec::new()),
        StreamType::Zstd => {
            let decoder = zstd::decoder(input, unpacker.limits)?;
            read_stream(unpacker, &mut meter.output(decoder), &mut Vec::new())
        }
        StreamType::Zip => zip::read(unpacker, input, file, read_stream),
        StreamType::Tar => tar::read(unpacker, input, read_stream),
        StreamType::Warc => warc::read(unpacker, input),
        StreamType::Arc => arc::read(unpacker, input),
        StreamType::Mhtml => mhtml::read(unpacker, input),
        StreamType::Json | StreamType::Dump => json::read(unpacker, input),
    }
}

/// When the first gzip member is damaged, the head of those after it, if they are whole records.
fn records_after_gap(input: &mut dyn Read, head: &mut Vec<u8>) -> Option<(usize, Option<io::Error>, StreamType)> {
    const MOST_GAPS: usize = 16;
    for _ in 0..MOST_GAPS {
        let (filled, error) = read_head(input, head);
        match StreamType::of(&head[..filled], "") {
            found @ (StreamType::Warc | StreamType::Json) => return Some((filled, error, found)),
            _ if error.as_ref().is_some_and(is_gap) => {}
            _ => break,
        }
    }
    None
}

fn read_dump(unpacker: &mut Unpacker, bytes: &[u8]) -> Step {
    // The type of a stream is told only from UTF-8, so JSON in UTF-16 arrives here.
    let is_json = |head: &[u8]| utf16_as_utf8(head).is_some_and(|head| pagelake_parse::is_json(head.as_bytes()));
    if is_json(&bytes[..bytes.len().min(256)]) {
        return json::read(unpacker, &mut utf16_as_utf8(bytes).unwrap_or_default().as_bytes());
    }
    let envelope = Envelope {
        mirror_path: unpacker.role.mirror_path.take(),
        mirror_addresses: unpacker.role.mirror_addresses.take(),
        ..Envelope::default()
    };
    unpacker.emit_dump(bytes, envelope)
}

/// Reads up to [`HEAD`] bytes into `head`, and returns how many came before the end or an error.
///
/// `read_to_end` would ask for a small file in several pieces. `head` keeps its full length, so
/// that it is not zeroed again for each file.
fn read_head(input: &mut dyn Read, head: &mut Vec<u8>) -> (usize, Option<io::Error>) {
    head.resize(HEAD, 0);
    let mut filled = 0;
    while filled < HEAD {
        match input.read(&mut head[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (filled, Some(error)),
        }
    }
    (filled, None)
}
