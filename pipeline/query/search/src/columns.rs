//! The columns that search reads of each table.

#![allow(dead_code, unreachable_pub, reason = "the macro makes more than a reader needs")]

/// From `pages`.
pub(crate) mod pages {
    pagelake_schemas::rows! {
        /// The page.
        page_id: Text,
        /// Its own address.
        url: Nullable<Text>,
        /// Its title.
        title: Nullable<Text>,
        /// Its description.
        description: Nullable<Text>,
        /// The format of its dump.
        format: Text,
    }
}

/// From `links` or `headings`.
pub(crate) mod texts {
    pagelake_schemas::rows! {
        /// The page.
        page_id: Text,
        /// The link's or the heading's text.
        text: Text,
    }
}

/// From `page_content`.
pub(crate) mod content {
    pagelake_schemas::rows! {
        /// The page.
        page_id: Text,
        /// The language that it states.
        lang: Nullable<Text>,
        /// All its visible text.
        text: Text,
        /// Some lines of that.
        main_text: Nullable<Text>,
        /// The language that it is in.
        detected_lang: Nullable<Text>,
    }
}

/// From `fetches`: all that decides an address's latest page.
pub(crate) mod fetches {
    pagelake_schemas::rows! {
        /// The fetch.
        fetch_id: Text,
        /// Its address.
        url: Text,
        /// Its time.
        seen_at: Timestamp,
        /// Its method.
        method: Nullable<Text>,
        /// Its status.
        status: Nullable<Int32>,
        /// The page that it gave.
        page_id: Nullable<Text>,
        /// Its place in its input.
        position: Int64,
        /// Whether the page is cut short.
        is_cut: Bool,
    }
}
