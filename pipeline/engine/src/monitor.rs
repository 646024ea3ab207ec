//! How other threads see and stop a daemon.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pagelake_parse::Fault;
use pagelake_source::InboxHandle;
use pagelake_store::Lake;

use crate::metrics::Metrics;
use crate::{Observer, Summary};

/// Lets other threads see how a [`Daemon`](crate::Daemon) does, and stop it.
#[derive(Clone)]
pub struct Monitor {
    pub(crate) lake: Lake,
    pub(crate) inbox: InboxHandle,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) is_stopping: Arc<AtomicBool>,
}

impl Monitor {
    /// Makes the daemon commit what it has read, and return.
    pub fn stop(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.inbox.stop();
    }
}

impl Observer for Monitor {
    fn rejected(&self, source: &str, fault: &Fault) {
        tracing::warn!(source, code = fault.code.name(), line = fault.line, cause = fault.message.as_str(), "rejected");
    }

    fn committed(&self, summary: &Summary, version: Option<u64>, took: Duration) {
        self.metrics.count(summary, version.map(|_| took));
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
        self.is_stopping.load(Ordering::Relaxed)
    }
}
