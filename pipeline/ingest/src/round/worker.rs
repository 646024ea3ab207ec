//! A worker: takes files and chunks of streams, and hands each dump to its loader.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use pagelake_parse::{Code, Fault, PageId};
use pagelake_source::{Entry, Input, source_name};
use pagelake_store::Result;

use super::batch::Sealed;
use super::context::{Context, Reread};
use super::loader::Loader;
use super::opened::{Ended, Failure, Opened, Opener};
use super::reading::Reading;
use super::shared::{Round, Unread};
use super::streams::{Chunk, Item, Job, Starter, Taken, Unpacked};
use crate::FILE_STEPS;
use crate::ledger::FileOutcome;
use crate::panics::unpoisoned;

/// A file with more than this to read is a stream, so that no worker is busy with one file for long.
const STREAM_BYTES: u64 = 1 << 20;
/// When the streams give nothing for this long, what they gave is committed.
const QUIET: Duration = Duration::from_millis(100);

pub(super) struct Worker<'a> {
    round: &'a Round<'a>,
    context: &'a Context<'a>,
    loader: Loader<'a>,
    buffer: Vec<u8>,
}

impl<'a> Worker<'a> {
    pub(super) fn new(round: &'a Round<'a>, sealed: SyncSender<Sealed>) -> Self {
        Self { round, context: round.context, loader: Loader::new(round, sealed), buffer: Vec::new() }
    }

    /// It takes files only if it has a `starter`.
    pub(super) fn run(&mut self, starter: Option<Starter<'_>>) -> Result<()> {
        let round = self.round;
        let is_over = || round.has_failed() || round.is_turn_over();
        if let Some(starter) = starter {
            while !is_over() && !self.context.observer.should_stop() {
                let index = round.next_file.fetch_add(1, Ordering::Relaxed);
                let Some(path) = round.files.get(index) else { break };
                self.file(path, round.is_news(index), &starter)?;
                self.loader.seal_full()?;
                // Streams and a backlog of files take turns.
                if !round.is_news(index + 1)
                    && let Taken::Chunk(chunk, _room) = round.streams.take(Duration::ZERO)
                {
                    self.chunk(chunk)?;
                }
            }
        }
        while !is_over() {
            match round.streams.take(QUIET) {
                Taken::Chunk(chunk, _room) => self.chunk(chunk)?,
                Taken::NothingYet => self.loader.seal_all()?,
                Taken::NothingMore => break,
            }
        }
        self.loader.seal_all()
    }

    fn note(&self, path: &Path, unread: Unread) {
        unpoisoned(self.round.notes.lock()).unread.push((path.to_owned(), unread));
    }

    fn file(&mut self, path: &Path, is_news: bool, starter: &Starter<'_>) -> Result<()> {
        let (round, source) = (self.round, source_name(path));
        if round.waiting_files.blocks(&source, None) {
            self.note(path, Unread::Waiting(None));
            return Ok(());
        }
        if self.count_if_unchanged(path, &source) {
            self.context.observer.advanced(FILE_STEPS, 0);
            return Ok(());
        }
        let opened = match Opened::open(self.context, path, Opener::Worker) {
            Ok(opened) => opened,
            Err(error) => {
                self.context.observer.advanced(FILE_STEPS, 0);
                self.fail(path, error.into());
                return Ok(());
            }
        };
        let identity = opened.file.stamp.map(|stamp| stamp.identity);
        match opened.bytes_left() {
            _ if round.waiting_files.blocks(&source, identity) => self.note(path, Unread::Waiting(identity)),
            Some(..=STREAM_BYTES) => round.checked(|| self.read(path, &opened))?,
            size => {
                round.has_pipe.fetch_or(size.is_none(), Ordering::Relaxed);
                unpoisoned(round.notes.lock()).started.push((path.to_owned(), identity));
                starter.start(Job { path: path.to_owned(), pipe: size.is_none().then_some(opened), is_news }, size);
            }
        }
        Ok(())
    }

    /// Whether a file need not be read. If so, it is counted.
    fn count_if_unchanged(&mut self, path: &Path, source: &str) -> bool {
        let (ledger, reread) = (self.context.ingester.ledger(), self.context.reread);
        let is_wanted = |is_left_out| reread == Reread::Everything || (is_left_out && reread == Reread::Rejected);
        let Some(known) = ledger.file(source).filter(|known| !is_wanted(known.is_left_out())) else {
            return false;
        };
        let is_unchanged = Input::stamp_at(path).is_some_and(|stamp| known.is_current(&stamp));
        let summary = &mut self.loader.contents().summary;
        match known.page {
            // The daemon may hear of one arrival twice, by an event and by a scan.
            _ if !is_unchanged || reread == Reread::Nothing => {}
            Some(page) if ledger.is_forgotten(page) => summary.forgotten += 1,
            _ => summary.duplicate += 1,
        }
        is_unchanged
    }

