//! White space. A no-break space counts as one: word processors and browsers' "Copy" put them in.

use std::borrow::Cow;

/// Trims `text` and makes each run of white space one space. Borrows unless that changes the inside.
pub(crate) fn collapse(text: &str) -> Cow<'_, str> {
    let text = text.trim();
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
    let mut rest = text.trim();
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
    let mut before = 0;
    let is_odd =
        |&byte: &u8| (std::mem::replace(&mut before, byte), byte) == (b' ', b' ') || !(b' '..0x7f).contains(&byte);
    bytes.iter().position(is_odd).map_or(bytes.len(), |at| at.saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn collapsing_joins_the_words() {
        const PARTS: [&str; 10] = ["a", "word", "longer words", " ", " ", "\n", "\u{b}", "\u{a0}", "\u{3000}", "é"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let text: String = (0..random.usize(..12)).map(|_| PARTS[random.usize(..PARTS.len())]).collect();
            let expected = text.split_whitespace().collect::<Vec<_>>().join(" ");
            assert_eq!((&*collapse(&text), &*collapse_to_string(&text)), (&*expected, &*expected), "{text:?}");
        }
    }
}
