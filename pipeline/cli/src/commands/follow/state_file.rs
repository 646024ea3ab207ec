//! The file that `--state` names.
//!
//! It holds `MAGIC`, a hash of the query, a hash of the lake's path, then each row's hash and its little-endian
//! count, and last a hash of all before it. An empty file stands for a query that has not had a result yet.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use pagelake_store::{lake_around, real_path};

use super::diff::{Hash, RowCounts, hash};
use crate::exit::{failure, usage};
use crate::words;

const MAGIC: &[u8] = b"pagelake sql --follow state 1\n";
const ENTRY_BYTES: usize = size_of::<Hash>() + size_of::<u64>();
const START_OVER: &str = "name another file, or delete this one to start over; add --skip-existing to repeat no rows";

pub(super) struct StateFile {
    path: PathBuf,
    /// The file that is at `path`, under an exclusive lock. Its replacement is locked before it is renamed.
    locked: File,
    query: Hash,
    lake: Hash,
    has_result: bool,
}

impl StateFile {
    /// Locks the file, checks that it can be replaced, and returns the rows that it has recorded.
    pub(super) fn open(given: &Path, query: String, lake: &Path) -> Result<(Self, Option<RowCounts>)> {
        let (name, path) = (words::path(given), real_path(given).map_err(|error| cannot_write(given, &error))?);
        if lake_around(&path).is_some() {
            return Err(usage(format!("the state file {name} is inside a lake"), "keep it elsewhere"));
        }
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(usage(format!("{name} is not a regular file"), "give --state the name of a file"));
        }
        let locked = lock(&path).map_err(|error| match error {
            TryLockError::WouldBlock => failure(
                format!("another `pagelake sql --follow` is using the state file {name}"),
                "stop that one, or give each its own file",
            ),
            TryLockError::Error(error) => cannot_write(given, &error),
        })?;
        let bytes = read(&locked).map_err(|error| failure(format!("cannot read {name}: {error}"), START_OVER))?;
        let (query, lake) = (hash(query.as_bytes()), hash(lake.as_os_str().as_encoded_bytes()));
        let rows = match decode(&bytes) {
            None if bytes.is_empty() => None,
            None => return Err(failure(format!("{name} is damaged, or is not a state file"), START_OVER)),
            Some((saved_query, ..)) if saved_query != query => {
                return Err(failure(format!("the state file {name} belongs to another query"), START_OVER));
            }
            Some((_, saved_lake, rows)) => {
                // A lake may be moved, restored or loaded anew. Its rows then still mean the same.
                if saved_lake != lake {
                    tracing::warn!("{name} was last used with a lake at another path; its rows are not repeated");
                }
                Some(rows)
            }
        };
        let mut state = Self { path, locked, query, lake, has_result: rows.is_some() };
        state.replace(&bytes)?;
        Ok((state, rows))
    }

    pub(super) fn has_result(&self) -> bool {
        self.has_result
    }

    /// On success the state survives a power cut. On failure the file has the old state or the new one, whole.
    pub(super) fn save(&mut self, rows: impl Iterator<Item = (Hash, u64)>) -> Result<()> {
        let mut bytes = [MAGIC, &self.query, &self.lake].concat();
        for (row, count) in rows {
            bytes.extend_from_slice(&row);
            bytes.extend_from_slice(&count.to_le_bytes());
        }
        bytes.extend(hash(&bytes));
        self.has_result = true;
        self.replace(&bytes)
    }

    fn replace(&mut self, bytes: &[u8]) -> Result<()> {
        // The name is fixed, so that crashes leave at most one draft behind. The lock covers it.
        let draft_path = self.path.with_added_extension("pagelake-draft");
        let mut replace = || {
            let _ = fs::remove_file(&draft_path);
            let mut draft = File::options().write(true).create_new(true).mode(0o600).open(&draft_path)?;
            draft.set_permissions(self.locked.metadata()?.permissions())?;
            draft.lock()?;
            draft.write_all(bytes)?;
            draft.sync_all()?;
            fs::rename(&draft_path, &self.path)?;
            self.locked = draft;
            File::open(self.path.parent().unwrap_or(&self.path))?.sync_all()
        };
        replace().map_err(|error| cannot_write(&self.path, &error))
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> anyhow::Error {
    failure(
        format!("cannot write the state file {}: {error}", words::path(path)),
        "its folder must exist, be writable and have free space",
    )
}

/// Opens or creates the file, and locks it.
fn lock(path: &Path) -> Result<File, TryLockError> {
    loop {
        let opened = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path);
        let file = opened.map_err(TryLockError::Error)?;
        file.try_lock()?;
        // Its last holder may have replaced it between the open and the lock.
        let inode = |metadata: io::Result<fs::Metadata>| metadata.map(|it| it.ino()).map_err(TryLockError::Error);
        if inode(file.metadata())? == inode(path.metadata())? {
            return Ok(file);
        }
    }
}

/// Reads no further than the start of a file of another kind, which may be huge.
fn read(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
    if bytes == MAGIC {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// The hashes of the query and of the lake's path, and the rows.
fn decode(bytes: &[u8]) -> Option<(Hash, Hash, RowCounts)> {
    let (body, _) = bytes.split_last_chunk().filter(|(body, checksum)| hash(body) == **checksum)?;
    let (query, rest) = body.strip_prefix(MAGIC)?.split_first_chunk()?;
    let (lake, entries) = rest.split_first_chunk()?;
    let entry = |entry: &[u8]| {
        let (row, count) = entry.split_first_chunk()?;
        Some((*row, u64::from_le_bytes(count.try_into().ok()?)))
    };
    Some((*query, *lake, entries.chunks(ENTRY_BYTES).map(entry).collect::<Option<_>>()?))
}
