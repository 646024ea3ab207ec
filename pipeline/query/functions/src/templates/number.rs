//! Writes a number by a template, such as `FM9,990.00`.

use datafusion::common::{Result, exec_err};

/// `digits` is the number in plain decimal notation.
pub(super) fn write(digits: &str, template: &str) -> Result<String> {
    let upper = template.to_ascii_uppercase().replace('G', ",").replace('D', ".");
    let (is_padded, shape) = upper.strip_prefix("FM").map_or((true, &*upper), |shape| (false, shape));
    let (is_signed, shape) = shape.strip_prefix('S').map_or((false, shape), |shape| (true, shape));
    let (shape, suffix) = shape.split_at(shape.trim_end_matches(['%', ' ']).len());
    let (whole_shape, fraction_shape) = shape.split_once('.').unwrap_or((shape, ""));
    let is_known = whole_shape.chars().all(|c| "90,".contains(c)) && fraction_shape.chars().all(|c| "90".contains(c));
    if !is_known || !shape.contains(['9', '0']) || digits.contains(char::is_alphabetic) {
        return exec_err!(
            "to_char cannot write {digits} as {template:?}\nhint: a number's template takes FM, S, 9, 0, commas, a point and a final %, as in 'FM9,990.00'"
        );
    }
    let (whole, fraction) = rounded(digits.trim_start_matches('-'), fraction_shape.len());
    let is_negative = digits.starts_with('-') && whole.chars().chain(fraction.chars()).any(|digit| digit != '0');
    let sign = if is_negative {
        "-"
    } else if is_signed {
        "+"
    } else if is_padded {
        " "
    } else {
        ""
    };

    let places = whole_shape.matches(['9', '0']).count();
    let fraction = if is_padded {
        &fraction
    } else {
        &fraction[..fraction.trim_end_matches('0').len().max(fraction_shape.trim_end_matches('9').len())]
    };
    // Zero has a digit before the point only if there is none after it.
    let least = whole_shape
        .trim_start_matches(['9', ','])
        .matches(['9', '0'])
        .count()
        .max(usize::from(fraction.is_empty()).min(places));
    let whole = format!("{:0>least$}", whole.trim_start_matches('0'));
    if whole.len() > places {
        return Ok(format!("{sign}{}{suffix}", shape.replace(['9', '0'], "#")));
    }
    let (mut unplaced, mut backwards) = (whole.chars().rev().peekable(), Vec::new());
    for place in whole_shape.chars().rev() {
        if unplaced.peek().is_some() {
            backwards.extend(if place == ',' { Some(place) } else { unplaced.next() });
        }
    }
    let padding = " ".repeat(if is_padded { whole_shape.len() - backwards.len() } else { 0 });
    let whole: String = backwards.into_iter().rev().collect();
    let point = if shape.contains('.') && !(is_padded && fraction_shape.is_empty()) { "." } else { "" };
    Ok(format!("{padding}{sign}{whole}{point}{fraction}{suffix}"))
}

/// The digits before and after the point, with `places` after it and halves rounded up.
fn rounded(digits: &str, places: usize) -> (String, String) {
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut kept: Vec<u8> = format!("0{whole}{fraction:0<places$}").into_bytes();
    kept.truncate(1 + whole.len() + places);
    if fraction.as_bytes().get(places).is_some_and(|&next| next >= b'5') {
        for digit in kept.iter_mut().rev() {
            *digit = if *digit == b'9' { b'0' } else { *digit + 1 };
            if *digit != b'0' {
                break;
            }
        }
    }
    let text = |digits: &[u8]| digits.iter().copied().map(char::from).collect();
    (text(&kept[..=whole.len()]), text(&kept[whole.len() + 1..]))
}
