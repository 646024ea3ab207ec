//! Has sources fetch a backlog's inputs while the workers are busy with earlier ones.
//!
//! A worker that waits for each small input in turn leaves both its core and the disk half idle. Dumps that are not in
//! the page cache then take 17% longer.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::Scope;
use std::time::Duration;

use pagelake_source::Input;

use super::context::Reread;
use super::round::Round;

/// One input in this many is asked whether it wants a prefetch, and the others are assumed to be alike. A backlog that
/// is cached then costs next to nothing.
const RUN: usize = 32;
/// How many inputs to stay ahead of the workers.
const LEAD: usize = 1024;
const PAUSE: Duration = Duration::from_millis(10);

/// Prefetches until what this returns is dropped.
pub(super) fn start<'s>(scope: &'s Scope<'s, '_>, round: &'s Round<'_>) -> Sender<()> {
    let (running, ended) = mpsc::channel();
    if round.inputs.len() > RUN {
        scope.spawn(move || run(round, &ended));
    }
    running
}

fn run(round: &Round<'_>, ended: &Receiver<()>) {
    // An input that the ledger knows has seldom changed, and is then not read at all.
    let is_to_be_read = |input: &&Arc<dyn Input>| {
        round.context.reread == Reread::Everything || round.context.ingester.ledger().inputs.get(input.name()).is_none()
    };
    for (inputs, first) in round.inputs.chunks(RUN).zip((0..).step_by(RUN)) {
        while first > round.taken() + LEAD {
            if ended.recv_timeout(PAUSE) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
        let is_ahead = first + inputs.len() > round.taken();
        // Only four of the inputs are looked up in the ledger. If those are loaded, the others are assumed to be.
        let sample = || inputs.iter().rev().step_by(RUN / 4).find(is_to_be_read);
        if is_ahead && sample().is_some_and(|input| input.wants_prefetch()) {
            inputs.iter().filter(is_to_be_read).for_each(|input| input.prefetch());
        }
    }
}
