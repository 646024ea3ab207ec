//! The one way that rows become a Parquet file, whether fresh, filtered or merged.
//!
//! The `parquet` crate writes the file's structure, and `chunk` encodes the columns. Fresh rows go
//! from the dump's own bytes straight into their dictionaries: a general writer would first copy
//! every repeated id, host and menu link into an array. `docs/performance.md` has the gain.

mod chunk;
mod dictionary;
mod hashing_file;
mod hybrid;
mod pack;
mod pages;
mod rows;

use std::fs::File;
use std::io::{self, BufWriter};
use std::sync::Arc;

use pagelake_schemas::{Table, TableGroup};
use parquet::arrow::ArrowSchemaConverter;
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use crate::error::Context;
use crate::file::SegmentFile;
use crate::manifest::{FileEntry, checksum};
use crate::staging::{StagedFile, Staging};
use crate::{Result, failpoint};
use chunk::{Chunk, Chunks};
use hashing_file::HashingFile;
pub(crate) use pack::{extract, pack_files};
pub(crate) use rows::{Buffered, Records, RowsToEncode};

/// With no more rows than this, dictionary codes fit in 16 bits, and a look-up by page decodes
/// little that it does not need. With half as many, files are 3% larger and loading is no faster.
const GROUP_ROWS: usize = 1 << 16;
/// Bounds the memory of a row group of long texts. With four times as much, a crawl needs a third more.
const GROUP_BYTES: usize = 8 << 20;

pub(crate) struct FileWriter {
    table: Arc<Table>,
    staged: StagedFile,
    encoder: Encoder,
}

impl FileWriter {
    pub(crate) fn create(staging: &Staging, group: &TableGroup, table: &Arc<Table>) -> Result<Self> {
        let (staged, file) = StagedFile::create(staging)?;
        let encoder = Encoder::new(table, &group.key_column, file).cannot("write", &staged.path)?;
        Ok(Self { table: Arc::clone(table), staged, encoder })
    }

    pub(crate) fn write(&mut self, rows: impl RowsToEncode) -> Result<()> {
        self.encoder.write(rows).cannot("write", &self.staged.path)
    }

    /// The size of the values so far, each counted as often as it occurs.
    pub(crate) fn uncompressed_bytes(&self) -> u64 {
        self.encoder.chunks.iter().map(Chunk::uncompressed_bytes).sum()
    }

    /// Ends the file, without syncing it.
    pub(crate) fn finish(self, segment: &str) -> Result<SegmentFile> {
        let uncompressed_bytes = self.uncompressed_bytes();
        let Self { table, staged, encoder } = self;
        let (rows, keys) = (encoder.rows as u64, encoder.keys() as u64);
        let sink = encoder.finish().cannot("write", &staged.path)?;
        failpoint("stage.finish").cannot("write", &staged.path)?;
        let entry = FileEntry {
            segment: segment.to_owned(),
            rows,
            bytes: sink.hasher.count(),
            checksum: checksum(&sink.hasher),
            keys,
            uncompressed_bytes,
            tail: Some(sink.blocks.finish()),
            parts: None,
            split_at: None,
        };
        Ok(SegmentFile {
            table,
            entry,
            path: staged.path.clone(),
            bucket: None,
            offset: None,
            staged: Some(Arc::new(staged)),
        })
    }
}

struct Encoder {
    file: SerializedFileWriter<BufWriter<HashingFile>>,
    /// The open row group, column by column.
    chunks: Vec<Chunk>,
    group_rows: usize,
    rows: usize,
    /// Which chunk has the key column, and its distinct values in the row groups that have ended.
    key_column: usize,
    ended_keys: usize,
}

impl Encoder {
    fn new(table: &Table, key_column: &str, file: File) -> ParquetResult<Self> {
        // Parquet's own types say it all, so no reader needs Arrow's schema as well.
        let schema = ArrowSchemaConverter::new().convert(&table.schema())?;
        let properties = WriterProperties::builder()
            .set_key_value_metadata(Some(vec![KeyValue::new("pandas".to_owned(), table.pandas_metadata())]))
            .build();
        let sink = HashingFile::buffered(file);
        Ok(Self {
            file: SerializedFileWriter::new(sink, schema.root_schema_ptr(), Arc::new(properties))?,
            // Every column is one leaf, lists too.
            chunks: table.columns.iter().zip(schema.columns()).map(|(column, leaf)| Chunk::new(column, leaf)).collect(),
            group_rows: 0,
            rows: 0,
            key_column: table
                .columns
                .iter()
                .position(|column| column.name == key_column)
                .expect("a group's key column"),
            ended_keys: 0,
        })
    }

    /// A key that spans two row groups counts twice.
    fn keys(&self) -> usize {
        self.ended_keys + self.chunks[self.key_column].distinct_texts()
    }

    fn write(&mut self, mut rows: impl RowsToEncode) -> ParquetResult<()> {
        while rows.count() > 0 {
            let count = rows.count().min(GROUP_ROWS - self.group_rows);
            rows.move_to(&mut Chunks::new(&mut self.chunks), count);
            self.group_rows += count;
            self.rows += count;
            if self.group_rows == GROUP_ROWS || self.chunks.iter().map(Chunk::bytes).sum::<usize>() >= GROUP_BYTES {
                self.end_group()?;
            }
        }
        Ok(())
    }

    fn end_group(&mut self) -> ParquetResult<()> {
        self.ended_keys = self.keys();
        let mut row_group = self.file.next_row_group()?;
        for chunk in &mut self.chunks {
            let (bytes, closed) = chunk.take(self.group_rows)?;
            row_group.append_column(&bytes, closed)?;
        }
        self.group_rows = 0;
        row_group.close().map(drop)
    }

    fn finish(mut self) -> ParquetResult<HashingFile> {
        if self.group_rows > 0 {
            self.end_group()?;
        }
        // The sink must have seen all row groups. `into_inner` would also flatten a write error to text, and so
        // hide a full disk.
        self.file.flush()?;
        let block_checksums = self.file.inner_mut().get_mut().blocks.start_tail();
        self.file.write_all(&block_checksums)?;
        Ok(self.file.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?)
    }
}
