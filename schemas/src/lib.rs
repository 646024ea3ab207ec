//! What a table is, and the tables that every lake has.
//!
//! A [`Table`] is a value: a name, a key and columns. A lake's manifest holds those of its own
//! tables, so they need not be known when pagelake is compiled. One that is known then is a
//! [`table!`] declaration, from which come the value, a typed row that an encoder can take, and a
//! reader of such rows. Tables that are stored together form a [`TableGroup`].
//!
//! ```
//! pagelake_schemas::table! {
//!     /// One row per price on a page.
//!     prices "prices", key(page_id, position) {
//!         /// The page.
//!         page_id: Text,
//!         /// The price's place in the page.
//!         position: Int32,
//!         /// The amount, if it is a number.
//!         cents: Nullable<Int64>,
//!     }
//! }
//!
//! # fn main() {
//! assert_eq!(prices::TABLE.key, ["page_id", "position"]);
//! assert!(prices::TABLE.schema().field(2).is_nullable());
//! # }
//! ```

#[macro_use]
mod declare;

mod address_history;
mod buffer;
mod column_type;
mod definitions;
mod dependencies;
mod excerpts;
mod fetch_table;
mod internal;
mod names;
mod pandas;
mod raw;
mod reader;
mod sql_definition;
mod table;
mod table_group;
#[doc(hidden)]
pub mod typed;
mod typed_row;
mod view;

pub use address_history::{AddressHistory, ENDING_STATUSES};
pub use buffer::{Cell, RowBuffer};
pub use column_type::{ColumnType, type_name};
pub use definitions::{Check, Definitions};
pub use dependencies::in_dependency_order;
pub use excerpts::{
    entities, fetch_events, fetch_ids, input_fingerprints, page_copies, page_ends, page_ids, page_origins, page_urls,
    ranks, saved_rows,
};
pub use fetch_table::{FETCHES, fetch_group, fetches};
pub use internal::{
    CHANGED_PAGES, FORGOTTEN, FORGOTTEN_URLS, INPUTS, MERGE_KEYS, captures, captures_of, changed_pages, forgotten,
    forgotten_urls, inputs, merge_keys,
};
pub use names::{is_reserved_name, names_to_try, reserved_name, usual_name};
pub use raw::{PAGE_LOG, RAW, REJECTS, links, meta, page_html, page_log, pages, rejects};
pub use reader::RowReader;
pub use sql_definition::SqlDefinition;
pub use table::{Column, Table, is_internal, is_plain_name};
pub use table_group::{Origin, SEGMENT_KEYS, TableGroup};
pub use typed_row::{ColumnSink, TypedRow, Values};
pub use view::View;
