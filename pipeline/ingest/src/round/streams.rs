//! The queue between the threads that unpack large files and pipes, and the workers that load what is in them.
//!
//! Such an input is a *stream*. It is unpacked on a thread of its own, which outlives rounds. So a
//! round can end, and take up new files, in the middle of it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use pagelake_parse::{Envelope, Fault};

use super::opened::{Ended, Failure, Opened};
use super::reading::Reading;
use crate::panics::unpoisoned;

/// A stream waits while the chunks that are queued or being loaded have this many bytes.
const QUEUED_BYTES: usize = 4 << 20;

/// An input that is to be unpacked.
pub(super) struct Job {
    pub(super) path: PathBuf,
    /// A pipe can be opened only once. A file is opened when its turn comes.
    pub(super) pipe: Option<Opened>,
    pub(super) is_news: bool,
}

/// An entry of a stream, with its member name.
pub(super) enum Item {
    Dump { name: String, bytes: Vec<u8>, envelope: Envelope, lines_above: usize },
    Skipped,
    FormReply,
    Fault(String, Fault),
}

/// What a worker takes at once.
pub(super) enum Chunk {
    Members(Arc<Reading>, Vec<Item>),
    End { path: PathBuf, is_news: bool, result: Result<Box<Unpacked>, Failure> },
}

/// A stream that has been read to its end.
pub(super) struct Unpacked {
    pub(super) opened: Opened,
    pub(super) ended: Ended,
    /// If it is a single dump, that. It must be in the batch that records its file.
    pub(super) dump: Option<Item>,
}

/// What a worker finds in the queue.
pub(super) enum Taken<'a> {
    /// The room that the chunk takes is free again once the second is dropped.
    Chunk(Chunk, Room<'a>),
    NothingYet,
    NothingMore,
}

pub(super) struct Room<'a>(&'a Streams, usize);

/// A job that is being unpacked, until this is dropped.
pub(super) struct Running<'a> {
    streams: &'a Streams,
    urgency: Urgency,
    generation: u64,
}

/// The least is the most urgent: news, and then what is small.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Urgency {
    is_backlog: bool,
    size: u64,
}

impl Urgency {
    /// Whether such a job should not wait for one that runs.
    fn overtakes(self, running: Self) -> bool {
        self.size < running.size / 2 || (running.is_backlog && !self.is_backlog)
    }
}

/// Held by a worker for as long as it may start jobs, and dropped even by a panic.
pub(super) struct Starter<'a>(&'a Streams);

pub(super) struct Streams {
    /// How many jobs of like sizes run at once.
    most_running: usize,
    state: Mutex<State>,
    has_jobs: Condvar,
    has_chunks: Condvar,
    has_room: Condvar,
}

#[derive(Default)]
struct State {
    /// By their place in line.
    waiting: BTreeMap<u64, (Job, Urgency)>,
    by_urgency: BTreeSet<(Urgency, u64)>,
    next_place: u64,
    running: Vec<Urgency>,
    starters: usize,
    chunks: VecDeque<(Chunk, usize)>,
    bytes: usize,
    /// A job from before the last cancellation has a lower one.
    generation: u64,
    is_closed: bool,
}

impl State {
    /// The place of the job to start: the most urgent, if it overtakes all that run, or else the oldest.
    fn next_to_start(&self, most_running: usize) -> Option<u64> {
        let urgent = self.by_urgency.first().filter(|(job, _)| self.running.iter().all(|&it| job.overtakes(it)));
        let oldest = || self.waiting.keys().next().filter(|_| self.running.len() < most_running);
        urgent.map(|(_, place)| place).or_else(oldest).copied()
    }

    fn is_busy(&self) -> bool {
        !(self.waiting.is_empty() && self.running.is_empty() && self.chunks.is_empty())
    }
}

impl Streams {
    pub(super) fn new(workers: usize) -> Self {
        let (state, has_jobs, has_chunks, has_room) = Default::default();
        // Each job may hold a page of the largest size, so their number must not grow with the threads for ever.
        Self { most_running: workers.clamp(2, 8), state, has_jobs, has_chunks, has_room }
    }

    /// How many threads should ask for jobs. Two are for those that overtake all that run.
    pub(super) fn threads(&self) -> usize {
        self.most_running + 2
    }