    /// Reads a small file on this thread.
    fn read(&mut self, path: &Path, opened: &Opened) -> Result<()> {
        let (round, mut buffer) = (self.round, std::mem::take(&mut self.buffer));
        let mut taken = Ok(None);
        let ended = opened.read(round.context, None, &mut buffer, &mut |member, entry| {
            let page = round.checked(|| self.entry(&opened.file, member, entry));
            if !matches!(page, Ok(None)) {
                taken = page;
            }
            if round.has_failed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        if buffer.capacity() as u64 <= 2 * STREAM_BYTES {
            self.buffer = buffer;
        }
        let page = taken?;
        match ended {
            Ok(ended) => self.finish(path, opened, ended, page),
            Err(failure) => self.fail(path, failure),
        }
        Ok(())
    }

    fn chunk(&mut self, chunk: Chunk) -> Result<()> {
        let round = self.round;
        match chunk {
            Chunk::Members(file, items) => {
                round.checked(|| items.into_iter().try_for_each(|item| self.item(&file, item).map(drop)))?;
                self.loader.keep_share(file);
            }
            Chunk::End { path, is_news, result } => {
                match result {
                    Ok(unpacked) => {
                        let Unpacked { opened, ended, dump } = *unpacked;
                        let page = round.checked(|| dump.map_or(Ok(None), |dump| self.item(&opened.file, dump)))?;
                        self.finish(&path, &opened, ended, page);
                    }
                    Err(failure) => self.fail(&path, failure),
                }
                round.has_streamed_news.fetch_or(is_news, Ordering::Relaxed);
                unpoisoned(round.notes.lock()).ended.push(path);
            }
        }
        self.loader.seal_full()
    }

    fn item(&mut self, file: &Arc<Reading>, item: Item) -> Result<Option<PageId>> {
        match item {
            Item::Dump { name, bytes, envelope, lines_above } => {
                self.entry(file, &name, Entry::Dump { bytes: &bytes, envelope, lines_above })
            }
            Item::Skipped => self.entry(file, "", Entry::Skipped),
            Item::FormReply => self.entry(file, "", Entry::FormReply),
            Item::Fault(name, fault) => self.entry(file, &name, Entry::Fault(fault)),
        }
    }

    /// Takes one entry of a file. Returns its page if the file is a single dump.
    fn entry(&mut self, file: &Arc<Reading>, name: &str, entry: Entry<'_>) -> Result<Option<PageId>> {
        match entry {
            Entry::Skipped => self.loader.contents().summary.skipped += 1,
            Entry::FormReply => self.loader.skip_form_reply(file),
            Entry::Fault(fault) => self.loader.reject(file, name, fault),
            Entry::Dump { bytes, envelope, lines_above } if name.is_empty() => {
                return self.loader.load(file, name, bytes, envelope, lines_above);
            }
            Entry::Dump { bytes, envelope, lines_above } => {
                self.loader.load(file, name, bytes, envelope, lines_above)?;
                self.loader.seal_full()?;
            }
        }
        Ok(None)
    }

    fn finish(&mut self, path: &Path, opened: &Opened, ended: Ended, page: Option<PageId>) {
        let (outcome, recheck_in) = opened.outcome(self.context, ended, page);
        self.loader.finish_file(&opened.file, outcome);
        if let Some(wait) = recheck_in {
            self.note(path, Unread::Recheck(wait));
        }
    }

    fn fail(&mut self, path: &Path, failure: Failure) {
        let fault = match failure {
            Failure::Stopped => {
                self.context.was_interrupted.store(true, Ordering::Relaxed);
                return;
            }
            Failure::Unreadable(error) if error.kind() == io::ErrorKind::NotFound => {
                self.loader.contents().summary.skipped += 1;
                return;
            }
            Failure::Unreadable(error) => {
                self.note(path, Unread::Unreadable);
                Fault::new(Code::Unreadable, format!("cannot read it: {error}; it loads once it can be read"))
            }
            Failure::Input(fault) => fault,
        };
        // Nothing new is known of the file, so it goes on holding the page that it held.
        let file = Reading::failed(&source_name(path));
        let known = self.context.ingester.ledger().file(&file.source).cloned().unwrap_or_default();
        self.loader.reject(&file, "", fault);
        file.finish(FileOutcome {
            identity: known.identity,
            size: known.size,
            page: known.page,
            ..FileOutcome::default()
        });
    }
}
