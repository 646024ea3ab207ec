//! The daemon's background threads, one for each task: compaction and expiry, packing, the search for damage, and the
//! source's clean-up.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::Scope;
use std::time::{Duration, Instant};

use pagelake_source::Watch;
use pagelake_store::{Compaction, Error, Result, Version, Writer};

use super::control::Daemon;
use crate::Ingester;
use crate::commit::index_captures;
use crate::packing::pack_in_background;
use crate::report::{REPAIR, describe};
use crate::source_context::{LakeContext, from_source};

/// The shortest time between two runs of a task.
const TICK: Duration = Duration::from_millis(500);
/// The search for damage looks at every file of the lake, and then pauses for this many times as long as that took.
const SCRUB_PAUSES: u32 = 30;
/// It verifies checksums at this many bytes a second on average, and at most this many at once.
const SCRUB_BYTES_PER_SECOND: i64 = 100_000;
const SCRUB_BURST_BYTES: i64 = 60 * SCRUB_BYTES_PER_SECOND;
/// The pause after the source has failed to delete or move an input.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);

/// Starts the threads. They run until what this returns is dropped.
pub(super) fn start<'s>(
    scope: &'s Scope<'s, '_>,
    context: LakeContext<'s>,
    source: &'s dyn Watch,
    daemon: &'s Daemon,
) -> [Sender<()>; 4] {
    let [(compacting, compact), (packing, pack), (scrubbing, scrub), (cleaning, clean)] =
        [(); 4].map(|()| mpsc::channel());
    if let Some(writer) = context.ingester.writer() {
        let mut seen = LastSeen { version: None, old_versions: 0, epoch: context.ingester.epoch() };
        let maintain = move || maintain_lake(context.ingester, writer, source, daemon, &mut seen);
        scope.spawn(move || repeat(&compact, "compaction or clean-up", maintain));
        scope.spawn(move || repeat(&pack, "packing", || pack_in_background(writer)));
        let (mut budget, mut last) = (SCRUB_BURST_BYTES, None);
        scope.spawn(move || {
            repeat(&scrub, "the search for damage", || {
                context.ingester.save_skipped();
                find_damage(writer, daemon, &mut budget, &mut last)
            })
        });
    }
    scope.spawn(move || repeat(&clean, "after_load", || clean_up_source(&context, source, daemon)));
    [compacting, packing, scrubbing, cleaning]
}

/// Runs `task`, which returns how long to pause, until the sender of `ended` is dropped. Of several failures in a row,
/// only the first is logged.
fn repeat(ended: &Receiver<()>, name: &str, mut task: impl FnMut() -> Result<Duration>) {
    let mut is_failing = false;
    loop {
        let result = task();
        if let Some(error) = result.as_ref().err().filter(|_| !is_failing) {
            tracing::warn!(cause = describe(error), "{name} failed, and will be tried again");
        }
        is_failing = result.is_err();
        if ended.recv_timeout(result.unwrap_or(TICK).max(TICK)) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
}

/// What the last tick saw. With no new version and none to expire, a tick costs one `readlink`.
struct LastSeen {
    version: Option<Version>,
    old_versions: usize,
    epoch: u64,
}

/// Expires old versions, catches up with other processes' commits, and compacts.
fn maintain_lake(
    ingester: &Ingester,
    writer: &Writer,
    source: &dyn Watch,
    daemon: &Daemon,
    seen: &mut LastSeen,
) -> Result<Duration> {
    seen.version.take_if(|version| !writer.lake().is_current(version));
    // It is pinned before the expiry, so that the next tick notices any commit that comes after that.
    let new_version = seen.version.is_none().then(|| writer.lake().pin()).transpose()?;
    // Expiry goes before compaction, since on a full disk it makes room. Each runs even if the other fails.
    let may_expire = new_version.is_some() || seen.old_versions > 0;
    let expired = if may_expire { writer.expire(ingester.settings.grace) } else { Ok(0) };
    seen.old_versions = *expired.as_ref().unwrap_or(&1);
    let is_behind = new_version.as_ref().is_some_and(|version| !ingester.ledger().matches(version));
    let caught_up = if is_behind { ingester.begin().map(drop) } else { Ok(()) };
    if caught_up.is_ok() && std::mem::replace(&mut seen.epoch, ingester.epoch()) != ingester.epoch() {
        source.rescan();
    }
    if let Some(version) = new_version {
        index_captures(writer, &version, &ingester.extractors());
        let segments = writer.compact(Compaction::WhenDue, &|_, _| {})?;
        if segments > 0 {
            daemon.metrics().compactions.inc();
            tracing::debug!(segments, "compacted");
        }
        seen.version = Some(version);
    }
    caught_up.and(expired).map(|_| TICK)
}

/// Looks for damage if that is due, and publishes the daemon's state for `status`.
/// `budget` is the bytes that may be verified now, and `last` is when the last search ended and how long it took.
fn find_damage(
    writer: &Writer,
    daemon: &Daemon,
    budget: &mut i64,
    last: &mut Option<(Instant, Duration)>,
) -> Result<Duration> {
    if last.is_none_or(|(ended, took)| ended.elapsed() >= took * SCRUB_PAUSES) {
        let started = Instant::now();
        let earned = last.map_or(0, |(ended, _)| ended.elapsed().as_millis() as i64 * SCRUB_BYTES_PER_SECOND / 1000);
        *budget = (*budget + earned).min(SCRUB_BURST_BYTES);
        let damage: Vec<String> = match writer.lake().pin() {
            Ok(version) => writer.checkup().run(&version, budget).iter().map(|it| format!("{it}{REPAIR}")).collect(),
            Err(error @ Error::Damaged { .. }) => vec![describe(&error)],
            Err(error) => return Err(error),
        };
        let (first, files) = (damage.first().cloned(), damage.len());
        match (daemon.metrics().set_damage(damage), first) {
            (false, Some(cause)) => tracing::error!(cause, files, "the lake is damaged"),
            (true, None) => tracing::info!("no damage is left"),
            _ => {}
        }
        *last = Some((Instant::now(), started.elapsed()));
    }
    daemon.publish_state();
    Ok(TICK)
}

fn clean_up_source(context: &LakeContext<'_>, source: &dyn Watch, daemon: &Daemon) -> Result<Duration> {
    let failures = daemon.metrics().failed_removals.get();
    let pause = source.clean_up(context).map_err(from_source)?;
    Ok(if daemon.metrics().failed_removals.get() > failures { pause.max(PAUSE_AFTER_FAILURE) } else { pause })
}
