//! Why a data file cannot be read.

use std::fmt::Display;
use std::io;

use datafusion::common::DataFusionError;
use pagelake_dialect::SqlError;

use crate::printable;

/// An error that does not name its file yet.
#[derive(Debug)]
pub(super) struct Fault {
    code: &'static str,
    pub(super) line: Option<usize>,
    pub(super) cause: String,
    hint: String,
}

impl Fault {
    /// The content is malformed or ambiguous.
    pub(super) fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code: "22P04", line: None, cause: cause.into(), hint: hint.into() }
    }

    pub(super) fn damaged(format: &str, cause: impl Display) -> Self {
        Self::new(
            format!("it is damaged, or is not {format}: {cause}"),
            "write the file again, or correct its extension",
        )
    }

    pub(super) fn too_large(limit: usize) -> Self {
        let cause = format!("reading it needs more than {} MB of memory", limit >> 20);
        let hint = "raise query.memory_mb, or stream the file with CREATE EXTERNAL TABLE";
        Self { code: "53200", ..Self::new(cause, hint) }
    }

    /// Adds the number of the line of `text` that has the byte at `offset`.
    pub(super) fn at(self, text: &str, offset: usize) -> Self {
        Self { line: Some(1 + line_breaks(&text[..offset])), ..self }
    }

    pub(super) fn in_file(self, path: &str) -> SqlError {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        SqlError::new(self.code, printable(&format!("cannot read {path}{line}: {}", self.cause)), self.hint)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let code = if error.kind() == io::ErrorKind::NotFound { "58P01" } else { "58030" };
        Self { code, ..Self::new(error.to_string(), "check the path; a relative one starts at the working directory") }
    }
}

/// For `stop_if_cancelled`.
impl From<DataFusionError> for Fault {
    fn from(error: DataFusionError) -> Self {
        Self { code: "57014", ..Self::new(error.message(), "run the statement again") }
    }
}

/// Counts each LF, CRLF and CR once.
pub(super) fn line_breaks(text: &str) -> usize {
    text.matches(['\n', '\r']).count() - text.matches("\r\n").count()
}

/// A cell's text for a message: in quotes, and shortened.
pub(super) fn shown(cell: &str) -> String {
    match cell.char_indices().nth(40) {
        Some((end, _)) => format!("\"{}...\"", &cell[..end]),
        None => format!("\"{cell}\""),
    }
}
