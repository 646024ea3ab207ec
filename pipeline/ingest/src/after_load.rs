//! Deleting or moving the files that have been loaded.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pagelake_source::{Input, Removal, Selection, files_being_written, is_gone, path_of};
use pagelake_store::{Result, Writer, failpoint};

use crate::gone::Gone;
use crate::ledger::{InputFile, Ledger};
use crate::{AfterLoad, Ingester, Observer};

/// The rows of this many files leave the ledger in one commit.
const FILES_AT_ONCE: usize = 8192;
/// This many are hidden at a time, for one look at the files that processes have open.
const FILES_HIDDEN: usize = 512;
/// The lake is checked in steps of this size, so that a stop need not wait for all of it.
const BYTES_CHECKED: i64 = 256 << 20;

/// A file that may go, with its name and its row in the ledger.
struct Loaded<'a> {
    name: &'a Arc<str>,
    path: &'a Path,
    row: InputFile,
}

/// Applies `after_load` to those of some [`due_files`] for which it is still safe.
pub(crate) fn remove_files(
    ingester: &Ingester,
    selection: &Selection,
    due: &[(Arc<str>, PathBuf)],
    observer: &dyn Observer,
) -> Result<()> {
    let Some(writer) = ingester.writer() else { return Ok(()) };
    for due in due.chunks(FILES_AT_ONCE) {
        check_new_files(writer, observer)?;
        // The ledger is ahead of the lake during a commit. Under the commit lock the two are the same.
        let Some(transaction) = ingester.begin()? else { break };
        if !writer.checkup().run(transaction.base(), &mut 0).is_empty() {
            // A repair may need these very files.
            break;
        }
        writer.sync()?;
        let ledger = ingester.ledger();
        let row = |(name, _): &(Arc<str>, PathBuf)| ledger.file(name).filter(|file| is_safe(&ledger, file)).cloned();
        let rows: Vec<Option<InputFile>> = due.iter().map(row).collect();
        drop((ledger, transaction));

        // Hiding a file counts as a change, so one that is known to be in use is not even hidden.
        let (being_written, mut gone) = (files_being_written(), Gone::default());
        let safe = due.iter().zip(rows).filter_map(|((name, path), row)| Some(Loaded { name, path, row: row? }));
        let safe: Vec<_> = safe.filter(|file| !being_written.contains(file.path)).collect();
        for files in safe.chunks(FILES_HIDDEN).take_while(|_| !observer.should_stop()) {
            ingester.being_removed().extend(files.iter().map(|file| file.path.to_owned()));
            let removed = remove_group(files, selection, &ingester.settings.after_load, observer);
            gone.0.extend(removed.into_iter().map(|file| (Arc::clone(file.name), file.row.clone())));
            ingester.being_removed().clear();
        }
        gone.drop_rows(ingester)?;
    }
    Ok(())
}

/// Checks each file of the lake that this process has not checked as it is, so that damage is known
/// before an input goes. It takes no lock that commits need.
fn check_new_files(writer: &Writer, observer: &dyn Observer) -> Result<()> {
    let (version, mut bytes_left) = (writer.lake().pin()?, 0);
    while bytes_left <= 0 && !observer.should_stop() {
        bytes_left = BYTES_CHECKED;
        writer.checkup().run(&version, &mut bytes_left);
    }
    Ok(())
}

fn is_safe(ledger: &Ledger, file: &InputFile) -> bool {
    file.is_loaded_whole() && file.page.is_none_or(|page| ledger.has_page(page))
}

/// The files that are loaded whole, and have been as they were then for long enough.
pub(crate) fn due_files(ingester: &Ingester, selection: &Selection) -> Vec<(Arc<str>, PathBuf)> {
    if ingester.settings.after_load == AfterLoad::Keep {
        return Vec::new();
    }
    let ledger = ingester.ledger();
    let loaded = ledger.files().filter(|(_, file)| is_safe(&ledger, file));
    let mut loaded: Vec<_> = loaded.map(|(name, file)| (Arc::clone(name), file.fingerprint)).collect();
    drop(ledger);
    loaded.sort_unstable();
    let due = |(name, fingerprint): (Arc<str>, i64)| {
        let path = Some(path_of(&name)).filter(|path| selection.folder_around(path).is_some())?;
        let stamp = Input::stamp_at(&path).filter(|stamp| stamp.fingerprint == fingerprint)?;
        (stamp.age() >= ingester.settings.after_load_delay && selection.may_remove(&path)).then_some((name, path))
    };
    loaded.into_iter().filter_map(due).collect()
}

/// Returns the files that are gone. Nobody opens a hidden file, so one that is not in use by then never will be.
fn remove_group<'a>(
    files: &'a [Loaded<'a>],
    selection: &Selection,
    action: &AfterLoad,
    observer: &dyn Observer,
) -> Vec<&'a Loaded<'a>> {
    let hidden: Vec<_> = files.iter().map(|file| Removal::begin(file.path, file.row.fingerprint)).collect();
    let (being_written, mut removed) = (files_being_written(), Vec::new());
    for (file, removal) in files.iter().zip(hidden).take_while(|_| !observer.should_stop()) {
        let is_gone = removal.and_then(|removal| match removal {
            Some(removal) if !being_written.contains(removal.hidden()) => remove(removal, file.path, selection, action),
            _ => Ok(false),
        });
        match is_gone {
            Ok(false) => {}
            Ok(true) => {
                observer.removed(file.name, Ok(()));
                removed.push(file);
            }
            Err(error) => observer.removed(file.name, Err(&error)),
        }
    }
    removed
}

/// Returns whether the file is gone.
fn remove(removal: Removal, path: &Path, selection: &Selection, action: &AfterLoad) -> io::Result<bool> {
    failpoint("after_load.hidden")?;
    if let AfterLoad::Move(archive) = action {
        let inside = selection.folder_around(path).and_then(|inbox| path.strip_prefix(inbox).ok());
        removal.archive(&archive.join(inside.ok_or(io::ErrorKind::NotFound)?))?;
        failpoint("after_load.archived")?;
    }
    removal.finish()?;
    failpoint("after_load.removed")?;
    Ok(is_gone(path))
}
