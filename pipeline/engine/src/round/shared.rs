//! What the threads of a round share.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use foldhash::HashSet;
use pagelake_parse::PageId;
use pagelake_source::Selection;
use pagelake_store::Result;

use super::carried::WaitingFiles;
use super::members::Members;
use crate::{Ingester, Observer};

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

/// Why a file was not read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unread {
    /// The system would not give it, and may later.
    Unreadable,
    /// An earlier reading of it has not been committed yet.
    Waiting,
}

pub(super) struct Round<'a> {
    pub(super) ingester: &'a Ingester,
    pub(super) observer: &'a dyn Observer,
    pub(super) reread: Reread,
    pub(super) files: &'a [PathBuf],
    pub(super) selection: &'a Selection,
    pub(super) next_file: AtomicUsize,
    pub(super) members: Members,
    pub(super) claimed: &'a Mutex<HashSet<PageId>>,
    pub(super) waiting_files: &'a WaitingFiles,
    pub(super) has_failed: AtomicBool,
    pub(super) unread: Mutex<Vec<(usize, Unread)>>,
}

impl Round<'_> {
    pub(super) fn is_over(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed) || self.observer.should_stop()
    }

    /// Stops the other threads if one has failed.
    pub(super) fn checked<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|_| self.has_failed.store(true, Ordering::SeqCst))
    }
}
