//! Opening an input from its checkpoint, and reading its records. Workers and streamers both do this.

use std::cell::{Cell, OnceCell};
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use pagelake_parse::{Fault, Micros};
use pagelake_source::{Checkpoint, Input, OpenInput, OpenOptions, ReadControl, Reader, Record};
use pagelake_store::failpoint;

use super::context::{LoadContext, Reread};
use super::in_flight::InFlight;
use crate::STEPS_PER_INPUT;
use crate::fetches::RecordPlace;
use crate::ledger::numbered_rejects;
use crate::panics::guarded;

/// Why an input was not read to its end.
pub(super) enum ReadError {
    /// Its reader panicked.
    Panicked(Fault),
    /// Opening or reading failed. It may work later.
    Io(io::Error),
    /// The round has failed, or the process is stopping.
    Stopped,
}

/// An open input.
pub(super) struct InputRead {
    pub(super) in_flight: Arc<InFlight>,
    pub(super) reader: Box<dyn Reader>,
    /// As in [`OpenInput::bytes`]: `None` for a live stream.
    pub(super) bytes: Option<u64>,
    skipped_records: u64,
}

fn now() -> Micros {
    chrono::Utc::now().timestamp_micros()
}

impl InputRead {
    /// `may_block` is as in [`OpenOptions::may_block`].
    pub(super) fn open(context: &LoadContext<'_>, input: &dyn Input, may_block: bool) -> Result<Self, ReadError> {
        failpoint("input.open").map_err(ReadError::Io)?;
        let (name, epoch) = (input.name(), context.ingester.epoch());
        let previous = context.ingester.ledger().inputs.get(name).cloned();
        let rejects = || previous.iter().flat_map(|state| numbered_rejects(name, state));
        let max_skipped_records = match context.reread {
            Reread::Nothing => u64::MAX,
            Reread::NeedingRetry => rejects().map(|(number, _)| number.saturating_sub(1)).min().unwrap_or(u64::MAX),
            Reread::Everything => 0,
        };
        let find_by_identity = &|identity| {
            let ledger = context.ingester.ledger();
            let (other, state) = ledger.inputs.get_by_identity(identity).filter(|(other, _)| &***other != name)?;
            Some((Arc::clone(other), state.clone()))
        };
        let (previous, limits) = (previous.as_ref(), context.ingester.settings.limits);
        let should_stop = &|| context.observer.should_stop();
        let options = OpenOptions { previous, max_skipped_records, may_block, should_stop, limits, find_by_identity };
        let OpenInput { reader, bytes, skipped_records, modified_at, edition, identity, provisional } = input
            .open(&options)
            .map_err(|error| if should_stop() { ReadError::Stopped } else { ReadError::Io(error) })?;

        // Whatever a live stream sends is new.
        let new_edition = modified_at.unwrap_or_else(|| if bytes.is_none() { now() } else { 0 });
        let in_flight = InFlight {
            name: name.into(),
            identity,
            modified_at,
            edition,
            provisional,
            new_edition,
            epoch,
            ..Default::default()
        };
        if let Some(state) = previous.filter(|_| skipped_records > 0) {
            let skipped = rejects().filter(|&(number, _)| number <= skipped_records);
            in_flight.report().earlier_rejects = skipped.map(|(_, source)| source.clone()).collect();
            in_flight.report().edition = state.edition;
            in_flight.note_coverage(state.coverage);
        }
        Ok(Self { in_flight: in_flight.into(), reader, bytes, skipped_records })
    }

    /// Hands each record to `sink`, and reports progress to the observer.
    ///
    /// A streamer passes `is_cancelled`. A worker passes `None`, and must then get a permit before its input expands to
    /// many megabytes, since there may be any number of workers.
    pub(super) fn read(
        &mut self,
        context: &LoadContext<'_>,
        is_cancelled: Option<&dyn Fn() -> bool>,
        sink: &mut dyn FnMut(RecordPlace, Record<'_>) -> ControlFlow<()>,
    ) -> Result<Checkpoint, ReadError> {
        if self.skipped_records == 0 {
            context.ingester.skipped().remove(&self.in_flight.name);
        }
        let (observer, size, steps, permit) = (context.observer, self.bytes, Cell::new(0), OnceCell::new());
        let advance_to = |step: u64| observer.advanced(step.saturating_sub(steps.replace(step.max(steps.get()))), 0);
        let is_stopped = Cell::new(false);
        let should_stop = &|| {
            let should_stop = observer.should_stop() || is_cancelled.is_some_and(|is_cancelled| is_cancelled());
            // A reader that is told to stop has not read everything, so its checkpoint must not be stored. A live stream
            // cannot be read again, so there the stop is its end.
            is_stopped.update(|was_stopped| was_stopped || (should_stop && size.is_some()));
            should_stop
        };
        let control = ReadControl {
            should_stop,
            before_expanding: &|| {
                _ = permit.get_or_init(|| is_cancelled.is_none().then(|| context.expanding.acquire(1)))
            },
            progress: &|bytes| advance_to(size.map_or(0, |size| bytes.min(size) / (size / STEPS_PER_INPUT + 1))),
        };
        let (mut records, modified_at) = (self.skipped_records, self.in_flight.modified_at);
        let checkpoint = guarded(|| {
            self.reader.read(&control, &mut |member, record| {
                records += 1;
                // Numbered records may come out of order, and that order may depend on where reads stopped.
                let number =
                    member.strip_prefix('!').and_then(|number| number.parse::<u32>().ok()).map_or(records, u64::from);
                let (position, input_time) = (number.saturating_sub(1), modified_at.unwrap_or_else(now));
                if sink(RecordPlace { member: member.to_owned(), position, input_time }, record).is_break() {
                    is_stopped.set(true);
                } else if !member.is_empty() {
                    // A container is abandoned between two members. A single dump is finished.
                    should_stop();
                }
                if is_stopped.get() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
        });
        advance_to(STEPS_PER_INPUT);
        let checkpoint = checkpoint.map_err(ReadError::Panicked)?;
        if is_stopped.get() { Err(ReadError::Stopped) } else { checkpoint.map_err(ReadError::Io) }
    }
}
