//! `pagelake compact`, `rebuild` and `verify`.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Result;
use pagelake_ingest::redact_and_rebuild;
use pagelake_session::{Database, printable, violations};
use pagelake_store::{Compaction, Damage, SnapshotName, Version, Writer};

use super::open::{open_database, open_writer};
use super::refresh::{recompute_tables, refresh_tables};
use super::signals::control_runtime;
use crate::config::Config;
use crate::exit::{Outcome, failure, note};
use crate::progress::with_bar;
use crate::words;

fn file_count(version: &Version) -> usize {
    version.stored_tables().map(|table| version.files(table).len()).sum()
}

pub(super) fn compact(config: &Config) -> Result<Outcome> {
    let writer = open_writer(config)?;
    refresh_tables(writer.lake(), config)?;
    let before = file_count(&writer.lake().pin()?);
    with_bar("merging", |progress| writer.compact(Compaction::Full, progress))?;
    while writer.pack(Compaction::Full)? > 0 {
        writer.expire(config.ingesting().grace)?;
    }
    let old_versions = writer.expire(config.ingesting().grace)?;
    let after = file_count(&writer.lake().pin()?);
    writeln!(
        io::stdout(),
        "{} before, {after} now; {} still kept for readers",
        words::count(before, "file"),
        words::count(old_versions, "old version")
    )?;
    Ok(Outcome::Done)
}

pub(super) fn rebuild(redacts: bool, config: &Config) -> Result<Outcome> {
    let (writer, settings) = (Writer::open(&config.lake)?, config.ingesting());
    let rebuilt = if redacts {
        let (rebuilt, pages) = with_bar("redacting", |progress| redact_and_rebuild(&writer, &settings, progress))?;
        writeln!(io::stdout(), "blanked secrets in {}", words::count(pages, "page"))?;
        note(format_args!(
            "snapshots and exports keep their rows, and older versions do for {} s; a daemon then deletes those, \
             or `pagelake compact` does",
            settings.grace.as_secs()
        ));
        rebuilt
    } else {
        with_bar("rebuilding", |progress| pagelake_ingest::rebuild(&writer, &settings, progress))?
    };
    recompute_tables(writer.lake(), config)?;
    writer.expire(settings.grace)?;
    writeln!(io::stdout(), "rebuilt the derived tables from {}", words::count(rebuilt.pages, "page"))?;
    warn_of_lacking_html(rebuilt.without_html, "whose rows from it stay as they were");
    if redacts && rebuilt.without_html > 0 {
        return Err(failure(
            "the derived rows of the pages without stored HTML could not be checked, and may still hold secrets",
            "read their files again with `pagelake ingest --reparse`, or `pagelake forget` them",
        ));
    }
    Ok(Outcome::Done)
}

pub(super) fn warn_of_lacking_html(pages: u64, consequence: &str) {
    if pages > 0 {
        note(format_args!("warning: the lake has no stored HTML for {}, {consequence}", words::count(pages, "page")));
        note("hint: `pagelake ingest --reparse` reads their files again; ingest.skip_tables must not have page_html");
    }
}

pub(super) fn verify(snapshot: Option<SnapshotName>, table: Option<&str>, config: &Config) -> Result<Outcome> {
    let (lake, database) = open_database(config, snapshot)?;
    let version = database.pin()?;
    let (damage, checked) = match table {
        None => {
            let damage = with_bar("checking files", |progress| lake.verify(&version, progress))?;
            (damage, format!("{} and every invariant", words::count(file_count(&version), "file")))
        }
        Some(table) => {
            let files = version.files(table);
            anyhow::ensure!(!files.is_empty(), "there is no table {table}; `pagelake schema` lists the tables");
            let damage = with_bar("checking files", |progress| version.damage_in(&files, progress));
            (damage, format!("{} of {table}", words::count(files.len(), "file")))
        }
    };
    // The rows of damaged files would only report the same damage less clearly.
    let problems = if damage.is_empty() && table.is_none() {
        broken_rules(&database, &version)?
    } else {
        damage.iter().map(Damage::to_string).collect()
    };
    let out = &mut io::stdout().lock();
    if problems.is_empty() {
        writeln!(out, "version {} is sound: {checked} checked", version.number())?;
        return Ok(Outcome::Done);
    }
    let remedy = if lake.can_repair(&version) {
        "run `pagelake repair`, which with --dry-run says what would be lost; \
         if only derived tables are damaged, `pagelake rebuild` is enough"
    } else {
        "restore the files from a backup, or make this snapshot or export again; `pagelake repair` mends only a lake"
    };
    // A closed pipe must not turn the verdict into success.
    problems.iter().for_each(|problem| drop(writeln!(out, "{}", printable(problem))));
    let _ = writeln!(out, "  to recover: {remedy}");
    note(format_args!("error: version {} has {}", version.number(), words::count(problems.len(), "problem")));
    Ok(Outcome::Failed)
}

/// The invariants that a version's rows break.
pub(super) fn broken_rules(database: &Database, version: &Arc<Version>) -> Result<Vec<String>> {
    let (session, runtime) = (database.session().fixed_at(Arc::clone(version)), control_runtime()?);
    Ok(with_bar("checking rows", |progress| runtime.block_on(violations(&session, progress)))?)
}
