//! The thread that scans: at the start, at intervals, for each new folder and after lost events.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use notify::{ErrorKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::skipped::SkippedPaths;
use super::state::{FolderWatch, ScanRequest, WatchSettings, Watching};
use crate::folder::gone;
use crate::folder::metadata::FileMetadata;
use crate::folder::paths::is_named_like_log;
use crate::folder::scan::{Scanned, scan};

/// How often to look for an inbox that has been removed.
const MISSING_INTERVAL: Duration = Duration::from_millis(250);
/// When polling, the pause after a full scan is at least this many times as long as it took,
const SCAN_PAUSES: u32 = 20;
/// and the pause after a quick poll this many times.
const POLL_PAUSES: u32 = 5;
/// A quick poll checks this many JSON Lines and WARC files for appends, those that changed last.
const MOST_FOLLOWED: usize = 1000;

pub(super) struct Scanner<'a> {
    watching: &'a Watching<'a>,
    /// `None` when polling.
    watcher: Option<RecommendedWatcher>,
    /// The folders that have been warned about, so that each scan does not do so again.
    unlistable: HashSet<PathBuf>,
    missing: Vec<PathBuf>,
    /// When polling: each folder's [`stable_fingerprint`] just before it was last listed.
    folders: HashMap<PathBuf, Option<i64>>,
    /// When polling: the files that may be appended to, and how long each had been unchanged.
    followed: HashMap<PathBuf, Duration>,
    skipped: SkippedPaths,
}

impl<'a> Scanner<'a> {
    /// `watcher` is `None` to poll.
    pub(super) fn new(watching: &'a Watching<'a>, watcher: Option<notify::Result<RecommendedWatcher>>) -> Self {
        let watcher = watcher.and_then(|watcher| watcher.inspect_err(warn_of_polling).ok());
        watching.counters.is_polling.store(watcher.is_none(), Ordering::Relaxed);
        let (unlistable, missing, folders, followed, skipped) = Default::default();
        Self { watching, watcher, unlistable, missing, folders, followed, skipped }
    }

