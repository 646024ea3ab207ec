//! The tables and views of a lake, stated once.
//!
//! Each table is one `table!` declaration. From it come the Arrow schema that every file is
//! written with, a typed row that an encoder can take, a reader of such rows, the output of
//! `pagelake schema`, and the table reference in the docs.
//!
//! ```
//! use pagelake_schemas::{Record, meta};
//!
//! assert_eq!(meta::Row::table().key, ["page_id", "position"]);
//! assert!(meta::TABLE.schema().field_with_name("value")?.is_nullable());
//! # Ok::<(), arrow::error::ArrowError>(())
//! ```

#[macro_use]
mod reader;
#[macro_use]
mod table;

mod excerpts;
mod github;
mod kind;
mod ledger;
mod pandas;
mod raw;
mod record;
mod view;

pub use excerpts::{page_pulls, page_ranks, page_urls};
pub use github::{PR_HISTORY, pr_commits, pr_events, pr_references, pr_review_threads, pull_requests};
pub use kind::ColumnType;
pub use ledger::{forgotten, inputs};
pub use raw::{links, meta, pages, rejects};
pub use reader::RowReader;
pub use record::{ColumnSink, Record, Values};
pub use table::{Column, Table};
pub use view::{VIEWS, View};

/// The tables that users read, in the order that the docs list them.
pub static TABLES: [&Table; 10] = [
    &pages::TABLE,
    &meta::TABLE,
    &links::TABLE,
    &rejects::TABLE,
    &pull_requests::TABLE,
    &pr_events::TABLE,
    &pr_commits::TABLE,
    &pr_review_threads::TABLE,
    &pr_references::TABLE,
    &PR_HISTORY,
];

/// The user-facing table of this name.
pub fn table(name: &str) -> Option<&'static Table> {
    TABLES.into_iter().find(|table| table.name == name)
}
