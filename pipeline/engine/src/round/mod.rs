//! One round: a list of files, read by workers on all cores and committed by the calling thread.
//! No file is in a round twice, and rounds do not overlap, so two reads of one file never race.

mod batch;
mod committer;
mod growth;
mod members;
#[cfg(target_os = "linux")]
mod read_ahead;
mod reading;
mod worker;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;

use pagelake_store::Result;

use crate::{Ingester, Observer, Summary, unpoisoned};
use committer::Committer;
use members::Members;
use worker::Worker;

/// A second worker takes files only if there are this many for it: each makes its own segments.
const FILES_PER_WORKER: usize = 32;

/// Which of the files that have not changed are read all the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reread {
    Nothing,
    /// The limits or the program may have changed since.
    Rejected,
    /// And their pages replace the ones that the lake has.
    Everything,
}

pub(crate) struct Report {
    pub(crate) summary: Summary,
    /// The indexes of the files that the system would not give, and may later.
    pub(crate) unreadable: Vec<usize>,
}

struct Round<'a> {
    ingester: &'a Ingester,
    observer: &'a dyn Observer,
    reread: Reread,
    files: &'a [PathBuf],
    next_file: AtomicUsize,
    members: Members,
    has_failed: AtomicBool,
    unreadable: Mutex<Vec<usize>>,
}

impl Round<'_> {
    fn is_over(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed) || self.observer.should_stop()
    }

    /// Stops the other threads if one has failed.
    fn checked<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|_| self.has_failed.store(true, Ordering::SeqCst))
    }
}

pub(crate) fn run(ingester: &Ingester, files: &[PathBuf], reread: Reread, observer: &dyn Observer) -> Result<Report> {
    if let Some(writer) = ingester.writer() {
        ingester.begin(writer)?;
    }
    let workers = ingester.settings.workers();
    let readers = files.len().div_ceil(FILES_PER_WORKER).min(workers);
    let round = Round {
        ingester,
        observer,
        reread,
        files,
        next_file: AtomicUsize::new(0),
        members: Members::new(readers),
        has_failed: AtomicBool::new(false),
        unreadable: Mutex::default(),
    };
    // A sealed batch is on disk but for a few bytes a page, so this bounds memory all the same.
    let (sealed, batches) = mpsc::sync_channel(4 * workers);
    let summary = thread::scope(|scope| {
        let round = &round;
        #[cfg(target_os = "linux")]
        let _reading_ahead = read_ahead::start(scope, round);
        let spawn = |index| {
            let sealed = sealed.clone();
            scope.spawn(move || {
                let mut worker = Worker::new(round, sealed);
                // The failure must be known before the worker's shares of files are dropped.
                round.checked(worker.run(index < readers))
            })
        };
        let workers: Vec<_> = (0..workers).map(spawn).collect();
        drop(sealed);
        let summary = round.checked(Committer::new(round).run(batches));
        let worked =
            workers.into_iter().map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        worked.collect::<Vec<_>>().into_iter().collect::<Result<()>>().and(summary)
    })?;
    Ok(Report { summary, unreadable: unpoisoned(round.unreadable.into_inner()) })
}
