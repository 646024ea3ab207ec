//! The files under some paths, listed once.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::FileInput;
use super::filter::Filter;
use super::paths::path_of;
use super::scan::{Scanned, scan};
use super::selection::Selection;
use super::shared::{AfterLoad, Folders};
use super::{after_load, gone};
use crate::{Description, Input, ListEntry, Source, SourceContext};

/// The files and folders that `pagelake ingest` is given, or the files of its list.
pub struct FolderSource {
    /// The dotfiles, unfinished downloads and special files that the scan met, and what the filter left out.
    /// Each has its reason.
    pub skipped: Vec<(PathBuf, &'static str)>,
    /// Paths that do not exist, and folders that cannot be listed.
    pub unreachable: Vec<(PathBuf, io::Error)>,
    files: Vec<Arc<FileInput>>,
    folders: Arc<Folders>,
}

impl FolderSource {
    /// Scans `paths` without entering the `lake`. A file that is named explicitly is read whatever its name.
    pub fn scan(paths: &[PathBuf], filter: Filter, lake: &Path, after_load: Option<AfterLoad>) -> Self {
        let (mut files, mut folders, mut skipped, mut unreachable) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            match absolute(path) {
                Ok(found) if found.is_dir() => folders.push(found),
                Ok(found) => files.push(found),
                Err(error) => unreachable.push((path.clone(), error)),
            }
        }
        let mut selection = Selection::new(folders, filter);
        selection.named.extend(files.iter().cloned());
        scan(&selection.folders, &selection, lake, &mut |scanned| match scanned {
            Scanned::File(path) => files.push(path),
            Scanned::Skipped(path, reason) => skipped.push((path, reason)),
            Scanned::Unlistable(folder, error) => unreachable.push((folder, error)),
            Scanned::Folder(_) => {}
        });
        if !selection.named.is_empty() {
            files.sort();
            files.dedup();
        }
        let folders = Arc::new(Folders::new(selection, after_load, None));
        let files = files.into_iter().map(|path| FileInput::new(path, &folders)).collect();
        Self { skipped, unreachable, files, folders }
    }

    /// The files that a list names. Each is read as a scan would read it that had found it at its depth.
    pub fn listed(entries: &[ListEntry]) -> Self {
        let (mut files, mut folders) = (Vec::new(), HashSet::new());
        for entry in entries {
            let path = path_of(&entry.input);
            let path = absolute(&path).or_else(|_| std::path::absolute(&path)).unwrap_or(path);
            folders.extend(path.ancestors().nth(entry.depth).filter(|_| entry.depth > 1).map(Path::to_owned));
            files.push(path);
        }
        let mut folders = Folders::new(Selection::new(Vec::from_iter(folders), Filter::default()), None, None);
        folders.must_exist = true;
        let folders = Arc::new(folders);
        let files = files.into_iter().map(|path| FileInput::new(path, &folders)).collect();
        Self { skipped: Vec::new(), unreachable: Vec::new(), files, folders }
    }

    /// Its files, but for those that are skipped whatever they hold.
    pub fn describe(&self) -> impl Iterator<Item = Description> {
        self.files.iter().filter_map(|file| file.describe())
    }

    /// The folders among its paths, as absolute paths.
    pub fn folders(&self) -> &[PathBuf] {
        &self.folders.selection.folders
    }
}

impl Source for FolderSource {
    fn list(&self) -> io::Result<Vec<Arc<dyn Input>>> {
        Ok(self.files.iter().map(|file| Arc::clone(file) as _).collect())
    }

    fn after_commit(&self, context: &dyn SourceContext) -> io::Result<()> {
        // After a stop, a missing file may only have been renamed to one of those that were not read.
        if context.should_stop() {
            return Ok(());
        }
        let listed: HashSet<&str> = self.files.iter().map(|file| file.name()).collect();
        context.remove_checkpoints(gone::find(&self.folders, context, |name| listed.contains(name)))?;
        after_load::remove_files(&self.folders, &after_load::due_files(&self.folders, context), context)
    }
}

/// The absolute path that a scan of its folder would give. A symlink to a file keeps its own name.
fn absolute(path: &Path) -> io::Result<PathBuf> {
    let (metadata, absolute) = (path.metadata()?, std::path::absolute(path)?);
    match (absolute.parent(), absolute.file_name()) {
        (Some(parent), Some(name)) if !metadata.is_dir() => Ok(parent.canonicalize()?.join(name)),
        _ => absolute.canonicalize(),
    }
}
