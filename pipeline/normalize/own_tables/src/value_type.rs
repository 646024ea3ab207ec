//! The types that a column may have, and how a text becomes a value of each. Nothing is guessed.

use std::sync::LazyLock;

use chrono::{DateTime, Datelike, Month, NaiveDate, NaiveDateTime};
use pagelake_content::month_names::MonthNames;
use pagelake_content::number;
use pagelake_parse::{Resolver, parse_time, span_in};
use pagelake_schemas::{Cell, ColumnType};
use regex::Regex;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ValueType {
    Text,
    Integer { decimal: char },
    Float { decimal: char },
    Boolean,
    Date { format: Option<String> },
    Timestamp { format: Option<String> },
    Url,
    List,
}

impl ValueType {
    pub(crate) fn column_type(&self) -> ColumnType {
        match self {
            Self::Text | Self::Url => ColumnType::Text,
            Self::Integer { .. } => ColumnType::Int64,
            Self::Float { .. } => ColumnType::Float64,
            Self::Boolean => ColumnType::Bool,
            Self::Date { .. } => ColumnType::Date,
            Self::Timestamp { .. } => ColumnType::Timestamp,
            Self::List => ColumnType::TextList,
        }
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Integer { .. } | Self::Float { .. })
    }

    pub(crate) fn has_format(&self) -> bool {
        matches!(self, Self::Date { format: Some(_) } | Self::Timestamp { format: Some(_) })
    }

    /// The value that some matches give, or the text that does not fit.
    pub(crate) fn value(
        &self,
        mut texts: impl Iterator<Item = String>,
        resolver: &Resolver,
        months: &MonthNames,
    ) -> Result<Cell, String> {
        let Some(text) = texts.next() else {
            return Ok(if *self == Self::Boolean { Cell::Bool(false) } else { Cell::Null });
        };
        let value = match self {
            Self::Text => return Ok(Cell::Text(text)),
            Self::Boolean => return Ok(Cell::Bool(true)),
            Self::List => {
                return Ok(Cell::List([text].into_iter().chain(texts).filter(|text| !text.is_empty()).collect()));
            }
            _ if text.is_empty() => return Ok(Cell::Null),
            Self::Url => Some(Cell::Text(resolver.resolve(&text).into_owned())),
            Self::Integer { decimal } => number::integer(&text, *decimal).map(Cell::Integer),
            Self::Float { decimal } => number::float(&text, *decimal).map(Cell::Float),
            Self::Date { format } => with_plain_day(&text, months, |text| date(text, format.as_deref()))
                .map(|date| Cell::Integer(date.to_epoch_days().into())),
            Self::Timestamp { format: None } => parse_time(&text).map(Cell::Integer),
            Self::Timestamp { format: Some(format) } => {
                with_plain_day(&text, months, |text| timestamp(text, format)).map(Cell::Integer)
            }
        };
        value.ok_or(text)
    }
}

/// The same as [`with_english_month`], for a text whose day may be an ordinal, as in `1er` or `2nd`.
fn with_plain_day<T>(text: &str, months: &MonthNames, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    static ORDINAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b([0-9]{1,2})(?:(?:er|st|nd|rd|th)\b|\.?[º°])").expect("a valid pattern"));
    with_english_month(text, months, &parse)
        .or_else(|| with_english_month(&ORDINAL.replace(text, "$1"), months, &parse))
}

/// What `parse`, which knows only English names, makes of a text in which one word may be a month's name.
fn with_english_month<T>(text: &str, months: &MonthNames, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    const MAX_DATE_LEN: usize = 200;
    let is_separator = |c: char| c.is_whitespace() || (c.is_ascii() && !c.is_ascii_alphabetic());
    let words = text.split(is_separator).filter(|word| !word.is_empty() && text.len() <= MAX_DATE_LEN);
    let mut translated = words.filter_map(|word| {
        let month = Month::try_from(u8::try_from(months.number(word)?).ok()?).ok()?;
        let span = span_in(text, word);
        let (before, english, after) = (&text[..span.start], &month.name()[..3], &text[span.end..]);
        // Only some months' names are short for something, so a format cannot say which have a point.
        let afters = [after, after.strip_prefix('.').unwrap_or(after), &format!(".{after}")];
        afters.into_iter().find_map(|after| parse(&[before, english, after].concat()))
    });
    parse(text).or_else(|| translated.next())
}

/// `%Y` also reads `26`, as a year of the first century.
fn has_whole_year(date: &impl Datelike) -> bool {
    (1000..=9999).contains(&date.year())
}

pub(crate) fn date(text: &str, format: Option<&str>) -> Option<NaiveDate> {
    let date = match format {
        Some(format) => NaiveDate::parse_from_str(text, format).ok()?,
        None => {
            let (date, time) = NaiveDate::parse_and_remainder(text, "%F").ok()?;
            (time.is_empty() || parse_time(text).is_some()).then_some(date)?
        }
    };
    Some(date).filter(has_whole_year)
}

/// A time without a zone is taken as UTC.
pub(crate) fn timestamp(text: &str, format: &str) -> Option<i64> {
    let zoned = DateTime::parse_from_str(text, format).map(|moment| moment.naive_utc());
    let moment = zoned.or_else(|_| NaiveDateTime::parse_from_str(text, format)).ok().filter(has_whole_year)?;
    Some(moment.and_utc().timestamp_micros())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(value_type: &ValueType, text: &str) -> Option<Cell> {
        value_type.value([text.to_owned()].into_iter(), &Resolver::default(), &MonthNames::default()).ok()
    }

    #[test]
    fn numbers_may_group_their_thousands() {
        let (point, comma) = (ValueType::Float { decimal: '.' }, ValueType::Float { decimal: ',' });
        for text in [
            "1234567.5",
            "+1,234,567.50",
            "1 234 567.5",
            "1\u{202f}234\u{202f}567.5",
            "1'234'567.5",
            "12,34,567.5",
            "1.2345675e6",
        ] {
            assert_eq!(read(&point, text), Some(Cell::Float(1_234_567.5)), "{text}");
        }
        assert_eq!(read(&comma, "−1.234,5"), Some(Cell::Float(-1234.5)));
        assert_eq!(read(&ValueType::Integer { decimal: '.' }, "-12,345"), Some(Cell::Integer(-12_345)));
    }

    #[test]
    fn what_could_be_another_number_is_none() {
        for text in
            ["1,5", "0,123", "1.234,5", "1,234 567", "1 2", "1.2k", "$5", "inf", "NaN", "--1", "1e999", ".", "1,,234"]
        {
            assert_eq!(read(&ValueType::Float { decimal: '.' }, text), None, "{text}");
        }
        assert_eq!(read(&ValueType::Float { decimal: ',' }, "1.5"), None);
        for text in ["1.000", "1e3", "9223372036854775808"] {
            assert_eq!(read(&ValueType::Integer { decimal: '.' }, text), None, "{text}");
        }
    }

    #[test]
    fn a_date_needs_its_century_and_a_timestamp_its_time() {
        let day = NaiveDate::from_ymd_opt(2026, 3, 4);
        assert_eq!([date("2026-03-04T23:00:00-08:00", None), date("4.3.2026", Some("%d.%m.%Y"))], [day; 2]);
        assert_eq!([date("4.3.26", Some("%d.%m.%Y")), date("2026-03-04 to 2026-03-09", None)], [None; 2]);
        assert_eq!(read(&ValueType::Timestamp { format: None }, "2026-03-04"), None);
        assert_eq!(timestamp("1.1.1970 02:00 +0100", "%d.%m.%Y %R %z"), Some(3_600_000_000));
    }
}
