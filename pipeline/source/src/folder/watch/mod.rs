//! Watching folders. Scans find every change. File events only make a file arrive sooner, so a lost event loses nothing.

mod events;
mod scanner;
mod state;

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::after_load;
use super::paths::source_name;
use super::selection::Selection;
use super::shared::{AfterLoad, Folders};
use crate::queue::MOST_SETTLE_TIMES;
use crate::{InputQueue, SourceContext, Watch, WatchCounters};
use scanner::Scanner;
pub use state::WatchSettings;
use state::{ScanRequest, Watching};

/// After `after_load` has looked at every loaded file, it pauses for this many times as long as that took.
const AFTER_LOAD_PAUSES: u32 = 30;

/// The folders that `pagelake watch` follows.
pub struct FolderWatch {
    folders: Arc<Folders>,
    lake: PathBuf,
    settings: WatchSettings,
    queue: InputQueue,
    scans: Sender<ScanRequest>,
    scan_requests: Mutex<Receiver<ScanRequest>>,
}

impl FolderWatch {
    /// A watch that never enters the `lake`, which must be given as a canonical path.
    pub fn new(selection: Selection, lake: PathBuf, settings: WatchSettings, after_load: Option<AfterLoad>) -> Self {
        let folders = Folders::new(selection, after_load, Some(settings.settle * MOST_SETTLE_TIMES)).into();
        let (queue, (scans, scan_requests)) = (InputQueue::new(settings.settle), mpsc::channel());
        Self { folders, lake, settings, queue, scans, scan_requests: scan_requests.into() }
    }
}

impl Watch for FolderWatch {
    fn queue(&self) -> &InputQueue {
        &self.queue
    }

    fn run(&self, context: &dyn SourceContext, counters: &WatchCounters) {
        let Self { folders, lake, settings, queue, scans, scan_requests } = self;
        let watching = &Watching { folders, lake, settings, queue, scans, context, counters };
        std::thread::scope(|scope| {
            let watcher = (!settings.poll).then(|| events::start(scope, watching));
            Scanner::new(watching, watcher).run(&scan_requests.lock().unwrap_or_else(PoisonError::into_inner));
        });
    }

    fn rescan(&self) {
        let _ = self.scans.send(ScanRequest::Everything);
    }

    fn stop(&self) {
        self.queue.close();
        let _ = self.scans.send(ScanRequest::Stop);
    }

    fn committed(&self, context: &dyn SourceContext) -> io::Result<Duration> {
        if self.folders.after_load.is_none() {
            return Ok(Duration::MAX);
        }
        let (started, due) = (Instant::now(), after_load::due_files(&self.folders, context));
        let pause = started.elapsed() * AFTER_LOAD_PAUSES;
        after_load::remove_files(&self.folders, &due, context).map(|()| pause)
    }

    fn locations(&self) -> Vec<(String, bool)> {
        let folders = self.folders.selection.folders.iter();
        folders.map(|folder| (source_name(folder).into_owned(), folder.read_dir().is_ok())).collect()
    }
}
