//! The two locks of a lake. Both are `flock`s, so a killed process leaves none behind.

use std::fmt;
use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::Context;
use crate::layout::LOCKS;
use crate::{Error, Result, disk};

const INGEST: &str = "ingest";
const STATE: &str = "state.json";
const SKIPPED: &str = "skipped.json";

/// The process that holds a lake's ingest lock.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct LockHolder {
    /// Its process id.
    pub pid: u32,
    /// Its command, such as `watch`.
    pub command: String,
}

impl fmt::Display for LockHolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`pagelake {}`, process {}", self.command, self.pid)
    }
}

/// Held by the one process that loads into a lake.
#[derive(Debug)]
pub struct IngestLock {
    _file: File,
    state: PathBuf,
}

impl IngestLock {
    pub(crate) fn acquire(root: &Path, command: &str) -> Result<Self> {
        /// `status` holds the lock for an instant to see whether it is free.
        const TRIES: u32 = 5;
        let (mut file, path) = open(root, INGEST)?;
        for tries_left in (0..TRIES).rev() {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if tries_left > 0 => std::thread::sleep(Duration::from_millis(20)),
                Err(TryLockError::WouldBlock) => return Err(Error::Busy(read_holder(&path).to_string())),
                Err(TryLockError::Error(error)) => return Err(error).cannot("lock", &path),
            }
        }
        let holder = serde_json::json!(LockHolder { pid: std::process::id(), command: command.to_owned() });
        // The note only serves messages, and a full disk must not keep the daemon from starting.
        let _ = file.set_len(0).and_then(|()| file.write_all(holder.to_string().as_bytes()));
        let state = path.with_file_name(STATE);
        let _ = std::fs::remove_file(&state);
        Ok(Self { _file: file, state })
    }

    /// Leaves word for `status` in other processes. Nothing depends on it, so a failure is ignored.
    pub fn announce(&self, state: &serde_json::Value) {
        write_note(&self.state, state);
    }

    /// As [`announce`](Self::announce), for the files that were skipped last. This outlasts the process.
    pub fn note_skipped_files(&self, files: &serde_json::Value) {
        write_note(&self.state.with_file_name(SKIPPED), files);
    }

    pub(crate) fn announced(root: &Path) -> Option<serde_json::Value> {
        Self::holder(root)?;
        read_note(root, STATE)
    }

    pub(crate) fn skipped_files(root: &Path) -> Option<serde_json::Value> {
        read_note(root, SKIPPED)
    }

    /// Who holds the lock. Needs no write access.
    pub(crate) fn holder(root: &Path) -> Option<LockHolder> {
        let path = root.join(LOCKS).join(INGEST);
        matches!(File::open(&path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock)).then(|| read_holder(&path))
    }
}

fn write_note(path: &Path, note: &serde_json::Value) {
    let draft = path.with_extension("draft");
    let _ = std::fs::write(&draft, note.to_string()).and_then(|()| std::fs::rename(&draft, path));
}

fn read_note(root: &Path, name: &str) -> Option<serde_json::Value> {
    serde_json::from_slice(&std::fs::read(root.join(LOCKS).join(name)).ok()?).ok()
}

fn read_holder(path: &Path) -> LockHolder {
    std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// Held from reading the current version to publishing the next. It excludes threads too.
#[derive(Debug)]
pub(crate) struct CommitLock {
    _file: File,
}

impl CommitLock {
    /// Waits for the lock.
    pub(crate) fn acquire(root: &Path) -> Result<Self> {
        let (file, path) = open(root, "commit")?;
        file.lock().cannot("lock", &path)?;
        Ok(Self { _file: file })
    }
}

fn open(root: &Path, name: &str) -> Result<(File, PathBuf)> {
    let folder = root.join(LOCKS);
    disk::create_folder(&folder)?;
    let path = folder.join(name);
    let file = File::options().write(true).create(true).truncate(false).open(&path).cannot("open", &path)?;
    Ok((file, path))
}
