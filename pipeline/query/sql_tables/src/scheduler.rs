//! Keeps the tables defined by SQL current while the lake changes. Each query has its own thread, so a slow one holds up
//! no other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use futures::future::{AbortHandle, abortable};
use pagelake_schemas::TableGroup;
use pagelake_session::{Result, has_stuck_statement};
use pagelake_store::{Refresh, RowChange, Version};

use crate::Refresher;
use crate::pacing::{self, LONGEST_RETRY_INTERVAL, RETRY_INTERVAL, ROUND_INTERVAL};
use crate::refresher::{block_on, cause_of, has_followed, name_of};
use crate::supervisor::{CRASHED, Supervisor};

/// How often to look for a new version, at the cost of one `readlink`.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// What is known of one definition of a table.
struct Schedule {
    group: Arc<TableGroup>,
    not_before: Instant,
    running: Option<Run>,
    failed: Option<Failure>,
}

/// A table's last refresh, if that failed.
#[derive(Clone, Copy)]
struct Failure {
    /// The version that it read.
    read: u64,
    /// When to retry even if nothing has changed, and how long that is after the failure.
    retry: Option<(Instant, Duration)>,
}

/// A refresh that has started and is not yet committed. Dropping it cancels the query.
struct Run {
    /// Tells its result from that of a run that was cancelled.
    started: Instant,
    read: Arc<Version>,
    abort: AbortHandle,
    result: Option<(Result<Refresh>, Duration)>,
}

impl Drop for Run {
    fn drop(&mut self) {
        self.abort.abort();
    }
}

/// A table's name, when its run started, and what that gave.
type Finished = (String, Instant, Result<Refresh>);

struct Scheduler<'a> {
    refresher: &'a Refresher<'a>,
    tables: BTreeMap<String, Schedule>,
    last_round: Instant,
    finished: Sender<Finished>,
}

/// Runs until the lake cannot be read or written, or a cancelled query does not stop. Only the end of the process
/// stops that.
pub fn keep_current(refresher: &Refresher<'_>, supervisor: &dyn Supervisor) -> Result<()> {
    let (finished, results) = mpsc::channel();
    thread::scope(|scope| {
        let mut scheduler = Scheduler { refresher, tables: BTreeMap::new(), last_round: Instant::now(), finished };
        let (mut version, mut running) = (refresher.pin()?, BTreeSet::new());
        scheduler.adopt(&version);
        scheduler.blame(&version, supervisor.suspects())?;
        build_indexes(refresher, &version);
        while !has_stuck_statement() {
            if !refresher.writer.lake().is_current(&version) {
                version = refresher.pin()?;
                scheduler.adopt(&version);
            }
            let due = scheduler.due(&version);
            let unfinished = scheduler.unfinished().map(|(name, _)| name).chain(&due).cloned().collect();
            if running != unfinished {
                running = unfinished;
                supervisor.note_running(&running);
            }
            due.iter().for_each(|name| scheduler.start(scope, name, &version));
            for (name, started, result) in results.recv_timeout(POLL_INTERVAL).into_iter().chain(results.try_iter()) {
                let run = scheduler.tables.get_mut(&name).and_then(|table| table.running.as_mut());
                if let Some(run) = run.filter(|run| run.started == started) {
                    run.result = Some((result, started.elapsed()));
                }
            }
            scheduler.commit()?;
        }
        Ok(())
    })
}

/// Reads now the keys that the first refresh of a per-page table would search. If that fails, so does the refresh.
fn build_indexes(refresher: &Refresher<'_>, version: &Version) {
    for group in version.groups().iter().filter(|group| group.has_key()) {
        let reads = group.sql().into_iter().flat_map(|sql| &sql.reads).filter_map(|table| version.group_of(table));
        for group in reads.chain(group.sql().map(|_| group)).filter(|group| group.has_key()) {
            let _ = refresher.writer.index(&version.segments(group), &group.key_column);
        }
    }
}

impl<'a> Scheduler<'a> {
    /// Takes a version's definitions. A query is cancelled if its table was dropped or defined anew, or if a purge has come,
    /// whose data its version would keep on disk.
    fn adopt(&mut self, version: &Version) {
        self.tables.retain(|_, table| version.groups().contains(&table.group));
        for group in version.groups().iter().filter(|group| group.sql().is_some()) {
            let new = || Schedule { group: Arc::clone(group), not_before: Instant::now(), running: None, failed: None };
            let table = self.tables.entry(name_of(group).to_owned()).or_insert_with(new);
            table.running.take_if(|run| version.has_purge_after(run.read.number()));
        }
    }

    /// Records a failure for each suspect. They are retried at different times, so that the next crash has only one.
    fn blame(&mut self, version: &Version, suspects: &[String]) -> Result<()> {
        let mut failures = Vec::new();
        for ((name, table), turn) in self.tables.iter_mut().filter(|(name, _)| suspects.contains(name)).zip(1..) {
            tracing::error!(table = name, cause = CRASHED, "a table could not be refreshed");
            table.not_before = Instant::now() + RETRY_INTERVAL * turn;
            failures.push(Refresh::failure(version, &table.group, CRASHED.to_owned()));
        }
        Ok(self.refresher.writer.commit_refreshes(failures).map(drop)?)
    }

