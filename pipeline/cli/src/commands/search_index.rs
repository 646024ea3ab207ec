//! Keeping the search index current: at the end of a command that has changed the lake, and beside a daemon.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use pagelake_search::{Control, Error, Updater};
use pagelake_store::Lake;

use crate::config::Config;
use crate::exit::{failure, note};
use crate::progress::index_progress;

/// How often a daemon looks for a new version. A search covers what is not indexed yet by itself.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);

fn updater(lake: &Lake, config: &Config) -> Updater {
    Updater::new(lake.clone(), Arc::clone(&config.extractors.definitions))
}

/// A failure is only a warning, since the next search builds what is missing.
pub(super) fn update_index(lake: &Lake, config: &Config, should_stop: &(dyn Fn() -> bool + Sync)) {
    match updater(lake, config).update(Control { should_stop, progress: &index_progress() }) {
        Ok(()) | Err(Error::Cancelled) => {}
        Err(error) => note(format_args!("warning: the search index is not updated: {error}")),
    }
}

/// Runs a command that removes or rewrites rows. Even if it fails after its commit, the old rows' words leave the index.
pub(super) fn purging_index<T>(config: &Config, command: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = command();
    let Ok(lake) = Lake::open(&config.lake) else { return outcome };
    let pruned = updater(&lake, config).prune();
    let outcome = outcome?;
    pruned.map_err(|error| {
        failure(
            format!("the search index may still have the words of removed rows: {error}"),
            "delete the lake's folder .search",
        )
    })?;
    update_index(&lake, config, &|| false);
    Ok(outcome)
}

/// Runs a daemon's `load`, and keeps the index current meanwhile.
pub(super) fn while_indexing<T>(lake: &Lake, config: &Config, load: impl FnOnce() -> T) -> T {
    let has_ended = AtomicBool::new(false);
    let should_stop = &|| has_ended.load(Ordering::Relaxed);
    thread::scope(|scope| {
        let follower = scope.spawn(|| follow(updater(lake, config), should_stop));
        let _stops_follower = scopeguard::guard((), |()| {
            has_ended.store(true, Ordering::Relaxed);
            follower.thread().unpark();
        });
        load()
    })
}

fn follow(mut updater: Updater, should_stop: &(dyn Fn() -> bool + Sync)) {
    // On Linux this lowers the priority of the calling thread and those that it starts, and elsewhere of all.
    if cfg!(target_os = "linux") {
        let _ = rustix::process::nice(19);
    }
    while !should_stop() {
        thread::park_timeout(match updater.update(Control { should_stop, progress: &|_, _| {} }) {
            Ok(()) | Err(Error::Cancelled) => POLL_INTERVAL,
            Err(error) => {
                tracing::warn!(%error, "the search index is not updated");
                PAUSE_AFTER_FAILURE
            }
        });
    }
}
