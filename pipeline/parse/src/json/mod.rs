//! JSON dumps: an object that lists meta tags and links, or one that wraps HTML.

mod exchange;
mod raw;
mod read;
mod syntax;
mod write;

pub(crate) use read::{JsonContent, classify, has_only_listed_fields, parse};
pub use syntax::read_json;
pub use write::{fetch_as_json, page_as_json};
pub(crate) use write::{html_as_json, listing_as_json};
