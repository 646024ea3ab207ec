//! Gives a column of text the type that every one of its values has. If there is any doubt, it stays text.

use std::sync::Arc;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Timelike};
use datafusion::arrow::array::{
    Array, ArrayRef, BooleanArray, Date32Array, StringViewArray, TimestampMicrosecondArray,
};
use datafusion::arrow::datatypes::Date32Type;

use super::cells::parse_all;
use super::numbers;

/// Each with the shortest text that it takes, so that a version such as `1.2.2026` is no date.
const DATE_FORMATS: [(&str, usize); 8] = [
    ("%Y-%m-%d", 10),
    ("%Y/%m/%d", 10),
    ("%d.%m.%Y", 10),
    ("%d/%m/%Y", 8),
    ("%m/%d/%Y", 8),
    ("%d %b %Y", 10),
    ("%d-%b-%Y", 10),
    ("%b %d, %Y", 11),
];
const CLOCK_FORMATS: [&str; 5] = [" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p"];
const ZONED_TIME_FORMATS: [&str; 2] = ["%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f%#z"];

pub(super) fn typed(column: &StringViewArray, separator: u8) -> ArrayRef {
    let parsed = || {
        numbers::parse(column, separator)
            .or_else(|| booleans(column))
            .or_else(|| dates(column))
            .or_else(|| times(column))
    };
    (column.null_count() < column.len()).then(parsed).flatten().unwrap_or_else(|| Arc::new(column.clone()))
}

fn booleans(column: &StringViewArray) -> Option<ArrayRef> {
    let parse = |text: &str| text.to_ascii_lowercase().parse::<bool>().ok();
    Some(Arc::new(parse_all::<_, BooleanArray>(column, parse)?))
}

/// The column as every date format that fits all of it reads it. `None` if two disagree, as on `03/04/2026`.
fn in_any_date_format<A: Array + PartialEq + 'static>(read: impl Fn(&str, usize) -> Option<A>) -> Option<ArrayRef> {
    let mut readings = DATE_FORMATS.iter().filter_map(|&(format, shortest)| read(format, shortest));
    let first = readings.next()?;
    readings.all(|other| other == first).then(|| Arc::new(first) as ArrayRef)
}

fn dates(column: &StringViewArray) -> Option<ArrayRef> {
    in_any_date_format(|format, shortest| {
        parse_all::<_, Date32Array>(column, |text| {
            let date = NaiveDate::parse_from_str(text, format).ok();
            date.filter(|date| text.len() >= shortest && has_full_year(date)).map(Date32Type::from_naive_date)
        })
    })
}

fn times(column: &StringViewArray) -> Option<ArrayRef> {
    let microseconds = |time: NaiveDateTime| {
        (has_full_year(&time) && time.nanosecond().is_multiple_of(1000)).then(|| time.and_utc().timestamp_micros())
    };
    let local = in_any_date_format(|date_format, _| {
        let formats = CLOCK_FORMATS.map(|clock| [date_format, clock].concat());
        let parse = |text: &str| formats.iter().find_map(|format| NaiveDateTime::parse_from_str(text, format).ok());
        parse_all::<_, TimestampMicrosecondArray>(column, |text| microseconds(parse(text)?))
    });
    let zoned = |text: &str| ZONED_TIME_FORMATS.iter().find_map(|format| DateTime::parse_from_str(text, format).ok());
    local.or_else(|| {
        let times: TimestampMicrosecondArray = parse_all(column, |text| microseconds(zoned(text)?.naive_utc()))?;
        Some(Arc::new(times.with_timezone("UTC")))
    })
}

/// chrono reads `26` as the year 26.
fn has_full_year(date: &impl Datelike) -> bool {
    (1000..=9999).contains(&date.year())
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::datatypes::DataType;
    use datafusion::arrow::util::display::array_value_to_string;

    use super::*;

    /// Values are separated by `|`. `None` if they stay text.
    fn read(values: &str, separator: u8) -> Option<String> {
        let column = typed(&values.split('|').map(Some).collect(), separator);
        let values: Vec<_> = (0..column.len()).map(|row| array_value_to_string(&column, row).unwrap()).collect();
        (*column.data_type() != DataType::Utf8View).then(|| values.join("|"))
    }

    #[test]
    fn a_column_gets_the_type_of_all_its_values() {
        for (values, separator, expected) in [
            ("0|-9223372036854775808|1\u{a0}234", b',', "0|-9223372036854775808|1234"),
            ("1.234|2|-.5", b',', "1.234|2.0|-0.5"),
            ("1,234|1,234.5", b',', "1234.0|1234.5"),
            ("1,234|0,5", b';', "1.234|0.5"),
            ("1.234|1.234,5", b';', "1234.0|1234.5"),
            ("1.234|0.125", b'\t', "1.234|0.125"),
            ("1e-05|1.5E+3|0.30000000000000004|0.10000000000000001", b',', "0.00001|1500.0|0.30000000000000004|0.1"),
            ("0,5|1.234,5", b',', "0.5|1234.5"),
            ("3/25/2026 14:05:00|3/4/2026 2:05 PM", b',', "2026-03-25T14:05:00|2026-03-04T14:05:00"),
            ("04.03.2026 05:06", b';', "2026-03-04T05:06:00"),
            ("TRUE|false", b',', "true|false"),
            ("03/04/2026|25/4/2026", b',', "2026-04-03|2026-04-25"),
            ("03/04/2026|4/25/2026", b',', "2026-03-04|2026-04-25"),
            ("03.04.2026", b';', "2026-04-03"),
            ("2026-03-04 05:06|2026-03-04T05:06:07.5", b',', "2026-03-04T05:06:00|2026-03-04T05:06:07.500"),
            ("2026-03-04T05:06:07Z|2026-03-04 05:06:07+02", b',', "2026-03-04T05:06:07Z|2026-03-04T03:06:07Z"),
        ] {
            assert_eq!(read(values, separator).as_deref(), Some(expected), "{values}");
        }
    }

    #[test]
    fn a_column_stays_text_if_a_value_would_change_or_be_guessed() {
        let codes = "1|007 1|+4930 1|1e5 1|12E-3 1|00.5 1|5. 1|- 1|NA 1|NaN 1|null 1|15% 192.168.100.200 1,234 1,234,567 1.1|1.9|1.10";
        let too_long = "1|10000000000000000000 0.5|9007199254740992 0.1234567890123456789 1e+999 1e-999";
        let dates = "03/04/2026 25/04/2026|04/25/2026 25/04/26 1.2.2026 2026-02-30 2026-03-04T05:06:07.123456789 \
                     2026-03-04T05:06:07|2026-03-04T05:06:07Z";
        for values in [codes, too_long, dates].iter().flat_map(|list| list.split(' ')) {
            assert_eq!((read(values, b','), read(values, b';')), (None, None), "{values}");
        }
        assert_eq!((read("1.234|12", b';'), read("1,5|1.5", b';'), read("03/04/2026 05:06", b',')), (None, None, None));
    }
}
