//! Gets the dumps out of a stream, whatever they are wrapped in. Formats are detected by content,
//! and read as a stream: memory holds one dump at a time. A member's name is never used as a path.

mod arc;
mod body;
mod firecrawl;
mod gzip;
mod halt;
mod har;
mod headers;
mod hooks;
mod http;
pub(crate) mod httrack;
mod httrack_list;
mod json;
mod json_splitter;
mod marks;
mod meter;
mod mhtml;
mod names;
mod quoted_printable;
mod rewind;
mod role;
mod seekable;
mod stream_type;
mod tar;
mod unpacker;
mod warc;
mod warc_captures;
mod zip;
mod zstd;

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use pagelake_parse::{Code, Envelope, Fault, Limits, reject_known_format, utf16_as_utf8};

use crate::{Record, RecordSink};
pub(crate) use body::decompress;
use halt::{Step, is_gap};
pub(crate) use headers::{charset_of, markup_of};
pub(crate) use hooks::Hooks;
pub(crate) use marks::Mark;
use marks::{Marks, RecordFormat, Wrapping};
use meter::Meter;
pub(crate) use names::{as_text, reason_to_ignore, reason_to_ignore_member};
pub(crate) use role::{PART_OF_SAVED_PAGE, Role, SAVED_PAGE_EXTENSIONS, saved_pages_around};
pub(crate) use seekable::Seekable;
use stream_type::StreamType;
pub(crate) use stream_type::may_hold_records;
use unpacker::Unpacker;

/// Enough to tell a stream's type, and to hold most text dumps whole.
pub(crate) const HEAD: usize = 64 << 10;

/// A thread keeps its buffer for the next stream, unless it has grown past this.
const KEPT_BUFFER_BYTES: usize = 2 << 20;

thread_local! {
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Hands every record of a complete, unnamed stream to `sink`, and returns how many bytes of the stream were read.
/// A source in this crate uses `Unpack` instead, which can also go by a file name, resume, and call back.
///
/// Faults of the content are records. Only a failure to read the stream itself is an error.
pub fn unpack(input: &mut dyn Read, limits: &Limits, sink: &mut RecordSink<'_>) -> io::Result<u64> {
    Ok(Unpack::default().run(input, limits, sink)?.bytes)
}

/// The options for unpacking one stream.
#[derive(Default)]
pub(crate) struct Unpack<'a> {
    /// The stream, if it can be read out of order. A zip archive is then read in place.
    pub(crate) file: Option<&'a dyn Seekable>,
    pub(crate) role: Role,
    /// Where in its file the stream starts, unless at the start.
    pub(crate) start: Option<Mark>,
    pub(crate) hooks: Hooks<'a>,
}

/// How far a stream was read.
pub(crate) struct Unpacked {
    pub(crate) bytes: u64,
    /// The last place at which a later read can resume.
    pub(crate) mark: Option<Mark>,
    /// Whether the last record is unfinished, and was left for that read.
    pub(crate) is_unfinished: bool,
}

impl Unpack<'_> {
    /// As [`unpack`].
    pub(crate) fn run(self, input: &mut dyn Read, limits: &Limits, sink: &mut RecordSink<'_>) -> io::Result<Unpacked> {
        let (meter, marks) = (Meter::new(limits.expansion, self.hooks.before_expanding), Marks::from(self.start));
        let mut unpacker = Unpacker::new(limits, &meter, &marks, sink);
        (unpacker.file, unpacker.role, unpacker.hooks) = (self.file, self.role, self.hooks);
        let mut buffer = BUFFER.take();
        let read = match self.start {
            Some(mark) => read_from(&mut unpacker, mark, &mut BufReader::with_capacity(HEAD, meter.input(input))),
            None => read_stream(&mut unpacker, &mut meter.input(input), &mut buffer),
        };
        if buffer.capacity() <= KEPT_BUFFER_BYTES {
            BUFFER.set(buffer);
        }
        let _ = unpacker.report_fault(read);
        let is_unfinished = unpacker.is_unfinished;
        Ok(Unpacked { bytes: meter.finish()?, mark: marks.last(), is_unfinished })
    }
}

/// Reads the records after a mark, which tells their type.
fn read_from(unpacker: &mut Unpacker, mark: Mark, input: &mut dyn BufRead) -> Step {
    let read = match mark.format {
        RecordFormat::Json => json::read,
        RecordFormat::Warc => warc::read,
    };
    if !mark.is_gzip {
        return read(unpacker, input);
    }
    let mut members = BufReader::with_capacity(HEAD, gzip_members(unpacker, input));
    read(unpacker, &mut members)
}

