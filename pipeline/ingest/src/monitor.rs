//! How other threads see, stop and reconfigure a daemon.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use pagelake_parse::Fault;
use pagelake_source::{InboxCounters, InboxHandle, Selection, WatchSettings, source_name};
use pagelake_store::{Lake, Result};
use serde::{Deserialize, Serialize};

use crate::metrics::Metrics;
use crate::panics::unpoisoned;
use crate::{Ingester, Observer, Settings, Summary};

/// What a daemon is to watch, and how.
pub struct Assignment {
    /// How to load. The extractors must stay the same.
    pub settings: Settings,
    /// The folders, and what to read in them.
    pub selection: Selection,
    /// How to watch them.
    pub watching: WatchSettings,
}

/// What a daemon tells `status` in other processes.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct DaemonState {
    /// The folders that it watches.
    pub folders: Vec<String>,
    /// Those of them that are gone or cannot be listed, so that nothing loads from them.
    pub missing: Vec<String>,
    /// The files that it has noticed and not yet committed.
    pub backlog: usize,
    /// Why it cannot write.
    pub paused: Option<String>,
    /// The damage that it has found, each with what to do.
    pub damage: Vec<String>,
}

impl DaemonState {
    /// That of the daemon that is running on a lake, if one is.
    pub fn of(lake: &Lake) -> Option<Self> {
        serde_json::from_value(lake.ingester_state()?).ok()
    }
}

/// Lets other threads see how a [`Daemon`](crate::Daemon) does, stop it, and give it new settings.
#[derive(Clone)]
pub struct Monitor(Arc<Shared>);

struct Shared {
    /// Under the daemon's first settings.
    ingester: Ingester,
    lake: Lake,
    metrics: Metrics,
    /// Whether the session is to end.
    is_stopping: AtomicBool,
    control: Mutex<Control>,
}

#[derive(Default)]
struct Control {
    inbox: Option<InboxHandle>,
    folders: Vec<PathBuf>,
    /// For the session after this one.
    next: Option<Assignment>,
    is_last_session: bool,
    announced: Option<DaemonState>,
}

impl Monitor {
    pub(crate) fn new(ingester: Ingester, lake: Lake) -> Self {
        let metrics = Metrics::new(&ingester.settings.extractors);
        Self(Arc::new(Shared { ingester, lake, metrics, is_stopping: false.into(), control: Mutex::default() }))
    }

    fn control(&self) -> MutexGuard<'_, Control> {
        unpoisoned(self.0.control.lock())
    }

    /// Makes the daemon commit what it has read, and return.
    pub fn stop(&self) {
        self.end_session(|control| control.is_last_session = true);
    }

    /// Makes the daemon commit what it has read, and go on under other settings.
    pub fn reassign(&self, assignment: Assignment) {
        self.end_session(|control| control.next = Some(assignment));
    }

    /// Whether the lake has read files in a folder.
    pub fn has_files_in(&self, folder: &Path) -> bool {
        self.0.ingester.has_files_in(folder)
    }

    fn end_session(&self, what_follows: impl FnOnce(&mut Control)) {
        let mut control = self.control();
        what_follows(&mut control);
        self.0.is_stopping.store(true, Ordering::Relaxed);
        control.inbox.iter().for_each(InboxHandle::stop);
    }

    pub(crate) fn begin_session(&self, inbox: InboxHandle, folders: &[PathBuf]) {
        let mut control = self.control();
        if self.should_stop() {
            inbox.stop();
        }
        control.inbox = Some(inbox);
        control.folders = folders.to_vec();
        drop(control);
        self.announce();
    }

    /// What to do after a session has ended.
    pub(crate) fn take_next(&self) -> Option<Assignment> {
        let mut control = self.control();
        self.0.is_stopping.store(control.is_last_session, Ordering::Relaxed);
        control.next.take().filter(|_| !control.is_last_session)
    }

    pub(crate) fn ingester(&self) -> &Ingester {
        &self.0.ingester
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    pub(crate) fn counters(&self) -> Arc<InboxCounters> {
        Arc::clone(&self.0.metrics.watcher)
    }

    pub(crate) fn rescan(&self) {
        self.control().inbox.iter().for_each(InboxHandle::rescan);
    }

    pub(crate) fn state(&self) -> DaemonState {
        let (control, metrics) = (self.control(), self.metrics());
        let backlog =
            control.inbox.as_ref().map_or(0, InboxHandle::backlog) + metrics.files_in_hand.load(Ordering::Relaxed);
        let folders = control.folders.clone();
        // Listing a folder on a network can block.
        drop(control);
        let name = |folder: &PathBuf| source_name(folder).into_owned();
        let missing = folders.iter().filter(|folder| folder.read_dir().is_err()).map(name).collect();
        DaemonState {
            folders: folders.iter().map(name).collect(),
            missing,
            backlog,
            paused: metrics.pause(),
            damage: metrics.damage(),
        }
    }

    /// Leaves its state in the lake for `status`, if that has changed.
    pub(crate) fn announce(&self) {
        let state = self.state();
        let before = self.control().announced.replace(state.clone());
        if let Some(lock) = self.0.ingester.lock().filter(|_| before.as_ref() != Some(&state)) {
            lock.announce(&serde_json::json!(state));
        }
    }

    /// The text of `/metrics`.
    pub(crate) fn render_metrics(&self) -> Result<String> {
        self.metrics().render(&self.0.lake, self.state().backlog)
    }
}

impl Observer for Monitor {
    fn rejected(&self, source: &str, fault: &Fault) {
        tracing::warn!(source, code = fault.code.name(), line = fault.line, cause = fault.message.as_str(), "rejected");
    }

    fn removed(&self, source: &str, outcome: Result<(), &io::Error>) {
        match outcome {
            Ok(()) => {
                self.metrics().removals.inc();
                tracing::debug!(source, "taken out of the inbox");
            }
            Err(error) => {
                // A folder that may not be written fails each of its files.
                if self.metrics().failed_removals.get().is_multiple_of(1000) {
                    tracing::warn!(source, %error, "after_load cannot delete or move a file; it stays, and is tried again");
                }
                self.metrics().failed_removals.inc();
            }
        }
    }

    fn committed(&self, summary: &Summary, version: Option<u64>, took: Duration) {
        self.metrics().count(summary, version.map(|_| took));
        if let Some(version) = version {
            let Summary { loaded, duplicate, skipped, forgotten, rejected, .. } = *summary;
            tracing::info!(
                version,
                loaded,
                duplicate,
                skipped,
                forgotten,
                rejected,
                ms = took.as_millis() as u64,
                "committed"
            );
        }
        for (warning, pages) in &summary.warnings {
            tracing::warn!(warning, pages, "pages failed a self-check");
        }
    }

    fn should_stop(&self) -> bool {
        self.0.is_stopping.load(Ordering::Relaxed)
    }
}
