//! What all files of one folder source have in common.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::selection::Selection;
use crate::{Coverage, InputState};

/// What to do with a file in a folder once it is loaded whole. Without this, files stay.
#[derive(Clone, Debug)]
pub struct AfterLoad {
    /// The folder to move it to, under the same relative path. `None` deletes it.
    pub archive: Option<PathBuf>,
    /// How long it must have been unchanged.
    pub delay: Duration,
}

pub(super) struct Folders {
    pub(super) selection: Selection,
    pub(super) after_load: Option<AfterLoad>,
    /// In a daemon: how long to wait for the rest of a new file's last record before rejecting it.
    pub(super) record_timeout: Option<Duration>,
    /// Whether a file that is missing is rejected, as one that a list names is, and not skipped as gone.
    pub(super) must_exist: bool,
    hidden: Mutex<HashSet<PathBuf>>,
}

impl Folders {
    pub(super) fn new(selection: Selection, after_load: Option<AfterLoad>, record_timeout: Option<Duration>) -> Self {
        Self { selection, after_load, record_timeout, must_exist: false, hidden: Mutex::default() }
    }

    /// Whether a file with this fingerprint need not be read. One that `after_load` may take is read again if the lake
    /// cannot tell whether it was loaded whole.
    pub(super) fn is_unchanged(&self, committed: &InputState, fingerprint: i64) -> bool {
        committed.checkpoint.is_current(fingerprint)
            && !(self.after_load.is_some() && committed.coverage == Coverage::Unknown)
    }

    /// The files that `after_load` has renamed to hidden names just now. A scan must not restore them as it does
    /// those that a crash left hidden.
    pub(super) fn hidden(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.hidden.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
