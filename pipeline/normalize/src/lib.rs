//! Turns a [`Page`] into the rows of the raw and GitHub tables. Pure: no I/O, no clock.
//!
//! Reading a page, which may fail on a strange one, is apart from making its rows, which does
//! not. So one page never leaves a batch half-written.
//!
//! ```
//! use pagelake_normalize::{PullRequest, RawRows, Redaction};
//! use pagelake_parse::{Dump, Envelope, Limits};
//!
//! let bytes = b"| csrf-token | s3cret |\n| About | https://example.com/about |";
//! let dump = Dump::decode(bytes, Envelope::default())?;
//! let mut page = dump.parse(&Limits::default())?;
//! Redaction::default().apply(&mut page);
//! assert_eq!(page.meta[0].value, None);
//! assert!(PullRequest::read(&page).is_none());
//!
//! let id = dump.id().to_string();
//! let rows = RawRows::of(&id, &page);
//! assert_eq!(rows.links().map(|link| link.host).collect::<Vec<_>>(), [Some("example.com")]);
//! # Ok::<(), pagelake_parse::Fault>(())
//! ```
//!
//! A new site is one module here, plus its tables in `pagelake-schemas`.
//!
//! [`Page`]: pagelake_parse::Page

mod github;
mod raw;
mod redaction;
mod stored;

pub use github::{GithubRows, PullRequest};
pub use raw::{Origin, RawRows};
pub use redaction::Redaction;
pub use stored::StoredPages;

/// A count or an index as a column value. The limits keep both far below the bound.
fn int(count: usize) -> i32 {
    i32::try_from(count).unwrap_or(i32::MAX)
}
