//! Refreshing the tables defined by SQL: at the end of a command that has changed the lake, and beside a daemon.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use pagelake_session::{Session, printable};
use pagelake_sql_tables::are_current;
use pagelake_store::{Lake, Version};

use super::refresh_process::{self, End, Task};
use super::supervisor::child_command;
use crate::config::Config;
use crate::exit::{failure, note};

/// How often a daemon looks whether its lake has gained such a table.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The pause before a restart. It doubles for each child in a row that ends within the longest.
const RESTART_PAUSES: std::ops::RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(30);
/// How long a daemon that is stopping waits for the tables to catch up.
const LAST_REFRESH: Duration = Duration::from_secs(10);

/// Brings the tables up to date, and warns of those that fail. The lake must have been upgraded.
pub(super) fn refresh_tables(lake: &Lake, config: &Config) -> Result<()> {
    refresh_tables_until(lake, config, &|| false)
}

/// As [`refresh_tables`]. It fails once `should_stop` says so.
pub(super) fn refresh_tables_until(lake: &Lake, config: &Config, should_stop: &dyn Fn() -> bool) -> Result<()> {
    if !are_current(&lake.pin()?, &config.extractors.definitions) {
        finish(lake, config, Task::CatchUp, should_stop)?;
    }
    warn_of_failures(lake)
}

/// As [`refresh_tables`], and every row is computed and written again.
pub(super) fn recompute_tables(lake: &Lake, config: &Config) -> Result<()> {
    if lake.pin()?.has_sql_tables() {
        finish(lake, config, Task::Recompute, &|| false)?;
    }
    warn_of_failures(lake)
}

/// Runs a task to its end, with a new child for each query that ends one.
fn finish(lake: &Lake, config: &Config, task: Task, should_stop: &dyn Fn() -> bool) -> Result<()> {
    let mut suspects = Vec::new();
    loop {
        let end = refresh_process::run(lake, config, task, &suspects, should_stop);
        match end.context("cannot start the process that refreshes tables")? {
            End::Done => return Ok(()),
            End::Failed { suspects: more } if !more.is_empty() => suspects.extend(more),
            End::Failed { .. } | End::Stopped => {
                let message = "the tables defined by SQL are not all current; everything else is committed";
                return Err(failure(message, "run this command again"));
            }
        }
    }
}

fn warn_of_failures(lake: &Lake) -> Result<()> {
    let version = lake.pin()?;
    version.failing_tables().for_each(|failure| note(format_args!("warning: {}", describe_failure(&version, failure))));
    Ok(())
}

/// What is wrong with the tables that a session has read, or with those that they are made from.
pub(super) fn failures_behind(session: &Session, version: &Version) -> Vec<String> {
    let failing = version.failing_tables_behind(session.tables_read().iter().map(String::as_str));
    failing.into_iter().map(|failure| describe_failure(version, failure)).collect()
}

fn describe_failure(version: &Version, (table, cause): (&str, &str)) -> String {
    let state = if version.freshness(table).as_of.is_some() { "keeps its last rows" } else { "is empty" };
    format!("the table {table} is failing, and {state}: {}", printable(cause))
}

/// Runs a daemon's `load`, and keeps the tables current meanwhile.
pub(super) fn while_refreshing<T, E>(
    lake: &Lake,
    config: &Config,
    load: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    // This finds the program's file now, while it is sure to be there.
    let _ = child_command();
    let (running, ended) = mpsc::channel::<()>();
    let loaded = thread::scope(|scope| {
        scope.spawn(move || supervise(lake, config, &ended));
        let _running = running;
        load()
    })?;
    let deadline = Instant::now() + LAST_REFRESH;
    let is_behind = lake.pin().is_ok_and(|version| !are_current(&version, &config.extractors.definitions));
    if is_behind && finish(lake, config, Task::CatchUp, &|| Instant::now() >= deadline).is_err() {
        tracing::warn!("some tables defined by SQL are behind, until the next `ingest` or `watch`");
    }
    Ok(loaded)
}

/// Returns when the sender of `ended` is dropped.
fn supervise(lake: &Lake, config: &Config, ended: &Receiver<()>) {
    let ends_within = |pause| ended.recv_timeout(pause) != Err(RecvTimeoutError::Timeout);
    let (mut suspects, mut pause) = (Vec::new(), *RESTART_PAUSES.start());
    loop {
        while !lake.pin().is_ok_and(|version| version.has_sql_tables()) {
            if ends_within(POLL_INTERVAL) {
                return;
            }
        }
        let started = Instant::now();
        match refresh_process::run(lake, config, Task::KeepCurrent, &std::mem::take(&mut suspects), &|| {
            ends_within(Duration::ZERO)
        }) {
            Ok(End::Stopped) => return,
            Ok(End::Done) => {}
            Ok(End::Failed { suspects: running }) => suspects = running,
            Err(error) => tracing::error!(%error, "cannot start the process that refreshes tables"),
        }
        pause = if started.elapsed() > *RESTART_PAUSES.end() { *RESTART_PAUSES.start() } else { pause };
        if ends_within(pause) {
            return;
        }
        tracing::warn!("the process that refreshes tables ended, and starts again");
        pause = (2 * pause).min(*RESTART_PAUSES.end());
    }
}
