//! Has the disk fetch a backlog's files while the workers are busy with earlier ones.
//!
//! A worker that waits for each small file in turn leaves both its core and the disk half idle. Dumps that are not in
//! the cache then take a sixth longer.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::Scope;
use std::time::Duration;

use pagelake_source::{is_uncached, prefetch, source_name};

use super::context::Reread;
use super::shared::Round;

/// Check the page cache for one file in this many, and assume the same of the rest. A backlog that
/// is cached then costs next to nothing.
const RUN: usize = 32;
/// How many files ahead of the workers to be.
const LEAD: usize = 1024;
const PAUSE: Duration = Duration::from_millis(10);

/// Reads ahead until what this returns is dropped.
pub(super) fn start<'s>(scope: &'s Scope<'s, '_>, round: &'s Round<'_>) -> Sender<()> {
    let (running, ended) = mpsc::channel();
    if round.files.len() > RUN {
        scope.spawn(move || run(round, &ended));
    }
    running
}

fn run(round: &Round<'_>, ended: &Receiver<()>) {
    // A file that the ledger knows has seldom changed, and is then not read at all.
    let is_to_be_read = |path: &&PathBuf| {
        round.context.reread == Reread::Everything || round.context.ingester.ledger().file(&source_name(path)).is_none()
    };
    for (files, first) in round.files.chunks(RUN).zip((0..).step_by(RUN)) {
        while first > round.taken() + LEAD {
            if ended.recv_timeout(PAUSE) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
        let is_ahead = first + files.len() > round.taken();
        // Look up only four of the files in the ledger. If those are loaded, assume that the rest are.
        let sample = || files.iter().rev().step_by(RUN / 4).find(is_to_be_read);
        if is_ahead && sample().is_some_and(|path| is_uncached(path)) {
            files.iter().filter(is_to_be_read).for_each(|path| prefetch(path));
        }
    }
}
