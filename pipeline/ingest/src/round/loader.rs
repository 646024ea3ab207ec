//! Takes one dump after another from its bytes to staged Parquet.

use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use pagelake_extractor::{Extractors, Output, Provenance, Registered};
use pagelake_parse::{Dump, Envelope, Fault, PageId};
use pagelake_store::{Error, Result, failpoint};

use super::batch::{Batch, Effect, Sealed};
use super::context::{Context, Reread};
use super::reading::Reading;
use super::settle::{Contents, SecondCopy};
use super::shared::Round;
use crate::ledger::{FileOutcome, Holds};
use crate::panics::{guarded, unpoisoned};

/// Smaller pages are parsed without asking: a thread has only one at a time.
const LARGE_PAGE: usize = 256 << 10;

/// New pages and recaptures go into separate batches, so that the former need not wait for the
/// rewrite budget.
pub(super) struct Loader<'a> {
    round: &'a Round<'a>,
    context: &'a Context<'a>,
    sealed: SyncSender<Sealed>,
    /// It also takes every outcome that has no rows.
    appending: Batch<'a>,
    rewriting: Batch<'a>,
    extractors: Arc<Extractors>,
    /// Each of those, with what it has made of the last page.
    outputs: Vec<(Arc<Registered>, Output)>,
}

/// Why a dump was not loaded.
enum Failure {
    Input(Fault),
    NoPage,
    FormReply,
    /// The round's failure, not the input's.
    Lake(Error),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Input(fault)
    }
}

/// What the lake and the other batches have of a page.
#[derive(Clone, Copy)]
enum Standing {
    Forgotten,
    Loaded(Holds),
    /// Some batch has it.
    Claimed,
    /// It is to be encoded, in place of the lake's rows of it if there are any.
    Wanted {
        is_in_lake: bool,
    },
}

fn outputs_of(extractors: &Extractors, context: &Context<'_>) -> Vec<(Arc<Registered>, Output)> {
    let skipped = &context.ingester.settings.skip_tables;
    extractors.all.iter().map(|extractor| (Arc::clone(extractor), extractor.output(skipped))).collect()
}

impl<'a> Loader<'a> {
    pub(super) fn new(round: &'a Round<'a>, sealed: SyncSender<Sealed>) -> Self {
        let context = round.context;
        let [appending, rewriting] =
            [Effect::Appends, Effect::Rewrites].map(|effect| Batch::new(context.ingester, effect));
        let extractors = context.ingester.extractors();
        Self { round, context, sealed, appending, rewriting, outputs: outputs_of(&extractors, context), extractors }
    }

    /// Where outcomes without rows are noted.
    pub(super) fn contents(&mut self) -> &mut Contents {
        &mut self.appending.contents
    }

    /// Takes a share of a file that has been read to its end. A single dump's file must be recorded in
    /// the very commit that adds its page: only then does the ledger take the page for provisional.
    pub(super) fn finish_file(&mut self, file: &Arc<Reading>, outcome: FileOutcome) {
        let has_grown = !outcome.outgrown.is_empty();
        let batch =
            if has_grown || self.rewriting.has_just_shared(file) { &mut self.rewriting } else { &mut self.appending };
        batch.contents.has_growth |= has_grown;
        batch.share(file);
        file.finish(outcome);
    }

    /// Takes over a share of a file, which may be its last. Only a commit may drop that.
    pub(super) fn keep_share(&mut self, file: Arc<Reading>) {
        self.appending.share(&file);
    }

