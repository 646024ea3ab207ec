//! Named versions that stay until they are dropped.

use std::fmt;
use std::fs::File;
use std::path::PathBuf;
use std::str::FromStr;

use crate::error::Context;
use crate::layout::{MANIFEST, SNAPSHOTS, names_in};
use crate::lock::CommitLock;
use crate::{Error, Lake, Result, Scratch, Version, Writer, disk, failpoint};

/// A snapshot's name, which is safe as a folder's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SnapshotName(String);

impl FromStr for SnapshotName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let is_valid = is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= 100;
        is_valid
            .then(|| Self(name.to_owned()))
            .ok_or("use up to 100 letters, digits, `-`, `_` and `.`, starting with a letter or digit")
    }
}

impl fmt::Display for SnapshotName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Lake {
    pub(crate) fn snapshot_folder(&self, name: &SnapshotName) -> PathBuf {
        self.root.join(SNAPSHOTS).join(&name.0)
    }

    /// The names of the snapshots, in order.
    pub fn snapshots(&self) -> Result<Vec<SnapshotName>> {
        let names = names_in(&self.root.join(SNAPSHOTS))?;
        let mut names: Vec<SnapshotName> = names
            .iter()
            .filter_map(|name| name.parse().ok())
            .filter(|name| self.snapshot_folder(name).is_dir())
            .collect();
        names.sort();
        Ok(names)
    }

    /// The version that a snapshot holds.
    pub fn pin_snapshot(&self, name: &SnapshotName) -> Result<Version> {
        let folder = self.snapshot_folder(name);
        if folder.is_dir() { Version::pin(folder, &self.last_read) } else { Err(Error::NoSnapshot(name.to_string())) }
    }
}

impl Writer {
    /// Freezes the current version under a name, and returns it. No table's data is copied. On success the
    /// snapshot survives a power cut; on failure there is none.
    pub fn create_snapshot(&self, name: &SnapshotName) -> Result<Version> {
        let version = self.lake.pin()?;
        let draft = self.staging.new_path();
        let mut to_sync = vec![draft.join(MANIFEST), draft.clone()];
        let scratch = Scratch::empty_in(draft.parent().unwrap_or(&draft), 0)?;
        let contents = version.contents(&scratch)?;
        for table in contents.manifest.tables.keys() {
            disk::create_folder(&draft.join(table))?;
            to_sync.push(draft.join(table));
        }
        for file in &contents.files {
            if file.staged.is_some() {
                disk::write(&draft.join(&file.name), &file.read()?)?;
                to_sync.push(draft.join(&file.name));
            } else {
                disk::link(&file.source, &draft.join(&file.name))?;
            }
        }
        disk::write(&draft.join(MANIFEST), &contents.manifest.to_bytes())?;
        disk::sync_all(&to_sync)?;
        failpoint("snapshot.drafted").cannot("write", &draft)?;

        let (root, folder) = (self.lake.root(), self.lake.snapshot_folder(name));
        let _lock = CommitLock::acquire(root)?;
        if folder.exists() {
            return Err(Error::SnapshotExists(name.to_string()));
        }
        disk::create_folder(&root.join(SNAPSHOTS))?;
        disk::rename(&draft, &folder)?;
        disk::sync_all(&[root.join(SNAPSHOTS), root.to_owned()])?;
        self.lake.pin_snapshot(name)
    }

    /// Deletes a snapshot, unless a reader has it pinned.
    pub fn drop_snapshot(&self, name: &SnapshotName) -> Result<()> {
        let folder = self.lake.snapshot_folder(name);
        if !folder.is_dir() {
            return Err(Error::NoSnapshot(name.to_string()));
        }
        let manifest = File::open(folder.join(MANIFEST));
        if manifest.as_ref().is_ok_and(|manifest| manifest.try_lock().is_err()) {
            return Err(Error::SnapshotInUse(name.to_string()));
        }
        let trash = disk::hide_version(&folder, self.staging.new_path())?;
        disk::sync(&self.lake.root().join(SNAPSHOTS))?;
        disk::remove_folder(&trash)
    }
}
