//! The files that some command-line paths stand for.

use std::io;
use std::path::{Path, PathBuf};

use crate::input::STANDARD_INPUT;
use crate::scan::{Found, scan};
use crate::{Filter, Selection};

/// The files to load.
#[derive(Debug, Default)]
pub struct Inputs {
    /// Absolute paths, each once.
    pub files: Vec<PathBuf>,
    /// What was asked for.
    pub selection: Selection,
    /// The dotfiles, unfinished downloads and special files that were met, and what the filter left out.
    pub skipped: u64,
    /// Paths that do not exist, and folders that cannot be listed.
    pub unreachable: Vec<(PathBuf, io::Error)>,
}

impl Inputs {
    /// Lists the files under `paths`, leaving out the `lake`. A file that is named outright is
    /// read whatever its name or type.
    pub fn find(paths: &[PathBuf], filter: Filter, lake: &Path) -> Self {
        let mut inputs = Self::default();
        let mut folders = Vec::new();
        for path in paths {
            match locate(path) {
                Ok(found) if found.is_dir() => folders.push(found),
                Ok(found) => inputs.files.push(found),
                Err(error) => inputs.unreachable.push((path.clone(), error)),
            }
        }
        let mut selection = Selection::new(folders, filter);
        selection.named.extend(inputs.files.iter().cloned());
        scan(&selection.folders, &selection, lake, &mut |found| match found {
            Found::File(path) => inputs.files.push(path),
            Found::Skipped => inputs.skipped += 1,
            Found::Unlistable(folder, error) => inputs.unreachable.push((folder, error)),
            Found::Folder(_) => {}
        });
        if !selection.named.is_empty() {
            inputs.files.sort();
            inputs.files.dedup();
        }
        Self { selection, ..inputs }
    }
}

/// The absolute path that a scan of its folder would give. A link to a file keeps its own name.
fn locate(path: &Path) -> io::Result<PathBuf> {
    if path == Path::new("-") {
        return Ok(STANDARD_INPUT.into());
    }
    let (metadata, absolute) = (path.metadata()?, std::path::absolute(path)?);
    match (absolute.parent(), absolute.file_name()) {
        (Some(parent), Some(name)) if metadata.is_file() => Ok(parent.canonicalize()?.join(name)),
        _ if metadata.is_dir() => absolute.canonicalize(),
        _ => Ok(absolute),
    }
}