    pub(super) fn run(mut self, requests: &Receiver<ScanRequest>) {
        let WatchSettings { poll_interval, rescan_interval, .. } = self.watching.watch.settings;
        let (mut next_scan, mut next_poll) = (Instant::now(), None);
        loop {
            let wake = next_poll.into_iter().chain(self.skipped.due()).fold(next_scan, Instant::min);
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
                    ScanRequest::Everything => is_due = true,
                    ScanRequest::Folder(folder) => folders.push(folder),
                    ScanRequest::Skipped(path) => self.skipped.look_later(path),
                    ScanRequest::Stop => return,
                }
            }
            self.skipped.report_due(self.watching);
            let was_watching = self.watcher.is_some();
            let after = |pauses| Instant::now() + poll_interval.max(started.elapsed() * pauses);
            if is_due {
                self.scan_everything();
                next_scan = if self.watcher.is_some() { Instant::now() + rescan_interval } else { after(SCAN_PAUSES) };
                next_poll = self.watcher.is_none().then(|| after(0));
            } else if next_poll.is_some_and(|poll| started >= poll) {
                self.quick_poll();
                next_poll = Some(after(POLL_PAUSES));
            } else if !folders.is_empty() {
                self.scan(&folders, |_| true);
            }
            if was_watching && self.watcher.is_none() {
                next_scan = after(0);
            }
        }
    }

    fn scan_everything(&mut self) {
        let Watching { watch: FolderWatch { folders, .. }, context, counters } = *self.watching;
        let roots = &folders.selection.folders;
        let missing: Vec<PathBuf> = roots.iter().filter(|root| !root.is_dir()).cloned().collect();
        for root in missing.iter().filter(|root| !self.missing.contains(root)) {
            tracing::warn!(folder = ?root, "the inbox is gone; waiting for it to come back");
        }
        (self.missing, self.folders, self.followed) = (missing, HashMap::new(), HashMap::new());
        // A file that is missing before the scan has been deleted, unless the scan finds its inode under another name.
        let mut gone = gone::find(folders, context, |_| false);
        self.skipped.begin_full_scan();
        let queued = self.scan(roots, |_| true);
        gone.retain(|(_, state)| !queued.contains(&state.checkpoint.identity));
        if let Err(error) = context.remove_checkpoints(gone) {
            // Loading fails in the same way, and logs that. The next scan tries again.
            tracing::debug!(%error, "cannot drop the rows of files that are gone");
        }
        let mut followed: Vec<_> = self.followed.drain().collect();
        followed.sort_unstable_by_key(|&(_, age)| age);
        self.followed.extend(followed.into_iter().take(MOST_FOLLOWED));
        counters.scans.fetch_add(1, Ordering::Relaxed);
    }

    /// Runs between the full scans of a large inbox. It finds new names and appended records, but no other change.
    fn quick_poll(&mut self) {
        let watching = self.watching;
        let has_changed =
            |folder: &PathBuf, before: &mut Option<i64>| before.is_none() || *before != stable_fingerprint(folder);
        let changed: Vec<PathBuf> = self.folders.extract_if(has_changed).map(|(folder, _)| folder).collect();
        self.scan(&changed, |path| !watching.was_read(path, |_| true));
        for path in self.followed.keys().cloned().collect::<Vec<_>>() {
            self.look_at(path);
        }
    }

    /// Returns the identities of the files that it queued.
    fn scan(&mut self, folders: &[PathBuf], is_wanted: impl Fn(&Path) -> bool) -> HashSet<i64> {
        let (watching, mut unread) = (self.watching, HashSet::new());
        scan(folders, &watching.watch.folders.selection, &watching.watch.lake, &mut |found| match found {
            // The watch comes before the listing, so that no file falls between the two.
            Scanned::Folder(folder) => {
                self.watch(&folder);
                if self.watcher.is_none() {
                    self.folders.insert(folder.clone(), stable_fingerprint(&folder));
                }
            }
            Scanned::File(path) if is_wanted(&path) => unread.extend(self.look_at(path)),
            Scanned::Unlistable(folder, error) => {
                if !self.unlistable.contains(&folder) {
                    tracing::warn!(?folder, %error, "cannot list a folder; its files load once it can be");
                    self.unlistable.insert(folder);
                }
            }
            Scanned::Skipped(path, reason) => self.skipped.report(watching, &path, reason),
            Scanned::File(_) => {}
        });
        unread
    }

    /// Queues a file and returns its identity, unless it is unchanged since it was read.
    fn look_at(&mut self, path: PathBuf) -> Option<i64> {
        let watching = self.watching;
        let Some(metadata) = FileMetadata::at(&path) else {
            // Reading it will tell whether it is gone or unreadable.
            self.followed.remove(&path);
            watching.watch.queue.push_finished(watching.input(path));
            return None;
        };
        let is_followed = || is_named_like_log(&path) || watching.can_resume(&path);
        if self.watcher.is_none() && is_followed() {
            self.followed.insert(path.clone(), metadata.age());
        }
        if watching.was_read(&path, |state| watching.watch.folders.is_unchanged(state, metadata.fingerprint)) {
            return None;
        }
        // A file that is appended to may never stop changing, so it does not wait for that.
        let fingerprint = (!is_followed()).then_some(metadata.fingerprint);
        watching.watch.queue.push_found(watching.input(path), metadata.changed, fingerprint);
        Some(metadata.identity)
    }

    fn watch(&mut self, folder: &Path) {
        // Each folder is watched alone, since a recursive watch would enter the lake and hidden folders.
        let Some(watcher) = &mut self.watcher else { return };
        let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive) else { return };
        // A folder that is gone, or that we may not read, cannot be listed either, and that is reported.
        if std::fs::read_dir(folder).is_ok() && !matches!(error.kind, ErrorKind::PathNotFound) {
            warn_of_polling(&error);
            self.watcher = None;
            self.watching.counters.is_polling.store(true, Ordering::Relaxed);
        }
    }
}

/// A folder's fingerprint, unless it changed so recently that another change could leave it the same.
fn stable_fingerprint(folder: &Path) -> Option<i64> {
    FileMetadata::at(folder).filter(|it| it.until_next_tick().is_zero()).map(|it| it.fingerprint)
}

fn warn_of_polling(error: &notify::Error) {
    let remedy = match error.kind {
        ErrorKind::MaxFilesWatch => "raise the system setting fs.inotify.max_user_watches",
        _ => "see the system setting fs.inotify.max_user_instances",
    };
    tracing::warn!(%error, "the system gives no file events, so polling instead; to get events, {remedy}");
}
