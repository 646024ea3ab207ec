//! When an ingester packs the lake's full segments: beside a load and after it, or in the daemon's background.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pagelake_store::{Compaction, Result, Writer};

use crate::report::describe;
use crate::{Ingester, Observer};

/// How often to look for segments to pack.
const INTERVAL: Duration = Duration::from_secs(3);
/// A daemon packs at most this fast. That bounds the disk space of the replaced files, which stay for the grace period.
const DAEMON_BYTES_PER_SECOND: f64 = 20e6;

/// Makes the next packs that are due in a daemon's lake, and returns how long to pause.
pub(crate) fn pack_in_background(writer: &Writer) -> Result<Duration> {
    let bytes = writer.pack(Compaction::WhenDue)?;
    Ok(INTERVAL.max(Duration::from_secs_f64(bytes as f64 / DAEMON_BYTES_PER_SECOND)))
}

impl Ingester {
    /// Runs `load`, and packs on another thread meanwhile, so that neither its commits nor the space of replaced files
    /// grow with the load. What is due after a successful load is packed before this returns.
    pub(crate) fn while_packing<T>(&self, observer: &dyn Observer, load: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(writer) = self.writer() else { return load() };
        let (loaded, outcome) = mpsc::channel::<()>();
        let pack = move || -> Result<()> {
            loop {
                let is_last = match outcome.recv_timeout(INTERVAL) {
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                    received => received.is_ok(),
                };
                while !observer.should_stop() && writer.pack(Compaction::WhenDue)? > 0 {
                    writer.expire(self.settings.grace)?;
                }
                if is_last {
                    return Ok(());
                }
            }
        };
        thread::scope(|scope| {
            // The pages are in the lake whether or not they are packed.
            let warn = |error| tracing::warn!(cause = describe(&error), "the lake's files could not be packed");
            scope.spawn(move || pack().unwrap_or_else(warn));
            load().inspect(move |_| _ = loaded.send(()))
        })
    }
}
