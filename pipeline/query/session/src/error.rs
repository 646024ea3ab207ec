//! What can go wrong with a query.

use std::io;

use datafusion::arrow::error::ArrowError;
use datafusion::common::DataFusionError;
use datafusion::parquet::errors::ParquetError;

/// The result of a query operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to run a query or to write its result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The statement is wrong, or failed while it ran.
    #[error("{message}")]
    Sql {
        /// The kind of fault, as one of Postgres's SQLSTATE codes.
        code: &'static str,
        /// What is wrong.
        message: String,
        /// The line of the statement at fault, and under it a mark at the place.
        excerpt: Option<String>,
        /// What to do.
        hint: String,
    },
    /// The lake cannot be read.
    #[error(transparent)]
    Store(#[from] pagelake_store::Error),
    /// The result cannot be written.
    #[error("cannot write the result")]
    Output(#[from] io::Error),
}

impl Error {
    pub(crate) fn sql(code: &'static str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Sql { code, message: message.into(), excerpt: None, hint: hint.into() }
    }

    /// `hint` shows a form that works.
    pub(crate) fn unsupported(what: impl std::fmt::Display, hint: &str) -> Self {
        Self::sql("0A000", format!("pagelake does not support {what}"), hint)
    }

    pub(crate) fn at(mut self, place: Option<String>) -> Self {
        if let Self::Sql { excerpt, .. } = &mut self {
            *excerpt = place;
        }
        self
    }

    /// The kind of fault, as one of Postgres's SQLSTATE codes.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Sql { code, .. } => code,
            Self::Store(_) | Self::Output(_) => "58030",
        }
    }

    /// What the user can do.
    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::Sql { hint, .. } => Some(hint),
            Self::Store(error) => error.hint(),
            Self::Output(_) => None,
        }
    }
}

/// Carries our own error through DataFusion unchanged.
impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, error) => Self::Output(error),
            other => Self::Output(io::Error::other(other)),
        }
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Self::Output(match error {
            ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
            other => io::Error::other(other),
        })
    }
}
