//! What the sessions on one lake share.

use std::sync::Arc;
use std::time::Duration;

use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::{SessionConfig, SessionContext};
use pagelake_schemas::Table;
use pagelake_store::{Lake, SnapshotName, Version};

use crate::catalog::{CATALOG, Catalog, SCHEMA};
use crate::explain::explain;
use crate::guard::Origin;
use crate::memory::QueryMemory;
use crate::scan::LakeTable;
use crate::{Error, Result, Session, Settings};

/// A lake, or one snapshot of it, with its views and a memory limit.
#[derive(Clone, Debug)]
pub struct Database {
    lake: Lake,
    snapshot: Option<SnapshotName>,
    runtime: Arc<RuntimeEnv>,
    pub(crate) settings: Settings,
    /// The tables when the lake was opened, which a session lists until its first statement.
    pub(crate) first_tables: Vec<Arc<Table>>,
}

impl Database {
    /// Fails if the lake or the snapshot cannot be read.
    pub fn new(lake: Lake, snapshot: Option<SnapshotName>, settings: &Settings) -> Result<Self> {
        let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(QueryMemory::new(settings.memory_bytes)));
        // Left alone, one partition's merge takes all the memory there is, and the next one fails.
        let runtime = runtime.with_max_spill_merge_fan_in(8).build_arc().map_err(|error| explain(&error, "", &[]))?;
        let mut database = Self { lake, snapshot, runtime, settings: settings.clone(), first_tables: Vec::new() };
        let version = database.pin()?;
        database.first_tables = version.tables(&settings.definitions);
        crate::views::warn_of_ignored(settings, &database.first_tables);
        if let Some(bucket) = version.bucket() {
            let url = bucket.url().parse().map_err(|_| {
                Error::sql("58030", format!("{} is not a bucket's name", bucket.url()), "write s3://BUCKET/PREFIX")
            })?;
            database.runtime.register_object_store(&url, bucket.store());
        }
        Ok(database)
    }

    /// The version that a statement starting now reads.
    pub fn pin(&self) -> Result<Arc<Version>> {
        let version = self.snapshot.as_ref().map_or_else(|| self.lake.pin(), |name| self.lake.pin_snapshot(name));
        Ok(Arc::new(version?))
    }

    pub(crate) fn state(&self, config: SessionConfig) -> SessionState {
        session_state(SessionStateBuilder::new().with_config(config).with_runtime_env(Arc::clone(&self.runtime)))
    }

    /// A session with settings of its own, for the user's own command line.
    pub fn session(&self) -> Session {
        let context = SessionContext::new_with_state(self.state(session_config(SessionConfig::new())));
        let catalog = Catalog::install(&context, Box::new(LakeTable::provider), &self.settings, &self.first_tables);
        Session::new(self.clone(), context, catalog)
    }

    /// A session for a client of a server. It can only read the lake, and no statement outlasts `timeout`.
    pub fn network_session(&self, timeout: Duration) -> Session {
        Session { origin: Origin::Network, timeout: Some(timeout), ..self.session() }
    }
}

/// Adds the functions and the rules that every session has.
pub(crate) fn session_state(builder: SessionStateBuilder) -> SessionState {
    let mut builder =
        crate::dialect::install(builder.with_default_features().with_optimizer_rules(crate::optimizer::rules()));
    builder.scalar_functions().get_or_insert_default().extend(pagelake_functions::all());
    let mut state = builder.build();
    datafusion_functions_json::register_all(&mut state).expect("a session takes any function");
    state
}

pub(crate) fn session_config(base: SessionConfig) -> SessionConfig {
    // DataFusion's own `information_schema` would hide ours.
    let mut config = base.with_default_catalog_and_schema(CATALOG, SCHEMA).with_information_schema(false);
    let options = config.options_mut();
    // People rely on the order of `SELECT * FROM (SELECT ... ORDER BY x)`, which Postgres keeps.
    options.sql_parser.enable_subquery_sort_elimination = false;
    options.sql_parser.collect_spans = true;
    // `QueryMemory` keeps room for merging. The default sets 10 MB aside for every core.
    options.execution.sort_spill_reservation_bytes = 1 << 20;
    options.execution.time_zone = Some("UTC".to_owned());
    // The files have no page index, and their row groups are small instead.
    options.execution.parquet.enable_page_index = false;
    config
}
