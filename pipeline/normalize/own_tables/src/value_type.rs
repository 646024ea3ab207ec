//! The types that a column may have, and how a text becomes a value of each. Nothing is guessed.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime};
use pagelake_parse::{Resolver, parse_time};
use pagelake_schemas::{Cell, ColumnType};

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

    /// The value that some matches give, or the text that does not fit.
    pub(crate) fn value(&self, mut texts: impl Iterator<Item = String>, resolver: &Resolver) -> Result<Cell, String> {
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
            Self::Integer { decimal } => {
                plain_number(&text, *decimal).and_then(|it| it.parse().ok()).map(Cell::Integer)
            }
            Self::Float { decimal } => {
                let number = plain_number(&text, *decimal).and_then(|number| number.parse::<f64>().ok());
                number.filter(|number| number.is_finite()).map(Cell::Float)
            }
            Self::Date { format } => {
                date(&text, format.as_deref()).map(|date| Cell::Integer(date.to_epoch_days().into()))
            }
            Self::Timestamp { format: None } => parse_time(&text).map(Cell::Integer),
            Self::Timestamp { format: Some(format) } => timestamp(&text, format).map(Cell::Integer),
        };
        value.ok_or(text)
    }
}

/// Rewrites a number for `str::parse`. Digit groups must have three digits, or two before the last as in India, so
/// `1,5` is rejected if the decimal mark is a point.
fn plain_number(text: &str, decimal: char) -> Option<String> {
    let (sign, digits) = match text.strip_prefix(['-', '−']) {
        Some(digits) => ("-", digits),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let (whole, fraction) = digits.split_once(decimal).map_or((digits, None), |(whole, rest)| (whole, Some(rest)));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let separator = whole.chars().find(|&c| c.is_whitespace() || matches!(c, ',' | '.' | '\'' | '’'));
    let groups: Vec<&str> = separator.map_or_else(|| vec![whole], |separator| whole.split(separator).collect());
    if let [first, middle @ .., last] = &groups[..] {
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && [2, 3].iter().any(|&len| middle.iter().all(|group| group.len() == len))
            && last.len() == 3;
        if !is_grouped || !groups.iter().all(|group| is_digits(group)) {
            return None;
        }
    }
    // Rust would also read `inf`, and a second sign.
    let starts_well = digits.starts_with(|c: char| c.is_ascii_digit() || c == decimal);
    starts_well.then(|| [sign, &groups.concat(), fraction.map_or("", |_| "."), fraction.unwrap_or_default()].concat())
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
        value_type.value([text.to_owned()].into_iter(), &Resolver::default()).ok()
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
