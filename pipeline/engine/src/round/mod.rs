//! One round: a list of files, read by workers on all cores and committed by the calling thread.
//! No file is in a round twice, and rounds do not overlap, so two reads of one file never race.

mod batch;
mod budget;
mod carried;
mod committer;
mod growth;
mod loader;
mod members;
#[cfg(target_os = "linux")]
mod read_ahead;
mod reading;
mod settle;
mod shared;
mod worker;

use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::thread;

use pagelake_source::Selection;
use pagelake_store::Result;

use crate::panics::unpoisoned;
use crate::{Ingester, Observer, Summary};
pub(crate) use carried::Carried;
use committer::Committer;
pub(crate) use committer::Ending;
use members::Members;
use shared::Round;
pub(crate) use shared::{Reread, Unread};
use worker::Worker;

/// A second worker takes files only if there are this many for it: each makes its own segments.
const FILES_PER_WORKER: usize = 32;

pub(crate) struct Report {
    pub(crate) summary: Summary,
    /// The files that are to be tried again, by their indexes.
    pub(crate) unread: Vec<(usize, Unread)>,
    /// Whether all that earlier rounds left in [`Carried`] has been committed.
    pub(crate) has_committed_carried: bool,
}

/// If the round fails, whatever `carried` held is dropped, and its files must be read again.
pub(crate) fn run(
    ingester: &Ingester,
    files: &[PathBuf],
    selection: &Selection,
    reread: Reread,
    ending: Ending,
    carried: &mut Carried,
    observer: &dyn Observer,
) -> Result<Report> {
    let report = load(ingester, files, selection, reread, ending, carried, observer);
    match report {
        Ok(_) => carried.note_waiting_files(),
        Err(_) => *carried = Carried::default(),
    }
    report
}

fn load(
    ingester: &Ingester,
    files: &[PathBuf],
    selection: &Selection,
    reread: Reread,
    ending: Ending,
    carried: &mut Carried,
    observer: &dyn Observer,
) -> Result<Report> {
    ingester.begin()?;
    let workers = ingester.settings.workers();
    let readers = files.len().div_ceil(FILES_PER_WORKER).min(workers);
    let round = Round {
        ingester,
        observer,
        reread,
        files,
        selection,
        next_file: 0.into(),
        members: Members::new(readers),
        claimed: &carried.claimed,
        waiting_files: &carried.waiting_files,
        has_failed: false.into(),
        unread: Mutex::default(),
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
        let summary = round.checked(Committer::new(round, &mut carried.rewrites).run(batches, ending));
        let worked =
            workers.into_iter().map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        worked.collect::<Vec<_>>().into_iter().collect::<Result<()>>().and(summary)
    })?;
    let unread = unpoisoned(round.unread.into_inner());
    Ok(Report { summary, unread, has_committed_carried: !carried.rewrites.has_any_from_earlier_rounds() })
}
