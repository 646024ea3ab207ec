//! What the objects of one source have in common.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::mirror::HttrackLists;

/// A daemon's round may end before it takes what it has requested. This bounds the objects that wait in memory.
const MOST_WAITING: usize = 128;

pub(super) struct Shared {
    pub(super) waiting: Arc<Semaphore>,
    /// Whether they are a daemon's, whose other inputs must not wait for a slow object.
    pub(super) is_watched: bool,
    /// Each listing has its own, so that a poll sees a new list.
    pub(super) httrack_lists: HttrackLists,
}

impl Shared {
    pub(super) fn new() -> Arc<Self> {
        Self { waiting: Semaphore::new(MOST_WAITING).into(), is_watched: false, httrack_lists: HttrackLists::default() }
            .into()
    }

    /// The same, for the objects of a poll.
    pub(super) fn for_poll(&self) -> Arc<Self> {
        Self { waiting: Arc::clone(&self.waiting), is_watched: true, httrack_lists: HttrackLists::default() }.into()
    }
}
