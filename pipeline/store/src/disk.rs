//! File operations whose errors name the file.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::error::Context;
use crate::{Result, map_in_parallel};

/// Syncs wait on the disk, not the CPU, and a journal commits those that overlap as one.
const OVERLAPPING_SYNCS: usize = 24;

/// Makes a file's content, or a folder's names, survive a power cut.
pub(crate) fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).cannot("sync", path)
}

pub(crate) fn sync_all(paths: &[impl AsRef<Path> + Sync]) -> Result<()> {
    map_in_parallel(paths, OVERLAPPING_SYNCS, |path| sync(path.as_ref())).into_iter().collect()
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).cannot("create", path)
}

pub(crate) fn link(original: &Path, link: &Path) -> Result<()> {
    fs::hard_link(original, link).cannot("link", original)
}

pub(crate) fn symlink(target: &Path, link: &Path) -> Result<()> {
    std::os::unix::fs::symlink(target, link).cannot("create", link)
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).cannot("rename", from)
}

/// Deletes a folder, which need not exist.
pub(crate) fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.cannot("delete", path),
    }
}

/// Microseconds since 1970.
pub(crate) fn now() -> i64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_micros()).unwrap_or(i64::MAX)
}
