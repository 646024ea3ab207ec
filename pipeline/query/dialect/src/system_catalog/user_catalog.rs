//! What the system catalog needs to know about the database that it describes.

use datafusion::catalog::SchemaProvider;
use datafusion::common::Result;
use datafusion::execution::SessionState;

use crate::Variables;

/// The name of the only database, which DataFusion calls a catalog.
pub const CATALOG: &str = "pagelake";
/// The schema that holds the user's tables and views.
pub const SCHEMA: &str = "public";

/// One session's tables and views. Its [`SchemaProvider::table`] must fall back on
/// [`system_catalog::table`](super::table) for any other name.
pub trait UserCatalog: SchemaProvider {
    /// The comment on a table or view, or on one of its columns.
    fn description(&self, relation: &str, column: Option<&str>) -> Option<String>;

    /// The SQL text of a view.
    fn view_definition(&self, view: &str) -> Option<String>;

    /// The columns of a table's primary key. `None` for a view or a temporary table.
    fn primary_key(&self, table: &str) -> Option<Vec<String>>;

    /// A copy of the session's variables.
    fn copy_variables(&self) -> Variables;

    /// Calls [`Variables::set`] on the session's variables.
    fn set_variable(&self, name: &str, value: &str, is_local: bool) -> Result<()>;

    /// The state to plan system views with.
    fn state(&self) -> Result<SessionState>;
}

/// The size of a stored table, for `pg_relation_size` and similar functions.
#[derive(Debug)]
pub struct TableSize {
    /// The table's name.
    pub name: String,
    /// The size of its files.
    pub bytes: u64,
    /// Its row count.
    pub rows: u64,
}
