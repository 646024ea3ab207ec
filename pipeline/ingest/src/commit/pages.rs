//! Adding and removing pages, in the raw tables and in those of every extractor.

use std::sync::Arc;

use foldhash::HashSet;
use pagelake_extractor::{Extractors, Registered};
use pagelake_parse::PageId;
use pagelake_schemas::{Origin, RAW, TableGroup};
use pagelake_store::{Keys, Result, Transaction};

use super::promote::promote;
use super::rivals::rival_captures;
use super::staged::StagedPages;
use crate::derive::BestChange;
use crate::ledger::Change;
use crate::page_log::{self, PageChange};

/// Adds and removes the pages of `change` in every table. `batches` has the added ones, each batch
/// with the index that `change` knows it by. `may_have` tells whether the lake may have an entity.
///
/// Returns the captures that have become the best and could not be given rows: see [`promote`].
pub(crate) fn write_pages(
    transaction: &mut Transaction<'_>,
    extractors: &Extractors,
    change: &Change,
    batches: &[(usize, StagedPages)],
    may_have: impl Fn(&Registered, &str) -> bool,
) -> Result<Vec<PageId>> {
    let mut underivable = Vec::new();
    if change.added.is_empty() && change.removed.is_empty() {
        return Ok(underivable);
    }
    let removed: Keys = change.removed.iter().collect();
    let is_taken = |batch: usize, page: &PageId| change.added.get(page) == Some(&batch);
    transaction.remove(&RAW, &removed)?;

    let mut additions = Vec::new();
    for extractor in &extractors.all {
        let added = batches.iter().flat_map(|(index, batch)| {
            batch
                .of(extractor)
                .flat_map(|derived| &derived.captures)
                .filter(|capture| is_taken(*index, &capture.rank.page))
        });
        let recaptured =
            added.clone().map(|capture| capture.entity.as_str()).filter(|entity| may_have(extractor, entity));
        let stored = rival_captures(transaction, extractor, &removed, recaptured)?;
        let best = BestChange::of(&stored, &change.removed, added);
        if !extractor.every.tables.is_empty() {
            transaction.remove(&extractor.every, &removed)?;
        }
        transaction.remove(&extractor.best, &best.removed.iter().collect())?;

        // A stored capture becomes the best if the one that beat it is removed.
        let older = best.added.iter().filter(|page| !change.added.contains_key(page));
        underivable.extend(promote(transaction, extractor, older.copied().collect())?);
        for (index, batch) in batches {
            let is_best = |page: &PageId| is_taken(*index, page) && best.added.contains(page);
            additions.extend(batch.of(extractor).map(|derived| (derived.best.clone(), derived.beaten(is_best))));
        }
    }
    for (index, batch) in batches {
        let left_out: Keys = batch.ids.iter().filter(|page| !is_taken(*index, page)).collect();
        let segments = batch.derived.iter().map(|derived| &derived.every).chain([&batch.raw]);
        additions.extend(segments.map(|segment| (segment.clone(), left_out.clone())));
    }
    transaction.add_without(additions)?;
    carry_unknown_tables(transaction, extractors, &removed)?;
    page_log::write(transaction, logged(change))?;
    Ok(underivable)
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
        let Origin::Extractor { name, keeps_best, version, definition } = stored.origin.clone() else { continue };
        let outdated = Arc::new(TableGroup {
            origin: Origin::Extractor { name, version: 0, keeps_best, definition },
            ..TableGroup::clone(stored)
        });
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
