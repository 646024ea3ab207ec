//! What the watcher asks of whoever reads the files.

use std::collections::HashSet;
use std::path::Path;

use crate::Stamp;

/// Knows which files have been read.
pub trait Memory: Send + Sync {
    /// Whether the file has been read in this state.
    fn has_read(&self, path: &Path, stamp: &Stamp) -> bool;

    /// Whether a file of this name has been read in any state.
    fn has_name(&self, path: &Path) -> bool;

    /// Whether only what is appended to the file would be read.
    fn follows(&self, path: &Path) -> bool;

    /// Runs `scan`, which scans all folders and returns the identities of the files that are not read.
    /// A file that was gone before it, and is not among those, has left and was not just renamed.
    fn around_scan(&self, scan: &mut dyn FnMut() -> HashSet<i64>);
}
