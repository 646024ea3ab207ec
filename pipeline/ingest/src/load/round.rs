//! The state that the threads of one round share, and when a daemon's round ends.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use pagelake_parse::PageId;
use pagelake_source::{Input, InputQueue};
use pagelake_store::Result;

use super::carry_over::UncommittedInputs;
use super::context::LoadContext;
use super::request_window::RequestWindow;
use super::stream_queue::StreamQueue;
use crate::panics::unpoisoned;

/// A daemon's round ends after this long if it has recent inputs or any are queued, so that they are committed soon.
const TIME_SLICE: Duration = Duration::from_millis(100);
/// The time slice while the round has not yet started on all of its own recent inputs.
const TIME_SLICE_FOR_RECENT: Duration = Duration::from_millis(250);
/// Any round of a daemon ends after this long, since a page can be withdrawn only at the end of a round.
const LONGEST_TIME_SLICE: Duration = Duration::from_secs(5);
/// A round starts on at least this many of its recent inputs, so that those which arrive together commit together.
const FEWEST_RECENT: usize = 64;

/// What a daemon's round needs to know to end early in favour of recent inputs.
#[derive(Clone, Copy)]
pub(crate) struct Schedule<'a> {
    /// How many inputs at the front of the round's list are recent.
    pub(crate) recent: usize,
    /// The inputs that wait for the next round.
    pub(crate) queue: &'a InputQueue,
    /// Whether more inputs were ready than the round was given.
    pub(crate) is_backlog: bool,
}

/// Why a daemon must look at an input again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Retry {
    /// Opening or reading it failed.
    Unreadable,
    /// An earlier read of it is not committed yet. If that was under another name, this has their common identity.
    AfterCommit(Option<i64>),
    /// Its checkpoint asks for a recheck after this long, or its content has not yet come.
    Recheck(Duration),
}

/// What the workers report at the end of a round, by the names of inputs.
#[derive(Default)]
pub(super) struct RoundEvents {
    pub(super) retries: Vec<(Arc<str>, Retry)>,
    /// Each with its identity.
    pub(super) started_streams: Vec<(Arc<str>, Option<i64>)>,
    pub(super) ended_streams: Vec<Arc<str>>,
}

pub(super) struct Round<'a> {
    pub(super) context: &'a LoadContext<'a>,
    pub(super) streams: &'a StreamQueue,
    pub(super) inputs: &'a [Arc<dyn Input>],
    /// `None` if this is the only round.
    pub(super) schedule: Option<Schedule<'a>>,
    pub(super) started: Instant,
    /// The index of the next input for a worker to take.
    pub(super) next_input: AtomicUsize,
    pub(super) requests: Mutex<RequestWindow>,
    pub(super) has_finished_recent_stream: AtomicBool,
    /// Set once a live stream is opened. The round may then go on for weeks.
    pub(super) has_live_stream: AtomicBool,
    pub(super) claimed: &'a Mutex<HashSet<PageId>>,
    pub(super) uncommitted: &'a UncommittedInputs,
    pub(super) has_failed: AtomicBool,
    pub(super) events: Mutex<RoundEvents>,
}

impl Round<'_> {
    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::SeqCst)
    }

    pub(super) fn events(&self) -> MutexGuard<'_, RoundEvents> {
        unpoisoned(self.events.lock())
    }

    /// How many inputs the workers have taken.
    pub(super) fn taken(&self) -> usize {
        self.next_input.load(Ordering::Relaxed).min(self.inputs.len())
    }

    /// Whether anything is left to read.
    pub(super) fn has_more(&self) -> bool {
        self.taken() < self.inputs.len() || self.streams.is_busy()
    }

    pub(super) fn is_recent(&self, index: usize) -> bool {
        self.schedule.is_some_and(|schedule| index < schedule.recent)
    }

    /// The schedule, unless no round will follow this one.
    pub(super) fn schedule_unless_last(&self) -> Option<Schedule<'_>> {
        self.schedule.filter(|_| !self.context.observer.should_stop())
    }

    /// Whether to commit what has been read, and leave the rest to the next round.
    pub(super) fn is_out_of_time(&self) -> bool {
        let Some(Schedule { recent, queue, .. }) = self.schedule_unless_last() else { return false };
        let (elapsed, taken) = (self.started.elapsed(), self.taken());
        let has_recent = || recent > 0 || self.has_finished_recent_stream.load(Ordering::Relaxed) || queue.has_recent();
        let time_slice = if taken < recent { TIME_SLICE_FOR_RECENT } else { TIME_SLICE };
        taken >= recent.clamp(1, FEWEST_RECENT).min(self.inputs.len())
            && (elapsed > LONGEST_TIME_SLICE || (elapsed > time_slice && has_recent()))
    }

    /// Runs `work`, and marks the round as failed if that returns an error or panics. Nothing is committed after that.
    ///
    /// The caller must hold its references to in-flight inputs outside `work`. They are then dropped only after the
    /// mark is set, so the committer cannot take its own reference for the last one and store a checkpoint whose pages
    /// were lost.
    pub(super) fn fail_on_error<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let on_failure = scopeguard::guard((), |()| self.has_failed.store(true, Ordering::SeqCst));
        work().inspect(|_| scopeguard::ScopeGuard::into_inner(on_failure))
    }
}
