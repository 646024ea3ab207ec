//! An input between being opened and having its checkpoint committed.
//!
//! An input's pages may be spread over many batches, on several workers, and be committed at different times. Its
//! checkpoint must not be committed before the last of them. So each batch with anything from the input holds an `Arc`
//! of its [`InFlight`], and the commit that drops the last reference stores the checkpoint.

use std::sync::{Arc, Mutex};

use pagelake_parse::{Code, Fault, Micros, PageId};
use pagelake_source::{Coverage, InputState, ReadOutcome};

use crate::ledger::{FinishedInput, Reject};
use crate::panics::unpoisoned;

/// A container with more bad members than this has one row in `rejects` for all the rest.
const MOST_REJECTS: usize = 10_000;
/// The member name of that row.
const THE_REST: &str = "!*";

#[derive(Default)]
pub(super) struct InFlight {
    pub(super) name: Arc<str>,
    /// These three are as the source gave them in [`OpenInput`](pagelake_source::OpenInput).
    pub(super) identity: Option<i64>,
    pub(super) modified_at: Option<Micros>,
    pub(super) provisional: Option<Vec<PageId>>,
    /// The ingester's epoch when the input was opened.
    pub(super) epoch: u64,
    /// If the read resumes: the names of the rejects, and the coverage, of the records that it skips.
    pub(super) earlier_rejects: Vec<String>,
    pub(super) earlier_coverage: Coverage,
    pub(super) tally: Mutex<Tally>,
}

/// What the workers have found in an input so far.
#[derive(Default)]
pub(super) struct Tally {
    rejects: Vec<Reject>,
    unlisted_rejects: usize,
    blocked: Vec<PageId>,
    coverage: Coverage,
    /// Stays `None` if the read is interrupted. The input then keeps its old checkpoint.
    outcome: Option<ReadOutcome>,
}

/// The rejects of an input's numbered records, each with its number. The row for "all the rest" has 0.
pub(super) fn numbered_rejects<'a>(name: &str, state: &'a InputState) -> impl Iterator<Item = (u64, &'a String)> {
    state.rejected.iter().filter_map(move |source| {
        let member = source.strip_prefix(name)?;
        Some((if member == THE_REST { 0 } else { member.strip_prefix('!')?.parse().ok()? }, source))
    })
}

impl InFlight {
    /// The provisional pages that this read may withdraw.
    pub(super) fn withdrawable(&self) -> &[PageId] {
        self.provisional.as_deref().unwrap_or_default()
    }

    pub(super) fn reject(&self, source: String, fault: Fault) {
        let mut tally = unpoisoned(self.tally.lock());
        if tally.rejects.len() + self.earlier_rejects.len() < MOST_REJECTS {
            tally.rejects.push(Reject { source, fault })
        } else {
            tally.unlisted_rejects += 1
        }
    }

    /// Notes a page that was skipped because `forget` blocks it.
    pub(super) fn note_blocked(&self, page: PageId) {
        unpoisoned(self.tally.lock()).blocked.push(page);
    }

    /// Notes how much the lake has of one of the input's pages.
    pub(super) fn note_coverage(&self, coverage: Coverage) {
        let mut tally = unpoisoned(self.tally.lock());
        tally.coverage = tally.coverage.max(coverage);
    }

    /// Notes that the input has been read to its end.
    pub(super) fn finish(&self, outcome: ReadOutcome) {
        unpoisoned(self.tally.lock()).outcome = Some(outcome);
    }

    /// `None` if the read was interrupted. `epoch` is the ingester's now.
    pub(super) fn into_finished(self, epoch: u64) -> Option<FinishedInput> {
        let Tally { mut rejects, unlisted_rejects, blocked, coverage, outcome } = unpoisoned(self.tally.into_inner());
        if unlisted_rejects > 0 {
            let at_least =
                if self.earlier_rejects.iter().any(|name| name.ends_with(THE_REST)) { "at least " } else { "" };
            let message = format!(
                "{at_least}{unlisted_rejects} more members were rejected than are listed; mend those and load it again"
            );
            rejects
                .push(Reject { source: [&self.name, THE_REST].concat(), fault: Fault::new(Code::Malformed, message) });
        }
        Some(FinishedInput {
            name: self.name,
            outcome: outcome?,
            may_withdraw: self.provisional.is_some(),
            coverage: coverage.max(self.earlier_coverage),
            blocked,
            rejects,
            earlier_rejects: self.earlier_rejects,
            is_stale: epoch != self.epoch,
        })
    }
}
