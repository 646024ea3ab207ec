//! What fills a table other than the raw ones.

use std::sync::Arc;

use pagelake_parse::{Page, Site};
use pagelake_schemas::{Check, Table, View};

use crate::Output;

/// Makes rows of pages. Loading, recaptures, `forget`, `rebuild`, `verify`, SQL and exports then
/// work for its tables as they do for any other.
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

    /// Whether it looks at [`Page::html`] where a page has it. Where a lake has not kept a page's HTML, the page
    /// keeps the rows that it has.
    fn reads_html(&self) -> bool {
        self.needs_html()
    }

    /// Whether it can do nothing without [`Page::html`]. It is then given only pages that have it.
    fn needs_html(&self) -> bool {
        false
    }

    /// If it was made from a user's definition: that text, which the lake keeps.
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

    /// The rules by which its site's pages tell their own address, time and end.
    fn site(&self) -> Option<&'static dyn Site> {
        None
    }
}

/// A table, and which captures' rows it keeps.
#[derive(Clone, Debug)]
pub enum Keeps {
    /// Those of every capture.
    Every(Arc<Table>),
    /// Those of the best capture of each entity: see [`Output::capture_of`].
    Best(Arc<Table>),
    /// Those of every capture, of the rows that are given to a [`Best`](Self::Best) table.
    History {
        /// The table, which has the other's columns.
        table: Arc<Table>,
        /// The other.
        of: Arc<Table>,
    },
}
