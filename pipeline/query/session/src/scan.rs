//! A table of the lake, scanned from the version that the running statement has pinned.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{Result, Statistics, plan_datafusion_err};
use datafusion::datasource::TableType;
use datafusion::datasource::file_format::parquet::transform_schema_to_view;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown};
use datafusion::physical_plan::ExecutionPlan;
use pagelake_store::{TableFile, Version};

use crate::file_reader::FileReaders;

const ROWS_PER_GROUP: u64 = 16_384;

#[derive(Debug)]
pub(crate) struct LakeTable {
    pub(crate) name: String,
    /// Uses string views, so that decoding a Parquet dictionary copies no text.
    schema: SchemaRef,
}

impl LakeTable {
    pub(crate) fn new(name: &str, schema: &SchemaRef) -> Self {
        Self { name: name.to_owned(), schema: Arc::new(transform_schema_to_view(schema)) }
    }

    pub(crate) fn provider(name: &str, schema: SchemaRef) -> Result<Arc<dyn TableProvider>> {
        Ok(Arc::new(Self::new(name, &schema)))
    }

    /// The manifest has the counts, so that planning opens no file.
    pub(crate) fn statistics_in(&self, version: &Version) -> Statistics {
        let rows = version.rows(&self.name) as usize;
        let mut statistics = Statistics::new_unknown(&self.schema).with_num_rows(Precision::Exact(rows));
        // Without a distinct count, DataFusion estimates `pages JOIN links` to be as small as `pages`, and makes it
        // the build side of the next join.
        if let Ok(at) = self.schema.index_of("page_id") {
            statistics.column_statistics[at].distinct_count =
                Precision::Inexact(rows.min(version.rows("pages") as usize));
        }
        statistics
    }
}

#[async_trait]
impl TableProvider for LakeTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let version =
            state.config().get_extension::<Version>().ok_or_else(|| plan_datafusion_err!("no version is pinned"))?;
        let files = version.files(&self.name);
        let source = ParquetSource::new(self.schema())
            .with_table_parquet_options(state.default_table_options().parquet)
            .with_parquet_file_reader_factory(Arc::new(FileReaders::new(&version, &files)));
        // A small table gets one group, which keeps its rows in order.
        let most_groups = state.config().target_partitions().min((version.rows(&self.name) / ROWS_PER_GROUP) as usize);
        let groups = balance(&files, most_groups, |file| PartitionedFile::new(file.relative_path.clone(), file.bytes));
        // DataFusion requires an object store URL, but all reads go through the reader factory.
        let scan = FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
            .with_file_groups(groups)
            .with_statistics(self.statistics_in(&version))
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}

/// Splits files into groups with about equal row counts.
pub(crate) fn balance(
    files: &[TableFile],
    most_groups: usize,
    locate: impl Fn(&TableFile) -> PartitionedFile,
) -> Vec<FileGroup> {
    let count = most_groups.min(files.len()).max(1);
    let mut groups = vec![(0, Vec::new()); count];
    for file in files {
        if let Some((rows, group)) = groups.iter_mut().min_by_key(|(rows, _)| *rows) {
            *rows += file.rows;
            group.push(locate(file));
        }
    }
    groups.into_iter().map(|(_, files)| FileGroup::new(files)).collect()
}
