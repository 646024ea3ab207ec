//! Writes a time or an interval by a template.

use chrono::{Datelike, Timelike};
use datafusion::arrow::datatypes::IntervalMonthDayNano;
use datafusion::common::{Result, exec_datafusion_err};

use super::fields::{DAYS, MONTHS, Part, Placeholder, Template};
use crate::times::ZonedTime;
use crate::zone::{Zone, offset_text};

const ROMAN: [&str; 12] = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"];
/// The Julian day of the day before 1 January of year 1.
const JULIAN_EPOCH: i64 = 1_721_425;

enum FieldValue {
    Number(i64),
    /// A word, and the width that it is padded to.
    Word(String, usize),
}

pub(super) fn moment(moment: &ZonedTime, zone: Option<&Zone>, template: &Template) -> Result<String> {
    let clock = moment.clock;
    let ((is_common_era, year), week) = (clock.year_ce(), clock.iso_week());
    let (month, day) = (MONTHS[clock.month0() as usize], DAYS[clock.weekday().num_days_from_sunday() as usize]);
    let micros = i64::from(clock.num_seconds_from_midnight()) * 1_000_000 + i64::from(clock.nanosecond() / 1000);
    write(template, |field| {
        let word = |word: &str, width| Some(FieldValue::Word(word.to_owned(), width));
        let last_digits = |year: i64| if field.digits < 4 { year % 10_i64.pow(field.digits as u32) } else { year };
        Some(FieldValue::Number(match field.name {
            "YYYY" | "YYY" | "YY" | "Y" => last_digits(year.into()),
            "IYYY" | "IYY" | "IY" | "I" => last_digits(week.year().into()),
            "CC" => year.div_ceil(100).into(),
            "Q" => (clock.month0() / 3 + 1).into(),
            "MM" => clock.month().into(),
            "IW" => week.week().into(),
            "WW" => (clock.ordinal0() / 7 + 1).into(),
            "W" => (clock.day0() / 7 + 1).into(),
            "DDD" => clock.ordinal().into(),
            "IDDD" => (week.week0() * 7 + clock.weekday().number_from_monday()).into(),
            "DD" => clock.day().into(),
            "D" => clock.weekday().number_from_sunday().into(),
            "ID" => clock.weekday().number_from_monday().into(),
            "J" => i64::from(clock.num_days_from_ce()) + JULIAN_EPOCH,
            "TZM" => (moment.offset.abs() / 60 % 60).into(),
            "Y,YYY" => return word(&format!("{},{:03}", year / 1000, year % 1000), 0),
            "MONTH" => return word(month, 9),
            "MON" => return word(&month[..3], 0),
            "RM" => return word(ROMAN[clock.month0() as usize], 4),
            "DAY" => return word(day, 9),
            "DY" => return word(&day[..3], 0),
            "AD" | "BC" => return word(if is_common_era { "AD" } else { "BC" }, 0),
            "A.D." | "B.C." => return word(if is_common_era { "A.D." } else { "B.C." }, 0),
            "TZ" => return word(&zone.and_then(|zone| zone.abbreviation(moment.utc)).unwrap_or_default(), 0),
            "TZH" => return word(&offset_text(moment.offset)[..3], 0),
            "OF" => return word(&offset_text(moment.offset), 0),
            _ => return time_of_day(field, micros),
        }))
    })
}

pub(super) fn interval(interval: IntervalMonthDayNano, template: &Template) -> Result<String> {
    write(template, |field| match field.name {
        "YYYY" | "YYY" | "YY" | "Y" => Some(FieldValue::Number((interval.months / 12).into())),
        "MM" => Some(FieldValue::Number((interval.months % 12).into())),
        "DD" => Some(FieldValue::Number(interval.days.into())),
        _ => time_of_day(field, interval.nanoseconds / 1000),
    })
}

fn time_of_day(field: &Placeholder, micros: i64) -> Option<FieldValue> {
    let (seconds, hours) = (micros / 1_000_000, micros / 3_600_000_000);
    let half = |morning: &str, afternoon: &str| {
        Some(FieldValue::Word(if hours % 24 < 12 { morning } else { afternoon }.to_owned(), 0))
    };
    Some(FieldValue::Number(match field.name {
        "HH24" => hours,
        "HH12" | "HH" => {
            if hours % 12 == 0 {
                12
            } else {
                hours % 12
            }
        }
        "MI" => seconds / 60 % 60,
        "SS" => seconds % 60,
        "SSSS" | "SSSSS" => seconds,
        "MS" | "US" | "FF1" | "FF2" | "FF3" | "FF4" | "FF5" | "FF6" => {
            let fraction = micros % 1_000_000 / 10_i64.pow(6 - field.digits as u32);
            return Some(FieldValue::Word(format!("{fraction:0width$}", width = field.digits), 0));
        }
        "AM" | "PM" => return half("AM", "PM"),
        "A.M." | "P.M." => return half("A.M.", "P.M."),
        "FX" => return Some(FieldValue::Word(String::new(), 0)),
        _ => return None,
    }))
}

fn write(template: &Template, show: impl Fn(&Placeholder) -> Option<FieldValue>) -> Result<String> {
    let mut text = String::new();
    for part in &template.parts {
        let field = match part {
            Part::Placeholder(field) => field,
            Part::Plain(c) => {
                text.push(*c);
                continue;
            }
        };
        match show(field).ok_or_else(|| {
            exec_datafusion_err!("an interval has no {}\nhint: use DD, HH24, MI and SS", field.written)
        })? {
            FieldValue::Number(number) => {
                let width = if field.is_padded { field.digits + usize::from(number < 0) } else { 0 };
                text += &format!("{number:0width$}");
                text.extend(field.ordinal.map(|written| in_case_of(written, ordinal_suffix(number.abs()))));
            }
            FieldValue::Word(word, width) => {
                text += &format!(
                    "{:width$}",
                    in_case_of(field.written, &word),
                    width = if field.is_padded { width } else { 0 }
                );
            }
        }
    }
    Ok(text)
}

fn in_case_of(written: &str, word: &str) -> String {
    match (written.contains(|c: char| c.is_ascii_uppercase()), written.contains(|c: char| c.is_ascii_lowercase())) {
        (true, true) => word.to_owned(),
        (true, false) => word.to_uppercase(),
        (false, _) => word.to_lowercase(),
    }
}

fn ordinal_suffix(number: i64) -> &'static str {
    match (number % 100 / 10, number % 10) {
        (1, _) | (_, 0 | 4..) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        _ => "rd",
    }
}
