//! What the thread that scans and the thread that handles file events share.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::folder::file::FileInput;
use crate::folder::paths::source_name;
use crate::folder::selection::Selection;
use crate::folder::shared::{AfterLoad, Folders};
use crate::queue::MOST_SETTLE_TIMES;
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
    /// A path has appeared that a scan would skip.
    Skipped(PathBuf),
    Stop,
}

/// The folders that `pagelake watch` follows.
pub struct FolderWatch {
    pub(super) folders: Arc<Folders>,
    pub(super) lake: PathBuf,
    pub(super) settings: WatchSettings,
    pub(super) queue: InputQueue,
    pub(super) scans: Sender<ScanRequest>,
    pub(super) scan_requests: Mutex<Receiver<ScanRequest>>,
}

impl FolderWatch {
    /// A watch that never enters the `lake`, which must be given as a canonical path.
    pub fn new(selection: Selection, lake: PathBuf, settings: WatchSettings, after_load: Option<AfterLoad>) -> Self {
        let folders = Folders::new(selection, after_load, Some(settings.settle * MOST_SETTLE_TIMES)).into();
        let (queue, (scans, scan_requests)) = (InputQueue::new(settings.settle), mpsc::channel());
        Self { folders, lake, settings, queue, scans, scan_requests: scan_requests.into() }
    }
}

/// A watch while it runs.
pub(super) struct Watching<'a> {
    pub(super) watch: &'a FolderWatch,
    pub(super) context: &'a dyn SourceContext,
    pub(super) counters: &'a WatchCounters,
}

impl Watching<'_> {
    pub(super) fn input(&self, path: PathBuf) -> Arc<dyn Input> {
        FileInput::new(path, &self.watch.folders)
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
