//! The daemon's main loop: one round after another on the inputs that arrive, with retries for those that fail.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use pagelake_source::{Arrival, InputQueue};
use pagelake_store::{Error, Result};

use super::control::Daemon;
use crate::load::{Retry, RoundReport, Rounds, Schedule};
use crate::report::describe;

/// How many inputs a round is given. After a round that ran out of time it is fewer, since the rest must be put back.
const ROUND_INPUTS: std::ops::RangeInclusive<usize> = 1024..=16_384;
/// Rounds start at least this far apart. Each makes a version, and a trickle of inputs would make hundreds a second.
const ROUND_INTERVAL: Duration = Duration::from_millis(100);
/// Where exponential backoff starts.
const FIRST_RETRY: Duration = Duration::from_millis(200);
/// The longest backoff after the lake could not be written.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// An unreadable input is retried this many times with backoff, and after that by each scan.
const RETRIES: u32 = 7;
/// When a round fails on a damaged part of the lake, the retries of its inputs are spread over this time. They then
/// land in different rounds, and those that do not need the damaged part succeed. The time doubles with each failure,
/// because a failed round also cancels the streams, which must get enough time to finish.
const DAMAGE_RETRY: Duration = Duration::from_secs(5);
const MOST_DOUBLINGS: u32 = 10;

/// All maps are by the input's name.
pub(super) struct RunLoop<'a> {
    queue: &'a InputQueue,
    daemon: &'a Daemon,
    /// How many inputs to give the next round.
    round_size: usize,
    /// The inputs that rounds have opened and not committed.
    uncommitted: HashMap<Arc<str>, Arrival>,
    /// The inputs that arrived again while uncommitted, as in [`Retry::AfterCommit`].
    postponed: HashMap<Arc<str>, (Arrival, Option<i64>)>,
    /// The inputs to queue again at a given time: for a recheck, or after a round failed on damage.
    timers: HashMap<Arc<str>, (Arrival, Instant)>,
    failures: FailureCounts,
    epoch: u64,
}

#[derive(Default)]
struct FailureCounts {
    /// How often each input was in a round that failed on damage. A repair starts a new epoch, which resets this.
    damage: HashMap<Arc<str>, u32>,
    /// How often in a row each input could not be read.
    read: HashMap<Arc<str>, u32>,
    /// How many rounds in a row have failed because the lake could not be written.
    write: u32,
}

fn name_of(arrival: &Arrival) -> Arc<str> {
    arrival.input.name().into()
}

impl<'a> RunLoop<'a> {
    pub(super) fn new(queue: &'a InputQueue, daemon: &'a Daemon) -> Self {
        let (uncommitted, postponed, timers, failures, epoch) = Default::default();
        Self { queue, daemon, round_size: *ROUND_INPUTS.end(), uncommitted, postponed, timers, failures, epoch }
    }

    /// Runs until the queue is closed, and then commits what has been read.
    pub(super) fn run(mut self, rounds: &mut Rounds<'_>) -> Result<()> {
        let mut not_before = Instant::now();
        loop {
            let due = self.timers.extract_if(|_, &mut (_, due)| due <= Instant::now());
            self.queue.retry(due.map(|(_, (arrival, _))| arrival), Duration::ZERO);
            let deadline = self.timers.values().map(|&(_, due)| due).chain(rounds.due()).min();
            let Some(arrivals) = self.queue.take(self.round_size, not_before, deadline) else { break };
            not_before = Instant::now() + ROUND_INTERVAL;
            if let Some(pause) = self.run_round(rounds, arrivals)? {
                not_before = Instant::now() + pause;
            }
        }
        if rounds.due().is_some() {
            self.run_round(rounds, Vec::new())?;
        }
        Ok(())
    }

    /// Whether an input waits for its retry after damage. It does so even if a scan finds it sooner.
    fn is_backing_off(&self, name: &str) -> bool {
        self.failures.damage.contains_key(name) && self.timers.contains_key(name)
    }

