//! The daemon: one round after another on the files that arrive.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use pagelake_source::{Arrival, Inbox, Selection, WatchSettings, source_name};
use pagelake_store::{Error, Lake, Result};

use crate::report::describe;
use crate::round::{self, Carried, Ending, Report, Reread, Unread};
use crate::{Ingester, Monitor, upkeep};

/// A round takes at most this many files, so that a backlog does not hold up news for long.
const ROUND_FILES: usize = 16_384;
/// Rounds start at least this far apart. Each makes a version, and a trickle would make hundreds.
const ROUND_INTERVAL: Duration = Duration::from_millis(100);
const FIRST_RETRY: Duration = Duration::from_millis(200);
/// The longest pause after the lake could not be written.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// An unreadable file is tried this often at growing intervals, and after that by each scan.
const RETRIES: u32 = 7;

/// Watches folders and loads what arrives.
pub struct Daemon {
    ingester: Arc<Ingester>,
    selection: Arc<Selection>,
    inbox: Inbox,
    monitor: Monitor,
    carried: Carried,
    /// The files whose pages are in `carried`.
    uncommitted: Vec<Arrival>,
    /// The files that arrived again meanwhile, and are read once those pages are committed.
    postponed: HashMap<PathBuf, Arrival>,
    /// The files that could not be read, and how often in a row.
    unreadable: HashMap<PathBuf, u32>,
    /// How many rounds in a row have failed.
    failures: u32,
}

impl Daemon {
    /// Starts to watch the selection's folders.
    pub fn start(ingester: Ingester, selection: Selection, settings: WatchSettings) -> Result<Self> {
        let (lake, ingester) = (Lake::open(ingester.root())?, Arc::new(ingester));
        // What was rejected before this start gets one more try: the limits may have been raised.
        ingester.ledger_mut().retry_rejected();
        let known = Arc::downgrade(&ingester);
        let is_known = move |path: &std::path::Path, stamp: &pagelake_source::Stamp| {
            known.upgrade().is_none_or(|known| {
                known.ledger().file(&source_name(path)).is_some_and(|file| file.fingerprint == stamp.fingerprint)
            })
        };
        let selection = Arc::new(selection);
        let inbox = Inbox::watch(Arc::clone(&selection), lake.root().to_owned(), settings, is_known)
            .map_err(|source| Error::Io { action: "start watching for", path: lake.root().to_owned(), source })?;
        let monitor = Monitor { lake, inbox: inbox.handle(), metrics: Arc::default(), is_stopping: Arc::default() };
        let (carried, uncommitted, postponed) = Default::default();
        Ok(Self {
            ingester,
            selection,
            inbox,
            monitor,
            carried,
            uncommitted,
            postponed,
            unreadable: HashMap::new(),
            failures: 0,
        })
    }

    /// A handle for other threads.
    pub fn monitor(&self) -> Monitor {
        self.monitor.clone()
    }

    /// Runs until stopped. A lake that cannot be written pauses it; one that is gone, damaged or
    /// of a newer format ends it.
    pub fn run(mut self) -> Result<()> {
        let (ingester, monitor) = (Arc::clone(&self.ingester), self.monitor());
        std::thread::scope(|scope| {
            let (_running, ended) = std::sync::mpsc::channel::<()>();
            scope.spawn(move || upkeep::run(&ingester, &monitor, &ended));
            let mut not_before = Instant::now();
            while let Some(arrivals) = self.inbox.next(ROUND_FILES, not_before, self.carried.due()) {
                not_before = Instant::now() + ROUND_INTERVAL;
                if let Some(pause) = self.load(arrivals)? {
                    not_before = Instant::now() + pause;
                }
            }
            if self.carried.due().is_some() {
                self.load(Vec::new())?;
            }
            Ok(())
        })
    }

    /// Runs one round. Returns how long to pause if it failed.
    fn load(&mut self, arrivals: Vec<Arrival>) -> Result<Option<Duration>> {
        let metrics = Arc::clone(&self.monitor.metrics);
        let files: Vec<PathBuf> = arrivals.iter().map(|arrival| arrival.path.clone()).collect();
        let ending = if files.len() == ROUND_FILES { Ending::Backlog } else { Ending::Idle };
        metrics.files_in_hand.fetch_add(files.len(), Ordering::Relaxed);
        let pause = match round::run(
            &self.ingester,
            &files,
            &self.selection,
            Reread::Nothing,
            ending,
            &mut self.carried,
            &self.monitor,
        ) {
            Ok(report) => {
                if metrics.set_pause(None) {
                    tracing::info!("the lake can be written again; resumed");
                }
                self.failures = 0;
                self.follow_up(arrivals, report);
                None
            }
            Err(error @ Error::Io { .. }) => {
                let cause = describe(&error);
                if !metrics.set_pause(Some(cause.clone())) {
                    tracing::error!(
                        cause,
                        "paused; nothing is lost, and loading resumes by itself once the lake can be written"
                    );
                }
                let earlier = self.uncommitted.drain(..).chain(self.postponed.drain().map(|(_, arrival)| arrival));
                self.inbox.retry(earlier.chain(arrivals), Duration::ZERO);
                self.failures += 1;
                Some(backoff(self.failures).min(LONGEST_PAUSE))
            }
            Err(error) => return Err(error),
        };
        metrics.files_in_hand.store(self.uncommitted.len() + self.postponed.len(), Ordering::Relaxed);
        Ok(pause)
    }

    /// Sorts a round's files into those that are done, those that wait for a commit, and those to try again.
    fn follow_up(&mut self, arrivals: Vec<Arrival>, report: Report) {
        let unread: HashMap<usize, Unread> = report.unread.into_iter().collect();
        let mut done = if report.has_committed_carried { std::mem::take(&mut self.uncommitted) } else { Vec::new() };
        for (index, arrival) in arrivals.into_iter().enumerate() {
            let tries = self.unreadable.remove(&arrival.path).unwrap_or(0) + 1;
            match unread.get(&index) {
                Some(Unread::Unreadable) => {
                    self.unreadable.insert(arrival.path.clone(), tries);
                    self.inbox.retry((tries <= RETRIES).then_some(arrival), backoff(tries));
                }
                Some(Unread::Waiting) => _ = self.postponed.insert(arrival.path.clone(), arrival),
                None if self.carried.has_file(&source_name(&arrival.path)) => self.uncommitted.push(arrival),
                None => done.push(arrival),
            }
        }
        self.monitor.metrics.arrived(done.iter().map(|arrival| arrival.noticed.elapsed()));
        if report.has_committed_carried {
            self.inbox.retry(self.postponed.drain().map(|(_, arrival)| arrival), Duration::ZERO);
        }
    }
}

fn backoff(tries: u32) -> Duration {
    FIRST_RETRY * (1 << tries.saturating_sub(1).min(RETRIES))
}
