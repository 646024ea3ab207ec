//! The folder source: local files, listed once by a [`FolderSource`] or followed by a [`FolderWatch`].
//!
//! # How a growing file is loaded exactly once
//!
//! Two rules of the ingester do most of the work. A page's id is a hash of its dump, so a page that is read twice
//! is stored once. And a file's checkpoint commits with the file's last rows, so a crash can repeat reading but never
//! skip any. This module adds the rest:
//!
//! 1. **Has the file changed?** Its checkpoint has a *fingerprint* of its size, times and inode (`metadata`). If that is
//!    the same, the file is not opened.
//! 2. **A JSON Lines or WARC file has grown.** The checkpoint's *position* has the offset after the last complete
//!    record, and its *digest* a hash of all bytes read. If the file still starts with those bytes, reading resumes at
//!    the offset, and otherwise at the start. `containers::json` and `containers::warc` find the record boundaries, and
//!    `Unpacker::waits_for_more` leaves an incomplete last record for the next read if `reader` says that the file may grow.
//! 3. **A file that is one dump has grown.** The page of such a file is always *provisional*, complete or not, since any
//!    file may still grow, and a longer dump has another id. If the old page is a prefix of the file (`growth`), it is
//!    withdrawn in the commit that adds the new one. Otherwise the file was overwritten with another capture, and both
//!    pages stay. `inputs::provisional` keeps a withdrawn page that another input gave too.
//! 4. **The file was renamed.** The checkpoint's *identity*, a hash of the inode and birth time, finds its old row.
//! 5. **Undated records are read again.** Their fetches' ids are made from the file's *edition*, which stays the same
//!    while the file only grows (`edition`). So they are repeats then, and new fetches once the file is overwritten.
//!
//! The commit itself is in `load::reconcile` of `pagelake-ingest`, and `publish` of `pagelake-store`.
//! After the commits, `gone` drops the checkpoints of deleted files, and `after_load` deletes or archives loaded ones.

mod after_load;
mod digest;
mod edition;
mod file;
mod filter;
mod gone;
mod growth;
mod metadata;
#[cfg(target_os = "linux")]
mod page_cache;
mod paths;
mod position;
mod reader;
mod removal;
mod scan;
mod selection;
mod shared;
mod source;
mod watch;
mod writers;

pub use file::modified_at;
pub use filter::Filter;
pub use paths::{path_of, source_name};
pub use selection::Selection;
pub use shared::AfterLoad;
pub use source::FolderSource;
pub use watch::{FolderWatch, WatchSettings};
