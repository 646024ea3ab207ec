//! The daemon's background work: compaction, expiry, noticing damage and other processes' commits, and `after_load`.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::Scope;
use std::time::{Duration, Instant};

use pagelake_source::Selection;
use pagelake_store::{Compaction, Error, Result, Version, Writer};

use crate::commit::index_captures;
use crate::report::{REPAIR, describe};
use crate::{AfterLoad, Ingester, Monitor, after_load};

const TICK: Duration = Duration::from_millis(500);
/// Work that looks at every file pauses for this many times as long as it took.
const PAUSES: u32 = 30;
/// Checksums are checked for this many bytes a second, and for this many seconds' worth at once.
const CHECKED_BYTES: i64 = 100_000;
const CHECKED_SECONDS: i64 = 60;
/// How long `after_load` pauses after it has failed on a file.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);

/// Does the work until what this returns is dropped.
pub(crate) fn start<'s>(
    scope: &'s Scope<'s, '_>,
    ingester: &'s Ingester,
    selection: &'s Selection,
    monitor: &'s Monitor,
) -> [Sender<()>; 3] {
    let [(for_lake, lake), (for_health, health), (for_inbox, inbox)] = [(); 3].map(|()| mpsc::channel());
    if let Some(writer) = ingester.writer() {
        let mut seen = Seen { version: None, old_versions: 0, epoch: ingester.epoch() };
        scope
            .spawn(move || repeat(&lake, "compaction or clean-up", || keep_lake(ingester, writer, monitor, &mut seen)));
        let mut budget = CHECKED_BYTES * CHECKED_SECONDS;
        let mut last_check = None;
        scope.spawn(move || {
            repeat(&health, "the search for damage", || check(writer, monitor, &mut budget, &mut last_check))
        });
    }
    if ingester.settings.after_load != AfterLoad::Keep {
        scope.spawn(move || repeat(&inbox, "after_load", || tidy(ingester, selection, monitor)));
    }
    [for_lake, for_health, for_inbox]
}

/// Runs `work`, which says how long to pause, until the other end of `ended` is dropped.
fn repeat(ended: &Receiver<()>, name: &str, mut work: impl FnMut() -> Result<Duration>) {
    let mut is_failing = false;
    loop {
        let result = work();
        if let Some(error) = result.as_ref().err().filter(|_| !is_failing) {
            tracing::warn!(cause = describe(error), "{name} failed, and will be tried again");
        }
        is_failing = result.is_err();
        if ended.recv_timeout(result.unwrap_or(TICK).max(TICK)) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
}

/// What the last tick saw. A tick with nothing new and nothing to expire reads one link.
struct Seen {
    version: Option<Version>,
    old_versions: usize,
    epoch: u64,
}

fn keep_lake(ingester: &Ingester, writer: &Writer, monitor: &Monitor, seen: &mut Seen) -> Result<Duration> {
    let has_news = !seen.version.as_ref().is_some_and(|version| writer.lake().is_current(version));
    if has_news {
        seen.version = None;
    }
    // Pinned before the expiry, so that a commit that comes after that is news at the next tick.
    let news = has_news.then(|| writer.lake().pin()).transpose()?;
    // Expiry goes before compaction: on a full disk it is what makes room. Neither waits for the other to succeed.
    let expired = if has_news || seen.old_versions > 0 { writer.expire(ingester.settings.grace) } else { Ok(0) };
    seen.old_versions = *expired.as_ref().unwrap_or(&1);
    let is_behind = news.as_ref().is_some_and(|version| !ingester.ledger().mirrors(version));
    let caught_up = if is_behind { ingester.begin().map(drop) } else { Ok(()) };
    if caught_up.is_ok() && std::mem::replace(&mut seen.epoch, ingester.epoch()) != ingester.epoch() {
        monitor.rescan();
    }
    if let Some(version) = news {
        index_captures(writer, &version, &ingester.extractors());
        let segments = writer.compact(Compaction::WhenDue, &|_, _| {})?;
        if segments > 0 {
            monitor.metrics().compactions.inc();
            tracing::debug!(segments, "compacted");
        }
        seen.version = Some(version);
    }
    caught_up.and(expired).map(|_| TICK)
}

/// Looks for damage when that is due, and tells `status` how the daemon does.
/// `last` is when the last search ended, and how long it took.
fn check(
    writer: &Writer,
    monitor: &Monitor,
    budget: &mut i64,
    last: &mut Option<(Instant, Duration)>,
) -> Result<Duration> {
    if last.is_none_or(|(ended, took)| ended.elapsed() >= took * PAUSES) {
        let started = Instant::now();
        let earned = last.map_or(0, |(ended, _)| ended.elapsed().as_millis() as i64 * CHECKED_BYTES / 1000);
        *budget = (*budget + earned).min(CHECKED_BYTES * CHECKED_SECONDS);
        let damage: Vec<String> = match writer.lake().pin() {
            Ok(version) => writer.checkup().run(&version, budget).iter().map(|it| format!("{it}{REPAIR}")).collect(),
            Err(error @ Error::Damaged { .. }) => vec![describe(&error)],
            Err(error) => return Err(error),
        };
        let (first, files) = (damage.first().cloned(), damage.len());
        match (monitor.metrics().set_damage(damage), first) {
            (false, Some(cause)) => tracing::error!(cause, files, "the lake is damaged"),
            (true, None) => tracing::info!("no damage is left"),
            _ => {}
        }
        *last = Some((Instant::now(), started.elapsed()));
    }
    monitor.announce();
    Ok(TICK)
}

fn tidy(ingester: &Ingester, selection: &Selection, monitor: &Monitor) -> Result<Duration> {
    let (started, metrics) = (Instant::now(), monitor.metrics());
    let due = after_load::due_files(ingester, selection);
    let (pause, failures) = (started.elapsed() * PAUSES, metrics.failed_removals.get());
    after_load::remove_files(ingester, selection, &due, monitor)?;
    Ok(if metrics.failed_removals.get() > failures { pause.max(PAUSE_AFTER_FAILURE) } else { pause })
}
