//! Tells whether a file's undated records were read before, or are new fetches in a newer file.

use std::fs::File;
use std::io::Seek;

use super::digest::Digest;
use super::metadata::FileMetadata;
use crate::InputState;

/// A file up to this size may be hashed on a worker thread. A larger one is opened again by a streamer.
const QUICKLY_HASHED: u64 = 1 << 20;

/// The edition of the first of the `earlier` states since which the file is unchanged or has only grown.
/// The file's offset must be 0, and is so again afterwards.
pub(super) fn continued<'a>(
    mut file: &File,
    metadata: &FileMetadata,
    earlier: impl Iterator<Item = &'a InputState>,
    may_block: bool,
) -> Option<i64> {
    let mut is_continued = |state: &InputState| {
        let last = &state.checkpoint;
        match Digest::of(last) {
            _ if (metadata.size, metadata.modified_at) == (last.size, last.modified_at) => true,
            // A file that was written again, even with the same bytes, is a newer file. One whose time went back is
            // not: a download gets the server's time when it ends.
            _ if metadata.size < last.size => false,
            _ if metadata.size == last.size && metadata.modified_at > last.modified_at => false,
            Some(digest) if may_block || metadata.size <= QUICKLY_HASHED => {
                let is_prefix = digest.verify(file, &Digest::default()).is_some();
                file.rewind().is_ok() && is_prefix
            }
            Some(_) => false,
            // It was a single record, or its first read was interrupted. Only an equal record in the same place counts
            // as a repeat, so assuming growth never loses a changed page.
            None => state.page.is_some() || (last.size == 0 && last.identity == metadata.identity),
        }
    };
    earlier.filter(|state| state.edition.is_some()).find(|state| is_continued(state))?.edition
}
