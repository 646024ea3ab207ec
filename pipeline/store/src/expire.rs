//! Deleting old versions once no reader can need them.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::Context;
use crate::layout::{self, MANIFEST, TABLES};
use crate::lock::CommitLock;
use crate::{Result, Writer, disk, failpoint, staging};

impl Writer {
    /// Deletes the versions that were replaced more than `grace` ago and that no reader has
    /// pinned. Returns how many old versions are left.
    pub fn expire(&self, grace: Duration) -> Result<usize> {
        let root = self.lake.root();
        let folder = |version| root.join(layout::version_folder(version));
        // Readers take a half-deleted folder for a whole table, so each goes out of sight first.
        let mut trash = Vec::new();
        let mut discard = |path: &Path| {
            let hidden = self.staging.new_path();
            disk::rename(path, &hidden)?;
            trash.push(hidden);
            failpoint("expire.renamed").cannot("delete", path)
        };

        // Under the lock, the current version is known to be durable.
        let lock = CommitLock::acquire(root)?;
        staging::sweep(root, &lock)?;
        let (current, mut versions) = (layout::current_folder(root)?, layout::versions(root)?);
        let Some(newest) = versions.iter().position(|&version| folder(version) == current) else { return Ok(0) };
        versions.truncate(newest + 1);
        let past_grace =
            versions[1..].iter().take_while(|&&next| is_older(&folder(next).join(MANIFEST), grace)).count();
        let (old, recent) = versions.split_at(past_grace);
        let mut pinned = Vec::new();
        for &version in old {
            match claim(&folder(version).join(MANIFEST)) {
                Claim::Pinned => pinned.push(version),
                Claim::Free { _lock } => discard(&folder(version))?,
            }
        }
        unused_tables(root, &pinned, recent[0])?.iter().try_for_each(|path| discard(path))?;
        drop(lock);

        for hidden in trash {
            disk::remove_folder(&hidden)?;
            failpoint("expire.deleted").cannot("delete", &hidden)?;
        }
        Ok(pinned.len() + recent.len() - 1)
    }
}

enum Claim {
    /// A reader holds the version, or may.
    Pinned,
    /// None does, and none can start to while this is held.
    Free { _lock: Option<File> },
}

fn claim(manifest: &Path) -> Claim {
    match File::open(manifest) {
        Ok(file) if file.try_lock().is_ok() => Claim::Free { _lock: Some(file) },
        Err(error) if error.kind() == io::ErrorKind::NotFound => Claim::Free { _lock: None },
        // Any other failure, such as a lack of descriptors, does not show that it has no reader.
        _ => Claim::Pinned,
    }
}

/// The folders in `.tables` that no version links to. All versions from `oldest_recent` on are kept,
/// and they link only to their own folders and to those that `oldest_recent` links to.
fn unused_tables(root: &Path, pinned: &[u64], oldest_recent: u64) -> Result<Vec<PathBuf>> {
    let mut used = HashSet::new();
    for &version in pinned.iter().chain([&oldest_recent]) {
        let folder = root.join(layout::version_folder(version));
        for entry in fs::read_dir(&folder).cannot("list", &folder)? {
            let entry = entry.cannot("list", &folder)?;
            if entry.file_type().cannot("list", &folder)?.is_symlink() {
                used.insert(fs::read_link(entry.path()).cannot("read", &entry.path())?);
            }
        }
    }
    let mut unused = Vec::new();
    for version in layout::numbers_in(&root.join(TABLES))?.into_iter().take_while(|&version| version < oldest_recent) {
        let parent = layout::tables_folder(version);
        let tables = layout::names_in(&root.join(&parent))?.into_iter().map(|table| parent.join(table));
        let (kept, gone): (Vec<_>, Vec<_>) = tables.partition(|table| used.contains(&layout::from_version(table)));
        unused.extend(if kept.is_empty() { vec![parent] } else { gone }.into_iter().map(|path| root.join(path)));
    }
    Ok(unused)
}

/// A file from the future is not older, unless the clock was set back by more than `age`.
fn is_older(path: &Path, age: Duration) -> bool {
    let modified = path.metadata().and_then(|metadata| metadata.modified());
    modified.ok().is_none_or(|modified| modified.elapsed().unwrap_or_else(|ahead| ahead.duration()) >= age)
}
