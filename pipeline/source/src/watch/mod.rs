//! Watching folders. Events are hints and scans are the truth: a hint makes a file arrive sooner,
//! and whatever no event told of, the next scan finds.

mod hints;
mod memory;
mod pending;
mod scanner;
mod settings;
mod shared;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::Selection;
pub use memory::Memory;
pub use pending::Arrival;
use pending::Pending;
use scanner::Scanner;
pub use settings::WatchSettings;
pub use shared::InboxCounters;
use shared::{Request, Shared};

/// Folders that are being watched.
pub struct Inbox {
    handle: InboxHandle,
    scanner: Option<JoinHandle<()>>,
}

/// Lets other threads look at an [`Inbox`], and stop it.
#[derive(Clone)]
pub struct InboxHandle(Arc<Shared>);

impl Inbox {
    /// Starts to watch the selection's folders. The files already in them arrive first,
    /// unless `memory` says that they have been read in their present state.
    pub fn watch(
        selection: Arc<Selection>,
        lake: PathBuf,
        settings: WatchSettings,
        memory: impl Memory + 'static,
        counters: Arc<InboxCounters>,
    ) -> std::io::Result<Self> {
        let (scans, requests) = mpsc::channel();
        let shared = Arc::new(Shared {
            pending: Mutex::new(Pending::new(&settings)),
            changed: Condvar::new(),
            counters,
            is_stopped: AtomicBool::new(false),
            memory: Box::new(memory),
            scans,
            selection,
            lake,
        });
        let scanner = Scanner::new(Arc::clone(&shared), settings);
        let scanner = std::thread::Builder::new().name("scanner".to_owned()).spawn(move || scanner.run(&requests))?;
        Ok(Self { handle: InboxHandle(shared), scanner: Some(scanner) })
    }

    /// A handle for other threads.
    pub fn handle(&self) -> InboxHandle {
        self.handle.clone()
    }

    /// Waits for files, and takes up to `most` of them, last changed first. `None` once stopped.
    ///
    /// Files that arrive together should commit together, so this returns only when none has come
    /// for a moment, and not before `not_before`. At `deadline` it returns even without a file.
    pub fn next(&self, most: usize, not_before: Instant, deadline: Option<Instant>) -> Option<Vec<Arrival>> {
        let shared = &self.handle.0;
        let mut pending = shared.pending();
        while !shared.is_stopped.load(Ordering::Relaxed) {
            let now = Instant::now();
            pending.mark_settled_files_ready(now);
            let batch_due = pending.batch_due().into_iter().chain(deadline).min().map(|due| due.max(not_before));
            if batch_due.is_some_and(|due| due <= now) {
                return Some(pending.take(most));
            }
            pending = match batch_due.into_iter().chain(pending.next_settled()).min() {
                Some(wake) => {
                    shared
                        .changed
                        .wait_timeout(pending, wake.saturating_duration_since(now))
                        .unwrap_or_else(PoisonError::into_inner)
                        .0
                }
                None => shared.changed.wait(pending).unwrap_or_else(PoisonError::into_inner),
            };
        }
        None
    }

    /// Whether a file that has just changed is waiting to be taken.
    pub fn has_news(&self) -> bool {
        let mut pending = self.handle.0.pending();
        pending.mark_settled_files_ready(Instant::now());
        pending.has_news()
    }

    /// Returns files that were taken and not read to their places.
    pub fn put_back(&self, arrivals: impl IntoIterator<Item = Arrival>) {
        self.handle.0.update(|pending| arrivals.into_iter().for_each(|arrival| pending.put_back(arrival)));
    }

    /// Makes files arrive again after a delay.
    pub fn retry(&self, arrivals: impl IntoIterator<Item = Arrival>, delay: Duration) {
        self.handle.0.update(|pending| arrivals.into_iter().for_each(|arrival| pending.delay(arrival, delay)));
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.handle.stop();
        // A scan uses the `Memory`, and through it the lake, which must be free once the inbox is gone.
        let _ = self.scanner.take().map(JoinHandle::join);
    }
}

impl InboxHandle {
    /// Makes [`Inbox::next`] return `None`, and ends the scanner.
    pub fn stop(&self) {
        self.0.update(|_| self.0.is_stopped.store(true, Ordering::Relaxed));
        self.0.request(Request::Stop);
    }

    /// Asks for a scan of all folders now.
    pub fn rescan(&self) {
        self.0.request(Request::Everything);
    }

    /// The files that have been noticed and not yet taken.
    pub fn backlog(&self) -> usize {
        self.0.pending().len()
    }
}