    fn unfinished(&self) -> impl Iterator<Item = (&String, &Run)> {
        let runs = self.tables.iter().filter_map(|(name, table)| Some((name, table.running.as_ref()?)));
        runs.filter(|(_, run)| run.result.is_none())
    }

    /// The tables to start now.
    fn due(&self, version: &Version) -> Vec<String> {
        let now = Instant::now();
        let is_due = |Schedule { group, not_before, running, failed }: &Schedule| {
            let may_succeed = failed.is_none_or(|Failure { read, retry }| {
                version.is_outdated_since(group, read) || retry.is_some_and(|(at, _)| at <= now)
            });
            running.is_none()
                && (*not_before <= now || version.predates_purge(group))
                && may_succeed
                && !has_followed(version, group, version.number(), &self.refresher.built_in_views)
                && !version.reads_unpurged_table(group)
        };
        let tables = self.tables.iter().filter(|_| now >= self.last_round + ROUND_INTERVAL);
        tables.filter(|(_, table)| is_due(table)).map(|(name, _)| name.clone()).collect()
    }

    fn start<'s>(&mut self, scope: &'s Scope<'s, '_>, name: &str, version: &Arc<Version>)
    where
        'a: 's,
    {
        let Some(table) = self.tables.get_mut(name) else { return };
        let (refresher, finished, name) = (self.refresher, self.finished.clone(), name.to_owned());
        let (read, group, started) = (Arc::clone(version), Arc::clone(&table.group), Instant::now());
        let (refresh, abort) = abortable(async move { refresher.refresh(&read, &group, false).await });
        (table.running, self.last_round) =
            (Some(Run { started, read: Arc::clone(version), abort, result: None }), started);
        scope.spawn(move || {
            // On Linux this is the priority of one thread and of those that it starts, and elsewhere of all. The thread
            // that commits must keep its own, since loading waits while it has the commit lock.
            if cfg!(target_os = "linux") {
                let _ = rustix::process::nice(10);
            }
            if let Some(result) = block_on(async { refresh.await.ok().transpose() }).transpose() {
                let _ = finished.send((name, started, result));
            }
        });
    }

    /// Commits the finished refreshes together, once no other that started lately may finish soon.
    fn commit(&mut self) -> Result<()> {
        let is_recent = |run: &Run| run.started.elapsed() < ROUND_INTERVAL;
        let mut runs = self.tables.values().filter_map(|table| table.running.as_ref());
        let has_waited = runs.any(|run| run.result.is_some() && !is_recent(run));
        if !has_waited && self.unfinished().any(|(_, run)| is_recent(run)) {
            return Ok(());
        }
        let (count, mut refreshes, mut pauses) = (self.tables.len(), Vec::new(), Vec::new());
        for (name, table) in &mut self.tables {
            let Some(mut run) = table.running.take_if(|run| run.result.is_some()) else { continue };
            let Some((result, took)) = run.result.take() else { continue };
            let old_cause = run.read.freshness(name).error;
            let (refresh, pause, failed) = match result {
                Ok(refresh) => {
                    old_cause.inspect(|_| tracing::info!(table = name, "a table is current again"));
                    let pause = if table.group.has_key() && !matches!(refresh.change(), RowChange::Whole(..)) {
                        let size = table.group.tables.iter().map(|table| run.read.bytes(&table.name)).sum();
                        pacing::after_partial_run(refresh.replaced_bytes(), size, count)
                    } else {
                        pacing::after_whole_run(took, refresh.replaced_bytes(), count)
                    };
                    (refresh, pause, None)
                }
                Err(error) => {
                    let cause = cause_of(&error);
                    if old_cause.as_ref() != Some(&cause) {
                        tracing::error!(table = name, cause, "a table could not be refreshed");
                    }
                    // Postgres's classes for a lack of resources, and for errors of input and output.
                    let may_pass = error.code().starts_with("53") || error.code().starts_with("58");
                    let last_wait = table.failed.and_then(|failed| failed.retry).map(|(_, wait)| wait);
                    let wait = last_wait.map_or(RETRY_INTERVAL, |wait| LONGEST_RETRY_INTERVAL.min(2 * wait));
                    let failed =
                        Failure { read: run.read.number(), retry: may_pass.then(|| (Instant::now() + wait, wait)) };
                    (Refresh::failure(&run.read, &table.group, cause), pacing::after_failure(took), Some(failed))
                }
            };
            refreshes.push(refresh);
            pauses.push((table, pause, failed));
        }
        if refreshes.is_empty() {
            return Ok(());
        }
        let applied = self.refresher.writer.commit_refreshes(refreshes)?;
        for ((table, pause, failed), _) in pauses.into_iter().zip(applied).filter(|&(_, is_applied)| is_applied) {
            (table.not_before, table.failed) = (Instant::now() + pause, failed);
        }
        Ok(())
    }
}
