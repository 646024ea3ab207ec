//! An input between being opened and having its checkpoint committed.
//!
//! An input's pages may be spread over many batches, on several workers, and be committed at different times. Its
//! checkpoint must not be committed before the last of them. So each batch with anything from the input holds an `Arc`
//! of its [`InFlight`], and the commit that drops the last reference stores the checkpoint.

use std::sync::{Arc, Mutex, MutexGuard};

use pagelake_parse::{Micros, PageId};
use pagelake_source::Coverage;

use crate::ledger::{Change, InputReport, Ledger};
use crate::panics::unpoisoned;

#[derive(Default)]
pub(super) struct InFlight {
    pub(super) name: Arc<str>,
    /// These three are as the source gave them in [`OpenInput`](pagelake_source::OpenInput).
    pub(super) identity: Option<i64>,
    pub(super) modified_at: Option<Micros>,
    pub(super) provisional: Option<Vec<PageId>>,
    /// The ingester's epoch when the input was opened.
    pub(super) epoch: u64,
    /// What has been found in it so far.
    pub(super) report: Mutex<InputReport>,
}

impl InFlight {
    /// The provisional pages that this read may withdraw.
    pub(super) fn withdrawable(&self) -> &[PageId] {
        self.provisional.as_deref().unwrap_or_default()
    }

    pub(super) fn report(&self) -> MutexGuard<'_, InputReport> {
        unpoisoned(self.report.lock())
    }

    /// Notes how much the lake has of one of the input's pages.
    pub(super) fn note_coverage(&self, coverage: Coverage) {
        let mut report = self.report();
        report.coverage = report.coverage.max(coverage);
    }

    /// Records the input in the ledger. `epoch` is the ingester's now.
    pub(super) fn record(self, epoch: u64, ledger: &mut Ledger, change: &mut Change) {
        let (may_withdraw, is_stale) = (self.provisional.is_some(), epoch != self.epoch);
        ledger.record_input(
            self.name,
            InputReport { may_withdraw, is_stale, ..unpoisoned(self.report.into_inner()) },
            change,
        );
    }
}
