//! Shares the members of a container with workers that have no file of their own.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};

use pagelake_parse::Envelope;

use super::reading::Reading;
use crate::panics::unpoisoned;

/// Past this, the worker that unpacks does the parsing itself, so it never waits.
const QUEUED_BYTES: usize = 4 << 20;

pub(super) struct Member {
    pub(super) file: Arc<Reading>,
    pub(super) name: String,
    pub(super) bytes: Vec<u8>,
    pub(super) envelope: Envelope,
    pub(super) lines_above: usize,
}

pub(super) struct Members {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Member>,
    bytes: usize,
    /// The workers that may still offer members.
    readers: usize,
    has_taker: bool,
}

/// Held by a worker for as long as it reads files, and dropped even by a panic.
pub(super) struct Reader<'a>(&'a Members);

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        unpoisoned(self.0.state.lock()).readers -= 1;
        self.0.changed.notify_all();
    }
}

impl Members {
    /// Each of the `readers` must call [`reader`](Self::reader) once.
    pub(super) fn new(readers: usize) -> Self {
        Self { state: Mutex::new(State { readers, ..State::default() }), changed: Condvar::new() }
    }

    pub(super) fn reader(&self) -> Reader<'_> {
        Reader(self)
    }

    pub(super) fn has_room(&self) -> bool {
        let state = unpoisoned(self.state.lock());
        state.has_taker && state.bytes < QUEUED_BYTES
    }

    pub(super) fn offer(&self, member: Member) {
        let mut state = unpoisoned(self.state.lock());
        state.bytes += member.bytes.len() + size_of::<Member>();
        state.queue.push_back(member);
        self.changed.notify_one();
    }

    /// Waits for a member. `None` once there will be no more.
    pub(super) fn take(&self) -> Option<Member> {
        let mut state = unpoisoned(self.state.lock());
        state.has_taker = true;
        let mut state = unpoisoned(self.changed.wait_while(state, |state| state.queue.is_empty() && state.readers > 0));
        let member = state.queue.pop_front()?;
        state.bytes -= member.bytes.len() + size_of::<Member>();
        Some(member)
    }
}
