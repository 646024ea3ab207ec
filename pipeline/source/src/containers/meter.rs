//! Counts the bytes that go into and come out of decompression, to stop a zip bomb early.

use std::cell::{Cell, RefCell};
use std::io::{self, Read};

use pagelake_parse::{Code, Fault};

/// Any file may expand to this much: small ones can have any ratio.
const ALLOWANCE: u64 = 128 << 20;

/// Past this, a page may be large enough to matter.
const LARGE: u64 = 8 << 20;

pub(super) struct Meter<'a> {
    most_expansion: u64,
    before_expanding: &'a dyn Fn(),
    /// EOF is sticky. Otherwise bytes that are appended after the first EOF would be read as the start of a new record.
    has_ended: Cell<bool>,
    read: Cell<u64>,
    /// Summed over all layers, so that nesting does not multiply the limit.
    expanded: Cell<u64>,
    /// The error of the file itself, which the layers above it would report as bad data.
    failure: RefCell<Option<io::Error>>,
}

impl<'a> Meter<'a> {
    pub(super) fn new(most_expansion: u64, before_expanding: &'a dyn Fn()) -> Self {
        let (has_ended, read, expanded, failure) = Default::default();
        Self { most_expansion, before_expanding, has_ended, read, expanded, failure }
    }

    /// Whether the file's end has been met.
    pub(super) fn has_ended(&self) -> bool {
        self.has_ended.get()
    }

    pub(super) fn input<R: Read>(&self, inner: R) -> impl Read {
        CountedInput { meter: self, inner }
    }

    pub(super) fn output<R: Read>(&self, inner: R) -> impl Read {
        CountedOutput { meter: self, inner }
    }

    /// Counts a file that is read out of order as read in full.
    pub(super) fn set_read(&self, bytes: u64) {
        self.read.set(bytes);
    }

    pub(super) fn add_expanded(&self, bytes: usize) {
        let before = self.expanded.replace(self.expanded.get() + bytes as u64);
        if before < LARGE && self.expanded.get() >= LARGE {
            (self.before_expanding)();
        }
    }

    /// Fails past the limit.
    pub(super) fn check(&self) -> io::Result<()> {
        if !self.is_exceeded() {
            return Ok(());
        }
        let message = format!(
            "it expands to more than {} times its size; if it is real, unpack it or raise limits.expansion",
            self.most_expansion
        );
        Err(io::Error::other(Fault::new(Code::TooLarge, message)))
    }

    pub(super) fn is_exceeded(&self) -> bool {
        self.expanded.get() > self.read.get().saturating_mul(self.most_expansion).max(ALLOWANCE)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.borrow().is_some()
    }

    /// The bytes read from the file, or why it could not be read.
    pub(super) fn finish(self) -> io::Result<u64> {
        self.failure.into_inner().map_or(Ok(self.read.get()), Err)
    }
}

struct CountedInput<'m, R> {
    meter: &'m Meter<'m>,
    inner: R,
}

impl<R: Read> Read for CountedInput<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.meter.has_ended() {
            return Ok(0);
        }
        match self.inner.read(buffer) {
            Ok(count) => {
                self.meter.has_ended.set(count == 0 && !buffer.is_empty());
                self.meter.read.update(|read| read + count as u64);
                Ok(count)
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Err(error),
            Err(error) => {
                let kind = error.kind();
                self.meter.failure.replace(Some(error));
                Err(kind.into())
            }
        }
    }
}

struct CountedOutput<'m, R> {
    meter: &'m Meter<'m>,
    inner: R,
}

impl<R: Read> Read for CountedOutput<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.meter.check()?;
        let count = self.inner.read(buffer)?;
        self.meter.add_expanded(count);
        Ok(count)
    }
}

/// A stream that first repeats the error that an earlier read of it met, if there was one.
pub(super) struct ErrorFirst<R> {
    pub(super) error: Option<io::Error>,
    pub(super) inner: R,
}

impl<R: Read> Read for ErrorFirst<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.error.take().map_or_else(|| self.inner.read(buffer), Err)
    }
}

/// A stream that ends for good at its first error, for a format that cannot find its place after a gap.
pub(super) struct EndAtError<R> {
    pub(super) inner: R,
    pub(super) has_failed: bool,
}

impl<R: Read> Read for EndAtError<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_failed {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.inner.read(buffer).inspect_err(|error| self.has_failed = error.kind() != io::ErrorKind::Interrupted)
    }
}

/// Exactly so many bytes of a stream: an earlier end is an error, so that a cut member is never
/// taken for a whole one.
pub(super) struct Exactly<R>(pub(super) io::Take<R>);

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => Err(io::ErrorKind::UnexpectedEof.into()),
            count => Ok(count),
        }
    }
}
