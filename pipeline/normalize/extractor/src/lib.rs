//! Turns a [`Page`] into rows. Pure: no I/O, no clock.
//!
//! | item | does |
//! |---|---|
//! | [`Redaction`] | Removes passwords and tokens from a page, before anything else reads it |
//! | [`RawRows`] | Gives the page's rows in the *raw tables*: `pages`, `meta`, `links` and `page_html` |
//! | [`StoredPage`] | Rebuilds a page from those rows |
//! | [`Extractor`] | Fills other tables through an [`Output`], from a fresh or a stored page alike |
//! | [`Extractors`] | Registers extractors, and sorts their tables into table groups |
//!
//! `docs/extending.md` shows how to write an extractor.
//!
//! ```
//! use pagelake_extractor::{RawRows, Redaction};
//! use pagelake_parse::{Dump, Envelope, Limits};
//!
//! let bytes = b"| csrf-token | s3cret |\n| About | https://example.com/about |";
//! let dump = Dump::decode(bytes, Envelope::default())?;
//! let mut page = dump.parse(&Limits::default(), &[])?;
//! Redaction::default().apply(&mut page);
//! assert_eq!(page.meta[0].value, None);
//!
//! let id = dump.id().to_string();
//! let rows = RawRows::of(&id, &page);
//! assert_eq!(rows.links().map(|link| link.host).collect::<Vec<_>>(), [Some("example.com")]);
//! # Ok::<(), pagelake_parse::Fault>(())
//! ```
//!
//! [`Page`]: pagelake_parse::Page

mod extractor;
mod extractors;
mod output;
mod raw;
mod redaction;
mod stored;

pub use extractor::{Extractor, Keeps};
pub use extractors::{Extractors, ReadDefinition, Registered};
pub use output::Output;
pub use raw::{Provenance, RawRows, int};
pub use redaction::{Redaction, RemovedSecrets, stored_address, without_secrets};
pub use stored::StoredPage;
