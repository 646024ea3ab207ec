//! Parses and formats timestamps.

use chrono::{DateTime, Datelike, NaiveDateTime, SecondsFormat};

/// Microseconds since 1970-01-01, in UTC.
pub type Micros = i64;

/// Parses an ISO 8601 or RFC 2822 timestamp; without a time zone it is UTC. A date without a time gives `None`, because
/// midnight would be a guess.
pub fn parse_time(text: &str) -> Option<Micros> {
    let text = text.trim();
    let zoned = |format| DateTime::parse_from_str(text, format).ok();
    let naive = |format| NaiveDateTime::parse_from_str(text, format).ok();
    let moment = DateTime::parse_from_rfc3339(text)
        .ok()
        .or_else(|| DateTime::parse_from_rfc2822(text).ok())
        .or_else(|| ["%FT%T%.f%#z", "%F %T%.f%#z", "%FT%R%#z"].into_iter().find_map(zoned))
        .map(|moment| moment.naive_utc())
        .or_else(|| ["%FT%T%.f", "%F %T%.f", "%F %T%.f UTC", "%FT%R", "%F %R"].into_iter().find_map(naive))?;
    // Python, and so pandas, cannot hold other years.
    (1..=9999).contains(&moment.year()).then(|| moment.and_utc().timestamp_micros())
}

/// Parses a web archive's timestamp, such as `20260131093000`, in UTC.
pub fn parse_archive_time(text: &str) -> Option<Micros> {
    let moment = NaiveDateTime::parse_from_str(text, "%Y%m%d%H%M%S").ok().filter(|_| text.len() == 14)?;
    (moment.year() > 0).then(|| moment.and_utc().timestamp_micros())
}

/// Formats a timestamp as ISO 8601.
pub fn format_time(moment: Micros) -> String {
    DateTime::from_timestamp_micros(moment).unwrap_or_default().to_rfc3339_opts(SecondsFormat::AutoSi, true)
}
