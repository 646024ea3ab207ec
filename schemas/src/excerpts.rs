//! A few columns of a table, for code that reads all of its rows and needs no more.

/// From any table with a `page_id`: that alone.
pub mod page_ids {
    rows! {
        /// The page.
        page_id: Text,
    }
}

/// From `fetches`: the key alone.
pub mod fetch_ids {
    rows! {
        /// The fetch.
        fetch_id: Text,
        /// Whether it is a revisit.
        is_revisit: Bool,
    }
}

/// From `fetches`: all that decides an address's latest page, and the page of a revisit.
pub mod fetch_events {
    rows! {
        /// As in `fetches`.
        fetch_id: Text,
        /// As in `fetches`.
        url: Text,
        /// As in `fetches`.
        captured_at: Nullable<Timestamp>,
        /// As in `fetches`.
        seen_at: Timestamp,
        /// As in `fetches`.
        method: Nullable<Text>,
        /// As in `fetches`.
        status: Nullable<Int32>,
        /// As in `fetches`.
        is_revisit: Bool,
        /// As in `fetches`.
        page_id: Nullable<Text>,
        /// As in `fetches`.
        position: Int64,
        /// As in `fetches`.
        is_cut: Bool,
        /// As in `fetches`.
        record_id: Nullable<Text>,
        /// As in `fetches`.
        payload_digest: Nullable<Text>,
        /// As in `fetches`.
        refers_to_id: Nullable<Text>,
        /// As in `fetches`.
        refers_to_url: Nullable<Text>,
        /// As in `fetches`.
        refers_to_at: Nullable<Timestamp>,
    }
}

/// From a table of captures: what each is a capture of.
pub mod entities {
    rows! {
        /// The entity.
        entity: Text,
    }
}

/// From a table of captures: all that decides which is the best.
pub mod ranks {
    rows! {
        /// The capture.
        page_id: Text,
        /// What it is a capture of.
        entity: Text,
        /// False if the page is known to be cut short.
        is_complete: Bool,
        /// As in `pages`.
        captured_at: Nullable<Timestamp>,
        /// As in `pages`.
        n_links: Int32,
    }
}

/// From a table of captures: the rows that each has saved.
pub mod saved_rows {
    rows! {
        /// The capture.
        page_id: Text,
        /// The rows, as JSON.
        saved_rows: Nullable<Text>,
    }
}

/// From `pages` or the forgotten pages: each one's address.
pub mod page_urls {
    rows! {
        /// The page.
        page_id: Text,
        /// Its address.
        url: Nullable<Text>,
    }
}

/// From `pages`: what each shows of the fetch that gave it.
pub mod page_origins {
    rows! {
        /// As in `pages`.
        page_id: Text,
        /// As in `pages`.
        url: Nullable<Text>,
        /// As in `pages`.
        captured_at: Nullable<Timestamp>,
        /// As in `pages`.
        modified_at: Nullable<Timestamp>,
        /// As in `pages`.
        ingested_at: Timestamp,
        /// As in `pages`.
        source: Text,
        /// As in `pages`.
        is_complete: Nullable<Bool>,
    }
}

/// From `pages`: whether each is cut short.
pub mod page_ends {
    rows! {
        /// The page.
        page_id: Text,
        /// Whether it is known to be whole.
        is_complete: Nullable<Bool>,
    }
}

/// From `pages`: what a merge needs to know of one part's copy of each.
pub mod page_copies {
    rows! {
        /// As in `pages`.
        page_id: Text,
        /// As in `pages`.
        url: Nullable<Text>,
        /// As in `pages`.
        ingested_at: Timestamp,
        /// As in `pages`.
        source: Text,
        /// As in `pages`.
        parser_version: Int32,
    }
}

/// From `_inputs`: the state in which each was read.
pub mod input_fingerprints {
    rows! {
        /// As in `_inputs`.
        path: Text,
        /// As in `_inputs`.
        fingerprint: Int64,
    }
}
