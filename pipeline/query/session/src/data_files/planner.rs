//! Plans a file's name in `FROM` as a scan of that file.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, TableReference};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::{TableType, provider_as_source};
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionContext;
use datafusion::sql::sqlparser::ast::TableFactor;

use super::columns::sql_schema;
use super::fault::Fault;
use super::opened::OpenedFiles;

/// Lets the statements of `context` name files. Each must first call [`OpenedFiles::start_statement`].
pub(crate) fn install(context: &SessionContext, memory_limit: usize) -> Arc<OpenedFiles> {
    let files = Arc::new(OpenedFiles::new(memory_limit));
    context.register_relation_planner(Arc::new(FilePlanner(Arc::clone(&files)))).expect("a session takes any planner");
    files
}

#[derive(Debug)]
struct FilePlanner(Arc<OpenedFiles>);

impl RelationPlanner for FilePlanner {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        if let TableFactor::Table { name, alias, args: None, .. } = &relation
            && let Some(path) = pagelake_dialect::file_path(name)
        {
            let stored = self.0.open(path)?.schema();
            let zone = context.context_provider().options().execution.time_zone.as_deref().unwrap_or("UTC");
            let schema = sql_schema(&stored, zone).map_err(|fault| fault.in_file(path))?;
            let table = FileTable { files: Arc::clone(&self.0), path: path.to_owned(), stored, schema };
            let scan = LogicalPlanBuilder::scan(TableReference::bare(path), provider_as_source(Arc::new(table)), None)?;
            return Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(scan.build()?, alias.clone()))));
        }
        Ok(RelationPlanning::Original(Box::new(relation)))
    }
}

/// Holds no rows, because a temporary view keeps its plan and must still see the file as it is now.
#[derive(Debug)]
struct FileTable {
    files: Arc<OpenedFiles>,
    path: String,
    /// The file's own columns when the plan was made.
    stored: SchemaRef,
    schema: SchemaRef,
}

#[async_trait]
impl TableProvider for FileTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    /// One partition keeps the file's order, and rows in memory have the exact statistics that a join needs.
    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let file = self.files.open(&self.path)?;
        if file.schema().fields() != self.stored.fields() {
            let changed = Fault::new("its columns have changed since the view was created", "create the view again");
            return Err(changed.in_file(&self.path).into());
        }
        let columns = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let schema = Arc::new(self.schema.project(&columns)?);
        let batches = file.read(&columns, &schema, limit).map_err(|fault| fault.in_file(&self.path))?;
        Ok(MemorySourceConfig::try_new_exec(&[batches], schema, None)?)
    }
}
