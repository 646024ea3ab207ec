//! A worker thread: takes inputs and chunks of streams, and hands their records to its page loader.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use pagelake_parse::{Code, Fault, PageId};
use pagelake_source::{Checkpoint, Input, InputState, ReadOutcome, STREAM_BYTES};
use pagelake_store::Result;

use super::batch::SealedBatch;
use super::context::{LoadContext, Reread};
use super::in_flight::InFlight;
use super::page_loader::PageLoader;
use super::read::{InputRead, ReadError};
use super::round::{Retry, Round};
use super::stream_queue::{StreamChunk, StreamEnd, StreamJob, Submitter, Taken};
use crate::STEPS_PER_INPUT;
use crate::panics::unpoisoned;

/// How soon a daemon opens an input again whose content has not yet come.
const NOT_YET: Duration = Duration::from_millis(500);
/// When the streams give nothing for this long, the open batches are sealed, so that they get committed.
const QUIET: Duration = Duration::from_millis(100);

pub(super) struct Worker<'a> {
    round: &'a Round<'a>,
    context: &'a LoadContext<'a>,
    loader: PageLoader<'a>,
}

impl<'a> Worker<'a> {
    pub(super) fn new(round: &'a Round<'a>, sealed: SyncSender<SealedBatch>) -> Self {
        Self { round, context: round.context, loader: PageLoader::new(round, sealed) }
    }

    /// Without a `submitter`, it takes no inputs, and only loads the records of streams.
    pub(super) fn run(&mut self, submitter: Option<Submitter<'_>>) -> Result<()> {
        let round = self.round;
        let is_over = || round.has_failed() || round.is_out_of_time();
        if let Some(submitter) = submitter {
            while !is_over() && !self.context.observer.should_stop() {
                let index = round.next_input.fetch_add(1, Ordering::Relaxed);
                let Some(input) = round.inputs.get(index) else { break };
                self.request_ahead(index);
                self.take_input(input, round.is_recent(index), &submitter)?;
                self.loader.seal_full()?;
                // Once the recent inputs are done, streams and the backlog alternate.
                if !round.is_recent(index + 1)
                    && let Taken::Chunk(chunk, _reservation) = round.streams.take(Duration::ZERO)
                {
                    self.take_chunk(chunk)?;
                }
            }
        }
        while !is_over() {
            match round.streams.take(QUIET) {
                Taken::Chunk(chunk, _reservation) => self.take_chunk(chunk)?,
                Taken::NothingYet => self.loader.seal_all()?,
                Taken::NothingMore => break,
            }
        }
        self.loader.seal_all()
    }

    fn request_ahead(&self, taken: usize) {
        let (round, LoadContext { ingester, reread, .. }) = (self.round, self.context);
        unpoisoned(round.requests.lock()).advance(taken, round.inputs.len(), |index| {
            let input = &*round.inputs[index];
            let is_kept = |state: &InputState| !reread.covers(input, state);
            !round.uncommitted.contains(input.name(), None)
                && input.request(&|| ingester.ledger().inputs.get(input.name()).cloned().filter(is_kept))
        });
    }

    fn retry(&self, name: &str, retry: Retry) {
        self.round.events().retries.push((name.into(), retry));
    }

    fn take_input(&mut self, input: &Arc<dyn Input>, is_recent: bool, submitter: &Submitter<'_>) -> Result<()> {
        let (round, name) = (self.round, input.name());
        if round.uncommitted.contains(name, None) {
            self.retry(name, Retry::AfterCommit(None));
            return Ok(());
        }
        input.wait_for_answer(&|| self.context.observer.should_stop());
        let read = if self.skip_if_unchanged(&**input) { None } else { self.open_or_reject(&**input) };
        let Some(mut read) = read else {
            self.context.observer.advanced(STEPS_PER_INPUT, 0);
            return Ok(());
        };
        let identity = read.in_flight.identity;
        match read.bytes {
            _ if round.uncommitted.contains(name, identity) => self.retry(name, Retry::AfterCommit(identity)),
            Some(..=STREAM_BYTES) => round.fail_on_error(|| self.read_here(&mut read))?,
            bytes => {
                round.has_live_stream.fetch_or(bytes.is_none(), Ordering::Relaxed);
                round.events().started_streams.push((name.into(), identity));
                let live = bytes.is_none().then_some(read);
                submitter.submit(StreamJob { input: Arc::clone(input), live, is_recent }, bytes);
            }
        }
        Ok(())
    }

