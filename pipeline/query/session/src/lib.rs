//! SQL over a lake, with DataFusion.
//!
//! A [`Database`] is a lake with its views and a memory limit. A [`Session`] runs statements on it,
//! each on the version that is newest when it starts, and a [`Printer`] writes their rows.
//! Every front end hands its [`Statement`]s to a session, so all give the same rows.
//!
//! | module | its part in a statement |
//! |---|---|
//! | `context` | sets up DataFusion for the session |
//! | `running` | gives the statement threads of its own, and cancels it |
//! | `guard` | refuses what is too large or not allowed |
//! | `catalog`, `system` | resolve names: the lake's tables and views, and Postgres's system tables |
//! | `dialect` | rewrites it so that DataFusion gives Postgres's answer |
//! | `optimizer` | keeps DataFusion's rules from changing its result |
//! | `interruptible` | puts cancellation checks into the optimized plan |
//! | `scan` | reads the lake's files |
//! | `output` | writes the rows |
//! | `error_messages` | turns DataFusion's errors into a message and a hint |
//!
//! Plans name tables and not files: the files come from the pinned version's manifest at the last
//! moment, so no listing is ever cached and a prepared statement never goes stale.
//!
//! ```
//! use pagelake_session::{Database, Settings};
//!
//! # tokio::runtime::Runtime::new()?.block_on(async {
//! let folder = tempfile::tempdir()?;
//! let lake = pagelake_store::Writer::create(folder.path(), &[])?.lake().clone();
//! let session = Database::new(lake, None, &Settings::default())?.session();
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
mod database;
mod describe;
mod error;
mod file_reader;
mod guard;
mod interruptible;
mod invariants;
mod memory;
mod optimizer;
mod output;
mod printable;
mod scan;
mod select_pages;
mod session;
mod settings;
mod statement;
mod status;
mod task;
mod variables;
mod views;

pub use database::Database;
pub use describe::{ColumnDescription, Description, describe};
pub use error::{Error, Result};
pub use invariants::violations;
pub use optimizer::with_guarded_rules;
pub use output::{Destination, Format, Grid, Printer, Style, csv_quoted, for_each_row, write_views};
pub use pagelake_dialect::parameters::{Parameter, Parameters};
pub use pagelake_dialect::{folded, postgres_type, type_named};
pub use printable::{printable, printable_json};
pub use select_pages::select_pages;
pub use session::{Rows, Session};
pub use settings::Settings;
pub use statement::Statement;
pub use status::{Findings, findings};
pub use task::has_stuck_statement;
pub use variables::Variables;
