//! What the thread that scans and the thread that handles file events share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use crate::folder::file::FileInput;
use crate::folder::paths::source_name;
use crate::folder::shared::Folders;
use crate::{Input, InputQueue, InputState, SourceContext, WatchCounters};

/// How to watch folders.
#[derive(Clone, Copy, Debug)]
pub struct WatchSettings {
    /// Scan at short intervals, and ask for no events.
    pub poll: bool,
    /// The time between scans when polling.
    pub poll_interval: Duration,
    /// The time between scans otherwise.
    pub rescan_interval: Duration,
    /// How long a file must stay unchanged, when nothing says that its writer is done.
    pub settle: Duration,
}

/// A message to the thread that scans.
pub(super) enum ScanRequest {
    Everything,
    Folder(PathBuf),
    Stop,
}

pub(super) struct Watching<'a> {
    pub(super) folders: &'a Arc<Folders>,
    /// It is never entered, even if it is in a watched folder.
    pub(super) lake: &'a Path,
    pub(super) settings: &'a WatchSettings,
    pub(super) queue: &'a InputQueue,
    pub(super) scans: &'a Sender<ScanRequest>,
    pub(super) context: &'a dyn SourceContext,
    pub(super) counters: &'a WatchCounters,
}

impl Watching<'_> {
    pub(super) fn input(&self, path: PathBuf) -> Arc<dyn Input> {
        FileInput::new(path, self.folders)
    }

    /// Whether the lake has read the file, with a state that passes `test`.
    pub(super) fn was_read(&self, path: &Path, test: impl FnOnce(&InputState) -> bool) -> bool {
        self.context.inputs().get(&source_name(path)).is_some_and(test)
    }

    /// Whether a read of the file would resume, and so cost only what was appended.
    pub(super) fn can_resume(&self, path: &Path) -> bool {
        self.was_read(path, |state| state.checkpoint.position.is_some())
    }
}
