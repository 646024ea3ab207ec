//! What one round of a daemon leaves to the next: recaptures that wait for the rewrite budget, and
//! the names of the streams that go on.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use pagelake_parse::PageId;
use pagelake_source::source_name;

use super::batch::Sealed;
use super::budget::RewriteBudget;

#[derive(Default)]
pub(super) struct Carried {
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

/// The files that earlier rounds have begun and not committed, by name and by inode. The ledger does not know
/// how they were read, so it could not tell whether one has grown since: they must not be read again yet.
#[derive(Default)]
pub(super) struct WaitingFiles {
    /// Those of the batches in [`Rewrites`].
    sources: HashSet<Arc<str>>,
    identities: HashSet<i64>,
    /// The streams.
    streams: HashMap<String, Option<i64>>,
    stream_identities: HashSet<i64>,
}

impl WaitingFiles {
    pub(super) fn blocks(&self, source: &str, identity: Option<i64>) -> bool {
        self.sources.contains(source)
            || self.streams.contains_key(source)
            || identity.is_some_and(|it| self.identities.contains(&it) || self.stream_identities.contains(&it))
    }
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
}

impl Carried {
    /// Brings `waiting_files` up to date at the end of a round, which has started and ended some streams.
    pub(super) fn note_waiting_files(&mut self, started: Vec<(PathBuf, Option<i64>)>, ended: &[PathBuf]) {
        let WaitingFiles { streams, stream_identities, .. } = &mut self.waiting_files;
        if !(started.is_empty() && ended.is_empty()) {
            streams.extend(started.into_iter().map(|(path, identity)| (source_name(&path).into_owned(), identity)));
            ended.iter().for_each(|path| _ = streams.remove(&*source_name(path)));
            *stream_identities = streams.values().flatten().copied().collect();
        }
        let Rewrites { batches, carried_over, .. } = &mut self.rewrites;
        if *carried_over == 0 {
            (self.waiting_files.sources, self.waiting_files.identities) = Default::default();
        }
        for file in batches[*carried_over..].iter().flat_map(|batch| batch.contents.shared_files()) {
            self.waiting_files.sources.insert(Arc::clone(&file.source));
            self.waiting_files.identities.extend(file.stamp.map(|stamp| stamp.identity));
        }
        *carried_over = batches.len();
    }
}
