//! The thread that scans: at the start, at intervals, for each new folder and after lost events.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use notify::{ErrorKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::hints;
use super::settings::WatchSettings;
use super::shared::{Request, Shared};
use crate::Stamp;
use crate::scan::{Found, scan};

/// How often to look for an inbox that has been removed.
const MISSING_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct Scanner {
    shared: Arc<Shared>,
    lake: PathBuf,
    settings: WatchSettings,
    /// `None` when polling.
    watcher: Option<RecommendedWatcher>,
    /// The folders that have been warned about, so that each scan does not do so again.
    unlistable: HashSet<PathBuf>,
    missing: Vec<PathBuf>,
}

impl Scanner {
    pub(super) fn new(shared: Arc<Shared>, lake: PathBuf, settings: WatchSettings) -> Self {
        let watcher = (!settings.poll).then(|| hints::watcher(Arc::clone(&shared)));
        let watcher = watcher.and_then(|watcher| watcher.inspect_err(warn_of_polling).ok());
        shared.counters.is_polling.store(watcher.is_none(), Ordering::Relaxed);
        Self { shared, lake, settings, watcher, unlistable: HashSet::new(), missing: Vec::new() }
    }

    pub(super) fn run(mut self, requests: &Receiver<Request>) {
        let mut next_scan = Instant::now();
        loop {
            let wait = next_scan.saturating_duration_since(Instant::now());
            let first =
                match requests.recv_timeout(if self.missing.is_empty() { wait } else { wait.min(MISSING_INTERVAL) }) {
                    Err(RecvTimeoutError::Disconnected) => return,
                    request => request.ok(),
                };
            let mut is_due = Instant::now() >= next_scan || self.missing.iter().any(|root| root.is_dir());
            let mut folders = Vec::new();
            for request in first.into_iter().chain(requests.try_iter()) {
                match request {
                    Request::Everything => is_due = true,
                    Request::Folder(folder) => folders.push(folder),
                    Request::Stop => return,
                }
            }
            let was_watching = self.watcher.is_some();
            if is_due {
                self.scan_everything();
            } else {
                self.scan(&folders);
            }
            if is_due || was_watching != self.watcher.is_some() {
                let WatchSettings { poll_interval, rescan_interval, .. } = self.settings;
                next_scan = Instant::now() + if self.watcher.is_some() { rescan_interval } else { poll_interval };
            }
        }
    }

    fn scan_everything(&mut self) {
        let roots = self.shared.selection.folders.clone();
        let missing: Vec<PathBuf> = roots.iter().filter(|root| !root.is_dir()).cloned().collect();
        for root in missing.iter().filter(|root| !self.missing.contains(root)) {
            tracing::warn!(folder = ?root, "the inbox is gone; waiting for it to come back");
        }
        self.missing = missing;
        self.scan(&roots);
        self.shared.counters.scans.fetch_add(1, Ordering::Relaxed);
    }

    fn scan(&mut self, folders: &[PathBuf]) {
        scan(folders, &Arc::clone(&self.shared.selection), &self.lake.clone(), &mut |found| match found {
            // The watch comes before the listing, so that no file falls between the two.
            Found::Folder(folder) => self.watch(&folder),
            Found::File(path) => {
                let stamp = path.metadata().map(|metadata| Stamp::of(&metadata));
                match stamp {
                    Ok(stamp) if (self.shared.is_known)(&path, &stamp) => {}
                    Ok(stamp) => self.shared.update(|pending| pending.found(path, &stamp)),
                    // Reading it will tell whether it is gone or unreadable.
                    Err(_) => self.shared.update(|pending| pending.finished(path)),
                }
            }
            Found::Unlistable(folder, error) => {
                if !self.unlistable.contains(&folder) {
                    tracing::warn!(?folder, %error, "cannot list a folder; its files load once it can be");
                    self.unlistable.insert(folder);
                }
            }
            Found::Skipped => {}
        });
    }

    /// Each folder is watched alone: a recursive watch would enter the lake and hidden folders.
    fn watch(&mut self, folder: &Path) {
        let Some(watcher) = &mut self.watcher else { return };
        let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive) else { return };
        // A folder that is gone, or that we may not read, cannot be listed either, and that is reported.
        if std::fs::read_dir(folder).is_ok() && !matches!(error.kind, ErrorKind::PathNotFound) {
            warn_of_polling(&error);
            self.watcher = None;
            self.shared.counters.is_polling.store(true, Ordering::Relaxed);
        }
    }
}

fn warn_of_polling(error: &notify::Error) {
    let remedy = match error.kind {
        ErrorKind::MaxFilesWatch => "raise the system setting fs.inotify.max_user_watches",
        _ => "see the system setting fs.inotify.max_user_instances",
    };
    tracing::warn!(%error, "the system gives no file events, so polling instead; to get events, {remedy}");
}
