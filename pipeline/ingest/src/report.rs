//! What a round tells its caller.

use std::collections::BTreeMap;
use std::time::Duration;

use pagelake_parse::Fault;
use pagelake_source::Unavailable;
use pagelake_store::Error;

/// The steps of progress that one input counts for. A large one reports them as it is read.
pub const STEPS_PER_INPUT: u64 = 1024;

/// How each input ended. A container counts as its members, unless it is unchanged and not read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// Pages that were added, or read again on request.
    pub loaded: u64,
    /// Pages that the lake had, and inputs that have not changed since they were read.
    pub duplicate: u64,
    /// Inputs, members and records that are not pages.
    pub skipped: u64,
    /// Pages that `forget` blocks.
    pub forgotten: u64,
    /// Inputs that could not be loaded.
    pub rejected: u64,
    /// The self-checks that loaded pages failed, with how often.
    pub warnings: BTreeMap<&'static str, u64>,
    /// Whether a stop left inputs, or a part of one, unread.
    pub was_interrupted: bool,
}

impl Summary {
    pub(crate) fn add(&mut self, other: &Self) {
        self.loaded += other.loaded;
        self.duplicate += other.duplicate;
        self.skipped += other.skipped;
        self.forgotten += other.forgotten;
        self.rejected += other.rejected;
        for (warning, count) in &other.warnings {
            *self.warnings.entry(warning).or_default() += count;
        }
    }
}

/// Receives a round's events as they happen, from any thread. `()` ignores them.
pub trait Observer: Sync {
    /// More has been read: so many [`STEPS_PER_INPUT`], and so many dumps.
    fn advanced(&self, _steps: u64, _dumps: u64) {}

    /// An input cannot be loaded.
    fn rejected(&self, _source: &str, _fault: &Fault) {}

    /// An input was not read, because its service has failed. It is not rejected, and keeps its checkpoint.
    fn unavailable(&self, _source: &str, _error: &Unavailable) {}

    /// An input ends in the middle of a record and is still being written. That record is left for a later read.
    fn unfinished(&self, _source: &str) {}

    /// A source has deleted or moved a loaded input, or has failed to.
    fn removed(&self, _source: &str, _outcome: Result<(), &std::io::Error>) {}

    /// Some batches are done. If they made a new version, it now survives a power cut.
    fn committed(&self, _summary: &Summary, _version: Option<u64>, _took: Duration) {}

    /// Whether to stop reading, commit what has been read, and return.
    fn should_stop(&self) -> bool {
        false
    }
}

impl Observer for () {}

/// An error with its cause, for a log line.
pub(crate) fn describe(error: &Error) -> String {
    let full = if error.is_disk_full() { "the disk is full: " } else { "" };
    let remedy = if matches!(error, Error::Damaged { .. }) { REPAIR } else { "" };
    let cause = std::error::Error::source(error).map(|cause| format!(": {cause}")).unwrap_or_default();
    format!("{full}{error}{cause}{remedy}")
}

/// Ends each message about damage.
pub(crate) const REPAIR: &str = "; run `pagelake repair`";
