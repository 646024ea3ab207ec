//! The raw table `fetches`. A page is content, and a fetch is an event that may have given one.

use std::sync::{Arc, LazyLock};

use crate::{SEGMENT_KEYS, Table, TableGroup};

/// The table group of [`fetches`]. To write to a lake, use [`fetch_group`].
pub static FETCHES: LazyLock<Arc<TableGroup>> = LazyLock::new(|| group_of(&fetches::TABLE));

static RENAMED: LazyLock<Arc<TableGroup>> = LazyLock::new(|| {
    group_of(&Arc::new(Table { name: "pagelake_fetches".to_owned(), ..Table::clone(&fetches::TABLE) }))
});

/// Its rows are small, so its segments have more of them.
fn group_of(table: &Arc<Table>) -> Arc<TableGroup> {
    TableGroup { segment_keys: 4 * SEGMENT_KEYS, ..TableGroup::loaded("fetches", "fetch_id", &[table]) }.into()
}

/// The table group of the fetches in a lake that has the `stored` groups. If the user had a table called `fetches`
/// first, theirs keeps the name, and the lake's is `pagelake_fetches` from then on.
pub fn fetch_group(stored: &[Arc<TableGroup>]) -> &'static Arc<TableGroup> {
    let is_renamed = match stored.iter().find(|group| group.name == FETCHES.name) {
        Some(group) => group.table(&fetches::TABLE.name).is_none(),
        None => stored.iter().any(|group| group.table(&fetches::TABLE.name).is_some()),
    };
    if is_renamed { &RENAMED } else { &FETCHES }
}

table! {
    /// One row per time that an input shows an address being fetched, whatever came back.
    fetches "fetches", key(fetch_id) {
        /// A hash of what tells this fetch from others, in hex.
        fetch_id: Text,
        /// The address, as a browser spells it.
        url: Text,
        /// The host of `url`, in lower case and in Punycode.
        host: Nullable<Text>,
        /// When it was fetched, as the input states it.
        captured_at: Nullable<Timestamp>,
        /// `captured_at`, or else the input file's modification time; for a pipe, the time of reading.
        seen_at: Timestamp,
        /// The request's method, such as `GET`.
        method: Nullable<Text>,
        /// The response's status code.
        status: Nullable<Int32>,
        /// The response's `Content-Type`, in lower case and without parameters.
        media_type: Nullable<Text>,
        /// The response's `Location`, made absolute.
        location: Nullable<Text>,
        /// The response's headers as a JSON object, with names in lower case, and without cookies and other secrets.
        headers: Nullable<Text>,
        /// Whether it is a WARC revisit, whose body is that of an earlier fetch.
        is_revisit: Bool,
        /// The page that came back, or that a revisit refers to. NULL for a redirect, an error or a picture.
        page_id: Nullable<Text>,
        /// The input's absolute path, then `!member` for a member or record of a container.
        source: Text,
        /// The record's place in its input, from 0. Fetches are in the order of `seen_at`, `position` and `fetch_id`.
        position: Int64,
        /// Whether the page is known to be cut short.
        is_cut: Bool,
        /// Whether `headers` lacks some, because they exceeded 32 kB.
        are_headers_cut: Bool,
        /// `WARC-Record-ID`.
        record_id: Nullable<Text>,
        /// `WARC-Payload-Digest`.
        payload_digest: Nullable<Text>,
        /// A revisit's `WARC-Refers-To`.
        refers_to_id: Nullable<Text>,
        /// A revisit's `WARC-Refers-To-Target-URI`.
        refers_to_url: Nullable<Text>,
        /// A revisit's `WARC-Refers-To-Date`.
        refers_to_at: Nullable<Timestamp>,
    }
}
