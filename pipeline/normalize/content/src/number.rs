//! Reads a number as people write it. A text that could be another number gives none.
//!
//! ```
//! use pagelake_content::number::{float, integer};
//!
//! assert_eq!([float("1.299,50", ','), float("1.299,50", '.')], [Some(1299.5), None]);
//! assert_eq!(integer("12 345", '.'), Some(12_345));
//! ```

/// A whole number. `decimal` is the decimal mark, which therefore groups no thousands.
pub fn integer(text: &str, decimal: char) -> Option<i64> {
    plain_number(text, decimal)?.parse().ok()
}

/// A finite number with this decimal mark.
pub fn float(text: &str, decimal: char) -> Option<f64> {
    plain_number(text, decimal)?.parse().ok().filter(|number: &f64| number.is_finite())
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
