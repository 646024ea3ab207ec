//! Changes to the ledger's input files, and with them the fate of half-written pages.
//!
//! Nothing tells a half-written file from one that stays cut short, so a page that comes from a
//! file of its own is *provisional*: it is withdrawn when every file that held it has grown into
//! something else. If the page also came from somewhere that can no longer grow (a file that has
//! been overwritten, or a member of a container), a row under a made-up name holds it for good.

use std::sync::Arc;

use pagelake_parse::{Micros, PageId};
use pagelake_source::Bookmark;

use super::input_file::{Holds, InputFile};
use super::{Change, Ledger, Reject};

/// What reading a file found.
#[derive(Debug, Default)]
pub(crate) struct FileOutcome {
    pub(crate) fingerprint: i64,
    pub(crate) identity: i64,
    pub(crate) size: u64,
    /// Its page, if it is a single dump.
    pub(crate) page: Option<PageId>,
    /// The fingerprint that it had under another name, which it no longer has.
    pub(crate) renamed_from: Option<i64>,
    /// Pages that it held earlier, and that its first bytes still are.
    pub(crate) outgrown: Vec<PageId>,
    /// Its pages that were left out because `forget` blocked them.
    pub(crate) blocked: Vec<PageId>,
    pub(crate) holds: Holds,
    pub(crate) bookmark: Option<Bookmark>,
    pub(crate) recheck_at: Option<Micros>,
    /// The rejects of the records before the place where this reading started.
    pub(crate) kept_rejects: Vec<String>,
    /// Whether what the reading knew of the lake may no longer hold, so that it must be done again.
    pub(crate) is_stale: bool,
}

impl Ledger {
    pub(crate) fn record_file(
        &mut self,
        source: Arc<str>,
        outcome: FileOutcome,
        mut rejects: Vec<Reject>,
        change: &mut Change,
    ) {
        rejects.sort_by(|a, b| a.source.cmp(&b.source));
        rejects.dedup_by(|a, b| a.source == b.source);
        let is_settled = |&page: &PageId| self.has_page(page) || self.is_forgotten(page);
        let is_new = |page| change.added.contains_key(&page) && !change.removed.contains(&page);
        let mut kept = outcome.kept_rejects;
        kept.retain(|name| rejects.binary_search_by(|reject| reject.source.cmp(name)).is_err());
        let mut file = InputFile {
            fingerprint: outcome.fingerprint,
            identity: outcome.identity,
            size: outcome.size,
            page: outcome.page,
            is_provisional: outcome
                .page
                .is_some_and(|page| is_new(page) || self.provisional.contains_key(&page) || self.is_forgotten(page)),
            rejected: kept.iter().chain(rejects.iter().map(|reject| &reject.source)).cloned().collect(),
            rejects_digest: digest(&rejects),
            holds: Some(outcome.holds),
            bookmark: outcome.bookmark.map(Box::new),
            recheck_at: outcome.recheck_at,
        };
        // A page that was blocked when the file was read may have been unblocked since.
        if outcome.is_stale || !outcome.page.iter().chain(&outcome.blocked).all(is_settled) {
            file = file.unread();
        }
        // Whoever forgot the start of a page did not want the rest of it.
        if let Some(page) = outcome.page.filter(|&page| is_new(page))
            && let Some(&forgotten) = outcome.outgrown.iter().find(|&&old| self.is_forgotten(old))
        {
            self.remove_page(page, change);
            self.forgotten.insert(page);
            change.blocked.push((page, forgotten));
        }
        if self.file(&source) == Some(&file) {
            return;
        }
        let old_name = self
            .file_by_identity(outcome.identity)
            .filter(|(name, old)| name.as_ref() != &*source && Some(old.fingerprint) == outcome.renamed_from);
        let renamed = old_name.map(|(name, _)| Arc::clone(name)).and_then(|name| self.set_file(name, None, change));
        // Unchanged rejects keep their rows, and so their times.
        let has_same_rejects = self
            .file(&source)
            .is_some_and(|old| (old.rejects_digest, &old.rejected) == (file.rejects_digest, &file.rejected));
        let replaced = self.set_file(source, Some(file), change);
        let kept: foldhash::HashSet<&String> = kept.iter().collect();
        let stale = renamed.iter().chain(replaced.iter().filter(|_| !has_same_rejects)).flat_map(|old| &old.rejected);
        change.removed_rejects.extend(stale.filter(|name| !kept.contains(name)).cloned());
        change.added_rejects.extend(rejects.into_iter().filter(|_| !has_same_rejects));

        for old in renamed.into_iter().chain(replaced) {
            match old.provisional_page().filter(|&page| Some(page) != outcome.page) {
                Some(page) if outcome.outgrown.contains(&page) => change.outgrown.push(page),
                // Replaced by another file, the old one may yet turn up under a new name, and grow.
                Some(page) if old.identity != outcome.identity => self.retire(page, old, change),
                Some(page) => self.keep_page(page, change),
                None => {}
            }
        }
    }

