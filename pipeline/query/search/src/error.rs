//! What can go wrong with a search.

use std::io;
use std::path::PathBuf;

/// The result of a search operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to search or to keep the index.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum Error {
    #[error("a search can have at most {0} words")]
    TooManyWords(usize),
    #[error("the search was cancelled")]
    Cancelled,
    #[error("cannot keep the search index in {}: {cause}", folder.display())]
    Unwritable { folder: PathBuf, cause: io::Error },
    #[error("cannot read the search index, even after building it again: {0}")]
    Unreadable(io::Error),
    #[error("cannot build the search index: {0}")]
    Build(#[from] tantivy::TantivyError),
    #[error(transparent)]
    Store(#[from] pagelake_store::Error),
}

impl Error {
    /// What the user can do.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::TooManyWords(_) => "search for fewer",
            Self::Unwritable { .. } => "free some space there, or check its permissions",
            Self::Store(error) if let Some(hint) = error.hint() => hint,
            _ => "try again",
        }
    }
}
