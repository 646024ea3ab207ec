//! Reads a time by a template.

use std::collections::HashMap;

use chrono::{NaiveDate, NaiveDateTime, TimeDelta, Weekday};
use datafusion::common::{Result, exec_datafusion_err, exec_err};

use super::fields::{DAYS, MONTHS, Part, Placeholder, Template};

const READABLE: [&str; 34] = [
    "YYYY", "YY", "IYYY", "IW", "ID", "MM", "MONTH", "MON", "DD", "DDD", "D", "DAY", "DY", "HH24", "HH12", "HH", "MI",
    "SS", "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6", "AM", "PM", "A.M.", "P.M.", "TZH", "TZM", "SSSS",
    "SSSSS",
];

/// The date and time of day that a text shows, and its minutes east of UTC if it says.
pub(super) fn read(text: &str, template: &Template) -> Result<(NaiveDateTime, Option<i64>)> {
    for part in &template.parts {
        if let Part::Placeholder(field) = part
            && !READABLE.contains(&field.name)
        {
            return exec_err!(
                "{} cannot be read, only written\nhint: put text to pass over in \"double quotes\"",
                field.written
            );
        }
    }
    fields(text, &template.parts).and_then(|fields| assemble(&fields)).ok_or_else(|| {
        exec_datafusion_err!("{text:?} is not a date and time of the form {:?}\nhint: test it first, as in CASE WHEN x ~ '^[0-9]{{4}}-' THEN ...", template.text)
    })
}

/// The value of each field that the text has. It may end early, and separators need not match.
fn fields(text: &str, parts: &[Part]) -> Option<HashMap<&'static str, i64>> {
    let (mut rest, mut values) = (text, HashMap::new());
    for (at, part) in parts.iter().enumerate() {
        match part {
            _ if rest.trim().is_empty() => break,
            Part::Plain(plain) => {
                let is_passed_over = |c: char| plain.is_alphanumeric() || !c.is_alphanumeric();
                let is_sign = rest.starts_with(['+', '-'])
                    && matches!(parts.get(at + 1), Some(Part::Placeholder(next)) if next.name == "TZH");
                rest = rest.strip_prefix(is_passed_over).filter(|_| !is_sign).unwrap_or(rest);
            }
            Part::Placeholder(field) => {
                let touches_next = matches!(parts.get(at + 1), Some(Part::Placeholder(next)) if next.digits > 0);
                rest = value(rest.trim_start(), field, touches_next, &mut values)?;
            }
        }
    }
    Some(values)
}

/// Reads one field into `values`, and returns the text after it.
fn value<'a>(
    text: &'a str,
    field: &Placeholder,
    touches_next: bool,
    values: &mut HashMap<&'static str, i64>,
) -> Option<&'a str> {
    let mut word = |name, words: &[&str], length: usize| {
        let (number, rest) = words.iter().zip(1..).find_map(|(word, number)| {
            let (start, rest) = text.split_at_checked(length.min(word.len()))?;
            start.eq_ignore_ascii_case(&word[..start.len()]).then_some((number, rest))
        })?;
        values.insert(name, number);
        Some(rest)
    };
    match field.name {
        "MONTH" => return word("MM", &MONTHS, 9),
        "MON" => return word("MM", &MONTHS, 3),
        "DAY" => return word("D", &DAYS, 9),
        "DY" => return word("D", &DAYS, 3),
        "AM" | "PM" => return word("PM", &["AM", "PM"], 2),
        "A.M." | "P.M." => return word("PM", &["A.M.", "P.M."], 4),
        _ => {}
    }
    if field.name == "TZH" {
        values.insert("sign", if text.starts_with('-') { -1 } else { 1 });
    }
    let text = text.strip_prefix(['+', '-']).filter(|_| field.name == "TZH").unwrap_or(text);
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let (digits, rest) = text.split_at(if touches_next && field.is_padded { digits.min(field.digits) } else { digits });
    let number = i64::from(digits.parse::<u32>().ok()?);
    match field.name {
        "YY" if digits.len() < 4 => values.insert("YYYY", number + if number < 70 { 2000 } else { 1900 }),
        "YY" => values.insert("YYYY", number),
        "HH" => values.insert("HH12", number),
        "SSSSS" => values.insert("SSSS", number),
        "MS" | "US" | "FF1" | "FF2" | "FF3" | "FF4" | "FF5" | "FF6" => {
            values.insert("US", number * 10_i64.pow(6_u32.checked_sub(digits.len() as u32)?))
        }
        name => values.insert(name, number),
    };
    if field.ordinal.is_some() { rest.get(2..) } else { Some(rest) }
}

fn assemble(values: &HashMap<&'static str, i64>) -> Option<(NaiveDateTime, Option<i64>)> {
    let get = |name: &str| values.get(name).map(|&value| value as u32);
    let year = i32::try_from(get("YYYY").or(get("IYYY")).unwrap_or(0)).ok()?;
    let date = match (get("IW"), get("DDD")) {
        (Some(week), _) => NaiveDate::from_isoywd_opt(
            year,
            week,
            Weekday::try_from(u8::try_from(get("ID").unwrap_or(1).checked_sub(1)?).ok()?).ok()?,
        ),
        (None, Some(day)) => NaiveDate::from_yo_opt(year, day),
        (None, None) => NaiveDate::from_ymd_opt(year, get("MM").unwrap_or(1), get("DD").unwrap_or(1)),
    };
    let hour = get("HH24").or(get("HH12")).unwrap_or(0);
    let hour = match (get("HH12"), get("PM")) {
        (None, None) => hour,
        _ if !(1..=12).contains(&hour) => return None,
        (_, half) => hour % 12 + 12 * (half.unwrap_or(1) - 1),
    };
    let clock =
        date?.and_hms_micro_opt(hour, get("MI").unwrap_or(0), get("SS").unwrap_or(0), get("US").unwrap_or(0))?;
    let offset = values.get("sign").map(|sign| sign * (values["TZH"] * 60 + values.get("TZM").unwrap_or(&0)));
    Some((clock.checked_add_signed(TimeDelta::seconds(get("SSSS").unwrap_or(0).into()))?, offset))
}
