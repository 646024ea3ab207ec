//! The thread that scans: at the start, at intervals, for each new folder and after lost events.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use notify::{ErrorKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::hints::{self, WATCHES_WHOLE_TREE};
use super::settings::WatchSettings;
use super::shared::{Request, Shared};
use crate::names::is_named_like_log;
use crate::scan::{Found, scan};
use crate::{Input, Stamp};

/// How often to look for an inbox that has been removed.
const MISSING_INTERVAL: Duration = Duration::from_millis(250);
/// When polling, the pause after a full scan is at least this many times as long as it took,
const SCAN_PAUSES: u32 = 20;
/// and that after a glance this many times.
const GLANCE_PAUSES: u32 = 5;
/// A glance looks at this many files of records, those that changed last.
const MOST_FOLLOWED: usize = 1000;

pub(super) struct Scanner {
    shared: Arc<Shared>,
    settings: WatchSettings,
    /// `None` when polling.
    watcher: Option<RecommendedWatcher>,
    /// The folders that have been warned about, so that each scan does not do so again.
    unlistable: HashSet<PathBuf>,
    missing: Vec<PathBuf>,
    /// When polling: each folder's fingerprint before it was last listed, if that was surely after its last change.
    folders: HashMap<PathBuf, Option<i64>>,
    /// When polling: the files of records, and how long each had been unchanged.
    followed: HashMap<PathBuf, Duration>,
}

impl Scanner {
    pub(super) fn new(shared: Arc<Shared>, settings: WatchSettings) -> Self {
        let watcher = (!settings.poll).then(|| hints::watcher(&shared));
        let watcher = watcher.and_then(|watcher| watcher.inspect_err(warn_of_polling).ok());
        shared.counters.is_polling.store(watcher.is_none(), Ordering::Relaxed);
        let (unlistable, missing, folders, followed) = Default::default();
        Self { shared, settings, watcher, unlistable, missing, folders, followed }
    }

    pub(super) fn run(mut self, requests: &Receiver<Request>) {
        let WatchSettings { poll_interval, rescan_interval, .. } = self.settings;
        let (mut next_scan, mut next_glance) = (Instant::now(), None);
        loop {
            let wake = next_glance.map_or(next_scan, |glance: Instant| glance.min(next_scan));
            let wait = wake.saturating_duration_since(Instant::now());
            let first =
                match requests.recv_timeout(if self.missing.is_empty() { wait } else { wait.min(MISSING_INTERVAL) }) {
                    Err(RecvTimeoutError::Disconnected) => return,
                    request => request.ok(),
                };
            let started = Instant::now();
            let mut is_due = started >= next_scan || self.missing.iter().any(|root| root.is_dir());
            let mut folders = Vec::new();
            for request in first.into_iter().chain(requests.try_iter()) {
                match request {
                    Request::Everything => is_due = true,
                    Request::Folder(folder) => folders.push(folder),
                    Request::Stop => return,
                }
            }
            let was_watching = self.watcher.is_some();
            let after = |pauses| Instant::now() + poll_interval.max(started.elapsed() * pauses);
            if is_due {
                self.scan_everything();
                next_scan = if self.watcher.is_some() { Instant::now() + rescan_interval } else { after(SCAN_PAUSES) };
                next_glance = self.watcher.is_none().then(|| after(0));
            } else if next_glance.is_some_and(|glance| started >= glance) {
                self.glance();
                next_glance = Some(after(GLANCE_PAUSES));
            } else {
                self.scan(&folders, |_| true);
            }
            if was_watching && self.watcher.is_none() {
                next_scan = after(0);
            }
        }
    }

    fn scan_everything(&mut self) {
        let shared = Arc::clone(&self.shared);
        let roots = &shared.selection.folders;
        let missing: Vec<PathBuf> = roots.iter().filter(|root| !root.is_dir()).cloned().collect();
        for root in missing.iter().filter(|root| !self.missing.contains(root)) {
            tracing::warn!(folder = ?root, "the inbox is gone; waiting for it to come back");
        }
        (self.missing, self.folders, self.followed) = (missing, HashMap::new(), HashMap::new());
        shared.memory.around_scan(&mut || self.scan(roots, |_| true));
        let mut followed: Vec<_> = self.followed.drain().collect();
        followed.sort_unstable_by_key(|&(_, age)| age);
        self.followed.extend(followed.into_iter().take(MOST_FOLLOWED));
        shared.counters.scans.fetch_add(1, Ordering::Relaxed);
    }

