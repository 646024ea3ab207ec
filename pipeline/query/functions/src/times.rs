//! Dates and times: differences, parts and zones.

use std::sync::Arc;

use chrono::{Datelike, NaiveDateTime, Timelike};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array, TimestampMicrosecondArray};
use datafusion::arrow::datatypes::DataType::{self, Float64, Int64, Timestamp, Utf8View};
use datafusion::arrow::datatypes::{IntervalMonthDayNano, TimeUnit, TimestampMicrosecondType};
use datafusion::common::{Result, exec_datafusion_err};

use crate::function::{Call, Function, Row};
use crate::text::ColumnValues;
use crate::types::{converts, is_interval};
use crate::zone::{Zone, from_micros, zone_of};

const CLOCK_TIME: DataType = Timestamp(TimeUnit::Microsecond, None);

/// The timestamp type, in microseconds, that holds a date, a timestamp or its text.
pub(crate) fn timestamp_for(given: &DataType) -> Option<DataType> {
    match given {
        Timestamp(_, zone) => Some(Timestamp(TimeUnit::Microsecond, zone.clone())),
        other => converts(other, &CLOCK_TIME).then_some(CLOCK_TIME),
    }
}

pub(crate) fn functions() -> Vec<Function> {
    let two_times = |given: &[DataType]| {
        let [unit, from, to] = given else { return None };
        let (from, to) = (timestamp_for(from)?, timestamp_for(to)?);
        let common = if from == CLOCK_TIME { to } else { from };
        converts(unit, &Utf8View).then(|| (vec![Utf8View, common.clone(), common], Int64))
    };
    let any_time = |given: &[DataType]| {
        let [_, time] = given else { return None };
        let is_taken_as_it_is = is_interval(time) || matches!(time, DataType::Time32(_) | DataType::Time64(_));
        Some((vec![Utf8View, if is_taken_as_it_is { time.clone() } else { timestamp_for(time)? }], Float64))
    };
    // The last argument is a NULL of the session's timestamp type, which names its zone.
    let moved = |given: &[DataType]| {
        let [time, zone, session] = given else { return None };
        let time = if matches!(time, Timestamp(..)) {
            timestamp_for(time)?
        } else {
            timestamp_for(time).and(Some(session.clone()))?
        };
        let returns = if time == CLOCK_TIME { session.clone() } else { CLOCK_TIME };
        converts(zone, &Utf8View).then(|| (vec![time, Utf8View, session.clone()], returns))
    };
    vec![
        Function::typed("date_diff(unit, from, to)", two_times, date_diff),
        Function::typed("pg_date_part(unit, time)", any_time, date_part),
        Function::typed("pg_timezone(timestamp AT TIME ZONE 'Europe/Paris')", moved, at_time_zone),
    ]
}

/// A timestamp as both UTC and local time.
pub(crate) struct ZonedTime {
    pub(crate) clock: NaiveDateTime,
    pub(crate) utc: NaiveDateTime,
    /// Seconds east of UTC.
    pub(crate) offset: i32,
}

impl ZonedTime {
    pub(crate) fn new(micros: i64, zone: Option<&Zone>) -> Result<Self> {
        let utc = from_micros(micros)?;
        let (clock, offset) = zone.map_or((utc, 0), |zone| zone.clock(utc));
        Ok(Self { clock, utc, offset })
    }
}

fn micros(call: &Call, row: Row, argument: usize) -> i64 {
    call.arrays[argument].as_primitive::<TimestampMicrosecondType>().value(row.index(argument))
}

/// A unit in lower case and in the singular.
fn unit(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    name.strip_suffix('s').unwrap_or(&name).to_owned()
}

