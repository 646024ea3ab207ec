//! Where to resume in a JSON Lines or WARC file, and how to verify that the file has only been appended to since.

use std::fs::File;
use std::os::unix::fs::FileExt;

use pagelake_parse::Limits;
use serde::{Deserialize, Serialize};

use super::digest::{Digest, Digester};
use super::metadata::FileMetadata;
use crate::Checkpoint;
use crate::containers::Mark;

/// Up to this size, hashing all that was read takes no noticeable time.
const QUICKLY_VERIFIED: u64 = 1 << 20;
/// A sample is this many pieces of this size, evenly spaced from the first byte to the last.
const PIECES: u64 = 8;
const PIECE_BYTES: u64 = 1024;

/// A file's [`Checkpoint::position`](crate::Checkpoint::position). It is stored as JSON.
#[derive(Deserialize, Serialize)]
pub(super) struct Position {
    /// The end of the last complete record.
    #[serde(flatten)]
    pub(super) mark: Mark,
    /// The file's size and fingerprint when it was opened.
    size: u64,
    fingerprint: i64,
    /// The checkpoint's hash of every byte that was read. It may reach past the mark.
    #[serde(skip)]
    read: Digest,
    /// The hash of a sample of the bytes before the mark, and of pagelake's version and limits.
    sample: String,
}

/// How much of the part that a resumed read skips is checked against its hash.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verification {
    /// Every byte.
    Full,
    /// A sample, which detects most rewrites. A full verification must follow once the writer is done.
    Sample,
}

impl Position {
    pub(super) fn new(mark: Mark, file: &File, metadata: &FileMetadata, limits: &Limits) -> Option<Self> {
        let sample = sample(file, mark.offset, limits)?;
        Some(Self { mark, size: metadata.size, fingerprint: metadata.fingerprint, read: Digest::default(), sample })
    }

    pub(super) fn of(checkpoint: &Checkpoint) -> Option<Self> {
        Some(Self { read: Digest::of(checkpoint)?, ..serde_json::from_str(checkpoint.position.as_ref()?).ok()? })
    }

    pub(super) fn to_json(&self) -> Box<str> {
        serde_json::to_string(self).expect("the keys are strings").into()
    }

    /// Whether a full verification may take a noticeable time.
    pub(super) fn is_slow_to_verify(&self) -> bool {
        self.read.length > QUICKLY_VERIFIED
    }

    /// Whether the file is unchanged since the read that made this position opened it.
    pub(super) fn is_of(&self, metadata: &FileMetadata) -> bool {
        metadata.fingerprint == self.fingerprint
    }

    /// If the file is unchanged or only appended to: a digester that has covered the same bytes as the last read.
    /// Moves the file's offset.
    pub(super) fn verify(
        &self,
        file: &File,
        metadata: &FileMetadata,
        limits: &Limits,
        verification: Verification,
    ) -> Option<Digester> {
        // Linux updates a file's times before its size, and `metadata` may have been taken between the two. So wait a
        // tick, and stat again before concluding that the file changed without growing.
        std::thread::sleep(metadata.until_next_tick());
        let has_grown = || file.metadata().is_ok_and(|now| now.len() > self.size);
        if !(self.is_of(metadata) || has_grown()) || sample(file, self.mark.offset, limits)? != self.sample {
            return None;
        }
        let trusted = if verification == Verification::Full { Digest::default() } else { self.read };
        self.read.verify(file, &trusted)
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
