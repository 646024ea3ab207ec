//! Time zones, named as Postgres names them.

use chrono::{DateTime, LocalResult, NaiveDateTime, Offset, TimeDelta, TimeZone};
use datafusion::arrow::array::timezone::Tz;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, exec_datafusion_err};

/// Abbreviations and their hours east of UTC. Each is one offset all year round.
const ABBREVIATIONS: [(&str, i32); 18] = [
    ("Z", 0),
    ("WET", 0),
    ("BST", 1),
    ("CET", 1),
    ("MET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
    ("AEST", 10),
    ("EDT", -4),
    ("EST", -5),
    ("CDT", -5),
    ("CST", -6),
    ("MDT", -6),
    ("MST", -7),
    ("PDT", -7),
    ("PST", -8),
];

/// A time zone.
#[derive(Clone, Debug)]
pub struct Zone {
    name: String,
    rules: Tz,
}

impl Zone {
    /// The zone of a name in any case, or of a POSIX offset such as `UTC+3`, which counts *west*.
    pub fn named(name: &str) -> Result<Self> {
        let known = chrono_tz::Tz::from_str_insensitive(name).ok().map(|zone| zone.name().to_owned());
        let posix = || {
            let offset = name.trim_start_matches(|c: char| c.is_ascii_alphabetic());
            let (hours, minutes) = offset.split_once(':').unwrap_or((offset, "0"));
            let minutes = i32::from(hours.parse::<i8>().ok()?).abs() * 60 + i32::from(minutes.parse::<u8>().ok()?);
            Some(offset_name(if hours.starts_with('-') { minutes } else { -minutes }))
        };
        known.or_else(posix).and_then(|name| Self::of_arrow(&name).ok()).ok_or_else(|| {
            exec_datafusion_err!(
                "time zone \"{name}\" not recognized\nhint: name a place, such as 'Europe/Paris', or 'UTC'"
            )
        })
    }

    /// The zone that is this many minutes east of UTC.
    pub fn east(minutes: i32) -> Result<Self> {
        Self::of_arrow(&offset_name(minutes))
    }

    /// As [`Zone::named`], but an abbreviation such as `CET` comes first, as it does in `AT TIME ZONE`.
    pub(crate) fn abbreviated_or_named(name: &str) -> Result<Self> {
        let abbreviation = ABBREVIATIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        abbreviation.map_or_else(|| Self::named(name), |(_, hours)| Self::east(hours * 60))
    }

    pub(crate) fn of_arrow(name: &str) -> Result<Self> {
        Ok(Self { name: name.to_owned(), rules: name.parse()? })
    }

    /// Its name in Arrow's types, where an offset counts east.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The local time at a UTC instant, and its offset in seconds east of UTC.
    pub(crate) fn clock(&self, utc: NaiveDateTime) -> (NaiveDateTime, i32) {
        let offset = self.rules.offset_from_utc_datetime(&utc).fix();
        (utc.checked_add_offset(offset).unwrap_or(utc), offset.local_minus_utc())
    }

    /// Such as `CEST`, if the zone has one.
    pub(crate) fn abbreviation(&self, utc: NaiveDateTime) -> Option<String> {
        Some(self.name.parse::<chrono_tz::Tz>().ok()?.from_utc_datetime(&utc).format("%Z").to_string())
    }

    /// The UTC instant of a local time. As in Postgres, an ambiguous time is the later one, and a skipped time uses
    /// the offset from before the transition.
    pub(crate) fn instant(&self, clock: NaiveDateTime) -> Option<NaiveDateTime> {
        match self.rules.from_local_datetime(&clock) {
            LocalResult::Single(instant) | LocalResult::Ambiguous(_, instant) => Some(instant.naive_utc()),
            LocalResult::None => {
                let (_, before) = self.clock(clock.checked_sub_signed(TimeDelta::days(1))?);
                clock.checked_sub_signed(TimeDelta::seconds(before.into()))
            }
        }
    }
}

fn offset_name(minutes_east: i32) -> String {
    let minutes = minutes_east.unsigned_abs();
    format!("{}{:02}:{:02}", if minutes_east < 0 { '-' } else { '+' }, minutes / 60, minutes % 60)
}

/// The date and time of day of microseconds since 1970.
pub(crate) fn from_micros(micros: i64) -> Result<NaiveDateTime> {
    DateTime::from_timestamp_micros(micros)
        .map(|time| time.naive_utc())
        .ok_or_else(|| exec_datafusion_err!("timestamp out of range"))
}

/// An offset as Postgres writes it: `+02`, or `+05:30`.
pub(crate) fn offset_text(seconds_east: i32) -> String {
    let (name, seconds) = (offset_name(seconds_east / 60), seconds_east.abs() % 60);
    if seconds > 0 { format!("{name}:{seconds:02}") } else { name.trim_end_matches(":00").to_owned() }
}

/// The zone of a timestamp type, if it has one.
pub(crate) fn zone_of(data_type: &DataType) -> Result<Option<Zone>> {
    if let DataType::Timestamp(_, Some(name)) = data_type { Zone::of_arrow(name).map(Some) } else { Ok(None) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_postgress() {
        for (name, arrow) in [
            ("asia/tokyo", "Asia/Tokyo"),
            ("utc", "UTC"),
            ("GMT-02:00", "+02:00"),
            ("UTC+3", "-03:00"),
            ("-0:30", "+00:30"),
        ] {
            assert_eq!(Zone::named(name).unwrap().name(), arrow);
        }
        assert!(["Mars/Olympus", "", "UTC+99"].iter().all(|name| Zone::named(name).is_err()));
    }
}