    /// If a user has added or dropped a table, this seals all, so that the next pages get the right rows at once.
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
                // The committer only hangs up after a failure, which it reports.
                let _ = self.sealed.send(sealed);
            }
        }
        Ok(())
    }

    /// Loads or rejects a dump, and takes a share of its file. `name` is empty unless the dump is a
    /// member of a container. Returns its page, whether new or known.
    pub(super) fn load(
        &mut self,
        file: &Arc<Reading>,
        name: &str,
        bytes: &[u8],
        envelope: Envelope,
        lines_above: usize,
    ) -> Result<Option<PageId>> {
        self.context.observer.advanced(0, 1);
        let _permit = (bytes.len() > LARGE_PAGE).then(|| self.context.parsing.take(bytes.len()));
        match self.try_load(file, name, bytes, envelope) {
            Ok(id) => Ok(Some(id)),
            Err(Failure::Lake(error)) => Err(error),
            Err(Failure::FormReply) => {
                self.skip_form_reply(file);
                Ok(None)
            }
            Err(Failure::NoPage) => {
                self.contents().summary.skipped += 1;
                self.appending.share(file);
                Ok(None)
            }
            Err(Failure::Input(fault)) => {
                self.reject(file, name, fault.below(lines_above));
                Ok(None)
            }
        }
    }

    fn try_load(
        &mut self,
        file: &Arc<Reading>,
        name: &str,
        bytes: &[u8],
        envelope: Envelope,
    ) -> Result<PageId, Failure> {
        let ingester = self.context.ingester;
        let dump = guarded(|| Dump::decode(bytes, envelope))??;
        if dump.is_form_reply() {
            return Err(Failure::FormReply);
        }
        if !dump.is_page() {
            return Err(Failure::NoPage);
        }
        let id = dump.id();
        // Only a whole file of its own can grow.
        let is_confirmed = !name.is_empty() || file.stamp.is_none();
        // A file of one record has gained more. That record is now a member, and its page takes that name.
        let is_renamed = !name.is_empty() && file.held.contains(&id);
        let standing = self.standing(id, is_renamed, false);
        if !matches!(standing, Standing::Wanted { .. }) {
            self.pass_over(id, standing, file, is_confirmed);
            return Ok(id);
        }
        let page_id = id.to_string();
        let mut page = guarded(|| {
            let _ = failpoint("input.parse");
            dump.parse(&ingester.settings.limits, &self.extractors.sites)
        })??;
        ingester.redaction.apply(&mut page);
        for (extractor, output) in &mut self.outputs {
            guarded(|| extractor.extract(&page_id, &page, output))?;
        }

        // The claim comes only now, since a dump that is rejected must be so under each of its names.
        let may_replace_page = !file.held.is_empty() && name.is_empty();
        let batch = match self.standing(id, is_renamed, true) {
            Standing::Wanted { is_in_lake } if is_in_lake || may_replace_page || self.is_recapture() => {
                &mut self.rewriting
            }
            Standing::Wanted { .. } => &mut self.appending,
            standing => {
                self.pass_over(id, standing, file, is_confirmed);
                return Ok(id);
            }
        };
        batch.share(file);
        file.note_page(if page.is_complete == Some(false) { Holds::Part } else { Holds::Whole });
        batch.contents.confirmed.extend(is_confirmed.then_some(id));
        let source = [&file.source, name].concat();
        let modified_at = file.stamp.and_then(|stamp| stamp.modified_at);
        let provenance =
            Provenance { source: &source, modified_at, ingested_at: chrono::Utc::now().timestamp_micros() };
        batch.push((id, &page_id), &page, &self.outputs, &provenance).map_err(Failure::Lake)?;
        Ok(id)
    }

    /// With `replaces`, a page is wanted even if the lake has it. With `claims`, one that is wanted is this
    /// loader's to encode.
    fn standing(&self, id: PageId, replaces: bool, claims: bool) -> Standing {
        // The committer adds a page to the ledger before it drops the claim. Holding the ledger while
        // looking at the claims therefore cannot miss both.
        let ledger = self.context.ingester.ledger();
        let is_in_lake = ledger.has_page(id);
        if ledger.is_forgotten(id) {
            return Standing::Forgotten;
        }
        if is_in_lake && !replaces && self.context.reread != Reread::Everything {
            return Standing::Loaded(ledger.holds(id));
        }
        let mut claimed = unpoisoned(self.round.claimed.lock());
        let is_free = if claims { claimed.insert(id) } else { !claimed.contains(&id) };
        if is_free { Standing::Wanted { is_in_lake } } else { Standing::Claimed }
    }

    /// Whether the lake seems to have a capture of what the last page is a capture of.
    fn is_recapture(&self) -> bool {
        let ledger = self.context.ingester.ledger();
        self.outputs.iter().any(|(extractor, output)| {
            output.entity().is_some_and(|entity| ledger.may_have_entity(extractor.name(), entity))
        })
    }

    /// Counts a page that is not to be encoded.
    fn pass_over(&mut self, page: PageId, standing: Standing, file: &Arc<Reading>, is_confirmed: bool) {
        let contents = self.contents();
        match standing {
            Standing::Forgotten => {
                contents.summary.forgotten += 1;
                file.note_blocked(page);
                file.note_page(Holds::Part);
            }
            Standing::Loaded(holds) => {
                contents.summary.duplicate += 1;
                file.note_page(holds);
            }
            _ => contents.summary.duplicate += 1,
        }
        if matches!(standing, Standing::Claimed) {
            contents.copies.push(SecondCopy { page, file: Arc::clone(file), is_confirmed });
        } else {
            contents.confirmed.extend(is_confirmed.then_some(page));
            self.appending.share(file);
        }
    }

    /// Skips the HTML of a reply to a form, and keeps `after_load` from removing the only copy.
    pub(super) fn skip_form_reply(&mut self, file: &Arc<Reading>) {
        self.contents().summary.skipped += 1;
        file.note_page(Holds::Part);
        self.appending.share(file);
    }

    /// Rejects a file or one of its members, and takes a share of the file.
    pub(super) fn reject(&mut self, file: &Arc<Reading>, name: &str, fault: Fault) {
        let source = [&file.source, name].concat();
        self.contents().summary.rejected += 1;
        self.context.observer.rejected(&source, &fault);
        file.reject(source, fault);
        self.appending.share(file);
    }
}
