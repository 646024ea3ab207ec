//! Encodes values in Postgres's binary format.

use bytes::BufMut;
use datafusion::arrow::array::Array;
use pagelake_functions::ColumnValues;
use pgwire::api::Type;
use postgres_types::Kind;

use crate::error::{ClientError, Result};

/// Postgres's epoch is 2000-01-01, and Arrow's is 1970-01-01.
pub(crate) const EPOCH_DAYS: i32 = 10_957;
pub(crate) const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

/// Writes a length-prefixed value. NULL is the length -1.
pub(crate) fn put_sized(out: &mut impl BufMut, value: Option<&[u8]>) {
    out.put_i32(value.map_or(-1, |bytes| bytes.len() as i32));
    out.put_slice(value.unwrap_or_default());
}

/// Encodes a value that is not NULL. `data_type` is that of the array which `values` was made from.
pub(crate) fn binary(values: &ColumnValues, at: usize, data_type: &Type) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    match values {
        ColumnValues::Text(texts) => out.put_slice(texts.value(at).as_bytes()),
        ColumnValues::Bytes(bytes) => out.put_slice(bytes.value(at)),
        ColumnValues::Boolean(flags) => out.put_u8(flags.value(at).into()),
        ColumnValues::Integer(numbers) => out.put_int(
            numbers.value(at),
            match *data_type {
                Type::INT2 => 2,
                Type::INT4 => 4,
                _ => 8,
            },
        ),
        ColumnValues::Real(numbers) => out.put_f32(numbers.value(at)),
        ColumnValues::Double(numbers) => out.put_f64(numbers.value(at)),
        ColumnValues::Numeric(numbers) => put_numeric(&mut out, numbers.value(at)),
        ColumnValues::Date(days) => out.put_i32(days.value(at).saturating_sub(EPOCH_DAYS)),
        ColumnValues::Time(micros) => out.put_i64(micros.value(at)),
        ColumnValues::Timestamp(micros, _) => out.put_i64(micros.value(at).saturating_sub(EPOCH_MICROS)),
        ColumnValues::Interval(intervals) => {
            out.put_i64(intervals.value(at).nanoseconds / 1000);
            out.put_i32(intervals.value(at).days);
            out.put_i32(intervals.value(at).months);
        }
        ColumnValues::List(lists, elements) => {
            let Kind::Array(element_type) = data_type.kind() else { return Err(nested()) };
            let (indexes, nulls) = (
                lists.value_offsets()[at] as usize..lists.value_offsets()[at + 1] as usize,
                lists.values().logical_nulls(),
            );
            let is_null = |at: usize| nulls.as_ref().is_some_and(|nulls| nulls.is_null(at));
            // The dimensions, whether any element is NULL, the elements' type; then each dimension's length and first index.
            let header = [
                (!indexes.is_empty()).into(),
                indexes.clone().any(is_null).into(),
                element_type.oid(),
                indexes.len() as u32,
                1,
            ];
            header.iter().take(if indexes.is_empty() { 3 } else { 5 }).for_each(|&number| out.put_u32(number));
            for at in indexes {
                put_sized(&mut out, (!is_null(at)).then(|| binary(elements, at, element_type)).transpose()?.as_deref());
            }
        }
    }
    Ok(out)
}

fn nested() -> ClientError {
    ClientError::with_hint("0A000", "a list of lists cannot be sent in binary form", "cast it to text, or flatten it")
}

/// Writes a `numeric`: the digit count, the first digit's weight, the sign, the scale, then the base-10,000 digits.
fn put_numeric(out: &mut Vec<u8>, number: &str) {
    let unsigned = number.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let padded =
        format!("{whole:0>0$}{fraction:0<1$}", whole.len().next_multiple_of(4), fraction.len().next_multiple_of(4));
    let groups: Vec<i16> = padded
        .as_bytes()
        .chunks(4)
        .map(|group| group.iter().fold(0, |sum, digit| sum * 10 + i16::from(digit - b'0')))
        .collect();
    let first = groups.iter().position(|&group| group != 0).unwrap_or(0);
    let digits = &groups[first..groups.iter().rposition(|&group| group != 0).map_or(0, |last| last + 1)];
    let power = if digits.is_empty() { 0 } else { whole.len().div_ceil(4) as i16 - 1 - first as i16 };
    let header = [digits.len() as i16, power, if number.starts_with('-') { 0x4000 } else { 0 }, fraction.len() as i16];
    header.iter().chain(digits).for_each(|&number| out.put_i16(number));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_is_read_back_exactly() {
        for number in ["0", "0.00", "1", "-12.5", "10000", "0.00001", "123456789012345678901234567890.12345678"] {
            let mut bytes = Vec::new();
            put_numeric(&mut bytes, number);
            assert_eq!(crate::decode::decode(&bytes, Some(&Type::NUMERIC)).unwrap(), number);
        }
    }
}
