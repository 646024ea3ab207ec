//! SQL over a lake, with DataFusion.
//!
//! A [`Database`] is a lake with its views and a memory limit. A [`Session`] runs statements on it,
//! each on the version that is newest when it starts, and a [`Printer`] writes their rows.
//! Every front end hands its [`Statement`]s to a session, so all give the same rows.
//!
//! | module | role |
//! |---|---|
//! | `database`, `context` | open the lake, and set up DataFusion for a session |
//! | `session` | plans and runs a statement |
//! | `task` | runs each statement on its own threads, with a timeout and cancellation |
//! | `guard` | refuses the writes and the files that a front end may not use |
//! | `catalog`, `namespace` | resolve the names of tables and views |
//! | `optimizer` | works around DataFusion's optimizer rules that give wrong results |
//! | `interruptible` | adds cancellation checks to the optimized plan |
//! | `fast_paths` | sorts and groups repeated texts faster than DataFusion does |
//! | `wrapper`, `string_views` | what those two share: replacing how an operator executes, and compacting batches |
//! | `scan`, `file_reader`, `memory` | read the lake's files, within the memory limit |
//! | `data_files` | reads the user's CSV, Parquet and Arrow files, for `FROM 'teams.csv'` |
//! | `search` | the table function `search`, on `pagelake_search` |
//! | `near_duplicates` | the functions behind the view of that name |
//! | `cluster` | sends parts of the plan to Ballista |
//! | `table_query` | runs the query of a table defined by SQL, whole or for some pages |
//! | `output` | writes the rows |
//! | `describe`, `status`, `invariants`, `select_pages`, `search_query` | the queries behind `schema`, `status`, `verify`, `forget` and `search` |
//!
//! Everything that imitates Postgres, from the grammar to the error messages, is in `pagelake_dialect`.
//!
//! Logical plans name tables, not files. The file list comes from the pinned version's manifest during physical
//! planning, so no listing is cached and a prepared statement never goes stale.
//!
//! ```
//! use pagelake_session::{Database, QuerySettings};
//!
//! # tokio::runtime::Runtime::new()?.block_on(async {
//! let folder = tempfile::tempdir()?;
//! let lake = pagelake_store::Writer::create(folder.path(), &[])?.lake().clone();
//! let session = Database::new(lake, None, &QuerySettings::default())?.session();
//! let rows = session.json_rows("SELECT count(*) AS n FROM pages").await?;
//! assert_eq!(rows[0]["n"], 0);
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalog;
#[cfg(feature = "cluster")]
mod cluster;
mod context;
mod cpu_meter;
mod data_files;
mod database;
mod describe;
mod error;
mod fast_paths;
mod file_reader;
mod guard;
mod interruptible;
mod invariants;
mod literal;
mod memory;
mod namespace;
mod near_duplicates;
mod optimizer;
mod output;
mod printable;
mod scan;
mod search;
mod search_query;
mod select_pages;
mod session;
mod settings;
mod statement;
mod status;
mod string_views;
mod table_query;
mod task;
mod wrapper;

pub use database::Database;
pub use describe::{ColumnDescription, Description, describe};
pub use error::{Error, Result};
pub use guard::Origin;
pub use invariants::violations;
pub use literal::literal;
pub use output::{Destination, Format, Grid, Printer, Style, csv_quoted, for_each_row, write_views};
pub use pagelake_dialect::parameters::{Parameter, Parameters};
pub use pagelake_dialect::{SqlError, Variables, folded, postgres_type, type_named};
pub use printable::{printable, printable_json};
pub use search_query::{SearchQuery, marked_parts, on_host, typed_host};
pub use select_pages::select_pages;
pub use session::{Rows, Session};
pub use settings::QuerySettings;
pub use statement::Statement;
pub use status::{Findings, findings};
pub use table_query::{ChangedPages, TableQuery, TableRows, TableSource, built_in_views};
pub use task::has_stuck_statement;
