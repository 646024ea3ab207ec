//! Why a tool call failed.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::bounds::{MAX_VALUE_BYTES, truncated};

pub(crate) type Result<T, E = ToolError> = std::result::Result<T, E>;

/// The text of a failed call: an `error:` line, and then a `hint:` line.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct ToolError(pub(crate) String);

impl ToolError {
    pub(crate) fn new(message: impl Display, hint: impl Display) -> Self {
        let (message, hint) = (message.to_string(), hint.to_string());
        Self(format!("error: {}\nhint: {}", truncated(&message, MAX_VALUE_BYTES), truncated(&hint, MAX_VALUE_BYTES)))
    }
}

impl From<pagelake_session::Error> for ToolError {
    fn from(error: pagelake_session::Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let mut message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
        if let pagelake_session::Error::Sql { excerpt: Some(excerpt), .. } = &error {
            message.extend(["\n", excerpt]);
        }
        Self::new(message, error.hint().unwrap_or("if it fails again, ask the user to run `pagelake verify`"))
    }
}
