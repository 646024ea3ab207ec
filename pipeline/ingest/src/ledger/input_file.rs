//! What the ledger knows of one input file.

use pagelake_parse::{Micros, PageId};
use pagelake_source::{Bookmark, Stamp};

/// An input file as it was when last read. See the table `_inputs`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct InputFile {
    pub(crate) fingerprint: i64,
    pub(crate) identity: i64,
    pub(crate) size: u64,
    pub(crate) page: Option<PageId>,
    pub(crate) is_provisional: bool,
    pub(crate) rejected: Box<[String]>,
    pub(crate) rejects_digest: i64,
    /// `None` if an older pagelake read it.
    pub(crate) holds: Option<Holds>,
    pub(crate) bookmark: Option<Box<Bookmark>>,
    pub(crate) recheck_at: Option<Micros>,
}

/// How much of a file's pages the lake has. Of two parts of a file, the greater counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Holds {
    /// It has no page.
    #[default]
    Nothing,
    Whole,
    /// A page is cut short or blocked, or the reply to a form was skipped.
    Part,
}

impl Holds {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Nothing => "nothing",
            Self::Whole => "whole",
            Self::Part => "part",
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        [Self::Nothing, Self::Whole, Self::Part].into_iter().find(|holds| holds.name() == name)
    }
}

impl InputFile {
    /// Whether it was read in this state, and is not due for another look.
    pub(crate) fn is_current(&self, stamp: &Stamp) -> bool {
        self.fingerprint == stamp.fingerprint
            && self.recheck_at.is_none_or(|due| due > chrono::Utc::now().timestamp_micros())
    }

    /// Whether some of it was left out. A file that is neither a page nor a container is recorded with a size of 0.
    pub(crate) fn is_left_out(&self) -> bool {
        self.size == 0 || !self.rejected.is_empty() || self.recheck_at.is_some()
    }

    /// Whether the lake has all that there is in it.
    pub(crate) fn is_loaded_whole(&self) -> bool {
        self.holds == Some(Holds::Whole) && self.fingerprint != 0 && !self.is_left_out()
    }

    pub(crate) fn provisional_page(&self) -> Option<PageId> {
        self.page.filter(|_| self.is_provisional)
    }

    /// The same file, to be read again from its start.
    pub(crate) fn unread(self) -> Self {
        Self { fingerprint: 0, bookmark: None, ..self }
    }
}
