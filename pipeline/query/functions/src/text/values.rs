//! A column as the few types that Postgres clients know, and each value's text.

use std::fmt::{Display, LowerExp, Write};
use std::sync::Arc;

use chrono::{Datelike, NaiveDateTime, Timelike};
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray, Date32Array, Float32Array, Float64Array, Int64Array,
    IntervalMonthDayNanoArray, ListArray, StringViewArray, Time64MicrosecondArray, TimestampMicrosecondArray,
};
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::{DataType, DurationMicrosecondType, Field, IntervalMonthDayNano, TimeUnit};
use datafusion::arrow::json::writer::{EncoderOptions, make_encoder};
use datafusion::common::Result;

use super::array::quote_element;
use super::interval::{DAY, interval_text, time_text};
use crate::types::{INTERVAL, element_range, list_of};
use crate::zone::{Zone, from_micros, offset_text};

/// The values of a column. It does not say which are NULL: the array that it was made from does.
#[expect(missing_docs, reason = "each variant is named for its type")]
pub enum ColumnValues {
    /// Also a type that Postgres lacks. A struct or a map is JSON.
    Text(StringViewArray),
    Boolean(BooleanArray),
    Integer(Int64Array),
    Real(Float32Array),
    Double(Float64Array),
    /// Exact numbers, as their digits.
    Numeric(StringViewArray),
    Bytes(BinaryViewArray),
    Date(Date32Array),
    Time(Time64MicrosecondArray),
    Timestamp(TimestampMicrosecondArray, Option<Zone>),
    Interval(IntervalMonthDayNanoArray),
    List(ListArray, Box<ColumnValues>),
}

fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

/// Intervals as they are, and durations as days and a time, which is how Postgres gives a difference.
pub(crate) fn to_intervals(array: &ArrayRef) -> Result<IntervalMonthDayNanoArray> {
    if !matches!(array.data_type(), DataType::Duration(_)) {
        return Ok(cast(array, &INTERVAL)?.as_primitive().clone());
    }
    let (micros, day) = (cast(array, &DataType::Duration(TimeUnit::Microsecond))?, DAY / 1000);
    let in_days = |micros: i64| IntervalMonthDayNano::new(0, (micros / day) as i32, micros % day * 1000);
    Ok(micros.as_primitive::<DurationMicrosecondType>().unary(in_days))
}

impl ColumnValues {
    /// Converts an array of any type.
    pub fn new(array: &ArrayRef) -> Result<Self> {
        use DataType as Type;
        let to = |data_type| cast(array, &data_type);
        Ok(match array.data_type() {
            Type::Dictionary(_, values) => Self::new(&cast(array, values)?)?,
            Type::Boolean => Self::Boolean(array.as_boolean().clone()),
            integer if integer.is_integer() => Self::Integer(to(Type::Int64)?.as_primitive().clone()),
            Type::Float16 | Type::Float32 => Self::Real(to(Type::Float32)?.as_primitive().clone()),
            Type::Float64 => Self::Double(array.as_primitive().clone()),
            // A plain `numeric` has no scale in Postgres, and ten places here.
            Type::Decimal128(38, 10) => {
                let digits = to(Type::Utf8View)?;
                let shortest = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
                Self::Numeric(digits.as_string_view().iter().map(|digits| digits.map(shortest)).collect())
            }
            exact if exact.is_numeric() => Self::Numeric(to(Type::Utf8View)?.as_string_view().clone()),
            Type::Binary | Type::LargeBinary | Type::BinaryView | Type::FixedSizeBinary(_) => {
                Self::Bytes(to(Type::BinaryView)?.as_binary_view().clone())
            }
            Type::Date32 | Type::Date64 => Self::Date(to(Type::Date32)?.as_primitive().clone()),
            Type::Time32(_) | Type::Time64(_) => {
                Self::Time(to(Type::Time64(TimeUnit::Microsecond))?.as_primitive().clone())
            }
            Type::Timestamp(_, zone) => Self::Timestamp(
                to(Type::Timestamp(TimeUnit::Microsecond, zone.clone()))?.as_primitive().clone(),
                zone.as_deref().map(Zone::of_arrow).transpose()?,
            ),
            Type::Interval(_) | Type::Duration(_) => Self::Interval(to_intervals(array)?),
            Type::List(element) | Type::LargeList(element) | Type::FixedSizeList(element, _) => {
                let lists: ListArray = to(list_of(element.data_type().clone()))?.as_list().clone();
                let elements = Self::new(lists.values())?;
                Self::List(lists, Box::new(elements))
            }
            Type::Struct(_) | Type::Map(..) => Self::Text(as_json(array)?),
            _ => Self::Text(to(Type::Utf8View)?.as_string_view().clone()),
        })
    }

