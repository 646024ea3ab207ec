//! Arithmetic on intervals.
//!
//! The difference of two timestamps is an Arrow duration, and a written interval has months, days
//! and a time. Postgres has one type for both, where a month compares as 30 days.

use datafusion::arrow::array::{DurationMicrosecondArray, IntervalMonthDayNanoArray};
use datafusion::arrow::datatypes::DataType::{self, Duration, Float64};
use datafusion::arrow::datatypes::{IntervalMonthDayNano, TimeUnit};
use datafusion::common::{Result, exec_datafusion_err};

use crate::function::{Call, Function};
use crate::text::interval::{DAY, spread};
use crate::text::to_intervals;
use crate::types::{INTERVAL, converts, is_interval};

pub(crate) fn functions() -> Vec<Function> {
    let of_one = |returns: DataType| {
        move |given: &[DataType]| matches!(given, [one] if is_interval(one)).then(|| (given.to_vec(), returns.clone()))
    };
    let with_factor = |given: &[DataType]| match given {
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
        Function::typed("pg_scale(interval, factor)", with_factor, scale),
    ]
}

/// The length by which intervals compare.
pub(crate) fn nanoseconds(interval: IntervalMonthDayNano) -> i128 {
    let days = i128::from(interval.months) * 30 + i128::from(interval.days);
    days * i128::from(DAY) + i128::from(interval.nanoseconds)
}

fn micros(interval: IntervalMonthDayNano) -> Result<i64> {
    i64::try_from(nanoseconds(interval) / 1000).map_err(|_| exec_datafusion_err!("interval out of range"))
}

pub(crate) fn scaled(interval: IntervalMonthDayNano, factor: f64) -> Result<IntervalMonthDayNano> {
    let micros = (interval.nanoseconds / 1000) as f64;
    let months = f64::from(interval.months) * factor;
    // PostgreSQL and DuckDB round the days in a fraction of a month to six places.
    let spare_days = (months.fract() * 30.0 * 1e6).round() / 1e6;
    let (months, spare_days) =
        if spare_days.abs() == 30.0 { (months.round(), 0.0) } else { (months.trunc(), spare_days) };
    spread(months, f64::from(interval.days) * factor + spare_days, micros * factor)
}

fn scale(call: &Call) -> Result<datafusion::arrow::array::ArrayRef> {
    let intervals = to_intervals(&call.arrays[0])?;
    call.map::<IntervalMonthDayNanoArray, _>(|row| scaled(intervals.value(row.index(0)), row.float(1)).map(Some))
}
