//! A lake on disk: Parquet files, versions, and the one rename that commits them.
//!
//! ```text
//! lake/
//!   current -> .versions/000042       the commit point
//!   pages -> current/pages            one fixed link per table
//!   .versions/000042/pages/*.parquet  hard links to files that never change
//!   .versions/000042/manifest.json    schemas, files, rows, checksums
//! ```
//!
//! Readers open a [`Lake`] and pin a [`Version`]; they write nothing. A [`Writer`] encodes rows
//! into [`Segment`]s, and a [`Transaction`] adds and removes rows in all tables at once. The store
//! knows only the tables that a manifest or its caller gives it, and not what their rows mean.
//! It takes rows only from files that match their checksums.
//!
//! | job | modules |
//! |---|---|
//! | Reading | `lake`, `version`, `manifest`, `segment`, `file`; for queries, `checked_file`, `row_lookup` and `blocks` |
//! | Writing files | `segment_writer`, `encode`, `staging` |
//! | Committing | `transaction`, `changes`, `next_version`, `publish`, `lock`. [`Writer::open`] cleans up after a crash. |
//! | Tables defined by SQL | `freshness` says what is due, `change_log` for which pages; `result_writer` encodes rows, and `refresh` commits them |
//! | Clean-up | `compact` and `merge_plan` for small segments; `pack`, `pack_plan` and `repack` for full ones; `expire` |
//! | Damage | `verify` reads everything; `checkup` is the daemon's incremental scrub; `survey` assesses damage for `repair` |
//! | Copies | `snapshot`, `export` and `merge` each make `contents`, which a `destination` takes; `merge_keys`, `scratch`, `location`, `bucket` |
//! | Formats 1 and 2 | `legacy` |
//!
//! ```
//! use pagelake_schemas::{REJECTS, rejects};
//! use pagelake_store::{Lake, Writer};
//!
//! let folder = tempfile::tempdir()?;
//! let writer = Writer::create(folder.path(), &[])?;
//! let mut transaction = writer.begin()?;
//! transaction.add_rows(&REJECTS, &[rejects::Row { source: "/inbox/a.png", ..Default::default() }])?;
//! transaction.commit()?;
//! assert_eq!(Lake::open(folder.path())?.pin()?.rows("rejects"), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blocks;
mod bucket;
mod change_log;
mod changes;
mod checked_file;
mod checkup;
mod compact;
mod contents;
mod create;
mod destination;
mod disk;
mod encode;
mod error;
mod expire;
mod export;
mod failpoint;
mod file;
mod freshness;
mod key_index;
mod keys;
mod lake;
mod layout;
mod legacy;
mod location;
mod lock;
mod manifest;
mod merge;
mod merge_keys;
mod merge_plan;
mod next_version;
mod owner;
mod pack;
mod pack_plan;
mod parallel;
mod publish;
mod refresh;
mod repack;
mod repair;
mod result_writer;
mod row_lookup;
mod scratch;
mod segment;
mod segment_writer;
mod snapshot;
mod staging;
mod survey;
mod transaction;
mod verify;
mod version;
mod writer;

pub use blocks::{BlockChecksums, BlockHasher, Tail};
pub use bucket::Bucket;
pub use checked_file::CheckedFile;
pub use checkup::{Checkup, Damage};
pub use destination::{EXTRA_PREFIX, Exported};
pub use error::{Error, Result};
pub use failpoint::failpoint;
pub use file::RowStream;
pub use freshness::{Due, Freshness};
pub use keys::Keys;
pub use lake::{Lake, lake_around, real_path};
pub use lock::{IngestLock, LockHolder};
pub use merge::{GrowingExport, Part, Sources};
pub use merge_keys::{MergeKey, MergeKeyWriter};
pub use merge_plan::Compaction;
pub use parallel::{cores, map_in_parallel};
pub use refresh::{Refresh, RowChange};
pub use repair::Repair;
pub use result_writer::ResultWriter;
pub use scratch::Scratch;
pub use segment::Segment;
pub use segment_writer::SegmentWriter;
pub use snapshot::SnapshotName;
pub use survey::{Fallback, Survey};
pub use transaction::Transaction;
pub use version::{TableFile, Version};
pub use writer::Writer;

/// Told how much of some long work is done, and how much there is.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);
