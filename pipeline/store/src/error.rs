//! What can go wrong with a lake.

use std::io;
use std::path::{Path, PathBuf};

use parquet::errors::ParquetError;

/// The result of a store operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the store. [`hint`](Self::hint) says what to do about it.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum Error {
    #[error("there is no lake at {0}")]
    NoLake(String),
    #[error("{} is in the way of a lake's own files", .0.display())]
    InTheWay(PathBuf),
    #[error("{} is an export, a bucket or a copy without links, which cannot be changed", .0.display())]
    Frozen(PathBuf),
    #[error("{} is not empty", .0.display())]
    NotEmpty(PathBuf),
    #[error("the export at {} is not finished", .0.display())]
    Unfinished(PathBuf),
    #[error("{} is or lies in the lake {}", path.display(), lake.display())]
    InsideLake { path: PathBuf, lake: PathBuf },
    #[error("another command is writing to {}, or has changed it meanwhile", .0.display())]
    Overtaken(PathBuf),
    #[error("{} and {} have different definitions of the table {table}", parts[0].display(), parts[1].display())]
    DifferentDefinitions { table: String, parts: [PathBuf; 2] },
    #[error("the table {0} comes from an extractor that this pagelake lacks")]
    UnknownExtractor(String),
    #[error("{} has neither the ranks nor all the HTML from which to choose the rows of {table}", part.display())]
    CannotRank { part: PathBuf, table: String },
    #[error("{} lacks the table {table}, and has not stored the HTML to fill it from", part.display())]
    CannotFill { part: PathBuf, table: String },
    #[error("{path} has lake format {found}, and this pagelake reads up to format {known}")]
    NewerFormat { path: String, found: u64, known: u64 },
    #[error("a newer pagelake has written the table {0}, and this one can only read it")]
    NewerTable(String),
    #[error("{0} has rows of pages whose HTML the lake has not kept, and a new definition could not read them")]
    WouldLoseRows(String),
    #[error("the capture {0} would become the best of its kind, but the lake has kept neither its HTML nor its rows")]
    CannotTakeOver(String),
    #[error("the table {table} is read by {readers}")]
    TableInUse { table: String, readers: String },
    #[error("{table} would depend on itself, through {through}")]
    Cycle { table: String, through: String },
    #[error("the table {0} may still hold what `forget` has just removed")]
    NotPurged(String),
    #[error("another command has changed the table {0} meanwhile")]
    TableChanged(String),
    #[error("this pagelake's tables do not fit the lake, whose manifest would be wrong: {0}")]
    BadManifest(String),
    #[error("your tables {0} and pagelake_{0} leave no name for the built-in table {0}")]
    BothNamesTaken(String),
    #[error("the file system of {} lacks hard or symbolic links", path.display())]
    NoLinks { path: PathBuf, source: io::Error },
    #[error("the lake at {} belongs to the user with id {owner}, who could not use what another user writes in it", path.display())]
    NotOwner { path: PathBuf, owner: u32 },
    #[error("the lake already has an ingester: {0}")]
    Busy(String),
    #[error("there is no snapshot named {0}")]
    NoSnapshot(String),
    #[error("there is already a snapshot named {0}")]
    SnapshotExists(String),
    #[error("the snapshot {0} is being read")]
    SnapshotInUse(String),
    #[error("{path} is damaged")]
    Damaged { path: String, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("a source of inputs failed")]
    Source(#[source] io::Error),
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
}

