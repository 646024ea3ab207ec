//! The queue between a source that is watched and the daemon.
//!
//! It debounces: an input that is being written waits until it has stopped changing. And it is ordered by the time of
//! the last change, newest first, so that a backlog does not delay an input that has just arrived.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use crate::Input;

/// Inputs that arrive together should commit together. So they are handed out once none has become ready for this long,
const QUIET: Duration = Duration::from_millis(10);
/// or once the first has waited this long.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// An input that is being appended to is read at most this often, since each read makes a version.
const APPEND_INTERVAL: Duration = Duration::from_millis(250);
/// An input is *recent* for this long after it became ready, and at least until the daemon next takes from the queue.
const RECENT: Duration = Duration::from_secs(2);
/// An input that never stops changing becomes ready after this many settle times.
pub(crate) const MOST_SETTLE_TIMES: u32 = 10;

/// An input that is ready to be read.
#[derive(Clone)]
pub struct Arrival {
    /// The input.
    pub input: Arc<dyn Input>,
    /// When it was first queued.
    pub noticed: Instant,
    /// Whether it has only just changed, so that someone may be waiting for its rows.
    pub is_recent: bool,
    changed_at: SystemTime,
}

/// The inputs that a [`Watch`](crate::Watch) has noticed and the daemon has not yet taken. Each name is in it once.
pub struct InputQueue {
    state: Mutex<QueueState>,
    changed: Condvar,
}

struct QueueState {
    /// How long an input must stay unchanged before it is ready, unless its writer is known to be done.
    settle: Duration,
    inputs: HashMap<Arc<str>, Queued>,
    /// The ready inputs, by the time of their last change.
    ready: BTreeSet<(SystemTime, Arc<str>)>,
    /// When the first and the last of those became ready.
    ready_span: Option<(Instant, Instant)>,
    /// The other inputs, by when they are due.
    waiting: BTreeSet<(Instant, Arc<str>)>,
    last_take: SystemTime,
    is_closed: bool,
}

#[derive(Clone)]
struct Queued {
    input: Arc<dyn Input>,
    noticed: Instant,
    changed_at: SystemTime,
    /// `None` once it is ready.
    due: Option<Instant>,
    /// Set if a scan found the input. No event will report its next change, so this is compared when it is due.
    fingerprint: Option<i64>,
}

impl Queued {
    fn new(input: Arc<dyn Input>, delay: Option<Duration>) -> Self {
        let noticed = Instant::now();
        let due = delay.map(|delay| noticed + delay);
        Self { input, noticed, changed_at: SystemTime::now(), due, fingerprint: None }
    }
}

impl InputQueue {
    /// An empty queue, in which an input that is being written waits until it has been unchanged for `settle`.
    pub fn new(settle: Duration) -> Self {
        let (inputs, ready, ready_span, waiting, is_closed) = Default::default();
        let state = QueueState { settle, inputs, ready, ready_span, waiting, last_take: SystemTime::now(), is_closed };
        Self { state: state.into(), changed: Condvar::new() }
    }

    fn state(&self) -> MutexGuard<'_, QueueState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, change: impl FnOnce(&mut QueueState)) {
        change(&mut self.state());
        self.changed.notify_all();
    }

    /// Queues an input whose writer is done. It is ready at once.
    pub fn push_finished(&self, input: Arc<dyn Input>) {
        self.update(|state| state.schedule(Queued::new(input, None)));
    }

    /// Queues an input that is being written, or restarts its wait.
    pub(crate) fn push_changed(&self, input: Arc<dyn Input>) {
        self.update(|state| state.schedule(Queued::new(input, Some(state.settle))));
    }

    /// Queues an input to which records are being appended. Further appends do not restart its wait.
    pub(crate) fn push_appended(&self, input: Arc<dyn Input>) {
        self.update(|state| {
            let earlier = state.inputs.get(input.name()).and_then(|queued| queued.due);
            let queued = Queued::new(input, Some(APPEND_INTERVAL));
            state.schedule(Queued { due: earlier.into_iter().chain(queued.due).min(), ..queued });
        });
    }

    /// Queues an input that a scan found changed, unless it is queued already. Pass no `fingerprint` for an input that
    /// appears whole, such as an object in a bucket: it is ready at once. With one, the input waits until
    /// [`Input::fingerprint`] has been the same for the settle time.
    pub fn push_found(&self, input: Arc<dyn Input>, changed_at: SystemTime, fingerprint: Option<i64>) {
        self.update(|state| {
            let delay = state.settle.saturating_sub(changed_at.elapsed().unwrap_or_default());
            let queued = Queued::new(input, fingerprint.and(Some(delay)).filter(|delay| !delay.is_zero()));
            // A time in the future would keep the input ahead of all others.
            state.insert_if_absent(Queued { changed_at: changed_at.min(queued.changed_at), fingerprint, ..queued });
        });
    }

    /// Returns inputs that were taken but not read to their old places in the order.
    pub fn put_back(&self, arrivals: impl IntoIterator<Item = Arrival>) {
        let queued =
            |it: Arrival| Queued { noticed: it.noticed, changed_at: it.changed_at, ..Queued::new(it.input, None) };
        self.update(|state| arrivals.into_iter().for_each(|arrival| state.insert_if_absent(queued(arrival))));
    }

    /// Queues inputs again, to be ready after a delay.
    pub fn retry(&self, arrivals: impl IntoIterator<Item = Arrival>, delay: Duration) {
        let queued = |it: Arrival| Queued { noticed: it.noticed, ..Queued::new(it.input, Some(delay)) };
        self.update(|state| arrivals.into_iter().for_each(|arrival| state.insert_if_absent(queued(arrival))));
    }

    /// Waits for ready inputs, and takes up to `most`, newest first. It does not return before `not_before`. At
    /// `deadline` it returns even if none is ready. `None` once the queue is closed.
    pub fn take(&self, most: usize, not_before: Instant, deadline: Option<Instant>) -> Option<Vec<Arrival>> {
        let mut state = self.state();
        while !state.is_closed {
            let now = Instant::now();
            state.promote_due(now);
            let gathered = state.ready_span.map(|(first, last)| (last + QUIET).min(first + LONGEST_WAIT));
            let due = gathered.into_iter().chain(deadline).min().map(|due| due.max(not_before));
            if due.is_some_and(|due| due <= now) {
                return Some(state.take(most));
            }
            let wake = due.into_iter().chain(state.waiting.first().map(|&(due, _)| due)).min();
            let wait = wake.map_or(Duration::MAX, |wake| wake.saturating_duration_since(now));
            state = self.changed.wait_timeout(state, wait).unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }

    /// Whether a [recent](Arrival::is_recent) input is ready.
    pub fn has_recent(&self) -> bool {
        let mut state = self.state();
        state.promote_due(Instant::now());
        state.ready.last().is_some_and(|&(changed_at, _)| state.is_recent(changed_at))
    }

    /// The number of inputs in the queue.
    pub fn backlog(&self) -> usize {
        self.state().inputs.len()
    }

    /// Makes [`take`](Self::take) return `None`.
    pub fn close(&self) {
        self.update(|state| state.is_closed = true);
    }
}

