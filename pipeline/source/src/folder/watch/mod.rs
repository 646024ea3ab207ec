//! Watching folders. Scans find every change. File events only make a file arrive sooner, so a lost event loses nothing.

mod events;
mod scanner;
mod skipped;
mod state;

use std::io;
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use super::after_load;
use super::paths::source_name;
use crate::{InputQueue, SourceContext, Watch, WatchCounters};
use scanner::Scanner;
pub use state::{FolderWatch, WatchSettings};
use state::{ScanRequest, Watching};

/// After `after_load` has looked at every loaded file, it pauses for this many times as long as that took.
const AFTER_LOAD_PAUSES: u32 = 30;

impl Watch for FolderWatch {
    fn queue(&self) -> &InputQueue {
        &self.queue
    }

    fn run(&self, context: &dyn SourceContext, counters: &WatchCounters) {
        let watching = &Watching { watch: self, context, counters };
        std::thread::scope(|scope| {
            let watcher = (!self.settings.poll).then(|| events::start(scope, watching));
            Scanner::new(watching, watcher).run(&self.scan_requests.lock().unwrap_or_else(PoisonError::into_inner));
        });
    }

    fn rescan(&self) {
        let _ = self.scans.send(ScanRequest::Everything);
    }

    fn stop(&self) {
        self.queue.close();
        let _ = self.scans.send(ScanRequest::Stop);
    }

    fn clean_up(&self, context: &dyn SourceContext) -> io::Result<Duration> {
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
