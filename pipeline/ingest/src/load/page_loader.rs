//! Takes one record after another from its bytes to staged Parquet: deduplicate, parse, redact, extract, encode.

use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use pagelake_extractor::{Extractors, Output, Provenance, Registered, stored_address};
use pagelake_parse::{Content, Dump, Envelope, Fault, Page, PageId};
use pagelake_source::{Body, Coverage, ReadOutcome, Record};
use pagelake_store::{Result, failpoint};

use super::batch::{Batch, BatchKind, SealedBatch};
use super::context::{LoadContext, Reread};
use super::in_flight::InFlight;
use super::reconcile::PendingDuplicate;
use super::record_fetch::{PageOrigin, RecordFetch};
use super::round::Round;
use crate::Summary;
use crate::fetches::{Fetch, Outcome, RecordPlace};
use crate::ledger::Ledger;
use crate::panics::{guarded, unpoisoned};
use crate::skipped::log_skip;

/// Pages up to this size are parsed without a permit, since each thread has only one at a time.
const LARGE_PAGE: usize = 256 << 10;

/// One worker's two open batches. Pages that replace rows are kept apart, so that the others need not wait for the
/// rewrite budget.
pub(super) struct PageLoader<'a> {
    round: &'a Round<'a>,
    context: &'a LoadContext<'a>,
    sealed: SyncSender<SealedBatch>,
    /// It also takes everything that has no rows, such as duplicates and rejects.
    appending: Batch<'a>,
    rewriting: Batch<'a>,
    extractors: Arc<Extractors>,
    /// Each of those extractors, with its rows for the page that was parsed last.
    outputs: Vec<(Arc<Registered>, Output)>,
}

/// What the lake and the uncommitted batches have of a page.
#[derive(Clone, Copy)]
enum DedupStatus {
    /// `forget` blocks it.
    Forgotten,
    /// The lake has it.
    Committed(Coverage),
    /// Another worker, or an earlier batch, is loading it.
    Claimed,
    /// It is to be loaded. If it `is_in_lake`, the new rows replace the old.
    Wanted { is_in_lake: bool },
}

fn outputs_of(extractors: &Extractors, context: &LoadContext<'_>) -> Vec<(Arc<Registered>, Output)> {
    let skipped = &context.ingester.settings.skip_tables;
    extractors.all.iter().map(|extractor| (Arc::clone(extractor), extractor.output(skipped))).collect()
}

impl<'a> PageLoader<'a> {
    pub(super) fn new(round: &'a Round<'a>, sealed: SyncSender<SealedBatch>) -> Self {
        let context = round.context;
        let [appending, rewriting] =
            [BatchKind::Append, BatchKind::Rewrite].map(|kind| Batch::new(context.ingester, kind));
        let extractors = context.ingester.extractors();
        Self { round, context, sealed, appending, rewriting, outputs: outputs_of(&extractors, context), extractors }
    }

    /// Counts the records that add no rows.
    pub(super) fn summary(&mut self) -> &mut Summary {
        &mut self.appending.contents.summary
    }

    /// Gives a batch a reference to an input. A worker must do this before it drops its own, which may be the last
    /// one: only the committer may drop that, or the checkpoint would never be stored.
    pub(super) fn hold(&mut self, input: &Arc<InFlight>) {
        self.appending.hold(input);
    }

    /// Puts the checkpoint of a finished input into a batch.
    ///
    /// If the input is one dump, this is the batch that has its page. The ledger marks a page as provisional only if
    /// the page and its input are in the same commit.
    pub(super) fn finish_input(&mut self, input: &Arc<InFlight>, outcome: ReadOutcome) {
        let withdraws = !outcome.withdrawn.is_empty();
        let batch =
            if withdraws || self.rewriting.has_just_held(input) { &mut self.rewriting } else { &mut self.appending };
        batch.contents.withdraws_pages |= withdraws;
        batch.hold(input);
        input.report().outcome = Some(outcome);
    }

