//! `pg_catalog` and `information_schema`, which clients query to list tables and columns.
//!
//! `base_tables` builds three tables from a [`UserCatalog`]. Most others are views of those, in
//! `catalog.sql`. The lists of built-in types and functions come from `datafusion-pg-catalog`.

mod base_tables;
mod functions;
mod user_catalog;

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use datafusion::catalog::information_schema::InformationSchemaProvider;
use datafusion::catalog::{CatalogProviderList, MemoryCatalogProviderList, SchemaProvider, TableProvider};
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::{MemTable, ViewTable};
use datafusion::logical_expr::LogicalPlan;
use datafusion_pg_catalog::pg_catalog::context::EmptyContextProvider;
use datafusion_pg_catalog::pg_catalog::{PgCatalogSchemaProvider, PgCatalogStaticTables};

use crate::ast_rewrites::EMPTY_TABLES;
pub use functions::register_functions;
pub use user_catalog::{CATALOG, SCHEMA, TableSize, UserCatalog};

type Library = PgCatalogSchemaProvider<Arc<dyn CatalogProviderList>, EmptyContextProvider>;

static BUILT_IN: LazyLock<Arc<PgCatalogStaticTables>> =
    LazyLock::new(|| Arc::new(PgCatalogStaticTables::try_new().expect("the library's own tables load")));

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let nothing: Arc<dyn CatalogProviderList> = Arc::new(MemoryCatalogProviderList::new());
    Library::try_new(nothing, Arc::clone(&BUILT_IN), EmptyContextProvider).expect("it only stores its arguments")
});

/// Each view's name and its `CREATE VIEW`.
fn views() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("catalog.sql")
        .split(";\n")
        .filter_map(|sql| Some((sql.split_once("CREATE VIEW ")?.1.split(' ').next()?, sql)))
}

/// A table of `pg_catalog`, or one of `information_schema` if `name` is qualified with that.
/// Except for `pg_settings`, the result can be cached until the catalog's relations change.
pub async fn table(catalog: &dyn UserCatalog, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
    match name {
        _ if let Some((_, sql)) = views().find(|(view, _)| *view == name) => plan_view(catalog, sql).await.map(Some),
        "pg_lake_relations" => base_tables::relations(catalog).await.map(Some),
        "pg_lake_columns" => base_tables::columns(catalog).await.map(Some),
        "pg_built_in_types" => LIBRARY.table("pg_type").await,
        "pg_built_in_functions" => LIBRARY.table("pg_proc").await,
        "pg_get_keywords" => Ok(Some(BUILT_IN.pg_get_keywords.try_into_memtable()?)),
        "pg_settings" => base_tables::settings(catalog).map(Some),
        _ if !name.starts_with("pg_") => Ok(None),
        _ if EMPTY_TABLES.contains(&name) => {
            let Some(table) = LIBRARY.table(name).await? else { return Ok(None) };
            Ok(Some(Arc::new(MemTable::try_new(table.schema(), vec![Vec::new()])?)))
        }
        _ => LIBRARY.table(name).await,
    }
}

async fn plan_view(catalog: &dyn UserCatalog, sql: &str) -> Result<Arc<dyn TableProvider>> {
    let (state, mut statement) = (catalog.state()?, crate::parse(sql)?.remove(0));
    crate::rewrite(&mut statement, &state)?;
    let query = state.statement_to_plan(statement).await?.inputs()[0].clone();
    Ok(Arc::new(ViewTable::new(state.analyzer().execute_and_check(query, state.config_options(), |_, _| {})?, None)))
}

/// Whether a plan reads the system catalog and nothing else.
pub fn reads_only_system_tables(plan: &LogicalPlan) -> bool {
    let mut tables = Vec::new();
    let _ = plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            tables.push(scan.table_name.table().starts_with("pg_"));
        }
        Ok(TreeNodeRecursion::Continue)
    });
    !tables.is_empty() && tables.into_iter().all(|is_system| is_system)
}

/// The standard's tables as Postgres fills them, and DataFusion's for its settings and functions.
#[derive(Debug)]
pub struct InformationSchema(pub Arc<dyn UserCatalog>);

const DATAFUSION_TABLES: [&str; 3] = ["df_settings", "routines", "parameters"];

#[async_trait]
impl SchemaProvider for InformationSchema {
    fn table_names(&self) -> Vec<String> {
        views()
            .filter_map(|(name, _)| name.strip_prefix("information_schema."))
            .chain(DATAFUSION_TABLES)
            .map(str::to_owned)
            .collect()
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        if DATAFUSION_TABLES.contains(&name) {
            return InformationSchemaProvider::new(Arc::clone(self.0.state()?.catalog_list())).table(name).await;
        }
        self.0.table(&format!("information_schema.{name}")).await
    }

    fn table_exist(&self, name: &str) -> bool {
        self.table_names().iter().any(|known| known == name)
    }
}
