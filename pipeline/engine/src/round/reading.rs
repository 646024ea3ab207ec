//! A file that is being read.

use std::sync::{Arc, Mutex};

use pagelake_parse::{Code, Fault, PageId};
use pagelake_source::Stamp;

use crate::ledger::{FileOutcome, Reject};
use crate::panics::unpoisoned;

/// A container with more bad members than this has one row for all the rest.
const MOST_REJECTS: usize = 10_000;

/// Every batch with a page of the file holds a reference to this, called a share. The commit that
/// drops the last share records the file as read, so after a crash before then it is read again.
pub(super) struct Reading {
    pub(super) source: Arc<str>,
    /// `None` for a pipe.
    pub(super) stamp: Option<Stamp>,
    /// Whether it held a provisional page when it was last read, which it may have outgrown.
    pub(super) may_have_grown: bool,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    rejects: Vec<Reject>,
    more_rejects: usize,
    blocked: Vec<PageId>,
    /// Stays `None` if the reading is interrupted.
    outcome: Option<FileOutcome>,
}

impl Reading {
    pub(super) fn new(source: &str, stamp: Option<Stamp>, may_have_grown: bool) -> Arc<Self> {
        Arc::new(Self { source: source.into(), stamp, may_have_grown, found: Mutex::default() })
    }

    pub(super) fn reject(&self, source: String, fault: Fault) {
        let mut found = unpoisoned(self.found.lock());
        if found.rejects.len() < MOST_REJECTS {
            found.rejects.push(Reject { source, fault })
        } else {
            found.more_rejects += 1
        }
    }

    /// Notes a page that was left out because `forget` blocks it.
    pub(super) fn note_blocked(&self, page: PageId) {
        unpoisoned(self.found.lock()).blocked.push(page);
    }

    pub(super) fn finish(&self, outcome: FileOutcome) {
        unpoisoned(self.found.lock()).outcome = Some(outcome);
    }

    pub(super) fn into_outcome(self) -> Option<(Arc<str>, FileOutcome, Vec<Reject>)> {
        let Found { mut rejects, more_rejects, blocked, outcome } = unpoisoned(self.found.into_inner());
        if more_rejects > 0 {
            let message =
                format!("{more_rejects} more members were rejected than are listed; mend those and load it again");
            rejects.push(Reject { source: format!("{}!*", self.source), fault: Fault::new(Code::Malformed, message) });
        }
        Some((self.source, FileOutcome { blocked, ..outcome? }, rejects))
    }
}
