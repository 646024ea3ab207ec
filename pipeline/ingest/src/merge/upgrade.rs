//! Brings a part that lacks a table, or that an earlier release wrote, to the output's definitions.

use std::slice;
use std::sync::Arc;

use foldhash::HashMap;
use pagelake_extractor::{Extractors, Registered};
use pagelake_parse::Format;
use pagelake_schemas::{Origin, RAW, Table, TableGroup, captures, page_html, pages};
use pagelake_store::{Error, Part, Result, Scratch, Segment, Transaction, Version, Writer, map_in_parallel};

use crate::IngestSettings;
use crate::derive::{Capture, from_stored};
use crate::maintenance::upgrade;

/// The part itself is left as it is.
pub(super) fn upgraded_copy(part: &Part, extractors: &Extractors, settings: &IngestSettings) -> Result<Scratch> {
    tracing::info!(part = %part.name.display(), "upgrading a temporary copy");
    let copy = Scratch::copy_of(&part.version)?;
    let writer = copy.writer();
    let mut transaction = writer.begin()?;
    extractors.all.iter().try_for_each(|extractor| restore_ranks(&mut transaction, part, extractor, settings))?;
    transaction.commit()?;
    upgrade(writer, settings, &|_, _| {})?;

    // An upgrade fills the tables whose version is 0.
    let mut transaction = writer.begin()?;
    let base = transaction.base();
    let is_lacking = |it: &&Arc<Registered>| it.reads_html() && !it.groups().any(|group| base.groups().contains(group));
    if let Some(group) = extractors.all.iter().filter(is_lacking).flat_map(|it| it.groups()).next()
        && html_pages(base)? > base.rows(&page_html::TABLE.name)
    {
        return Err(Error::CannotFill { part: part.name.clone(), table: group.tables[0].name.clone() });
    }
    for group in &extractors.definitions.groups {
        let mut unfilled = TableGroup::clone(group);
        let Origin::Extractor { version, .. } = &mut unfilled.origin else { continue };
        *version = 0;
        if transaction.base().groups().iter().all(|stored| stored.name != group.name) {
            transaction.clear(&Arc::new(unfilled));
        }
    }
    transaction.commit()?;
    upgrade(writer, settings, &|_, _| {})?;
    Ok(copy)
}

fn html_pages(version: &Version) -> Result<u64> {
    let mut count = 0;
    for segment in version.segments(&RAW) {
        segment.for_each::<pages::Reader>(&pages::TABLE, |row| {
            count += u64::from(row.format == Format::Html.name());
            Ok(())
        })?;
    }
    Ok(count)
}

/// An export of format 2 has the best captures' rows, but not the table of captures that they were chosen from.
fn restore_ranks(
    transaction: &mut Transaction<'_>,
    part: &Part,
    extractor: &Arc<Registered>,
    settings: &IngestSettings,
) -> Result<()> {
    let (writer, base) = (transaction.writer(), transaction.base());
    let stored = |group: &TableGroup| base.groups().iter().find(|stored| stored.name == group.name);
    let lacking = extractor.captures.as_ref().filter(|table| base.files(&table.name).is_empty());
    let Some((table, best)) = lacking.zip(stored(&extractor.best)) else { return Ok(()) };

    let derive = |raw: &Segment| -> Result<Vec<Capture>> {
        let made = from_stored(writer, slice::from_ref(extractor), &[], raw, None)?;
        Ok(made.derived.into_iter().flat_map(|derived| derived.captures).collect())
    };
    let mut captures = HashMap::default();
    for found in map_in_parallel(&base.segments(&RAW), settings.workers(), derive) {
        captures.extend(found?.into_iter().map(|capture| (capture.rank.page.to_string(), capture)));
    }
    let unranked = || Error::CannotRank { part: part.name.clone(), table: best.tables[0].name.clone() };
    for segment in base.segments(best) {
        segment.for_each_key(|page| if captures.contains_key(page) { Ok(()) } else { Err(unranked()) })?;
    }

    let no_tables = || TableGroup { tables: Vec::new(), ..TableGroup::clone(&extractor.every) };
    let mut every = stored(&extractor.every).map_or_else(no_tables, |stored| TableGroup::clone(stored));
    every.tables.push(Arc::clone(table));
    let every = Arc::new(every);
    let segments = base.segments(&every);
    transaction.clear(&every);
    for mut segment in segments {
        let mut of_segment = Vec::new();
        segment.for_each_key(|page| {
            of_segment.extend(captures.remove_entry(page));
            Ok(())
        })?;
        segment.share_file(table, &encode(writer, &every, table, &of_segment)?, table);
        transaction.add(segment);
    }
    for others in Vec::from_iter(captures).chunks(every.segment_keys as usize) {
        transaction.add(encode(writer, &every, table, others)?);
    }
    Ok(())
}

fn encode(writer: &Writer, group: &Arc<TableGroup>, table: &Table, captures: &[(String, Capture)]) -> Result<Segment> {
    let rows = captures.iter().map(|(page_id, Capture { entity, rank })| captures::Row {
        page_id,
        entity,
        is_complete: rank.is_complete,
        captured_at: rank.captured_at,
        n_links: rank.links,
        saved_rows: None,
    });
    let mut segment = writer.segment(group);
    segment.write_as(&table.name, &rows.collect::<Vec<_>>())?;
    segment.finish()
}
