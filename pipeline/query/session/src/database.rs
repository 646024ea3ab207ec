//! The state that all sessions on one lake share.

use std::sync::Arc;

use datafusion::common::DataFusionError;
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionConfig;
use pagelake_dialect::system_catalog::TableSize;
use pagelake_schemas::Table;
use pagelake_search::Searcher;
use pagelake_store::{Lake, SnapshotName, Version};

use crate::context::session_state;
use crate::error::user_error;
use crate::memory::QueryMemory;
use crate::namespace::Namespace;
use crate::search::IndexProgress;
use crate::{Error, QuerySettings, Result};

/// A lake, or one snapshot of it, with its views and a memory limit.
#[derive(Clone, Debug)]
pub struct Database {
    lake: Lake,
    snapshot: Option<SnapshotName>,
    runtime: Arc<RuntimeEnv>,
    pub(crate) searcher: Arc<Searcher>,
    pub(crate) index_progress: IndexProgress,
    pub(crate) settings: QuerySettings,
    /// The tables when the lake was opened, which a session lists until its first statement.
    pub(crate) initial_tables: Vec<Arc<Table>>,
}

impl Database {
    /// Fails if the lake or the snapshot cannot be read.
    pub fn new(lake: Lake, snapshot: Option<SnapshotName>, settings: &QuerySettings) -> Result<Self> {
        let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(QueryMemory::new(settings.memory_bytes)));
        // Without this limit, one partition's merge takes all the memory there is, and the next one fails.
        let runtime =
            runtime.with_max_spill_merge_fan_in(8).build_arc().map_err(|error| user_error(&error, "", &[]))?;
        let mut database = Self {
            searcher: Arc::new(Searcher::new(lake.clone(), Arc::clone(&settings.definitions))),
            index_progress: IndexProgress(Arc::new(|_, _| {})),
            lake,
            snapshot,
            runtime,
            settings: settings.clone(),
            initial_tables: Vec::new(),
        };
        let version = database.pin()?;
        database.initial_tables = version.tables(&settings.definitions);
        Namespace::warn_of_ignored(settings, &database.initial_tables);
        // Scans of the lake's tables do not need this. `CREATE EXTERNAL TABLE ... LOCATION 's3://...'` does.
        if let Some(bucket) = version.bucket() {
            let url = bucket.url().parse().map_err(|_| {
                Error::sql("58030", format!("{} is not a bucket's name", bucket.url()), "write s3://BUCKET/PREFIX")
            })?;
            database.runtime.register_object_store(&url, bucket.store());
        }
        Ok(database)
    }

    /// Sets a callback for the progress of building the search index. It gets the work done and the total.
    #[must_use]
    pub fn with_index_progress(self, progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { index_progress: IndexProgress(Arc::new(progress)), ..self }
    }

    /// Pins the version that a statement starting now would read.
    pub fn pin(&self) -> Result<Arc<Version>> {
        let version = self.snapshot.as_ref().map_or_else(|| self.lake.pin(), |name| self.lake.pin_snapshot(name));
        Ok(Arc::new(version?))
    }

    pub(crate) fn state(&self, config: SessionConfig) -> SessionState {
        session_state(SessionStateBuilder::new().with_config(config).with_runtime_env(Arc::clone(&self.runtime)))
    }

    /// The sizes in the newest version, which may not be the one that a running statement reads.
    pub(crate) fn table_sizes(&self) -> Result<Vec<TableSize>, DataFusionError> {
        let version = self.pin().map_err(|error| DataFusionError::External(Box::new(error)))?;
        let size =
            |name: &str| TableSize { name: name.to_owned(), bytes: version.bytes(name), rows: version.rows(name) };
        Ok(version.stored_tables().map(size).collect())
    }
}
