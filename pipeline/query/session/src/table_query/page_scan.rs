//! Scans that give only some pages' rows, at a cost that does not grow with the lake.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DataFusionError, Result};
use datafusion::datasource::{TableType, provider_as_source};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::{TryStreamExt, stream};
use pagelake_schemas::{Table, TableGroup};
use pagelake_store::{Keys, Segment, Version, Writer};

use super::per_page::table_of;

/// The pages whose rows a per-page table must compute again, and where the tables that it reads have them.
#[derive(Debug)]
pub struct ChangedPages {
    /// The per-page table.
    pub(super) group: Arc<TableGroup>,
    pages: Arc<Keys>,
    /// By the name of a table that it reads.
    parts: BTreeMap<String, Vec<Segment>>,
}

impl ChangedPages {
    /// Finds the pages with the writer's index of keys, which reads only the segments that are new to it.
    pub fn find(writer: &Writer, version: &Version, group: &Arc<TableGroup>, pages: Keys) -> crate::Result<Self> {
        let mut parts = BTreeMap::new();
        for table in group.sql().into_iter().flat_map(|sql| &sql.reads) {
            if let Some((read, column)) = version.group_of(table).and_then(|it| Some((it, it.page_column()?))) {
                parts.insert(table.clone(), writer.search(&version.segments(read), column, &pages)?);
            }
        }
        Ok(Self { group: Arc::clone(group), pages: Arc::new(pages), parts })
    }

    /// Makes each scan of a table of pages give only the rows of these.
    pub(super) fn restrict(&self, plan: LogicalPlan, version: &Version) -> Result<LogicalPlan> {
        let restricted = |scan: &TableScan| {
            let name = table_of(scan)?;
            let (parts, table) = (self.parts.get(&name)?.clone(), Arc::clone(version.group_of(&name)?.table(&name)?));
            let rows = PageRows { schema: scan.source.schema(), table, parts, pages: Arc::clone(&self.pages) };
            // The plan has the filters once more, above the scan.
            Some(TableScan { source: provider_as_source(Arc::new(rows)), filters: Vec::new(), ..scan.clone() })
        };
        let replace = |node| match &node {
            LogicalPlan::TableScan(scan) if let Some(scan) = restricted(scan) => {
                Ok(Transformed::yes(LogicalPlan::TableScan(scan)))
            }
            _ => Ok(Transformed::no(node)),
        };
        Ok(plan.transform_up_with_subqueries(replace)?.data)
    }
}

/// Some columns of some pages' rows of a table.
#[derive(Clone, Debug)]
struct PageRows {
    schema: SchemaRef,
    table: Arc<Table>,
    parts: Vec<Segment>,
    pages: Arc<Keys>,
}

#[async_trait]
impl TableProvider for PageRows {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let projected = projection.map(|columns| self.schema.project(columns)).transpose()?;
        let schema = projected.map_or_else(|| Arc::clone(&self.schema), Arc::new);
        let rows = Arc::new(Self { schema: Arc::clone(&schema), ..self.clone() });
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![rows], None, [], false, limit)?))
    }
}

impl PartitionStream for PageRows {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let Self { schema, table, parts, pages } = self.clone();
        let open = move |part: Segment| {
            let names: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
            part.rows_with(&table, &names, Arc::clone(&pages)).map(stream::iter)
        };
        let schema = Arc::clone(&self.schema);
        let select = move |batch: RecordBatch| {
            // A query has views of binary values too, where the store has those only of texts.
            let columns = schema.fields().iter().map(|field| cast(&batch[field.name()], field.data_type()));
            let batch = columns.collect::<Result<_, _>>().and_then(|it| RecordBatch::try_new(Arc::clone(&schema), it));
            std::future::ready(batch.map_err(DataFusionError::from))
        };
        let batches = stream::iter(parts.into_iter().map(open)).try_flatten();
        let batches = batches.map_err(|error| DataFusionError::External(Box::new(error))).and_then(select);
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches))
    }
}
