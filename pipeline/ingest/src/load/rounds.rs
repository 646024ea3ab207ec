//! Starts and joins the threads of each round.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Instant;

use pagelake_source::Input;
use pagelake_store::Result;

use super::carry_over::CarryOver;
use super::committer::Committer;
use super::context::LoadContext;
use super::round::{Retry, Round, RoundEvents, Schedule};
use super::stream_queue::StreamQueue;
use super::worker::Worker;
use super::{prefetch, streamer};
use crate::Summary;
use crate::panics::unpoisoned;

/// One worker takes inputs for every this many. Each writes its own segments, and a small round should make few.
const INPUTS_PER_WORKER: usize = 32;

pub(crate) struct RoundReport {
    pub(crate) summary: Summary,
    /// The round started on this many inputs, from the front of its list.
    pub(crate) taken: usize,
    /// The inputs that must be looked at again, by name.
    pub(crate) retries: Vec<(Arc<str>, Retry)>,
}

/// Runs one round after another, and keeps the work that continues between them.
pub(crate) struct Rounds<'a> {
    context: &'a LoadContext<'a>,
    streams: &'a StreamQueue,
    carry_over: CarryOver,
}

/// Starts the streamer threads, and lets `work` run rounds. Whatever is uncommitted when it returns is dropped.
pub(crate) fn with_rounds<T>(context: &LoadContext<'_>, work: impl FnOnce(&mut Rounds<'_>) -> T) -> T {
    let streams = &StreamQueue::new(context.ingester.settings.workers());
    thread::scope(|scope| {
        scopeguard::defer!(streams.close());
        for _ in 0..streams.threads() {
            scope.spawn(move || streamer::run(context, streams));
        }
        work(&mut Rounds { context, streams, carry_over: CarryOver::default() })
    })
}

impl Rounds<'_> {
    /// When the next round must run even if no input arrives, because work was carried over.
    pub(crate) fn due(&self) -> Option<Instant> {
        if self.streams.is_busy() { Some(Instant::now()) } else { self.carry_over.rewrites.due(false) }
    }

    /// Whether an input with this name or identity has been opened and not yet committed.
    pub(crate) fn is_uncommitted(&self, name: &str, identity: Option<i64>) -> bool {
        self.carry_over.uncommitted.contains(name, identity)
    }

    /// Runs one round. Without a `schedule` it reads all inputs and commits everything. If it fails, all uncommitted
    /// work is dropped, that of earlier rounds too, and those inputs must be read again.
    pub(crate) fn run(&mut self, inputs: &[Arc<dyn Input>], schedule: Option<Schedule<'_>>) -> Result<RoundReport> {
        self.try_run(inputs, schedule).inspect_err(|_| {
            self.streams.cancel();
            self.carry_over = CarryOver::default();
        })
    }

    fn try_run(&mut self, inputs: &[Arc<dyn Input>], schedule: Option<Schedule<'_>>) -> Result<RoundReport> {
        let Self { context, streams, ref mut carry_over } = *self;
        // Catch up with other processes, so that the workers deduplicate against the current version.
        context.ingester.begin()?;
        let round = Round {
            context,
            streams,
            inputs,
            schedule,
            started: Instant::now(),
            next_input: 0.into(),
            requests: Mutex::default(),
            has_finished_recent_stream: false.into(),
            has_live_stream: false.into(),
            claimed: &carry_over.claimed,
            uncommitted: &carry_over.uncommitted,
            has_failed: false.into(),
            events: Mutex::default(),
        };
        // The other workers only load the records of streams.
        let (workers, taking_inputs) = (context.ingester.settings.workers(), inputs.len().div_ceil(INPUTS_PER_WORKER));
        let submitters: Vec<_> =
            (0..workers).map(|index| (index < taking_inputs).then(|| streams.submitter())).collect();
        // A sealed batch is on disk but for its fetches, which take at most 8 MB.
        let (sealed, batches) = mpsc::sync_channel(4 * workers);
        let summary = thread::scope(|scope| {
            let round = &round;
            let _prefetching = prefetch::start(scope, round);
            let spawn = |submitter| {
                let sealed = sealed.clone();
                scope.spawn(move || {
                    let mut worker = Worker::new(round, sealed);
                    round.fail_on_error(|| worker.run(submitter))
                })
            };
            let workers: Vec<_> = submitters.into_iter().map(spawn).collect();
            drop(sealed);
            let summary = round.fail_on_error(|| Committer::new(round, &mut carry_over.rewrites).run(batches));
            let joined =
                workers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.collect::<Vec<_>>().into_iter().collect::<Result<()>>().and(summary)
        })?;
        // A panic in a worker's sink is caught as if it were the reader's, but the round has dropped its batches.
        assert!(!round.has_failed(), "a worker panicked");
        let taken = round.taken();
        let RoundEvents { retries, started_streams, ended_streams } = unpoisoned(round.events.into_inner());
        carry_over.update_uncommitted(started_streams, &ended_streams);
        Ok(RoundReport { summary, taken, retries })
    }
}
