//! The names in a lake's folder.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::error::Context;
use crate::{Error, Result};

pub(crate) const CURRENT: &str = "current";
pub(crate) const MANIFEST: &str = "manifest.json";
/// A compressed copy of a version's manifest, for `repair`.
pub(crate) const SPARE_MANIFEST: &str = ".manifest.zst";
pub(crate) const VERSIONS: &str = ".versions";
pub(crate) const STAGING: &str = ".staging";
pub(crate) const LOCKS: &str = ".locks";
pub(crate) const SEARCH: &str = ".search";
pub(crate) const SNAPSHOTS: &str = "snapshots";
/// An export writes this first and deletes it last. It tells an unfinished export, which may be
/// resumed, from anyone else's files.
pub(crate) const UNFINISHED: &str = "export-unfinished.txt";

/// A version's folder, relative to the lake so that the lake can be moved.
pub(crate) fn version_folder(version: u64) -> PathBuf {
    Path::new(VERSIONS).join(format!("{version:06}"))
}

/// The folder that `current` points to.
pub(crate) fn current_folder(root: &Path) -> Result<PathBuf> {
    let link = root.join(CURRENT);
    match fs::read_link(&link) {
        Ok(target) => Ok(root.join(target)),
        // A crash while a lake is made leaves at most the first version. More means a lake that lost its link.
        Err(_) if !link.is_symlink() && versions(root).is_ok_and(|versions| versions.last() > Some(&0)) => {
            Err(Error::damaged(&link, "the link to the current version is missing"))
        }
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Err(Error::NoLake(root.display().to_string()))
        }
        Err(error) => Err(error).cannot("read", &link),
    }
}

/// The numbers of the versions on disk, in order.
pub(crate) fn versions(root: &Path) -> Result<Vec<u64>> {
    let mut numbers: Vec<u64> = names_in(&root.join(VERSIONS))?.iter().filter_map(|name| name.parse().ok()).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

/// The names in a folder, which need not exist.
pub(crate) fn names_in(folder: &Path) -> Result<Vec<String>> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries.and_then(|entries| entries.map(name).collect()).cannot("list", folder),
    }
}
