//! For a file that is one dump: tells one that has grown from one that was overwritten, even across a rename.

use std::fs::File;
use std::io::{Read, Seek};
use std::ops::ControlFlow;
use std::path::Path;

use pagelake_parse::{Dump, Limits, PageId};

use super::metadata::FileMetadata;
use crate::{InputState, OpenOptions, ReadOutcome, Record, is_placeholder, unpack};

/// What the lake knew of a file before this read, under its present name or an earlier one.
pub(super) struct Growth {
    /// As in [`ReadOutcome::fingerprint_before_rename`].
    pub(super) fingerprint_before_rename: Option<i64>,
    /// The provisional pages that it gave, each with the file's size at the time.
    old_pages: Vec<(PageId, u64)>,
    /// Whether it has not changed since. A different page from it is then a newer parser's correction.
    is_unchanged: bool,
}

/// The state that the lake has of the file under an earlier name.
pub(super) fn state_before_rename(metadata: &FileMetadata, options: &OpenOptions<'_>) -> Option<InputState> {
    let (old_name, state) = (options.find_by_identity)(metadata.identity)?;
    // If the inode is still at its old path, this is a second hard link and not a rename.
    let is_still_there = !is_placeholder(&old_name)
        && FileMetadata::at(Path::new(&*old_name)).is_some_and(|there| there.identity == metadata.identity);
    (!is_still_there).then_some(state)
}

impl Growth {
    pub(super) fn new(metadata: &FileMetadata, previous: Option<&InputState>, renamed: Option<&InputState>) -> Self {
        let states = previous.into_iter().chain(renamed);
        Self {
            fingerprint_before_rename: renamed.map(|state| state.checkpoint.fingerprint),
            old_pages: states.filter_map(|state| Some((state.provisional_page()?, state.checkpoint.size))).collect(),
            is_unchanged: previous.is_some_and(|state| state.checkpoint.fingerprint == metadata.fingerprint),
        }
    }

    /// The pages that this read may withdraw.
    pub(super) fn old_pages(&self) -> Vec<PageId> {
        self.old_pages.iter().map(|&(page, _)| page).collect()
    }

    /// Withdraws each old page that was only the start of the file's new one.
    pub(super) fn withdraw_old_pages(&self, file: &File, limits: &Limits, outcome: &mut ReadOutcome) {
        // The file may have no page now: its writer has truncated it to start again, or has appended bytes that do not
        // parse yet. It then keeps its old page and size, so that the page can still be withdrawn once the file is whole.
        if let (None, Some(&(old, old_size))) = (outcome.page, self.old_pages.first()) {
            (outcome.page, outcome.checkpoint.size) = (Some(old), old_size);
        }
        for &(old, old_size) in self.old_pages.iter().filter(|&&(old, _)| Some(old) != outcome.page) {
            if self.is_unchanged
                || (old_size < outcome.checkpoint.size && starts_with_page(file, old_size, old, limits))
            {
                outcome.withdrawn.push(old);
            }
        }
    }
}

/// Whether the file's first `size` bytes, read as a file of their own, are this page. Reading again the few files
/// that grow costs less than keeping a hash of every file's raw bytes.
fn starts_with_page(mut file: &File, size: u64, page: PageId, limits: &Limits) -> bool {
    let mut is_same = false;
    let mut compare = |_: &str, record: Record<'_>| {
        if let Record::Dump { bytes, envelope, .. } = record {
            is_same = Dump::decode(&bytes, envelope).is_ok_and(|dump| dump.id() == page);
        }
        ControlFlow::Break(())
    };
    file.rewind().and_then(|()| unpack(&mut file.take(size), limits, &mut compare)).is_ok() && is_same
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Checkpoint;

    #[test]
    fn another_page_of_the_same_size_replaces_the_old_one_only_if_the_file_is_unchanged() {
        let mut file = tempfile::tempfile().unwrap();
        std::io::Write::write_all(&mut file, b"<p>Tea").unwrap();
        let (metadata, limits) = (FileMetadata::of(&file.metadata().unwrap()), Limits::default());
        let [old, new] = [1, 2].map(|id| format!("{id:032x}").parse().unwrap());
        for (fingerprint, withdrawn) in [(metadata.fingerprint, vec![old]), (metadata.fingerprint ^ 2, vec![])] {
            let checkpoint = Checkpoint { fingerprint, size: metadata.size, ..Checkpoint::default() };
            let state = InputState {
                checkpoint: checkpoint.clone(),
                page: Some(old),
                is_provisional: true,
                ..Default::default()
            };
            let mut outcome = ReadOutcome { checkpoint, page: Some(new), ..ReadOutcome::default() };
            Growth::new(&metadata, Some(&state), None).withdraw_old_pages(&file, &limits, &mut outcome);
            assert_eq!(outcome.withdrawn, withdrawn);
        }
    }
}