    /// Returns how long to pause if the round failed.
    fn run_round(&mut self, rounds: &mut Rounds<'_>, mut arrivals: Vec<Arrival>) -> Result<Option<Duration>> {
        let (metrics, queue) = (self.daemon.metrics(), self.queue);
        if std::mem::replace(&mut self.epoch, self.daemon.ingester().epoch()) != self.epoch {
            let backing_off = self.failures.damage.drain().filter_map(|(name, _)| self.timers.remove(&name));
            queue.retry(backing_off.map(|(arrival, _)| arrival), Duration::ZERO);
        }
        arrivals.retain(|arrival| !self.is_backing_off(arrival.input.name()));
        let recent = arrivals.iter().take_while(|arrival| arrival.is_recent).count();
        let inputs: Vec<_> = arrivals.iter().map(|arrival| Arc::clone(&arrival.input)).collect();
        let schedule = Schedule { recent, queue, is_backlog: inputs.len() == self.round_size };
        metrics.inputs_in_progress.fetch_add(inputs.len(), Ordering::Relaxed);
        let pause = match rounds.run(&inputs, Some(schedule)) {
            Ok(report) => {
                if metrics.set_pause(None) {
                    tracing::info!("the lake can be written again; resumed");
                }
                self.failures.write = 0;
                self.follow_up(rounds, arrivals, report);
                None
            }
            Err(error @ (Error::Io { .. } | Error::Damaged { .. })) => self.retry_all(arrivals, &error),
            Err(error) => return Err(error),
        };
        let backing_off = self.failures.damage.keys().filter(|name| self.is_backing_off(name)).count();
        metrics
            .inputs_in_progress
            .store(self.uncommitted.len() + self.postponed.len() + backing_off, Ordering::Relaxed);
        Ok(pause)
    }

    /// After a failed round, which has dropped all uncommitted work. Returns how long to pause.
    fn retry_all(&mut self, mut arrivals: Vec<Arrival>, error: &Error) -> Option<Duration> {
        arrivals.extend(self.uncommitted.drain().map(|(_, arrival)| arrival));
        arrivals.extend(self.postponed.drain().map(|(_, (arrival, _))| arrival));
        let cause = describe(error);
        let was_paused = self.daemon.metrics().set_pause(Some(cause.clone()));
        if let Error::Damaged { .. } = error {
            if !was_paused {
                tracing::error!(cause, "some files cannot load until the lake is repaired; they are tried again");
            }
            let step = DAMAGE_RETRY / arrivals.len().max(1) as u32;
            for (arrival, rank) in arrivals.into_iter().zip(1..) {
                let failures = self.failures.damage.entry(name_of(&arrival)).or_default();
                let due = Instant::now() + step * rank * (1 << MOST_DOUBLINGS.min(*failures));
                *failures += 1;
                self.timers.insert(name_of(&arrival), (arrival, due));
            }
            return None;
        }
        if !was_paused {
            tracing::error!(
                cause,
                "paused; nothing is lost, and loading resumes by itself once the lake can be written"
            );
        }
        self.queue.retry(arrivals, Duration::ZERO);
        self.failures.write += 1;
        Some(backoff(self.failures.write).min(LONGEST_PAUSE))
    }

    /// After a successful round: puts back the inputs that it did not reach, schedules its retries, and lets go of the
    /// inputs that are now committed.
    fn follow_up(&mut self, rounds: &Rounds<'_>, mut arrivals: Vec<Arrival>, report: RoundReport) {
        let wanted = if report.taken < arrivals.len() { 2 * report.taken } else { 2 * self.round_size };
        self.round_size = wanted.clamp(*ROUND_INPUTS.start(), *ROUND_INPUTS.end());
        self.queue.put_back(arrivals.split_off(report.taken));

        let (postponed, retries): (HashMap<_, _>, HashMap<_, _>) =
            report.retries.into_iter().partition(|(_, retry)| matches!(retry, Retry::AfterCommit(_)));
        for arrival in arrivals {
            match postponed.get(arrival.input.name()) {
                Some(&Retry::AfterCommit(identity)) => {
                    _ = self.postponed.insert(name_of(&arrival), (arrival, identity))
                }
                _ => _ = self.uncommitted.insert(name_of(&arrival), arrival),
            }
        }
        for (name, &retry) in &retries {
            match (retry, self.uncommitted.get(name).cloned()) {
                (Retry::Unreadable, Some(arrival)) => {
                    let failures = self.failures.read.entry(Arc::clone(name)).or_default();
                    *failures += 1;
                    self.queue.retry((*failures <= RETRIES).then_some(arrival), backoff(*failures));
                }
                (Retry::Recheck(wait), Some(arrival)) => {
                    self.timers.insert(Arc::clone(name), (arrival, Instant::now() + wait));
                }
                _ => {}
            }
        }
        for (name, arrival) in self.uncommitted.extract_if(|name, _| !rounds.is_uncommitted(name, None)) {
            if retries.get(&name) != Some(&Retry::Unreadable) {
                self.failures.read.remove(&name);
                self.failures.damage.remove(&name);
                self.daemon.metrics().arrival_delay.observe(arrival.noticed.elapsed().as_secs_f64());
            }
        }
        let unblocked = self.postponed.extract_if(|name, (_, identity)| !rounds.is_uncommitted(name, *identity));
        self.queue.retry(unblocked.map(|(_, (arrival, _))| arrival), Duration::ZERO);
    }
}

fn backoff(failures: u32) -> Duration {
    FIRST_RETRY * (1 << failures.saturating_sub(1).min(RETRIES))
}
