//! Turns a page's HTML tables into rows of `page_table_rows`.

use std::collections::BTreeMap;

use pagelake_extractor::Output;
use pagelake_parse::collapse_to_string;

use crate::outline::{MAX_ROWS, Outline};
use crate::table_grid::{MAX_SLOTS, caption_of, grid_of};
use crate::tables::page_table_rows;

/// How many more bytes a page's rows may have than its text. Spans, captions and nested tables all repeat text.
const MAX_REPEATED_BYTES: usize = 32 << 20;

/// Returns whether it added them all.
pub(crate) fn add_table_rows(page_id: &str, outline: &Outline<'_>, output: &mut Output) -> bool {
    let elements = &outline.elements;
    let (mut slots_left, mut rows_left) = (MAX_SLOTS, MAX_ROWS);
    let mut bytes_left = outline.lines.text.len() + MAX_REPEATED_BYTES;
    let text_of = |at: usize| collapse_to_string(outline.text_of(&elements[at]));
    for (table_position, &table) in (0..).zip(&outline.data_tables) {
        let Some(grid) = grid_of(elements, &outline.lines.text, table, &mut slots_left) else { return false };
        let caption = caption_of(elements, table);
        let mut texts = BTreeMap::new();
        for (position, row) in (0..).zip(&grid) {
            let shown = || row.slots.iter().flatten().chain(&caption).copied();
            let bytes: usize = shown().map(|at| elements[at].text.len()).sum();
            if bytes > bytes_left || rows_left == 0 {
                return false;
            }
            (bytes_left, rows_left) = (bytes_left - bytes, rows_left - 1);
            for at in shown() {
                texts.entry(at).or_insert_with(|| text_of(at));
            }
            output.add(&[page_table_rows::Row {
                page_id,
                table_position,
                position,
                caption: caption.map(|at| &*texts[&at]).filter(|text| !text.is_empty()),
                is_header: row.is_header,
                cells: row.slots.iter().map(|slot| slot.map_or("", |at| &*texts[&at])).collect(),
            }]);
        }
    }
    true
}
