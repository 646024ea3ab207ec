//! Full-text search over a lake's pages, with an index that is only a cache.
//!
//! A [`Searcher`] takes a [`Query`] and a version, and gives [`Results`]. An [`Updater`] indexes new commits ahead of
//! the next search.
//!
//! Each segment of `pages` and of `page_content` has one index file, which is named after the segment's checksums and
//! never changes. The index of a version is therefore just the files of its segments. It cannot be stale, snapshots share
//! it, and compaction and `forget` replace its files as they replace the lake's. A search builds any that are missing.
//!
//! | job | modules |
//! |---|---|
//! | Text to terms | `words`, `terms`, `zone`, `query` |
//! | Building a file | `parts` lists the segments, `documents` and `columns` read one, and `builder` indexes it |
//! | Keeping files | `index_file`, `checked_bytes` and `directory` are the format; `folder`, `loader`, `updater` |
//! | Searching | `searcher`; `addresses` and `corpus` find the pages to cover; `matching`, `ranking` |
//! | Showing hits | `results`, `snippet` |

mod addresses;
mod builder;
mod checked_bytes;
mod columns;
mod control;
mod corpus;
mod directory;
mod documents;
mod error;
mod folder;
mod index_file;
mod loader;
mod matching;
mod parts;
mod query;
mod ranking;
mod results;
mod searcher;
mod snippet;
mod terms;
mod updater;
mod words;
mod zone;

pub use control::Control;
pub use error::{Error, Result};
pub use parts::TABLES_READ;
pub use query::{Mode, Query};
pub use ranking::Hit;
pub use results::Results;
pub use searcher::Searcher;
pub use snippet::Markers;
pub use updater::Updater;
