//! Gets the dumps out of a stream, whatever they are wrapped in. Everything is told by content,
//! and read as a stream: memory holds one dump at a time. A member's name is never used as a path.

mod archive;
mod entry;
mod halt;
mod http;
mod json;
mod meter;
mod mhtml;
mod stream_type;
mod unpacker;
mod warc;

use std::fs::File;
use std::io::{self, BufReader, Read};

use pagelake_parse::{Code, Envelope, Fault, Limits, utf16_as_utf8};

pub use entry::{Entry, Sink};
use halt::{Halt, Step};
pub(crate) use http::{charset_of, is_html_type};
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
    run(input, None, limits, buffer, sink)
}

/// As [`unpack`], for a file that has not been read from. A zip archive is then read in place.
pub(crate) fn unpack_file(file: &File, limits: &Limits, buffer: &mut Vec<u8>, sink: &mut Sink<'_>) -> io::Result<u64> {
    run(&mut &*file, Some(file), limits, buffer, sink)
}

fn run(
    input: &mut dyn Read,
    file: Option<&File>,
    limits: &Limits,
    buffer: &mut Vec<u8>,
    sink: &mut Sink<'_>,
) -> io::Result<u64> {
    let meter = Meter::new(limits.expansion);
    let mut unpacker = Unpacker::new(limits, &meter, file, sink);
    let read = read_stream(&mut unpacker, &mut meter.input(input), buffer);
    let _ = unpacker.report_fault(read);
    meter.finish()
}

/// Reads a file, a member or decompressed data, whatever its type.
fn read_stream(unpacker: &mut Unpacker, input: &mut dyn Read, buffer: &mut Vec<u8>) -> Step {
    // An error is held back: in a container that was cut, the records before the cut still load.
    let (filled, head_error) = read_head(input, buffer);
    let stream_type = StreamType::of(&buffer[..filled]);
    if matches!(stream_type, StreamType::Dump | StreamType::Mhtml) {
        head_error.map_or(Ok(()), Err)?;
        let bytes =
            if filled == HEAD { unpacker.read_page(input, buffer).map(|()| &buffer[..])? } else { &buffer[..filled] };
        return if stream_type == StreamType::Mhtml {
            mhtml::read(unpacker, bytes)
        } else {
            read_dump(unpacker, bytes)
        };
    }
    if unpacker.depth >= unpacker.limits.nesting {
        let message = format!(
            "containers are nested more than {} deep; unpack it, or raise limits.nesting",
            unpacker.limits.nesting
        );
        return Err(Fault::new(Code::TooDeep, message).into());
    }
    let mut rest = meter::ErrorFirst { error: head_error, inner: input };
    let mut input = BufReader::with_capacity(HEAD, buffer[..filled].chain(&mut rest));
    let (file, meter) = (unpacker.file.take(), unpacker.meter);
    unpacker.depth += 1;
    let result = match stream_type {
        StreamType::Gzip => {
            read_stream(unpacker, &mut meter.output(flate2::bufread::MultiGzDecoder::new(input)), &mut Vec::new())
        }
        StreamType::Zstd => zstd::Decoder::with_buffer(input)
            .map_err(Halt::from)
            .and_then(|decoder| read_stream(unpacker, &mut meter.output(decoder), &mut Vec::new())),
        StreamType::Zip => archive::read_zip(unpacker, &mut input, file, read_stream),
        StreamType::Tar => archive::read_tar(unpacker, &mut input, read_stream),
        StreamType::Warc => warc::read(unpacker, &mut input),
        StreamType::Json | StreamType::Dump | StreamType::Mhtml => json::read(unpacker, &mut input),
    };
    unpacker.depth -= 1;
    result
}

fn read_dump(unpacker: &mut Unpacker, bytes: &[u8]) -> Step {
    // The type of a stream is told only from UTF-8, so JSON in UTF-16 arrives here.
    let is_json = |head: &[u8]| utf16_as_utf8(head).is_some_and(|head| pagelake_parse::is_json(head.as_bytes()));
    if is_json(&bytes[..bytes.len().min(256)]) {
        return json::read(unpacker, &mut utf16_as_utf8(bytes).unwrap_or_default().as_bytes());
    }
    unpacker.emit(Entry::Dump { bytes, envelope: Envelope::default(), lines_above: 0 })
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
