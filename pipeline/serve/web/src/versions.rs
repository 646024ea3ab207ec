//! Keeps the lake's versions that links name pinned for a while, so that a list's next page and its download find them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pagelake_store::{Lake, Version};

/// A pin keeps the files that later commits replaced on disk, so both the number of pins and their age are bounded.
const MAX_KEPT: usize = 8;
const KEPT_FOR: Duration = Duration::from_secs(15 * 60);

/// Pinned versions with the time of their last use, least recently used first. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct KeptVersions(Arc<Mutex<VecDeque<Kept>>>);

type Kept = (Arc<Version>, Instant);

impl KeptVersions {
    fn lock(&self) -> MutexGuard<'_, VecDeque<Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn keep(&self, version: &Arc<Version>) {
        let mut kept = self.lock();
        kept.retain(|(other, _)| other.number() != version.number());
        kept.push_back((Arc::clone(version), Instant::now()));
        if kept.len() > MAX_KEPT {
            kept.pop_front();
        }
    }

    /// Unpins the versions that have not been used lately, and those that hold what `forget` has since removed.
    pub(crate) fn release(&self, lake: &Lake) {
        if self.lock().is_empty() {
            return;
        }
        let newest = lake.pin();
        let may_stay =
            |version: &Version| newest.as_ref().is_ok_and(|newest| !newest.has_purge_after(version.number()));
        self.lock().retain(|(version, used_at)| used_at.elapsed() < KEPT_FOR && may_stay(version));
    }
}
