//! Reads a version's files from the local disk.
//!
//! Unlike DataFusion's own reader, it keeps the version pinned, and names a damaged file and the command that helps.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::ParquetFileReaderFactory;
use datafusion::parquet::arrow::arrow_reader::ArrowReaderOptions;
use datafusion::parquet::arrow::async_reader::AsyncFileReader;
use datafusion::parquet::errors::{ParquetError, Result as ParquetResult};
use datafusion::parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use pagelake_store::Version;

/// Keeps the version pinned for as long as a plan that reads it lives.
#[derive(Debug)]
pub(crate) struct LocalFiles(Arc<Version>);

impl LocalFiles {
    pub(crate) fn new(version: Arc<Version>) -> Self {
        Self(version)
    }
}

impl ParquetFileReaderFactory for LocalFiles {
    fn create_reader(
        &self,
        _: usize,
        file: PartitionedFile,
        _: Option<usize>,
        _: &ExecutionPlanMetricsSet,
    ) -> Result<Box<dyn AsyncFileReader + Send>> {
        let path = self.0.folder().join(file.path().as_ref());
        let opened = File::open(&path).map_err(|error| {
            exec_datafusion_err!(
                "cannot read {}: {error}; `pagelake verify` lists the damage, and `pagelake repair` mends it",
                path.display()
            )
        })?;
        Ok(Box::new(LocalFile { file: opened, path, size: file.object_meta.size }))
    }
}

struct LocalFile {
    file: File,
    path: PathBuf,
    size: u64,
}

impl LocalFile {
    fn damaged(&self, cause: impl std::fmt::Display) -> ParquetError {
        ParquetError::General(format!("{} is damaged: {cause}", self.path.display()))
    }

    fn read(&self, range: Range<u64>) -> ParquetResult<Bytes> {
        if range.start > range.end || range.end > self.size {
            return Err(self.damaged("it points past its own end"));
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.read_exact_at(&mut bytes, range.start).map_err(|error| self.damaged(error))?;
        Ok(bytes.into())
    }
}

impl AsyncFileReader for LocalFile {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, ParquetResult<Bytes>> {
        ready(self.read(range)).boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, ParquetResult<Arc<ParquetMetaData>>> {
        ready(
            ParquetMetaDataReader::new()
                .parse_and_finish(&self.file)
                .map(Arc::new)
                .map_err(|error| self.damaged(error)),
        )
        .boxed()
    }
}
