//! The setting `after_load`: deleting or archiving the files that have been loaded.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::metadata::FileMetadata;
use super::paths::path_of;
use super::removal::{Removal, is_gone};
use super::shared::Folders;
use super::writers::files_being_written;
use crate::SourceContext;

/// The checkpoints of this many files are removed in one commit.
const FILES_PER_COMMIT: usize = 8192;
/// This many files are hidden at a time, so that one scan of `/proc` for open files serves them all.
const FILES_HIDDEN: usize = 512;

/// The names of the files that are loaded whole, and have been unchanged for long enough.
pub(super) fn due_files(folders: &Folders, context: &dyn SourceContext) -> Vec<Arc<str>> {
    let Some(after_load) = &folders.after_load else { return Vec::new() };
    let inputs = context.inputs();
    let loaded = inputs.iter().filter(|(_, state)| state.is_loaded_whole());
    let mut loaded: Vec<_> = loaded.map(|(name, it)| (Arc::clone(name), it.checkpoint.fingerprint, it.page)).collect();
    drop(inputs);
    loaded.sort_unstable();
    loaded.retain(|(name, fingerprint, page)| {
        let path = path_of(name);
        folders.selection.folder_around(&path).is_some()
            && page.is_none_or(|page| context.has_page(page))
            && FileMetadata::at(&path)
                .is_some_and(|now| now.fingerprint == *fingerprint && now.age() >= after_load.delay)
            && folders.selection.may_remove(&path)
    });
    loaded.into_iter().map(|(name, ..)| name).collect()
}

/// Deletes or archives those of the [`due_files`] for which that is safe, and then removes their checkpoints.
pub(super) fn remove_files(folders: &Folders, due: &[Arc<str>], context: &dyn SourceContext) -> io::Result<()> {
    for due in due.chunks(FILES_PER_COMMIT) {
        let safe = context.safe_to_delete(due)?.into_iter().map(|(name, state)| (path_of(&name), name, state));
        // Hiding a file changes its fingerprint, so one that is known to be open for writing is not even hidden.
        let being_written = files_being_written();
        let (safe, mut gone): (Vec<_>, _) =
            (safe.filter(|(path, ..)| !being_written.contains(path)).collect(), Vec::new());
        for files in safe.chunks(FILES_HIDDEN).take_while(|_| !context.should_stop()) {
            folders.hidden().extend(files.iter().map(|(path, ..)| path.clone()));
            let hidden = files.iter().map(|(path, _, state)| Removal::begin(path, state.checkpoint.fingerprint));
            let hidden: Vec<_> = hidden.collect();
            // No writer opens a file under its hidden name, so one that is not open by now never will be.
            let being_written = files_being_written();
            for ((path, name, state), removal) in files.iter().zip(hidden).take_while(|_| !context.should_stop()) {
                let is_gone = removal.and_then(|removal| match removal {
                    Some(removal) if !being_written.contains(removal.hidden()) => remove(removal, path, folders),
                    _ => Ok(false),
                });
                match is_gone {
                    Ok(false) => {}
                    Ok(true) => {
                        context.report_removal(name, Ok(()));
                        gone.push((Arc::clone(name), state.clone()));
                    }
                    Err(error) => context.report_removal(name, Err(&error)),
                }
            }
            folders.hidden().clear();
        }
        context.remove_checkpoints(gone)?;
    }
    Ok(())
}

/// Returns whether the file is gone.
fn remove(removal: Removal, path: &Path, folders: &Folders) -> io::Result<bool> {
    crash_point("after_load.hidden");
    if let Some(archive) = folders.after_load.as_ref().and_then(|after_load| after_load.archive.as_ref()) {
        let relative = folders.selection.folder_around(path).and_then(|inbox| path.strip_prefix(inbox).ok());
        removal.archive(&archive.join(relative.ok_or(io::ErrorKind::NotFound)?))?;
        crash_point("after_load.archived");
    }
    removal.finish()?;
    crash_point("after_load.removed");
    Ok(is_gone(path))
}

/// A failpoint at which a test can abort the process. Other builds compile it away.
fn crash_point(_name: &str) {
    fail::fail_point!(_name, |_| std::process::abort());
}