impl Error {
    /// What the user can do.
    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::NoLake(_) => "load dumps with `pagelake ingest PATH`, or name another lake with --lake",
            Self::InTheWay(_) => "name a new or empty folder with --lake",
            Self::Frozen(_) => "name a lake with --lake; copy lakes with `cp -a`, which keeps their links",
            Self::NotEmpty(_) => {
                "name a new folder or prefix; to add to an export with `merge`, name it as a source too"
            }
            Self::InsideLake { .. } => "name a folder elsewhere; a merge makes an export, and never changes a lake",
            Self::Overtaken(_) => "write to it from one command at a time, and run this one again",
            Self::DifferentDefinitions { .. } => {
                "`pagelake table list NAME --lake PART` shows each. Use the same text with its comments and views, or the same data, or another name"
            }
            Self::CannotFill { .. } => {
                "give that lake the table with `pagelake table add`, and run `pagelake ingest --reparse`"
            }
            Self::BothNamesTaken(_) => {
                "save the definition of the second with `pagelake table list NAME`, `table drop` it, and add it under another name"
            }
            Self::TableInUse { .. } => "drop the tables that read it first, or define them without it",
            Self::Cycle { .. } => "read the tables that those are made from instead",
            Self::NotPurged(_) => "wait until `forget` has ended or, if it was stopped, run it again",
            Self::TableChanged(_) => "run this command again",
            Self::UnknownExtractor(_) => "merge with the program that loaded the parts",
            Self::CannotRank { .. } => "merge the lake itself, or run `pagelake compact` on it and export it again",
            Self::Unfinished(_) => "run the same `pagelake export` or `merge` again; it goes on where it stopped",
            Self::NewerFormat { .. } | Self::NewerTable(_) => "upgrade pagelake; nothing was changed",
            Self::NoLinks { .. } => "keep the lake on a local file system that has both, such as ext4",
            Self::NotOwner { .. } => {
                "run the command as that user, with `sudo -u`, or take the lake over with `chown -R`"
            }
            Self::Busy(_) => "drop the files into the folder that it watches, or wait until it ends",
            Self::NoSnapshot(_) => "`pagelake snapshot list` shows those there are",
            Self::WouldLoseRows(_) => {
                "store their HTML with `pagelake ingest --reparse`, or give the rows up with `pagelake table drop`"
            }
            Self::CannotTakeOver(_) => {
                "read its file again with `pagelake ingest --reparse`, or forget it too; nothing was changed"
            }
            Self::SnapshotExists(_) => "choose another name, or drop the old one with `pagelake snapshot drop`",
            Self::SnapshotInUse(_) => "try again when the query or notebook that reads it is done",
            Self::Damaged { .. } => {
                "`pagelake repair` mends a lake, and with --dry-run says what would be lost; `pagelake verify` lists the damage"
            }
            Self::Io { .. } if self.is_disk_full() => "free some space and try again; what was committed is safe",
            Self::Io { action: "link", source, .. } if source.kind() == io::ErrorKind::NotFound => {
                "`pagelake verify` lists what is missing, and `pagelake repair` mends the lake"
            }
            _ => return None,
        })
    }

    /// Whether the disk or a quota is full.
    pub fn is_disk_full(&self) -> bool {
        matches!(self, Self::Io { source, .. } if matches!(source.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
    }

    /// A file whose content is not what the store wrote.
    pub(crate) fn damaged(path: &Path, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Damaged { path: path.display().to_string(), source: source.into() }
    }
}

/// Lets a source pass the error on. [`io::Error::downcast`] gets it back.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

/// Names the file and the action in an error that has neither.
pub(crate) trait Context<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { action, path: path.to_owned(), source })
    }
}

impl<T> Context<T> for Result<T, ParquetError> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T> {
        // The cause's kind must survive, to tell a full disk.
        let as_io = |error| match error {
            ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
            other => io::Error::other(other),
        };
        self.map_err(as_io).cannot(action, path)
    }
}

/// For reading a file that a version lists, whose absence is damage.
pub(crate) trait MustExist<T> {
    fn must_exist(self, path: &Path) -> Result<T>;
}

impl<T> MustExist<T> for io::Result<T> {
    fn must_exist(self, path: &Path) -> Result<T> {
        match self {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::damaged(path, "it is missing")),
            read => read.cannot("read", path),
        }
    }
}
