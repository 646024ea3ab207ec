//! Opens a data file by its extension, and gives its rows.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchReader};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::ipc::reader::{FileReader, StreamReader};
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::parquet::arrow::ProjectionMask;
use datafusion::parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};

use super::columns::convert;
use super::csv;
use super::fault::Fault;
use super::panics::decoding;
use crate::task::stop_if_cancelled;

const BATCH_ROWS: usize = 8192;

#[derive(Debug)]
pub(super) struct DataFile {
    content: Content,
    memory_limit: usize,
}

#[derive(Debug)]
enum Content {
    Rows(SchemaRef, Vec<RecordBatch>),
    /// Only the columns that a scan needs are read.
    Parquet(File, ArrowReaderMetadata),
}

impl DataFile {
    /// Fails if the rows take more than `memory_limit` bytes.
    pub(super) fn open(path: &str, memory_limit: usize) -> Result<Self, Fault> {
        if path.contains("://") {
            return Err(Fault::new("SQL reads only local files", "download it first"));
        }
        let path = match (path.strip_prefix("~/"), std::env::home_dir()) {
            (Some(in_home), Some(home)) => home.join(in_home),
            _ => PathBuf::from(path),
        };
        let content = match path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase().as_str() {
            "csv" | "txt" => read_csv(&path, None, memory_limit)?,
            "tsv" => read_csv(&path, Some(b'\t'), memory_limit)?,
            "parquet" => decoding("Parquet", || open_parquet(&path))?,
            "arrow" | "feather" | "ipc" => decoding("Arrow", || read_arrow(&path, memory_limit))?,
            "xlsx" | "xlsm" | "xls" | "ods" | "numbers" => return Err(csv::workbook()),
            _ => {
                let hint = "name one file that ends in .csv, .tsv, .txt, .parquet, .arrow or .feather";
                return Err(Fault::new("its extension is not that of a data file", hint));
            }
        };
        Ok(Self { content, memory_limit })
    }

    /// The columns as the file has them.
    pub(super) fn schema(&self) -> SchemaRef {
        Arc::clone(match &self.content {
            Content::Rows(schema, _) => schema,
            Content::Parquet(_, metadata) => metadata.schema(),
        })
    }

    /// Some columns, converted to `schema`. There may be more rows than `limit`.
    pub(super) fn read(
        &self,
        columns: &[usize],
        schema: &SchemaRef,
        limit: Option<usize>,
    ) -> Result<Vec<RecordBatch>, Fault> {
        match &self.content {
            Content::Rows(_, batches) => gather(
                batches.iter().map(|batch| convert(&batch.project(columns)?, schema)),
                "Arrow",
                self.memory_limit,
            ),
            Content::Parquet(file, metadata) => decoding("Parquet", || {
                // The reader gives the columns in the file's order.
                let mut sorted = columns.to_vec();
                sorted.sort_unstable();
                let places: Vec<_> = columns.iter().map(|column| sorted.partition_point(|it| it < column)).collect();
                let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file.try_clone()?, metadata.clone())
                    .with_projection(ProjectionMask::roots(metadata.parquet_schema(), sorted))
                    .with_batch_size(BATCH_ROWS);
                let reader = if let Some(limit) = limit { reader.with_limit(limit) } else { reader };
                let reader = reader.build().map_err(|error| Fault::damaged("Parquet", error))?;
                gather(reader.map(|batch| convert(&batch?.project(&places)?, schema)), "Parquet", self.memory_limit)
            }),
        }
    }
}

/// Opening a named pipe would block, and a device may never end.
fn open_regular(path: &Path) -> Result<File, Fault> {
    if !path.metadata()?.is_file() {
        return Err(Fault::new("it is not a regular file", "name one file; CREATE EXTERNAL TABLE reads a folder"));
    }
    Ok(File::open(path)?)
}

fn read_csv(path: &Path, usual_separator: Option<u8>, memory_limit: usize) -> Result<Content, Fault> {
    let (mut file, mut bytes) = (open_regular(path)?, Vec::new());
    // The text and the columns are in memory together.
    if file.metadata()?.len() > memory_limit as u64 / 2 {
        return Err(Fault::too_large(memory_limit));
    }
    file.read_to_end(&mut bytes)?;
    let rows = csv::read(&bytes, usual_separator, memory_limit)?;
    Ok(Content::Rows(rows.schema(), vec![rows]))
}

fn open_parquet(path: &Path) -> Result<Content, Fault> {
    let file = open_regular(path)?;
    let metadata = ArrowReaderMetadata::load(&file, Default::default());
    Ok(Content::Parquet(file, metadata.map_err(|error| Fault::damaged("Parquet", error))?))
}

/// Takes Arrow's file format, which is also Feather's, and its stream format.
fn read_arrow(path: &Path, memory_limit: usize) -> Result<Content, Fault> {
    let mut start = Vec::new();
    open_regular(path)?.take(4).read_to_end(&mut start)?;
    let (file, damaged) = (File::open(path)?, |error| Fault::damaged("Arrow", error));
    let reader: Box<dyn RecordBatchReader> = if start == [0xff; 4] {
        Box::new(StreamReader::try_new_buffered(file, None).map_err(damaged)?)
    } else {
        Box::new(FileReader::try_new_buffered(file, None).map_err(damaged)?)
    };
    Ok(Content::Rows(reader.schema(), gather(reader, "Arrow", memory_limit)?))
}

fn gather(
    batches: impl Iterator<Item = Result<RecordBatch, ArrowError>>,
    format: &str,
    memory_limit: usize,
) -> Result<Vec<RecordBatch>, Fault> {
    let (mut gathered, mut memory) = (Vec::new(), RecordBatchMemoryCounter::new());
    for batch in batches {
        stop_if_cancelled()?;
        let batch = batch.map_err(|error| match error {
            ArrowError::CastError(cause) => Fault::new(cause, "give the column another type, and write the file again"),
            other => Fault::damaged(format, other),
        })?;
        memory.count_batch(&batch);
        if memory.memory_usage() > memory_limit {
            return Err(Fault::too_large(memory_limit));
        }
        gathered.push(batch);
    }
    Ok(gathered)
}
