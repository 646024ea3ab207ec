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
    /// The line that is being read.
    open: Line,
    /// The white space since the last word, which is written only if another word follows in the line.
    space: String,
    /// Whether a block has started or ended since the last word of preformatted text.
    is_after_block: bool,
    /// Whether the open line has only preformatted text so far.
    is_in_leading_code: bool,
}

/// The text between two block boundaries or `<br>`s. A block of code is one line, with line feeds in it.
#[derive(Clone, Default)]
pub(crate) struct Line {
    /// Without its line feed.
    pub(crate) text: Range<usize>,
    pub(crate) link_bytes: usize,
    /// Its level if it is a heading, and else 0.
    pub(crate) heading: u8,
    pub(crate) is_code: bool,
    /// The number of `<br>`s between it and the line before.
    pub(crate) breaks_before: u8,
    /// The innermost element at its first word.
    pub(crate) element: usize,
}

/// A state that [`Lines::rewind`] can return to.
pub(crate) struct Checkpoint {
    bytes: usize,
    lines: usize,
    open: Line,
    space: String,
    is_after_block: bool,
}

impl Lines {
    pub(crate) fn with_capacity(lines: usize, bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), all: Vec::with_capacity(lines), ..Self::default() }
    }

    pub(crate) fn is_at_start(&self) -> bool {
        self.text.len() == self.open.text.start
    }

    pub(crate) fn ends_in_digit(&self) -> bool {
        self.space.is_empty() && self.text.ends_with(|c: char| c.is_ascii_digit())
    }

    pub(crate) fn is_full(&self) -> bool {
        self.all.len() == MAX_LINES
    }

    pub(crate) fn text_of(&self, line: &Line) -> &str {
        &self.text[line.text.clone()]
    }

    /// Adds text of an element, with each run of white space made one space.
    #[inline]
    pub(crate) fn push(&mut self, text: &str, element: usize, is_link: bool) {
        // Most white space is indentation, which the first of these skips faster.
        let (words, before) = (text.trim_ascii_start().trim_start(), self.text.len());
        if words.len() < text.len() && self.space.is_empty() {
            self.space.push(' ');
        }
        if words.is_empty() {
            return;
        }
        if self.is_at_start() {
            self.open.element = element;
        } else if !self.space.is_empty() {
            self.text.push(' ');
        }
        push_collapsed(&mut self.text, words);
        self.is_in_leading_code = false;
        self.space.clear();
        if words.ends_with(char::is_whitespace) {
            self.space.push(' ');
        }
        self.open.link_bytes += if is_link { self.text.len() - before } else { 0 };
    }

    /// Adds preformatted text, which keeps its line breaks and its indentation. Text that `is_block` is a block of code
    /// even if it has one line. Other code that follows prose is a part of its sentence.
    pub(crate) fn push_as_written(&mut self, text: &str, element: usize, is_block: bool) {
        if !is_block && !self.is_at_start() && !self.open.is_code && !self.is_in_leading_code {
            return self.push(text, element, false);
        }
        self.is_after_block &= !text.starts_with('\n');
        self.break_after_block();
        let words = text.trim();
        let (before, after) = text.split_at(text.len() - text.trim_start().len());
        self.space.push_str(before);
        if words.is_empty() {
            return;
        }
        let mut space = self.space.as_str();
        if self.is_at_start() {
            (self.open.element, self.is_in_leading_code) = (element, true);
            space = space.rsplit('\n').next().unwrap_or_default();
        }
        self.open.is_code |= is_block || space.contains('\n') || words.contains('\n');
        self.text.extend([space, words]);
        self.space.replace_range(.., &after[words.len()..]);
    }

    /// A block starts or ends inside preformatted text.
    pub(crate) fn end_written_line(&mut self) {
        self.is_after_block = true;
    }

    /// A `<br>` inside preformatted text.
    pub(crate) fn break_written_line(&mut self) {
        self.break_after_block();
        self.space.push('\n');
    }

    fn break_after_block(&mut self) {
        if std::mem::take(&mut self.is_after_block) && !self.space.ends_with('\n') {
            self.space.push('\n');
        }
    }

    /// Counts a `<br>`, after it has ended the line.
    pub(crate) fn count_break(&mut self) {
        self.open.breaks_before = self.open.breaks_before.saturating_add(1);
    }

    #[inline]
    pub(crate) fn end_line(&mut self, heading: u8) {
        self.space.clear();
        self.is_after_block = false;
        if self.is_at_start() {
            return;
        }
        let next = Line { text: self.text.len() + 1..0, ..Line::default() };
        let line = std::mem::replace(&mut self.open, next);
        if !self.is_full() {
            self.all.push(Line { text: line.text.start..self.text.len(), heading, ..line });
        }
        self.text.push('\n');
    }

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        // The limit keeps a long run of white space from being copied for each of many elements.
        let space = self.space[self.space.ceil_char_boundary(self.space.len().saturating_sub(256))..].to_owned();
        let (bytes, lines, is_after_block) = (self.text.len(), self.all.len(), self.is_after_block);
        Checkpoint { bytes, lines, open: self.open.clone(), space, is_after_block }
    }

    /// Drops the text that was added since a checkpoint.
    pub(crate) fn rewind(&mut self, to: Checkpoint) {
        self.text.truncate(to.bytes);
        self.all.truncate(to.lines);
        (self.open, self.space, self.is_after_block) = (to.open, to.space, to.is_after_block);
    }
}
