//! One row of `_inputs`.

use pagelake_parse::PageId;

use crate::Checkpoint;

/// What the last read of an input committed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InputState {
    /// What its source returned.
    pub checkpoint: Checkpoint,
    /// Its page, if the whole input is one dump.
    pub page: Option<PageId>,
    /// Whether a later read may withdraw that page.
    pub is_provisional: bool,
    /// The `source` of each of its rows in `rejects`.
    pub rejected: Box<[String]>,
    /// A hash of those rows, which tells whether a later read found the same faults.
    pub rejects_digest: i64,
    /// How much of its pages the lake has.
    pub coverage: Coverage,
    /// If it has undated fetches: the number that their ids are made from. See [`OpenInput::edition`](crate::OpenInput::edition).
    pub edition: Option<i64>,
}

/// How much of an input's pages the lake has (the column `holds`). The coverage of several records is the maximum of theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    /// The input has no page.
    #[default]
    NoPages,
    /// The lake has all of each page.
    Whole,
    /// A page is truncated or blocked by `forget`, or the reply to a form was skipped.
    Partial,
    /// The input must be read again to tell. Migrating a lake of format 1 or 2 sets this.
    Unknown,
}

impl Coverage {
    const STORED: [(Self, &str); 3] = [(Self::NoPages, "nothing"), (Self::Whole, "whole"), (Self::Partial, "part")];

    /// Its value in the column `holds`, where `Unknown` is NULL.
    pub fn to_stored(self) -> Option<&'static str> {
        Self::STORED.iter().find(|(coverage, _)| *coverage == self).map(|&(_, text)| text)
    }

    /// The inverse of [`to_stored`](Self::to_stored).
    pub fn from_stored(value: Option<&str>) -> Self {
        Self::STORED.iter().find(|(_, text)| Some(*text) == value).map_or(Self::Unknown, |&(coverage, _)| coverage)
    }
}

impl InputState {
    /// Whether the input was skipped, has rejects or awaits a recheck. `ingest` reads such an input even if it is unchanged.
    pub fn needs_retry(&self) -> bool {
        (self.checkpoint.size == 0 && self.coverage != Coverage::Whole)
            || !self.rejected.is_empty()
            || self.checkpoint.recheck_at.is_some()
    }

    /// Whether everything in the input was loaded.
    pub fn is_loaded_whole(&self) -> bool {
        self.coverage == Coverage::Whole && self.checkpoint.fingerprint != 0 && !self.needs_retry()
    }

    /// Its page, if a later read may withdraw that.
    pub fn provisional_page(&self) -> Option<PageId> {
        self.page.filter(|_| self.is_provisional)
    }

    /// Makes the next scan read the input again, from its start.
    pub fn reset(&mut self) {
        (self.checkpoint.fingerprint, self.checkpoint.position) = (0, None);
    }
}
