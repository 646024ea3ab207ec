//! gzip with any number of members, of which a damaged one spoils only itself.
//!
//! A decoder cannot tell where a member was cut: it takes the next member for more of this one, and
//! gives out nonsense for a while. So output is held back until its member's checksum is right or,
//! in a long member, until much more has been decoded after it.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use flate2::{Decompress, FlushDecompress, Status};
use memchr::memmem;

use super::halt::DamagedMember;
use super::marks::Marks;
use super::meter::Meter;

/// The first bytes of a member. They also occur by chance, and where a member holds gzipped data.
pub(super) const MAGIC: &[u8] = b"\x1f\x8b\x08";
/// Of a longer member, the start is given out before its checksum is known. Up to twice this is held.
const HELD_BYTES: usize = 2 << 20;
/// A decoder that has strayed into another member fails well within this many bytes.
const STRAY_BYTES: usize = 1 << 20;
/// The room that one step of decoding may fill.
const STEP: usize = 64 << 10;

/// For a file to which members may be appended.
#[derive(Clone, Copy)]
pub(super) struct Following<'a> {
    pub(super) marks: &'a Marks,
    pub(super) may_grow: &'a dyn Fn() -> bool,
}

pub(super) struct Members<'a> {
    inner: &'a mut dyn BufRead,
    meter: &'a Meter<'a>,
    /// Only the file's outermost gzip has these.
    following: Option<Following<'a>>,
    /// The bytes that have been taken from `inner`, and those that have been given out.
    total_in: u64,
    total_out: u64,
    /// Compressed bytes. Those before `at` are decoded, and kept only from the first of `starts` on.
    input: Vec<u8>,
    at: usize,
    /// `None` between members.
    decoder: Option<Decompress>,
    /// The places in this member at which another may start: in `input`, and in `output` by then.
    starts: VecDeque<(usize, usize)>,
    /// Decoded bytes up to `filled`. Those up to `released` may be given out, and those up to `given` were.
    output: Vec<u8>,
    given: usize,
    released: usize,
    filled: usize,
    /// Comes after the released bytes.
    error: Option<io::Error>,
    /// An eighth of the bytes that were decoded again, less all that were read. Its bound keeps the time linear.
    debt: isize,
}

impl<'a> Members<'a> {
    pub(super) fn new(inner: &'a mut dyn BufRead, meter: &'a Meter<'a>, following: Option<Following<'a>>) -> Self {
        let (input, starts, output) = Default::default();
        Self {
            inner,
            meter,
            following,
            total_in: 0,
            total_out: 0,
            input,
            at: 0,
            decoder: None,
            starts,
            output,
            given: 0,
            released: 0,
            filled: 0,
            error: None,
            debt: 0,
        }
    }

    /// Reads until there are `count` bytes to decode, or no more. Returns how many there are.
    fn fill(&mut self, count: usize) -> io::Result<usize> {
        while self.input.len() - self.at < count {
            let chunk = self.inner.fill_buf()?;
            if chunk.is_empty() {
                break;
            }
            let length = chunk.len();
            while self.starts.front().is_some_and(|&(start, _)| start + STRAY_BYTES < self.at) {
                self.starts.pop_front();
            }
            let unneeded = self.starts.front().map_or(self.at, |&(start, _)| start);
            if unneeded >= self.input.len() / 2 {
                self.input.drain(..unneeded);
                self.at -= unneeded;
                self.starts.iter_mut().for_each(|(start, _)| *start -= unneeded);
            }
            self.input.extend_from_slice(chunk);
            self.inner.consume(length);
            self.total_in += length as u64;
            self.debt -= length.cast_signed();
        }
        Ok(self.input.len() - self.at)
    }

    /// Advances to where a member may start, or to the end. Returns whether it passed more than padding.
    fn skip_to_member(&mut self) -> io::Result<bool> {
        let mut has_skipped = false;
        loop {
            let is_at_end = self.fill(MAGIC.len())? < MAGIC.len();
            let rest = &self.input[self.at..];
            let found = if rest.starts_with(MAGIC) { Some(0) } else { memmem::find(rest, MAGIC) };
            let found = found.or((is_at_end && MAGIC.starts_with(rest)).then_some(0));
            let count = found.unwrap_or(if is_at_end { rest.len() } else { rest.len() + 1 - MAGIC.len() });
            has_skipped |= rest[..count].iter().any(|&byte| byte != 0);
            self.at += count;
            if found.is_some() || is_at_end {
                return Ok(has_skipped);
            }
        }
    }

