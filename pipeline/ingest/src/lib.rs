//! Wires the stages together: files in, commits out.
//!
//! ```text
//!            ┌─ worker: read, hash, parse, extract, encode ─┐
//! files ─────┤                                              ├── batches ──> committer ──> lake
//!            └─ worker: ...                                 ┘                   │
//!                  └──────────────── reads ── ledger ── changes ────────────────┘
//! ```
//!
//! A *round* loads one list of files. [`Ingester::ingest`] runs one, and a [`Daemon`] runs one after
//! another on what arrives. Each worker takes a dump all the way to Parquet, so its bytes never
//! leave one core's cache. A large file or a pipe is a *stream*: a thread of its own unpacks it for the
//! workers, from one round to the next. The committer alone *settles* which pages are new, which capture is best
//! and which page was half-written. It asks the *ledger*, a cache of the lake's own tables.
//! Extractors are seen only through their trait.
//!
//! ```
//! use pagelake_ingest::{Ingester, Settings};
//! use pagelake_source::Inputs;
//!
//! let folder = tempfile::tempdir()?;
//! let dump = folder.path().join("page.txt");
//! std::fs::write(&dump, "| About | https://example.com/about |")?;
//! let ingester = Ingester::open(&folder.path().join("lake"), Settings::default(), "ingest")?;
//! let inputs = Inputs::find(&[dump], Default::default(), ingester.root());
//! assert_eq!(ingester.ingest(&inputs, false, &())?.loaded, 1);
//! assert_eq!(ingester.ingest(&inputs, false, &())?.duplicate, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod after_load;
mod capture;
mod commit;
mod daemon;
mod derive;
mod forget;
mod gone;
mod housekeeping;
mod http;
mod ingest;
mod ingester;
mod ledger;
mod memory;
mod metrics;
mod migrate;
mod monitor;
mod outdated;
mod own_tables;
mod page_log;
mod panics;
mod redact;
mod refill;
mod repair;
mod report;
mod round;
mod saved_rows;
mod session;
mod settings;
mod stored;
mod take_over;
mod upgrade;
mod upkeep;

pub use daemon::Daemon;
pub use forget::{ForgottenPage, Selector, find_pages, forget, forgotten_pages, undo_forget};
pub use http::serve_http;
pub use ingester::Ingester;
pub use monitor::{Assignment, DaemonState, Monitor};
pub use own_tables::{add_table, drop_table};
pub use redact::redact_and_rebuild;
pub use refill::Refilled;
pub use repair::RepairPlan;
pub use report::{FILE_STEPS, Observer, Summary};
pub use settings::{AfterLoad, Settings};
pub use stored::for_each_page;
pub use upgrade::{rebuild, upgrade};
