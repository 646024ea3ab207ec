//! Finds the times of a list's lines.
//!
//! A line has only a time of day, in an unknown zone. It may also have a date in UTC, which is either the response's
//! `Date` or its `Last-Modified`. Redirects and errors rarely have the latter, and time zones differ by whole quarters of
//! an hour. So if such a line's date has the minutes and seconds of its time of day, that shows the day and the zone.
//!
//! A line's time depends only on the lines above it, so that a list which grows gives the same fetches again.

use std::ops::RangeInclusive;

use pagelake_parse::Micros;

use super::list::Line;

const MICROS: i64 = 1_000_000;
/// These are in seconds.
const DAY: i64 = 24 * 60 * 60;
const ZONE_STEP: i64 = 15 * 60;
/// How long after its `Date` a response may be listed. The server's clock may be a little ahead.
const LAG: RangeInclusive<i64> = -10..=20;
/// A gap this long between two lines may be a change to or from daylight saving time.
const SHORTEST_CLOCK_CHANGE: i64 = 30 * 60;

#[derive(Default)]
pub(super) struct Clock {
    /// The last line's time of day and its time, in seconds, if both are known.
    last: Option<(i64, i64)>,
    /// The latest date so far. An earlier one is a `Last-Modified`, or came from a proxy's cache.
    latest_date: Option<i64>,
}

impl Clock {
    /// The time of the next line, by the same clock as HTTrack's notes in the pages.
    pub(super) fn time_of(&mut self, line: &Line<'_>) -> Option<Micros> {
        let (time_of_day, date) = (line.time_of_day()?, line.date().map(|date| date / MICROS));
        self.latest_date = self.latest_date.max(date);
        let shown = date.filter(|_| line.status >= 300 && line.was_requested() && date == self.latest_date);
        let shown = shown.and_then(|date| {
            let lag = (time_of_day - date - LAG.start()).rem_euclid(ZONE_STEP) + LAG.start();
            LAG.contains(&lag).then_some(date + lag)
        });
        let counted = self.last.and_then(|(last_time_of_day, last_time)| {
            let gap = (time_of_day - last_time_of_day).rem_euclid(DAY);
            (gap < SHORTEST_CLOCK_CHANGE).then_some(last_time + gap)
        });
        self.last = shown.max(counted).map(|time| (time_of_day, time));
        self.last.map(|(_, time)| time * MICROS)
    }
}

#[cfg(test)]
mod tests {
    use pagelake_parse::format_time;

    use super::super::list::lines;
    use super::*;

    #[test]
    fn a_line_is_dated_only_once_an_errors_date_agrees_with_the_time_of_day() {
        let mut clock = Clock::default();
        // The zone is 5:45 ahead of UTC, until the clocks are put back.
        for (time_of_day, status, date, time) in [
            ("23:59:50", 200, "Mon, 01 Jan 2024 18:14:50 GMT", None),
            ("23:59:52", 404, "Tue, 02 Jan 2024 10:03:00 GMT", None),
            ("23:59:55", 404, "Mon, 01 Jan 2024 18:14:55 GMT", None),
            ("23:59:58", 301, "Sat, 31 Jan 2026 18:14:57 GMT", Some("2026-01-31T18:14:58Z")),
            ("00:00:03", 200, "Mon, 01 Jan 2024 00:00:00 GMT", Some("2026-01-31T18:15:03Z")),
            ("23:00:04", 200, "Mon, 01 Jan 2024 00:00:00 GMT", None),
            ("23:00:05", 500, "Sat, 31 Jan 2026 18:15:08 GMT", Some("2026-01-31T18:15:05Z")),
        ] {
            let list = format!("{time_of_day}\t1/1\t---M--\t{status}\t\ttext/html\tdate:{date}\thttp://a.example/\t\n");
            let found = clock.time_of(&lines(&list).next().unwrap());
            assert_eq!(found.map(format_time).as_deref(), time, "{time_of_day}");
        }
    }
}
