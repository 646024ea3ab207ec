//! `pagelake status` and `pagelake path`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use anyhow::Result;
use indicatif::HumanCount;
use pagelake_ingest::{DaemonState, SkippedFile};
use pagelake_session::{findings, printable, printable_json};
use pagelake_store::{Checkup, Freshness, Version};
use serde_json::json;

use super::open::{open_database, open_lake};
use super::signals::control_runtime;
use crate::args::Report;
use crate::config::Config;
use crate::exit::{Outcome, failure, usage};
use crate::words;

pub(super) fn status(format: Report, config: &Config) -> Result<Outcome> {
    let (lake, database) = open_database(config, None)?;
    let version = database.pin()?;
    let state = DaemonState::of(&lake);
    let damage = known_damage(&version, state.as_ref());
    let found = match control_runtime()?.block_on(findings(&database.session().fixed_at(Arc::clone(&version)))) {
        Err(_) if !damage.is_empty() => None,
        found => Some(found?),
    };
    let (rejects, warnings) = found.map(|found| (found.rejects, found.warnings)).unzip();
    let (ingester, snapshots) = (lake.ingester(), lake.snapshots()?);
    let snapshots: Vec<String> = snapshots.iter().map(ToString::to_string).collect();
    let committed_at = words::time(version.committed_at());
    let tables = version.tables(&config.extractors.definitions);
    let tables = tables.iter().map(|table| &*table.name);
    let tables = tables.map(|name| (name, version.rows(name), version.bytes(name), version.files(name).len()));
    let skipped = SkippedFile::latest(&lake).into_iter();
    let skipped = skipped.map(|file| (words::time(file.skipped_at), file.reason, file.input + &file.member));
    let out = &mut io::stdout().lock();
    if format == Report::Json {
        let tables: BTreeMap<_, _> = tables
            .map(|(name, rows, bytes, files)| {
                let Freshness { as_of, error } = version.freshness(name);
                (name, json!({"rows": rows, "bytes": bytes, "files": files, "as_of": as_of, "error": error}))
            })
            .collect();
        let skipped: Vec<_> = skipped
            .map(|(skipped_at, reason, source)| json!({"source": source, "reason": reason, "skipped_at": skipped_at}))
            .collect();
        let status = json!({
            "lake": lake.root().to_string_lossy(),
            "format": version.format(),
            "version": version.number(),
            "committed_at": committed_at,
            "daemon_running": ingester.as_ref().is_some_and(|ingester| ingester.command == "watch"),
            "ingester": ingester,
            "tables": tables,
            "folders": state.as_ref().map(|state| &state.folders),
            "missing": state.as_ref().map(|state| &state.missing),
            "backlog": state.as_ref().map(|state| state.backlog),
            "paused": state.as_ref().map(|state| &state.paused),
            "damage": damage,
            "rejects": rejects,
            "warnings": warnings,
            "snapshots": snapshots,
            "skipped": skipped,
        });
        format!("{status:#}").lines().try_for_each(|line| writeln!(out, "{}", printable_json(line)))?;
        return Ok(Outcome::Done);
    }
    let listed = |items: Vec<String>| {
        if items.is_empty() { "none".to_owned() } else { printable(&items.join(", ")).into_owned() }
    };
    let counted = |counts: Option<BTreeMap<String, u64>>| {
        let Some(counts) = counts else { return "cannot be read".to_owned() };
        listed(counts.iter().map(|(name, count)| format!("{name} {}", HumanCount(*count))).collect())
    };
    let daemon = match ingester {
        Some(ingester) if ingester.command == "watch" => format!("running, process {}", ingester.pid),
        Some(ingester) => format!("not running; loading now: {}", printable(&ingester.to_string())),
        None => "not running".to_owned(),
    };
    writeln!(out, "lake       {} (format {})", words::path(lake.root()), version.format())?;
    writeln!(out, "version    {}, committed {committed_at}", version.number())?;
    writeln!(out, "daemon     {daemon}")?;
    if let Some(DaemonState { folders, missing, backlog, paused, .. }) = state {
        writeln!(out, "watching   {}", listed(folders))?;
        if !missing.is_empty() {
            writeln!(out, "missing    {}", listed(missing))?;
        }
        writeln!(out, "backlog    {}", words::count(backlog, "file"))?;
        paused.iter().try_for_each(|cause| writeln!(out, "paused     {}", printable(cause)))?;
    }
    damage.iter().try_for_each(|damage| writeln!(out, "damaged    {}", printable(damage)))?;
    version
        .failing_tables()
        .try_for_each(|(table, cause)| writeln!(out, "failing    {table}: {}", printable(cause)))?;
    writeln!(out, "rejects    {}", counted(rejects))?;
    writeln!(out, "warnings   {}", counted(warnings))?;
    writeln!(out, "snapshots  {}\n", listed(snapshots))?;
    let rows = tables.map(|(name, rows, bytes, files)| {
        vec![name.to_owned(), HumanCount(rows).to_string(), words::size(bytes), files.to_string()]
    });
    words::write_table(out, &["table", "rows", "size", "files"], &[1, 2, 3], rows)?;
    if skipped.len() > 0 {
        writeln!(out)?;
        let rows =
            skipped.map(|(time, reason, source)| vec![time, printable(&reason).into(), printable(&source).into()]);
        words::write_table(out, &["skipped", "reason", "file"], &[], rows)?;
    }
    Ok(Outcome::Done)
}

/// What a quick look shows, and what a daemon has found.
fn known_damage(version: &Version, daemon: Option<&DaemonState>) -> Vec<String> {
    /// The files that were written last are checked whole, up to this many bytes. Of the others, only the size is.
    const CHECKED_BYTES: i64 = 16 << 20;
    let seen = Checkup::default().run(version, &mut { CHECKED_BYTES });
    let seen: Vec<String> = seen.iter().map(|damage| format!("{damage}; run `pagelake repair`")).collect();
    daemon.filter(|daemon| daemon.damage.len() > seen.len()).map_or(seen, |daemon| daemon.damage.clone())
}

pub(super) fn path(table: Option<&str>, config: &Config) -> Result<Outcome> {
    let version = open_lake(config)?.pin()?;
    let tables = version.tables(&config.extractors.definitions);
    let folder = match table {
        None => version.folder().to_owned(),
        Some(name) if !tables.iter().any(|table| table.name == name) => {
            let names = tables.iter().map(|table| &*table.name).collect::<Vec<_>>().join(", ");
            return Err(usage(
                format!("there is no table {name}"),
                format!("the tables are {names}; a view has no folder"),
            ));
        }
        Some(name) if version.files(name).is_empty() => {
            let message = format!("an earlier pagelake wrote this version, so it has no folder for {name}");
            return Err(failure(message, "the next `pagelake ingest` or `pagelake compact` adds the table to a lake"));
        }
        Some(name) => version.folder().join(name),
    };
    io::stdout().write_all(&[folder.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(Outcome::Done)
}
