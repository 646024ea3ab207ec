//! Keeping other users' files out of a lake.
//!
//! Linux lets a user make hard links only to files that the user owns or may write. One commit as
//! root would therefore fail every later commit of the lake's owner.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::layout::VERSIONS;
use crate::{Error, Result};

/// Fails if what this process writes would not belong to the lake's owner.
pub(crate) fn check(root: &Path) -> Result<()> {
    let folder = root.join(VERSIONS);
    let Ok(owner) = folder.metadata().map(|metadata| metadata.uid()) else { return Ok(()) };
    // Some file systems give all new files to one user, whoever makes them.
    let new_file = || tempfile::tempfile_in(&folder).and_then(|file| file.metadata());
    if owner == rustix::process::geteuid().as_raw() || new_file().is_ok_and(|file| file.uid() == owner) {
        return Ok(());
    }
    Err(Error::NotOwner { path: root.to_owned(), owner })
}
