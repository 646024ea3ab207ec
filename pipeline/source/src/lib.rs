//! Finds input files, and gets the dumps out of them.
//!
//! [`Inputs`] lists the files under some paths, and an [`Inbox`] keeps listing those that arrive.
//! An [`Input`] reads one. [`unpack`] opens whatever it is, compressed or a container, and hands over the bytes of each
//! dump in it. A [`Fetcher`] gets a page from the web. Only a [`Removal`] changes an input.
//!
//! ```
//! use pagelake_parse::Limits;
//! use pagelake_source::{Entry, unpack};
//!
//! let lines = "{\"html\": \"<p>one\"}\n{\"html\": \"<p>two\"}\n";
//! let mut members = Vec::new();
//! unpack(&mut lines.as_bytes(), &Limits::default(), &mut Vec::new(), &mut |member, entry| {
//!     assert!(matches!(entry, Entry::Dump { .. }));
//!     members.push(member.to_owned());
//!     std::ops::ControlFlow::Continue(())
//! })?;
//! assert_eq!(members, ["!1", "!2"]);
//! # Ok::<(), std::io::Error>(())
//! ```

mod bookmark;
#[cfg(target_os = "linux")]
mod cache;
mod digest;
mod fetch;
mod filter;
mod find;
mod httrack;
mod input;
mod names;
mod pipe;
mod removal;
mod role;
mod scan;
mod selection;
mod stamp;
mod unpack;
mod watch;
mod writers;

pub use bookmark::{Bookmark, Comparison};
#[cfg(target_os = "linux")]
pub use cache::{is_uncached, prefetch};
pub use fetch::{FetchError, FetchSettings, Fetcher, shown_address};
pub use filter::Filter;
pub use find::Inputs;
pub use input::{Callbacks, Extent, Input};
pub use names::{path_of, source_name};
pub use removal::{Removal, is_gone};
pub use selection::Selection;
pub use stamp::Stamp;
pub use unpack::{Entry, Sink, unpack};
pub use watch::{Arrival, Inbox, InboxCounters, InboxHandle, Memory, WatchSettings};
pub use writers::files_being_written;
