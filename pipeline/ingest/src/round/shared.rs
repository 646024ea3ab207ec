//! What the threads of a round share.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use pagelake_parse::PageId;
use pagelake_store::Result;

use super::carried::WaitingFiles;
use super::context::Context;
use super::streams::Streams;

/// A round that has news, or keeps it waiting, ends after this long, so that the news is committed;
const TURN: Duration = Duration::from_millis(100);
/// after this long if it has not even started on all of its own;
const TURN_OF_NEWS: Duration = Duration::from_millis(250);
/// and any round of a daemon after this long, since what grew from a half-written page commits only then.
const LONGEST_TURN: Duration = Duration::from_secs(5);
/// New files that arrive together commit together, up to this many, however slow they are.
const FEWEST_FILES: usize = 64;

/// For a daemon's round: what it needs to know to give way to new files.
#[derive(Clone, Copy)]
pub(crate) struct Turn<'a> {
    /// How many of the round's files, the first, are news.
    pub(crate) news: usize,
    /// Whether news is waiting for the next round.
    pub(crate) has_news_waiting: &'a (dyn Fn() -> bool + Sync),
    /// Whether more files are waiting than the round has.
    pub(crate) is_backlog: bool,
}

/// Why a file is to be looked at again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unread {
    /// The system would not give it, and may later.
    Unreadable,
    /// An earlier reading of it, perhaps under another name with this identity, has not been committed yet.
    Waiting(Option<i64>),
    /// It needs another look after this long: its last record is unfinished, or only a sample of its start was compared.
    Recheck(Duration),
}

/// What the workers have to tell of a round's files.
#[derive(Default)]
pub(super) struct Notes {
    pub(super) unread: Vec<(PathBuf, Unread)>,
    /// The streams that were started, each with its identity, and those that have ended.
    pub(super) started: Vec<(PathBuf, Option<i64>)>,
    pub(super) ended: Vec<PathBuf>,
}

pub(super) struct Round<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) streams: &'a Streams,
    pub(super) files: &'a [PathBuf],
    /// `None` if no round follows.
    pub(super) turn: Option<Turn<'a>>,
    pub(super) started: Instant,
    pub(super) next_file: AtomicUsize,
    /// Set when a stream that was news has ended.
    pub(super) has_streamed_news: AtomicBool,
    /// Set when a pipe is read, which may go on for weeks.
    pub(super) has_pipe: AtomicBool,
    pub(super) claimed: &'a Mutex<HashSet<PageId>>,
    pub(super) waiting_files: &'a WaitingFiles,
    pub(super) has_failed: AtomicBool,
    pub(super) notes: Mutex<Notes>,
}

impl Round<'_> {
    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::SeqCst)
    }

    /// The files that workers have taken.
    pub(super) fn taken(&self) -> usize {
        self.next_file.load(Ordering::Relaxed).min(self.files.len())
    }

    /// Whether more is to be read than has been.
    pub(super) fn has_more(&self) -> bool {
        self.taken() < self.files.len() || self.streams.is_busy()
    }

    pub(super) fn is_news(&self, index: usize) -> bool {
        self.turn.is_some_and(|turn| index < turn.news)
    }

    /// Whether to commit what has been read, and leave the rest to the next round. After a stop there is none.
    pub(super) fn is_turn_over(&self) -> bool {
        let Some(turn) = self.turn.filter(|_| !self.context.observer.should_stop()) else { return false };
        let (elapsed, taken) = (self.started.elapsed(), self.taken());
        let has_news = || turn.news > 0 || self.has_streamed_news.load(Ordering::Relaxed) || (turn.has_news_waiting)();
        taken >= turn.news.clamp(1, FEWEST_FILES).min(self.files.len())
            && (elapsed > LONGEST_TURN || (elapsed > if taken < turn.news { TURN_OF_NEWS } else { TURN } && has_news()))
    }

    /// Runs some work, and stops the other threads if it fails or panics. The caller's shares of files
    /// outlive that, so no file is recorded without its pages.
    pub(super) fn checked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        struct Unfinished<'a>(&'a AtomicBool);
        impl Drop for Unfinished<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::SeqCst);
            }
        }
        let unfinished = Unfinished(&self.has_failed);
        let result = work()?;
        std::mem::forget(unfinished);
        Ok(result)
    }
}
