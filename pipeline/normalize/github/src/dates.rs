//! The dates that GitHub writes: `Sep 16, 2025` and `September 26, 2025 21:35`.

use chrono::{Month, NaiveDate};
use pagelake_parse::{Micros, Page, Surroundings};

pub(crate) const MICROS_PER_DAY: Micros = 86_400_000_000;

/// Whether a time is later than the page's capture.
pub(crate) fn is_after_capture(at: Micros, page: &Page<'_>) -> bool {
    /// The capture time is taken before the page is made, and by another clock than the events' times.
    const CLOCK_SKEW: Micros = 60_000_000;
    page.captured_at.is_some_and(|captured_at| at > captured_at.saturating_add(CLOCK_SKEW))
}

/// When something happened, as exactly as the page says.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EventTime {
    /// Days since 1970.
    pub(crate) on: Option<i32>,
    /// The moment, if the page gives a time of day in UTC.
    pub(crate) at: Option<Micros>,
}

impl EventTime {
    /// The time in a link, if the link is an event's timestamp.
    pub(crate) fn of_link(text: &str, surroundings: Option<&Surroundings>) -> Option<Self> {
        if let Some(at) = surroundings.and_then(|surroundings| surroundings.time_at) {
            return Some(Self { on: i32::try_from(at.div_euclid(MICROS_PER_DAY)).ok(), at: Some(at) });
        }
        let text = text.strip_prefix("on ").unwrap_or(text);
        // A browser rewrites a recent date as `2 days ago`. That link still dates an event, but gives no day.
        let is_relative = || text.ends_with(" ago") || text.starts_with("last ") || matches!(text, "yesterday" | "now");
        Self::parse(text).or_else(|| is_relative().then(Self::default))
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = text.split_ascii_whitespace();
        let word = words.next()?;
        let start = word.as_bytes().first_chunk::<3>()?;
        let is_named = |name: &str| name.as_bytes().first_chunk() == Some(start) && name.starts_with(word);
        let month = (1..=12).find(|&number| Month::try_from(number).is_ok_and(|it| is_named(it.name())))?;
        let day = words.next()?.strip_suffix(',')?.parse().ok()?;
        let year = words.next()?.parse().ok().filter(|year| (1970..=9999).contains(year))?;
        let on = NaiveDate::from_ymd_opt(year, month.into(), day)?.to_epoch_days();
        let Some(time) = words.next() else {
            return Some(Self { on: Some(on), at: None });
        };
        let (hour, minute) = time.split_once(':')?;
        let (hour, minute): (u8, u8) = (hour.parse().ok()?, minute.parse().ok()?);
        let minutes = Micros::from(hour) * 60 + Micros::from(minute);
        let is_utc = hour < 24 && minute < 60 && words.next().is_none();
        Some(Self { on: Some(on), at: is_utc.then(|| Micros::from(on) * MICROS_PER_DAY + minutes * 60_000_000) })
    }
}
