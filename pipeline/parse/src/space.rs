//! White space. A no-break space counts as one: word processors and browsers' "Copy" put them in.

use std::borrow::Cow;

/// As [`str::trim`], but quicker for text that starts and ends in ASCII, since it decodes no characters.
#[inline]
pub(crate) fn trim(text: &str) -> &str {
    let text = text.trim_ascii();
    match text.as_bytes() {
        [] | [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => text,
        _ => text.trim(),
    }
}

/// Trims `text` and makes each run of white space one space. Borrows unless that changes the inside.
pub(crate) fn collapse(text: &str) -> Cow<'_, str> {
    let text = trim(text);
    if collapsed_len(text.as_bytes()) == text.len() { Cow::Borrowed(text) } else { collapse_to_string(text).into() }
}

/// Trims `text` and makes each run of white space one space, in a new string.
pub fn collapse_to_string(text: &str) -> String {
    let mut collapsed = String::with_capacity(text.len());
    push_collapsed(&mut collapsed, text);
    collapsed
}

/// Appends `text`, trimmed and with each run of white space collapsed to one space. Unchanged stretches are copied
/// whole; copying word by word makes a crawl 4% slower.
pub fn push_collapsed(out: &mut String, text: &str) {
    let mut rest = trim(text);
    while !rest.is_empty() {
        let plain = collapsed_len(rest.as_bytes());
        let end = rest[plain..].find(char::is_whitespace).map_or(rest.len(), |word| plain + word);
        out.push_str(&rest[..end]);
        rest = rest[end..].trim_start();
        if !rest.is_empty() {
            out.push(' ');
        }
    }
}

/// The length of the prefix that needs no change: printable ASCII without consecutive spaces. If that is not all of the
/// text, its last byte is excluded, because it may start a run of white space.
fn collapsed_len(bytes: &[u8]) -> usize {
    const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);
    // Tests 8 bytes at once. The top bit of a byte is set in the result if it is odd, and exact up to the first such.
    let odd_bytes = |word: u64| {
        let is_space = !((word ^ (LOW_BITS * 0x20)).wrapping_add(LOW_BITS * 0x7f));
        (word | word.wrapping_add(LOW_BITS) | !word.wrapping_add(LOW_BITS * 0x60) | (is_space & (is_space << 8)))
            & (LOW_BITS << 7)
    };
    let mut start = 0;
    loop {
        let rest = &bytes[start..];
        let word = match (rest.first_chunk(), bytes.last_chunk()) {
            (Some(&chunk), _) => u64::from_le_bytes(chunk),
            (None, Some(&last)) => {
                start = bytes.len() - 8;
                u64::from_le_bytes(last)
            }
            (None, None) => {
                rest.iter().rev().fold(LOW_BITS * u64::from(b'a'), |word, &byte| word << 8 | u64::from(byte))
            }
        };
        match odd_bytes(word) {
            0 if start + 8 >= bytes.len() => return bytes.len(),
            // Words overlap by a byte, so that each pair of neighbours is in one.
            0 => start += 7,
            odd => return (start + odd.trailing_zeros() as usize / 8).saturating_sub(1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn collapsing_joins_the_words() {
        const PARTS: [&str; 13] =
            ["\u{7f}", "\u{1f}", "~!", "a", "word", "longer words", " ", " ", "\n", "\u{b}", "\u{a0}", "\u{3000}", "é"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let text: String = (0..random.usize(..12)).map(|_| PARTS[random.usize(..PARTS.len())]).collect();
            let expected = text.split_whitespace().collect::<Vec<_>>().join(" ");
            assert_eq!((&*collapse(&text), &*collapse_to_string(&text)), (&*expected, &*expected), "{text:?}");
        }
    }
}
