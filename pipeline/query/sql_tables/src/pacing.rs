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
/// The same for a per-page table that recaptures have rewritten: five copies, as for the built-in tables.
const LONGEST_REWRITE_PAUSE: Duration = Duration::from_secs(12);
/// A query that fails takes at most one part in this many of the time.
const FAILURE_FACTOR: u32 = 10;
/// A failure that is not the query's own, such as a lack of memory, is retried after this long even if nothing changes,
/// and after twice as long each further time.
pub(crate) const RETRY_INTERVAL: Duration = Duration::from_secs(30);
pub(crate) const LONGEST_RETRY_INTERVAL: Duration = Duration::from_secs(3600);

/// After a whole run that took `took`, in a lake with this many tables defined by SQL.
pub(crate) fn after_whole_run(took: Duration, replaced_bytes: u64, tables: usize) -> Duration {
    LEAST_PAUSE.max(took).max(for_disk(replaced_bytes, tables).min(LONGEST_DISK_PAUSE))
}

/// After a run for some pages. Only one that has replaced most of a large table waits, so a trickle never does.
pub(crate) fn after_partial_run(replaced_bytes: u64, table_bytes: u64, tables: usize) -> Duration {
    let pause = for_disk(replaced_bytes, tables).min(LONGEST_REWRITE_PAUSE);
    if replaced_bytes > table_bytes / 2 && pause > LEAST_PAUSE { pause } else { Duration::ZERO }
}

fn for_disk(replaced_bytes: u64, tables: usize) -> Duration {
    Duration::from_secs_f64(replaced_bytes as f64 * tables as f64 / REPLACED_BYTES_PER_SECOND)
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

    #[test]
    fn a_per_page_table_waits_only_once_most_of_a_large_one_was_rewritten() {
        let seconds = |replaced, size| after_partial_run(replaced, size, 10).as_secs();
        assert_eq!([seconds(90_000, 90_000), seconds(1 << 20, 8 << 20), seconds(8 << 20, 8 << 20)], [0, 0, 12]);
    }
}
