//! Arithmetic on intervals.
//!
//! The difference of two timestamps is an Arrow duration, and a written interval has months, days
//! and a time. Postgres has one type for both, where a month compares as 30 days.

use datafusion::arrow::array::{DurationMicrosecondArray, IntervalMonthDayNanoArray};
use datafusion::arrow::datatypes::DataType::{self, Duration, Float64, Interval};
use datafusion::arrow::datatypes::{IntervalMonthDayNano, IntervalUnit, TimeUnit};
use datafusion::common::{Result, exec_datafusion_err};

use crate::function::converts;
use crate::text::interval::{DAY, spread};
use crate::text::to_intervals;
use crate::{Call, Function};

pub(crate) const INTERVAL: DataType = Interval(IntervalUnit::MonthDayNano);

pub(crate) fn is_interval(data_type: &DataType) -> bool {
    matches!(data_type, Interval(_) | Duration(_))
}

pub(crate) fn functions() -> Vec<Function> {
    let of_one = |returns: DataType| {
        move |given: &[DataType]| matches!(given, [one] if is_interval(one)).then(|| (given.to_vec(), returns.clone()))
    };
    let scaled = |given: &[DataType]| match given {
        [interval, factor] if is_interval(interval) && converts(factor, &Float64) => {
            Some((vec![interval.clone(), Float64], INTERVAL))
        }
        _ => None,
    };
    vec![
        Function::typed("pg_interval(duration)", of_one(INTERVAL), |call| {
            Ok(std::sync::Arc::new(to_intervals(&call.arrays[0])?))
        }),
        Function::typed("pg_duration(interval)", of_one(Duration(TimeUnit::Microsecond)), |call| {
            let intervals = to_intervals(&call.arrays[0])?;
            call.map::<DurationMicrosecondArray, _>(|row| micros(intervals.value(row.index(0))).map(Some))
        }),
        Function::typed("pg_scale(interval, factor)", scaled, scale),
    ]
}

fn micros(interval: IntervalMonthDayNano) -> Result<i64> {
    let days = i128::from(interval.months) * 30 + i128::from(interval.days);
    let nanos = days * i128::from(DAY) + i128::from(interval.nanoseconds);
    i64::try_from(nanos / 1000).map_err(|_| exec_datafusion_err!("interval out of range"))
}

fn scale(call: &Call) -> Result<datafusion::arrow::array::ArrayRef> {
    let intervals = to_intervals(&call.arrays[0])?;
    call.map::<IntervalMonthDayNanoArray, _>(|row| {
        let (interval, factor) = (intervals.value(row.index(0)), row.float(1));
        let micros = (interval.nanoseconds / 1000) as f64;
        spread(f64::from(interval.months) * factor, f64::from(interval.days) * factor, micros * factor).map(Some)
    })
}
