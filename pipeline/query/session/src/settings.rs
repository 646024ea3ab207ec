//! The configuration of queries.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pagelake_schemas::Definitions;

/// The configuration of a [`Database`](crate::Database).
#[derive(Clone, Debug)]
pub struct QuerySettings {
    /// The built-in views, and the tables to offer even if the lake lacks them.
    pub definitions: Arc<Definitions>,
    /// The memory limit for all running queries together. Sorts and aggregations spill to disk above it.
    pub memory_bytes: usize,
    /// The folder of the user's own views.
    pub views: Option<PathBuf>,
    /// The longest that the query of a table defined by SQL may take.
    pub table_timeout: Duration,
}

impl Default for QuerySettings {
    fn default() -> Self {
        Self {
            definitions: Arc::default(),
            memory_bytes: 4 << 30,
            views: None,
            table_timeout: Duration::from_secs(600),
        }
    }
}
