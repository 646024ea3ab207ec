//! Reads the bytes of one dump as a [`Page`]. Pure: no I/O, no clock, no global state.
//!
//! Reading takes two steps, so that a duplicate costs no more than its hash.
//! [`Dump::decode`] finds the format and the text, and with them the [`PageId`].
//! [`Dump::parse`] then gives the page, which borrows from that text where it can.
//!
//! ```
//! use pagelake_parse::{Dump, Envelope, Limits};
//!
//! let bytes = b"| og:type | website |\n| About | https://example.com/about |";
//! let dump = Dump::decode(bytes, Envelope::default())?;
//! let page = dump.parse(&Limits::default(), &[])?;
//! assert_eq!(page.meta[0].key.as_deref(), Some("og:type"));
//! assert_eq!(page.links[0].text, "About");
//! # Ok::<(), pagelake_parse::Fault>(())
//! ```
//!
//! | module | does |
//! |---|---|
//! | `dump`, `charset`, `sniff` | Detect the encoding and the format |
//! | `html`, `json`, `table`, `plain` | Parse one format each. The last two are the layouts of text dumps. |
//! | `envelope`, `exchange` | Define what comes with a dump, such as its URL and HTTP headers |
//! | `page` | Defines the result |
//! | `resolver`, `address`, `mirror`, `wayback` | Resolve and normalise URLs, undoing what saving tools rewrote |
//!
//! An HTML page keeps its markup as [`Html`], which is tokenized once. Extractors [`walk`](Html::walk) it as a
//! stream of [`Tag`]s and text, or share its [`tree`](Html::tree), which is built on demand.
//!
//! This crate has no site-specific rules. Those are a [`Site`], which the caller passes to [`Dump::parse`].
//!
//! A new format is one module with a `parse` function, and one arm in `sniff`.

mod address;
mod byte_set;
mod charset;
mod content;
mod dump;
mod envelope;
mod exchange;
mod fault;
mod field;
mod html;
mod json;
mod limits;
mod meta_keys;
mod mirror;
mod named_enum;
mod page;
mod page_id;
mod plain;
mod resolver;
mod site;
mod sniff;
mod space;
mod step;
mod table;
mod tag_kind;
mod text;
mod time;
mod wayback;

pub use address::{absolute, host, normal_spelling, url_key, without_fragment};
pub use byte_set::byte_set;
pub use charset::utf16_as_utf8;
pub use content::Content;
/// The crate whose types [`Html::tree`] returns.
pub use dom_query;
pub use dump::Dump;
pub use envelope::{Envelope, Markup, MirrorAddresses};
pub use exchange::{Exchange, Revisit, is_get};
pub use fault::{Code, Fault};
pub use field::{Field, FieldKind};
pub use html::{Attribute, AttributeList, Tag, TooCostly, Visibility, VisibleParts, Visitor, decode_text, span_in};
pub use json::{fetch_as_json, page_as_json, read_json};
pub use limits::Limits;
pub use meta_keys::MetaKeys;
pub use mirror::is_host_folder;
pub use page::{Delivery, Format, Html, Link, Meta, Page, Region, Rewriter, Surroundings, UrlFrom};
pub use page_id::PageId;
pub use resolver::{FILES_SUFFIXES, Resolver};
pub use site::Site;
pub use sniff::{has_html, is_asset, is_binary, is_json, is_surely_dump, reject_known_format};
pub use space::{collapse_to_string, push_collapsed};
pub use tag_kind::TagKind;
pub use time::{Micros, format_time, parse_archive_time, parse_time};

/// Raised whenever some dump gives a different page than before; stored in `pages.parser_version`.
pub const PARSER_VERSION: i32 = 3;