impl QueueState {
    fn insert_if_absent(&mut self, queued: Queued) {
        if !self.inputs.contains_key(queued.input.name()) {
            self.insert(queued);
        }
    }

    fn insert(&mut self, queued: Queued) {
        let (name, now): (Arc<str>, _) = (queued.input.name().into(), Instant::now());
        if let Some(due) = queued.due {
            self.waiting.insert((due, Arc::clone(&name)));
        } else {
            self.ready.insert((queued.changed_at, Arc::clone(&name)));
            self.ready_span = Some((self.ready_span.map_or(now, |(first, _)| first), now));
        }
        self.inputs.insert(name, queued);
    }

    /// Inserts an input, or replaces its wait. One that is ready stays as it is.
    fn schedule(&mut self, mut queued: Queued) {
        if let Some((name, old)) = self.inputs.get_key_value(queued.input.name()) {
            let Some(due) = old.due else { return };
            self.waiting.remove(&(due, Arc::clone(name)));
            queued.noticed = old.noticed;
        }
        let is_overdue = queued.noticed.elapsed() >= APPEND_INTERVAL.max(self.settle * MOST_SETTLE_TIMES);
        self.insert(Queued { due: queued.due.filter(|_| !is_overdue), ..queued });
    }

    /// Makes each input that is due ready, or makes it wait again if it has changed meanwhile.
    fn promote_due(&mut self, now: Instant) {
        while let Some((_, name)) = self.waiting.first().filter(|(due, _)| *due <= now) {
            let queued = self.inputs[name].clone();
            let fingerprint = queued.fingerprint.and_then(|_| queued.input.fingerprint());
            self.schedule(if fingerprint.is_some() && fingerprint != queued.fingerprint {
                Queued { fingerprint, ..Queued::new(queued.input, Some(self.settle.max(QUIET))) }
            } else {
                Queued { due: None, ..queued }
            });
        }
    }

    fn is_recent(&self, changed_at: SystemTime) -> bool {
        let ready_by = changed_at + self.settle.max(APPEND_INTERVAL);
        ready_by > self.last_take || ready_by + RECENT > SystemTime::now()
    }

    fn take(&mut self, most: usize) -> Vec<Arrival> {
        let mut arrivals = Vec::new();
        while arrivals.len() < most
            && let Some((changed_at, name)) = self.ready.pop_last()
            && let Some(Queued { input, noticed, .. }) = self.inputs.remove(&name)
        {
            arrivals.push(Arrival { input, noticed, is_recent: self.is_recent(changed_at), changed_at });
        }
        if self.ready.is_empty() {
            self.ready_span = None;
        }
        self.last_take = SystemTime::now();
        arrivals
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{OpenInput, OpenOptions};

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
    fn an_input_stays_recent_while_a_slow_round_keeps_it_waiting() {
        let (queue, ago) =
            (InputQueue::new(Duration::ZERO), |seconds| SystemTime::now() - Duration::from_secs(seconds));
        let is_recent = |changed, last_take| {
            queue.state().last_take = ago(last_take);
            queue.state().is_recent(ago(changed))
        };
        assert!(is_recent(30, 60) && is_recent(0, 0));
        assert!(!is_recent(60, 30));
    }

    #[test]
    fn inputs_that_had_to_wait_do_not_go_ahead_of_one_that_came_meanwhile() {
        let hour = Duration::from_secs(3600);
        let queue = InputQueue::new(hour);
        queue.push_found(Arc::new(Named("scanned")), SystemTime::now(), Some(1));
        std::thread::sleep(Duration::from_millis(1));
        queue.push_changed(Arc::new(Named("written")));
        std::thread::sleep(Duration::from_millis(1));
        queue.push_finished(Arc::new(Named("new")));
        queue.state().promote_due(Instant::now() + hour);
        let taken = queue.state().take(3);
        assert!(taken.iter().all(|arrival| arrival.is_recent));
        assert_eq!(taken.iter().map(|arrival| arrival.input.name()).collect::<Vec<_>>(), ["new", "written", "scanned"]);
    }
}
