//! The encoder of query results and data files: Arrow's own, since their columns can be decimals, structs or nested lists.

use std::fs::File;
use std::io::{self, BufWriter};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use pagelake_schemas::Table;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, Type, ZstdLevel};
use parquet::errors::Result;
use parquet::file::properties::EnabledStatistics;

use super::hashing_file::HashingFile;
use super::layout::{Counts, GROUP_ROWS, group_bytes, properties_of};

/// The writer ends a page or a row group only between two writes, so it gets this many rows at a time.
const ROWS_AT_ONCE: usize = 256;

pub(super) struct GeneralEncoder {
    file: ArrowWriter<BufWriter<HashingFile>>,
    key_column: Option<usize>,
    pub(super) counts: Counts,
}

impl GeneralEncoder {
    pub(super) fn new(table: &Table, key_column: &str, file: File) -> Result<Self> {
        // A pack could not move the offsets in a page index.
        let mut properties = properties_of(table)
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_row_count(Some(GROUP_ROWS))
            .set_max_row_group_bytes(Some(group_bytes(table)))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        for leaf in ArrowSchemaConverter::new().convert(&table.schema())?.columns() {
            // The bounds would leave out NaN, and a reader that trusts them would skip its row.
            if matches!(leaf.physical_type(), Type::FLOAT | Type::DOUBLE) {
                properties = properties.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
            }
        }
        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        Ok(Self {
            file: ArrowWriter::try_new_with_options(HashingFile::buffered(file), table.batch_schema(), options)?,
            key_column: table.columns.iter().position(|column| column.name == key_column),
            counts: Counts::default(),
        })
    }

    pub(super) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let rows = batch.num_rows();
        self.counts.rows += rows as u64;
        self.counts.uncompressed_bytes += batch.columns().iter().map(size_of_values).sum::<Result<u64>>()?;
        if let Some(keys) = self.key_column.map(|at| batch.column(at).as_string_view()) {
            // A key counts once for each run of its rows.
            self.counts.keys += (0..rows).filter(|&at| at == 0 || keys.value(at) != keys.value(at - 1)).count() as u64;
        }
        (0..rows)
            .step_by(ROWS_AT_ONCE)
            .try_for_each(|at| self.file.write(&batch.slice(at, ROWS_AT_ONCE.min(rows - at))))
    }

    pub(super) fn finish(mut self) -> Result<HashingFile> {
        self.file.flush()?;
        self.file.sync()?;
        let block_checksums = self.file.inner_mut().get_mut().blocks.start_tail();
        self.file.write_all(&block_checksums)?;
        Ok(self.file.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?)
    }
}

fn size_of_values(column: &ArrayRef) -> Result<u64> {
    Ok(match column.as_string_view_opt() {
        Some(texts) => texts.lengths().map(u64::from).sum(),
        None => column.to_data().get_slice_memory_size()? as u64,
    })
}
