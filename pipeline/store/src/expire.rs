//! Deleting old versions once no reader can need them.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use crate::error::Context;
use crate::layout::{self, MANIFEST};
use crate::lock::CommitLock;
use crate::{Result, Writer, disk, failpoint, staging};

impl Writer {
    /// Deletes the versions that were replaced more than `grace` ago and that no reader has
    /// pinned. Returns how many old versions are left.
    pub fn expire(&self, grace: Duration) -> Result<usize> {
        let root = self.lake.root();
        let folder = |version| root.join(layout::version_folder(version));
        // Under the lock, the current version is known to be durable.
        let lock = CommitLock::acquire(root)?;
        staging::sweep(root, &lock)?;
        let (current, mut versions) = (layout::current_folder(root)?, layout::versions(root)?);
        let Some(newest) = versions.iter().position(|&version| folder(version) == current) else { return Ok(0) };
        versions.truncate(newest + 1);
        let past_grace =
            versions[1..].iter().take_while(|&&next| is_older(&folder(next).join(MANIFEST), grace)).count();
        let mut trash = Vec::new();
        for &version in &versions[..past_grace] {
            if let Claim::Free { _lock } = claim(&folder(version).join(MANIFEST)) {
                let hidden = disk::hide_version(&folder(version), self.staging.new_path())?;
                failpoint("expire.renamed").cannot("delete", &hidden)?;
                trash.push(hidden);
            }
        }
        drop(lock);

        for hidden in &trash {
            disk::remove_folder(hidden)?;
            failpoint("expire.deleted").cannot("delete", hidden)?;
        }
        Ok(newest - trash.len())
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

/// A file from the future is not older, unless the clock was set back by more than `age`.
fn is_older(path: &Path, age: Duration) -> bool {
    let modified = path.metadata().and_then(|metadata| metadata.modified());
    modified.ok().is_none_or(|modified| modified.elapsed().unwrap_or_else(|ahead| ahead.duration()) >= age)
}