    /// Polls between the scans of a large inbox. It finds new names and appended records, but no other change.
    fn glance(&mut self) {
        let shared = Arc::clone(&self.shared);
        let has_changed = |folder: &PathBuf, before: &mut Option<i64>| before.is_none() || *before != settled(folder);
        let changed: Vec<PathBuf> = self.folders.extract_if(has_changed).map(|(folder, _)| folder).collect();
        self.scan(&changed, |path| !shared.memory.has_name(path));
        for path in self.followed.keys().cloned().collect::<Vec<_>>() {
            self.look_at(path);
        }
    }

    /// Returns the identities of the files that are not read.
    fn scan(&mut self, folders: &[PathBuf], is_wanted: impl Fn(&Path) -> bool) -> HashSet<i64> {
        let (shared, mut unread) = (Arc::clone(&self.shared), HashSet::new());
        scan(folders, &shared.selection, &shared.lake, &mut |found| match found {
            // The watch comes before the listing, so that no file falls between the two.
            Found::Folder(folder) => {
                self.watch(&folder);
                if self.watcher.is_none() {
                    self.folders.insert(folder.clone(), settled(&folder));
                }
            }
            Found::File(path) if is_wanted(&path) => unread.extend(self.look_at(path)),
            Found::Unlistable(folder, error) => {
                if !self.unlistable.contains(&folder) {
                    tracing::warn!(?folder, %error, "cannot list a folder; its files load once it can be");
                    self.unlistable.insert(folder);
                }
            }
            Found::File(_) | Found::Skipped => {}
        });
        unread
    }

    /// Makes a file arrive unless it has been read as it is, and then returns its identity.
    fn look_at(&mut self, path: PathBuf) -> Option<i64> {
        let memory = &self.shared.memory;
        let Ok(stamp) = path.metadata().map(|metadata| Stamp::of(&metadata)) else {
            // Reading it will tell whether it is gone or unreadable.
            self.followed.remove(&path);
            self.shared.update(|pending| pending.finished(path));
            return None;
        };
        let is_followed = || is_named_like_log(&path) || memory.follows(&path);
        if self.watcher.is_none() && is_followed() {
            self.followed.insert(path.clone(), stamp.age());
        }
        if memory.has_read(&path, &stamp) {
            return None;
        }
        let is_followed = is_followed();
        self.shared.update(|pending| pending.found(path, &stamp, is_followed));
        Some(stamp.identity)
    }

    fn watch(&mut self, folder: &Path) {
        let is_covered = WATCHES_WHOLE_TREE && !self.shared.selection.folders.iter().any(|top| top == folder);
        let mode = if WATCHES_WHOLE_TREE { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
        let Some(watcher) = self.watcher.as_mut().filter(|_| !is_covered) else { return };
        let Err(error) = watcher.watch(folder, mode) else { return };
        // A folder that is gone, or that we may not read, cannot be listed either, and that is reported.
        if std::fs::read_dir(folder).is_ok() && !matches!(error.kind, ErrorKind::PathNotFound) {
            warn_of_polling(&error);
            self.watcher = None;
            self.shared.counters.is_polling.store(true, Ordering::Relaxed);
        }
    }
}

/// A folder's fingerprint, unless it changed so lately that another change could leave it the same.
fn settled(folder: &Path) -> Option<i64> {
    Input::stamp_at(folder).filter(|stamp| stamp.unsettled_for().is_zero()).map(|stamp| stamp.fingerprint)
}

fn warn_of_polling(error: &notify::Error) {
    let remedy = match error.kind {
        ErrorKind::MaxFilesWatch => "raise the system setting fs.inotify.max_user_watches",
        _ => "see the system setting fs.inotify.max_user_instances",
    };
    tracing::warn!(%error, "the system gives no file events, so polling instead; to get events, {remedy}");
}
