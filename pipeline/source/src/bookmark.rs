//! Where the reading of a file of records stopped, and how to tell that the file has only grown since.

use std::fs::File;
use std::os::unix::fs::FileExt;

use pagelake_parse::Limits;
use serde::{Deserialize, Serialize};

use crate::Stamp;
use crate::unpack::Mark;

/// Up to this size, all that was read is compared.
const COMPARED_WHOLE: u64 = 1 << 20;
/// Of a larger file, so many pieces of this size are: the first, the last, and others at even steps between.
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
    /// Of the bytes before the mark, and of the program and the limits that they were read with.
    digest: String,
}

impl Bookmark {
    pub(crate) fn new(mark: Mark, file: &File, stamp: &Stamp, limits: &Limits) -> Option<Self> {
        Some(Self {
            mark,
            size: stamp.size,
            fingerprint: stamp.fingerprint,
            digest: digest(file, mark.offset, limits)?,
        })
    }

    /// How many records come before it.
    pub fn records(&self) -> u64 {
        self.mark.records
    }

    /// Whether the file is as it was, or longer with the same start. One that changed and did not grow was rewritten.
    pub(crate) fn fits(&self, file: &File, stamp: &Stamp, limits: &Limits) -> bool {
        // A write sets the file's times before its size, and `stamp` may be from between the two.
        let has_grown = || {
            std::thread::sleep(stamp.unsettled_for());
            file.metadata().is_ok_and(|now| now.len() > self.size)
        };
        (stamp.fingerprint == self.fingerprint || stamp.size > self.size || has_grown())
            && self.has_start_of(file, limits)
    }

    pub(crate) fn has_start_of(&self, file: &File, limits: &Limits) -> bool {
        digest(file, self.mark.offset, limits).is_some_and(|digest| digest == self.digest)
    }
}

/// `None` if the file is shorter than `length`, or cannot be read.
fn digest(file: &File, length: u64, limits: &Limits) -> Option<String> {
    let (pieces, piece_bytes) = if length <= COMPARED_WHOLE { (1, length) } else { (PIECES, PIECE_BYTES) };
    let (mut hasher, mut piece) = (blake3::Hasher::new(), vec![0; piece_bytes as usize]);
    // Under other limits, or in another release, a record that was rejected may load.
    hasher.update(format!("{} {limits:?}", env!("CARGO_PKG_VERSION")).as_bytes());
    for from_last in 0..pieces {
        let last = length - piece_bytes;
        file.read_exact_at(&mut piece, last - last * from_last / (PIECES - 1)).ok()?;
        hasher.update(&piece);
    }
    Some(hasher.finalize().to_hex()[..16].to_owned())
}
