//! Makes a change to the ledger in the lake too.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use pagelake_extractor::{Extractors, Registered};
use pagelake_parse::PageId;
use pagelake_schemas::{FORGOTTEN, INPUTS, Origin, RAW, REJECTS, Table, TableGroup, forgotten, inputs, ranks, rejects};
use pagelake_store::{Keys, Result, Segment, Transaction, Version, Writer};

use crate::capture::{BestChange, Capture, Rank};
use crate::derive::{Derived, from_stored};
use crate::ledger::{Change, Holds, InputFile, Ledger};
use crate::page_log::{self, PageChange};
use crate::stored::parse_id;
use crate::take_over::take_over;

/// The segments that a worker wrote for some pages, whether or not the ledger took them all.
pub(crate) struct StagedPages {
    pub(crate) ids: Vec<PageId>,
    pub(crate) raw: Segment,
    pub(crate) derived: Vec<Derived>,
}

impl StagedPages {
    /// Makes the derived rows those of these extractors. A user may have added or dropped a table since they were written.
    pub(crate) fn match_to(&mut self, extractors: &Extractors, writer: &Writer) -> Result<()> {
        self.derived.retain(|derived| extractors.all.iter().any(|extractor| derived.is_of(extractor)));
        let mut lacking = extractors.all.clone();
        lacking.retain(|extractor| self.of(extractor).next().is_none());
        if !lacking.is_empty() {
            self.derived.extend(from_stored(writer, &lacking, &[], &self.raw, None)?.derived);
        }
        Ok(())
    }

    fn of(&self, extractor: &Arc<Registered>) -> impl Iterator<Item = &Derived> + Clone {
        self.derived.iter().filter(|derived| derived.is_of(extractor))
    }

    pub(crate) fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.derived.iter().flat_map(|derived| [&derived.every, &derived.best]).chain([&self.raw])
    }
}

/// Adds and removes the pages of `change` in every table. `batches` has the added ones, each batch
/// with the index that `change` knows it by. `may_have` tells whether the lake may have an entity.
///
/// Returns the captures that have become the best and could not be given rows: see [`take_over`].
pub(crate) fn apply_pages(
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

        let older = best.added.iter().filter(|page| !change.added.contains_key(page));
        underivable.extend(take_over(transaction, extractor, older.copied().collect())?);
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

/// Reads ahead what [`apply_pages`] searches to replace best captures, so that it need not do so
/// under the commit lock. A file that cannot be read fails the commit that needs it, and not this.
pub(crate) fn index_captures(writer: &Writer, version: &Version, extractors: &Extractors) {
    for extractor in extractors.all.iter().filter(|extractor| extractor.captures.is_some()) {
        let _ = writer.index(&version.segments(&extractor.best), "page_id");
        let _ = writer.index(&version.segments(&extractor.every), "entity");
    }
}

/// Every stored capture of these entities, and of those that the removed pages are captures of.
fn rival_captures<'a>(
    transaction: &mut Transaction<'_>,
    extractor: &Registered,
    removed: &Keys,
    entities: impl Iterator<Item = &'a str>,
) -> Result<Vec<Capture>> {
    let Some(table) = &extractor.captures else { return Ok(Vec::new()) };
    let mut find = |column, keys: &Keys, key_of: for<'r> fn(&ranks::Row<'r>) -> &'r str| {
        let mut found = Vec::new();
        for segment in transaction.search(&extractor.every, column, keys)? {
            found.extend(captures_in(&segment, table, |row| keys.contains(key_of(row)))?);
        }
        Ok(found)
    };
    let leaving = find("page_id", removed, |row| row.page_id)?;
    let entities = entities.map(str::to_owned).chain(leaving.into_iter().map(|capture| capture.entity));
    find("entity", &entities.collect(), |row| row.entity)
}