    /// Sends the full batches to the committer. If a user has added or dropped a table, it sends both batches, and
    /// switches to the new extractors.
    pub(super) fn seal_full(&mut self) -> Result<()> {
        let extractors = self.context.ingester.extractors();
        if !Arc::ptr_eq(&extractors, &self.extractors) {
            self.seal_all()?;
            (self.outputs, self.extractors) = (outputs_of(&extractors, self.context), extractors);
        }
        self.seal(Batch::is_full)
    }

    pub(super) fn seal_all(&mut self) -> Result<()> {
        self.seal(|_| true)
    }

    fn seal(&mut self, is_due: impl Fn(&Batch<'a>) -> bool) -> Result<()> {
        for batch in [&mut self.appending, &mut self.rewriting].into_iter().filter(|batch| is_due(batch)) {
            let sealed = batch.seal()?;
            if !sealed.contents.is_empty() {
                // The committer only closes the channel after a failure, which it reports.
                let _ = self.sealed.send(sealed);
            }
        }
        Ok(())
    }

    /// Loads, skips or rejects one record. If it is a dump and the whole input, returns its page, new or known.
    /// An error is the lake's, and fails the round.
    pub(super) fn load(
        &mut self,
        input: &Arc<InFlight>,
        place: &RecordPlace,
        record: Record<'_>,
    ) -> Result<Option<PageId>> {
        let mut page = None;
        match record {
            Record::Skipped(reason) => self.skip(&input.name, &place.member, reason),
            Record::Fetch(envelope, body) => self.load_fetch(input, place, &envelope, body),
            Record::Fault(fault) => self.reject(input, &place.member, fault),
            Record::Dump { bytes, envelope, lines_above } => {
                page = self.load_dump(input, place, (&bytes, envelope), lines_above)?
            }
        }
        // An input that is one dump must stay in the open batch until `finish_input`.
        if place.member.is_empty() { Ok(page) } else { self.seal_full().map(|()| None) }
    }

    fn load_dump(
        &mut self,
        input: &Arc<InFlight>,
        place: &RecordPlace,
        (bytes, envelope): (&[u8], Envelope),
        lines_above: usize,
    ) -> Result<Option<PageId>> {
        let LoadContext { observer, parsing, .. } = self.context;
        observer.advanced(0, 1);
        let _permit = (bytes.len() > LARGE_PAGE).then(|| parsing.acquire(bytes.len()));
        let of_fetch = envelope.of_fetch();
        let dump = match guarded(|| Dump::decode(bytes, envelope)).flatten() {
            Ok(dump) => dump,
            Err(fault) => {
                self.load_fetch(input, place, &of_fetch, Body::Fault(fault.below(lines_above)));
                return Ok(None);
            }
        };
        let envelope = dump.envelope();
        match dump.content() {
            Content::Page => match self.load_page(input, place, &dump) {
                Ok(loaded) => return loaded,
                Err(fault) => self.load_fetch(input, place, envelope, Body::Fault(fault.below(lines_above))),
            },
            Content::NoPage => self.load_fetch(input, place, envelope, Body::NoPage),
            Content::FormReply => self.load_fetch(input, place, envelope, Body::FormReply),
            Content::MadeByTool => self.skip(&input.name, &place.member, "a page that the mirroring tool made"),
        }
        Ok(None)
    }

    /// Takes in a record that gave no page.
    fn load_fetch(&mut self, input: &Arc<InFlight>, place: &RecordPlace, envelope: &Envelope, body: Body) {
        let outcome = if matches!(body, Body::Fault(_)) { Outcome::Rejected } else { Outcome::NoPage };
        let record = RecordFetch { ingester: self.context.ingester, input, place, envelope };
        if let Some(fetch) = record.without_page(outcome) {
            // A revisit stands for a page, and a file that has only a redirect or an error has nothing else to lose.
            let is_of_html = fetch.media_type.as_ref().is_some_and(|media_type| media_type.contains("html"));
            if (fetch.event.borrows_page() && is_of_html)
                || (place.member.is_empty() && fetch.event.status >= Some(300))
            {
                input.note_coverage(Coverage::Whole);
            }
            self.add_fetch(input, fetch);
        }
        match body {
            Body::Fault(fault) => return self.reject(input, &place.member, fault),
            // The input has the only copy of the reply, and so must never be deleted.
            Body::FormReply => input.note_coverage(Coverage::Partial),
            Body::NoPage => {}
        }
        log_skip(&input.name, &place.member, "a fetch that gave no page");
        self.summary().skipped += 1;
    }

    /// Adds a fetch that gave no page, or one that the lake has, unless the lake has the fetch too or blocks it.
    fn add_fetch(&mut self, input: &Arc<InFlight>, fetch: Fetch) {
        let (event, ledger) = (&fetch.event, self.context.ingester.ledger());
        if ledger.blocks_fetch(event) {
            input.note_coverage(Coverage::Partial);
        } else if !ledger.has_fetch(event.id) {
            let may_change_latest = event.page.is_some() || event.ends_page() || event.borrows_page();
            let rewrites = may_change_latest && self.has_latest_rows(&ledger, &event.url);
            let batch = if rewrites { &mut self.rewriting } else { &mut self.appending };
            batch.hold(input);
            batch.push_fetch(fetch);
        }
    }

    /// The outer error is the dump's, and the inner one the lake's.
    fn load_page(
        &mut self,
        input: &Arc<InFlight>,
        place: &RecordPlace,
        dump: &Dump<'_>,
    ) -> Result<Result<Option<PageId>>, Fault> {
        let (id, member, ingester) = (dump.id(), &*place.member, self.context.ingester);
        let record = RecordFetch { ingester, input, place, envelope: dump.envelope() };
        // A page is provisional only if it is a whole input, and its source says that this may be half-written.
        let is_confirmed = !member.is_empty() || input.provisional.is_none();
        // A JSON Lines file of one line was loaded as a single dump. Now that it has more lines, that page is loaded
        // again, so that its `source` ends in `!1`.
        let became_member = !member.is_empty() && input.withdrawable().contains(&id);
        let status = self.dedup_status(id, became_member, false);
        if !matches!(status, DedupStatus::Wanted { .. }) {
            // A known page may have come from another address, or at another time.
            let may_be_new_fetch = !matches!(status, DedupStatus::Forgotten) && !record.is_repeat_of(id);
            let parsed = may_be_new_fetch.then(|| self.parse(dump).ok()).flatten();
            let fetch = parsed.and_then(|(_, origin)| record.with_page(id, origin, true));
            self.skip_known_page((id, fetch), status, input, is_confirmed);
            return Ok(Ok(Some(id)));
        }
        let (page_id, (page, origin)) = (id.to_string(), self.parse(dump)?);
        // The page itself is not blocked, since another address may have it too.
        if page.url.as_deref().is_some_and(|url| ingester.ledger().blocks_url(url)) {
            self.summary().forgotten += 1;
            input.note_coverage(Coverage::Partial);
            return Ok(Ok(None));
        }
        for (extractor, output) in &mut self.outputs {
            guarded(|| extractor.extract(&page_id, &page, output))?;
        }

        // The page is claimed only after it has parsed, so that every copy of a bad dump is rejected, not only the first.
        let may_withdraw = member.is_empty() && !input.withdrawable().is_empty();
        let status = self.dedup_status(id, became_member, true);
        let is_new = matches!(status, DedupStatus::Wanted { is_in_lake: false });
        let fetch = record.with_page(id, origin, !is_new);
        let batch = match status {
            DedupStatus::Wanted { .. } if !is_new || may_withdraw || self.is_recapture() => &mut self.rewriting,
            DedupStatus::Wanted { .. } => &mut self.appending,
            status => {
                self.skip_known_page((id, fetch), status, input, is_confirmed);
                return Ok(Ok(Some(id)));
            }
        };
        batch.hold(input);
        input.note_coverage(if page.is_complete == Some(false) { Coverage::Partial } else { Coverage::Whole });
        batch.contents.confirmed.extend(is_confirmed.then_some(id));
        let (source, ingested_at) = (&[&input.name, member].concat(), chrono::Utc::now().timestamp_micros());
        let provenance = Provenance { source, modified_at: input.modified_at, ingested_at };
        Ok(batch.push((id, &page_id), &page, &self.outputs, &provenance, fetch).map(|()| Some(id)))
    }

    /// A dump's page, without its secrets.
    fn parse<'d>(&self, dump: &'d Dump<'_>) -> Result<(Page<'d>, PageOrigin), Fault> {
        let ingester = self.context.ingester;
        let mut page = guarded(|| {
            let _ = failpoint("input.parse");
            dump.parse(&ingester.settings.limits, &self.extractors.sites)
        })??;
        let (url, captured_at) = (page.url.as_deref().map(stored_address), page.captured_at);
        let secrets = ingester.redaction.apply(&mut page);
        Ok((page, PageOrigin { url, captured_at, secrets }))
    }

