//! The uncommitted work that one round of a daemon leaves to the next: batches that wait for the rewrite budget, and
//! streams that are still being read.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use pagelake_parse::PageId;

use super::batch::SealedBatch;
use super::rewrite_budget::RewriteBudget;

/// Batches do not wait for the rewrite budget once their fetches take this much memory.
const MOST_FETCH_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct CarryOver {
    pub(super) rewrites: PendingRewrites,
    /// The pages that are in a batch but not yet in the ledger. The worker that adds a page here loads it, and others
    /// treat it as a duplicate.
    pub(super) claimed: Mutex<HashSet<PageId>>,
    pub(super) uncommitted: UncommittedInputs,
}

/// The batches whose commit will rewrite segments.
#[derive(Default)]
pub(super) struct PendingRewrites {
    /// Each with the time when it was sealed, oldest first.
    batches: Vec<(Instant, SealedBatch)>,
    /// How many of them are from earlier rounds.
    carried_over: usize,
    pub(super) budget: RewriteBudget,
}

/// The inputs that earlier rounds have opened and not committed. They must not be opened again yet: their source would
/// get an outdated checkpoint, and so could not tell which page to withdraw.
#[derive(Default)]
pub(super) struct UncommittedInputs {
    /// Those that [`PendingRewrites`] holds.
    names: HashSet<Arc<str>>,
    identities: HashSet<i64>,
    /// Those that are still being streamed, each with its identity.
    streams: HashMap<Arc<str>, Option<i64>>,
    stream_identities: HashSet<i64>,
}

impl UncommittedInputs {
    pub(super) fn contains(&self, name: &str, identity: Option<i64>) -> bool {
        self.names.contains(name)
            || self.streams.contains_key(name)
            || identity.is_some_and(|it| self.identities.contains(&it) || self.stream_identities.contains(&it))
    }
}

impl PendingRewrites {
    pub(super) fn push(&mut self, batch: SealedBatch) {
        self.batches.push((Instant::now(), batch));
    }

    /// When to commit them, if there are any.
    pub(super) fn due(&self, is_backlog: bool) -> Option<Instant> {
        self.batches.first().map(|&(since, _)| self.budget.due(since, is_backlog))
    }

    /// The same while workers are running, when only the batches that withdraw no page may be committed.
    pub(super) fn due_during_round(&self) -> Option<Instant> {
        let mut ready = self.batches.iter().filter(|(_, batch)| !batch.contents.withdraws_pages);
        let is_full = ready.clone().map(|(_, batch)| batch.contents.fetch_bytes).sum::<usize>() > MOST_FETCH_BYTES;
        ready.next().map(|&(since, _)| if is_full { since } else { self.budget.due(since, true) })
    }

    pub(super) fn take(&mut self, with_withdrawals: bool) -> Vec<SealedBatch> {
        self.carried_over = 0;
        let taken = self.batches.extract_if(.., |(_, batch)| with_withdrawals || !batch.contents.withdraws_pages);
        taken.map(|(_, batch)| batch).collect()
    }
}

impl CarryOver {
    /// Updates `uncommitted` at the end of a round, which has started and ended some streams.
    pub(super) fn update_uncommitted(&mut self, started: Vec<(Arc<str>, Option<i64>)>, ended: &[Arc<str>]) {
        let UncommittedInputs { names, identities, streams, stream_identities } = &mut self.uncommitted;
        if !(started.is_empty() && ended.is_empty()) {
            streams.extend(started);
            ended.iter().for_each(|name| _ = streams.remove(name));
            *stream_identities = streams.values().flatten().copied().collect();
        }
        let PendingRewrites { batches, carried_over, .. } = &mut self.rewrites;
        if *carried_over == 0 {
            (*names, *identities) = Default::default();
        }
        for input in batches[*carried_over..].iter().flat_map(|(_, batch)| batch.contents.held_inputs()) {
            names.insert(Arc::clone(&input.name));
            identities.extend(input.identity);
        }
        *carried_over = batches.len();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::batch::BatchKind;
    use super::super::reconcile::BatchContents;
    use super::*;

    fn batch(withdraws_pages: bool, fetch_bytes: usize) -> SealedBatch {
        let contents = BatchContents { withdraws_pages, fetch_bytes, ..BatchContents::default() };
        SealedBatch { kind: BatchKind::Rewrite, contents, staged: None }
    }

    #[test]
    fn a_withdrawal_waits_for_the_end_of_the_round_and_does_not_affect_the_other_batches() {
        let (mut pending, start) = (PendingRewrites::default(), Instant::now());
        pending.budget.spend(start, u64::from(u32::MAX), Duration::from_secs(600));
        pending.push(batch(true, 0));
        assert_eq!(pending.due_during_round(), None);
        pending.push(batch(false, MOST_FETCH_BYTES));
        assert!(pending.due_during_round() > Some(Instant::now()));
        pending.push(batch(false, 1));
        assert!(pending.due_during_round() <= Some(Instant::now()));
        assert_eq!((pending.take(false).len(), pending.due_during_round()), (2, None));
        assert_eq!(pending.take(true).len(), 1);
    }
}
