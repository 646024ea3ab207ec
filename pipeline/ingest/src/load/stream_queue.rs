//! The queues between the workers and the streamer threads: jobs go one way, and chunks of records come back.
//!
//! A *stream* is a large or live input. Its streamer outlives rounds, so a round can end in the middle of a stream, and
//! the next round can load recent inputs first.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use pagelake_source::{Checkpoint, Input, Record};

use super::in_flight::InFlight;
use super::read::{InputRead, ReadError};
use crate::fetches::RecordPlace;
use crate::panics::unpoisoned;

/// Backpressure: streamers wait while the chunks that are queued or being loaded have this many bytes.
const QUEUED_BYTES: usize = 4 << 20;

/// An input for a streamer to read.
pub(super) struct StreamJob {
    pub(super) input: Arc<dyn Input>,
    /// A live stream can be opened only once, so it stays open. Any other input is opened again when its job starts.
    pub(super) live: Option<InputRead>,
    pub(super) is_recent: bool,
}

/// What a worker takes at once.
pub(super) enum StreamChunk {
    Records(Arc<InFlight>, Vec<(RecordPlace, Record<'static>)>),
    End { name: Arc<str>, is_recent: bool, result: Result<Box<StreamEnd>, ReadError> },
}

/// A stream that has been read to its end.
pub(super) struct StreamEnd {
    pub(super) read: InputRead,
    pub(super) checkpoint: Checkpoint,
    /// The page, if the input is one dump. It comes with the end, to be in the same batch as the checkpoint.
    pub(super) only_dump: Option<(RecordPlace, Record<'static>)>,
}

/// What a worker finds in the queue.
pub(super) enum Taken<'a> {
    Chunk(StreamChunk, Reservation<'a>),
    NothingYet,
    NothingMore,
}

/// A chunk's bytes count towards [`QUEUED_BYTES`] until this is dropped.
pub(super) struct Reservation<'a>(&'a StreamQueue, usize);

/// A job counts as running until this is dropped.
pub(super) struct RunningJob<'a> {
    streams: &'a StreamQueue,
    priority: Priority,
    generation: u64,
}

/// Lower is more urgent: recent inputs first, and then small ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    is_backlog: bool,
    size: u64,
}

impl Priority {
    /// Whether such a job is so much more urgent than a running one that it should not wait for a free slot.
    fn overtakes(self, running: Self) -> bool {
        self.size < running.size / 2 || (running.is_backlog && !self.is_backlog)
    }
}

/// Held by a worker for as long as it may submit jobs. Until all are dropped, idle workers wait for more chunks.
pub(super) struct Submitter<'a>(&'a StreamQueue);

pub(super) struct StreamQueue {
    /// How many jobs run at once, besides those that overtake them.
    most_running: usize,
    state: Mutex<Queues>,
    has_jobs: Condvar,
    has_chunks: Condvar,
    has_room: Condvar,
}

#[derive(Default)]
struct Queues {
    /// The jobs that have not started, numbered in the order of submission.
    waiting: BTreeMap<u64, (StreamJob, Priority)>,
    by_priority: BTreeSet<(Priority, u64)>,
    next_number: u64,
    running: Vec<Priority>,
    submitters: usize,
    chunks: VecDeque<(StreamChunk, usize)>,
    bytes: usize,
    /// Counts cancellations. A running job from an earlier generation is cancelled.
    generation: u64,
    is_closed: bool,
}

impl Queues {
    /// The number of the job to start: the most urgent, if it overtakes all that run, or else the oldest.
    fn next_to_start(&self, most_running: usize) -> Option<u64> {
        let urgent = self.by_priority.first().filter(|(job, _)| self.running.iter().all(|&it| job.overtakes(it)));
        let oldest = || self.waiting.keys().next().filter(|_| self.running.len() < most_running);
        urgent.map(|(_, number)| number).or_else(oldest).copied()
    }

    fn is_busy(&self) -> bool {
        !(self.waiting.is_empty() && self.running.is_empty() && self.chunks.is_empty())
    }
}

impl StreamQueue {
    pub(super) fn new(workers: usize) -> Self {
        let (state, has_jobs, has_chunks, has_room) = Default::default();
        // Each job may hold a page of the largest size, so their number is capped to bound memory.
        Self { most_running: workers.clamp(2, 8), state, has_jobs, has_chunks, has_room }
    }

    /// How many streamer threads to start. Two are spare, for jobs that overtake all running ones.
    pub(super) fn threads(&self) -> usize {
        self.most_running + 2
    }

