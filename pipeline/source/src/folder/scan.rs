//! Listing the files under some paths.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::selection::Selection;

/// One thing that a scan meets.
#[derive(Debug)]
pub(super) enum Scanned {
    /// A folder, just before it is listed.
    Folder(PathBuf),
    /// A file to read.
    File(PathBuf),
    /// What the selection does not admit, a pipe, a socket or a dangling symlink, with the reason.
    Skipped(PathBuf, &'static str),
    /// A folder that cannot be listed.
    Unlistable(PathBuf, io::Error),
}

/// Walks folders, which must be given as absolute paths, in name order and without entering `lake`.
///
/// Symlinks are followed, but no folder is listed twice, so a loop of them ends.
pub(super) fn scan(folders: &[PathBuf], selection: &Selection, lake: &Path, found: &mut dyn FnMut(Scanned)) {
    let folder_id = |path: &Path| fs::metadata(path).map(|metadata| (metadata.dev(), metadata.ino()));
    let mut listed: HashSet<_> = folder_id(lake).into_iter().collect();
    let mut queue: VecDeque<PathBuf> = folders.iter().cloned().collect();
    // Symlinks are followed last, so that a file is found under its real path if it has one here.
    let mut linked = VecDeque::new();
    while let Some(folder) = queue.pop_front().or_else(|| linked.pop_front()) {
        let entries = folder_id(&folder).and_then(|id| {
            let is_new = listed.insert(id);
            if !is_new {
                return Ok(Vec::new());
            }
            found(Scanned::Folder(folder.clone()));
            list(&folder)
        });
        let entries = match entries {
            Ok(entries) => entries,
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(error) => {
                found(Scanned::Unlistable(folder, error));
                continue;
            }
        };
        for (name, file_type) in entries {
            let path = folder.join(&name);
            let target_type = if file_type.is_symlink() {
                fs::metadata(&path).ok().map(|target| target.file_type())
            } else {
                Some(file_type)
            };
            match reason_to_skip(&path, target_type, selection) {
                Some(reason) => found(Scanned::Skipped(path, reason)),
                None if target_type.is_some_and(|target| target.is_file()) => found(Scanned::File(path)),
                // A link may point to a folder inside the lake, which must not be scanned.
                None if file_type.is_symlink() => {
                    linked.extend(fs::canonicalize(&path).is_ok_and(|real| !real.starts_with(lake)).then_some(path));
                }
                None => queue.push_back(path),
            }
        }
    }
}

/// Why a path is neither read nor listed. `target` is its type after following symlinks, if it has one.
pub(super) fn reason_to_skip(path: &Path, target: Option<fs::FileType>, selection: &Selection) -> Option<&'static str> {
    selection.reason_to_skip(path, target.is_some_and(|target| target.is_dir())).or(match target {
        None => Some("a broken symlink"),
        Some(target) if target.is_file() || target.is_dir() => None,
        Some(_) => Some("a pipe, a socket or a device"),
    })
}

fn list(folder: &Path) -> io::Result<Vec<(std::ffi::OsString, fs::FileType)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        // An entry without a type has vanished since it was listed.
        entries.extend(entry.file_type().map(|file_type| (entry.file_name(), file_type)));
    }
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}
