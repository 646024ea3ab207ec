//! The committer: gathers sealed batches, applies them to the ledger, and commits the change.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use pagelake_extractor::Registered;
use pagelake_store::{Result, Segment, Transaction, failpoint};

use super::batch::{BatchKind, SealedBatch};
use super::carry_over::PendingRewrites;
use super::context::Reread;
use super::reconcile::{BatchContents, PendingDuplicate, Reconciled, reconcile};
use super::round::Round;
use crate::Summary;
use crate::commit::{LakeHints, StagedPages, warn_of_missing_rows, write_pages};
use crate::ledger::Change;
use crate::panics::unpoisoned;

/// Group commit: batches gather for this long. A commit's cost depends on the number of files in the lake, and hardly
/// on how much it adds.
const GROUP_TIME: Duration = Duration::from_millis(700);

pub(super) struct Committer<'a> {
    round: &'a Round<'a>,
    rewrites: &'a mut PendingRewrites,
    duplicates: Vec<PendingDuplicate>,
    total: Summary,
}

impl<'a> Committer<'a> {
    pub(super) fn new(round: &'a Round<'a>, rewrites: &'a mut PendingRewrites) -> Self {
        Self { round, rewrites, duplicates: Vec::new(), total: Summary::default() }
    }

    pub(super) fn run(mut self, batches: Receiver<SealedBatch>) -> Result<Summary> {
        let mut gathered = Vec::new();
        let mut not_before = Instant::now() + GROUP_TIME;
        loop {
            // A worker drops a page that it finds in the ledger as a duplicate. If that page were then withdrawn, it
            // would be lost. So a commit that withdraws pages waits until the workers are done.
            let rewrites_due = self.rewrites.due_during_round();
            let due = if gathered.is_empty() { rewrites_due.map(|due| due.max(not_before)) } else { Some(not_before) };
            let wait = due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            // Workers that keep the queue filled must not delay the commit indefinitely.
            let is_overdue = wait.is_zero() && gathered.len() > 1;
            match if is_overdue { Err(RecvTimeoutError::Timeout) } else { batches.recv_timeout(wait) } {
                Ok(batch) => {
                    // Fsync now, while the workers are busy, so that the commit has less to wait for.
                    if self.round.has_more() {
                        Segment::sync(batch.staged.iter().flat_map(StagedPages::segments))?;
                    }
                    match batch.kind {
                        BatchKind::Append => gathered.push(batch),
                        BatchKind::Rewrite => self.rewrites.push(batch),
                    }
                }
                Err(RecvTimeoutError::Timeout) => {
                    if has_come(rewrites_due) {
                        gathered.append(&mut self.rewrites.take(false));
                    }
                    self.commit(std::mem::take(&mut gathered))?;
                    if self.round.has_live_stream.load(Ordering::Relaxed) {
                        // A pipe can keep the round open forever, so compact after each commit. The compaction at the end
                        // of the round reports any lasting error.
                        let _ = self.round.context.ingester.compact_and_expire();
                    }
                    not_before = Instant::now() + GROUP_TIME;
                }
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        // The last round commits the rewrites whatever the budget says. Any other may leave them to a later round.
        let schedule = self.round.schedule_unless_last();
        if schedule.is_none_or(|it| has_come(self.rewrites.due(it.is_backlog || self.round.has_more()))) {
            gathered.append(&mut self.rewrites.take(true));
        }
        self.commit(gathered)?;
        // These duplicates wait for pages among those rewrites, and so are carried over with them.
        if !self.duplicates.is_empty() {
            let contents = BatchContents { duplicates: self.duplicates, ..BatchContents::default() };
            self.rewrites.push(SealedBatch { kind: BatchKind::Rewrite, contents, staged: None });
        }
        Ok(self.total)
    }

    fn commit(&mut self, mut batches: Vec<SealedBatch>) -> Result<()> {
        let (ingester, started) = (self.round.context.ingester, Instant::now());
        if batches.is_empty() {
            return Ok(());
        }
        let staged = batches.iter_mut().enumerate().filter_map(|(index, batch)| Some((index, batch.staged.take()?)));
        let mut staged: Vec<_> = staged.collect();
        let mut contents: Vec<BatchContents> = batches.into_iter().map(|batch| batch.contents).collect();
        contents[0].duplicates.append(&mut self.duplicates);
        let pages: Vec<_> = contents.iter().flat_map(|batch| &batch.pages).map(|page| page.id).collect();

        let transaction = ingester.begin()?;
        if let Some(writer) = ingester.writer() {
            staged.iter_mut().try_for_each(|(_, batch)| batch.match_to(&ingester.extractors(), writer))?;
        }
        let Reconciled { mut change, summary, still_pending } =
            reconcile(&mut ingester.ledger_mut(), ingester.epoch(), contents);
        self.duplicates = still_pending;
        // A failed worker has dropped its batch, so some of these checkpoints may cover pages that are lost.
        if self.round.has_failed() {
            ingester.ledger_mut().invalidate();
            return Ok(());
        }
        // With `--reparse` the ledger is not used to deduplicate, so the claims are kept to load each page only once.
        if self.round.context.reread != Reread::Everything {
            let mut claimed = unpoisoned(self.round.claimed.lock());
            pages.iter().for_each(|page| _ = claimed.remove(page));
        }
        let mut version = None;
        if let Some(transaction) = transaction.filter(|_| !change.is_empty()) {
            version = self.write(transaction, &mut change, &staged, started)?;
        }
        self.round.context.observer.committed(&summary, version, started.elapsed());
        self.total.add(&summary);
        Ok(())
    }

    /// Commits a change that is already applied to the ledger. Returns the new version's number.
    fn write(
        &mut self,
        transaction: Transaction<'_>,
        change: &mut Change,
        staged: &[(usize, StagedPages)],
        started: Instant,
    ) -> Result<Option<u64>> {
        let (ingester, extractors) = (self.round.context.ingester, &self.round.context.ingester.extractors());
        let mut rewritten_bytes = 0;
        let committed = ingester.commit(transaction, change, |transaction, change| {
            let may_have_revisits = ingester.ledger().may_have_revisits();
            let may_have_entity =
                &|extractor: &Registered, entity: &str| ingester.ledger().may_have_entity(extractor.name(), entity);
            let written = write_pages(
                transaction,
                extractors,
                change,
                staged,
                &LakeHints { may_have_entity, may_have_revisits },
            )?;
            warn_of_missing_rows(&written.underivable);
            rewritten_bytes = transaction.rewritten_bytes();
            let mut ledger = ingester.ledger_mut();
            written.fetches.dropped().for_each(|fetch| ledger.remove_fetch(fetch.id));
            for derived in staged.iter().flat_map(|(_, batch)| &batch.derived) {
                let read = derived.captures.iter().filter(|capture| derived.extractor.reads_address(&capture.entity));
                read.for_each(|capture| ledger.add_entity(derived.extractor.name(), &capture.entity));
            }
            Ok(())
        });
        let Some(version) = committed? else { return Ok(None) };
        if rewritten_bytes > 0 {
            self.rewrites.budget.spend(Instant::now(), rewritten_bytes, started.elapsed());
        }
        Ok(Some(version.number()))
    }
}

/// Whether rewrites are due. A test can hold them back with the failpoint.
fn has_come(due: Option<Instant>) -> bool {
    due.is_some_and(|due| due <= Instant::now()) && failpoint("rewrites.due").is_ok()
}