    /// Decodes some more. False at the end of the stream.
    fn step(&mut self) -> io::Result<bool> {
        self.meter.check()?;
        let is_new = self.decoder.is_none();
        if is_new && self.skip_to_member()? {
            return Err(io::Error::other(DamagedMember));
        }
        // Only what may be the start of a member needs the bytes after it. A pipe may not send those for long.
        let may_be_start = self.fill(1)? > 0 && MAGIC.starts_with(&self.input[self.at..]);
        let available = if may_be_start { self.fill(MAGIC.len())? } else { self.input.len() - self.at };
        if is_new && available == 0 {
            return Ok(false);
        }
        if self.output.len() < self.filled + STEP {
            self.output.resize(self.filled + STEP, 0);
        }
        // Each piece ends before the next place where a member may start, so that this place is noted.
        let rest = &self.input[self.at..];
        let reach = &rest[..rest.len().min(STEP / 4)];
        let held = (1..MAGIC.len()).find(|&count| reach.len() > count && reach.ends_with(&MAGIC[..count]));
        let whole = reach.len() - held.unwrap_or(0);
        let length = memmem::find(reach.get(1..).unwrap_or_default(), MAGIC).map_or(whole, |next| next + 1);
        if !is_new && rest.starts_with(MAGIC) {
            self.starts.pop_back_if(|&mut (start, _)| start == self.at);
            self.starts.push_back((self.at, self.filled));
        }
        let decoder = self.decoder.get_or_insert_with(|| Decompress::new_gzip(15));
        let (read_before, written_before) = (decoder.total_in(), decoder.total_out());
        let room = &mut self.output[self.filled..self.filled + STEP];
        let status = decoder.decompress(&rest[..length], room, FlushDecompress::None);
        let (read, written) = (decoder.total_in() - read_before, (decoder.total_out() - written_before) as usize);
        // A member that fails at once is passed over, not tried again.
        self.at += (read as usize).max(usize::from(is_new));
        self.filled += written;
        self.meter.add_expanded(written);
        match status {
            Ok(Status::StreamEnd) => {
                self.end_member(self.filled);
                if let Some(Following { marks, .. }) = self.following {
                    let unread = (self.input.len() - self.at) as u64;
                    marks.note_member_end(self.total_out + (self.released - self.given) as u64, self.total_in - unread);
                }
            }
            Ok(_) if read == 0 && written == 0 => return Err(self.fail(available == 0)),
            Ok(_) if self.filled - self.released > 2 * HELD_BYTES => self.released = self.filled - HELD_BYTES,
            Ok(_) => {}
            Err(_) => return Err(self.fail(false)),
        }
        Ok(true)
    }

    /// Gives out the member's output up to `end`, and drops the rest.
    fn end_member(&mut self, end: usize) {
        self.released = self.released.max(end);
        (self.filled, self.decoder) = (self.released, None);
        self.starts.clear();
    }

    /// Damage near a member's end looks like a cut. That is a risk worth taking for the records before
    /// it, but a member that is a single WARC record has none.
    fn end_cut_member(&mut self, end: usize) {
        let held = self.output.get(self.released..end).unwrap_or_default();
        let is_one_record = held.starts_with(b"WARC/") && memmem::find(held, b"\n\r\nWARC/").is_none();
        self.end_member(if is_one_record { 0 } else { end });
    }

    /// Ends a member that is damaged or cut. What precedes a cut is sound, while damage may be anywhere.
    fn fail(&mut self, is_at_end: bool) -> io::Error {
        let mut starts = self.starts.iter().filter(|&&(start, _)| is_header(&self.input[start..]));
        // What follows in the file may change how this member is read, so no later place is final.
        let may_grow = self.following.take_if(|_| is_at_end).is_some_and(|following| (following.may_grow)());
        match starts.next().filter(|_| self.debt < STRAY_BYTES.cast_signed()) {
            // It is more likely unfinished than cut, and what looks like the next member is gzipped data in it.
            Some(&(_, filled)) if may_grow => {
                self.end_cut_member(filled);
                self.at = self.input.len();
                return io::ErrorKind::UnexpectedEof.into();
            }
            Some(&(start, filled)) => {
                self.debt += (self.at - start).cast_signed() / 8;
                self.at = start;
                self.end_cut_member(filled);
            }
            None if is_at_end => {
                self.end_cut_member(self.filled);
                return io::ErrorKind::UnexpectedEof.into();
            }
            None => self.end_member(0),
        }
        match self.skip_to_member() {
            Ok(_) => io::Error::other(DamagedMember),
            Err(error) => error,
        }
    }
}

/// Whether the fixed fields of a header are as some program writes them: no reserved flag, a known
/// level and a known system. Chance gives that about once in 100 GB.
fn is_header(bytes: &[u8]) -> bool {
    matches!(bytes, [_, _, _, 0..32, _, _, _, _, 0 | 2 | 4, 0..=19 | 255, ..]) || bytes.len() < 10
}

impl Read for Members<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.given == self.released {
            if let Some(error) = self.error.take() {
                return Err(error);
            }
            if self.given > 0 {
                self.output.copy_within(self.given..self.filled, 0);
                self.starts.iter_mut().for_each(|(_, filled)| *filled = filled.saturating_sub(self.given));
                (self.filled, self.given, self.released) = (self.filled - self.given, 0, 0);
            }
            match self.step() {
                Ok(true) => {}
                Ok(false) => return Ok(0),
                Err(error) => {
                    // An error of the stream around this one cuts the member short.
                    self.end_member(self.filled);
                    self.error = Some(error);
                }
            }
        }
        let count = (&self.output[self.given..self.released]).read(buffer)?;
        self.given += count;
        self.total_out += count as u64;
        Ok(count)
    }
}