    /// With `replace`, a page is wanted even if the lake has it. With `claim`, a wanted page is claimed for this worker.
    fn dedup_status(&self, id: PageId, replace: bool, claim: bool) -> DedupStatus {
        // The committer adds a page to the ledger before it drops the claim. Holding the ledger while
        // looking at the claims therefore cannot miss both.
        let ledger = self.context.ingester.ledger();
        let is_in_lake = ledger.has_page(id);
        if ledger.is_forgotten(id) {
            return DedupStatus::Forgotten;
        }
        if is_in_lake && !replace && self.context.reread != Reread::Everything {
            return DedupStatus::Committed(ledger.coverage(id));
        }
        let mut claimed = unpoisoned(self.round.claimed.lock());
        let is_free = if claim { claimed.insert(id) } else { !claimed.contains(&id) };
        if is_free { DedupStatus::Wanted { is_in_lake } } else { DedupStatus::Claimed }
    }

    /// Whether the lake may have another capture of the entity that the last parsed page shows.
    fn is_recapture(&self) -> bool {
        let ledger = self.context.ingester.ledger();
        let has_entity = |(extractor, output): &(Arc<Registered>, Output)| {
            output.entity().is_some_and(|it| ledger.may_have_entity(extractor.name(), it))
        };
        self.outputs.iter().any(has_entity)
    }