    /// Notes that a provisional page was also seen where it cannot grow.
    pub(crate) fn confirm_page(&mut self, page: PageId, change: &mut Change) {
        if self.provisional.contains_key(&page) || change.outgrown.contains(&page) {
            self.keep_page(page, change);
        }
    }

    pub(super) fn keep_page(&mut self, page: PageId, change: &mut Change) {
        self.retire(page, InputFile::default(), change);
    }

    /// Moves a file's row to a made-up name, where it goes on holding its page.
    fn retire(&mut self, page: PageId, old: InputFile, change: &mut Change) {
        // No absolute path looks like this.
        let name = format!("{page}@{}", old.identity);
        let InputFile { fingerprint, identity, size, .. } = old;
        let file =
            InputFile { fingerprint, identity, size, page: Some(page), is_provisional: true, ..Default::default() };
        if self.file(&name) != Some(&file) {
            self.set_file(name.into(), Some(file), change);
        }
    }

    /// Removes the pages that only files which have since grown ever held.
    pub(crate) fn withdraw_outgrown(&mut self, change: &mut Change) {
        for page in std::mem::take(&mut change.outgrown) {
            if !self.provisional.contains_key(&page) {
                self.remove_page(page, change);
            }
        }
    }

    pub(super) fn set_file(
        &mut self,
        source: Arc<str>,
        file: Option<InputFile>,
        change: &mut Change,
    ) -> Option<InputFile> {
        let before = match file {
            Some(file) => self.insert_file(Arc::clone(&source), file),
            None => self.remove_file(&source),
        };
        change.files.entry(source).or_insert(before.is_some());
        before
    }
}

fn digest(rejects: &[Reject]) -> i64 {
    if rejects.is_empty() {
        return 0;
    }
    let mut hasher = blake3::Hasher::new();
    for Reject { source, fault } in rejects {
        hasher.update(format!("{source}\0{}\0{:?}\0", fault.message, fault.line).as_bytes());
    }
    let mut digest = [0; 8];
    digest.copy_from_slice(&hasher.finalize().as_bytes()[..8]);
    i64::from_le_bytes(digest)
}

#[cfg(test)]
mod tests {
    use pagelake_parse::{Code, Fault};

    use super::*;

    fn page(number: u32) -> PageId {
        format!("{number:032x}").parse().unwrap()
    }

    /// One commit, in which the file with an inode was found to hold a page, having grown past `outgrown`.
    fn read(ledger: &mut Ledger, name: &str, inode: i64, number: u32, outgrown: &[u32]) -> Change {
        let mut change = Change::default();
        if !ledger.has_page(page(number)) {
            ledger.add_page(page(number), false, 0, &mut change);
        }
        let earlier_name = ledger.file_by_identity(inode).filter(|(old, _)| old.as_ref() != name);
        let outcome = FileOutcome {
            fingerprint: inode * 100 + i64::from(number),
            identity: inode,
            size: number.into(),
            page: Some(page(number)),
            renamed_from: earlier_name.map(|(_, file)| file.fingerprint),
            outgrown: outgrown.iter().copied().map(page).collect(),
            ..FileOutcome::default()
        };
        ledger.record_file(name.into(), outcome, Vec::new(), &mut change);
        ledger.withdraw_outgrown(&mut change);
        change
    }

