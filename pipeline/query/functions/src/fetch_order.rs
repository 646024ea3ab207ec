//! `fetch_order`, a sort key with which `max` finds the last fetch of each group without sorting.

use datafusion::arrow::array::{AsArray, StringViewArray};
use datafusion::arrow::datatypes::DataType::{Int64, Timestamp, Utf8View};
use datafusion::arrow::datatypes::{TimeUnit, TimestampMicrosecondType};

use crate::Function;

/// Gives 32 hex digits, and then the id.
pub(crate) fn functions() -> Vec<Function> {
    let parameters = [Timestamp(TimeUnit::Microsecond, Some("UTC".into())), Int64, Utf8View];
    vec![Function::new("fetch_order(seen_at, position, fetch_id)", parameters, Utf8View, |call| {
        let times = call.arrays[0].as_primitive::<TimestampMicrosecondType>();
        call.map::<StringViewArray, _>(|row| {
            let mut key = String::with_capacity(64);
            for number in [times.value(row.index(0)), row.integer(1)] {
                // With its sign bit flipped, a negative number sorts first.
                let bits = (number ^ i64::MIN).cast_unsigned();
                key.extend(
                    (0..16).rev().map(|digit| char::from(b"0123456789abcdef"[(bits >> (4 * digit)) as usize & 15])),
                );
            }
            Ok(Some(key + row.text(2)))
        })
    })]
}
