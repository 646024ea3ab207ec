//! A file that is being read.

use std::sync::{Arc, Mutex};

use pagelake_parse::{Code, Fault, PageId};
use pagelake_source::Stamp;

use crate::ledger::{FileOutcome, Holds, InputFile, Reject};
use crate::panics::unpoisoned;

/// A container with more bad members than this has one row for all the rest.
const MOST_REJECTS: usize = 10_000;
/// The member name of that row.
const THE_REST: &str = "!*";

/// Every batch with a page of the file holds a reference to this, called a share. The commit that
/// drops the last share records the file as read, so after a crash before then it is read again.
pub(super) struct Reading {
    pub(super) source: Arc<str>,
    /// `None` for a pipe.
    pub(super) stamp: Option<Stamp>,
    /// The provisional pages that it held when it was last read, which it may have outgrown.
    pub(super) held: Vec<PageId>,
    /// The ingester's epoch when the reading began.
    epoch: u64,
    earlier: Earlier,
    found: Mutex<Found>,
}

/// What earlier readings found before the place where this one starts.
#[derive(Default)]
pub(super) struct Earlier {
    rejects: Vec<String>,
    holds: Holds,
}

impl Earlier {
    /// What the ledger knows of a file's first `records`.
    pub(super) fn before(records: u64, source: &str, known: &InputFile) -> Self {
        let is_before = |name: &&String| {
            let member = name.strip_prefix(source).unwrap_or_default();
            member == THE_REST || member.trim_start_matches('!').parse().is_ok_and(|number: u64| number <= records)
        };
        Self {
            rejects: known.rejected.iter().filter(is_before).cloned().collect(),
            holds: known.holds.unwrap_or_default(),
        }
    }

    pub(super) fn has_rejects(&self) -> bool {
        !self.rejects.is_empty()
    }
}

#[derive(Default)]
struct Found {
    rejects: Vec<Reject>,
    more_rejects: usize,
    blocked: Vec<PageId>,
    holds: Holds,
    /// Stays `None` if the reading is interrupted.
    outcome: Option<FileOutcome>,
}

impl Reading {
    pub(super) fn new(
        source: &str,
        stamp: Option<Stamp>,
        held: Vec<PageId>,
        epoch: u64,
        earlier: Earlier,
    ) -> Arc<Self> {
        Arc::new(Self { source: source.into(), stamp, held, epoch, earlier, found: Mutex::default() })
    }

    /// A reading that has found nothing but that the file cannot be read.
    pub(super) fn failed(source: &str) -> Arc<Self> {
        Self::new(source, None, Vec::new(), 0, Earlier::default())
    }

    pub(super) fn reject(&self, source: String, fault: Fault) {
        let mut found = unpoisoned(self.found.lock());
        if found.rejects.len() + self.earlier.rejects.len() < MOST_REJECTS {
            found.rejects.push(Reject { source, fault })
        } else {
            found.more_rejects += 1
        }
    }

    /// Notes a page that was left out because `forget` blocks it.
    pub(super) fn note_blocked(&self, page: PageId) {
        unpoisoned(self.found.lock()).blocked.push(page);
    }

    /// Notes a page, by how much of it the lake has.
    pub(super) fn note_page(&self, holds: Holds) {
        let mut found = unpoisoned(self.found.lock());
        found.holds = found.holds.max(holds);
    }

    pub(super) fn finish(&self, outcome: FileOutcome) {
        unpoisoned(self.found.lock()).outcome = Some(outcome);
    }

    /// `epoch` is the ingester's now.
    pub(super) fn into_outcome(self, epoch: u64) -> Option<(Arc<str>, FileOutcome, Vec<Reject>)> {
        let Found { mut rejects, more_rejects, blocked, holds, outcome } = unpoisoned(self.found.into_inner());
        let Earlier { rejects: kept_rejects, holds: held_before } = self.earlier;
        if more_rejects > 0 {
            let at_least = if kept_rejects.iter().any(|name| name.ends_with(THE_REST)) { "at least " } else { "" };
            let message = format!(
                "{at_least}{more_rejects} more members were rejected than are listed; mend those and load it again"
            );
            rejects.push(Reject {
                source: [&self.source, THE_REST].concat(),
                fault: Fault::new(Code::Malformed, message),
            });
        }
        let (holds, is_stale) = (holds.max(held_before), epoch != self.epoch);
        Some((self.source, FileOutcome { blocked, holds, kept_rejects, is_stale, ..outcome? }, rejects))
    }
}
