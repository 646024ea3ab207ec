//! Finds repeated texts in a batch without reading them.
//!
//! In a column read from a Parquet dictionary, equal texts have the same 16-byte view.

use std::hash::BuildHasher;

use datafusion::arrow::array::{Array, StringViewArray, UInt32Array};
use foldhash::fast::RandomState;

/// Stands for NULL, whose own view is arbitrary. No text has it, since no array has that many buffers.
const NULL_VIEW: u128 = u128::MAX;
const EMPTY_SLOT: u32 = u32::MAX;

/// The first row of each distinct view, and for every row the place of its view among those.
/// Rows with the same place are equal. Equal rows may have different places.
pub fn distinct_views(texts: &StringViewArray) -> (UInt32Array, UInt32Array) {
    // An open-addressing table of places. A `HashMap` of views is eight times as large, and misses the CPU's cache.
    let mut slots = vec![EMPTY_SLOT; (2 * texts.len()).next_power_of_two()];
    let (mask, hasher) = (slots.len() - 1, RandomState::default());
    let (mut seen, mut first_rows) = (Vec::with_capacity(texts.len()), Vec::new());
    let mut places = vec![0; texts.len()];
    for (row, (&view, place)) in texts.views().iter().zip(&mut places).enumerate() {
        let view = if texts.is_valid(row) { view } else { NULL_VIEW };
        let mut slot = hasher.hash_one(view) as usize & mask;
        while slots[slot] != EMPTY_SLOT && seen[slots[slot] as usize] != view {
            slot = (slot + 1) & mask;
        }
        if slots[slot] == EMPTY_SLOT {
            slots[slot] = seen.len() as u32;
            seen.push(view);
            first_rows.push(row as u32);
        }
        *place = slots[slot];
    }
    (first_rows.into(), places.into())
}
