//! A few columns of a table, for code that reads all of its rows and needs no more.

/// From `pages`: what makes one capture better than another.
pub mod page_ranks {
    rows! {
        /// The page.
        page_id: Text,
        /// When it was fetched.
        captured_at: Nullable<Timestamp>,
        /// Whether the dump reaches its end.
        is_complete: Nullable<Bool>,
        /// Its number of links.
        n_links: Int32,
    }
}

/// From `pr_history`: which pull request each page is a capture of.
pub mod page_pulls {
    rows! {
        /// The repository.
        repo: Text,
        /// The pull request's number.
        number: Int32,
        /// The page.
        page_id: Text,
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
