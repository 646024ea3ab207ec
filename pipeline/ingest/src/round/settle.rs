//! Settling: deciding, against the ledger, what some batches add to the lake and remove from it.

use std::sync::Arc;

use pagelake_parse::PageId;

use super::reading::Reading;
use crate::Summary;
use crate::ledger::{Change, Ledger};

/// What the committer needs to know of a batch.
#[derive(Default)]
pub(super) struct Contents {
    /// The pages that it has rows of. No other batch has them.
    pub(super) pages: Vec<ReadPage>,
    /// Pages, new or not, that were seen where they cannot be half-written.
    pub(super) confirmed: Vec<PageId>,
    pub(super) files: Vec<Arc<Reading>>,
    pub(super) copies: Vec<SecondCopy>,
    /// Whether a file has grown past a page, which the commit may then withdraw.
    pub(super) has_growth: bool,
    /// The outcomes that need no decision.
    pub(super) summary: Summary,
}

pub(super) struct ReadPage {
    pub(super) id: PageId,
    pub(super) is_cut: bool,
    pub(super) warnings: Vec<&'static str>,
}

/// A second copy of a page that some batch has and the lake has not. Its file must not be recorded
/// as read before that batch is committed: a crash in between would lose the page.
pub(super) struct SecondCopy {
    pub(super) page: PageId,
    pub(super) file: Arc<Reading>,
    /// Whether it was seen where it cannot be half-written.
    pub(super) is_confirmed: bool,
}

impl Contents {
    pub(super) fn shared_files(&self) -> impl Iterator<Item = &Reading> {
        self.files.iter().chain(self.copies.iter().map(|copy| &copy.file)).map(Arc::as_ref)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.shared_files().next().is_none() && self.summary == Summary::default()
    }
}

pub(super) struct Settled {
    pub(super) change: Change,
    pub(super) summary: Summary,
    /// The copies whose pages are in batches that are still to come.
    pub(super) waiting: Vec<SecondCopy>,
}

/// Makes the batches' changes to the ledger. `epoch` is the ingester's.
pub(super) fn settle(ledger: &mut Ledger, epoch: u64, batches: Vec<Contents>) -> Settled {
    let (mut change, mut summary) = (Change::default(), Summary::default());
    let (mut files, mut confirmed, mut copies) = (Vec::new(), Vec::new(), Vec::new());
    for (index, mut batch) in batches.into_iter().enumerate() {
        summary.add(&batch.summary);
        for page in &batch.pages {
            // `forget` may have blocked it since it was read.
            if ledger.is_forgotten(page.id) {
                summary.forgotten += 1;
                continue;
            }
            ledger.add_page(page.id, page.is_cut, index, &mut change);
            summary.loaded += 1;
            page.warnings.iter().for_each(|warning| *summary.warnings.entry(warning).or_default() += 1);
        }
        files.append(&mut batch.files);
        confirmed.append(&mut batch.confirmed);
        copies.append(&mut batch.copies);
    }
    for copy in copies.extract_if(.., |copy| ledger.has_page(copy.page) || ledger.is_forgotten(copy.page)) {
        confirmed.extend(copy.is_confirmed.then_some(copy.page));
        copy.file.note_page(ledger.holds(copy.page));
        files.push(copy.file);
    }
    // Only the last share of a file gives up its outcome.
    for (source, outcome, rejects) in
        files.into_iter().filter_map(Arc::into_inner).filter_map(|file| file.into_outcome(epoch))
    {
        ledger.record_file(source, outcome, rejects, &mut change);
    }
    confirmed.into_iter().for_each(|page| ledger.confirm_page(page, &mut change));
    ledger.withdraw_outgrown(&mut change);
    summary.loaded -= change.blocked.len() as u64;
    summary.forgotten += change.blocked.len() as u64;
    Settled { change, summary, waiting: copies }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::FileOutcome;

    fn page(number: u32) -> PageId {
        format!("{number:032x}").parse().unwrap()
    }

    fn file(source: &str, page: Option<PageId>, outgrown: &[PageId]) -> Arc<Reading> {
        let file = Reading::failed(source);
        file.finish(FileOutcome { fingerprint: 1, page, outgrown: outgrown.to_vec(), ..FileOutcome::default() });
        file
    }

    fn batch(number: u32, file: Arc<Reading>) -> Contents {
        Contents {
            pages: vec![ReadPage { id: page(number), is_cut: false, warnings: vec!["odd"] }],
            files: vec![file],
            ..Contents::default()
        }
    }

    #[test]
    fn a_container_is_recorded_with_the_last_batch_that_has_a_page_of_it() {
        let (ledger, container) = (&mut Ledger::default(), file("/all.zip", None, &[]));
        let settled = settle(ledger, 0, vec![batch(1, Arc::clone(&container))]);
        assert_eq!((settled.summary.loaded, settled.summary.warnings["odd"]), (1, 1));
        assert!(ledger.file("/all.zip").is_none());
        settle(ledger, 0, vec![batch(2, container)]);
        assert!(ledger.file("/all.zip").is_some());
    }

    #[test]
    fn a_copy_is_recorded_no_sooner_than_its_page() {
        let ledger = &mut Ledger::default();
        let copy = SecondCopy { page: page(1), file: file("/all.zip", None, &[]), is_confirmed: true };
        let Settled { waiting, change, .. } =
            settle(ledger, 0, vec![Contents { copies: vec![copy], ..Contents::default() }]);
        assert!(change.is_empty());

        let carried = Contents { copies: waiting, ..Contents::default() };
        let settled = settle(ledger, 0, vec![carried, batch(1, file("/a", Some(page(1)), &[]))]);
        assert!(settled.waiting.is_empty() && ledger.file("/all.zip").is_some());
        assert_eq!(settled.change.added[&page(1)], 1);

        // The container's copy shows that the page was whole, whatever becomes of the other file.
        assert!(settle(ledger, 0, vec![batch(2, file("/a", Some(page(2)), &[page(1)]))]).change.removed.is_empty());
    }

    #[test]
    fn a_page_that_is_read_again_replaces_itself() {
        let ledger = &mut Ledger::default();
        settle(ledger, 0, vec![batch(1, file("/a", Some(page(1)), &[]))]);
        let change = settle(ledger, 0, vec![batch(1, file("/a", Some(page(1)), &[]))]).change;
        assert!(change.removed.contains(&page(1)) && change.added.contains_key(&page(1)));
    }
}
