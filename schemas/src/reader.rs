//! How a batch is read as typed rows.

use arrow::array::RecordBatch;
use arrow::error::ArrowError;

/// Reads some or all columns of a batch as rows.
pub trait RowReader: Sized {
    /// The columns that it needs.
    const COLUMNS: &[&str];
    /// One row.
    type Row<'a>
    where
        Self: 'a;

    /// Fails if the batch lacks one of the columns.
    fn new(batch: &RecordBatch) -> Result<Self, ArrowError>;

    /// Every row, in order.
    fn rows(&self) -> impl Iterator<Item = Self::Row<'_>>;
}
