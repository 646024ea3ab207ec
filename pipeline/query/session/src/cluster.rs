//! Running queries on an Apache DataFusion Ballista cluster.
//!
//! An unmodified cluster can deserialize only DataFusion's `ListingTable`, so each table is sent as
//! one that names every file of the pinned version. Views are planned here, as part of the query.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ballista::prelude::{SessionConfigExt, SessionContextExt};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, Result as PlanResult, exec_datafusion_err, exec_err, plan_datafusion_err};
use datafusion::datasource::ViewTable;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::{EmptyRelation, LogicalPlan};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::prelude::{SessionConfig, SessionContext};
use futures::TryStreamExt;
use pagelake_schemas::names_to_try;
use pagelake_store::Version;
use url::Url;

use crate::catalog::Providers;
use crate::context::session_config;
use crate::error::user_error;
use crate::{Database, Error, Result};

const SHARED_PATH_HINT: &str = "the scheduler and every executor must see the lake's files under the same path";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A context whose plans run on the cluster at `df://HOST:PORT`.
pub(crate) async fn connect(database: &Database, scheduler: &str) -> Result<SessionContext> {
    check_reachable(scheduler).await?;
    let config = session_config(SessionConfig::new_with_ballista());
    // Ballista 55's adaptive planner can repeat the rows of a union, as it does for `coverage`.
    let config = config.with_ballista_adaptive_query_planner(false);
    let context = SessionContext::remote_with_state(scheduler, database.state(config))
        .await
        .map_err(|error| user_error(&error, "", &[]))?;
    // Ballista has replaced the session's functions with DataFusion's defaults.
    pagelake_functions::all().for_each(|function| context.register_udf(Arc::unwrap_or_clone(function)));
    pagelake_functions::aggregates().for_each(|function| context.register_udaf(Arc::unwrap_or_clone(function)));
    Ok(context)
}

/// Provides each table as a listing of its files in `version`.
pub(crate) fn providers(version: Arc<Version>) -> Providers {
    Box::new(move |table, schema| listing(&version, table, schema))
}

/// Fails early, because Ballista's error for an unreachable scheduler is slow and omits the address.
async fn check_reachable(scheduler: &str) -> Result<()> {
    let url = Url::parse(scheduler).ok().filter(|url| url.scheme() == "df");
    let address = url.and_then(|url| Some(format!("{}:{}", url.host_str()?, url.port()?)));
    let address = address.ok_or_else(|| {
        Error::sql("08001", format!("{scheduler} is not a scheduler's address"), "write df://HOST:PORT")
    })?;
    let connected = tokio::time::timeout(CONNECT_TIMEOUT, tokio::net::TcpStream::connect(address)).await;
    connected.map_err(std::io::Error::from).flatten().map(drop).map_err(|error| {
        let message = format!("cannot reach the scheduler at {scheduler}: {error}");
        Error::sql("08001", message, "start it, or check the host and the port")
    })
}

fn listing(version: &Version, table: &str, schema: SchemaRef) -> PlanResult<Arc<dyn TableProvider>> {
    if version.files(table).is_empty() {
        // `ListingTable` needs at least one file.
        let nothing = EmptyRelation { produce_one_row: false, schema: Arc::new(schema.try_into()?) };
        return Ok(Arc::new(ViewTable::new(LogicalPlan::EmptyRelation(nothing), None)));
    }
    let locate = |file: pagelake_store::TableFile| {
        let path = version.folder().join(file.relative_path);
        let url = if version.bucket().is_some() {
            Url::parse(&path.to_string_lossy()).ok()
        } else {
            Url::from_file_path(&path).ok()
        };
        ListingTableUrl::try_new(url.ok_or_else(|| plan_datafusion_err!("{} has no URL", path.display()))?, None)
    };
    let files = version.files(table).into_iter().map(locate).collect::<PlanResult<_>>()?;
    let options = ListingOptions::new(Arc::new(ParquetFormat::new()));
    let config = ListingTableConfig::new_with_multi_paths(files).with_listing_options(options).with_schema(schema);
    Ok(Arc::new(ListingTable::try_new(config)?))
}

