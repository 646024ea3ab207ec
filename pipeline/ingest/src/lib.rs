//! Loads sources into a lake, exactly once: records in, commits out.
//!
//! ```text
//!              ┌─ worker: read, hash, parse, extract, encode ─┐
//! Source ──────┤                                              ├── batches ──> committer ──> lake
//!   inputs     └─ worker: ...                                 ┘                   │
//!                    └──────────────── reads ── ledger ── updates ────────────────┘
//! ```
//!
//! A *round* loads one list of inputs. [`Ingester::ingest`] runs one round, and a [`Daemon`] runs one after another on
//! the inputs that arrive. Sources and extractors are seen only through their traits.
//!
//! Exactly once rests on two rules:
//!
//! - **No page twice.** A page's id is a hash of its text, and of the URL and time that its container gives. A worker skips a page that the *ledger* (the lake's page
//!   ids and checkpoints, in memory) has, or that another worker has claimed.
//! - **No page lost.** An input's checkpoint is committed in the same transaction as the last of its rows
//!   (`load::in_flight`). After a crash the input is read again from its old checkpoint, and the first rule drops the repeats.
//!
//! | module | job |
//! |---|---|
//! | `load` | A round: workers, batches, deduplication and the committer |
//! | `ledger` | What the lake has, in memory |
//! | `derive` | Running extractors, on new pages and on stored ones |
//! | `fetches` | The rows of `fetches`, revisits, and which page is an address's latest |
//! | `commit` | Writing a change of the ledger to the lake's tables |
//! | `daemon` | The loop over a watched source, background work, and metrics |
//! | `maintenance` | `forget`, `repair`, `rebuild`, upgrades and users' own tables |
//! | `merge` | Making one export of several lakes or exports |
//!
//! ```
//! use pagelake_ingest::{IngestSettings, Ingester};
//! use pagelake_source::folder::FolderSource;
//! use pagelake_store::Writer;
//!
//! let folder = tempfile::tempdir()?;
//! let (dump, lake) = (folder.path().join("page.txt"), folder.path().join("lake"));
//! std::fs::write(&dump, "| About | https://example.com/about |")?;
//! let source = FolderSource::scan(&[dump], Default::default(), &lake, None);
//! let ingester = Ingester::new(Writer::create(&lake, &[])?, IngestSettings::default(), "ingest")?;
//! assert_eq!(ingester.ingest(&source, false, &())?.loaded, 1);
//! assert_eq!(ingester.ingest(&source, false, &())?.duplicate, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod commit;
mod daemon;
mod derive;
mod fetches;
mod ingester;
mod ledger;
mod load;
mod maintenance;
mod merge;
mod packing;
mod page_log;
mod panics;
mod report;
mod settings;
mod skipped;
mod source_context;

pub use daemon::{Daemon, DaemonState, serve_http};
pub use derive::for_each_page;
pub use ingester::Ingester;
pub use maintenance::{
    Backfilled, ForgottenPage, RepairPlan, Selected, Selector, add_table, drop_table, find_blocked, find_stored,
    forget, rebuild, redact_and_rebuild, undo_forget, upgrade,
};
pub use merge::{AddSqlTables, Merged, PageCounts, check_merge, forget_in_export, merge};
pub use report::{Observer, STEPS_PER_INPUT, Summary};
pub use settings::IngestSettings;
pub use skipped::SkippedFile;
