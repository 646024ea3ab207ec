//! Finding the stored captures that a new or removed one competes with for being the best of its entity.

use pagelake_extractor::{Extractors, Registered};
use pagelake_schemas::{Table, ranks};
use pagelake_store::{Keys, Result, Segment, Transaction, Version, Writer};

use crate::derive::{Capture, Rank, parse_id};

/// Loads the indexes that [`rival_captures`] searches, so that a commit need not do so under its lock. Errors are
/// ignored here: the commit that needs the damaged file reports them.
pub(crate) fn index_captures(writer: &Writer, version: &Version, extractors: &Extractors) {
    for extractor in extractors.all.iter().filter(|extractor| extractor.captures.is_some()) {
        let _ = writer.index(&version.segments(&extractor.best), "page_id");
        let _ = writer.index(&version.segments(&extractor.every), "entity");
    }
}

/// Every stored capture of these entities, and of those that the removed pages are captures of.
pub(super) fn rival_captures<'a>(
    transaction: &mut Transaction<'_>,
    extractor: &Registered,
    removed: &Keys,
    entities: impl Iterator<Item = &'a str>,
) -> Result<Vec<Capture>> {
    let leaving = captures_of_pages(transaction, extractor, removed)?;
    let entities = entities.map(str::to_owned).chain(leaving.into_iter().map(|capture| capture.entity));
    find_captures(transaction, extractor, ("entity", |row| row.entity), &entities.collect())
}

/// The stored captures among some pages.
pub(super) fn captures_of_pages(
    transaction: &mut Transaction<'_>,
    extractor: &Registered,
    pages: &Keys,
) -> Result<Vec<Capture>> {
    find_captures(transaction, extractor, ("page_id", |row| row.page_id), pages)
}

fn find_captures(
    transaction: &mut Transaction<'_>,
    extractor: &Registered,
    (column, key_of): (&str, for<'r> fn(&ranks::Row<'r>) -> &'r str),
    keys: &Keys,
) -> Result<Vec<Capture>> {
    let mut found = Vec::new();
    let Some(table) = &extractor.captures else { return Ok(found) };
    for segment in transaction.search(&extractor.every, column, keys)? {
        found.extend(captures_in(&segment, table, |row| keys.contains(key_of(row)))?);
    }
    Ok(found)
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
