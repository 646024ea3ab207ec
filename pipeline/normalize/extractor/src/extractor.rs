//! The `Extractor` trait, which fills every table except the raw ones.

use std::sync::Arc;

use pagelake_parse::{Page, Site};
use pagelake_schemas::{Check, Table, View};

use crate::Output;

/// Turns pages into rows. Loading, recaptures, `forget`, `rebuild`, `verify`, SQL and exports then work for its tables
/// as for any other.
pub trait Extractor: Send + Sync {
    /// Its name in the manifest, which must never change: lower-case ASCII letters, digits and `_`.
    fn name(&self) -> &str;

    /// From 1. Raise it whenever some page gives other rows than before: the next write to a lake
    /// then derives the tables again.
    fn version(&self) -> u32;

    /// Its tables. Each has a `page_id` column.
    fn tables(&self) -> Vec<Keeps>;

    /// Adds a page's rows to `output`; most extractors have none for most pages. The rows must
    /// depend on nothing but the page.
    fn extract(&self, page_id: &str, page: &Page<'_>, output: &mut Output);

    /// Whether it reads [`Page::html`] when a page has it. If so, a rebuild keeps the existing rows of a page whose
    /// HTML is not stored.
    fn reads_html(&self) -> bool {
        self.needs_html()
    }

    /// Whether it requires [`Page::html`]. It is then given only pages that have it.
    fn needs_html(&self) -> bool {
        false
    }

    /// For tables that keep [`Latest`](Keeps::Latest) pages: false if no page at this address gives rows.
    fn reads_address(&self, _url: &str) -> bool {
        true
    }

    /// For a user's own table: the text of its definition, which the lake stores.
    fn definition(&self) -> Option<&str> {
        None
    }

    /// Its views.
    fn views(&self) -> Vec<View> {
        Vec::new()
    }

    /// The names of the self-checks that it may [warn](Output::warn) of. Each has a series in the metrics from the start.
    fn warnings(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// What `verify` checks besides keys, page ids and best captures.
    fn checks(&self) -> Vec<Check> {
        Vec::new()
    }

    /// Its site's rules for the parser: how to find a page's URL and capture time, and whether it is complete.
    fn site(&self) -> Option<&'static dyn Site> {
        None
    }
}

/// A table, and which captures' rows it keeps.
#[derive(Clone, Debug)]
pub enum Keeps {
    /// The rows of every capture.
    Every(Arc<Table>),
    /// Only the rows of each entity's best capture: see [`Output::capture_of`].
    Best(Arc<Table>),
    /// Only the rows of each address's latest page, as in the view `latest_pages`, and of pages without an address. A page
    /// that is the latest only at other addresses than its own is extracted as if it had one of those, which a column
    /// `page_url` should then show. An extractor cannot have both these tables and [`Best`](Self::Best) ones.
    Latest(Arc<Table>),
    /// A copy of the rows that are added to a [`Best`](Self::Best) table, for every capture.
    History {
        /// The history table, which has the same columns as `of`.
        table: Arc<Table>,
        /// The `Best` table that it copies.
        of: Arc<Table>,
    },
}
