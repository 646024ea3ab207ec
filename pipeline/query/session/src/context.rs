//! Sets up a DataFusion context: its options, functions, rules and catalog.

use std::sync::Arc;

use datafusion::catalog::{CatalogProvider, MemoryCatalogProvider, SchemaProvider};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::{SessionConfig, SessionContext};
use pagelake_dialect::system_catalog::{CATALOG, InformationSchema, SCHEMA};
use pagelake_schemas::Table;

use crate::QuerySettings;
use crate::catalog::{Catalog, Providers};
use crate::near_duplicates::{near_duplicate_pairs, require_main_texts};
use crate::optimizer::with_guarded_rules;
use crate::task::stop_if_cancelled;

/// Adds the functions and the rules that every session has.
pub(crate) fn session_state(builder: SessionStateBuilder) -> SessionState {
    let builder = with_guarded_rules(builder.with_default_features());
    let mut builder = pagelake_dialect::install(builder, stop_if_cancelled);
    builder.scalar_functions().get_or_insert_default().extend(pagelake_functions::all());
    builder.aggregate_functions().get_or_insert_default().extend(pagelake_functions::aggregates());
    builder.scalar_functions().get_or_insert_default().push(require_main_texts().into());
    builder.aggregate_functions().get_or_insert_default().push(near_duplicate_pairs().into());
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
    // `QueryMemory` already reserves memory for the merge. The default would reserve 10 MB per core.
    options.execution.sort_spill_reservation_bytes = 1 << 20;
    // With high-cardinality keys such as URLs, partial aggregation only stores them twice. Skipping it saves 25% of
    // the memory when `links` is grouped by `url`.
    options.execution.skip_partial_aggregation_probe_ratio_threshold = 0.2;
    // The check fails a valid query if the two planners disagree on whether a column such as `x IS FALSE` can be NULL.
    options.execution.skip_physical_aggregate_schema_check = true;
    options.execution.time_zone = Some("UTC".to_owned());
    // Moving a struct's field below a subquery can replace the subquery's `x + 1 AS x` with the table's own `x`.
    options.optimizer.enable_leaf_expression_pushdown = false;
    // The files have no page index, and their row groups are small instead.
    options.execution.parquet.enable_page_index = false;
    config
}

/// Makes a new catalog the default schema of `context`, with `information_schema` beside it.
pub(crate) fn install_catalog(
    context: &SessionContext,
    providers: Providers,
    settings: &QuerySettings,
    tables: &[Arc<Table>],
) -> Arc<Catalog> {
    let catalog = Arc::new(Catalog::new(context, providers, settings, tables));
    let schemas = MemoryCatalogProvider::new();
    let information = Arc::new(InformationSchema(Arc::clone(&catalog) as _));
    for (name, schema) in
        [(SCHEMA, Arc::clone(&catalog) as Arc<dyn SchemaProvider>), ("information_schema", information)]
    {
        schemas.register_schema(name, schema).expect("a catalog in memory takes any schema");
    }
    context.register_catalog(CATALOG, Arc::new(schemas));
    catalog
}
