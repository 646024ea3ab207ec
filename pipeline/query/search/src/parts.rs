//! The segments of a version that search reads. Each has an index of its own, named after its checksums.

use std::sync::Arc;

use pagelake_schemas::{Definitions, Table, TableGroup, fetch_group};
use pagelake_store::{Segment, Version};

use crate::Result;

/// Raise it with any change to what an index file has: its layout, the words, the terms, the stemmers or the zones.
const INDEX_FORMAT: u32 = 1;

const KEY_DIGITS: usize = 32;

pub(crate) const PAGE_CONTENT: &str = "page_content";
pub(crate) const HEADINGS: &str = "headings";

/// The tables that a search's result depends on, by the names that always mean the built-in ones.
pub const TABLES_READ: [&str; 5] = ["pages", "links", "pagelake_fetches", PAGE_CONTENT, HEADINGS];

/// A segment, or one of the segments in a pack.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    /// Equal for two parts only if they have the same rows.
    pub(crate) key: String,
    pub(crate) segment: Segment,
    group: Arc<TableGroup>,
}

impl Part {
    /// One of its group's tables. A version of an older format may lack it.
    pub(crate) fn table(&self, name: &str) -> Option<&Table> {
        self.group.table(name).map(Arc::as_ref)
    }
}

/// A page's title is in one table group and its text in another, and the two are merged at different times.
pub(crate) struct Parts {
    pub(crate) raw: Vec<Part>,
    pub(crate) content: Vec<Part>,
}

impl Parts {
    pub(crate) fn of(version: &Version, definitions: &Definitions) -> Result<Self> {
        let groups = definitions.groups_with(version.groups());
        let with_table = |table| {
            groups.iter().find(|group| group.table(table).is_some()).map_or(Ok(Vec::new()), |it| parts_of(version, it))
        };
        Ok(Self { raw: with_table("pages")?, content: with_table(PAGE_CONTENT)? })
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.raw.iter().chain(&self.content).map(|part| part.key.as_str())
    }
}

/// Whether a name has the form of a [`Part`]'s key.
pub(crate) fn is_key(name: &str) -> bool {
    name.len() == KEY_DIGITS && name.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// The table of fetches, and its parts.
pub(crate) fn fetch_parts(version: &Version) -> Result<(&Table, Vec<Part>)> {
    let group = fetch_group(version.groups());
    Ok((&group.tables[0], parts_of(version, group)?))
}

fn parts_of(version: &Version, group: &Arc<TableGroup>) -> Result<Vec<Part>> {
    let part = |segment: Segment| {
        let identity = format!("{INDEX_FORMAT} {:?} {} {}", char::UNICODE_VERSION, group.name, segment.content_id());
        Part {
            key: blake3::hash(identity.as_bytes()).to_hex()[..KEY_DIGITS].to_owned(),
            segment,
            group: Arc::clone(group),
        }
    };
    Ok(version.parts(group)?.into_iter().map(part).collect())
}
