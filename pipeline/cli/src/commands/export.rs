//! `pagelake export`.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use pagelake_session::write_views;
use pagelake_store::{Error, Exported, SnapshotName};

use super::open::open_database;
use super::signals::control_runtime;
use crate::config::Config;
use crate::exit::{Outcome, failure, usage};
use crate::progress::with_bar;
use crate::words;

pub(super) fn run(
    destination: &Path,
    snapshot: Option<&SnapshotName>,
    with_views: bool,
    config: &Config,
) -> Result<Outcome> {
    let (lake, database) = open_database(config, snapshot.cloned())?;
    let version = database.pin()?;
    let existing_part = std::path::absolute(destination)?.ancestors().find_map(|folder| folder.canonicalize().ok());
    if existing_part.is_some_and(|folder| folder.starts_with(lake.root()))
        && !destination.to_string_lossy().contains("://")
    {
        return Err(usage(format!("{} is inside the lake", words::path(destination)), "export to a folder elsewhere"));
    }
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let session = database.session().fixed_at(Arc::clone(&version));
    let views =
        if with_views { control_runtime()?.block_on(write_views(&session, scratch.path()))? } else { Vec::new() };
    let exported =
        with_bar("exporting", |progress| version.export(destination, &views, progress)).map_err(hint_to_resume)?;
    let (number, destination) = (version.number(), words::path(destination));
    writeln!(io::stdout(), "exported version {number} to {destination}: {}", describe(&exported))?;
    Ok(Outcome::Done)
}

pub(super) fn hint_to_resume(error: Error) -> anyhow::Error {
    match error {
        Error::Io { action: "write", .. } => failure(
            format!("{:#}", anyhow::Error::from(error)),
            "run the same command again; it goes on where it stopped",
        ),
        other => other.into(),
    }
}

pub(super) fn describe(exported: &Exported) -> String {
    let resumed =
        if exported.resumed > 0 { format!("; {} were there already", exported.resumed) } else { String::new() };
    format!("{}, {}{resumed}", words::count(exported.files, "file"), words::size(exported.bytes))
}
