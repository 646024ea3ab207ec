//! Rate-limits the commits that rewrite segments, as a leaky bucket.
//!
//! A recapture rewrites one segment of each best-capture table. The old files stay on disk for the grace period, and
//! the new file names can make a plain Parquet reader fail. So each such commit adds a *debt*, measured in time, which
//! shrinks as time passes. While the debt is too high, recaptures wait and are then committed together.

use std::time::{Duration, Instant};

/// A commit adds a second of debt for this many rewritten bytes,
const BYTES_PER_SECOND: f64 = 3e6;
/// and this much at least.
const LEAST_COST: Duration = Duration::from_millis(400);
/// With no more debt than this, a recapture commits at once.
const CREDIT: Duration = Duration::from_secs(2);
/// A recapture waits at most this long, which with the commit itself makes about five seconds,
const LONGEST_WAIT: Duration = Duration::from_millis(4700);
/// unless it is part of a backlog. Then it may wait this many times as long as the last rewrite took, so
/// that rewrites take a fixed fraction of the time however large the lake is.
const BACKLOG_FACTOR: u32 = 4;

#[derive(Debug, Default)]
pub(super) struct RewriteBudget {
    /// When the debt will be down to [`CREDIT`], and when it will be paid off.
    allowed_at: Option<Instant>,
    paid_at: Option<Instant>,
    last_took: Duration,
}

impl RewriteBudget {
    fn longest_wait(&self, is_backlog: bool) -> Duration {
        if is_backlog { LONGEST_WAIT.max(self.last_took * BACKLOG_FACTOR) } else { LONGEST_WAIT }
    }

    /// When to commit recaptures of which the first has waited since `since`.
    pub(super) fn due(&self, since: Instant, is_backlog: bool) -> Instant {
        self.allowed_at.map_or(since, |allowed| allowed.clamp(since, since + self.longest_wait(is_backlog)))
    }

    /// Counts a commit that has just ended.
    pub(super) fn spend(&mut self, now: Instant, rewritten_bytes: u64, took: Duration) {
        self.last_took = took;
        let owed = self.paid_at.map_or(Duration::ZERO, |paid| paid.saturating_duration_since(now));
        let cost = Duration::from_secs_f64(rewritten_bytes as f64 / BYTES_PER_SECOND).max(LEAST_COST);
        // The debt is capped. More would not slow a backlog further, and would delay a single recapture long afterwards.
        let owed = (owed + cost).min(CREDIT + self.longest_wait(true));
        (self.allowed_at, self.paid_at) = (Some(now + owed.saturating_sub(CREDIT)), Some(now + owed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// How long each commit of a steady stream waited, for a minute.
    fn waits(interval: Duration, bytes: u64) -> Vec<Duration> {
        let (start, mut budget, mut waits) = (Instant::now(), RewriteBudget::default(), Vec::new());
        let mut arrival = start;
        while arrival < start + 60 * SECOND {
            let due = budget.due(arrival, false);
            budget.spend(due, bytes, Duration::ZERO);
            waits.push(due - arrival);
            arrival = due + interval;
        }
        waits
    }

    #[test]
    fn a_trickle_never_waits() {
        assert!(waits(SECOND / 2, 1_000_000).iter().all(Duration::is_zero));
    }

    #[test]
    fn a_stream_is_held_to_the_rates_but_never_for_long() {
        assert!(waits(SECOND / 100, 1000).len() <= 160);
        assert!(waits(SECOND / 100, 6_000_000).len() <= 33);
        let heavy = waits(SECOND / 100, 900_000_000);
        assert!(heavy[0].is_zero() && heavy.iter().all(|&wait| wait <= LONGEST_WAIT));
    }

    #[test]
    fn a_backlog_waits_in_proportion_to_the_last_rewrite() {
        let (now, mut budget) = (Instant::now(), RewriteBudget::default());
        budget.spend(now, 900_000_000, 10 * SECOND);
        assert_eq!([budget.due(now, true) - now, budget.due(now, false) - now], [40 * SECOND, LONGEST_WAIT]);
    }
}
