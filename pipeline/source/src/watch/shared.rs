//! The state that the inbox, the scanner's thread and the thread for file events share.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};

use super::memory::Memory;
use super::pending::Pending;
use crate::Selection;

/// The watcher's metrics.
#[derive(Debug, Default)]
pub struct InboxCounters {
    /// Times that the system dropped events.
    pub overflows: AtomicU64,
    /// Finished scans of all folders.
    pub scans: AtomicU64,
    /// Whether events are off, by choice or because the system gives none.
    pub is_polling: AtomicBool,
}

/// A message to the scanner's thread.
pub(super) enum Request {
    Everything,
    Folder(PathBuf),
    Stop,
}

pub(super) struct Shared {
    pub(super) pending: Mutex<Pending>,
    pub(super) changed: Condvar,
    pub(super) counters: Arc<InboxCounters>,
    pub(super) is_stopped: AtomicBool,
    pub(super) memory: Box<dyn Memory>,
    pub(super) scans: mpsc::Sender<Request>,
    pub(super) selection: Arc<Selection>,
    /// It is never entered, even if it is in a watched folder.
    pub(super) lake: PathBuf,
}

impl Shared {
    pub(super) fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut Pending)) {
        change(&mut self.pending());
        self.changed.notify_all();
    }

    /// Sending fails only after the inbox has stopped, and then the request does not matter.
    pub(super) fn request(&self, request: Request) {
        let _ = self.scans.send(request);
    }
}
