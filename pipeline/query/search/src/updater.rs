//! Keeps the index of a lake current, so that searches need not.

use std::sync::Arc;

use pagelake_schemas::Definitions;
use pagelake_store::Lake;

use crate::folder::IndexFolder;
use crate::loader::{Faulty, Loader, OpenFiles, Saving};
use crate::parts::Parts;
use crate::{Control, Result};

/// Follows a lake's commits. It does nothing in a lake that has never been searched, or that belongs to another user.
pub struct Updater {
    folder: IndexFolder,
    files: OpenFiles,
    /// The version that the index was last brought up to.
    indexed: Option<u64>,
}

impl Updater {
    /// It reads nothing yet.
    pub fn new(lake: Lake, definitions: Arc<Definitions>) -> Self {
        Self { folder: IndexFolder { lake, definitions }, files: OpenFiles::default(), indexed: None }
    }

    fn has_index(&self) -> bool {
        self.folder.exists() && self.folder.lake.is_own()
    }

    /// Deletes the index of all rows that the current version lacks. On success, a power cut does not bring it back.
    pub fn prune(&mut self) -> Result<()> {
        if self.has_index() {
            let kept = self.folder.prune()?;
            self.files.retain(|key, _| kept.contains(key));
        }
        Ok(())
    }

    /// Prunes the index, and adds what it lacks of the current version.
    pub fn update(&mut self, control: Control<'_>) -> Result<()> {
        if !self.has_index() {
            self.indexed = None;
            return Ok(());
        }
        let version = self.folder.lake.pin()?;
        if self.indexed == Some(version.number()) {
            return Ok(());
        }
        self.prune()?;
        let (folder, saving, faulty) = (&self.folder, Saving::OnlyInFolder, &Faulty::default());
        let loader = Loader { folder, version: &version, saving, faulty, control };
        loader.load(&Parts::of(&version, &folder.definitions)?, &mut self.files)?;
        self.indexed = Some(version.number());
        Ok(())
    }
}