/// Starts a plan on the cluster.
pub(crate) async fn execute(
    context: &SessionContext,
    plan: LogicalPlan,
    version: &Arc<Version>,
) -> PlanResult<SendableRecordBatchStream> {
    let folder = version.folder().display().to_string();
    let cluster_error = move |error: DataFusionError| {
        let text = error.to_string();
        if ["No such file", "not found", "NotFound"].iter().any(|sign| text.contains(sign)) {
            exec_datafusion_err!("the cluster cannot read all of the lake's files\nhint: {SHARED_PATH_HINT}: {folder}")
        } else if text.contains("Error serializing custom table") {
            not_on_a_cluster("a table that is not the lake's, such as generate_series in FROM")
        } else if text.contains("rejected by executor") {
            exec_datafusion_err!(
                "an executor refused the query\nhint: its log says why; Ballista's own lacks functions that ballista-node has"
            )
        } else {
            exec_datafusion_err!("the cluster failed: {text}")
        }
    };
    plan.apply_with_subqueries(|node| match node {
        LogicalPlan::RecursiveQuery(_) => Err(not_on_a_cluster("WITH RECURSIVE")),
        _ => Ok(TreeNodeRecursion::Continue),
    })?;
    let tables = tables_read(context, &plan, version).map_err(&cluster_error)?;
    check_files_visible(context, &tables, version).await.map_err(&cluster_error)?;
    check_checksums(&tables, version).await?;
    let batches = context.execute_logical_plan(plan).await?.execute_stream().await.map_err(&cluster_error)?;
    Ok(Box::pin(RecordBatchStreamAdapter::new(batches.schema(), batches.map_err(cluster_error))))
}

fn not_on_a_cluster(what: &str) -> DataFusionError {
    exec_datafusion_err!("a cluster cannot run a query with {what}\nhint: run it without --cluster")
}

/// Stored tables by the name of their folder, each with a name that means it in SQL.
type TablesRead = BTreeMap<String, String>;

/// The version's tables that a plan reads.
fn tables_read(context: &SessionContext, plan: &LogicalPlan, version: &Version) -> PlanResult<TablesRead> {
    let mut tables = TablesRead::new();
    context.state().optimize(plan)?.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            let name = scan.table_name.table();
            let stored = names_to_try(name).find(|folder| !version.files(folder).is_empty());
            tables.extend(stored.map(|stored| (stored, name.to_owned())));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(tables)
}

/// Executors read with DataFusion's own reader, which knows nothing of the manifest, so the client checks the files.
async fn check_checksums(tables: &TablesRead, version: &Arc<Version>) -> PlanResult<()> {
    let files: Vec<_> = tables.keys().flat_map(|table| version.files(table)).collect();
    let version = Arc::clone(version);
    let damage = tokio::task::spawn_blocking(move || version.damage_in(&files, &|_, _| {})).await;
    match damage.map_err(|error| exec_datafusion_err!("{error}"))?.first() {
        Some(damage) => {
            exec_err!("{damage}\nhint: `pagelake verify` lists the damage, and `pagelake repair` mends a lake")
        }
        None => Ok(()),
    }
}

/// Checks that the cluster's row count of each table matches the manifest. The scheduler treats a missing file as an
/// empty folder, and would silently return too few rows.
async fn check_files_visible(context: &SessionContext, tables: &TablesRead, version: &Version) -> PlanResult<()> {
    let count = async |table: &str, name: &str| {
        let (seen, rows) = (context.table(name).await?.count().await? as u64, version.rows(table));
        if seen == rows {
            return Ok(());
        }
        exec_err!("files of {table} were not found: it counts {seen} of the {rows} rows")
    };
    futures::future::try_join_all(tables.iter().map(|(table, name)| count(table, name))).await.map(drop)
}
