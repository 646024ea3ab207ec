//! The uncommitted work that one round of a daemon leaves to the next: batches that wait for the rewrite budget, and
//! streams that are still being read.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use pagelake_parse::PageId;

use super::batch::SealedBatch;
use super::rewrite_budget::RewriteBudget;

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
    /// Whether any of them withdraws a page.
    pub(super) withdraws_pages: bool,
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
        self.withdraws_pages |= batch.contents.withdraws_pages;
        self.batches.push(batch);
    }

    /// When to commit them, if there are any.
    pub(super) fn due(&self, is_backlog: bool) -> Option<Instant> {
        self.since.map(|since| self.budget.due(since, is_backlog))
    }

    pub(super) fn take(&mut self) -> Vec<SealedBatch> {
        (self.since, self.withdraws_pages, self.carried_over) = (None, false, 0);
        std::mem::take(&mut self.batches)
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
