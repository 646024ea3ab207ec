//! The daemon's child process that keeps the tables defined by SQL current.
//!
//! As for the servers, a failed allocation in a query must not end the process that loads pages. The child says on its
//! standard output which queries are running. If it is killed, the next child is told, and records them as failed.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use pagelake_session::has_stuck_statement;
use pagelake_sql_tables::{Refresher, Supervisor, keep_current};
use pagelake_store::{Lake, Writer};

use super::refresh::{has_sql_tables, refresh_tables, stored_query_settings};
use super::supervisor::{child_command, exit_with_parent};
use crate::config::Config;
use crate::exit::Outcome;

/// The environment variable that marks the child. It has the suspects, with commas between them, or [`ONCE`].
const CHILD_VARIABLE: &str = "_PAGELAKE_REFRESH";
/// Refresh all tables, and exit. No table has this name.
const ONCE: &str = "-once";

/// How often the parent looks at the child or, until the lake has such a table, at the lake.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The pause before a restart. It doubles for each child in a row that ends within the longest.
const RESTART_PAUSES: std::ops::RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(30);
/// How long a daemon that is stopping waits for the tables to catch up.
const LAST_REFRESH: Duration = Duration::from_secs(10);

/// Runs `load`, and keeps the lake's tables current meanwhile.
pub(super) fn while_refreshing<T, E>(lake: &Lake, load: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    // This finds the program's file now, while it is sure to be there.
    let _ = child_command();
    let (running, ended) = mpsc::channel::<()>();
    let loaded = thread::scope(|scope| {
        scope.spawn(move || supervise(lake, &ended));
        let _running = running;
        load()
    })?;
    if has_sql_tables(lake) {
        let deadline = Instant::now() + LAST_REFRESH;
        let should_stop = |pause| {
            thread::sleep(pause / 10);
            Instant::now() >= deadline
        };
        if !start(lake, ONCE).and_then(|child| wait(child, should_stop)).is_ok_and(|end| end.is_some()) {
            tracing::warn!("some tables defined by SQL are behind, until the next `ingest` or `watch`");
        }
    }
    Ok(loaded)
}

/// Returns when the sender of `ended` is dropped.
fn supervise(lake: &Lake, ended: &Receiver<()>) {
    let should_stop = |pause| ended.recv_timeout(pause) != Err(RecvTimeoutError::Timeout);
    let (mut suspects, mut pause) = (String::new(), *RESTART_PAUSES.start());
    loop {
        while !has_sql_tables(lake) {
            if should_stop(3 * POLL_INTERVAL) {
                return;
            }
        }
        let started = Instant::now();
        match start(lake, &std::mem::take(&mut suspects)).and_then(|child| wait(child, should_stop)) {
            Ok(None) => return,
            Ok(Some(running)) => suspects = running,
            Err(error) => tracing::error!(%error, "cannot start the process that refreshes tables"),
        }
        pause = if started.elapsed() > *RESTART_PAUSES.end() { *RESTART_PAUSES.start() } else { pause };
        if should_stop(pause) {
            return;
        }
        tracing::warn!("the process that refreshes tables ended, and starts again");
        pause = (2 * pause).min(*RESTART_PAUSES.end());
    }
}

fn start(lake: &Lake, task: &str) -> io::Result<Child> {
    // The settings file may name another lake by now.
    child_command()?.env(CHILD_VARIABLE, task).env("PAGELAKE_LAKE", lake.root()).stdout(Stdio::piped()).spawn()
}

/// Returns the tables whose queries were running if a signal ended the child, or `None` if `should_stop` did.
fn wait(mut child: Child, should_stop: impl Fn(Duration) -> bool) -> io::Result<Option<String>> {
    let lines = child.stdout.take().map(BufReader::new);
    let last_line = thread::spawn(|| lines?.lines().map_while(Result::ok).last());
    loop {
        if let Some(status) = child.try_wait()? {
            let running = last_line.join().ok().flatten().filter(|_| status.code().is_none());
            return Ok(Some(running.unwrap_or_default()));
        }
        if should_stop(POLL_INTERVAL) {
            return child.kill().and_then(|()| child.wait()).map(|_| None);
        }
    }
}

/// What this process is to do, if it is the child.
pub(super) fn task() -> Option<String> {
    std::env::var(CHILD_VARIABLE).ok()
}

pub(super) fn run_child(task: &str, config: &Config) -> Result<Outcome> {
    exit_with_parent();
    let writer = Writer::open(&config.lake)?;
    if task == ONCE {
        refresh_tables(&writer, config)?;
    } else {
        keep_current(&Refresher::new(&writer, &stored_query_settings(config))?, &Parent { suspects: task })?;
    }
    Ok(Outcome::Done)
}

struct Parent<'a> {
    suspects: &'a str,
}

impl Supervisor for Parent<'_> {
    fn suspects(&self) -> Vec<String> {
        self.suspects.split(',').map(str::to_owned).collect()
    }

    fn note_running(&self, tables: &BTreeSet<String>) {
        // If the parent is gone, this process is about to exit.
        let _ = writeln!(io::stdout(), "{}", tables.iter().map(String::as_str).collect::<Vec<_>>().join(","));
    }

    /// Only the end of the process stops a query that does not notice its cancellation.
    fn should_stop(&self) -> bool {
        has_stuck_statement()
    }
}
