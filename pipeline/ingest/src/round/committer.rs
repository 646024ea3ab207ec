//! The committer: gathers sealed batches, settles them, and commits what they change.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use pagelake_store::{Result, Segment, Transaction, failpoint};

use super::batch::{Effect, Sealed};
use super::carried::Rewrites;
use super::context::Reread;
use super::settle::{Contents, SecondCopy, Settled, settle};
use super::shared::Round;
use crate::Summary;
use crate::commit::{self, StagedPages};
use crate::housekeeping::compact_and_expire;
use crate::ledger::Change;
use crate::panics::unpoisoned;
use crate::take_over::warn_of_missing_rows;

/// During a backlog, batches gather for this long. A commit's cost grows with the lake's files,
/// not with what it adds.
const GROUP_TIME: Duration = Duration::from_millis(700);

pub(super) struct Committer<'a> {
    round: &'a Round<'a>,
    rewrites: &'a mut Rewrites,
    copies: Vec<SecondCopy>,
    total: Summary,
}

impl<'a> Committer<'a> {
    pub(super) fn new(round: &'a Round<'a>, rewrites: &'a mut Rewrites) -> Self {
        Self { round, rewrites, copies: Vec::new(), total: Summary::default() }
    }

    pub(super) fn run(mut self, batches: Receiver<Sealed>) -> Result<Summary> {
        let mut gathered = Vec::new();
        let mut not_before = Instant::now() + GROUP_TIME;
        loop {
            // A worker takes a page in the ledger for a duplicate and drops it, so none may leave the
            // ledger while any worker runs. A commit that could withdraw one waits for the round's end.
            let rewrites_due = self.rewrites.due(true).filter(|_| !self.rewrites.has_growth);
            let due = if gathered.is_empty() { rewrites_due.map(|due| due.max(not_before)) } else { Some(not_before) };
            let wait = due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            // Workers that keep the queue filled must not put the commit off for ever.
            let is_overdue = wait.is_zero() && gathered.len() > 1;
            match if is_overdue { Err(RecvTimeoutError::Timeout) } else { batches.recv_timeout(wait) } {
                Ok(batch) => {
                    // While workers still read, the disk can get on with what they have written.
                    if self.round.has_more() {
                        Segment::sync(batch.staged.iter().flat_map(StagedPages::segments))?;
                    }
                    match batch.effect {
                        Effect::Appends => gathered.push(batch),
                        Effect::Rewrites => self.rewrites.push(batch),
                    }
                }
                Err(RecvTimeoutError::Timeout) => {
                    self.commit(std::mem::take(&mut gathered), has_come(rewrites_due))?;
                    if self.round.has_pipe.load(Ordering::Relaxed) {
                        // The round's end reports what fails here.
                        let _ = compact_and_expire(self.round.context.ingester);
                    }
                    not_before = Instant::now() + GROUP_TIME;
                }
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let is_due = self
            .round
            .turn
            .filter(|_| !self.round.context.observer.should_stop())
            .is_none_or(|turn| has_come(self.rewrites.due(turn.is_backlog || self.round.has_more())));
        self.commit(gathered, is_due)?;
        if !self.copies.is_empty() {
            let contents = Contents { copies: self.copies, ..Contents::default() };
            self.rewrites.push(Sealed { effect: Effect::Rewrites, contents, staged: None });
        }
        Ok(self.total)
    }

    fn commit(&mut self, mut batches: Vec<Sealed>, with_rewrites: bool) -> Result<()> {
        let (ingester, started) = (self.round.context.ingester, Instant::now());
        if with_rewrites {
            batches.append(&mut self.rewrites.take());
        }
        if batches.is_empty() {
            return Ok(());
        }
        let staged = batches.iter_mut().enumerate().filter_map(|(index, batch)| Some((index, batch.staged.take()?)));
        let mut staged: Vec<_> = staged.collect();
        let mut contents: Vec<Contents> = batches.into_iter().map(|batch| batch.contents).collect();
        contents[0].copies.append(&mut self.copies);
        let pages: Vec<_> = contents.iter().flat_map(|batch| &batch.pages).map(|page| page.id).collect();

        let transaction = ingester.begin()?;
        if let Some(writer) = ingester.writer() {
            staged.iter_mut().try_for_each(|(_, batch)| batch.match_to(&ingester.extractors(), writer))?;
        }
        let Settled { change, summary, waiting } = settle(&mut ingester.ledger_mut(), ingester.epoch(), contents);
        self.copies = waiting;
        // A failed worker has dropped a batch, and with it pages of files that this would record.
        if self.round.has_failed() {
            ingester.ledger_mut().invalidate();
            return Ok(());
        }
        // When every page is read again, the ledger cannot tell those that have been, so the claims must.
        if self.round.context.reread != Reread::Everything {
            let mut claimed = unpoisoned(self.round.claimed.lock());
            pages.iter().for_each(|page| _ = claimed.remove(page));
        }
        let mut version = None;
        if let Some(transaction) = transaction.filter(|_| !change.is_empty()) {
            version = self.publish(transaction, &change, &staged, started)?;
        }
        self.round.context.observer.committed(&summary, version, started.elapsed());
        self.total.add(&summary);
        Ok(())
    }

    /// Makes in the lake a change that the ledger has had. Returns the new version's number.
    fn publish(
        &mut self,
        transaction: Transaction<'_>,
        change: &Change,
        staged: &[(usize, StagedPages)],
        started: Instant,
    ) -> Result<Option<u64>> {
        let (ingester, extractors) = (self.round.context.ingester, &self.round.context.ingester.extractors());
        let mut rewritten_bytes = 0;
        let published = ingester.publish(transaction, change, |transaction| {
            let underivable = commit::apply_pages(transaction, extractors, change, staged, |extractor, entity| {
                ingester.ledger().may_have_entity(extractor.name(), entity)
            })?;
            warn_of_missing_rows(&underivable);
            rewritten_bytes = transaction.rewritten_bytes();
            let mut ledger = ingester.ledger_mut();
            for derived in staged.iter().flat_map(|(_, batch)| &batch.derived) {
                derived
                    .captures
                    .iter()
                    .for_each(|capture| ledger.add_entity(derived.extractor.name(), &capture.entity));
            }
            Ok(())
        });
        let Some(version) = published? else { return Ok(None) };
        if rewritten_bytes > 0 {
            self.rewrites.budget.spend(Instant::now(), rewritten_bytes, started.elapsed());
        }
        Ok(Some(version.number()))
    }
}

fn has_come(due: Option<Instant>) -> bool {
    due.is_some_and(|due| due <= Instant::now()) && failpoint("rewrites.due").is_ok()
}
