//! Applies a group of batches to the ledger, and so works out what their commit adds to the lake and removes from it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::HashMap;
use pagelake_parse::PageId;

use super::in_flight::InFlight;
use crate::Summary;
use crate::fetches::Fetch;
use crate::ledger::{BlockedFor, Change, Ledger};

/// What the committer needs to know of a batch.
#[derive(Default)]
pub(super) struct BatchContents {
    /// The pages that it has rows of. It has claimed them, so no other batch has them.
    pub(super) pages: Vec<BatchPage>,
    /// The fetches that gave no page, or one that the lake has.
    pub(super) fetches: Vec<Fetch>,
    /// The memory that all its fetches take, those of its pages and duplicates too.
    pub(super) fetch_bytes: usize,
    /// Pages, new or not, that came from inputs which cannot be half-written, and so are not provisional.
    pub(super) confirmed: Vec<PageId>,
    /// The inputs whose checkpoints must wait for this batch.
    pub(super) inputs: Vec<Arc<InFlight>>,
    pub(super) duplicates: Vec<PendingDuplicate>,
    /// Whether one of the inputs withdraws a page.
    pub(super) withdraws_pages: bool,
    /// Counts the records that add no rows.
    pub(super) summary: Summary,
}

pub(super) struct BatchPage {
    pub(super) id: PageId,
    pub(super) is_truncated: bool,
    pub(super) warnings: Vec<&'static str>,
    /// `None` if it has no address.
    pub(super) fetch: Option<Fetch>,
}

/// A duplicate of a page that another batch has claimed but not yet committed. The checkpoint of the duplicate's input
/// must wait for that batch too, since a crash in between could otherwise lose the page.
pub(super) struct PendingDuplicate {
    pub(super) page: PageId,
    pub(super) input: Arc<InFlight>,
    /// As for [`BatchContents::confirmed`].
    pub(super) is_confirmed: bool,
    pub(super) fetch: Option<Fetch>,
}

impl BatchContents {
    pub(super) fn held_inputs(&self) -> impl Iterator<Item = &InFlight> {
        self.inputs.iter().chain(self.duplicates.iter().map(|duplicate| &duplicate.input)).map(Arc::as_ref)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.held_inputs().next().is_none() && self.summary == Summary::default()
    }
}

pub(super) struct Reconciled {
    pub(super) change: Change,
    pub(super) summary: Summary,
    /// The duplicates whose pages are in batches that are still to come.
    pub(super) still_pending: Vec<PendingDuplicate>,
}

/// `epoch` is the ingester's.
pub(super) fn reconcile(ledger: &mut Ledger, epoch: u64, batches: Vec<BatchContents>) -> Reconciled {
    let (mut change, mut summary) = (Change::default(), Summary::default());
    let (mut inputs, mut confirmed, mut duplicates, mut fetches) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, mut batch) in batches.into_iter().enumerate() {
        summary.add(&batch.summary);
        for page in batch.pages {
            let blocked_url = page.fetch.as_ref().map(|fetch| &fetch.event.url).filter(|url| ledger.blocks_url(url));
            // `forget` may have blocked the page or its address since it was read.
            if blocked_url.is_some() || ledger.is_forgotten(page.id) {
                if let Some(url) = blocked_url.filter(|_| !ledger.is_accounted_for(page.id)) {
                    ledger.block_page(page.id, BlockedFor::Address(url.clone()), &mut change);
                }
                summary.forgotten += 1;
                continue;
            }
            fetches.extend(page.fetch);
            ledger.add_page(page.id, page.is_truncated, index, &mut change);
            summary.loaded += 1;
            page.warnings.iter().for_each(|warning| *summary.warnings.entry(warning).or_default() += 1);
        }
        fetches.append(&mut batch.fetches);
        inputs.append(&mut batch.inputs);
        confirmed.append(&mut batch.confirmed);
        duplicates.append(&mut batch.duplicates);
    }
    for duplicate in duplicates.extract_if(.., |duplicate| ledger.is_accounted_for(duplicate.page)) {
        confirmed.extend(duplicate.is_confirmed.then_some(duplicate.page));
        duplicate.input.note_coverage(ledger.coverage(duplicate.page));
        fetches.extend(duplicate.fetch);
        inputs.push(duplicate.input);
    }
    let blocked_by_url = change.newly_forgotten.len();
    // Store an input's checkpoint only if this commit holds its last reference. All its pages are then in this commit or
    // an earlier one.
    let mut unfinished = HashMap::default();
    for input in inputs {
        let edition = input.report().edition.filter(|_| input.has_undated_members.load(Ordering::Relaxed));
        let (name, identity) = (Arc::clone(&input.name), input.identity);
        match Arc::into_inner(input).filter(|input| input.report().outcome.is_some()) {
            Some(input) => {
                unfinished.remove(&name);
                input.record(epoch, ledger, &mut change);
            }
            None => unfinished.extend(edition.map(|edition| (name, (identity.unwrap_or(0), edition)))),
        }
    }
    unfinished.iter().for_each(|(name, &(identity, edition))| ledger.record_edition(name, identity, edition));
    confirmed.into_iter().for_each(|page| ledger.inputs.confirm_page(page));
    ledger.finish_change(&mut change);
    fetches.into_iter().for_each(|fetch| ledger.add_fetch(fetch, &mut change));
    let blocked_after_loading = (change.newly_forgotten.len() - blocked_by_url) as u64;
    summary.loaded -= blocked_after_loading;
    summary.forgotten += blocked_after_loading;
    Reconciled { change, summary, still_pending: duplicates }
}