/// Some of the rows that a segment has in a table of captures.
pub(crate) fn captures_in(
    segment: &Segment,
    table: &Table,
    is_wanted: impl Fn(&ranks::Row<'_>) -> bool,
) -> Result<Vec<Capture>> {
    let mut found = Vec::new();
    segment.for_each::<ranks::Reader>(table, |row| {
        if is_wanted(&row) {
            let (is_complete, captured_at, links) = (row.is_complete, row.captured_at, row.n_links);
            let rank = Rank { is_complete, captured_at, links, page: parse_id(segment, row.page_id)? };
            found.push(Capture { entity: row.entity.to_owned(), rank });
        }
        Ok(())
    })?;
    Ok(found)
}

/// The tables of an extractor that this program lacks gain no rows, and lose only those of removed
/// pages. Version 0 makes a program that has the extractor derive them again.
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

/// Makes the changes to `_inputs`, `_forgotten` and `rejects`. `ledger` has had them already.
pub(crate) fn apply_files(transaction: &mut Transaction<'_>, ledger: &Ledger, change: &Change) -> Result<()> {
    apply_inputs(transaction, ledger, change)?;
    apply_blocks(transaction, change)?;
    apply_rejects(transaction, change)
}

/// A page that grew from a forgotten one takes its address, so that `forget --undo --url` finds both.
fn apply_blocks(transaction: &mut Transaction<'_>, change: &Change) -> Result<()> {
    let (starts, mut urls) = (change.blocked.iter().map(|(_, start)| start).collect::<Keys>(), HashMap::default());
    for segment in transaction.search(&FORGOTTEN, &FORGOTTEN.key_column, &starts)? {
        segment.for_each::<forgotten::Reader>(&forgotten::TABLE, |row| {
            urls.extend(row.url.map(|url| (row.page_id.to_owned(), url.to_owned())));
            Ok(())
        })?;
    }
    let blocked = change.blocked.iter().map(|(page, start)| (page.to_string(), urls.get(&start.to_string())));
    let blocked: Vec<_> = blocked.collect();
    let rows = blocked.iter().map(|(page_id, url)| forgotten::Row { page_id, url: url.map(String::as_str) });
    transaction.add_rows(&FORGOTTEN, &rows.collect::<Vec<_>>())
}

fn apply_inputs(transaction: &mut Transaction<'_>, ledger: &Ledger, change: &Change) -> Result<()> {
    transaction
        .remove(&INPUTS, &change.files.iter().filter(|&(_, &had_row)| had_row).map(|(path, _)| path).collect())?;
    let mut files: Vec<_> = change.files.keys().filter_map(|path| Some((path, ledger.file(path)?))).collect();
    files.sort_unstable_by_key(|&(path, _)| path);
    let page_ids: Vec<_> = files.iter().map(|(_, file)| file.page.map(|page| page.to_string())).collect();
    let as_json = |file: &InputFile| serde_json::to_string(file.bookmark.as_ref()?).ok();
    let bookmarks: Vec<_> = files.iter().map(|(_, file)| as_json(file)).collect();
    let rows = files.iter().zip(&page_ids).zip(&bookmarks).map(|(((path, file), page_id), bookmark)| inputs::Row {
        path,
        fingerprint: file.fingerprint,
        identity: file.identity,
        size: file.size.cast_signed(),
        page_id: page_id.as_deref(),
        is_provisional: file.is_provisional,
        rejected: file.rejected.iter().map(String::as_str).collect(),
        rejects_digest: file.rejects_digest,
        holds: file.holds.map(Holds::name),
        bookmark: bookmark.as_deref(),
        recheck_at: file.recheck_at,
    });
    transaction.add_rows(&INPUTS, &rows.collect::<Vec<_>>())
}

fn apply_rejects(transaction: &mut Transaction<'_>, change: &Change) -> Result<()> {
    transaction.remove(&REJECTS, &change.removed_rejects.iter().collect())?;
    let rejected_at = transaction.time();
    let rows = change.added_rejects.iter().map(|reject| rejects::Row {
        source: &reject.source,
        code: reject.fault.code.name(),
        message: &reject.fault.message,
        line: reject.fault.line.and_then(|line| line.try_into().ok()),
        rejected_at,
    });
    transaction.add_rows(&REJECTS, &rows.collect::<Vec<_>>())
}
