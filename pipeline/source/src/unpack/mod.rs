//! Gets the dumps out of a stream, whatever they are wrapped in. Everything is told by content,
//! and read as a stream: memory holds one dump at a time. Member names are only ever labels.

mod archive;
mod http;
mod json;
mod kind;
mod meter;
mod mhtml;
mod warc;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::ControlFlow;

use pagelake_parse::{Code, Envelope, Fault, Limits, utf16_as_utf8};

pub(crate) use http::{charset_of, is_html_type};
use kind::Kind;
use meter::Meter;

/// Enough to tell a stream's kind, and to hold most text dumps whole.
const HEAD: usize = 64 << 10;

/// One thing found in an input.
#[derive(Debug)]
pub enum Entry<'a> {
    /// A dump.
    Dump {
        /// Its bytes, decompressed.
        bytes: &'a [u8],
        /// What its container says about it.
        envelope: Envelope,
        /// The lines of the file above it, if the file is text.
        lines_above: usize,
    },
    /// A record or member that is no page, such as a redirect or a dotfile.
    Skipped,
    /// Something that cannot be read.
    Fault(Fault),
}

/// Takes each entry with its member name: empty for the file itself, or as in `!a.tar!page.html`.
pub type Sink<'a> = dyn FnMut(&str, Entry<'_>) -> ControlFlow<()> + 'a;

/// Hands every entry of a stream to `sink`, and returns how many bytes of the stream were read.
/// `buffer` is scratch space to reuse between calls.
///
/// Faults of the content are entries. Only a failure to read the stream itself is an error.
pub fn unpack(input: &mut dyn Read, limits: &Limits, buffer: &mut Vec<u8>, sink: &mut Sink<'_>) -> io::Result<u64> {
    run(input, None, limits, buffer, sink)
}

/// As [`unpack`], for a file that has not been read from. A zip archive is then read in place.
pub fn unpack_file(file: &File, limits: &Limits, buffer: &mut Vec<u8>, sink: &mut Sink<'_>) -> io::Result<u64> {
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
    let mut unpacker = Unpacker { limits, meter: &meter, sink, member: String::new(), depth: 0, file };
    let _ = unpacker.stream(&mut meter.input(input), buffer);
    meter.finish()
}

/// Why a stream was not read to its end.
enum Halt {
    /// The sink asked to stop, or nothing more of the file can be read.
    Stop,
    Fault(Fault),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::Fault(match error.downcast::<Fault>() {
            Ok(fault) => fault,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => truncated(),
            Err(error) => {
                Fault::new(Code::Malformed, format!("the data is damaged ({error}); download or pack it again"))
            }
        })
    }
}

fn truncated() -> Fault {
    Fault::new(
        Code::Truncated,
        "the data ends too early; what came before is loaded, and the rest loads once the file is complete",
    )
}

type Step = Result<(), Halt>;

struct Unpacker<'a, 's> {
    limits: &'a Limits,
    meter: &'a Meter,
    sink: &'a mut Sink<'s>,
    member: String,
    /// The containers around what is being read.
    depth: usize,
    file: Option<&'a File>,
}

impl Unpacker<'_, '_> {
    /// Reads a whole file or member. Its fault spoils nothing else.
    fn stream(&mut self, input: &mut dyn Read, buffer: &mut Vec<u8>) -> Step {
        let read = self.read(input, buffer);
        self.settle(read)
    }

    /// Reports the fault that ended a file or member, if one did.
    fn settle(&mut self, read: Step) -> Step {
        match read {
            Err(Halt::Fault(_)) if self.meter.has_failed() => Err(Halt::Stop),
            Err(Halt::Fault(fault)) => {
                self.emit(Entry::Fault(fault))?;
                if self.meter.is_exceeded() { Err(Halt::Stop) } else { Ok(()) }
            }
            other => other,
        }
    }

    /// Does some reading under a member's name.
    fn within(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Step) -> Step {
        /// Every row of the member repeats its name.
        const LONGEST_NAME: usize = 1024;
        let outer = self.member.len();
        self.member.push('!');
        self.member.push_str(&name[..name.floor_char_boundary(LONGEST_NAME)]);
        let result = read(self);
        let result = self.settle(result);
        self.member.truncate(outer);
        result
    }

    fn emit(&mut self, entry: Entry<'_>) -> Step {
        if (self.sink)(&self.member, entry).is_break() { Err(Halt::Stop) } else { Ok(()) }
    }

    fn read(&mut self, input: &mut dyn Read, buffer: &mut Vec<u8>) -> Step {
        // What was read before a cut may still hold whole records.
        let (filled, head_error) = read_head(input, buffer);
        let kind = Kind::of(&buffer[..filled]);
        if matches!(kind, Kind::Dump | Kind::Mhtml) {
            head_error.map_or(Ok(()), Err)?;
            let bytes =
                if filled == HEAD { self.read_page(input, buffer).map(|()| &buffer[..])? } else { &buffer[..filled] };
            return if kind == Kind::Mhtml { self.mhtml(bytes) } else { self.dump(bytes) };
        }
        if self.depth >= self.limits.nesting {
            let message = format!(
                "containers are nested more than {} deep; unpack it, or raise limits.nesting",
                self.limits.nesting
            );
            return Err(Fault::new(Code::TooDeep, message).into());
        }
        let mut rest = meter::FailingAfter(head_error, input);
        let mut input = BufReader::with_capacity(HEAD, buffer[..filled].chain(&mut rest));
        let (file, meter) = (self.file.take(), self.meter);
        self.depth += 1;
        let result = match kind {
            Kind::Gzip => self.read(&mut meter.output(flate2::bufread::MultiGzDecoder::new(input)), &mut Vec::new()),
            Kind::Zstd => zstd::Decoder::with_buffer(input)
                .map_err(Halt::from)
                .and_then(|decoder| self.read(&mut meter.output(decoder), &mut Vec::new())),
            Kind::Zip => self.zip(&mut input, file),
            Kind::Tar => self.tar(&mut input),
            Kind::Warc => self.warc(&mut input),
            Kind::Json | Kind::Dump | Kind::Mhtml => self.json(&mut input),
        };
        self.depth -= 1;
        result
    }

    fn dump(&mut self, bytes: &[u8]) -> Step {
        let is_json = |head: &[u8]| utf16_as_utf8(head).is_some_and(|head| pagelake_parse::is_json(head.as_bytes()));
        if is_json(&bytes[..bytes.len().min(256)]) {
            return self.json(&mut utf16_as_utf8(bytes).unwrap_or_default().as_bytes());
        }
        self.emit(Entry::Dump { bytes, envelope: Envelope::default(), lines_above: 0 })
    }

    /// Appends the rest of `input` to `page`, unless that makes it too large for one.
    fn read_page(&self, input: &mut dyn Read, page: &mut Vec<u8>) -> Step {
        let room = (self.limits.page_bytes + 1).saturating_sub(page.len());
        input.take(room as u64).read_to_end(page)?;
        if page.len() > self.limits.page_bytes { Err(self.limits.page_too_large().into()) } else { Ok(()) }
    }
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
