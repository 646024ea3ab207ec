//! How to watch.

use std::time::Duration;

/// How to watch.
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

impl WatchSettings {
    /// How long a file that is being written waits at most.
    pub fn longest_settle(&self) -> Duration {
        self.settle * 10
    }
}
