//! The folder of index files in a lake.
//!
//! It holds only files for parts of the current version. Saving a file and pruning the folder both ask for that version
//! under one lock. So once a prune has followed a `forget`, no slow search can put the forgotten words back.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;
use pagelake_schemas::Definitions;
use pagelake_store::{Lake, Version};

use crate::parts::{Parts, is_key};
use crate::{Error, Result};

/// A file gets its name once it is whole. It is not synced, since its checksums show what a power cut has done.
const UNFINISHED: &str = "unfinished";

pub(crate) struct IndexFolder {
    pub(crate) lake: Lake,
    pub(crate) definitions: Arc<Definitions>,
}

impl IndexFolder {
    pub(crate) fn path(&self) -> PathBuf {
        self.lake.search_folder()
    }

    /// Whether the lake has been searched.
    pub(crate) fn exists(&self) -> bool {
        self.path().is_dir()
    }

    /// Makes the folder if this process may write to the lake. Returns whether it may.
    pub(crate) fn create(&self) -> bool {
        self.lake.is_own() && (fs::create_dir(self.path()).is_ok() || self.exists())
    }

    /// Saves the index of a part of `version`, unless the current version lacks that part. Returns whether the folder
    /// now has a file for the part.
    ///
    /// If another process has saved a file that `is_usable`, that stays. Replacing it would fail that process's reads.
    pub(crate) fn save(
        &self,
        version: &Version,
        key: &str,
        bytes: &[u8],
        is_usable: impl Fn() -> bool,
    ) -> Result<bool> {
        let _lock = self.lock()?;
        if is_usable() {
            return Ok(true);
        }
        if !self.lake.is_current(version) && !self.current_keys()?.contains(key) {
            return Ok(false);
        }
        let unfinished = self.path().join(UNFINISHED);
        let saved = fs::write(&unfinished, bytes).and_then(|()| fs::rename(&unfinished, self.path().join(key)));
        saved.inspect_err(|_| drop(fs::remove_file(&unfinished))).map_err(|cause| self.unwritable(cause))?;
        Ok(true)
    }

    /// Deletes the files that the current version does not need, durably. Returns the keys of the others.
    pub(crate) fn prune(&self) -> Result<HashSet<String>> {
        let folder = self.lock()?;
        let needed = self.current_keys()?;
        let delete_others = || {
            let (mut kept, mut has_deleted) = (HashSet::default(), false);
            for entry in fs::read_dir(self.path())? {
                let name = entry?.file_name().into_string().unwrap_or_default();
                let path = self.path().join(&name);
                if needed.contains(&name) {
                    kept.insert(name);
                } else if (is_key(&name) || name == UNFINISHED) && path.is_file() {
                    // The folder may be a link to one that has other files too.
                    has_deleted = fs::remove_file(path).map(|()| true)?;
                }
            }
            has_deleted.then(|| folder.sync_all()).transpose().map(|_| kept)
        };
        delete_others().map_err(|cause| self.unwritable(cause))
    }

    fn current_keys(&self) -> Result<HashSet<String>> {
        Ok(Parts::of(&self.lake.pin()?, &self.definitions)?.keys().map(str::to_owned).collect())
    }

    fn lock(&self) -> Result<File> {
        File::open(self.path())
            .and_then(|folder| folder.lock().map(|()| folder))
            .map_err(|cause| self.unwritable(cause))
    }

    fn unwritable(&self, cause: io::Error) -> Error {
        Error::Unwritable { folder: self.path(), cause }
    }
}
