//! Writes a [`Change`](crate::ledger::Change) of the ledger to a transaction, so that the lake has it too.

mod best_rows;
mod fetches;
mod inputs;
mod latest;
mod pages;
mod promote;
mod revisits;
mod rivals;
mod staged;

pub(crate) use best_rows::LakeHints;
pub(crate) use fetches::{add_fetches, fetch_group_of, infer_fetches};
pub(crate) use inputs::write_inputs;
pub(crate) use pages::{carry_unknown_tables, write_pages};
pub(crate) use promote::{promote, warn_of_missing_rows};
pub(crate) use rivals::{captures_in, index_captures};
pub(crate) use staged::StagedPages;