    /// The text of a value that is not NULL.
    pub fn text(&self, at: usize) -> Result<String> {
        Ok(match self {
            Self::Text(texts) | Self::Numeric(texts) => texts.value(at).to_owned(),
            Self::Boolean(values) => if values.value(at) { "t" } else { "f" }.to_owned(),
            Self::Integer(values) => values.value(at).to_string(),
            Self::Real(values) => float_text(values.value(at), 6),
            Self::Double(values) => float_text(values.value(at), 15),
            Self::Bytes(values) => values.value(at).iter().fold(r"\x".to_owned(), |mut text, byte| {
                let _ = write!(text, "{byte:02x}");
                text
            }),
            Self::Date(days) => with_date(from_micros(i64::from(days.value(at)).saturating_mul(DAY / 1000))?, ""),
            Self::Time(micros) => time_text(micros.value(at)),
            Self::Timestamp(micros, zone) => {
                let utc = from_micros(micros.value(at))?;
                let (clock, offset) = zone.as_ref().map_or((utc, 0), |zone| zone.clock(utc));
                let time =
                    i64::from(clock.num_seconds_from_midnight()) * 1_000_000 + i64::from(clock.nanosecond() / 1000);
                let offset = if zone.is_some() { offset_text(offset) } else { String::new() };
                with_date(clock, &format!(" {}{offset}", time_text(time)))
            }
            Self::Interval(intervals) => interval_text(intervals.value(at)),
            Self::List(lists, elements) => {
                let nulls = lists.values().logical_nulls();
                let element = |at: usize| match &**elements {
                    _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(at)) => Ok("NULL".to_owned()),
                    Self::List(..) => elements.text(at),
                    _ => Ok(quote_element(&elements.text(at)?).into_owned()),
                };
                format!("{{{}}}", element_range(lists, at).map(element).collect::<Result<Vec<_>>>()?.join(","))
            }
        })
    }
}

fn as_json(array: &ArrayRef) -> Result<StringViewArray> {
    let field = Arc::new(Field::new("", array.data_type().clone(), true));
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let mut encoder = make_encoder(&field, array, &options)?;
    let mut encode = |at| {
        let mut json = Vec::new();
        encoder.encode(at, &mut json);
        String::from_utf8_lossy(&json).into_owned()
    };
    Ok((0..array.len()).map(|at| array.is_valid(at).then(|| encode(at))).collect())
}

fn with_date(time: NaiveDateTime, rest: &str) -> String {
    let (is_common_era, year) = time.year_ce();
    format!("{year:04}-{:02}-{:02}{rest}{}", time.month(), time.day(), if is_common_era { "" } else { " BC" })
}

/// The shortest digits that read back the same, with an exponent if it is below -4 or reaches `digits`.
fn float_text<F: Display + LowerExp>(number: F, digits: i32) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(mantissa, exponent)| Some((mantissa, exponent.parse::<i32>().ok()?))) {
        None => scientific.replace("inf", "Infinity"),
        Some((mantissa, exponent)) if exponent < -4 || exponent >= digits => format!("{mantissa}e{exponent:+03}"),
        Some(_) => number.to_string(),
    }
}
