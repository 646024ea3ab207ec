//! What all rounds of one `ingest`, or of a daemon under one set of settings, have in common.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use pagelake_source::Selection;

use super::allowance::Allowance;
use crate::{Ingester, Observer};

/// Pages of this many bytes are parsed at once, whatever the number of threads. A larger one is parsed alone.
const PARSED_BYTES: usize = 32 << 20;
/// So many workers may be unpacking small files that have turned out to hold much.
const EXPANDING_FILES: usize = 2;

/// Which of the files that have not changed are read all the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reread {
    Nothing,
    /// Those with rejects, since the limits or the program may have changed; and those that were
    /// skipped, since they may now be named outright.
    Rejected,
    /// All, and their pages replace the ones that the lake has.
    Everything,
}

pub(crate) struct Context<'a> {
    pub(super) ingester: &'a Ingester,
    pub(super) selection: &'a Selection,
    pub(super) observer: &'a dyn Observer,
    pub(super) reread: Reread,
    /// For a daemon: how long the writer of a new file may pause inside a record.
    pub(super) patience: Option<Duration>,
    /// Set when a stop has left a file, or a part of one, unread.
    pub(crate) was_interrupted: AtomicBool,
    pub(super) parsing: Allowance,
    pub(super) expanding: Allowance,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        ingester: &'a Ingester,
        selection: &'a Selection,
        observer: &'a dyn Observer,
        reread: Reread,
        patience: Option<Duration>,
    ) -> Self {
        let (parsing, expanding) = (Allowance::new(PARSED_BYTES), Allowance::new(EXPANDING_FILES));
        Self { ingester, selection, observer, reread, patience, was_interrupted: false.into(), parsing, expanding }
    }
}
