//! The errors of running a query and writing its result.

use std::io;

use datafusion::arrow::error::ArrowError;
use datafusion::common::DataFusionError;
use datafusion::parquet::errors::ParquetError;
use pagelake_dialect::{SqlError, translate_error};
use unicode_width::UnicodeWidthStr;

use crate::printable;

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
        /// The offending line of the script, with a caret under the position.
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

    /// Adds the excerpt of `script` at the error's position, if it has one.
    pub(crate) fn in_script(SqlError { code, message, hint, position }: SqlError, script: &str) -> Self {
        Self::Sql { code, message, hint, excerpt: position.and_then(|(line, column)| excerpt(script, line, column)) }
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

/// Translates a DataFusion error for the user. `tables` are the names to suggest for a misspelled one.
pub(crate) fn user_error(error: &DataFusionError, script: &str, tables: &[String]) -> Error {
    tracing::debug!(%error, "a statement failed");
    match error.iter().next().unwrap_or(error).find_root() {
        DataFusionError::ResourcesExhausted(_) => Error::sql(
            "53200",
            "the query needs more memory than its limit, in a step that cannot spill to disk",
            "filter or aggregate before joining, or raise query.memory_mb",
        ),
        damaged @ (DataFusionError::ParquetError(_) | DataFusionError::ObjectStore(_)) => Error::sql(
            "58030",
            damaged.message(),
            "if a file of the lake is at fault, `pagelake verify` names it and `pagelake repair` mends the lake",
        ),
        _ => Error::in_script(translate_error(error, script, tables), script),
    }
}

/// The line of `sql` at a position, with a caret under the column.
fn excerpt(sql: &str, line: u64, column: u64) -> Option<String> {
    /// The characters shown on each side of the position.
    const AROUND: usize = 60;
    let text = sql.lines().nth(usize::try_from(line).ok()?.checked_sub(1)?)?.replace('\t', " ");
    let column = usize::try_from(column).ok()?.checked_sub(1)?;
    let before: String = text.chars().take(column).skip(column.saturating_sub(AROUND)).collect();
    let after: String = text.chars().skip(column).take(AROUND).collect();
    let lead = format!("line {line}: {}", printable(&before));
    Some(format!("{lead}{}\n{}^", printable(&after), " ".repeat(lead.width())))
}

impl From<SqlError> for Error {
    fn from(error: SqlError) -> Self {
        Self::in_script(error, "")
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
