//! An interval as text: `1 year 2 mons 3 days 04:05:06`, or ISO 8601's `P1Y2M3DT4H5M6S`.

use std::fmt::Write;

use datafusion::arrow::datatypes::IntervalMonthDayNano;
use datafusion::common::{Result, exec_datafusion_err, exec_err};

/// In nanoseconds.
pub(crate) const DAY: i64 = 86_400_000_000_000;

/// Months, days and microseconds, each of which may have a fraction.
type Amounts = [f64; 3];

/// Reads an interval in any of the forms that people and drivers write.
pub fn parse_interval(text: &str) -> Result<IntervalMonthDayNano> {
    let lower = text.trim().to_ascii_lowercase();
    let amounts = lower.strip_prefix('p').map_or_else(|| in_words(&lower), in_iso_8601);
    let [months, days, micros] = amounts.ok_or_else(|| {
        exec_datafusion_err!(
            "invalid input syntax for type interval: {text:?}\nhint: write it as '2 days 3 hours' or '2 days 03:00:00'"
        )
    })?;
    spread(months, days, micros)
}

/// Moves a fraction of a month into the days, and a fraction of a day into the time.
pub(crate) fn spread(months: f64, days: f64, micros: f64) -> Result<IntervalMonthDayNano> {
    // Allow for float error: a third of three months must be one month, though the float is a little less.
    let tidy = |number: f64| if (number - number.round()).abs() < 1e-12 { number.round() } else { number };
    let months = tidy(months);
    let days = tidy(days + months.fract() * 30.0);
    let micros = (micros + days.fract() * (DAY / 1000) as f64).round();
    if !(months.abs() < 2e9 && days.abs() < 2e9 && micros.abs() < 9e15) {
        return exec_err!("interval out of range\nhint: to divide by what may be zero, use nullif(x, 0)");
    }
    Ok(IntervalMonthDayNano::new(months as i32, days as i32, micros as i64 * 1000))
}

fn add(amounts: &mut Amounts, number: f64, unit: &str) -> Option<()> {
    let (place, size) = match unit {
        "millennium" | "millennia" => (0, 12_000.0),
        "century" | "centuries" => (0, 1200.0),
        "decade" | "decades" => (0, 120.0),
        "y" | "yr" | "yrs" | "year" | "years" => (0, 12.0),
        "mon" | "mons" | "month" | "months" => (0, 1.0),
        "w" | "week" | "weeks" => (1, 7.0),
        "d" | "day" | "days" => (1, 1.0),
        "h" | "hr" | "hrs" | "hour" | "hours" => (2, 3600e6),
        "m" | "min" | "mins" | "minute" | "minutes" => (2, 60e6),
        "" | "s" | "sec" | "secs" | "second" | "seconds" => (2, 1e6),
        "ms" | "msec" | "msecs" | "millisecond" | "milliseconds" => (2, 1e3),
        "us" | "usec" | "usecs" | "microsecond" | "microseconds" => (2, 1.0),
        "ns" | "nanosecond" | "nanoseconds" => (2, 1e-3),
        _ => return None,
    };
    // Postgres rounds a fraction of a year to whole months.
    amounts[place] += if place == 0 && size > 1.0 { (number * size).round() } else { number * size };
    Some(())
}

/// Splits off the start of `text` for as long as `belongs` holds.
fn take<'a>(text: &mut &'a str, belongs: impl Fn(char) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
    *text = rest.trim_start_matches([' ', '\t', '\n', ',']);
    taken
}

fn is_numeric(c: char) -> bool {
    c.is_ascii_digit() || matches!(c, '.' | '+' | '-' | ':')
}

fn in_words(text: &str) -> Option<Amounts> {
    let (text, direction) = text.strip_suffix("ago").map_or((text, 1.0), |text| (text, -1.0));
    let (mut rest, mut amounts) =
        (Some(text.trim_start_matches(['@', ' '])).filter(|rest| !rest.is_empty())?, [0.0; 3]);
    while !rest.is_empty() {
        let number = take(&mut rest, is_numeric);
        if number.contains(':') {
            let sign = if number.starts_with('-') { -1.0 } else { 1.0 };
            let parts: Vec<f64> = number.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
            let units: &[&str] = match parts[..] {
                [_, seconds] if seconds.fract() != 0.0 => &["m", "s"],
                [_, _] | [_, _, _] => &["h", "m", "s"],
                _ => return None,
            };
            parts.iter().zip(units).try_for_each(|(part, unit)| add(&mut amounts, sign * part.abs(), unit))?;
        } else {
            // A number without a unit is days before a time of day, and else seconds.
            let unit = take(&mut rest, |c| c.is_ascii_alphabetic());
            add(&mut amounts, number.parse().ok()?, if unit.is_empty() && !rest.is_empty() { "d" } else { unit })?;
        }
    }
    Some(amounts.map(|amount| amount * direction))
}

fn in_iso_8601(text: &str) -> Option<Amounts> {
    let ((date, time), mut amounts) = (text.split_once('t').unwrap_or((text, "")), [0.0; 3]);
    for (mut rest, m) in [(date, "mon"), (time, "min")] {
        while !rest.is_empty() {
            let (number, unit) =
                (take(&mut rest, is_numeric).parse().ok()?, take(&mut rest, |c| c.is_ascii_alphabetic()));
            add(&mut amounts, number, if unit == "m" { m } else { unit })?;
        }
    }
    (!text.is_empty()).then_some(amounts)
}

pub(super) fn interval_text(interval: IntervalMonthDayNano) -> String {
    let (mut text, mut follows_negative) = (String::new(), false);
    for (count, unit) in [(interval.months / 12, "year"), (interval.months % 12, "mon"), (interval.days, "day")] {
        if count != 0 {
            let sign = if follows_negative && count > 0 { "+" } else { "" };
            let _ = write!(text, "{sign}{count} {unit}{} ", if count == 1 { "" } else { "s" });
            follows_negative = count < 0;
        }
    }
    let micros = interval.nanoseconds / 1000;
    if micros != 0 || text.is_empty() {
        text += if micros < 0 {
            "-"
        } else if follows_negative {
            "+"
        } else {
            ""
        };
        text += &time_text(micros.abs());
    }
    text.trim_end().to_owned()
}

/// `HH:MM:SS`, with as many decimals as it needs.
pub(super) fn time_text(micros: i64) -> String {
    let (seconds, fraction) = (micros / 1_000_000, format!(".{:06}", micros % 1_000_000));
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read() {
        for (text, canonical) in [
            ("1 day 2:00:00", "1 day 02:00:00"),
            ("-1 days +02:03", "-1 days +02:03:00"),
            ("1 day 7200 second 500 microsecond", "1 day 02:00:00.0005"),
            ("@ 1.5 months ago", "-1 mons -15 days"),
            ("P1Y2M3DT4H5M6.5S", "1 year 2 mons 3 days 04:05:06.5"),
            ("36h", "36:00:00"),
            ("3 4:05:06", "3 days 04:05:06"),
            ("0", "00:00:00"),
        ] {
            assert_eq!(interval_text(parse_interval(text).unwrap()), canonical, "{text}");
        }
        assert!(
            ["", "soon", "1 fortnight", "1-2", "1:2:3:4", "P", "99999999999 years", "é"]
                .iter()
                .all(|text| parse_interval(text).is_err())
        );
    }
}
