//! Makes a change to the ledger in the lake too.

use pagelake_parse::PageId;
use pagelake_schemas::{inputs, rejects};
use pagelake_store::{Family, Keys, Result, Segment, Transaction, Writer};

use crate::derive::{GithubSegments, GithubWriter};
use crate::ledger::{Change, Ledger};

/// The segments that a worker wrote for some pages, whether or not the ledger took them all.
pub(crate) struct StagedPages {
    pub(crate) ids: Vec<PageId>,
    pub(crate) capture_ids: Vec<PageId>,
    pub(crate) raw: Segment,
    pub(crate) github: GithubSegments,
}

impl StagedPages {
    pub(crate) fn segments(&self) -> [&Segment; 3] {
        [&self.raw, &self.github.history, &self.github.best]
    }
}

/// Adds `change` to a transaction. `ledger` has had it already, and `batches` has the added pages.
pub(crate) fn apply(
    transaction: &mut Transaction<'_>,
    writer: &Writer,
    ledger: &Ledger,
    change: &Change,
    batches: Vec<StagedPages>,
) -> Result<()> {
    let best = change.of_best(ledger);
    let removed: Keys = change.removed.iter().collect();
    transaction.remove(Family::Raw, &removed)?;
    transaction.remove(Family::History, &removed)?;
    transaction.remove(Family::Best, &best.removed.iter().collect())?;

    // An older capture that takes over has only its raw rows left.
    let taking_over: Keys = best.added.iter().filter(|page| !change.added.contains_key(page)).collect();
    let mut derived = Vec::new();
    for raw in transaction.holders(Family::Raw, &taking_over)? {
        let mut github = GithubWriter::new(writer);
        github.push_stored(raw, Some(&taking_over))?;
        derived.push((github.finish()?.best, Keys::default()));
    }

    let staged = batches.into_iter().enumerate().flat_map(|(index, batch)| {
        let is_taken = |page: &PageId| change.added.get(page) == Some(&index);
        let left_out: Keys = batch.ids.iter().filter(|page| !is_taken(page)).collect();
        let not_best = batch.capture_ids.iter().filter(|page| !(is_taken(page) && best.added.contains(page))).collect();
        [(batch.raw, left_out.clone()), (batch.github.history, left_out), (batch.github.best, not_best)]
    });
    transaction.add_without(staged.chain(derived).collect())?;
    apply_files(transaction, ledger, change)?;
    apply_rejects(transaction, change)
}

fn apply_files(transaction: &mut Transaction<'_>, ledger: &Ledger, change: &Change) -> Result<()> {
    transaction.remove(
        Family::Inputs,
        &change.files.iter().filter(|&(_, &had_row)| had_row).map(|(path, _)| path).collect(),
    )?;
    let mut files: Vec<_> = change.files.keys().filter_map(|path| Some((path, ledger.file(path)?))).collect();
    files.sort_unstable_by_key(|&(path, _)| path);
    let page_ids: Vec<_> = files.iter().map(|(_, file)| file.page.map(|page| page.to_string())).collect();
    let rows = files.iter().zip(&page_ids).map(|((path, file), page_id)| inputs::Row {
        path,
        fingerprint: file.fingerprint,
        identity: file.identity,
        size: file.size.cast_signed(),
        page_id: page_id.as_deref(),
        is_provisional: file.is_provisional,
        rejected: file.rejected.iter().map(String::as_str).collect(),
        rejects_digest: file.rejects_digest,
    });
    transaction.add_rows(Family::Inputs, &rows.collect::<Vec<_>>())
}

fn apply_rejects(transaction: &mut Transaction<'_>, change: &Change) -> Result<()> {
    transaction.remove(Family::Rejects, &change.removed_rejects.iter().collect())?;
    let rejected_at = crate::now();
    let rows = change.added_rejects.iter().map(|reject| rejects::Row {
        source: &reject.source,
        code: reject.fault.code.name(),
        message: &reject.fault.message,
        line: reject.fault.line.and_then(|line| line.try_into().ok()),
        rejected_at,
    });
    transaction.add_rows(Family::Rejects, &rows.collect::<Vec<_>>())
}
