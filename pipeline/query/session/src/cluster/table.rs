//! A table of the lake, scanned with DataFusion's own Parquet reader, which is the one that executors have.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use datafusion::datasource::TableType;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileScanConfig, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown};
use datafusion::object_store::path::Path as ObjectPath;
use datafusion::physical_plan::ExecutionPlan;
use pagelake_store::{TableFile, Version};

use crate::catalog::Providers;
use crate::scan::{LakeTable, balance};

/// Provides each table as its files in `version`.
pub(crate) fn providers(version: Arc<Version>) -> Providers {
    Box::new(move |name, schema| {
        Ok(Arc::new(ClusterTable { table: LakeTable::new(name, &schema), version: Arc::clone(&version) }))
    })
}

#[derive(Debug)]
pub(super) struct ClusterTable {
    table: LakeTable,
    version: Arc<Version>,
}

impl ClusterTable {
    pub(super) fn name(&self) -> &str {
        &self.table.name
    }

    /// DataFusion's reader knows nothing of the manifest's checksums, so the client reads the files once itself.
    pub(super) async fn verify(&self) -> Result<()> {
        let (files, version) = (self.version.files(self.name()), Arc::clone(&self.version));
        let damage = tokio::task::spawn_blocking(move || version.damage_in(&files, &|_, _| {})).await;
        match damage.map_err(|error| exec_datafusion_err!("{error}"))?.first() {
            Some(damage) => {
                exec_err!("{damage}\nhint: `pagelake verify` lists the damage, and `pagelake repair` mends a lake")
            }
            None => Ok(()),
        }
    }
}

#[async_trait]
impl TableProvider for ClusterTable {
    fn schema(&self) -> SchemaRef {
        self.table.schema()
    }

    fn table_type(&self) -> TableType {
        self.table.table_type()
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        self.table.supports_filters_pushdown(filters)
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (store, folder) = location(&self.version)?;
        let locate = |file: &TableFile| {
            let mut located = PartitionedFile::new("", file.bytes);
            located.object_meta.location =
                folder.parts().chain(ObjectPath::from(&*file.relative_path).parts()).collect();
            located
        };
        let source =
            ParquetSource::new(self.schema()).with_table_parquet_options(state.default_table_options().parquet);
        let groups = balance(&self.version.files(self.name()), state.config().target_partitions(), locate);
        let scan = FileScanConfigBuilder::new(store, Arc::new(source))
            .with_file_groups(groups)
            .with_statistics(self.table.statistics_in(&self.version))
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}

/// Whether a scan reads files of the version and no others. Executors may not see those of an external table.
pub(super) fn is_of_version(scan: &FileScanConfig, version: &Version) -> bool {
    let mut files = scan.file_groups.iter().flat_map(|group| group.iter());
    location(version).is_ok_and(|(store, folder)| {
        scan.object_store_url == store && files.all(|file| file.path().prefix_matches(&folder))
    })
}

/// The version's object store, and its folder there.
fn location(version: &Version) -> Result<(ObjectStoreUrl, ObjectPath)> {
    Ok(match version.bucket() {
        Some(bucket) => (ObjectStoreUrl::parse(bucket.url())?, bucket.key("")),
        None => {
            let folder = ObjectPath::from_filesystem_path(version.folder())?;
            (ObjectStoreUrl::local_filesystem(), folder)
        }
    })
}
