//! Postgres's text forms of values, read and written. Casts and the wire protocol share them.

mod array;
pub(crate) mod interval;
mod values;

use datafusion::arrow::array::{IntervalMonthDayNanoArray, StringViewArray};
use datafusion::arrow::datatypes::DataType::{self, Utf8View};
use datafusion::common::exec_datafusion_err;

use crate::intervals::INTERVAL;
use crate::{Function, list_of};
pub use array::{parse_array, quote_element};
pub use interval::parse_interval;
pub use values::Values;
pub(crate) use values::to_intervals;

pub(crate) fn functions() -> Vec<Function> {
    let of_anything = |given: &[DataType]| (given.len() == 1).then(|| (given.to_vec(), Utf8View));
    vec![
        Function::typed("pg_text(value)", of_anything, |call| {
            let values = Values::new(&call.arrays[0])?;
            call.map::<StringViewArray, _>(|row| values.text(row.index(0)).map(Some))
        }),
        Function::new("pg_parse_array(text)", [Utf8View], list_of(Utf8View), |call| {
            call.map_to_lists(|row| parse_array(row.text(0)).map(Some))
        }),
        Function::new("pg_parse_interval(text)", [Utf8View], INTERVAL, |call| {
            call.map::<IntervalMonthDayNanoArray, _>(|row| parse_interval(row.text(0)).map(Some))
        }),
        Function::new("pg_json(text)", [Utf8View], Utf8View, |call| {
            call.map::<StringViewArray, _>(|row| {
                let checked = serde_json::from_str::<&serde_json::value::RawValue>(row.text(0));
                checked.map(|_| Some(row.text(0))).map_err(|error| {
                    exec_datafusion_err!("invalid input syntax for type json: {error}\nhint: without the cast, -> and ->> give NULL for such text")
                })
            })
        }),
    ]
}
