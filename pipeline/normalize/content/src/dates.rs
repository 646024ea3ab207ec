//! Finds the dates that are written in a text.

use std::ops::Range;

use chrono::{Datelike, NaiveDate};

use crate::month_names::MonthNames;

/// Words that may stand between the parts of a date, as in `4th of March 2026`, `4 de marzo de 2026` and `2026年3月4日`.
const FILLERS: [&str; 15] =
    ["st", "nd", "rd", "th", "of", "er", "de", "del", "º", "年", "月", "년", "월", "gada", "den"];
/// The most bytes of spaces and punctuation between two parts.
const MAX_GAP: usize = 3;

pub(crate) struct WrittenDate {
    pub(crate) text: Range<usize>,
    pub(crate) reading: Reading,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reading {
    Clear(NaiveDate),
    /// As in `21/08/2026`, which also shows how the page orders such dates.
    Ordered(NaiveDate, Order),
    /// As in `03.04.2026`, which has the day first unless the page puts months first.
    Dotted(NaiveDate),
    /// As in `03/04/2026`.
    Either {
        day_first: NaiveDate,
        month_first: NaiveDate,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
}

impl Reading {
    /// `order` is asked only if the date could be either of two days.
    pub(crate) fn day(self, order: impl FnOnce() -> Option<Order>) -> Option<NaiveDate> {
        match self {
            Self::Clear(date) | Self::Ordered(date, _) => Some(date),
            Self::Dotted(date) => (order() != Some(Order::MonthFirst)).then_some(date),
            Self::Either { day_first, month_first } => {
                order().map(|order| if order == Order::DayFirst { day_first } else { month_first })
            }
        }
    }
}

/// The order of day and month in a text's numeric dates, if some show it and none differs.
pub(crate) fn order_in(text: &str) -> Option<Order> {
    let months = MonthNames::default();
    let mut orders = dates_in(text, &months).filter_map(|date| match date.reading {
        Reading::Ordered(_, order) => Some(order),
        _ => None,
    });
    orders.next().filter(|first| orders.all(|other| other == *first))
}

/// The dates that have a day, a month and a year of four digits.
pub(crate) fn dates_in<'t>(text: &'t str, months: &'t MonthNames) -> impl Iterator<Item = WrittenDate> + 't {
    let mut parts = parts_of(text);
    let mut window = [parts.next(), parts.next(), parts.next()];
    std::iter::from_fn(move || {
        loop {
            let [Some(a), Some(b), Some(c)] = window.clone() else { return None };
            let gaps = [a.end..b.start, b.end..c.start].map(|gap| &text[gap]);
            if let Some(reading) = read([&a, &b, &c].map(|part| &text[part.clone()]), gaps, months) {
                window = [parts.next(), parts.next(), parts.next()];
                return Some(WrittenDate { text: a.start..c.end, reading });
            }
            window = [Some(b), Some(c), parts.next()];
        }
    })
}

/// The runs of digits and the words, without [`FILLERS`].
fn parts_of(text: &str) -> impl Iterator<Item = Range<usize>> {
    // Vowel signs and accents are not all alphabetic, so a word ends only at ASCII or at what is surely no letter.
    let is_in_word = |c: char| c.is_alphabetic() || matches!(c, '\u{300}'..'\u{2000}');
    let mut end = 0;
    let parts = std::iter::from_fn(move || {
        let start = end + text[end..].find(|c: char| c.is_ascii_digit() || c.is_alphabetic())?;
        let is_number = text.as_bytes()[start].is_ascii_digit();
        let length = text[start..].find(|c: char| if is_number { !c.is_ascii_digit() } else { !is_in_word(c) });
        end = length.map_or(text.len(), |length| start + length);
        Some(start..end)
    });
    parts.filter(|part| !FILLERS.iter().any(|filler| filler.eq_ignore_ascii_case(&text[part.clone()])))
}

fn read(parts: [&str; 3], gaps: [&str; 2], months: &MonthNames) -> Option<Reading> {
    let year = |part: &str| part.parse().ok().filter(|_| part.len() == 4);
    let small = |part: &str| part.parse::<u32>().ok().filter(|_| part.len() <= 2);
    let is_joint = |gap: &str| {
        let mut signs = gap.chars().filter(|sign| !sign.is_alphabetic());
        signs.clone().count() <= MAX_GAP && signs.all(|sign| " \u{a0},./-".contains(sign))
    };
    let [a, b, c] = parts;
    let (year, is_year_first) = year(a).map(|year| (year, true)).or_else(|| Some((year(c)?, false)))?;
    if !gaps.into_iter().all(is_joint) {
        return None;
    }
    let day = |month, day| NaiveDate::from_ymd_opt(year, month, day).filter(is_set);
    let (first, second) = if is_year_first { (b, c) } else { (a, b) };
    match (small(first), small(second), gaps.map(str::trim)) {
        (None, Some(number), _) if !is_year_first || gaps[0] != " " => {
            day(months.number(first)?, number).map(Reading::Clear)
        }
        (Some(number), None, _) if !is_year_first => day(months.number(second)?, number).map(Reading::Clear),
        (Some(month), Some(number), ["-", "-"] | ["/", "/"] | [".", "."] | ["年", "月"] | ["년", "월"])
            if is_year_first =>
        {
            day(month, number).map(Reading::Clear)
        }
        (Some(x), Some(y), [".", "."]) => match (day(y, x), day(x, y)) {
            (Some(date), Some(_)) if x != y => Some(Reading::Dotted(date)),
            (Some(date), _) => Some(Reading::Clear(date)),
            (None, date) => date.map(|date| Reading::Ordered(date, Order::MonthFirst)),
        },
        (Some(x), Some(y), ["/", "/"] | ["-", "-"]) => match (day(y, x), day(x, y)) {
            (Some(date), _) if x == y => Some(Reading::Clear(date)),
            (Some(day_first), Some(month_first)) => Some(Reading::Either { day_first, month_first }),
            (Some(date), None) => Some(Reading::Ordered(date, Order::DayFirst)),
            (None, date) => date.map(|date| Reading::Ordered(date, Order::MonthFirst)),
        },
        _ => None,
    }
}

/// The first date in an attribute's or a property's value, which may also be as compact as `20260304`.
pub(crate) fn date_of_value(value: &str, months: &MonthNames) -> Option<Reading> {
    let value = value.trim_start();
    if value.bytes().take_while(u8::is_ascii_digit).count() == 8 {
        return NaiveDate::parse_from_str(&value[..8], "%Y%m%d").ok().filter(is_set).map(Reading::Clear);
    }
    Some(dates_in(value, months).next()?.reading)
}

/// Programs write the year 1, or the first day of 1970, for no date at all.
fn is_set(date: &NaiveDate) -> bool {
    (1500..2200).contains(&date.year()) && date.to_epoch_days().abs() > 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(lang: &str, value: &str, page: &str) -> Option<String> {
        Some(date_of_value(value, &MonthNames::of(Some(lang)))?.day(|| order_in(page))?.to_string())
    }

    #[test]
    fn a_date_is_read_only_if_it_can_be_one_day_alone() {
        for (lang, text) in [
            ("en", "2026-03-04T23:30:00-08:00"),
            ("en", " 2026/3/4"),
            ("en", "04.03.2026"),
            ("en", "Wed, 04 Mar 2026 01:00"),
            ("en", "March 4, 2026"),
            ("en", "Top 10 of 2025 Mar. 4th, 2026"),
            ("en", "the 4th of March 2026"),
            ("en", "04-Mar-2026"),
            ("en", "20260304"),
            ("de", "Mittwoch, 4. März 2026"),
            ("es", "4 de marzo de 2026"),
            ("ru", "4 марта 2026 г."),
            ("hu", "2026. március 4."),
            ("hi", "4 मार्च 2026"),
            ("ja", "2026年3月4日"),
            ("ko", "2026년 3월 4일"),
        ] {
            assert_eq!(day(lang, text, "").as_deref(), Some("2026-03-04"), "{text}");
        }
        for text in [
            "03/04/2026",
            "2026",
            "2026-03",
            "202611",
            "1770000000",
            "04.03.26",
            "0001-01-01",
            "1970-01-01",
            "2026-02-30",
            "March 2026",
            "4 März 2026",
            "4 3 2026",
            "4\nMarch\n2026",
        ] {
            assert_eq!(day("en", text, ""), None, "{text}");
        }
    }

    #[test]
    fn other_dates_show_the_order_of_day_and_month() {
        for (text, page, expected) in [
            ("Fri, 08/21/2026 - 09:15", "", Some("2026-08-21")),
            ("21/08/2026", "", Some("2026-08-21")),
            ("03.04.2026", "From 08.21.2026", None),
            ("04/04/2026", "", Some("2026-04-04")),
            ("03/04/2026", "From 21/08/2026", Some("2026-04-03")),
            ("03/04/2026", "From 08/21/2026", Some("2026-03-04")),
            ("03/04/2026", "From 08/21/2026 to 22/08/2026", None),
        ] {
            assert_eq!(day("en", text, page).as_deref(), expected, "{text} beside {page}");
        }
    }
}
