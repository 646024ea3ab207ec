//! What one round of a daemon leaves to the next: recaptures that wait for the rewrite budget.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::HashSet;
use pagelake_parse::PageId;

use super::batch::Sealed;
use super::budget::RewriteBudget;

#[derive(Default)]
pub(crate) struct Carried {
    pub(super) rewrites: Rewrites,
    /// The pages that some batch has and the ledger has not. Whoever adds a page here encodes it, and nobody else.
    pub(super) claimed: Mutex<HashSet<PageId>>,
    pub(super) waiting_files: WaitingFiles,
}

/// The batches whose commit will rewrite segments.
#[derive(Default)]
pub(super) struct Rewrites {
    batches: Vec<Sealed>,
    /// When the first of them came.
    since: Option<Instant>,
    /// Whether any has a file that grew, so that their commit may withdraw a page.
    pub(super) has_growth: bool,
    /// How many of them are from earlier rounds.
    carried_over: usize,
    pub(super) budget: RewriteBudget,
}

/// The files of the batches from earlier rounds, by name and by inode. The ledger does not know how
/// they were read, so it could not tell whether one has grown since: they must not be read again yet.
#[derive(Default)]
pub(super) struct WaitingFiles {
    pub(super) sources: HashSet<Arc<str>>,
    pub(super) identities: HashSet<i64>,
}

impl Rewrites {
    pub(super) fn push(&mut self, batch: Sealed) {
        self.since.get_or_insert_with(Instant::now);
        self.has_growth |= batch.contents.has_growth;
        self.batches.push(batch);
    }

    /// When to commit them, if there are any.
    pub(super) fn due(&self, is_backlog: bool) -> Option<Instant> {
        self.since.map(|since| self.budget.due(since, is_backlog))
    }

    pub(super) fn take(&mut self) -> Vec<Sealed> {
        (self.since, self.has_growth, self.carried_over) = (None, false, 0);
        std::mem::take(&mut self.batches)
    }

    pub(super) fn has_any_from_earlier_rounds(&self) -> bool {
        self.carried_over > 0
    }
}

impl Carried {
    /// When a round must run even if no file arrives.
    pub(crate) fn due(&self) -> Option<Instant> {
        self.rewrites.due(false)
    }

    /// Whether a file has been read, and not yet committed.
    pub(crate) fn has_file(&self, source: &str) -> bool {
        self.waiting_files.sources.contains(source)
    }

    /// Brings `waiting_files` up to date at the end of a round.
    pub(super) fn note_waiting_files(&mut self) {
        let Rewrites { batches, carried_over, .. } = &mut self.rewrites;
        if *carried_over == 0 {
            self.waiting_files = WaitingFiles::default();
        }
        for file in batches[*carried_over..].iter().flat_map(|batch| batch.contents.shared_files()) {
            self.waiting_files.sources.insert(Arc::clone(&file.source));
            self.waiting_files.identities.extend(file.stamp.map(|stamp| stamp.identity));
        }
        *carried_over = batches.len();
    }
}
