//! Making an empty lake. It exists once `current` does, so a crash on the way leaves none.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Arc;

use pagelake_schemas::{TableGroup, is_internal};

use crate::error::Context;
use crate::layout::CURRENT;
use crate::location::Location;
use crate::lock::CommitLock;
use crate::manifest::Manifest;
use crate::next_version::{Draft, NextVersion};
use crate::staging::{StagedFile, Staging};
use crate::{Error, Result, Version, disk, publish};

pub(crate) fn empty_lake(root: &Path, groups: &[Arc<TableGroup>]) -> Result<()> {
    if root.exists() && !root.is_dir() {
        return Err(Error::InTheWay(root.to_owned()));
    }
    let is_own =
        |name: &str| fs::read_link(root.join(name)).is_ok_and(|target| target == Path::new(CURRENT).join(name));
    let is_taken = |name: &&str| !is_internal(name) && root.join(name).symlink_metadata().is_ok() && !is_own(name);
    if let Some(name) = groups.iter().flat_map(|group| &group.tables).map(|table| &*table.name).find(is_taken) {
        return Err(Error::InTheWay(root.join(name)));
    }
    disk::create_folder(root)?;
    let root = &root.canonicalize().cannot("open", root)?;
    let lock = CommitLock::acquire(root)?;
    if root.join(CURRENT).is_symlink() {
        return Ok(());
    }
    let staging = Staging::create(root, &lock)?;
    check_links(&staging).map_err(|source| Error::NoLinks { path: root.clone(), source })?;
    publish::remove_unpublished(root, 0, &lock)?;
    let nothing = Version::unpinned(Manifest::default(), Location::folder(root.clone()));
    let mut first = NextVersion::new(&nothing, &groups.iter().map(Draft::empty).collect::<Vec<_>>(), 0, &staging)?;
    first.manifest.committed_at = disk::now();
    publish::publish(root, &staging, &nothing, &first, &lock)?;
    root.parent().map_or(Ok(()), disk::sync)
}

/// Fails only where the file system has no links; other faults show up in the first commit.
fn check_links(staging: &Staging) -> io::Result<()> {
    let Ok((probe, _)) = StagedFile::create(staging) else {
        return Ok(());
    };
    match fs::hard_link(&probe.path, staging.new_path()).and_then(|()| symlink(CURRENT, staging.new_path())) {
        Err(error) if matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::PermissionDenied) => {
            Err(error)
        }
        _ => Ok(()),
    }
}
