//! The daemon's background work: compaction, expiry, and noticing other processes' commits.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use pagelake_store::{Compaction, Result, Version, Writer};

use crate::commit::index_captures;
use crate::report::describe;
use crate::{Ingester, Monitor};

const TICK: Duration = Duration::from_millis(500);

/// What the last tick saw. A tick with nothing new and nothing to expire reads one link.
#[derive(Default)]
struct Seen {
    version: Option<Version>,
    old_versions: usize,
}

/// Runs until the other end of `ended` is dropped.
pub(crate) fn run(ingester: &Ingester, monitor: &Monitor, ended: &Receiver<()>) {
    let Some(writer) = ingester.writer() else {
        return;
    };
    let (mut seen, mut is_failing) = (Seen::default(), false);
    while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        let result = tick(ingester, writer, monitor, &mut seen);
        if let Some(error) = result.as_ref().err().filter(|_| !is_failing) {
            tracing::warn!(cause = describe(error), "compaction or clean-up failed, and will be tried again");
        }
        is_failing = result.is_err();
    }
}

fn tick(ingester: &Ingester, writer: &Writer, monitor: &Monitor, seen: &mut Seen) -> Result<()> {
    let has_news = !seen.version.as_ref().is_some_and(|version| writer.lake().is_current(version));
    if has_news {
        seen.version = None;
    }
    // Pinned before the expiry, so that a commit that comes after that is news at the next tick.
    let news = has_news.then(|| writer.lake().pin()).transpose()?;
    // Expiry goes before compaction: on a full disk it is what makes room.
    if has_news || seen.old_versions > 0 {
        seen.old_versions = writer.expire(ingester.settings.grace)?;
    }
    let Some(version) = news else {
        return Ok(());
    };
    if !ingester.ledger().mirrors(&version) {
        ingester.begin()?;
    }
    if ingester.take_needs_scan() {
        monitor.inbox.rescan();
    }
    index_captures(writer, &version, &ingester.settings.extractors);
    let segments = writer.compact(Compaction::WhenDue, &|_, _| {})?;
    if segments > 0 {
        monitor.metrics.compactions.inc();
        tracing::debug!(segments, "compacted");
    }
    seen.version = Some(version);
    Ok(())
}
