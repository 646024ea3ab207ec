//! The visible text between two links, of which only the two ends are kept.

use super::tokens::decode_text;
use crate::space::collapse_to_string;

const CHARS_AFTER_LINK: usize = 80;
const CHARS_BEFORE_LINK: usize = 160;
/// A very long gap keeps only this many text runs at each end.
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

    /// Returns the previous link's `text_after` and the next link's `text_before`, and empties the gap.
    pub(super) fn take(&mut self) -> (String, String) {
        let middle = std::mem::take(&mut self.lacks_middle).then_some(PIECES_AT_END);
        let head = text_of(&self.pieces[..middle.unwrap_or(self.pieces.len())]);
        let tail = middle.map(|middle| text_of(&self.pieces[middle..]));
        let tail = tail.as_ref().unwrap_or(&head);
        self.pieces.clear();
        let end = head.char_indices().nth(CHARS_AFTER_LINK).map_or(head.len(), |(end, _)| end);
        let start = tail.char_indices().nth_back(CHARS_BEFORE_LINK - 1).map_or(0, |(start, _)| start);
        (head[..end].trim_end().to_owned(), tail[start..].trim_start().to_owned())
    }
}

fn text_of(pieces: &[&str]) -> String {
    collapse_to_string(&pieces.iter().map(|piece| decode_text(piece)).collect::<String>())
}
