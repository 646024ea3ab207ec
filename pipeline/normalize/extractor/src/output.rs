//! The buffer for an extractor's rows of one page.

use std::sync::Arc;

use pagelake_schemas::{Cell, RowBuffer, Table, TypedRow, usual_name};

/// One page's rows. None reaches a file before every extractor is done with the page, so one that
/// fails leaves nothing half-written.
#[derive(Debug)]
pub struct Output {
    /// A table that is skipped has no buffer.
    tables: Vec<(Arc<Table>, Option<RowBuffer>)>,
    /// Whether a user defined the tables. Those are never renamed, whatever they are called.
    is_own: bool,
    entity: Option<String>,
    warnings: Vec<&'static str>,
}

/// The name by which an extractor and the settings know a table, whatever the lake calls it.
fn declared_name(table: &Table, is_own: bool) -> &str {
    usual_name(&table.name).filter(|_| !is_own).unwrap_or(&table.name)
}

impl Output {
    pub(crate) fn new<'t>(tables: impl Iterator<Item = &'t Arc<Table>>, is_own: bool, skipped: &[String]) -> Self {
        let buffer = |table: &Table| {
            skipped.iter().all(|name| name != declared_name(table, is_own)).then(|| RowBuffer::new(table))
        };
        let tables = tables.map(|table| (Arc::clone(table), buffer(table)));
        Self { tables: tables.collect(), is_own, entity: None, warnings: Vec::new() }
    }

    pub(crate) fn drops_all(&self) -> bool {
        self.tables.iter().all(|(_, rows)| rows.is_none())
    }

    fn buffer(&mut self, name: &str) -> Option<&mut RowBuffer> {
        let found = self.tables.iter_mut().find(|(table, _)| declared_name(table, self.is_own) == name);
        found.expect("an extractor adds rows only to the tables that it lists").1.as_mut()
    }

    /// Whether a table's rows are kept. An extractor need not work out those of a skipped one.
    pub fn keeps(&self, table: &Table) -> bool {
        self.tables.iter().any(|(own, rows)| declared_name(own, self.is_own) == table.name && rows.is_some())
    }

    /// Adds rows to one of the extractor's tables.
    pub fn add<R: TypedRow>(&mut self, rows: &[R]) {
        if let Some(buffer) = self.buffer(R::TABLE_NAME) {
            buffer.extend(rows);
        }
    }

    /// Adds a row to a table that is not declared with [`table!`](pagelake_schemas::table).
    pub fn add_cells<'c>(&mut self, table: &str, row: impl IntoIterator<Item = &'c Cell>) {
        if let Some(buffer) = self.buffer(table) {
            buffer.push(row);
        }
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

    /// The entity given to [`capture_of`](Self::capture_of).
    pub fn entity(&self) -> Option<&str> {
        self.entity.as_deref()
    }

    /// The self-checks that the page failed.
    pub fn warnings(&self) -> &[&'static str] {
        &self.warnings
    }

    /// Each non-empty table, with its rows.
    pub fn rows(&self) -> impl Iterator<Item = (&Table, &RowBuffer)> {
        self.tables
            .iter()
            .filter_map(|(table, rows)| Some((&**table, rows.as_ref().filter(|rows| rows.row_count() > 0)?)))
    }

    pub(crate) fn clear(&mut self) {
        self.tables.iter_mut().filter_map(|(_, rows)| rows.as_mut()).for_each(RowBuffer::clear);
        self.entity = None;
        self.warnings.clear();
    }
}
