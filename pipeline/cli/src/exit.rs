//! How a command ends: its message and its exit status.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use pagelake_session::printable;

/// How a command that ran to its end went.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Done,
    /// The command found a problem, and has already reported it.
    Failed,
    SomeRejected,
}

/// An error that the command itself found, with what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Refusal {
    message: String,
    hint: String,
    is_usage: bool,
}

/// The flags or the configuration are wrong.
pub(crate) fn usage(message: impl Display, hint: impl Display) -> anyhow::Error {
    Refusal { message: message.to_string(), hint: hint.to_string(), is_usage: true }.into()
}

/// The command cannot do what it was asked.
pub(crate) fn failure(message: impl Display, hint: impl Display) -> anyhow::Error {
    Refusal { message: message.to_string(), hint: hint.to_string(), is_usage: false }.into()
}

pub(crate) fn conclude(result: anyhow::Result<Outcome>) -> ExitCode {
    let is_closed_pipe = |error: &anyhow::Error| {
        error.chain().any(|cause| {
            cause.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
        })
    };
    ExitCode::from(match result {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::Failed) => 1,
        Ok(Outcome::SomeRejected) => 3,
        // A closed pipe is success: the reader, such as `head`, has all that it wants.
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            report(&error);
            if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.is_usage) { 2 } else { 1 }
        }
    })
}

/// Prints what failed, and then the hint on a line of its own.
pub(crate) fn report(error: &anyhow::Error) {
    let query_error = error.downcast_ref::<pagelake_session::Error>();
    let hint = (error.downcast_ref::<Refusal>().map(|refusal| refusal.hint.as_str()))
        .or_else(|| Some(error.downcast_ref::<pagelake_source::Unavailable>()?.hint))
        .or_else(|| query_error?.hint())
        .or_else(|| error.downcast_ref::<pagelake_store::Error>()?.hint());
    let message = format!("{error:#}");
    note(format_args!("error: {}", message.lines().map(printable).collect::<Vec<_>>().join("\n  ")));
    if let Some(pagelake_session::Error::Sql { excerpt: Some(excerpt), .. }) = query_error {
        excerpt.lines().for_each(|line| note(format_args!("  {line}")));
    }
    if let Some(hint) = hint {
        note(format_args!("hint: {}", printable(hint)));
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
