//! Tells a file that has grown, or been renamed, from one that is new or overwritten.

use std::path::Path;

use pagelake_parse::{Limits, PageId};
use pagelake_source::{Input, Stamp};

use crate::ledger::{FileOutcome, Ledger, is_real_name};

/// What the ledger knew of a file before this reading: under its name, or under an earlier one.
#[derive(Default)]
pub(super) struct Past {
    renamed_from: Option<i64>,
    /// Provisional pages that it held, each with its size then.
    held: Vec<(PageId, u64)>,
    /// Whether it is as it was then. Another page from it is then a newer parser's correction of the old one.
    is_unchanged: bool,
}

impl Past {
    pub(super) fn of(ledger: &Ledger, source: &str, stamp: &Stamp) -> Self {
        // If the inode is still at its old path, this is a second hard link to it and no rename.
        let is_still_at = |name: &str| {
            is_real_name(name) && Input::stamp_at(Path::new(name)).is_some_and(|there| there.identity == stamp.identity)
        };
        let renamed =
            ledger.file_by_identity(stamp.identity).filter(|(name, _)| name.as_ref() != source && !is_still_at(name));
        let renamed = renamed.map(|(_, file)| file);
        let files = ledger.file(source).into_iter().chain(renamed);
        Self {
            renamed_from: renamed.map(|file| file.fingerprint),
            held: files.filter_map(|file| Some((file.provisional_page()?, file.size))).collect(),
            is_unchanged: ledger.file(source).is_some_and(|file| file.fingerprint == stamp.fingerprint),
        }
    }

    /// The pages that the file may have outgrown.
    pub(super) fn pages(&self) -> Vec<PageId> {
        self.held.iter().map(|&(page, _)| page).collect()
    }

    /// The outcome of having read `size` bytes of the file, and found `page` if it is a single dump.
    pub(super) fn outcome(
        &self,
        input: &Input,
        stamp: &Stamp,
        size: u64,
        page: Option<PageId>,
        has_members: bool,
        limits: &Limits,
    ) -> FileOutcome {
        // A file that held a page may hold none now: its writer has emptied it to start again, or
        // has appended bytes that do not parse yet. It keeps its old page and size. Otherwise that
        // page would count as overwritten, and would stay in the lake once the file has grown whole.
        let (page, size) = match (page, self.held.first()) {
            (None, Some(&(old, old_size))) if !has_members => (Some(old), old_size),
            _ => (page, size),
        };
        let has_outgrown = |&(old, old_size): &(PageId, u64)| {
            let has_grown = || old_size < size && input.starts_with_page(old_size, old, limits);
            !has_members && Some(old) != page && (self.is_unchanged || has_grown())
        };
        FileOutcome {
            fingerprint: stamp.fingerprint,
            identity: stamp.identity,
            size,
            page,
            renamed_from: self.renamed_from,
            outgrown: self.held.iter().copied().filter(has_outgrown).map(|(old, _)| old).collect(),
            ..FileOutcome::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use pagelake_source::Inputs;

    use super::*;
    use crate::ledger::Change;

    #[test]
    fn another_page_replaces_the_old_one_only_if_the_file_is_unchanged() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("page.html");
        std::fs::write(&path, "<p>Tea").unwrap();
        let selection = Inputs::find(std::slice::from_ref(&path), Default::default(), Path::new("lake")).selection;
        let input = Input::open(&path, &selection).unwrap();
        let (stamp, [old, new]) = (input.stamp().unwrap(), [1, 2].map(|id| format!("{id:032x}").parse().unwrap()));
        for (fingerprint, replaced) in [(stamp.fingerprint, vec![old]), (stamp.fingerprint ^ 2, vec![])] {
            let (mut ledger, mut change) = (Ledger::default(), Change::default());
            ledger.add_page(old, false, 0, &mut change);
            let earlier = FileOutcome { fingerprint, size: stamp.size, page: Some(old), ..FileOutcome::default() };
            ledger.record_file("/page.html".into(), earlier, Vec::new(), &mut change);
            let past = Past::of(&ledger, "/page.html", &stamp);
            assert_eq!(
                past.outcome(&input, &stamp, stamp.size, Some(new), false, &Limits::default()).outgrown,
                replaced
            );
        }
    }
}