/// How many of a unit's boundaries lie between two times, as in DuckDB.
fn date_diff(call: &Call) -> Result<ArrayRef> {
    let zone = zone_of(call.arrays[1].data_type())?;
    call.map::<Int64Array, _>(|row| {
        let unit = unit(row.text(0));
        let count = |argument| {
            let ZonedTime { clock, utc, offset } = ZonedTime::new(micros(call, row, argument), zone.as_ref())?;
            let (months, days) = (i64::from(clock.year()) * 12 + i64::from(clock.month0()), i64::from(clock.num_days_from_ce()));
            let instant = utc.and_utc();
            Ok(match unit.as_str() {
                "year" => months.div_euclid(12),
                "quarter" => months.div_euclid(3),
                "month" => months,
                // Day 1 is a Monday.
                "week" => (days - 1).div_euclid(7),
                "day" => days,
                "hour" => (instant.timestamp() + i64::from(offset.rem_euclid(3600))).div_euclid(3600),
                "minute" => instant.timestamp().div_euclid(60),
                "second" => instant.timestamp(),
                "millisecond" => instant.timestamp_millis(),
                "microsecond" => instant.timestamp_micros(),
                _ => Err(exec_datafusion_err!(
                    "date_diff has no unit {:?}\nhint: use year, quarter, month, week, day, hour, minute, second, millisecond or microsecond",
                    row.text(0)
                ))?,
            })
        };
        count(2).and_then(|to: i64| Ok(Some(to - count(1)?)))
    })
}

fn date_part(call: &Call) -> Result<ArrayRef> {
    let values = ColumnValues::new(&call.arrays[1])?;
    call.map::<Float64Array, _>(|row| {
        let (unit, at) = (unit(row.text(0)), row.index(1));
        let part = match &values {
            ColumnValues::Timestamp(times, zone) => {
                part_of_timestamp(&unit, &ZonedTime::new(times.value(at), zone.as_ref())?)
            }
            ColumnValues::Interval(intervals) => part_of_interval(&unit, intervals.value(at)),
            ColumnValues::Time(times) => {
                part_of_interval(&unit, IntervalMonthDayNano::new(0, 0, times.value(at) * 1000))
            }
            _ => None,
        };
        part.map(Some)
            .ok_or_else(|| exec_datafusion_err!("this value has no part {:?}\nhint: try 'epoch'", row.text(0)))
    })
}

/// The date parts that DataFusion lacks, or truncates to an integer.
fn part_of_timestamp(unit: &str, moment: &ZonedTime) -> Option<f64> {
    let (year, micros) =
        (moment.clock.year(), f64::from(moment.clock.second() * 1_000_000 + moment.clock.nanosecond() / 1000));
    Some(match unit {
        "second" => micros / 1e6,
        "millisecond" => micros / 1e3,
        "decade" => f64::from(year / 10),
        "century" => f64::from((year + 99) / 100),
        "millennium" => f64::from((year + 999) / 1000),
        "timezone" => f64::from(moment.offset),
        "timezone_hour" => f64::from(moment.offset / 3600),
        "timezone_minute" => f64::from(moment.offset / 60 % 60),
        _ => return None,
    })
}

fn part_of_interval(unit: &str, interval: IntervalMonthDayNano) -> Option<f64> {
    let (years, months, micros) = (interval.months / 12, interval.months % 12, interval.nanoseconds / 1000);
    let in_minute = (micros % 60_000_000) as f64;
    Some(match unit {
        "year" => f64::from(years),
        "quarter" => f64::from(months / 3 + 1),
        "month" => f64::from(months),
        "day" => f64::from(interval.days),
        "hour" => (micros / 3_600_000_000) as f64,
        "minute" => (micros / 60_000_000 % 60) as f64,
        "second" => in_minute / 1e6,
        "millisecond" => in_minute / 1e3,
        "microsecond" => in_minute,
        "epoch" => {
            (f64::from(years) * 365.25 + f64::from(months * 30) + f64::from(interval.days)) * 86_400.0
                + micros as f64 / 1e6
        }
        _ => return None,
    })
}

/// `AT TIME ZONE`: converts a `timestamptz` to the zone's local time, and a local time to a `timestamptz`.
fn at_time_zone(call: &Call) -> Result<ArrayRef> {
    let mut last: Option<(&str, Zone)> = None;
    let moved = call.each(2, |row| {
        let zone = match last.take() {
            Some((name, zone)) if name == row.text(1) => zone,
            _ => Zone::abbreviated_or_named(row.text(1))?,
        };
        let time = from_micros(micros(call, row, 0))?;
        let moved = if call.returns == CLOCK_TIME { Some(zone.clock(time).0) } else { zone.instant(time) };
        last = Some((row.text(1), zone));
        Ok(moved.map(|time| time.and_utc().timestamp_micros()))
    });
    Ok(Arc::new(moved.collect::<Result<TimestampMicrosecondArray>>()?.with_data_type(call.returns.clone())))
}
