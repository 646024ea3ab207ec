//! The visible text between two links, of which only the two ends are kept.

use std::ops::Range;

use super::tokens::TextRun;
use crate::space::push_collapsed;

const CHARS_AFTER_LINK: usize = 80;
const CHARS_BEFORE_LINK: usize = 160;
/// A very long gap keeps only this many text runs at each end.
const PIECES_AT_END: usize = 1024;

#[derive(Default)]
pub(super) struct Gap<'a> {
    /// The runs of text, trimmed but not decoded. White space between two runs is the piece `" "`.
    pieces: Vec<TextRun<'a>>,
    /// Whether pieces have been dropped after the first [`PIECES_AT_END`].
    lacks_middle: bool,
    /// Buffers that all gaps of a page share.
    decoded: String,
    collapsed: String,
}

impl<'a> Gap<'a> {
    #[inline]
    pub(super) fn push(&mut self, text: TextRun<'a>) {
        let words = text.raw.trim_ascii();
        if text.raw.as_bytes().first().is_some_and(u8::is_ascii_whitespace) {
            self.push_space();
        }
        if !words.is_empty() {
            if self.pieces.len() >= 4 * PIECES_AT_END {
                self.pieces.drain(PIECES_AT_END..3 * PIECES_AT_END);
                self.lacks_middle = true;
            }
            self.pieces.push(TextRun { raw: words, ..text });
            if text.raw.as_bytes().last().is_some_and(u8::is_ascii_whitespace) {
                self.push_space();
            }
        }
    }

    #[inline]
    pub(super) fn push_space(&mut self) {
        if self.pieces.last().is_some_and(|last| last.raw != " ") {
            self.pieces.push(TextRun { raw: " ", is_plain: true });
        }
    }

    /// Returns the previous link's `text_after` and the next link's `text_before`, and empties the gap.
    pub(super) fn take(&mut self) -> (String, String) {
        if self.pieces.is_empty() {
            return Default::default();
        }
        let middle = std::mem::take(&mut self.lacks_middle).then_some(PIECES_AT_END);
        self.collapse(0..middle.unwrap_or(self.pieces.len()));
        let text_after = first_chars(&self.collapsed, CHARS_AFTER_LINK).trim_end().to_owned();
        if let Some(middle) = middle {
            self.collapse(middle..self.pieces.len());
        }
        self.pieces.clear();
        (text_after, last_chars(&self.collapsed, CHARS_BEFORE_LINK).trim_start().to_owned())
    }

    /// Puts the text of these pieces into `collapsed`.
    fn collapse(&mut self, pieces: Range<usize>) {
        self.decoded.clear();
        self.decoded.extend(self.pieces[pieces].iter().map(|piece| piece.decoded()));
        self.collapsed.clear();
        push_collapsed(&mut self.collapsed, &self.decoded);
    }
}

fn first_chars(text: &str, count: usize) -> &str {
    let mut rest = text.chars();
    if text.len() <= count || rest.nth(count - 1).is_none() { text } else { &text[..text.len() - rest.as_str().len()] }
}

fn last_chars(text: &str, count: usize) -> &str {
    match text.get(text.len().saturating_sub(count)..) {
        Some(end) if text.len() <= count || end.is_ascii() => end,
        _ => &text[text.char_indices().nth_back(count - 1).map_or(0, |(start, _)| start)..],
    }
}
