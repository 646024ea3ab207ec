//! The steps of a commit, in the order that a power cut depends on.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pagelake_schemas::is_internal;

use crate::error::Context;
use crate::file::sync_with;
use crate::layout::{self, CURRENT, MANIFEST, SPARE_MANIFEST, VERSIONS};
use crate::lock::CommitLock;
use crate::manifest::Manifest;
use crate::next_version::NextVersion;
use crate::staging::Staging;
use crate::{Error, Result, Version, disk, failpoint};

/// Makes `next` the current version.
pub(crate) fn publish(
    root: &Path,
    staging: &Staging,
    base: &Version,
    next: &NextVersion,
    _: &CommitLock,
) -> Result<()> {
    let manifest = &next.manifest;
    let target = layout::version_folder(manifest.version);
    let folder = root.join(&target);
    let step = |name| failpoint(name).cannot("write", &folder);

    let mut to_sync = vec![folder.join(MANIFEST), folder.join(SPARE_MANIFEST), folder.clone(), root.join(VERSIONS)];
    disk::create_folder(&folder)?;
    for (table, entry) in &manifest.tables {
        let new_folder = folder.join(table);
        // Each file's path, and whether the base has it.
        let sources: Vec<(PathBuf, bool)> = match next.changed.get(table) {
            Some(files) => files.iter().map(|file| (file.path.clone(), file.staged.is_none())).collect(),
            None => entry.files.iter().map(|file| (base.path_of(table, file), true)).collect(),
        };
        disk::create_folder(&new_folder)?;
        for ((source, is_old), file) in sources.iter().zip(&entry.files) {
            match disk::link(source, &new_folder.join(entry.name_of(file))) {
                // It stays listed, and so known as damage, but does not hold up the other tables.
                Err(Error::Io { source: cause, .. }) if *is_old && cause.kind() == ErrorKind::NotFound => {}
                linked => linked?,
            }
        }
        to_sync.push(new_folder);
        step("commit.link")?;
    }
    let bytes = manifest.to_bytes();
    disk::write(&folder.join(MANIFEST), &bytes)?;
    disk::write(&folder.join(SPARE_MANIFEST), &zstd::bulk::compress(&bytes, 1).cannot("write", &folder)?)?;
    step("commit.manifest")?;
    sync_with(next.changed.values().flatten(), to_sync)?;
    step("commit.sync")?;

    let link = staging.new_path();
    disk::symlink(&target, &link)?;
    link_tables(root, manifest)?;
    step("commit.symlink")?;
    disk::rename(&link, &root.join(CURRENT))?;
    step("commit.rename")?;
    for dropped in base.stored_tables().filter(|&table| !manifest.tables.contains_key(table)) {
        // A link that stays leads nowhere, and is right again if the table returns.
        let _ = std::fs::remove_file(root.join(dropped));
    }
    disk::sync(root)?;
    step("commit.done")
}

/// Makes those of the fixed links `TABLE -> current/TABLE` that are missing.
pub(crate) fn link_tables(root: &Path, manifest: &Manifest) -> Result<()> {
    let is_missing = |table: &&String| !is_internal(table) && root.join(table).symlink_metadata().is_err();
    manifest
        .tables
        .keys()
        .filter(is_missing)
        .try_for_each(|table| disk::symlink(&Path::new(CURRENT).join(table), &root.join(table)))
}

/// Deletes the folder of a commit that failed before its rename. No reader has seen it.
pub(crate) fn remove_unpublished(root: &Path, version: u64, _: &CommitLock) -> Result<()> {
    disk::remove_folder(&root.join(layout::version_folder(version)))
}
