//! `pg_catalog` and `information_schema`, through which clients learn the tables and columns.
//!
//! Two tables are made from the session's catalog (`lake`). The
//! rest are views of those (`catalog.sql`), lists of what Postgres has built in, which come from
//! `datafusion-pg-catalog`, and tables of things that a lake never has (`absent`).

mod absent;
mod functions;
mod lake;
mod type_lists;
mod types;

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::information_schema::InformationSchemaProvider;
use datafusion::catalog::{CatalogProviderList, MemoryCatalogProviderList, SchemaProvider, TableProvider};
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::{MemTable, ViewTable};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser;
use datafusion_pg_catalog::pg_catalog::context::EmptyContextProvider;
use datafusion_pg_catalog::pg_catalog::{PgCatalogSchemaProvider, PgCatalogStaticTables};

use crate::Statement;
use crate::catalog::{Catalog, SystemTables};
pub(crate) use functions::register_functions;
pub(crate) use types::sql_name;
pub use types::{postgres_type, type_named};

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

/// The system tables as a Postgres client expects them.
pub(crate) struct PostgresTables;

#[async_trait]
impl SystemTables for PostgresTables {
    fn rewrite(&self, statement: &mut parser::Statement, state: &SessionState) -> crate::Result<()> {
        absent::rewrite(statement, &|name| state.aggregate_functions().contains_key(name))?;
        type_lists::rewrite(statement)
    }

    async fn table(&self, catalog: &Catalog, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        if let Some((_, sql)) = views().find(|(view, _)| *view == name) {
            let plan = Box::pin(catalog.plan_view(&Statement::parse_all(sql)?[0])).await?;
            return Ok(plan.map(|plan| Arc::new(ViewTable::new(plan, None)) as _));
        }
        match name {
            "pg_lake_relations" => lake::relations(catalog).await.map(Some),
            "pg_lake_columns" => lake::columns(catalog).await.map(Some),
            "pg_built_in_types" => LIBRARY.table("pg_type").await,
            "pg_built_in_functions" => LIBRARY.table("pg_proc").await,
            "pg_get_keywords" => Ok(Some(BUILT_IN.pg_get_keywords.try_into_memtable()?)),
            "pg_settings" => lake::settings(catalog).map(Some),
            _ if !name.starts_with("pg_") => Ok(None),
            _ if absent::TABLES.contains(&name) => {
                LIBRARY.table(name).await?.map(|table| without_rows(table.schema())).transpose()
            }
            _ => LIBRARY.table(name).await,
        }
    }
}

/// Whether a plan reads the system catalog and nothing else.
pub(crate) fn reads_only_system_tables(plan: &LogicalPlan) -> bool {
    let mut tables = Vec::new();
    let _ = plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            tables.push(scan.table_name.table().starts_with("pg_"));
        }
        Ok(TreeNodeRecursion::Continue)
    });
    !tables.is_empty() && tables.into_iter().all(|is_system| is_system)
}

fn without_rows(schema: SchemaRef) -> Result<Arc<dyn TableProvider>> {
    Ok(Arc::new(MemTable::try_new(schema, vec![Vec::new()])?))
}

/// The standard's tables as Postgres fills them, and DataFusion's for its settings and functions.
#[derive(Debug)]
pub(crate) struct InformationSchema(pub(crate) Arc<Catalog>);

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
        self.0.system_table(&format!("information_schema.{name}")).await
    }

    fn table_exist(&self, name: &str) -> bool {
        self.table_names().iter().any(|known| known == name)
    }
}
