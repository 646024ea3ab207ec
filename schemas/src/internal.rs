//! The ingester's own tables. They commit with every version, but are not offered to readers.

use std::sync::{Arc, LazyLock};

use crate::{Table, TableGroup};

/// The table group of [`inputs`].
pub static INPUTS: LazyLock<Arc<TableGroup>> =
    LazyLock::new(|| TableGroup::loaded("inputs", "path", &[&inputs::TABLE]).into());

/// The table group of [`forgotten`].
pub static FORGOTTEN: LazyLock<Arc<TableGroup>> =
    LazyLock::new(|| TableGroup::loaded("forgotten", "page_id", &[&forgotten::TABLE]).into());

/// The table group of [`forgotten_urls`].
pub static FORGOTTEN_URLS: LazyLock<Arc<TableGroup>> =
    LazyLock::new(|| TableGroup::loaded("forgotten_urls", "url", &[&forgotten_urls::TABLE]).into());

/// The table group of [`changed_pages`]. Only a lake that has had a per-page table defined by SQL has it.
pub static CHANGED_PAGES: LazyLock<Arc<TableGroup>> = LazyLock::new(|| {
    let group = TableGroup::loaded("changed_pages", "page_id", &[&changed_pages::TABLE]);
    TableGroup { segment_keys: 1 << 16, ..group }.into()
});

/// The table group of [`merge_keys`]. Only snapshots and exports have it.
pub static MERGE_KEYS: LazyLock<Arc<TableGroup>> = LazyLock::new(|| {
    TableGroup { segment_keys: 1 << 18, ..TableGroup::loaded("merge_keys", "id", &[&merge_keys::TABLE]) }.into()
});

table! {
    /// One row per input: its checkpoint, and what the lake made of it.
    inputs "_inputs", key(path) {
        /// The input's name, such as a file's absolute path.
        path: Text,
        /// Changes whenever its content may have. 0 asks for the input to be read again.
        fingerprint: Int64,
        /// Identifies it across renames, or 0.
        identity: Int64,
        /// The bytes that were read.
        size: Int64,
        /// Its page, if it is a single dump.
        page_id: Nullable<Text>,
        /// Whether that page is to be withdrawn if the input turns out to have been half-written.
        is_provisional: Bool,
        /// The `source` of each of its rows in `rejects`.
        rejected: TextList,
        /// A digest of those rows, which tells whether a later read found the same faults.
        rejects_digest: Int64,
        /// Its coverage: `nothing` if it has no page, `whole` if the lake has each of its pages whole, and else `part`.
        /// NULL if that is not known.
        holds: Nullable<Text>,
        /// Its position: where to resume if it grows, in its source's own format.
        bookmark: Nullable<Text>,
        /// When to look at it again even if it has not changed.
        recheck_at: Nullable<Timestamp>,
        /// Its modification time when it was read.
        modified_at: Nullable<Timestamp>,
        /// For a container: a hash of the bytes that were read, in its source's own format.
        digest: Nullable<Text>,
        /// If it has undated fetches: the number that their ids are made from.
        edition: Nullable<Int64>,
    }
}

table! {
    /// One row per page that `forget` removed and blocks.
    forgotten "_forgotten", key(page_id) {
        /// The page.
        page_id: Text,
        /// Its address, so that `forget --undo --url` finds it.
        url: Nullable<Text>,
        /// The ids of the fetches that were removed with it, which are blocked too.
        fetches: Nullable<TextList>,
    }
}

table! {
    /// One row per address that `forget --url` blocks.
    forgotten_urls "_forgotten_urls", key(url) {
        /// The address, normalised, and without its fragment and its final `/`.
        url: Text,
        /// The ids of its fetches without a page that were removed.
        fetches: TextList,
    }
}

table! {
    /// One row per page whose rows a commit changed in a table group, until the tables defined by SQL have caught up.
    changed_pages "_changed_pages", key(page_id, table_group, version) {
        /// The page.
        page_id: Text,
        /// The table group's name.
        table_group: Text,
        /// The version that the commit made.
        version: Int64,
    }
}

table! {
    /// One row per thing that the lake had forgotten, and per input that it had read.
    merge_keys "_merge_keys", key(id) {
        /// A page's or a fetch's id, or a hash of an address or of an input's name.
        id: Text,
        /// `forgotten_page`, `forgotten_fetch`, `forgotten_url` or `input`.
        kind: Text,
        /// An input's, as in `_inputs`.
        fingerprint: Nullable<Int64>,
    }
}

table! {
    /// One row per capture of an entity. Each extractor that keeps best captures has such a table.
    captures "_captures", key(page_id) {
        /// The capture.
        page_id: Text,
        /// What it is a capture of, as the extractor names it.
        entity: Text,
        /// False if the page is known to be cut short.
        is_complete: Bool,
        /// As in `pages`.
        captured_at: Nullable<Timestamp>,
        /// As in `pages`.
        n_links: Int32,
        /// If its HTML is needed and not stored: its rows in the tables that keep the best capture, as JSON.
        saved_rows: Nullable<Text>,
    }
}

/// The table of [`captures`] that belongs to an extractor.
pub fn captures_of(extractor: &str) -> Table {
    Table { name: format!("_{extractor}_captures"), ..Table::clone(&captures::TABLE) }
}
