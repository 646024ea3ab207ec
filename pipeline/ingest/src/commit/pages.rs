//! Adding and removing pages and fetches, in the raw tables and in those of every extractor.

use std::sync::Arc;

use foldhash::HashSet;
use pagelake_extractor::Extractors;
use pagelake_parse::PageId;
use pagelake_schemas::{Origin, RAW, TableGroup};
use pagelake_store::{Keys, Result, Transaction};

use super::best_rows::{LakeHints, best_rows, latest_rows};
use super::fetches::FetchChange;
use super::latest::LatestChange;
use super::promote::promote;
use super::revisits::resolve_revisits;
use super::staged::StagedPages;
use crate::derive::Capture;
use crate::ledger::Change;
use crate::page_log::{self, PageChange};

/// What [`write_pages`] did.
pub(crate) struct Written {
    /// The captures that have become the best and could not be given rows: see [`promote`].
    pub(crate) underivable: Vec<PageId>,
    pub(crate) fetches: FetchChange,
}

/// Adds and removes the pages and the fetches of `change` in every table. `batches` has the added pages, each batch
/// with the index that `change` knows it by.
pub(crate) fn write_pages(
    transaction: &mut Transaction<'_>,
    extractors: &Extractors,
    change: &mut Change,
    batches: &[(usize, StagedPages)],
    hints: &LakeHints<'_>,
) -> Result<Written> {
    let mut fetches = FetchChange::of(transaction, change)?;
    if hints.may_have_revisits {
        resolve_revisits(transaction, &mut fetches)?;
    }
    let follows_fetches = extractors.all.iter().any(|extractor| extractor.best.follows_fetches());
    let latest =
        follows_fetches.then(|| LatestChange::of(transaction, change, &fetches)).transpose()?.unwrap_or_default();
    fetches.write(transaction)?;

    let removed: Keys = change.removed.iter().collect();
    let is_taken = |batch: usize, page: &PageId| change.added.get(page) == Some(&batch);
    transaction.remove(&RAW, &removed)?;
    let (mut additions, mut promotions) = (Vec::new(), Vec::new());
    for extractor in &extractors.all {
        let added = batches.iter().flat_map(|(index, batch)| {
            batch
                .of(extractor)
                .flat_map(|derived| &derived.captures)
                .filter(|capture| is_taken(*index, &capture.rank.page))
        });
        let added: Vec<&Capture> = added.collect();
        let best = if extractor.best.follows_fetches() {
            latest_rows(transaction, extractor, &latest, change, &added)?
        } else {
            best_rows(transaction, extractor, hints, (change, &removed), &added)?
        };
        if !extractor.every.tables.is_empty() {
            transaction.remove(&extractor.every, &removed)?;
        }
        transaction.remove(&extractor.best, &best.leaving)?;
        for (index, batch) in batches {
            let is_best = |page: &PageId| is_taken(*index, page) && best.staged.contains(page);
            additions.extend(batch.of(extractor).map(|derived| (derived.best.clone(), derived.beaten(is_best))));
        }
        promotions.push((extractor, best.promoted));
    }
    for (index, batch) in batches {
        let left_out: Keys = batch.ids.iter().filter(|page| !is_taken(*index, page)).collect();
        let segments = batch.derived.iter().map(|derived| &derived.every).chain([&batch.raw]);
        additions.extend(segments.map(|segment| (segment.clone(), left_out.clone())));
    }
    transaction.add_without(additions)?;
    let mut underivable = Vec::new();
    for (extractor, pages) in promotions {
        underivable.extend(promote(transaction, extractor, pages)?);
    }
    if !(change.added.is_empty() && change.removed.is_empty() && fetches.added.is_empty() && fetches.removed.is_empty())
    {
        carry_unknown_tables(transaction, extractors, &removed)?;
    }
    page_log::write(transaction, logged(change))?;
    Ok(Written { underivable, fetches })
}

/// Keeps the tables of extractors that this program lacks, but for the rows of removed pages. They get no rows for new
/// pages, so their version is set to 0, which makes a program that has the extractor derive them again.
pub(crate) fn carry_unknown_tables(
    transaction: &mut Transaction<'_>,
    extractors: &Extractors,
    removed: &Keys,
) -> Result<()> {
    let known: HashSet<&str> = extractors.definitions.groups.iter().map(|group| group.name.as_str()).collect();
    for stored in transaction.base().groups().to_vec().iter().filter(|group| !known.contains(&*group.name)) {
        let mut outdated = TableGroup::clone(stored);
        let Origin::Extractor { version, .. } = &mut outdated.origin else { continue };
        let (version, outdated) = (std::mem::take(version), Arc::new(outdated));
        if version > 0 {
            transaction.define(&outdated)?;
        }
        transaction.remove(&outdated, removed)?;
    }
    Ok(())
}

fn logged(change: &Change) -> Vec<(PageId, PageChange)> {
    let entered = |&page| (page, if change.removed.contains(&page) { PageChange::Replaced } else { PageChange::Added });
    let left = change.removed.iter().filter(|page| !change.added.contains_key(page));
    change.added.keys().map(entered).chain(left.map(|&page| (page, PageChange::Removed))).collect()
}
