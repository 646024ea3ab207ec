//! How other threads see, stop and reconfigure a daemon.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use pagelake_parse::Fault;
use pagelake_source::{Unavailable, Watch};
use pagelake_store::{Lake, Result, Writer};
use serde::{Deserialize, Serialize};

use super::metrics::Metrics;
use crate::panics::unpoisoned;
use crate::{IngestSettings, Ingester, Observer, Summary};

/// What a daemon tells `status` in other processes.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct DaemonState {
    /// The folders that it watches.
    pub folders: Vec<String>,
    /// Those of them that are gone or cannot be listed, so that nothing loads from them.
    pub missing: Vec<String>,
    /// The inputs that it has noticed and not yet committed.
    pub backlog: usize,
    /// Why it cannot write.
    pub paused: Option<String>,
    /// The damage that it has found, each with what to do.
    pub damage: Vec<String>,
}

impl DaemonState {
    /// The state of the daemon that is running on a lake, if one is.
    pub fn of(lake: &Lake) -> Option<Self> {
        serde_json::from_value(lake.ingester_state()?).ok()
    }
}

/// Follows a source, and loads what arrives. Other threads use a clone to see its state, stop it or reload it.
#[derive(Clone)]
pub struct Daemon(Arc<DaemonInner>);

struct DaemonInner {
    /// Under the daemon's first settings.
    ingester: Ingester,
    lake: Lake,
    metrics: Metrics,
    /// Whether the run loop is to end, for a stop or a reload.
    is_stopping: AtomicBool,
    control: Mutex<Control>,
}

#[derive(Default)]
struct Control {
    source: Option<Arc<dyn Watch>>,
    /// What to go on with once the run loop has ended.
    reload: Option<(IngestSettings, Arc<dyn Watch>)>,
    is_exiting: bool,
    published: Option<DaemonState>,
    last_unavailable_warning: Option<Instant>,
}

impl Daemon {
    /// Takes the lake's ingest lock, and upgrades the lake.
    pub fn new(writer: Writer, settings: IngestSettings) -> Result<Self> {
        let (lake, metrics) = (writer.lake().clone(), Metrics::new(&settings.extractors));
        let (ingester, control) = (Ingester::new(writer, settings, "watch")?, Mutex::default());
        Ok(Self(Arc::new(DaemonInner { ingester, lake, metrics, is_stopping: false.into(), control })))
    }

    /// The lake that it loads into.
    pub fn lake(&self) -> &Lake {
        &self.0.lake
    }

    fn control(&self) -> MutexGuard<'_, Control> {
        unpoisoned(self.0.control.lock())
    }

    /// Makes the daemon commit what it has read, and return.
    pub fn stop(&self) {
        self.end_run_loop(|control| control.is_exiting = true);
    }

    /// Makes the daemon commit what it has read, and go on with another source. The extractors must stay the same.
    pub fn reload(&self, settings: IngestSettings, source: Arc<dyn Watch>) {
        self.end_run_loop(|control| control.reload = Some((settings, source)));
    }

    fn end_run_loop(&self, set_what_follows: impl FnOnce(&mut Control)) {
        let mut control = self.control();
        set_what_follows(&mut control);
        self.0.is_stopping.store(true, Ordering::Relaxed);
        control.source.iter().for_each(|source| source.stop());
    }

    /// Called as a run loop starts. A stop that was requested before then takes effect now.
    pub(super) fn set_source(&self, source: Arc<dyn Watch>) {
        let mut control = self.control();
        if self.should_stop() {
            source.stop();
        }
        control.source = Some(source);
        drop(control);
        self.publish_state();
    }

    /// Called after a run loop has ended. `None` if the daemon is to exit.
    pub(super) fn take_reload(&self) -> Option<(IngestSettings, Arc<dyn Watch>)> {
        let mut control = self.control();
        self.0.is_stopping.store(control.is_exiting, Ordering::Relaxed);
        control.reload.take().filter(|_| !control.is_exiting)
    }

    /// The daemon's ingester, under its first settings.
    pub fn ingester(&self) -> &Ingester {
        &self.0.ingester
    }

    pub(super) fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    pub(super) fn state(&self) -> DaemonState {
        // The lock is released first, since listing a location can block.
        let (source, metrics) = (self.control().source.clone(), self.metrics());
        let (queued, locations) =
            source.map(|source| (source.queue().backlog(), source.locations())).unwrap_or_default();
        DaemonState {
            folders: locations.iter().map(|(name, _)| name.clone()).collect(),
            missing: locations.into_iter().filter(|(_, is_listable)| !is_listable).map(|(name, _)| name).collect(),
            backlog: queued + metrics.inputs_in_progress.load(Ordering::Relaxed),
            paused: metrics.pause(),
            damage: metrics.damage(),
        }
    }

    /// Writes the state into the lake for `status`, if it has changed.
    pub(super) fn publish_state(&self) {
        let state = self.state();
        let before = self.control().published.replace(state.clone());
        if let Some(lock) = self.0.ingester.lock().filter(|_| before.as_ref() != Some(&state)) {
            lock.announce(&serde_json::json!(state));
        }
    }

    /// The text of `/metrics`.
    pub(super) fn render_metrics(&self) -> Result<String> {
        self.metrics().render(&self.0.lake, self.state().backlog)
    }
}

impl Observer for Daemon {
    fn rejected(&self, source: &str, fault: &Fault) {
        tracing::warn!(source, code = fault.code.name(), line = fault.line, cause = fault.message.as_str(), "rejected");
    }

    fn unavailable(&self, source: &str, error: &Unavailable) {
        /// An outage fails every input, so only one failure in this long is logged.
        const QUIET: Duration = Duration::from_secs(10);
        let last = &mut self.control().last_unavailable_warning;
        if last.is_none_or(|last| last.elapsed() > QUIET) {
            *last = Some(Instant::now());
            tracing::warn!(source, cause = error.cause.as_str(), "cannot read an input now; it is tried again");
        }
    }

    fn removed(&self, source: &str, outcome: Result<(), &io::Error>) {
        match outcome {
            Ok(()) => {
                self.metrics().removals.inc();
                tracing::debug!(source, "taken out of the inbox");
            }
            Err(error) => {
                // In a read-only folder every file fails, so only one failure in 1,000 is logged.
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
