//! Makes the batches that a sort takes or gives hold only their own texts.
//!
//! A string view lists the buffers that it points into, and each join in a chain repeats that list many times. A sort
//! counts every entry against the memory limit, and so would refuse a batch of a few megabytes as one of gigabytes.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use datafusion::common::Result;

/// A column is copied if it lists this many times the bytes that it uses, and a megabyte more.
const MOST_WASTE: usize = 4;

pub(crate) fn compacted(batch: RecordBatch) -> Result<RecordBatch> {
    let compact = |column: &ArrayRef| {
        let texts = column.as_string_view_opt()?;
        let listed: usize = texts.data_buffers().iter().map(|buffer| buffer.capacity()).sum();
        (listed > MOST_WASTE * texts.total_buffer_bytes_used() + (1 << 20)).then(|| Arc::new(texts.gc()) as ArrayRef)
    };
    let columns = batch.columns().iter().map(|column| compact(column).unwrap_or_else(|| Arc::clone(column))).collect();
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(batch.schema(), columns, &options)?)
}
