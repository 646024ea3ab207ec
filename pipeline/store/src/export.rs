//! Copying one version, as plain files, to a folder or a bucket.

use std::path::{Path, PathBuf};

use crate::destination::Destination;
use crate::location::Location;
use crate::{Exported, Progress, Result, Scratch, Version};

impl Version {
    /// Copies the version to a new folder or an `s3://` prefix, or finishes an earlier try.
    /// `extras` are local files that go along, each with its name there, `FOLDER/NAME.parquet`.
    pub fn export(&self, destination: &Path, extras: &[(String, PathBuf)], progress: Progress<'_>) -> Result<Exported> {
        let (destination, scratch) = (Destination::new(Location::at(destination)?)?, Scratch::at_version(0)?);
        destination.write(&self.contents(&scratch)?, extras, progress)
    }
}