    /// Returns whether an input need not be opened, and if so counts it.
    fn skip_if_unchanged(&mut self, input: &dyn Input) -> bool {
        let (ledger, reread) = (self.context.ingester.ledger(), self.context.reread);
        let Some(state) = ledger.inputs.get(input.name()) else { return false };
        let is_skipped = !reread.covers(input, state) && input.is_unchanged(state);
        let summary = self.loader.summary();
        match state.page {
            // A daemon does not count these: it may hear of one arrival twice, by an event and by a scan.
            _ if !is_skipped || reread == Reread::Nothing => {}
            _ if !state.rejected.is_empty() => summary.rejected += state.rejected.len() as u64,
            _ if state.needs_retry() => summary.skipped += 1,
            Some(page) if ledger.is_forgotten(page) => summary.forgotten += 1,
            _ => summary.duplicate += 1,
        }
        is_skipped
    }

    fn open_or_reject(&mut self, input: &dyn Input) -> Option<InputRead> {
        InputRead::open(self.context, input, false).map_err(|error| self.fail(input.name(), error)).ok()
    }

    /// Reads a small input on this thread, so that its bytes stay in this core's cache.
    fn read_here(&mut self, read: &mut InputRead) -> Result<()> {
        let (round, input, mut only_page) = (self.round, Arc::clone(&read.in_flight), Ok(None));
        let checkpoint = read.read(round.context, None, &mut |place, record| {
            let page = round.fail_on_error(|| self.loader.load(&input, &place, record));
            if !matches!(page, Ok(None)) {
                only_page = page;
            }
            if round.has_failed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let only_page = only_page?;
        match checkpoint {
            Ok(checkpoint) => self.finish(read, checkpoint, only_page),
            Err(error) => self.fail(&input.name, error),
        }
        Ok(())
    }

    fn take_chunk(&mut self, chunk: StreamChunk) -> Result<()> {
        let round = self.round;
        match chunk {
            StreamChunk::Records(input, records) => {
                let load = |(place, record)| self.loader.load(&input, &place, record).map(drop);
                round.fail_on_error(|| records.into_iter().try_for_each(load))?;
                self.loader.hold(&input);
            }
            StreamChunk::End { name, is_recent, result } => {
                match result.map(|end| *end) {
                    Ok(StreamEnd { read, checkpoint, only_dump }) => {
                        let load = |(place, dump)| self.loader.load(&read.in_flight, &place, dump);
                        let only_page = round.fail_on_error(|| only_dump.map_or(Ok(None), load))?;
                        self.finish(&read, checkpoint, only_page);
                    }
                    Err(error) => self.fail(&name, error),
                }
                round.has_finished_recent_stream.fetch_or(is_recent, Ordering::Relaxed);
                round.events().ended_streams.push(name);
            }
        }
        self.loader.seal_full()
    }

    /// Hands the checkpoint of an input that was read to its end to a batch. `only_page` is set if it is one dump.
    fn finish(&mut self, read: &InputRead, checkpoint: Checkpoint, only_page: Option<PageId>) {
        let (name, outcome) = (&read.in_flight.name, read.reader.finish(checkpoint, only_page));
        if outcome.is_unfinished {
            self.context.observer.unfinished(name);
        }
        if let Some(due) = outcome.checkpoint.recheck_at {
            let micros = due.saturating_sub(chrono::Utc::now().timestamp_micros()).try_into().unwrap_or(0);
            self.retry(name, Retry::Recheck(Duration::from_micros(micros)));
        }
        self.loader.finish_input(&read.in_flight, outcome);
    }

    fn fail(&mut self, name: &str, error: ReadError) {
        let fault = match error {
            ReadError::Stopped => return self.context.was_interrupted.store(true, Ordering::Relaxed),
            ReadError::Io(error) if error.kind() == io::ErrorKind::NotFound => {
                return self.loader.skip(name, "", "gone before it was read");
            }
            ReadError::Io(error) if error.kind() == io::ErrorKind::WouldBlock && self.round.schedule.is_some() => {
                return self.retry(name, Retry::Recheck(NOT_YET));
            }
            ReadError::Io(error) => {
                self.retry(name, Retry::Unreadable);
                if let Some(unavailable) = error.get_ref().and_then(|cause| cause.downcast_ref()) {
                    return self.context.observer.unavailable(name, unavailable);
                }
                Fault::new(Code::Unreadable, format!("cannot read it: {error}; it loads once it can be read"))
            }
            ReadError::Panicked(fault) => fault,
        };
        // The input is rejected and will be read again from its start. Until then it keeps its provisional page.
        let mut state = self.context.ingester.ledger().inputs.get(name).cloned().unwrap_or_default();
        state.reset();
        let provisional = state.is_provisional.then(Vec::new);
        let input = Arc::new(InFlight { name: name.into(), provisional, ..InFlight::default() });
        self.loader.reject(&input, "", fault);
        input.report().edition = state.edition;
        let checkpoint = Checkpoint { recheck_at: None, ..state.checkpoint };
        input.report().outcome = Some(ReadOutcome { checkpoint, page: state.page, ..ReadOutcome::default() });
    }
}
