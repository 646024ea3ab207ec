//! What an extractor makes of one page.

use std::sync::Arc;

use pagelake_schemas::{Record, RowBuffer, Table};

/// One page's rows. None reaches a file before every extractor is done with the page, so one that
/// fails leaves nothing half-written.
#[derive(Debug)]
pub struct Output {
    tables: Vec<(Arc<Table>, RowBuffer)>,
    entity: Option<String>,
    warnings: Vec<&'static str>,
}

impl Output {
    pub(crate) fn new(tables: impl Iterator<Item = Arc<Table>>) -> Self {
        let tables = tables.map(|table| (Arc::clone(&table), RowBuffer::new(&table)));
        Self { tables: tables.collect(), entity: None, warnings: Vec::new() }
    }

    /// Adds rows to one of the extractor's tables.
    pub fn add<R: Record>(&mut self, rows: &[R]) {
        let found = self.tables.iter_mut().find(|(table, _)| table.name == R::TABLE_NAME);
        found.expect("an extractor adds rows only to the tables that it lists").1.extend(rows);
    }

    /// Names the *entity* that the page is a capture of, such as a product's code. Of all pages
    /// with one entity, only the best has rows in the tables that keep the best capture. A page
    /// that names none has no rows there.
    pub fn capture_of(&mut self, entity: String) {
        self.entity = Some(entity);
    }

    /// Reports a self-check that the page failed, for the log and the metrics.
    pub fn warn(&mut self, check: &'static str) {
        self.warnings.push(check);
    }

    /// What the page is a capture of.
    pub fn entity(&self) -> Option<&str> {
        self.entity.as_deref()
    }

    /// The self-checks that the page failed.
    pub fn warnings(&self) -> &[&'static str] {
        &self.warnings
    }

    /// Each table that has rows, with them.
    pub fn rows(&self) -> impl Iterator<Item = (&Table, &RowBuffer)> {
        self.tables.iter().filter(|(_, rows)| rows.row_count() > 0).map(|(table, rows)| (&**table, rows))
    }

    pub(crate) fn clear(&mut self) {
        self.tables.iter_mut().for_each(|(_, rows)| rows.clear());
        self.entity = None;
        self.warnings.clear();
    }
}
