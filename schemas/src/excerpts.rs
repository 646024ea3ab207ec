//! A few columns of a table, for code that reads all of its rows and needs no more.

/// From any table with a `page_id`: that alone.
pub mod page_ids {
    rows! {
        /// The page.
        page_id: Text,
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

/// From `pages`: whether each is cut short.
pub mod page_ends {
    rows! {
        /// The page.
        page_id: Text,
        /// Whether it is known to be whole.
        is_complete: Nullable<Bool>,
    }
}
