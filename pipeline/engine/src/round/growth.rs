//! Tells a file that has grown, or been renamed, from one that is new or overwritten.

use std::path::Path;

use pagelake_parse::{Limits, PageId};
use pagelake_source::{Input, Stamp};

use crate::ledger::{FileOutcome, Ledger};

/// What the ledger knew of a file before this reading: under its name, or under an earlier one.
#[derive(Default)]
pub(super) struct Past {
    renamed_from: Option<i64>,
    /// Provisional pages that it held, each with its size then.
    held: Vec<(PageId, u64)>,
}

impl Past {
    pub(super) fn of(ledger: &Ledger, source: &str, stamp: &Stamp) -> Self {
        // If the inode is still at its old path, this is a second hard link to it and no rename.
        // A name that is not absolute is one that the ledger made up.
        let is_still_at = |name: &str| {
            name.starts_with('/')
                && Input::stamp_at(Path::new(name)).is_some_and(|there| there.identity == stamp.identity)
        };
        let renamed =
            ledger.file_by_identity(stamp.identity).filter(|(name, _)| name.as_ref() != source && !is_still_at(name));
        let renamed = renamed.map(|(_, file)| file);
        let files = ledger.file(source).into_iter().chain(renamed);
        Self {
            renamed_from: renamed.map(|file| file.fingerprint),
            held: files.filter_map(|file| Some((file.provisional_page()?, file.size))).collect(),
        }
    }

    pub(super) fn held_a_page(&self) -> bool {
        !self.held.is_empty()
    }

    /// The outcome of having read `size` bytes of the file, and found `page` if it is a single dump.
    pub(super) fn outcome(
        self,
        input: &Input,
        stamp: &Stamp,
        size: u64,
        page: Option<PageId>,
        limits: &Limits,
    ) -> FileOutcome {
        // A file that held a page may hold none now: its writer has emptied it to start again, or
        // has appended bytes that do not parse yet. It keeps its old page and size. Otherwise that
        // page would count as overwritten, and would stay in the lake once the file has grown whole.
        let (page, size) = match (page, self.held.first()) {
            (None, Some(&(old, old_size))) => (Some(old), old_size),
            _ => (page, size),
        };
        let has_outgrown = |&(old, old_size): &(PageId, u64)| {
            Some(old) != page && old_size < size && input.starts_with_page(old_size, old, limits)
        };
        FileOutcome {
            fingerprint: stamp.fingerprint,
            identity: stamp.identity,
            size,
            page,
            renamed_from: self.renamed_from,
            outgrown: self.held.into_iter().filter(has_outgrown).map(|(old, _)| old).collect(),
            blocked: Vec::new(),
        }
    }
}
