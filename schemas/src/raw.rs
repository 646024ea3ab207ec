//! The tables that loading itself fills, for any site.

use std::sync::{Arc, LazyLock};

use crate::TableGroup;

/// [`pages`], [`meta`], [`links`] and [`page_html`], which together hold all that extractors need of a page.
pub static RAW: LazyLock<Arc<TableGroup>> = LazyLock::new(|| {
    TableGroup::loaded("raw", "page_id", &[&pages::TABLE, &meta::TABLE, &links::TABLE, &page_html::TABLE]).into()
});

/// The table group of [`rejects`].
pub static REJECTS: LazyLock<Arc<TableGroup>> =
    LazyLock::new(|| TableGroup::loaded("rejects", "source", &[&rejects::TABLE]).into());

/// The table group of [`page_log`]. No row ever leaves it, so its segments can be large.
pub static PAGE_LOG: LazyLock<Arc<TableGroup>> = LazyLock::new(|| {
    TableGroup { segment_keys: 1 << 16, ..TableGroup::loaded("page_log", "page_id", &[&page_log::TABLE]) }.into()
});

table! {
    /// One row per capture of a page.
    pages "pages", key(page_id) {
        /// The first 128 bits, in hex, of BLAKE3 over the dump's text and its envelope's URL and time.
        page_id: Text,
        /// The page's address as a browser spells it, if the input shows it.
        url: Nullable<Text>,
        /// The host of `url`, in lower case and in Punycode.
        host: Nullable<Text>,
        /// The page's title. The table layout has none.
        title: Nullable<Text>,
        /// The `description` meta tag, or else the Open Graph or X one.
        description: Nullable<Text>,
        /// When the page was fetched, as the input states it: in its container, in a saving tool's note,
        /// or in GitHub's `request-id`.
        captured_at: Nullable<Timestamp>,
        /// The input file's modification time.
        modified_at: Nullable<Timestamp>,
        /// When the page was loaded.
        ingested_at: Timestamp,
        /// The input's absolute path, then `!member` for a member or record of a container.
        source: Text,
        /// `table`, `plain`, `html` or `json`.
        format: Text,
        /// Whether the dump reaches the end of the page. NULL where nothing marks the end.
        is_complete: Nullable<Bool>,
        /// The page's rows in `meta`.
        n_meta: Int32,
        /// The page's rows in `links`.
        n_links: Int32,
        /// The parser that read the dump. `ingest --reparse` reads it with the current one.
        parser_version: Int32,
        /// The evidence for `url`: the `envelope` that the page came in, a saving tool's `note`, a rule
        /// of its `site`, its `canonical` link, its `og` tag, or its `path` in a mirror.
        url_from: Nullable<Text>,
    }
}

table! {
    /// One row per meta tag of a page.
    meta "meta", key(page_id, position) {
        /// The page.
        page_id: Text,
        /// The tag's place in the page, from 0.
        position: Int32,
        /// The tag's name or property. NULL where the plain layout glues an unknown key to its value.
        key: Nullable<Text>,
        /// The tag's content. NULL for a secret, such as a CSRF token.
        value: Nullable<Text>,
    }
}

table! {
    /// One row per link of a page.
    links "links", key(page_id, position) {
        /// The page.
        page_id: Text,
        /// The link's place in the page, from 0.
        position: Int32,
        /// The link's text, trimmed, with runs of white space made one space. Empty if it has none.
        text: Text,
        /// The link's target, as a browser spells it. A relative one stays as written if the page's address is unknown.
        url: Text,
        /// The host of `url`, in lower case and in Punycode.
        host: Nullable<Text>,
        /// HTML only: the last 160 characters of the visible text since the link before.
        text_before: Nullable<Text>,
        /// HTML only: the moment of a time element in the link.
        time_at: Nullable<Timestamp>,
        /// HTML only: the first 80 characters of the visible text up to the next link.
        text_after: Nullable<Text>,
        /// HTML only: the part of the page that holds the link: `nav`, `footer`, `sidebar`,
        /// `comment` (text that a user wrote), `hidden` (dialogs, menus, templates) or else `main`.
        region: Nullable<Text>,
        /// HTML only: the link's `rel` attribute, in lower case, as in `nofollow ugc`.
        rel: Nullable<Text>,
    }
}

table! {
    /// One row per capture of an HTML page, with the page itself.
    page_html "page_html", key(page_id) {
        /// The page.
        page_id: Text,
        /// The page, decoded. Passwords, cookies and tokens are blanked, as are the values that `ingest.redact` names.
        html: Text,
        /// Whether it is XHTML, in which `/>` closes any element.
        is_xhtml: Bool,
        /// The encoding that the page came in, in which the queries of its links are encoded.
        charset: Nullable<Text>,
        /// What rewrote the addresses in `html`: `wayback`, `httrack`, another `mirror` tool such as wget, or `none`.
        rewritten_by: Nullable<Text>,
        /// In a mirror, the address that the page's file stands for. Its relative addresses start from there.
        mirror_url: Nullable<Text>,
        /// From HTTrack's log, the files that the page refers to: each one's address, a space, and its path in `html`.
        mirror_files: Nullable<TextList>,
    }
}

table! {
    /// One row per input, member or record that could not be loaded. The row is removed once that loads.
    rejects "rejects", key(source) {
        /// The input's absolute path, then `!member` for a member or record of a container.
        source: Text,
        /// The kind of fault, such as `empty`, `binary`, `unknown_format`, `malformed` or `too_large`.
        code: Text,
        /// The cause, and what to do about it.
        message: Text,
        /// The line at fault, from 1, if there is one.
        line: Nullable<Int32>,
        /// When the input was rejected.
        rejected_at: Timestamp,
    }
}

table! {
    /// One row per page that a version added, replaced or removed. Whoever has read it up to version N
    /// misses nothing by asking for `version > N`.
    page_log "page_log", key(version, page_id) {
        /// The version that made the change.
        version: Int64,
        /// The page.
        page_id: Text,
        /// `added`; `replaced`, by `ingest --reparse` or when a file of one record gained more; or `removed`, by `forget`, by `repair` or because the page was half-written.
        change: Text,
        /// When the version was committed.
        committed_at: Timestamp,
    }
}
