//! An error as Postgres reports one.

use datafusion::common::DataFusionError;

pub(crate) type Result<T, E = SqlError> = std::result::Result<T, E>;

/// A statement is invalid or unsupported, or failed while it ran.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct SqlError {
    /// The SQLSTATE code.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// What the user can do about it.
    pub hint: String,
    /// The line and column in the script, both counted from 1.
    pub position: Option<(u64, u64)>,
}

impl SqlError {
    /// An error without a position.
    pub fn new(code: &'static str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into(), position: None }
    }

    /// A panic or an internal error in DataFusion, whose own text would not help the user.
    pub fn internal() -> Self {
        let hint = "write it another way, such as with WITH and explicit casts";
        Self::new("XX000", "the query engine cannot run this form of statement", hint)
    }

    /// A call of `search` whose text would differ from row to row.
    pub fn search_needs_constants() -> Self {
        let hint = "write FROM search('some words'), with single quotes; join several searches with UNION ALL";
        Self::new("0A000", "search takes only constants and parameters, in order, without LATERAL or ORDINALITY", hint)
    }

    /// A refusal of something that Postgres can run. `hint` shows an alternative that works.
    pub(crate) fn unsupported(what: impl std::fmt::Display, hint: &str) -> Self {
        Self::new("0A000", format!("pagelake does not support {what}"), hint)
    }
}

/// Carries the error through DataFusion. [`translate_error`](crate::translate_error) unwraps it.
impl From<SqlError> for DataFusionError {
    fn from(error: SqlError) -> Self {
        Self::External(Box::new(error))
    }
}
