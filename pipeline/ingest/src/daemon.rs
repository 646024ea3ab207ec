//! The daemon: one session for each set of settings that it is given.

use std::sync::Arc;

use pagelake_source::{Inbox, Selection, WatchSettings};
use pagelake_store::{Error, Lake, Result};

use crate::memory::LedgerMemory;
use crate::round::{Context, Reread, with_rounds};
use crate::session::Session;
use crate::{Assignment, Ingester, Monitor, upkeep};

/// Watches folders and loads what arrives.
pub struct Daemon {
    monitor: Monitor,
    first: Assignment,
}

impl Daemon {
    /// A daemon for the selection's folders.
    pub fn new(ingester: Ingester, selection: Selection, watching: WatchSettings) -> Result<Self> {
        let lake = ingester.writer().map_or_else(|| Lake::open(ingester.root()), |writer| Ok(writer.lake().clone()))?;
        let first = Assignment { settings: ingester.settings.clone(), selection, watching };
        Ok(Self { monitor: Monitor::new(ingester, lake), first })
    }

    /// A handle for other threads.
    pub fn monitor(&self) -> Monitor {
        self.monitor.clone()
    }

    /// Runs until stopped. A lake that cannot be written, or is damaged, pauses it as far as need be.
    /// One that is gone or of a newer format ends it.
    pub fn run(self) -> Result<()> {
        let mut next = Some(self.first);
        while let Some(assignment) = next {
            run_session(assignment, &self.monitor)?;
            next = self.monitor.take_next();
        }
        Ok(())
    }
}

fn run_session(Assignment { settings, selection, watching }: Assignment, monitor: &Monitor) -> Result<()> {
    let (ingester, selection) = (Arc::new(monitor.ingester().with_settings(settings)), Arc::new(selection));
    // What was rejected before gets one more try: the limits may have been raised.
    ingester.ledger_mut().look_again(|file| !file.rejected.is_empty());
    let memory = LedgerMemory { ingester: Arc::clone(&ingester), selection: Arc::clone(&selection) };
    let root = ingester.root();
    let inbox = Inbox::watch(Arc::clone(&selection), root.to_owned(), watching, memory, monitor.counters())
        .map_err(|source| Error::Io { action: "start watching for", path: root.to_owned(), source })?;
    monitor.begin_session(inbox.handle(), selection.folders());
    let context = Context::new(&ingester, &selection, monitor, Reread::Nothing, Some(watching.longest_settle()));
    std::thread::scope(|scope| {
        let _upkeep = upkeep::start(scope, &ingester, &selection, monitor);
        with_rounds(&context, |rounds| Session::new(&inbox, monitor).run(rounds))
    })
}
