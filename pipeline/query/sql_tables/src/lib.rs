//! Adds tables defined by SQL and data tables to a lake, and keeps the former current.
//!
//! A *refresh* pins a version, runs a table's query on it, and commits the rows. Only that commit takes the commit lock,
//! so loading never waits for a query. A *per-page* table, whose every row depends on one page, is computed for the
//! changed pages only. Any other is computed *whole*, when a table that it reads has changed.
//!
//! | module | job |
//! |---|---|
//! | `refresher` | Computes one table |
//! | `catch_up` | Refreshes all of them one after another, for a command |
//! | `scheduler`, `pacing` | Refresh them side by side as the lake changes, for the daemon |
//! | `supervisor` | Lets the parent process know which query has ended this one |
//! | `merged` | Computes them for the output of a merge |
//!
//! `pagelake_session` plans and runs the queries. `pagelake_store` knows what is due, and commits it.
//!
//! ```
//! use pagelake_schemas::Definitions;
//! use pagelake_session::{QuerySettings, TableSource};
//! use pagelake_sql_tables::Refresher;
//!
//! let folder = tempfile::tempdir()?;
//! let writer = pagelake_store::Writer::create(folder.path(), &Definitions::default().groups)?;
//! let query = TableSource::NewQuery("SELECT count(*) AS n FROM pages".to_owned());
//! Refresher::new(&writer, &QuerySettings::default())?.add("totals", &query)?;
//! assert_eq!(writer.lake().pin()?.rows("totals"), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catch_up;
mod merged;
mod pacing;
mod refresher;
mod scheduler;
mod supervisor;

pub use catch_up::catch_up;
pub use merged::add_to_merge;
pub use refresher::{Added, Refresher, are_current};
pub use scheduler::keep_current;
pub use supervisor::Supervisor;
