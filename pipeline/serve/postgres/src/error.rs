//! The errors that end a client's request.

use std::io;

use datafusion::common::DataFusionError;
use pagelake_session::printable;
use pgwire::error::ErrorInfo;
use pgwire::messages::PgWireBackendMessage;

pub(crate) type Result<T, E = ClientError> = std::result::Result<T, E>;

#[derive(Debug)]
pub(crate) enum ClientError {
    /// An error to send to the client. `code` is a SQLSTATE.
    Refused { code: &'static str, message: String, hint: Option<String> },
    /// A prepared statement no longer gives the columns that the client was told.
    ColumnsChanged,
    /// The connection is closed or must be, with no message to the client.
    Disconnected,
}

impl ClientError {
    pub(crate) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self::Refused { code, message: message.into(), hint: None }
    }

    pub(crate) fn with_hint(code: &'static str, message: impl Into<String>, hint: &str) -> Self {
        Self::Refused { code, message: message.into(), hint: Some(hint.to_owned()) }
    }

    /// The message for the client, if any. `severity` is `ERROR`, or `FATAL` if the connection ends.
    pub(crate) fn response(self, severity: &str) -> Option<PgWireBackendMessage> {
        let info = |code: &str, message: &str, hint: Option<&str>| {
            let message = printable(&message.replace('\n', " ")).into_owned();
            let mut info = ErrorInfo::new(severity.to_owned(), code.to_owned(), message);
            info.hint = hint.map(|hint| printable(hint).into_owned());
            info
        };
        let info = match self {
            Self::Refused { code, message, hint } => info(code, &message, hint.as_deref()),
            Self::ColumnsChanged => {
                let mut info =
                    info("0A000", "cached plan must not change result type", Some("prepare the statement again"));
                // asyncpg and JDBC know this error by the name of Postgres's routine, and then prepare again by themselves.
                info.routine = Some("RevalidateCachedQuery".to_owned());
                info
            }
            Self::Disconnected => return None,
        };
        Some(PgWireBackendMessage::ErrorResponse(info.into()))
    }
}

impl From<io::Error> for ClientError {
    fn from(_: io::Error) -> Self {
        Self::Disconnected
    }
}

impl From<pagelake_session::Error> for ClientError {
    fn from(error: pagelake_session::Error) -> Self {
        Self::Refused { code: error.code(), message: error.to_string(), hint: error.hint().map(str::to_owned) }
    }
}

impl From<pagelake_session::SqlError> for ClientError {
    fn from(error: pagelake_session::SqlError) -> Self {
        pagelake_session::Error::from(error).into()
    }
}

impl From<DataFusionError> for ClientError {
    fn from(error: DataFusionError) -> Self {
        let message = format!("cannot send a value: {}", error.find_root().message());
        Self::with_hint("22000", message, "cast the column to text")
    }
}