    /// Whether a table that keeps latest pages may have rows for an address.
    fn has_latest_rows(&self, ledger: &Ledger, url: &str) -> bool {
        self.extractors.all.iter().any(|it| it.best.follows_fetches() && ledger.may_have_entity(it.name(), url))
    }

    /// Counts a page that is a duplicate or forgotten, and keeps the fetch that gave it.
    fn skip_known_page(
        &mut self,
        (page, fetch): (PageId, Option<Fetch>),
        status: DedupStatus,
        input: &Arc<InFlight>,
        is_confirmed: bool,
    ) {
        let contents = &mut self.appending.contents;
        match status {
            DedupStatus::Forgotten => {
                contents.summary.forgotten += 1;
                input.report().skipped_as_forgotten.push(page);
                input.note_coverage(Coverage::Partial);
            }
            DedupStatus::Committed(coverage) => {
                contents.summary.duplicate += 1;
                input.note_coverage(coverage);
            }
            _ => {
                contents.summary.duplicate += 1;
                return self.appending.push_duplicate(PendingDuplicate {
                    page,
                    input: Arc::clone(input),
                    is_confirmed,
                    fetch,
                });
            }
        }
        contents.confirmed.extend(is_confirmed.then_some(page));
        self.hold(input);
        fetch.into_iter().for_each(|fetch| self.add_fetch(input, fetch));
    }

    /// Skips an input, or one of its members.
    pub(super) fn skip(&mut self, input: &str, member: &str, reason: &str) {
        self.context.ingester.skipped().add(input, member, reason);
        self.summary().skipped += 1;
    }

    /// Rejects an input, or one of its members.
    pub(super) fn reject(&mut self, input: &Arc<InFlight>, member: &str, fault: Fault) {
        let source = [&input.name, member].concat();
        self.summary().rejected += 1;
        self.context.observer.rejected(&source, &fault);
        input.report().add_reject(source, fault);
        self.hold(input);
    }
}
