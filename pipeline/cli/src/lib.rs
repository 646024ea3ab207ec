//! The `pagelake` command: arguments, configuration, progress and messages.
//!
//! Flags, variables and `config.toml` resolve into one checked configuration. Each command then
//! calls the crate of a stage, and formats what that returns. Results go
//! to standard output, and all else to standard error.

mod args;
mod commands;
mod config;
mod excluded_words;
mod exit;
mod logging;
mod progress;
mod text_file;
mod words;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use pagelake_extractor::{Extractor, Extractors};

/// What fills the tables besides the raw ones. A new extractor is one more line here.
pub fn extractors() -> Vec<Box<dyn Extractor>> {
    vec![
        Box::new(pagelake_content::Content),
        Box::new(pagelake_github::PullRequests),
        Box::new(pagelake_github::IssuesAndComments),
    ]
}

/// Runs the command that a program's arguments name.
pub fn run(
    arguments: impl IntoIterator<Item: Into<OsString> + Clone>,
    extractors: Vec<Box<dyn Extractor>>,
) -> ExitCode {
    let extractors = Extractors::new(extractors).with_own_tables(pagelake_own_tables::stored_extractor);
    let arguments = excluded_words::protect(arguments.into_iter().map(Into::into).collect());
    exit::conclude(commands::run(args::Args::parse_from(arguments), Arc::new(extractors)))
}
