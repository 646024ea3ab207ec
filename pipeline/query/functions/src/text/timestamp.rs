//! A timestamp as text: an ISO 8601 date, and perhaps a time and a zone.

use std::sync::LazyLock;

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use datafusion::common::{Result, exec_datafusion_err};
use regex::Regex;

use crate::zone::Zone;

static FORM: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u) ^\s* (?: (\d{4}) [-/] (\d\d?) [-/] (\d\d?) | (\d{4}) (\d\d) (\d\d) )
        (?: [\ Tt]+ (\d\d?) :? (\d\d) (?: :? (\d\d (?:\.\d+)? ) )? )? \s* (?i: ([ap])m\b )? \s*
        (?: ([+-]) (\d\d?) (?: :? (\d\d) )? | ([A-Za-z][\w/+:-]*) )? \s* $";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Microseconds since 1970. Without `session`, the type has no zone, and one in the text is ignored,
/// as in Postgres. With `session`, a text that names no zone is read in the session's zone.
pub(super) fn parse_timestamp(text: &str, session: Option<&Zone>) -> Result<i64> {
    let instant = parts(text)
        .and_then(|(clock, own)| session.map_or(Some(clock), |session| own.as_ref().unwrap_or(session).instant(clock)));
    instant.map(|time| time.and_utc().timestamp_micros()).ok_or_else(|| {
        exec_datafusion_err!("{text:?} is not a date or a timestamp\nhint: write '2026-03-04 10:30', or use to_timestamp(x, 'DD.MM.YYYY')")
    })
}

fn parts(text: &str) -> Option<(NaiveDateTime, Option<Zone>)> {
    let found = FORM.captures(text)?;
    let part = |group: usize| found.get(group).map(|part| part.as_str());
    let number = |group: usize| part(group).and_then(|digits| digits.parse::<u16>().ok());
    let date = |group: usize| number(group).or(number(group + 3));
    let midnight = NaiveDate::from_ymd_opt(date(1)?.into(), date(2)?.into(), date(3)?.into())?.and_hms_opt(0, 0, 0)?;
    let (hour, minute, seconds) =
        (number(7).unwrap_or(0), number(8).unwrap_or(0), part(9).map_or(Ok(0.0), str::parse::<f64>).ok()?);
    let hour = part(10).map_or(Some(hour), |half| {
        (hour <= 12).then(|| hour % 12 + if half.eq_ignore_ascii_case("p") { 12 } else { 0 })
    })?;
    let micros = (i64::from(hour) * 60 + i64::from(minute)) * 60_000_000 + (seconds * 1e6).round() as i64;
    if minute > 59 || seconds >= 61.0 || micros > 86_400_000_000 {
        return None;
    }
    let east =
        |sign| i32::from(number(12).unwrap_or(0) * 60 + number(13).unwrap_or(0)) * if sign == "-" { -1 } else { 1 };
    let zone = part(11).map(|sign| Zone::east(east(sign))).or_else(|| part(14).map(Zone::abbreviated_or_named));
    Some((midnight + TimeDelta::microseconds(micros), zone.transpose().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_one_instant() {
        let paris = Zone::named("Europe/Paris").unwrap();
        for text in [
            "2026-03-04 13:30",
            "2026-03-04T12:30:00Z",
            "2026-3-4 18:00:00.0+05:30",
            "20260304T133000",
            "2026-03-04 7:30 AM America/New_York",
        ] {
            assert_eq!(parse_timestamp(text, Some(&paris)).unwrap(), 1_772_627_400_000_000, "{text}");
        }
        assert_eq!(parse_timestamp("1970-01-01 +09", None).unwrap(), 0);
        assert!(
            ["04.03.2026", "2026-02-30", "2026-03-04 25:00", "2026-03-04 Mars", ""]
                .iter()
                .all(|text| parse_timestamp(text, None).is_err())
        );
    }
}