    fn state(&self) -> MutexGuard<'_, State> {
        unpoisoned(self.state.lock())
    }

    /// Whether any stream has not been loaded to its end.
    pub(super) fn is_busy(&self) -> bool {
        self.state().is_busy()
    }

    pub(super) fn starter(&self) -> Starter<'_> {
        self.state().starters += 1;
        Starter(self)
    }

    /// Waits for a job that may start. `None` once closed.
    pub(super) fn next_job(&self) -> Option<(Job, Running<'_>)> {
        let must_wait = |state: &mut State| !state.is_closed && state.next_to_start(self.most_running).is_none();
        let mut state = unpoisoned(self.has_jobs.wait_while(self.state(), must_wait));
        let place = state.next_to_start(self.most_running)?;
        let (job, urgency) = state.waiting.remove(&place)?;
        state.by_urgency.remove(&(urgency, place));
        state.running.push(urgency);
        Some((job, Running { streams: self, urgency, generation: state.generation }))
    }

    /// Waits for a chunk, but no longer than `patience`.
    pub(super) fn take(&self, patience: Duration) -> Taken<'_> {
        let may_come = |state: &State| state.is_busy() || state.starters > 0;
        let is_to_come = |state: &mut State| state.chunks.is_empty() && may_come(state) && !patience.is_zero();
        let (mut state, _) = unpoisoned(self.has_chunks.wait_timeout_while(self.state(), patience, is_to_come));
        match state.chunks.pop_front() {
            Some((chunk, bytes)) => Taken::Chunk(chunk, Room(self, bytes)),
            None if may_come(&state) => Taken::NothingYet,
            None => Taken::NothingMore,
        }
    }

    /// Drops every job and chunk.
    pub(super) fn cancel(&self) {
        let mut state = self.state();
        state.generation += 1;
        state.waiting.clear();
        state.by_urgency.clear();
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

impl Starter<'_> {
    /// `size` is the number of bytes to read, if that is known.
    pub(super) fn start(&self, job: Job, size: Option<u64>) {
        let urgency = Urgency { is_backlog: !job.is_news, size: size.unwrap_or(u64::MAX) };
        let mut state = self.0.state();
        let place = state.next_place;
        state.next_place += 1;
        state.waiting.insert(place, (job, urgency));
        state.by_urgency.insert((urgency, place));
        self.0.has_jobs.notify_one();
    }
}

impl Running<'_> {
    pub(super) fn is_cancelled(&self) -> bool {
        self.streams.state().generation != self.generation
    }

    /// Waits for room, and queues a chunk. False if the job has been cancelled.
    pub(super) fn send(&self, chunk: Chunk, bytes: usize) -> bool {
        let is_full = |state: &mut State| state.bytes >= QUEUED_BYTES && state.generation == self.generation;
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

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let mut state = self.streams.state();
        if let Some(at) = state.running.iter().position(|&urgency| urgency == self.urgency) {
            state.running.swap_remove(at);
        }
        self.streams.has_jobs.notify_all();
        self.streams.has_chunks.notify_all();
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.0.state().bytes -= self.1;
        self.0.has_room.notify_all();
    }
}

impl Drop for Starter<'_> {
    fn drop(&mut self) {
        self.0.state().starters -= 1;
        self.0.has_chunks.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn news_and_small_jobs_overtake_and_the_others_keep_their_order() {
        let streams = Streams::new(2);
        let add = |name: &str, size, is_news| {
            streams.starter().start(Job { path: name.into(), pipe: None, is_news }, Some(size));
        };
        let next = || {
            streams.state().next_to_start(streams.most_running)?;
            streams.next_job().map(|(job, running)| (job.path.display().to_string(), running))
        };
        for (name, size) in [("large", 900), ("a", 20), ("b", 20)] {
            add(name, size, false);
        }
        let (first, second) = (next().unwrap(), next().unwrap());
        assert_eq!((&*first.0, &*second.0), ("a", "large"));
        assert!(next().is_none());
        add("news", 30, true);
        let third = next().unwrap();
        assert_eq!(third.0, "news");
        add("like news", 30, true);
        assert!(next().is_none());
        add("small news", 5, true);
        assert_eq!(next().unwrap().0, "small news");
    }
}
