//! What a round tells its caller.

use std::collections::BTreeMap;
use std::time::Duration;

use pagelake_parse::Fault;
use pagelake_store::Error;

/// The steps of progress that one file counts for. A container advances through them.
pub const FILE_STEPS: u64 = 1024;

/// How each input ended. A container counts as its members, unless it is unchanged and not read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// Pages that were added, or read again on request.
    pub loaded: u64,
    /// Pages that the lake had, and files that have not changed since they were read.
    pub duplicate: u64,
    /// Files, members and records that are not pages.
    pub skipped: u64,
    /// Pages that `forget` blocks.
    pub forgotten: u64,
    /// Inputs that could not be loaded.
    pub rejected: u64,
    /// The self-checks that loaded pages failed, with how often.
    pub warnings: BTreeMap<&'static str, u64>,
    /// Whether a stop left files, or a part of one, unread.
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

/// Hears of a round's work as it happens, from any thread. `()` hears nothing.
pub trait Observer: Sync {
    /// More of the files has been read: so many [`FILE_STEPS`], and so many dumps.
    fn advanced(&self, _steps: u64, _dumps: u64) {}

    /// An input cannot be loaded.
    fn rejected(&self, _source: &str, _fault: &Fault) {}

    /// A file ends inside a record and is still being written. That record is left for a later reading.
    fn unfinished(&self, _source: &str) {}

    /// `after_load` has taken a file out of its folder, or has failed to.
    fn removed(&self, _source: &str, _outcome: Result<(), &std::io::Error>) {}

    /// Some inputs have been settled. If that took a new version, it now survives a power cut.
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
