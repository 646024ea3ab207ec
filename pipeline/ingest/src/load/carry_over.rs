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
    batches: Vec<SealedBatch>,
    /// When the first of them was sealed.
    since: Option<Instant>,
    /// The memory that the fetches take, of those that withdraw no page.
    fetch_bytes: usize,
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
        self.since.get_or_insert_with(Instant::now);
        self.fetch_bytes += if batch.contents.withdraws_pages { 0 } else { batch.contents.fetch_bytes };
        self.batches.push(batch);
    }

    /// When to commit them, if there are any.
    pub(super) fn due(&self, is_backlog: bool) -> Option<Instant> {
        self.since.map(|since| self.budget.due(since, is_backlog))
    }

    /// The same while workers are running, when only the batches that withdraw no page may be committed.
    pub(super) fn due_during_round(&self) -> Option<Instant> {
        let due = if self.fetch_bytes > MOST_FETCH_BYTES { self.since } else { self.due(true) };
        due.filter(|_| self.batches.iter().any(|batch| !batch.contents.withdraws_pages))
    }

    pub(super) fn take(&mut self, with_withdrawals: bool) -> Vec<SealedBatch> {
        let taken = self.batches.extract_if(.., |batch| with_withdrawals || !batch.contents.withdraws_pages).collect();
        (self.since, self.fetch_bytes, self.carried_over) = (self.since.filter(|_| !self.batches.is_empty()), 0, 0);
        taken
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
        for input in batches[*carried_over..].iter().flat_map(|batch| batch.contents.held_inputs()) {
            names.insert(Arc::clone(&input.name));
            identities.extend(input.identity);
        }
        *carried_over = batches.len();
    }
}
