//! Which files some process has open for writing.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

/// The files that Linux shows to be open for writing. Other systems show none, and it shows an ordinary
/// user only that user's processes, so a file that is not listed may be written all the same.
pub(super) fn files_being_written() -> HashSet<PathBuf> {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let descriptors = processes.filter_map(|process| fs::read_dir(process.path().join("fd")).ok()).flatten().flatten();
    // The link's own permissions tell how the file was opened.
    let for_writing = descriptors.filter(|link| link.metadata().is_ok_and(|link| !link.permissions().readonly()));
    for_writing.filter_map(|link| fs::read_link(link.path()).ok()).collect()
}
