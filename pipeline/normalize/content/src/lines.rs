//! A page's visible text, with a line for each block.

use std::ops::Range;

use pagelake_parse::push_collapsed;

/// Beyond this many lines the text is still kept, but no [`Line`] is recorded.
const MAX_LINES: usize = 500_000;

#[derive(Default)]
pub(crate) struct Lines {
    /// Each line ends in a line feed.
    pub(crate) text: String,
    pub(crate) all: Vec<Line>,
    /// Where the open line starts, and how many of its bytes are in links.
    start: usize,
    link_bytes: usize,
    /// Whether white space has come since the last word.
    has_space: bool,
}

pub(crate) struct Line {
    /// Without its line feed.
    pub(crate) text: Range<usize>,
    pub(crate) link_bytes: usize,
    /// Its level if it is a heading, and else 0.
    pub(crate) heading: u8,
}

impl Lines {
    pub(crate) fn is_at_start(&self) -> bool {
        self.text.len() == self.start
    }

    pub(crate) fn is_full(&self) -> bool {
        self.all.len() == MAX_LINES
    }

    /// Adds text, with each run of white space made one space.
    #[inline]
    pub(crate) fn push(&mut self, text: &str, is_link: bool) {
        let (words, before) = (text.trim_start(), self.text.len());
        self.has_space |= words.len() < text.len();
        if words.is_empty() {
            return;
        }
        if self.has_space && !self.is_at_start() {
            self.text.push(' ');
        }
        push_collapsed(&mut self.text, words);
        self.has_space = words.ends_with(char::is_whitespace);
        self.link_bytes += if is_link { self.text.len() - before } else { 0 };
    }

    /// Adds the text of a `<pre>`, which keeps its line breaks and its indentation.
    pub(crate) fn push_as_written(&mut self, text: &str) {
        self.text.push_str(if self.is_at_start() { text.trim_start_matches('\n') } else { text });
    }

    #[inline]
    pub(crate) fn end_line(&mut self, heading: u8) {
        if self.is_at_start() {
            return;
        }
        self.text.truncate(self.start + self.text[self.start..].trim_end().len());
        if !self.is_at_start() {
            if !self.is_full() {
                self.all.push(Line { text: self.start..self.text.len(), link_bytes: self.link_bytes, heading });
            }
            self.text.push('\n');
        }
        (self.start, self.link_bytes) = (self.text.len(), 0);
    }

    /// The indexes of the lines that lie wholly in a stretch of the text.
    pub(crate) fn within(&self, text: &Range<usize>) -> Range<usize> {
        let first = self.all.partition_point(|line| line.text.start < text.start);
        first..self.all.partition_point(|line| line.text.end <= text.end).max(first)
    }
}
