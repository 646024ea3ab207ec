//! File operations whose errors name the file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::error::Context;
use crate::layout::MANIFEST;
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

/// Writes a new file, without syncing it.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    File::create_new(path).and_then(|mut file| file.write_all(bytes)).cannot("write", path)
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

/// Takes a version or a snapshot out of sight, since readers take a half-deleted folder for a whole
/// table. Returns where it is now, to be deleted.
pub(crate) fn hide_version(folder: &Path, hidden: PathBuf) -> Result<PathBuf> {
    match fs::rename(folder, &hidden) {
        // overlayfs cannot rename a folder of a lower layer. Without a manifest it can at least not be pinned.
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let _ = fs::remove_file(folder.join(MANIFEST));
            Ok(folder.to_owned())
        }
        renamed => renamed.cannot("rename", folder).map(|()| hidden),
    }
}

/// Deletes a folder, which need not exist.
pub(crate) fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.cannot("delete", path),
    }
}

/// The space that is left for this user on the file system of a path.
pub(crate) fn free_bytes(path: &Path) -> Result<u64> {
    let space = rustix::fs::statvfs(path).map_err(io::Error::from).cannot("read", path)?;
    Ok(space.f_bavail.saturating_mul(space.f_frsize))
}

/// Microseconds since 1970.
pub(crate) fn now() -> i64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_micros()).unwrap_or(i64::MAX)
}
