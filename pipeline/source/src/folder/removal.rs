//! Taking a loaded file out of its inbox, without losing what a crawler writes at that very moment.
//!
//! No system call deletes a file only if it is unchanged. So the file first gets a hidden name, under
//! which no crawler replaces it or opens it, and is checked there. If it has changed, or after a crash,
//! it gets its name back.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::metadata::FileMetadata;

/// A file under its hidden name. Dropping this gives the file its name back.
pub(super) struct Removal {
    path: PathBuf,
    hidden: PathBuf,
    loaded: FileMetadata,
}

impl Removal {
    /// Hides a file. `None` if it is no longer in the state that was loaded.
    pub(super) fn begin(path: &Path, fingerprint: i64) -> io::Result<Option<Self>> {
        restore(path)?;
        let loaded = path.symlink_metadata().ok().map(|metadata| FileMetadata::of(&metadata));
        let Some(loaded) = loaded.filter(|now| now.fingerprint == fingerprint) else { return Ok(None) };
        let hidden = hidden_name(path);
        fs::rename(path, &hidden)?;
        Ok(Some(Self { path: path.to_owned(), hidden, loaded }).filter(Self::is_unchanged))
    }

    /// Where the file is now.
    pub(super) fn hidden(&self) -> &Path {
        &self.hidden
    }

    fn is_unchanged(&self) -> bool {
        self.hidden.symlink_metadata().is_ok_and(|metadata| FileMetadata::of(&metadata).has_content_of(&self.loaded))
    }

    /// Moves the file to `target` or, if that is taken, to a name like it. On another file system it is
    /// copied and synced, and stays here too until [`finish`](Self::finish).
    pub(super) fn archive(&self, target: &Path) -> io::Result<()> {
        let folder = target.parent().unwrap_or(target);
        fs::create_dir_all(folder)?;
        match move_beside(&self.hidden, target) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
            moved => return moved,
        }
        // A copy that a crash cut short has the same name, and is overwritten.
        let draft = folder.join(self.hidden.file_name().unwrap_or_default());
        let copy = || {
            let _ = fs::remove_file(&draft);
            fs::copy(&self.hidden, &draft)?;
            let file = File::open(&draft)?;
            file.set_modified(self.hidden.metadata()?.modified()?)?;
            file.sync_all()?;
            move_beside(&draft, target)
        };
        copy().inspect_err(|_| drop(fs::remove_file(&draft)))?;
        // The folders above may be new too.
        folder.canonicalize()?.ancestors().filter_map(|folder| File::open(folder).ok()).try_for_each(|folder| {
            match folder.sync_all() {
                Err(error)
                    if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::ReadOnlyFilesystem) =>
                {
                    Ok(())
                }
                synced => synced,
            }
        })
    }

    /// Deletes the file, unless it has been moved or written to.
    pub(super) fn finish(self) -> io::Result<()> {
        if self.is_unchanged() { fs::remove_file(&self.hidden) } else { Ok(()) }
    }
}

impl Drop for Removal {
    fn drop(&mut self) {
        // If this fails, the next look at the file tries again.
        let _ = restore(&self.path);
    }
}

/// Whether there is surely no file at a path. One that a crash left hidden gets its name back first.
pub(super) fn is_gone(path: &Path) -> bool {
    let is_missing = |path: &Path| {
        let kind = path.symlink_metadata().err().map(|error| error.kind());
        matches!(kind, Some(io::ErrorKind::NotFound | io::ErrorKind::NotADirectory))
    };
    is_missing(path) && restore(path).is_ok() && is_missing(path)
}

fn hidden_name(path: &Path) -> PathBuf {
    let digest = blake3::hash(path.file_name().unwrap_or_default().as_bytes());
    path.with_file_name(format!(".pagelake-{}", &digest.to_hex()[..24]))
}

fn restore(path: &Path) -> io::Result<()> {
    let hidden = hidden_name(path);
    if hidden.symlink_metadata().is_ok() { move_beside(&hidden, path) } else { Ok(()) }
}

/// Renames a file. If `target` is taken, the time goes into the new name: `a.20260131T093000123456.warc.gz`.
fn move_beside(file: &Path, target: &Path) -> io::Result<()> {
    match move_without_replacing(file, target) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        moved => return moved,
    }
    /// Leaves room for the time within the 255 bytes of a name.
    const LONGEST: usize = 230;
    let name = target.file_name().unwrap_or_default().as_bytes();
    let name = &name[name.len().saturating_sub(LONGEST)..];
    let (stem, extensions) = name.split_at(memchr::memchr(b'.', name).unwrap_or(name.len()));
    let time = chrono::Utc::now().format(".%Y%m%dT%H%M%S%6f").to_string();
    let name: OsString = std::os::unix::ffi::OsStringExt::from_vec([stem, time.as_bytes(), extensions].concat());
    move_without_replacing(file, &target.with_file_name(name))
}

fn move_without_replacing(file: &Path, target: &Path) -> io::Result<()> {
    match renameat_with(CWD, file, CWD, target, RenameFlags::NOREPLACE) {
        // NFS lacks that flag.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
            fs::hard_link(file, target).and_then(|()| fs::remove_file(file))
        }
        moved => Ok(moved?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn begin(path: &Path) -> Removal {
        Removal::begin(path, FileMetadata::of(&path.metadata().unwrap()).fingerprint).unwrap().unwrap()
    }

    fn contents(folder: &Path) -> Vec<String> {
        let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let mut contents: Vec<_> = files.map(|path| fs::read_to_string(path).unwrap()).collect();
        contents.sort();
        contents
    }

    #[test]
    fn what_is_written_during_a_removal_stays() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.jsonl");
        fs::write(&path, "loaded").unwrap();
        assert!(Removal::begin(&path, 1).unwrap().is_none());

        let mut writer = File::options().append(true).open(&path).unwrap();
        let removal = begin(&path);
        io::Write::write_all(&mut writer, b" and more").unwrap();
        fs::write(&path, "new").unwrap();
        removal.finish().unwrap();
        assert_eq!(contents(folder.path()), ["loaded and more", "new"]);

        let removal = begin(&path);
        fs::write(&path, "newer").unwrap();
        removal.finish().unwrap();
        assert_eq!(contents(folder.path()), ["loaded and more", "newer"]);
    }
}