fn gzip_members<'a>(unpacker: &Unpacker<'a, '_>, input: &'a mut dyn BufRead) -> gzip::Members<'a> {
    let (marks, may_grow) = (unpacker.marks, unpacker.hooks.may_grow);
    let is_outermost = marks.wrapping.get() == Wrapping::Nothing;
    marks.wrapping.set(if is_outermost { Wrapping::Gzip } else { Wrapping::Other });
    gzip::Members::new(input, unpacker.meter, is_outermost.then_some(gzip::Following { marks, may_grow }))
}

/// Reads a file, a member or decompressed data, whatever its type.
fn read_stream(unpacker: &mut Unpacker, input: &mut dyn Read, buffer: &mut Vec<u8>) -> Step {
    if let Some(run) = unpacker.role.httrack_list.take() {
        return httrack_list::read(unpacker, input, run);
    }
    if let Some(reason) = unpacker.role.as_clutter() {
        return unpacker.emit(Record::Skipped(reason));
    }
    // An error is held back: in a container that was cut, the records before the cut still load.
    let (mut filled, mut head_error) = read_head(input, buffer, unpacker.hooks.is_quiet);
    let mut stream_type = StreamType::of(&buffer[..filled], &unpacker.role.extension);
    if stream_type == StreamType::Dump
        && let Some(gap) = head_error.take_if(|error| is_gap(error))
    {
        (filled, head_error, stream_type) = records_after_gap(input, buffer).ok_or(gap)?;
        unpacker.marks.end();
        unpacker.within("0", |_| Err(halt::lost_record().into()))?;
    }
    let head = &buffer[..filled];
    let reason_to_skip = match stream_type {
        StreamType::Dump | StreamType::Json if json::is_page_list(head) => Some("a web archive's list of its pages"),
        StreamType::Dump | StreamType::Json => unpacker.role.reason_to_skip(head),
        // Such as a `.docx`.
        StreamType::Zip => unpacker.role.as_asset(),
        _ => None,
    };
    if let Some(reason) = reason_to_skip {
        return unpacker.emit(Record::Skipped(reason));
    }
    if stream_type == StreamType::Dump {
        head_error.map_or(Ok(()), Err)?;
        if filled < HEAD {
            return read_dump(unpacker, head);
        }
        // A large PDF should be rejected as a PDF, and not as too large.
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
    if !matches!(stream_type, StreamType::Gzip | StreamType::Json | StreamType::Warc) {
        unpacker.marks.end();
    }
    match stream_type {
        StreamType::Gzip => {
            let mut members = gzip_members(unpacker, input);
            read_stream(unpacker, &mut members, &mut Vec::new())
        }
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

/// After a damaged first gzip member: reads the head of the next sound one, if that starts with a record.
fn records_after_gap(input: &mut dyn Read, head: &mut Vec<u8>) -> Option<(usize, Option<io::Error>, StreamType)> {
    const MOST_GAPS: usize = 16;
    for _ in 0..MOST_GAPS {
        let (filled, error) = read_head(input, head, &|| false);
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
        unpacker.marks.end();
        return json::read(unpacker, &mut utf16_as_utf8(bytes).unwrap_or_default().as_bytes());
    }
    let envelope = Envelope {
        exchange: unpacker.role.exchange.take(),
        mirror_path: unpacker.role.mirror_path.take(),
        mirror_addresses: unpacker.role.mirror_addresses.take(),
        ..Envelope::default()
    };
    unpacker.emit(Record::dump(bytes, envelope))
}

/// Reads up to [`HEAD`] bytes into `head`, and returns how many came before the end or an error.
///
/// `read_to_end` would ask for a small file in several pieces. `head` keeps its full length, so
/// that it is not zeroed again for each file. Of a quiet pipe of records, what has come is enough.
fn read_head(input: &mut dyn Read, head: &mut Vec<u8>, is_quiet: &dyn Fn() -> bool) -> (usize, Option<io::Error>) {
    head.resize(HEAD, 0);
    let mut filled = 0;
    while filled < HEAD && !(StreamType::starts_with_records(&head[..filled]) && is_quiet()) {
        match input.read(&mut head[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (filled, Some(error)),
        }
    }
    (filled, None)
}
