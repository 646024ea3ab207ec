//! Where the reading of a file of records stopped, and how to tell that the file has only grown since.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use pagelake_parse::Limits;
use serde::{Deserialize, Serialize};

use crate::Stamp;
use crate::digest::{Digest, Digester};
use crate::unpack::Mark;

/// Up to this size, comparing all that was read takes no noticeable time.
const QUICKLY_COMPARED: u64 = 1 << 20;
/// A sample is so many pieces of this size: the first, the last, and others at even steps between.
const PIECES: u64 = 8;
const PIECE_BYTES: u64 = 1024;

/// Where to go on reading a JSON-lines or WARC file.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Bookmark {
    #[serde(flatten)]
    pub(crate) mark: Mark,
    /// The file's size and fingerprint when it was opened.
    size: u64,
    fingerprint: i64,
    /// Of every byte that was read, as it was read. It may reach past the mark.
    read: Digest,
    /// Of a sample of the bytes before the mark, and of the program and the limits that they were read with.
    sample: String,
}

/// How much of what was read before is compared with the file, before a reading skips it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    /// Every byte.
    Whole,
    /// A sample, which finds most rewrites at once. A whole comparison must follow once the writer is done.
    Sample,
}

impl Bookmark {
    pub(crate) fn new(mark: Mark, read: Digest, file: &File, stamp: &Stamp, limits: &Limits) -> Option<Self> {
        let sample = sample(file, mark.offset, limits)?;
        Some(Self { mark, size: stamp.size, fingerprint: stamp.fingerprint, read, sample })
    }

    /// How many records come before it.
    pub fn records(&self) -> u64 {
        self.mark.records
    }

    /// Whether a [`Comparison::Whole`] may take a noticeable time.
    pub fn is_slow_to_compare(&self) -> bool {
        self.read.length > QUICKLY_COMPARED
    }

    /// Whether the file is in the state in which it was last opened.
    pub fn is_of(&self, stamp: &Stamp) -> bool {
        stamp.fingerprint == self.fingerprint
    }

    /// If the file is as it was, or longer with the same start: the digester with which to go on.
    pub(crate) fn resume(
        &self,
        file: &File,
        stamp: &Stamp,
        limits: &Limits,
        comparison: Comparison,
    ) -> Option<Digester> {
        // A write sets the file's times before its size, and `stamp` may be from between the two.
        std::thread::sleep(stamp.unsettled_for());
        let has_grown = || file.metadata().is_ok_and(|now| now.len() > self.size);
        if !(self.is_of(stamp) || has_grown()) || sample(file, self.mark.offset, limits)? != self.sample {
            return None;
        }
        let trusted = if comparison == Comparison::Whole { Digest::default() } else { self.read };
        let (mut file, mut digester) = (file, Digester::after_blocks_of(&trusted));
        file.seek(SeekFrom::Start(digester.length())).ok()?;
        digester.read_from(file.take(self.read.length - digester.length())).ok()?;
        (digester.digest() == self.read).then_some(digester)
    }
}

/// `None` if the file is shorter than `length`, or cannot be read.
fn sample(file: &File, length: u64, limits: &Limits) -> Option<String> {
    let (mut hasher, mut piece) = (blake3::Hasher::new(), vec![0; PIECE_BYTES.min(length) as usize]);
    // Under other limits, or in another release, a record that was rejected may load.
    hasher.update(format!("{} {limits:?}", env!("CARGO_PKG_VERSION")).as_bytes());
    let last = length - piece.len() as u64;
    for from_last in 0..PIECES {
        file.read_exact_at(&mut piece, last - last * from_last / (PIECES - 1)).ok()?;
        hasher.update(&piece);
    }
    Some(hasher.finalize().to_hex()[..16].to_owned())
}
