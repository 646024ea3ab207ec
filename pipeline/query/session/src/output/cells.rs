//! A batch's values as text.

use std::sync::Arc;

use datafusion::arrow::array::{Array, RecordBatch};
use datafusion::arrow::json::writer::{EncoderOptions, make_encoder};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};

use super::json_floats::NonFiniteAsText;
use crate::Result;

/// Calls `take` with each row. A NULL is `None`, and a list or a struct is JSON.
pub fn for_each_row(batch: &RecordBatch, mut take: impl FnMut(&[Option<String>]) -> Result<()>) -> Result<()> {
    let mut columns = Vec::new();
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let nulls = array.logical_nulls();
        let rows = (0..array.len()).map(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(row));
        let cells: Vec<Option<String>> = if array.data_type().is_nested() {
            let options =
                EncoderOptions::default().with_explicit_nulls(true).with_encoder_factory(Arc::new(NonFiniteAsText));
            let mut encoder = make_encoder(field, array, &options)?;
            let mut encode = |row| {
                let mut json = Vec::new();
                encoder.encode(row, &mut json);
                String::from_utf8_lossy(&json).into_owned()
            };
            rows.map(|row| row.map(&mut encode)).collect()
        } else {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::default())?;
            rows.map(|row| row.map(|row| formatter.value(row).try_to_string()).transpose()).collect::<Result<_, _>>()?
        };
        columns.push(cells.into_iter());
    }
    for _ in 0..batch.num_rows() {
        take(&columns.iter_mut().map(|cells| cells.next().flatten()).collect::<Vec<_>>())?;
    }
    Ok(())
}
