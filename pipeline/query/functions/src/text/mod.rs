//! Postgres's text forms of values, read and written. Casts and the wire protocol share them.

mod array;
mod format;
pub(crate) mod interval;
mod timestamp;
mod values;

use std::sync::Arc;

use datafusion::arrow::array::{IntervalMonthDayNanoArray, StringViewArray, TimestampMicrosecondArray};
use datafusion::arrow::datatypes::DataType::{self, Utf8View};
use datafusion::common::{Result, exec_datafusion_err};

use crate::function::Function;
use crate::types::{INTERVAL, list_of};
use crate::zone::zone_of;
pub use array::{parse_array, quote_element};
pub use interval::parse_interval;
pub use values::ColumnValues;
pub(crate) use values::to_intervals;

pub(crate) fn functions() -> Vec<Function> {
    let of_anything = |given: &[DataType]| (given.len() == 1).then(|| (given.to_vec(), Utf8View));
    let of_any_number = |given: &[DataType]| Some((given.to_vec(), Utf8View));
    // The second argument is a NULL of the wanted type.
    let as_wanted = |given: &[DataType]| given.get(1).map(|wanted| (vec![Utf8View, wanted.clone()], wanted.clone()));
    vec![
        Function::typed("pg_text(value)", of_anything, |call| {
            let values = ColumnValues::new(&call.arrays[0])?;
            call.map::<StringViewArray, _>(|row| values.text(row.index(0)).map(Some))
        }),
        // The identity function. It makes the type part of the expression's name.
        Function::typed(
            "pg_cast(value, type)",
            |given| Some((given.to_vec(), given.first()?.clone())),
            |call| Ok(Arc::clone(&call.arrays[0])),
        ),
        Function::typed("format(template, values)", of_any_number, format::format),
        Function::typed("pg_json_build_object(key, value)", of_any_number, format::json_object),
        Function::typed("to_json(value)", of_anything, |call| {
            let values = ColumnValues::new(&call.arrays[0])?;
            call.map::<StringViewArray, _>(|row| format::json(&values, row.index(0)).map(Some))
        }),
        Function::new("quote_ident(name)", [Utf8View], Utf8View, |call| {
            call.map::<StringViewArray, _>(|row| Ok(Some(format::quote_name(row.text(0)))))
        }),
        Function::typed("pg_parse_timestamp(text, type)", as_wanted, |call| {
            let zone = zone_of(&call.returns)?;
            let instants = call.each(1, |row| timestamp::parse_timestamp(row.text(0), zone.as_ref()).map(Some));
            Ok(Arc::new(instants.collect::<Result<TimestampMicrosecondArray>>()?.with_data_type(call.returns.clone())))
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
