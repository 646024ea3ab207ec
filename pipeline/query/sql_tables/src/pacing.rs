//! How long the daemon waits after a table's refresh, so that refreshes take a bounded share of the CPU and the disk.

use std::time::Duration;

/// Refreshes start at least this far apart, and those that start together commit together. Each commit is a version.
pub(crate) const ROUND_INTERVAL: Duration = Duration::from_millis(250);
/// The least pause after a whole run, or a failure.
const LEAST_PAUSE: Duration = Duration::from_secs(2);
/// All tables together replace their files at about this rate. Old versions keep those on disk for the grace period.
const REPLACED_BYTES_PER_SECOND: f64 = 1e6;
/// A table that waits this long for the disk's sake has no more than two old copies in the default grace period.
const LONGEST_DISK_PAUSE: Duration = Duration::from_secs(60);
/// A query that fails takes at most one part in this many of the time.
const FAILURE_FACTOR: u32 = 10;
/// A failure that is not the query's own, such as a lack of memory, is retried after this long even if nothing changes.
pub(crate) const RETRY_INTERVAL: Duration = Duration::from_secs(30);

/// After a whole run that took `took`, in a lake with this many tables defined by SQL.
pub(crate) fn after_whole_run(took: Duration, replaced_bytes: u64, tables: usize) -> Duration {
    let for_disk = Duration::from_secs_f64(replaced_bytes as f64 * tables as f64 / REPLACED_BYTES_PER_SECOND);
    LEAST_PAUSE.max(took).max(for_disk.min(LONGEST_DISK_PAUSE))
}

pub(crate) fn after_failure(took: Duration) -> Duration {
    LEAST_PAUSE.max(took * FAILURE_FACTOR)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_aggregate_follows_quickly_and_a_large_or_slow_table_waits() {
        let seconds = |took, bytes| after_whole_run(Duration::from_secs(took), bytes, 10).as_secs();
        assert_eq!([seconds(0, 20_000), seconds(0, 1_000_000), seconds(0, 1 << 40), seconds(90, 0)], [2, 10, 60, 90]);
    }
}
