//! `pagelake watch`: loads what a watched source queues, until it is stopped.
//!
//! The calling thread runs rounds (`run_loop`). The source's watcher has a thread of its own, and others do
//! `background` work. A reload of the settings ends all of them and starts new ones; the ledger and the `metrics` stay.

mod background;
mod handle;
mod http;
mod metrics;
mod run_loop;

use std::sync::Arc;

use pagelake_source::Watch;
use pagelake_store::{Result, Writer};

use crate::load::{LoadContext, Reread, with_rounds};
use crate::{IngestSettings, Ingester};
pub use handle::{DaemonHandle, DaemonState};
pub use http::serve_http;
use run_loop::RunLoop;

/// Follows a source, and loads what arrives.
pub struct Daemon(DaemonHandle);

impl Daemon {
    /// Takes the lake's ingest lock, and upgrades the lake.
    pub fn new(writer: Writer, settings: IngestSettings) -> Result<Self> {
        let lake = writer.lake().clone();
        Ok(Self(DaemonHandle::new(Ingester::new(writer, settings, "watch")?, lake)))
    }

    /// A handle for other threads.
    pub fn handle(&self) -> DaemonHandle {
        self.0.clone()
    }

    /// Runs until stopped. While the lake cannot be written it pauses, and while it is damaged it loads what it can.
    /// It fails if the lake is gone, or a newer pagelake has upgraded it.
    pub fn run(self, source: Arc<dyn Watch>) -> Result<()> {
        let mut next = Some((self.0.ingester().settings.clone(), source));
        while let Some((settings, source)) = next {
            run_until_reload(&self.0.ingester().with_settings(settings), &source, &self.0)?;
            next = self.0.take_reload();
        }
        Ok(())
    }
}

fn run_until_reload(ingester: &Ingester, source: &Arc<dyn Watch>, handle: &DaemonHandle) -> Result<()> {
    /// Ends the watcher's thread even on an error or a panic, since the scope waits for it.
    struct StopOnDrop<'a>(&'a dyn Watch);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.stop();
        }
    }
    // Rejected inputs get one more try, since the limits may have been raised.
    ingester.ledger_mut().inputs.retry_rejected();
    let context = LoadContext::new(ingester, handle, Reread::Nothing);
    std::thread::scope(|scope| {
        let _watching = StopOnDrop(&**source);
        scope.spawn(|| source.run(&context.for_sources(), &handle.metrics().watcher));
        handle.set_source(Arc::clone(source));
        let _background = background::start(scope, context.for_sources(), &**source, handle);
        with_rounds(&context, |rounds| RunLoop::new(source.queue(), handle).run(rounds))
    })
}
