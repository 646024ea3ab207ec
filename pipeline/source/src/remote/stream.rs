//! An object as a file: blocking reads and seeks over a download that runs ahead in the background.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, SeekFrom};

use blake3::Hasher;
use bytes::Bytes;
use tokio::sync::mpsc::{self, Receiver};

use super::address::Address;
use super::download::Download;
use super::error::{Failure, FailureKind, Result};
use super::version::Version;
use super::wait::{Task, wait};
use crate::containers::Seekable;

/// A download runs this many chunks ahead. A chunk has at most about 400 kB.
const CHUNKS_AHEAD: usize = 16;
/// A seek within this distance needs no new request: so much is kept behind, and read past ahead. A seek that goes
/// further back starts this much earlier still, since a zip archive's index is searched for backwards.
const NEAR: u64 = 1 << 20;

/// What [`Download::next`] gives.
type Chunk = Result<Option<Bytes>>;

/// An object's content, as far as it has been asked for.
pub(super) enum Content {
    Whole(Bytes),
    Started(Box<Download>),
    NotStarted,
}

pub(super) struct Stream<'a> {
    address: &'a Address,
    version: &'a Version,
    should_stop: &'a dyn Fn() -> bool,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    position: u64,
    /// The last chunks that came, which end at `end`, each with its offset.
    kept: VecDeque<(u64, Bytes)>,
    end: u64,
    has_ended: bool,
    ahead: Option<(Receiver<Chunk>, Task<()>)>,
    /// Of the first `end` bytes, unless a seek has left some out.
    hash: Option<Hasher>,
    /// The first failure is final.
    failure: Option<Failure>,
}

impl<'a> Stream<'a> {
    pub(super) fn new(
        address: &'a Address,
        version: &'a Version,
        content: Content,
        should_stop: &'a dyn Fn() -> bool,
    ) -> Result<Self> {
        let mut state = State { hash: Some(Hasher::new()), ..State::default() };
        match content {
            Content::Whole(bytes) => [Some(bytes), None].into_iter().for_each(|chunk| state.add(chunk)),
            Content::Started(download) => state.follow(*download)?,
            Content::NotStarted => state.follow(Download::at(address, version.clone(), 0))?,
        }
        Ok(Self { address, version, should_stop, state: state.into() })
    }

    /// Whether a far seek is safe and cheap.
    pub(super) fn is_seekable(&self) -> bool {
        self.state.borrow().has_ended
            || (self.version.is_strong() && self.version.accepts_ranges && self.version.size.is_some())
    }

    pub(super) fn position(&self) -> u64 {
        self.state.borrow().position
    }

    /// Fails if any read has.
    pub(super) fn check(&self) -> Result<()> {
        self.state.borrow().failure.clone().map_or(Ok(()), Err)
    }

    /// The object's length and hash, if all of it has come in order.
    pub(super) fn digest(&self) -> Option<(u64, blake3::Hash)> {
        let state = self.state.borrow();
        Some((state.end, state.hash.as_ref().filter(|_| state.has_ended)?.finalize()))
    }

    fn fill(&self, state: &mut State) -> Result<()> {
        let (position, start) = (state.position, state.kept.front().map_or(state.end, |&(offset, _)| offset));
        if position < start || (position > state.end + NEAR && !state.has_ended) {
            let offset = position.saturating_sub(NEAR);
            *state = State { position, end: offset, ..State::default() };
            state.follow(Download::at(self.address, self.version.clone(), offset))?;
        }
        while position >= state.end
            && let Some((chunks, _)) = state.ahead.as_mut().filter(|_| !state.has_ended)
        {
            let lost = || Err(Failure::new(FailureKind::Unreadable, "its download has ended early"));
            let next = chunks.try_recv();
            let chunk =
                next.unwrap_or_else(|_| wait(async { chunks.recv().await.unwrap_or_else(lost) }, self.should_stop));
            state.add(chunk?);
            // A server that trickles must not hold up a stop either.
            if (self.should_stop)() {
                return Err(Failure::new(FailureKind::Stopped, "the process is stopping"));
            }
        }
        Ok(())
    }
}

impl State {
    fn follow(&mut self, mut download: Download) -> Result<()> {
        let (sender, chunks) = mpsc::channel(CHUNKS_AHEAD);
        let task = Task::spawn(async move {
            loop {
                let next = download.next().await;
                let is_last = !matches!(next, Ok(Some(_)));
                if sender.send(next).await.is_err() || is_last {
                    return Ok(());
                }
            }
        })?;
        self.ahead = Some((chunks, task));
        Ok(())
    }

    /// `None` is the end.
    fn add(&mut self, chunk: Option<Bytes>) {
        let Some(chunk) = chunk else { return self.has_ended = true };
        while self.kept.get(1).is_some_and(|&(offset, _)| offset + NEAR < self.end) {
            self.kept.pop_front();
        }
        self.hash.iter_mut().for_each(|hash| _ = hash.update(&chunk));
        let offset = self.end;
        self.end += chunk.len() as u64;
        self.kept.push_back((offset, chunk));
    }
}

impl Seekable for Stream<'_> {
    fn read_shared(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.check()?;
        let state = &mut *self.state.borrow_mut();
        self.fill(state).inspect_err(|failure| state.failure = Some(failure.clone()))?;
        let before = state.kept.partition_point(|&(offset, _)| offset <= state.position);
        let Some((offset, chunk)) = before.checked_sub(1).map(|at| &state.kept[at]) else { return Ok(0) };
        let mut rest = chunk.get((state.position - offset) as usize..).unwrap_or_default();
        let count = io::Read::read(&mut rest, buffer)?;
        state.position += count as u64;
        Ok(count)
    }

    fn seek_shared(&self, to: SeekFrom) -> io::Result<u64> {
        let state = &mut *self.state.borrow_mut();
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(by) => state.position.checked_add_signed(by),
            SeekFrom::End(by) => self.version.size.and_then(|size| size.checked_add_signed(by)),
        };
        state.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(state.position)
    }
}
