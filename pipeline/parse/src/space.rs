//! White space. A no-break space counts as one: word processors and browsers' "Copy" put them in.

use std::borrow::Cow;

/// As [`str::trim`], and quicker for the usual text, whose ends are ASCII.
#[inline(always)]
pub(crate) fn trim(text: &str) -> &str {
    let text = text.trim_ascii();
    match text.as_bytes() {
        [first, .., last] if !(first | last).is_ascii() => text.trim(),
        _ => text,
    }
}

/// Trims `text` and makes each run of white space one space. Borrows unless that changes the inside.
#[inline(always)]
pub(crate) fn collapse(text: &str) -> Cow<'_, str> {
    let text = text.trim_ascii();
    if is_collapsed(text.as_bytes()) { Cow::Borrowed(text) } else { Cow::Owned(collapse_to_string(text)) }
}

/// Whether the text is printable ASCII with no two spaces in a row. Eight bytes are checked at a
/// time in one word: link texts are too short for a vector loop to pay for its start.
#[inline]
fn is_collapsed(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 0xff;
    const HIGH: u64 = ONES * 0x80;
    let is_collapsed_word = |word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word);
        // With no high bit set, adding to each byte carries into none of the others.
        let low = word & !HIGH;
        let (from_space, past_space) = ((low + ONES * 0x60) & HIGH, (low + ONES * 0x5f) & HIGH);
        let spaces = from_space & !past_space;
        word & HIGH == 0 && from_space == HIGH && spaces & spaces >> 8 == 0
    };
    match bytes.last_chunk() {
        // The words overlap by a byte, so that no pair of spaces falls between two.
        Some(last) => bytes.array_windows().step_by(7).all(is_collapsed_word) && is_collapsed_word(last),
        None => {
            bytes.iter().all(|byte| (b' '..0x7f).contains(byte)) && !bytes.array_windows().any(|pair| pair == b"  ")
        }
    }
}

/// Trims `text` and makes each run of white space one space, in a new string.
pub fn collapse_to_string(text: &str) -> String {
    let mut collapsed = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !collapsed.is_empty() {
            collapsed.push(' ');
        }
        collapsed.push_str(word);
    }
    collapsed
}
