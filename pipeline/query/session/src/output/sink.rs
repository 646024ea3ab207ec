//! The trait that each output format implements.

use datafusion::arrow::array::RecordBatch;

use crate::Result;

/// Writes one result in one format, a batch at a time.
pub(super) trait Sink {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
