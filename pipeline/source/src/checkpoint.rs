//! What a source says about an input that it has read to the end.

use pagelake_parse::{Micros, PageId};

/// How far an input has been read. It commits with the input's last rows, so it never claims more than the lake has.
///
/// A source fills in the fields that it needs, and leaves the others at their defaults.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint {
    /// The input's [fingerprint](crate::Input::fingerprint) when it was opened. 0 matches no input.
    pub fingerprint: i64,
    /// Identifies the input across renames. 0 if it has no such identity.
    pub identity: i64,
    /// The bytes that have been read. If this is 0 and the input gave no complete page, it counts as skipped, and
    /// the next `ingest` tries it again.
    pub size: u64,
    /// Where to resume if the input grows, in the source's own format. It is stored in the column `bookmark`.
    pub position: Option<Box<str>>,
    /// The input's modification time when it had `size` bytes.
    pub modified_at: Option<Micros>,
    /// A hash of the bytes that have been read, in the source's own format. It tells an input that has grown from one
    /// that was overwritten.
    pub digest: Option<Box<str>>,
    /// When a daemon opens the input again even if its fingerprint is the same. Until then it is not safe to delete.
    pub recheck_at: Option<Micros>,
}

impl Checkpoint {
    /// Whether an input with this fingerprint need not be opened.
    pub fn is_current(&self, fingerprint: i64) -> bool {
        self.fingerprint == fingerprint && self.recheck_at.is_none_or(|due| due > chrono::Utc::now().timestamp_micros())
    }
}

/// A checkpoint, and what else the source asks of the commit that stores it.
#[derive(Debug, Default)]
pub struct ReadOutcome {
    /// Replaces the input's earlier checkpoint.
    pub checkpoint: Checkpoint,
    /// The input's page, if the whole input is one dump.
    pub page: Option<PageId>,
    /// Provisional pages that the source takes back, because the input was half-written when it gave them.
    pub withdrawn: Vec<PageId>,
    /// If the input was renamed: the fingerprint that is stored under its old name. That row is removed.
    pub fingerprint_before_rename: Option<i64>,
    /// Whether the last record is still being written, and was left for a later read.
    pub is_unfinished: bool,
}
