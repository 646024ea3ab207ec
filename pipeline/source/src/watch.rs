//! The trait for a source that a daemon follows.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use crate::{InputQueue, SourceContext};

/// A source that keeps listing new and changed inputs. The daemon takes them from its queue.
pub trait Watch: Send + Sync {
    /// The queue that [`run`](Self::run) fills.
    fn queue(&self) -> &InputQueue;

    /// Queues every input that is not unchanged, and then those that appear or change. Blocks until [`stop`](Self::stop).
    /// If listing fails, it logs that and tries again.
    fn run(&self, context: &dyn SourceContext, counters: &WatchCounters);

    /// Makes `run` list everything again now. The daemon asks for this when another process has reset checkpoints.
    fn rescan(&self);

    /// Closes the queue and makes `run` return. It may be called more than once, and before `run` has started.
    fn stop(&self);

    /// Acknowledges or deletes what the lake has, as [`Source::after_commit`](crate::Source::after_commit) does. It is
    /// called periodically on a background thread, and returns how long to wait before the next call.
    fn clean_up(&self, context: &dyn SourceContext) -> io::Result<Duration>;

    /// The name of each place that it watches, and whether that can be listed now.
    fn locations(&self) -> Vec<(String, bool)>;
}

/// A watcher's metrics. They outlive a reload of the settings.
#[derive(Debug, Default)]
pub struct WatchCounters {
    /// Times that the system dropped change events.
    pub overflows: AtomicU64,
    /// Finished full scans.
    pub scans: AtomicU64,
    /// Whether it polls, by choice or because the system gives no change events.
    pub is_polling: AtomicBool,
}
