//! One round: a list of files, read by workers on all cores and committed by the calling thread.
//! No file is in a round twice, and rounds do not overlap, so two reads of one file never race.

mod allowance;
mod batch;
mod budget;
mod carried;
mod committer;
mod context;
mod growth;
mod loader;
mod opened;
#[cfg(target_os = "linux")]
mod read_ahead;
mod reading;
mod settle;
mod shared;
mod streamer;
mod streams;
mod worker;

use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Instant;

use pagelake_store::Result;

use crate::Summary;
use crate::panics::unpoisoned;
use carried::Carried;
use committer::Committer;
pub(crate) use context::{Context, Reread};
use shared::{Notes, Round};
pub(crate) use shared::{Turn, Unread};
use streams::Streams;
use worker::Worker;

/// A second worker takes files only if there are this many for it: each makes its own segments.
const FILES_PER_WORKER: usize = 32;

pub(crate) struct Report {
    pub(crate) summary: Summary,
    /// How many of the files, the first, were taken up.
    pub(crate) taken: usize,
    /// The files that are to be looked at again.
    pub(crate) unread: Vec<(PathBuf, Unread)>,
}

/// Runs one round after another, and keeps what goes on between them.
pub(crate) struct Rounds<'a> {
    context: &'a Context<'a>,
    streams: &'a Streams,
    carried: Carried,
}

/// Gives `work` the means to run rounds. What they have not committed when it returns is dropped.
pub(crate) fn with_rounds<T>(context: &Context<'_>, work: impl FnOnce(&mut Rounds<'_>) -> T) -> T {
    let streams = &Streams::new(context.ingester.settings.workers());
    thread::scope(|scope| {
        let mut rounds = Rounds { context, streams, carried: Carried::default() };
        for _ in 0..streams.threads() {
            scope.spawn(move || streamer::run(context, streams));
        }
        work(&mut rounds)
    })
}

impl Drop for Rounds<'_> {
    fn drop(&mut self) {
        self.streams.close();
    }
}

impl Rounds<'_> {
    /// When a round must run even if no file arrives.
    pub(crate) fn due(&self) -> Option<Instant> {
        if self.streams.is_busy() { Some(Instant::now()) } else { self.carried.rewrites.due(false) }
    }

    /// Whether a file with this name, or with this identity, has been begun and not yet committed.
    pub(crate) fn has_file(&self, source: &str, identity: Option<i64>) -> bool {
        self.carried.waiting_files.blocks(source, identity)
    }

    /// Without a `turn`, the round commits all that has been begun. If it fails, all that is dropped,
    /// and those files must be read again.
    pub(crate) fn run(&mut self, files: &[PathBuf], turn: Option<Turn<'_>>) -> Result<Report> {
        self.load(files, turn).inspect_err(|_| {
            self.streams.cancel();
            self.carried = Carried::default();
        })
    }

    fn load(&mut self, files: &[PathBuf], turn: Option<Turn<'_>>) -> Result<Report> {
        let Self { context, streams, ref mut carried } = *self;
        context.ingester.begin()?;
        let workers = context.ingester.settings.workers();
        let round = Round {
            context,
            streams,
            files,
            turn,
            started: Instant::now(),
            next_file: 0.into(),
            has_streamed_news: false.into(),
            has_pipe: false.into(),
            claimed: &carried.claimed,
            waiting_files: &carried.waiting_files,
            has_failed: false.into(),
            notes: Mutex::default(),
        };
        let readers = files.len().div_ceil(FILES_PER_WORKER);
        let starters: Vec<_> = (0..workers).map(|index| (index < readers).then(|| streams.starter())).collect();
        // A sealed batch is on disk but for a few bytes a page, so this bounds memory all the same.
        let (sealed, batches) = mpsc::sync_channel(4 * workers);
        let summary = thread::scope(|scope| {
            let round = &round;
            #[cfg(target_os = "linux")]
            let _reading_ahead = read_ahead::start(scope, round);
            let spawn = |starter| {
                let sealed = sealed.clone();
                scope.spawn(move || {
                    let mut worker = Worker::new(round, sealed);
                    round.checked(|| worker.run(starter))
                })
            };
            let workers: Vec<_> = starters.into_iter().map(spawn).collect();
            drop(sealed);
            let summary = round.checked(|| Committer::new(round, &mut carried.rewrites).run(batches));
            let worked = workers
                .into_iter()
                .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            worked.collect::<Vec<_>>().into_iter().collect::<Result<()>>().and(summary)
        })?;
        let taken = round.taken();
        let Notes { unread, started, ended } = unpoisoned(round.notes.into_inner());
        carried.note_waiting_files(started, &ended);
        Ok(Report { summary, taken, unread })
    }
}
