//! Makes the batches that a sort takes or gives hold only their own texts.
//!
//! A string view lists the buffers that it points into, and each join in a chain repeats that list many times. A sort
//! counts every entry against the memory limit, and so would refuse a batch of a few megabytes as one of gigabytes.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringViewArray};
use datafusion::arrow::compute::take;
use datafusion::common::Result;
use pagelake_functions::distinct_views;

/// A column is copied if it lists this many times the bytes of its distinct texts, and `SLACK_BYTES` more.
const MOST_WASTE: usize = 4;
const SLACK_BYTES: usize = 1 << 20;

/// A copy without the waste, if there is much. A text that a join has repeated is copied once, not for each row.
fn compact(column: &ArrayRef) -> Result<ArrayRef> {
    let listed = |texts: &StringViewArray| texts.data_buffers().iter().map(|buffer| buffer.capacity()).sum::<usize>();
    let Some(texts) = column.as_string_view_opt().filter(|texts| listed(texts) > SLACK_BYTES) else {
        return Ok(Arc::clone(column));
    };
    let (first_rows, places) = distinct_views(texts);
    let distinct = take(texts, &first_rows, None)?;
    let distinct = distinct.as_string_view();
    let is_wasteful = listed(texts) > MOST_WASTE * distinct.total_buffer_bytes_used() + SLACK_BYTES;
    Ok(if is_wasteful { take(&distinct.gc(), &places, None)? } else { Arc::clone(column) })
}

pub(crate) fn compacted(batch: RecordBatch) -> Result<RecordBatch> {
    let columns = batch.columns().iter().map(compact).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(batch.schema(), columns, &options)?)
}
