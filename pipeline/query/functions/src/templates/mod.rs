//! `to_char`, `to_date` and `to_timestamp` with Postgres's templates, such as `YYYY-MM`.

mod fields;
mod number;
mod read;
mod write;

use std::fmt::Write;
use std::sync::Arc;

use chrono::{FixedOffset, NaiveDateTime, TimeDelta};
use datafusion::arrow::array::{ArrayRef, Date32Array, StringViewArray, TimestampMicrosecondArray};
use datafusion::arrow::datatypes::DataType::{self, Date32, Utf8View};
use datafusion::arrow::datatypes::{Date32Type, IntervalMonthDayNano};
use datafusion::common::{Result, exec_datafusion_err};

use crate::function::{Call, Function};
use crate::text::ColumnValues;
use crate::times::{ZonedTime, timestamp_for};
use crate::types::{converts, is_interval};
use crate::zone::zone_of;
use fields::Template;

pub(crate) fn functions() -> Vec<Function> {
    let printable = |given: &[DataType]| {
        let [value, template] = given else { return None };
        let is_taken_as_it_is = value.is_numeric() || is_interval(value) || matches!(value, DataType::Time64(_));
        let value = if is_taken_as_it_is { value.clone() } else { timestamp_for(value)? };
        converts(template, &Utf8View).then(|| (vec![value, Utf8View], Utf8View))
    };
    // The last argument is a NULL of the session's timestamp type, which names its zone.
    let in_session_zone = |given: &[DataType]| {
        let [text, template, session] = given else { return None };
        (converts(text, &Utf8View) && converts(template, &Utf8View))
            .then(|| (vec![Utf8View, Utf8View, session.clone()], session.clone()))
    };
    vec![
        Function::typed("pg_to_char(date or number, template)", printable, to_char),
        Function::new("pg_to_date(text, template)", [Utf8View, Utf8View], Date32, |call| {
            let mut last = LastTemplate::default();
            call.map::<Date32Array, _>(|row| {
                let (clock, _) = read::read(row.text(0), last.parse(row.text(1)))?;
                Ok(Some(Date32Type::from_naive_date(clock.date())))
            })
        }),
        Function::typed("pg_to_timestamp(text, template)", in_session_zone, to_timestamp),
    ]
}

/// Whether a pattern is written with `%`, as DataFusion's are, and is not a template of Postgres.
pub fn is_percent_pattern(pattern: &str) -> bool {
    pattern.split('%').skip(1).any(|after| after.starts_with(|c: char| c.is_ascii_alphabetic() || "-_.:+".contains(c)))
}

/// Caches the last parsed template, since it is nearly always the same in every row.
#[derive(Default)]
struct LastTemplate<'a>(Option<Template<'a>>);

impl<'a> LastTemplate<'a> {
    fn parse(&mut self, text: &'a str) -> &Template<'a> {
        self.0.take_if(|template| template.text != text);
        self.0.get_or_insert_with(|| Template::parse(text))
    }
}

fn to_char(call: &Call) -> Result<ArrayRef> {
    let (values, mut last) = (ColumnValues::new(&call.arrays[0])?, LastTemplate::default());
    call.map::<StringViewArray, _>(|row| {
        let (at, text) = (row.index(0), row.text(1));
        let written = match &values {
            ColumnValues::Timestamp(times, zone) => {
                let moment = ZonedTime::new(times.value(at), zone.as_ref())?;
                if is_percent_pattern(text) {
                    with_percent_pattern(&moment, text)
                } else {
                    write::moment(&moment, zone.as_ref(), last.parse(text))
                }
            }
            ColumnValues::Interval(intervals) => write::interval(intervals.value(at), last.parse(text)),
            ColumnValues::Time(times) => {
                write::interval(IntervalMonthDayNano::new(0, 0, times.value(at) * 1000), last.parse(text))
            }
            ColumnValues::Double(numbers) => number::write(&numbers.value(at).to_string(), text),
            ColumnValues::Real(numbers) => number::write(&numbers.value(at).to_string(), text),
            exact => number::write(&exact.text(at)?, text),
        };
        written.map(Some)
    })
}

fn with_percent_pattern(moment: &ZonedTime, pattern: &str) -> Result<String> {
    let mut text = String::new();
    let time = FixedOffset::east_opt(moment.offset).map(|offset| moment.utc.and_utc().with_timezone(&offset));
    let written = time.and_then(|time| write!(text, "{}", time.format(pattern)).ok());
    written
        .map(|()| text)
        .ok_or_else(|| exec_datafusion_err!("{pattern:?} is not a pattern\nhint: write 'YYYY-MM-DD' or '%Y-%m-%d'"))
}

fn to_timestamp(call: &Call) -> Result<ArrayRef> {
    let (zone, mut last) = (zone_of(&call.returns)?, LastTemplate::default());
    let instants = call.each(2, |row| {
        let (clock, offset): (NaiveDateTime, _) = read::read(row.text(0), last.parse(row.text(1)))?;
        let utc = match (offset, &zone) {
            (None, Some(zone)) => zone.instant(clock),
            (offset, _) => clock.checked_sub_signed(TimeDelta::minutes(offset.unwrap_or(0))),
        };
        Ok(utc.map(|utc| utc.and_utc().timestamp_micros()))
    });
    Ok(Arc::new(instants.collect::<Result<TimestampMicrosecondArray>>()?.with_data_type(call.returns.clone())))
}