    fn state(&self) -> MutexGuard<'_, Queues> {
        unpoisoned(self.state.lock())
    }

    /// Whether any stream has not been loaded to its end.
    pub(super) fn is_busy(&self) -> bool {
        self.state().is_busy()
    }

    pub(super) fn submitter(&self) -> Submitter<'_> {
        self.state().submitters += 1;
        Submitter(self)
    }

    /// Waits for a job that may start. `None` once closed.
    pub(super) fn next_job(&self) -> Option<(StreamJob, RunningJob<'_>)> {
        let must_wait = |state: &mut Queues| !state.is_closed && state.next_to_start(self.most_running).is_none();
        let mut state = unpoisoned(self.has_jobs.wait_while(self.state(), must_wait));
        let number = state.next_to_start(self.most_running)?;
        let (job, priority) = state.waiting.remove(&number)?;
        state.by_priority.remove(&(priority, number));
        state.running.push(priority);
        Some((job, RunningJob { streams: self, priority, generation: state.generation }))
    }

    /// Waits for a chunk, but no longer than `timeout`.
    pub(super) fn take(&self, timeout: Duration) -> Taken<'_> {
        let may_come = |state: &Queues| state.is_busy() || state.submitters > 0;
        let is_to_come = |state: &mut Queues| state.chunks.is_empty() && may_come(state) && !timeout.is_zero();
        let (mut state, _) = unpoisoned(self.has_chunks.wait_timeout_while(self.state(), timeout, is_to_come));
        match state.chunks.pop_front() {
            Some((chunk, bytes)) => Taken::Chunk(chunk, Reservation(self, bytes)),
            None if may_come(&state) => Taken::NothingYet,
            None => Taken::NothingMore,
        }
    }

    /// Drops every job and chunk.
    pub(super) fn cancel(&self) {
        let mut state = self.state();
        state.generation += 1;
        state.waiting.clear();
        state.by_priority.clear();
        state.bytes -= std::mem::take(&mut state.chunks).iter().map(|(_, bytes)| bytes).sum::<usize>();
        self.has_room.notify_all();
    }

    /// As [`cancel`](Self::cancel), and ends the threads.
    pub(super) fn close(&self) {
        self.cancel();
        self.state().is_closed = true;
        self.has_jobs.notify_all();
    }
}

impl Submitter<'_> {
    /// `size` is the number of bytes to read, if that is known.
    pub(super) fn submit(&self, job: StreamJob, size: Option<u64>) {
        let priority = Priority { is_backlog: !job.is_recent, size: size.unwrap_or(u64::MAX) };
        let mut state = self.0.state();
        let number = state.next_number;
        state.next_number += 1;
        state.waiting.insert(number, (job, priority));
        state.by_priority.insert((priority, number));
        self.0.has_jobs.notify_one();
    }
}

impl RunningJob<'_> {
    pub(super) fn is_cancelled(&self) -> bool {
        self.streams.state().generation != self.generation
    }

    /// Waits for room, and queues a chunk. False if the job has been cancelled.
    pub(super) fn send(&self, chunk: StreamChunk, bytes: usize) -> bool {
        let is_full = |state: &mut Queues| state.bytes >= QUEUED_BYTES && state.generation == self.generation;
        let mut state = unpoisoned(self.streams.has_room.wait_while(self.streams.state(), is_full));
        let is_wanted = state.generation == self.generation;
        if is_wanted {
            state.bytes += bytes;
            state.chunks.push_back((chunk, bytes));
            self.streams.has_chunks.notify_one();
        }
        is_wanted
    }
}

impl Drop for RunningJob<'_> {
    fn drop(&mut self) {
        let mut state = self.streams.state();
        if let Some(at) = state.running.iter().position(|&priority| priority == self.priority) {
            state.running.swap_remove(at);
        }
        self.streams.has_jobs.notify_all();
        self.streams.has_chunks.notify_all();
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.state().bytes -= self.1;
        self.0.has_room.notify_all();
    }
}

impl Drop for Submitter<'_> {
    fn drop(&mut self) {
        self.0.state().submitters -= 1;
        self.0.has_chunks.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use pagelake_source::{OpenInput, OpenOptions};

    use super::*;

    struct Named(&'static str);

    impl Input for Named {
        fn name(&self) -> &str {
            self.0
        }

        fn open(&self, _: &OpenOptions<'_>) -> std::io::Result<OpenInput> {
            Err(std::io::ErrorKind::NotFound.into())
        }
    }

    #[test]
    fn recent_and_small_jobs_overtake_and_the_others_keep_their_order() {
        let streams = StreamQueue::new(2);
        let add = |name, size, is_recent| {
            streams.submitter().submit(StreamJob { input: Arc::new(Named(name)), live: None, is_recent }, Some(size));
        };
        let next = || {
            streams.state().next_to_start(streams.most_running)?;
            streams.next_job().map(|(job, running)| (job.input.name().to_owned(), running))
        };
        for (name, size) in [("large", 900), ("a", 20), ("b", 20)] {
            add(name, size, false);
        }
        let (first, second) = (next().unwrap(), next().unwrap());
        assert_eq!((&*first.0, &*second.0), ("a", "large"));
        assert!(next().is_none());
        add("recent", 30, true);
        let third = next().unwrap();
        assert_eq!(third.0, "recent");
        add("like recent", 30, true);
        assert!(next().is_none());
        add("small recent", 5, true);
        assert_eq!(next().unwrap().0, "small recent");
    }
}
