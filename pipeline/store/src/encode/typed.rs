//! The encoder of the tables that loading fills.
//!
//! The `parquet` crate writes the file's structure, and `chunk` encodes the columns. Fresh rows go
//! from the dump's own bytes straight into their dictionaries: a general writer would first copy
//! every repeated id, host and menu link into an array. `docs/performance.md` has the gain.

use std::fs::File;
use std::io::{self, BufWriter};
use std::sync::Arc;

use pagelake_schemas::Table;
use parquet::arrow::ArrowSchemaConverter;
use parquet::errors::Result as ParquetResult;
use parquet::file::writer::SerializedFileWriter;

use super::chunk::{Chunk, Chunks};
use super::hashing_file::HashingFile;
use super::layout::{Counts, GROUP_ROWS, group_bytes, properties_of};
use super::rows::RowsToEncode;

pub(super) struct TypedEncoder {
    file: SerializedFileWriter<BufWriter<HashingFile>>,
    /// The open row group, column by column.
    chunks: Vec<Chunk>,
    group_rows: usize,
    /// Where a row group ends.
    group_bytes: usize,
    rows: usize,
    /// Which chunk has the key column, and its distinct values in the row groups that have ended.
    key_column: usize,
    ended_keys: usize,
}

impl TypedEncoder {
    pub(super) fn new(table: &Table, key_column: &str, file: File) -> ParquetResult<Self> {
        // Parquet's own types say it all, so no reader needs Arrow's schema as well.
        let schema = ArrowSchemaConverter::new().convert(&table.schema())?;
        let properties = properties_of(table).build();
        let sink = HashingFile::buffered(file);
        Ok(Self {
            file: SerializedFileWriter::new(sink, schema.root_schema_ptr(), Arc::new(properties))?,
            // Every column is one leaf, lists too.
            chunks: table.columns.iter().zip(schema.columns()).map(|(column, leaf)| Chunk::new(column, leaf)).collect(),
            group_rows: 0,
            group_bytes: group_bytes(table),
            rows: 0,
            key_column: table
                .columns
                .iter()
                .position(|column| column.name == key_column)
                .expect("a group's key column"),
            ended_keys: 0,
        })
    }

    pub(super) fn counts(&self) -> Counts {
        let uncompressed_bytes = self.chunks.iter().map(Chunk::uncompressed_bytes).sum();
        Counts { rows: self.rows as u64, keys: self.keys() as u64, uncompressed_bytes }
    }

    /// A key that spans two row groups counts twice.
    fn keys(&self) -> usize {
        self.ended_keys + self.chunks[self.key_column].distinct_texts()
    }

    pub(super) fn write(&mut self, mut rows: impl RowsToEncode) -> ParquetResult<()> {
        while rows.count() > 0 {
            let count = rows.count().min(GROUP_ROWS - self.group_rows);
            rows.move_to(&mut Chunks::new(&mut self.chunks), count);
            self.group_rows += count;
            self.rows += count;
            if self.group_rows == GROUP_ROWS || self.chunks.iter().map(Chunk::bytes).sum::<usize>() >= self.group_bytes
            {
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

    pub(super) fn finish(mut self) -> ParquetResult<HashingFile> {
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
