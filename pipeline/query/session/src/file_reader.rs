//! Gives DataFusion a version's files through [`CheckedFile`], so that no query decodes damaged bytes.

use std::collections::HashMap;
use std::error::Error as _;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::ParquetFileReaderFactory;
use datafusion::parquet::arrow::arrow_reader::ArrowReaderOptions;
use datafusion::parquet::arrow::async_reader::AsyncFileReader;
use datafusion::parquet::errors::{ParquetError, Result as ParquetResult};
use datafusion::parquet::file::metadata::ParquetMetaData;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::FutureExt;
use futures::future::BoxFuture;
use pagelake_store::{CheckedFile, TableFile, Version};

/// The files of one scan, by their paths in the version. They keep it pinned for as long as the plan lives.
#[derive(Debug)]
pub(crate) struct FileReaders(HashMap<String, Arc<CheckedFile>>);

impl FileReaders {
    pub(crate) fn new(version: &Arc<Version>, files: &[TableFile]) -> Self {
        let checked = |file: &TableFile| Arc::new(CheckedFile::new(Arc::clone(version), file.clone()));
        Self(files.iter().map(|file| (file.relative_path.clone(), checked(file))).collect())
    }
}

impl ParquetFileReaderFactory for FileReaders {
    fn create_reader(
        &self,
        _: usize,
        file: PartitionedFile,
        _: Option<usize>,
        _: &ExecutionPlanMetricsSet,
    ) -> Result<Box<dyn AsyncFileReader + Send>> {
        let path = file.path().as_ref();
        let file = self.0.get(path).ok_or_else(|| internal_datafusion_err!("{path} is not part of the scan"))?;
        Ok(Box::new(VerifyingReader(Arc::clone(file))))
    }
}

struct VerifyingReader(Arc<CheckedFile>);

fn parquet_error(error: pagelake_store::Error) -> ParquetError {
    ParquetError::General(error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}")))
}

impl AsyncFileReader for VerifyingReader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, ParquetResult<Bytes>> {
        self.get_byte_ranges(vec![range]).map(|read| Ok(read?.pop().unwrap_or_default())).boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, ParquetResult<Vec<Bytes>>> {
        async move { self.0.read(&ranges).await.map_err(parquet_error) }.boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, ParquetResult<Arc<ParquetMetaData>>> {
        async move { self.0.metadata().await.map(Arc::new).map_err(parquet_error) }.boxed()
    }
}
