//! When the query runs: after a commit, on a timer or as a retry, and with pauses that limit its CPU use.

use std::time::{Duration, Instant};

use pagelake_store::Version;

/// How often to look for a commit, a signal and a closed pipe.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A failure may pass without a commit, as when a view's file is corrected.
const RETRY_INTERVAL: Duration = Duration::from_secs(5);
/// The time from a commit to its rows that the pauses aim for, which leaves a margin to the promised second.
const LATENCY_BUDGET: Duration = Duration::from_millis(750);

pub(super) type VersionId = (u64, i64);

/// The query runs again when this changes. The time tells apart two lakes that were at one path in turn.
///
/// It is not the content number, which stays the same when a table defined by SQL is refreshed.
pub(super) fn version_id(version: &Version) -> VersionId {
    (version.number(), version.committed_at())
}

pub(super) struct Schedule {
    every: Option<Duration>,
    last_version: Option<VersionId>,
    /// When to run even without a commit.
    timer: Option<Instant>,
    paused_until: Instant,
}

impl Schedule {
    pub(super) fn new(every: Option<Duration>) -> Self {
        Self { every, last_version: None, timer: None, paused_until: Instant::now() }
    }

    pub(super) fn is_pausing(&self) -> bool {
        Instant::now() < self.paused_until
    }

    pub(super) fn is_due(&self, newest: &Version) -> bool {
        self.last_version != Some(version_id(newest)) || self.timer.is_some_and(|timer| timer <= Instant::now())
    }

    pub(super) fn record_run(&mut self, version: VersionId, started_at: Instant, has_succeeded: bool) {
        let interval = self.every.into_iter().chain((!has_succeeded).then_some(RETRY_INTERVAL)).min();
        self.last_version = Some(version);
        self.timer = interval.and_then(|interval| started_at.checked_add(interval));
        self.paused_until = Instant::now() + pause_after(started_at.elapsed());
    }
}

/// Keeps a quick query to 10% of the time, and a slow one to 50%. A commit that just misses a run waits for that
/// run, the pause and the next run, so between those two the pause is what the latency budget leaves.
fn pause_after(run: Duration) -> Duration {
    LATENCY_BUDGET.saturating_sub(2 * run).clamp(run, 9 * run)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_bound_both_the_load_and_the_latency() {
        for run in (0..5000).map(Duration::from_millis) {
            let pause = pause_after(run);
            assert!(pause >= run);
            assert!(run > Duration::from_millis(50) || pause >= 9 * run);
            assert!(run > Duration::from_millis(300) || 2 * run + pause + POLL_INTERVAL < Duration::from_secs(1));
        }
    }
}
