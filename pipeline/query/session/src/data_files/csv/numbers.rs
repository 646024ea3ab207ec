//! Reads a column of text as numbers, if every value is one and none would change.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Float64Array, Int64Array, StringViewArray};

use super::cells::parse_all;

/// Thousands separators that mean nothing else. A plain space is not one, since phone numbers have it.
const GROUP_MARKS: [char; 4] = ['\u{a0}', '\u{202f}', '\'', '’'];

/// A number as it is written, split at its marks.
struct Number<'a> {
    is_negative: bool,
    whole: &'a str,
    fraction: Option<&'a str>,
    exponent: Option<&'a str>,
}

/// In a file that commas separate, a point is the decimal mark even where it could separate thousands.
pub(super) fn parse(column: &StringViewArray, separator: u8) -> Option<ArrayRef> {
    if let Some(integers) = parse_all::<_, Int64Array>(column, |text| Number::split(text, '.')?.integer()) {
        return Some(Arc::new(integers));
    }
    ['.', ','].into_iter().find_map(|mark| {
        let (mut is_certain, mut fractions) = (false, HashMap::new());
        let floats: Float64Array = parse_all(column, |text| {
            let number = Number::split(text, mark)?;
            is_certain |= number.exponent.is_some()
                || (number.fraction.is_some() && ((separator, mark) == (b',', '.') || !number.could_be_thousands()));
            // `1.1` and `1.10` in one column are versions, which would become equal.
            let (value, digits) = (number.float()?, number.fraction.map_or(0, str::len));
            let is_plain = number.exponent.is_none() && value.fract() != 0.0 && digits <= 3;
            (!is_plain || *fractions.entry(value.to_bits()).or_insert(digits) == digits).then_some(value)
        })?;
        is_certain.then(|| Arc::new(floats) as ArrayRef)
    })
}

impl<'a> Number<'a> {
    /// `None` for anything that may be a code: `007`, `+49`, `1e5`.
    fn split(text: &'a str, decimal_mark: char) -> Option<Self> {
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let split_off =
            |text: &'a str, marks: &[char]| text.split_once(marks).map_or((text, None), |(a, b)| (a, Some(b)));
        let unsigned = text.strip_prefix('-');
        let (mantissa, exponent) = split_off(unsigned.unwrap_or(text), &['e', 'E']);
        let (whole, fraction) = split_off(mantissa, &[decimal_mark]);
        let other_mark = if decimal_mark == '.' { ',' } else { '.' };
        let mut groups = whole.split(|c| c == other_mark || GROUP_MARKS.contains(&c));
        let first = groups.next()?;
        let is_whole = match first {
            "" | "0" => first == whole && (first == "0" || fraction.is_some()),
            _ => is_digits(first) && !first.starts_with('0') && (first == whole || first.len() <= 3),
        };
        // Programs write one digit before an exponent, and a fraction or the exponent's sign.
        let is_exponent = |exponent: &str| {
            let digits = exponent.strip_prefix(['+', '-']);
            whole.len() == 1 && digits.or(fraction.map(|_| exponent)).is_some_and(is_digits)
        };
        let is_number = is_whole
            && groups.all(|group| group.len() == 3 && is_digits(group))
            && fraction.is_none_or(is_digits)
            && exponent.is_none_or(is_exponent);
        is_number.then_some(Self { is_negative: unsigned.is_some(), whole, fraction, exponent })
    }

    /// Whether its decimal mark could be a thousands separator, as in `1,234`.
    fn could_be_thousands(&self) -> bool {
        (1..=3).contains(&self.whole.len())
            && self.whole != "0"
            && self.fraction.is_some_and(|digits| digits.len() == 3)
    }

    fn integer(&self) -> Option<i64> {
        if self.fraction.is_some() || self.exponent.is_some() || self.whole.contains(',') {
            return None;
        }
        let sign = if self.is_negative { -1 } else { 1 };
        let mut digits = self.whole.chars().filter_map(|c| c.to_digit(10));
        digits.try_fold(0_i64, |value, digit| value.checked_mul(10)?.checked_add(sign * i64::from(digit)))
    }

    /// `None` if a float cannot hold all its digits.
    fn float(&self) -> Option<f64> {
        let fraction = self.fraction.unwrap_or_default();
        let digits: String = self.whole.chars().filter(char::is_ascii_digit).chain(fraction.chars()).collect();
        let exponent = i64::from(self.exponent.map_or(Ok(0), str::parse::<i32>).ok()?) - fraction.len() as i64;
        let value: f64 = format!("{digits}e{exponent}").parse().ok()?;
        let significant = digits.trim_matches('0');
        let has_digits = |written: String| written.replace('.', "").split('e').next() == Some(significant);
        let is_exact = match significant.len() {
            0 => true,
            _ if !value.is_normal() => false,
            1..=15 => true,
            length @ 16..=20 => has_digits(format!("{value:e}")) || has_digits(format!("{value:.*e}", length - 1)),
            _ => false,
        };
        let is_long_id = self.fraction.is_none() && self.exponent.is_none() && digits.len() > 15;
        (is_exact && !is_long_id).then_some(if self.is_negative { -value } else { value })
    }
}
