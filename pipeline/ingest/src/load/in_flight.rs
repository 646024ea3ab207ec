//! An input between being opened and having its checkpoint committed.
//!
//! An input's pages may be spread over many batches, on several workers, and be committed at different times. Its
//! checkpoint must not be committed before the last of them. So each batch with anything from the input holds an `Arc`
//! of its [`InFlight`], and the commit that drops the last reference stores the checkpoint.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use pagelake_parse::{Micros, PageId};
use pagelake_source::Coverage;

use crate::fetches::{RecordPlace, Sighting};
use crate::ledger::{Change, InputReport, Ledger};
use crate::panics::unpoisoned;

#[derive(Default)]
pub(super) struct InFlight {
    pub(super) name: Arc<str>,
    /// These four are as the source gave them in [`OpenInput`](pagelake_source::OpenInput).
    pub(super) identity: Option<i64>,
    pub(super) modified_at: Option<Micros>,
    pub(super) edition: Option<i64>,
    pub(super) provisional: Option<Vec<PageId>>,
    /// The edition of its undated fetches if it has changed since the last read.
    pub(super) new_edition: i64,
    /// Whether a member has given an undated fetch. Only then can such fetches be committed before the checkpoint.
    pub(super) has_undated_members: AtomicBool,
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

    /// The edition of one of its records. `is_known_page` tells whether the lake has had the record's page.
    pub(super) fn edition_of(&self, place: &RecordPlace, is_known_page: bool) -> i64 {
        // If the input is one dump and has grown into another page, the fetch must not depend on the half-written one.
        self.edition.filter(|_| !place.member.is_empty() || is_known_page).unwrap_or(self.new_edition)
    }

    /// Has the edition committed with an undated fetch, so that a later read knows that for a repeat.
    pub(super) fn note_edition(&self, sighting: &Sighting<'_>) {
        if sighting.captured_at.is_none() {
            self.report().edition = Some(sighting.edition);
            self.has_undated_members.fetch_or(!sighting.place.member.is_empty(), Ordering::Relaxed);
        }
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
