//! Reports each path that a watch skips once, though every scan meets it again.

use std::collections::{HashSet, VecDeque};
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::state::Watching;
use crate::folder::paths::source_name;
use crate::folder::scan::reason_to_skip;

/// A path from a file event is reported if it is still there after this long. Most are drafts that are renamed at once.
const DRAFT_LIFETIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct SkippedPaths {
    /// Hashes of the paths that were met since the last full scan began, and in the period before that.
    met: HashSet<u64>,
    met_before: HashSet<u64>,
    /// The paths from file events, each with when to look at it.
    waiting: VecDeque<(Instant, PathBuf)>,
}

impl SkippedPaths {
    /// Forgets the paths that the last full scan no longer met.
    pub(super) fn begin_full_scan(&mut self) {
        self.met_before = std::mem::take(&mut self.met);
    }

    pub(super) fn report(&mut self, watching: &Watching<'_>, path: &Path, reason: &str) {
        let hash = foldhash::fast::FixedState::default().hash_one(path.as_os_str());
        if self.met.insert(hash) && !self.met_before.contains(&hash) {
            watching.context.report_skipped(&source_name(path), reason);
        }
    }

    pub(super) fn look_later(&mut self, path: PathBuf) {
        self.waiting.push_back((Instant::now() + DRAFT_LIFETIME, path));
    }

    /// When [`report_due`](Self::report_due) next has work.
    pub(super) fn due(&self) -> Option<Instant> {
        self.waiting.front().map(|&(due, _)| due)
    }

    pub(super) fn report_due(&mut self, watching: &Watching<'_>) {
        let now = Instant::now();
        let due = self.waiting.partition_point(|&(due, _)| due <= now);
        for (_, path) in self.waiting.drain(..due).collect::<Vec<_>>() {
            let target = path.metadata().ok().map(|metadata| metadata.file_type());
            let reason = reason_to_skip(&path, target, &watching.watch.folders.selection);
            if let Some(reason) = reason.filter(|_| path.symlink_metadata().is_ok()) {
                self.report(watching, &path, reason);
            }
        }
    }
}
