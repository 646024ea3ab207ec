//! The visible text between two links, of which only the two ends are decoded and kept.

use std::borrow::Cow;

use super::tokens::decode_text;
use crate::space::collapse_to_string;

const CHARS_AFTER_LINK: usize = 80;
const CHARS_BEFORE_LINK: usize = 160;
/// Of a very long gap, this many pieces are kept at each end.
const PIECES_AT_END: usize = 1024;

#[derive(Default)]
pub(super) struct Gap<'a> {
    /// The runs of text, trimmed but not decoded. White space between two runs is the piece `" "`.
    pieces: Vec<&'a str>,
    /// Whether pieces have been dropped after the first [`PIECES_AT_END`].
    lacks_middle: bool,
}

impl<'a> Gap<'a> {
    #[inline]
    pub(super) fn push(&mut self, text: &'a str) {
        let words = text.trim_ascii();
        if text.starts_with(|c: char| c.is_ascii_whitespace()) {
            self.space();
        }
        if !words.is_empty() {
            if self.pieces.len() >= 4 * PIECES_AT_END {
                self.pieces.drain(PIECES_AT_END..3 * PIECES_AT_END);
                self.lacks_middle = true;
            }
            self.pieces.push(words);
            if text.ends_with(|c: char| c.is_ascii_whitespace()) {
                self.space();
            }
        }
    }

    #[inline]
    fn space(&mut self) {
        if self.pieces.last().is_some_and(|&last| last != " ") {
            self.pieces.push(" ");
        }
    }

    /// The text after the link before, and the text before the next link. Empties the gap.
    pub(super) fn take(&mut self) -> (String, String) {
        let (start, end) = match std::mem::take(&mut self.lacks_middle) {
            true => self.pieces.split_at(PIECES_AT_END),
            false => (&self.pieces[..], &self.pieces[..]),
        };
        let head = decode_at_least(start.iter(), CHARS_AFTER_LINK);
        let mut after = collapse_to_string(&head.concat());
        let mut before = if head.len() == self.pieces.len() {
            after.clone()
        } else {
            let mut tail = decode_at_least(end.iter().rev(), CHARS_BEFORE_LINK);
            tail.reverse();
            collapse_to_string(&tail.concat())
        };
        self.pieces.clear();
        if let Some((end, _)) = after.char_indices().nth(CHARS_AFTER_LINK).filter(|_| after.len() > CHARS_AFTER_LINK) {
            after = after[..end].trim_end().to_owned();
        }
        if before.len() > CHARS_BEFORE_LINK {
            let start = before.char_indices().nth_back(CHARS_BEFORE_LINK - 1).map_or(0, |(start, _)| start);
            before = before[start..].trim_start().to_owned();
        }
        (after, before)
    }
}

/// Decodes pieces until they have `chars` characters besides white space.
fn decode_at_least<'a, 'p>(pieces: impl Iterator<Item = &'p &'a str>, chars: usize) -> Vec<Cow<'a, str>>
where
    'a: 'p,
{
    let mut missing = chars;
    let decode = |piece: &&'a str| {
        let text = (missing > 0).then(|| decode_text(piece))?;
        missing -= text.chars().filter(|c| !c.is_whitespace()).take(missing).count();
        Some(text)
    };
    pieces.map_while(decode).collect()
}