    fn pages(ledger: &Ledger) -> Vec<u32> {
        (1..10).filter(|&number| ledger.has_page(page(number))).collect()
    }

    #[test]
    fn a_page_leaves_when_the_last_file_that_held_it_has_grown() {
        let ledger = &mut Ledger::default();
        read(ledger, "/a", 1, 1, &[]);
        read(ledger, "/copy", 2, 1, &[]);
        assert!(read(ledger, "/a", 1, 2, &[1]).removed.is_empty());
        assert!(read(ledger, "/copy", 2, 2, &[1]).removed.contains(&page(1)));
        assert_eq!(pages(ledger), [2]);
    }

    #[test]
    fn a_page_stays_if_its_file_was_overwritten_or_a_container_has_it() {
        let ledger = &mut Ledger::default();
        read(ledger, "/a", 1, 1, &[]);
        read(ledger, "/copy", 2, 1, &[]);
        read(ledger, "/a", 1, 2, &[]);
        read(ledger, "/copy", 2, 3, &[1]);
        ledger.confirm_page(page(3), &mut Change::default());
        read(ledger, "/copy", 2, 4, &[3]);
        assert_eq!(pages(ledger), [1, 2, 3, 4]);
    }

    #[test]
    fn a_renamed_file_keeps_one_row_and_can_still_grow() {
        let ledger = &mut Ledger::default();
        read(ledger, "/a", 1, 1, &[]);
        read(ledger, "/b", 1, 1, &[]);
        assert!(ledger.file("/a").is_none());
        read(ledger, "/c", 1, 2, &[1]);
        assert_eq!((pages(ledger), ledger.files.len()), (vec![2], 1));
    }

    #[test]
    fn what_a_forgotten_page_grows_into_is_blocked_too() {
        let ledger = &mut Ledger::default();
        read(ledger, "/a", 1, 1, &[]);
        ledger.pages.remove(&page(1));
        ledger.forgotten.insert(page(1));
        assert_eq!(read(ledger, "/a", 1, 2, &[1]).blocked, [(page(2), page(1))]);
        assert_eq!(read(ledger, "/a", 1, 3, &[2]).blocked, [(page(3), page(2))]);
        read(ledger, "/a", 1, 4, &[]);
        assert_eq!(pages(ledger), [4]);
    }

    #[test]
    fn a_container_is_read_again_if_a_page_of_it_was_unblocked_before_its_commit() {
        let ledger = &mut Ledger::default();
        ledger.forgotten.insert(page(1));
        for (blocked, fingerprint) in [(1, 7), (2, 0)] {
            let outcome = FileOutcome { fingerprint: 7, blocked: vec![page(blocked)], ..FileOutcome::default() };
            ledger.record_file("/all.zip".into(), outcome, Vec::new(), &mut Change::default());
            assert_eq!(ledger.file("/all.zip").unwrap().fingerprint, fingerprint);
        }
    }

    #[test]
    fn rejects_are_rewritten_only_when_they_differ() {
        let ledger = &mut Ledger::default();
        let mut reject = |fingerprint, message: &str| {
            let rejects = vec![Reject { source: "/a".to_owned(), fault: Fault::new(Code::Malformed, message) }];
            let (outcome, mut change) = (FileOutcome { fingerprint, ..FileOutcome::default() }, Change::default());
            ledger.record_file("/a".into(), outcome, rejects, &mut change);
            (change.removed_rejects.len(), change.added_rejects.len())
        };
        assert_eq!([reject(1, "cut"), reject(3, "cut"), reject(5, "garbled")], [(0, 1), (0, 0), (1, 1)]);
    }
}
