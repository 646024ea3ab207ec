//! `pagelake watch`: loads what a watched source queues, until it is stopped.
//!
//! The calling thread runs rounds (`run_loop`). The source's watcher has a thread of its own, and others do
//! `background` work. A reload of the settings ends all of them and starts new ones; the ledger and the `metrics` stay.

mod background;
mod control;
mod http;
mod metrics;
mod run_loop;

use std::sync::Arc;

use pagelake_source::Watch;
use pagelake_store::Result;

use crate::Ingester;
use crate::load::{LoadContext, Reread, with_rounds};
pub use control::{Daemon, DaemonState};
pub use http::serve_http;
use run_loop::RunLoop;

impl Daemon {
    /// Runs until stopped. While the lake cannot be written it pauses, and while it is damaged it loads what it can.
    /// It fails if the lake is gone, or a newer pagelake has upgraded it.
    pub fn run(&self, source: Arc<dyn Watch>) -> Result<()> {
        let mut next = Some((self.ingester().settings.clone(), source));
        while let Some((settings, source)) = next {
            run_until_reload(&self.ingester().with_settings(settings), &source, self)?;
            next = self.take_reload();
        }
        Ok(())
    }
}

fn run_until_reload(ingester: &Ingester, source: &Arc<dyn Watch>, daemon: &Daemon) -> Result<()> {
    // Rejected inputs get one more try, since the limits may have been raised.
    ingester.ledger_mut().inputs.retry_rejected();
    let context = LoadContext::new(ingester, daemon, Reread::Nothing);
    scopeguard::defer!(ingester.save_skipped());
    std::thread::scope(|scope| {
        // The scope waits for the watcher, so that must be stopped even after an error or a panic.
        scopeguard::defer!(source.stop());
        scope.spawn(|| source.run(&context.for_sources(), &daemon.metrics().watcher));
        daemon.set_source(Arc::clone(source));
        let _background = background::start(scope, context.for_sources(), &**source, daemon);
        with_rounds(&context, |rounds| RunLoop::new(source.queue(), daemon).run(rounds))
    })
}
