//! The child process in which the queries of tables defined by SQL run.
//!
//! As for the servers, a failed allocation in a query must end neither the process that loads pages nor the refresh of
//! other tables. The child says on its standard output which queries are running. If it is killed, the next child is
//! told of those *suspects*, and records them as failed.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use pagelake_extractor::Extractors;
use pagelake_session::QuerySettings;
use pagelake_sql_tables::{Refresher, Supervisor, catch_up, keep_current};
use pagelake_store::{Lake, Writer};
use serde::{Deserialize, Serialize};

use super::supervisor::{child_command, exit_with_parent};
use crate::config::{Config, LogSection};
use crate::exit::Outcome;
use crate::logging;

/// The environment variable that marks the child, and has its [`Orders`] as JSON.
const CHILD_VARIABLE: &str = "_PAGELAKE_REFRESH";
/// The one that has the lake's path, which need not be Unicode.
const LAKE_VARIABLE: &str = "_PAGELAKE_REFRESH_LAKE";
/// How often the parent asks whether to stop the child.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) enum Task {
    /// Refresh the tables that are due, and exit.
    CatchUp,
    /// Compute all tables again, and exit.
    Recompute,
    /// Follow the lake.
    KeepCurrent,
}

/// The child reads no settings file, which may have changed by now or have been a pipe.
#[derive(Deserialize, Serialize)]
pub(super) struct Orders {
    task: Task,
    suspects: Vec<String>,
    memory_bytes: usize,
    table_timeout: Duration,
    log: LogSection,
}

/// How a child ended.
pub(super) enum End {
    Done,
    /// If a signal ended it, the suspects are the tables whose queries were running. Otherwise it has printed its error.
    Failed {
        suspects: Vec<String>,
    },
    Stopped,
}

/// Starts a child, and waits until it ends or `should_stop` says so.
pub(super) fn run(
    lake: &Lake,
    config: &Config,
    task: Task,
    suspects: &[String],
    should_stop: &dyn Fn() -> bool,
) -> io::Result<End> {
    let QuerySettings { memory_bytes, table_timeout, .. } = config.querying();
    let orders = Orders { task, suspects: suspects.to_vec(), memory_bytes, table_timeout, log: config.log.clone() };
    let mut command = child_command()?;
    command.env(CHILD_VARIABLE, serde_json::to_string(&orders)?).env(LAKE_VARIABLE, lake.root());
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    // `wait` would close its standard input, and so make it exit.
    let (_input, output) = (child.stdin.take(), child.stdout.take().map(BufReader::new));
    let (sender, last_line) = mpsc::channel();
    thread::spawn(move || sender.send(output.and_then(|output| output.lines().map_while(Result::ok).last())));
    let running = loop {
        match last_line.recv_timeout(POLL_INTERVAL) {
            Err(RecvTimeoutError::Timeout) if !should_stop() => {}
            Err(_) => return child.kill().and_then(|()| child.wait()).map(|_| End::Stopped),
            Ok(line) => break line.unwrap_or_default(),
        }
    };
    Ok(match child.wait()?.code() {
        Some(0) => End::Done,
        Some(_) => End::Failed { suspects: Vec::new() },
        None => End::Failed { suspects: running.split_whitespace().map(str::to_owned).collect() },
    })
}

impl Orders {
    /// `None` unless this process is such a child.
    pub(super) fn of_this_process() -> Option<Self> {
        serde_json::from_str(&std::env::var(CHILD_VARIABLE).ok()?).ok()
    }

    pub(super) fn carry_out(&self, extractors: &Extractors) -> Result<Outcome> {
        exit_with_parent();
        logging::start(&self.log);
        let writer = Writer::open(std::env::var_os(LAKE_VARIABLE).unwrap_or_default().as_ref())?;
        let (&Self { memory_bytes, table_timeout, .. }, definitions) = (self, Arc::clone(&extractors.definitions));
        // Stored queries bring their own views.
        let settings = QuerySettings { definitions, memory_bytes, table_timeout, views: None };
        let refresher = Refresher::new(&writer, &settings)?;
        match self.task {
            Task::CatchUp => catch_up(&refresher, self, false),
            Task::Recompute => catch_up(&refresher, self, true),
            Task::KeepCurrent => keep_current(&refresher, self),
        }?;
        Ok(Outcome::Done)
    }
}

impl Supervisor for Orders {
    fn suspects(&self) -> &[String] {
        &self.suspects
    }

    fn note_running(&self, tables: &BTreeSet<String>) {
        // If the parent is gone, this process is about to exit.
        let _ = writeln!(io::stdout(), "{}", tables.iter().map(String::as_str).collect::<Vec<_>>().join(" "));
    }
}
