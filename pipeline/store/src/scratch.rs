//! A lake in the temporary folder, for the files that an export or a merge makes on its way.

use std::fs::{self, File};
use std::path::Path;

use tempfile::TempDir;

use crate::error::Context;
use crate::layout::{self, CURRENT, MANIFEST};
use crate::location::Location;
use crate::manifest::{FORMAT, Manifest};
use crate::{Result, Version, Writer, disk};

const PREFIX: &str = "pagelake-scratch-";

/// Deleted when it is dropped, or by the next one if its process was killed.
#[derive(Debug)]
pub struct Scratch {
    writer: Writer,
    _folder: TempDir,
    /// Tells other processes that the folder's owner lives.
    _lock: File,
}

impl Scratch {
    /// One without tables, whose next version is `version + 1`.
    pub fn at_version(version: u64) -> Result<Self> {
        Self::empty_in(&std::env::temp_dir(), version)
    }

    /// The same in another folder.
    pub(crate) fn empty_in(parent: &Path, version: u64) -> Result<Self> {
        let manifest = Manifest { format: FORMAT, version, is_checked: true, ..Manifest::default() };
        Self::new(parent, &Version::unpinned(manifest, Location::folder(Default::default())))
    }

    /// One with the files of a version, which may be an export in a bucket.
    pub fn copy_of(version: &Version) -> Result<Self> {
        Self::new(&std::env::temp_dir(), version)
    }

    fn new(parent: &Path, version: &Version) -> Result<Self> {
        sweep(parent);
        let root = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent).cannot("create a folder in", parent)?;
        let lock = File::open(&root).and_then(|lock| lock.lock().map(|()| lock)).cannot("lock", root.path())?;
        let target = layout::version_folder(version.number());
        let folder = root.path().join(&target);
        disk::create_folder(&folder)?;
        for table in version.manifest.tables.keys() {
            disk::create_folder(&folder.join(table))?;
            for file in version.files(table) {
                disk::write(&folder.join(&file.relative_path), &version.copy_of(&file).read()?)?;
            }
        }
        disk::write(&folder.join(MANIFEST), &version.manifest.to_bytes())?;
        disk::symlink(&target, &root.path().join(CURRENT))?;
        Ok(Self { writer: Writer::open(root.path())?, _folder: root, _lock: lock })
    }

    /// Writes to it.
    pub fn writer(&self) -> &Writer {
        &self.writer
    }
}

/// Deletes the scratch lakes of processes that died. One is locked before it has any content.
fn sweep(parent: &Path) {
    for name in layout::names_in(parent).unwrap_or_default().iter().filter(|name| name.starts_with(PREFIX)) {
        let folder = parent.join(name);
        if folder.join(layout::VERSIONS).is_dir() && File::open(&folder).is_ok_and(|lock| lock.try_lock().is_ok()) {
            // Another user's stays.
            let _ = fs::remove_dir_all(folder);
        }
    }
}