#[cfg(test)]
mod tests {
    use pagelake_source::{Checkpoint, ReadOutcome};

    use super::*;

    fn page(number: u32) -> PageId {
        format!("{number:032x}").parse().unwrap()
    }

    fn input(name: &str, page: Option<PageId>, withdrawn: &[PageId]) -> Arc<InFlight> {
        let input = InFlight { name: name.into(), provisional: Some(withdrawn.to_vec()), ..InFlight::default() };
        let checkpoint = Checkpoint { fingerprint: 1, ..Checkpoint::default() };
        input.report().outcome =
            Some(ReadOutcome { checkpoint, page, withdrawn: withdrawn.to_vec(), ..ReadOutcome::default() });
        input.into()
    }

    fn batch(number: u32, input: Arc<InFlight>) -> BatchContents {
        BatchContents {
            pages: vec![BatchPage { id: page(number), is_truncated: false, warnings: vec!["odd"], fetch: None }],
            inputs: vec![input],
            ..BatchContents::default()
        }
    }

    #[test]
    fn a_container_is_recorded_with_the_last_batch_that_has_a_page_of_it() {
        let (ledger, container) = (&mut Ledger::default(), input("all.zip", None, &[]));
        let summary = reconcile(ledger, 0, vec![batch(1, Arc::clone(&container))]).summary;
        assert_eq!((summary.loaded, summary.warnings["odd"]), (1, 1));
        assert!(ledger.inputs.get("all.zip").is_none());
        reconcile(ledger, 0, vec![batch(2, container)]);
        assert!(ledger.inputs.get("all.zip").is_some());
    }

    #[test]
    fn a_duplicate_is_recorded_no_sooner_than_its_page() {
        let ledger = &mut Ledger::default();
        let duplicate =
            PendingDuplicate { page: page(1), input: input("all.zip", None, &[]), is_confirmed: true, fetch: None };
        let Reconciled { still_pending, change, .. } =
            reconcile(ledger, 0, vec![BatchContents { duplicates: vec![duplicate], ..BatchContents::default() }]);
        assert!(change.is_empty());

        let carried = BatchContents { duplicates: still_pending, ..BatchContents::default() };
        let reconciled = reconcile(ledger, 0, vec![carried, batch(1, input("a", Some(page(1)), &[]))]);
        assert!(reconciled.still_pending.is_empty() && ledger.inputs.get("all.zip").is_some());
        assert_eq!(reconciled.change.added[&page(1)], 1);

        // The container's copy shows that the page was whole, whatever becomes of the other input.
        assert!(reconcile(ledger, 0, vec![batch(2, input("a", Some(page(2)), &[page(1)]))]).change.removed.is_empty());
    }

    #[test]
    fn a_page_that_is_read_again_replaces_itself() {
        let ledger = &mut Ledger::default();
        reconcile(ledger, 0, vec![batch(1, input("a", Some(page(1)), &[]))]);
        let change = reconcile(ledger, 0, vec![batch(1, input("a", Some(page(1)), &[]))]).change;
        assert!(change.removed.contains(&page(1)) && change.added.contains_key(&page(1)));
    }
}
