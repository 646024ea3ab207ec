//! Reads a few rows of a segment by their numbers. It fetches and verifies only the column chunks that have them.

use std::ops::Range;

use arrow::array::AsArray;
use bytes::Bytes;
use pagelake_schemas::Table;
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::RowSelection;
use parquet::arrow::push_decoder::{ParquetPushDecoder, ParquetPushDecoderBuilder};
use parquet::errors::{ParquetError, Result as ParquetResult};

use crate::file::{SegmentFile, reader_metadata};
use crate::{Error, Result, Segment};

impl Segment {
    /// Hands over the values of a text column in some ranges of rows, which must be in order. It does not work on a pack.
    pub fn for_each_text_at(
        &self,
        table: &Table,
        column: &str,
        rows: &[Range<usize>],
        mut take: impl FnMut(Option<&str>),
    ) -> Result<()> {
        let Some(file) = self.file(table).filter(|_| rows.iter().any(|rows| !rows.is_empty())) else { return Ok(()) };
        let read = |range: &Range<u64>| file.read_at(file.offset.unwrap_or(0) + range.start, range.end - range.start);
        let mismatch = || Error::damaged(&file.path, "it does not match its checksum");
        let damaged = |error| Error::damaged(&file.path, error);
        let tail = read(&file.entry.tail_range())?;
        let checksums = file.entry.block_checksums(&tail).ok_or_else(mismatch)?;
        let verified = |range: &Range<u64>| {
            let bytes = read(&checksums.blocks_around(range).ok_or_else(mismatch)?)?;
            checksums.verify(range, &bytes).map(|wanted| bytes.slice(wanted)).ok_or_else(mismatch)
        };
        let mut decoder = decoder(file, &tail, column, rows).map_err(damaged)?;
        loop {
            match decoder.try_decode().map_err(damaged)? {
                DecodeResult::NeedsData(ranges) => {
                    let bytes = ranges.iter().map(verified).collect::<Result<_>>()?;
                    decoder.push_ranges(ranges, bytes).map_err(damaged)?;
                }
                DecodeResult::Data(batch) => batch.column(0).as_string_view().iter().for_each(&mut take),
                DecodeResult::Finished => return Ok(()),
            }
        }
    }
}

fn decoder(file: &SegmentFile, tail: &Bytes, column: &str, rows: &[Range<usize>]) -> ParquetResult<ParquetPushDecoder> {
    let metadata = reader_metadata(tail, &file.table)?;
    let place = metadata.schema().index_of(column).map_err(ParquetError::from)?;
    let projection = ProjectionMask::roots(metadata.parquet_schema(), [place]);
    let rows = rows.iter().filter(|rows| !rows.is_empty()).cloned();
    let selection = RowSelection::from_consecutive_ranges(rows, file.entry.rows as usize);
    let builder = ParquetPushDecoderBuilder::new_with_metadata(metadata);
    builder.with_projection(projection).with_row_selection(selection).build()
}
