//! The functions that only the view `near_duplicates` calls.
//!
//! They are here because they check for cancellation. A cluster's executors lack them, so they run on the client.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, FixedSizeBinaryArray, FixedSizeBinaryBuilder, Float64Array,
    StringViewArray, StructArray, new_empty_array,
};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::DataType::{Boolean, FixedSizeBinary, Float64, Int64, Struct, Utf8View};
use datafusion::arrow::datatypes::{DataType, Field, Fields, Int64Type};
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::common::{Result, ScalarValue, exec_datafusion_err};
use datafusion::logical_expr::{Accumulator, AggregateUDF, ScalarUDF, Volatility, create_udaf};
use pagelake_dialect::SqlError;
use pagelake_functions::Function;
use pagelake_minhash::{Signature, decode, find_duplicates};

use crate::task::stop_if_cancelled;

/// The SQLSTATE of the error that the lake has not kept what a view needs.
pub(crate) const NOT_STORED: &str = "55000";

// A page is a record of its rank, its id and its signature. Records sort in order of preference.
const RANK_BYTES: usize = 1 + 8 + 8;
const ID_BYTES: usize = 32;
const RECORD_BYTES: usize = RANK_BYTES + ID_BYTES + size_of::<Signature>();
const RECORD: DataType = FixedSizeBinary(RECORD_BYTES as i32);
type Record = [u8; RECORD_BYTES];

/// `require_main_texts(condition)` is true, or fails.
pub(crate) fn require_main_texts() -> ScalarUDF {
    let message = "near_duplicates needs page_signatures or page_content, and neither has rows for these pages";
    let hint = "take page_signatures out of ingest.skip_tables, and run `pagelake rebuild`; \
        if the lake has not kept the pages' HTML, run `pagelake ingest --reparse`";
    ScalarUDF::from(Function::new("require_main_texts(condition)", [Boolean], Boolean, move |call| {
        call.map::<BooleanArray, _>(|row| match row.boolean(0) {
            true => Ok(Some(true)),
            false => Err(SqlError::new(NOT_STORED, message, hint).into()),
        })
    }))
}

/// `near_duplicate_pairs(page_id, minhash, is_complete, captured_at, url_length)` gives the view's rows as a list.
/// The last three rank the pages. A row that is repeated counts once.
pub(crate) fn near_duplicate_pairs() -> AggregateUDF {
    create_udaf(
        "near_duplicate_pairs",
        vec![Utf8View, Utf8View, Boolean, Int64, Int64],
        Arc::new(DataType::new_list(Struct(pair_fields()), true)),
        Volatility::Immutable,
        Arc::new(|_| Ok(Box::new(Pages::default()))),
        Arc::new(vec![DataType::new_list(RECORD, true)]),
    )
}

fn pair_fields() -> Fields {
    let columns = [("page_id", Utf8View), ("duplicate_of", Utf8View), ("similarity", Float64)];
    columns.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

#[derive(Debug, Default)]
struct Pages {
    records: Vec<FixedSizeBinaryArray>,
    count: usize,
}

impl Pages {
    fn add(&mut self, records: FixedSizeBinaryArray) {
        self.count += records.len();
        self.records.push(records);
    }
}

impl Accumulator for Pages {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let (ids, signatures) = (columns[0].as_string_view(), columns[1].as_string_view());
        let count = signatures.len() - signatures.null_count();
        let (mut records, mut record) = (FixedSizeBinaryBuilder::with_capacity(count, RECORD_BYTES as i32), Vec::new());
        for (row, (id, signature)) in ids.iter().zip(signatures).enumerate() {
            let (Some(id), Some(signature)) = (id, signature) else { continue };
            let signature = decode(signature).filter(|_| id.len() == ID_BYTES).ok_or_else(|| {
                exec_datafusion_err!("this is not a page's id and signature\nhint: query the view near_duplicates")
            })?;
            record.clear();
            record.push(u8::from(columns[2].is_valid(row) && !columns[2].as_boolean().value(row)));
            for column in &columns[3..] {
                let number =
                    if column.is_valid(row) { column.as_primitive::<Int64Type>().value(row) } else { i64::MAX };
                // With its sign bit flipped, a negative number sorts first.
                record.extend_from_slice(&(number ^ i64::MIN).to_be_bytes());
            }
            record.extend_from_slice(id.as_bytes());
            record.extend_from_slice(&signature);
            records.append_value(&record)?;
        }
        self.add(records.finish());
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let records = std::mem::take(self).records;
        let parts: Vec<&dyn Array> = records.iter().map(|part| part as _).collect();
        let all = if parts.is_empty() { new_empty_array(&RECORD) } else { concat(&parts)? };
        Ok(vec![SingleRowListArrayBuilder::new(all).build_list_scalar()])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        states[0].as_list::<i32>().iter().flatten().for_each(|part| self.add(part.as_fixed_size_binary().clone()));
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut pages: Vec<&Record> = self.records.iter().flat_map(|part| part.value_data().as_chunks().0).collect();
        pages.sort_unstable();
        pages.dedup();
        let signatures: Vec<&Signature> = pages.iter().filter_map(|page| page.last_chunk()).collect();
        let found = find_duplicates(&signatures, &|| stop_if_cancelled().is_err());
        let found = found.ok_or_else(|| exec_datafusion_err!("cancelled"))?;
        let id = |index: u32| str::from_utf8(&pages[index as usize][RANK_BYTES..][..ID_BYTES]).ok();
        let columns: Vec<ArrayRef> = vec![
            Arc::new(found.iter().map(|duplicate| id(duplicate.index)).collect::<StringViewArray>()),
            Arc::new(found.iter().map(|duplicate| id(duplicate.of)).collect::<StringViewArray>()),
            Arc::new(found.iter().map(|duplicate| duplicate.similarity).collect::<Float64Array>()),
        ];
        let pairs = StructArray::try_new(pair_fields(), columns, None)?;
        Ok(SingleRowListArrayBuilder::new(Arc::new(pairs)).build_list_scalar())
    }

    /// DataFusion reserves memory only between batches, so this includes what the last step will need: `state` copies
    /// the records, and `evaluate` takes less than that for its work and its result.
    fn size(&self) -> usize {
        size_of_val(self) + self.records.capacity() * size_of::<FixedSizeBinaryArray>() + 2 * self.count * RECORD_BYTES
    }
}
