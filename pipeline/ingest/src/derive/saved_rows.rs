//! The rows of a capture that cannot be derived again, because the lake does not store its HTML.
//!
//! A table that keeps the best capture drops the rows of the others. If the best one is later removed, the next
//! must supply its rows, so such a capture saves them as JSON in its row of the table of captures.

use std::collections::BTreeMap;

use foldhash::HashMap;
use pagelake_extractor::{Output, Registered};
use pagelake_parse::PageId;
use pagelake_schemas::{Cell, RowBuffer, saved_rows};
use pagelake_store::{Keys, Result, Segment, Transaction, Writer};

use super::stored::parse_id;

/// The rows of each table, by its name.
type Tables = BTreeMap<String, Vec<Vec<Cell>>>;

/// The rows that `output` has for the extractor's tables of best captures.
pub(crate) fn save(extractor: &Registered, output: &Output) -> String {
    let of_best = output.rows().filter(|(table, _)| extractor.best.table(&table.name).is_some());
    let tables: Tables = of_best.map(|(table, rows)| (table.name.clone(), rows.to_cells())).collect();
    serde_json::to_string(&tables).expect("the keys are strings")
}

/// Adds the saved rows of some captures to the tables of best captures, with the address that a capture comes with
/// as their `page_url`. Returns the captures that had any saved.
pub(crate) fn restore(
    transaction: &mut Transaction<'_>,
    extractor: &Registered,
    pages: &HashMap<PageId, Option<String>>,
) -> Result<Vec<PageId>> {
    let (mut restored, keys): (_, Keys) = (Vec::new(), pages.keys().collect());
    for segment in transaction.search(&extractor.every, "page_id", &keys)? {
        let (best, pages) = restore_from(transaction.writer(), extractor, &segment, (pages, &keys))?;
        transaction.add(best);
        restored.extend(pages);
    }
    Ok(restored)
}

/// The rows that [`restore`] adds for the captures in one segment, and those captures. `keys` has the `pages`.
pub(crate) fn restore_from(
    writer: &Writer,
    extractor: &Registered,
    segment: &Segment,
    (pages, keys): (&HashMap<PageId, Option<String>>, &Keys),
) -> Result<(Segment, Vec<PageId>)> {
    let (mut best, mut restored) = (writer.segment(&extractor.best), Vec::new());
    let Some(captures) = &extractor.captures else { return Ok((best.finish()?, restored)) };
    segment.for_each::<saved_rows::Reader>(captures, |row| {
        let Some(json) = row.saved_rows.filter(|_| keys.contains(row.page_id)) else { return Ok(()) };
        let mut tables: Tables = serde_json::from_str(json).map_err(|error| segment.damaged(error))?;
        let page = parse_id(segment, row.page_id)?;
        for table in &extractor.best.tables {
            let url_column = table.columns.iter().position(|column| column.name == "page_url");
            let mut rows = RowBuffer::new(table);
            for mut cells in tables.remove(&table.name).unwrap_or_default() {
                if let Some((cell, url)) = url_column.and_then(|at| cells.get_mut(at)).zip(pages[&page].as_ref()) {
                    *cell = Cell::Text(url.clone());
                }
                // The table may have gained columns since.
                rows.push(cells.iter().chain(std::iter::repeat(&Cell::Null)).take(table.columns.len()));
            }
            best.write_buffer(table, &rows)?;
        }
        restored.push(page);
        Ok(())
    })?;
    Ok((best.finish()?, restored))
}
