//! Splits delimited text into rows of cells.
//!
//! `csv_core` finds where each field ends. It accepts any quoting, so each field's source text is checked here.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use crate::data_files::fault::Fault;

/// As many as a spreadsheet has.
const MAX_CELLS: usize = 16_384;

/// A row that has at least one value.
#[derive(Debug)]
pub(super) struct Row<'a> {
    /// Where it is in the text, without its line break.
    pub(super) start: usize,
    pub(super) end: usize,
    /// The number of cells, empty ones included.
    pub(super) width: usize,
    /// The cells that are not empty, each with its column.
    pub(super) cells: Vec<(usize, Cow<'a, str>)>,
}

/// Skips empty rows, and ends after the first error.
pub(super) struct Rows<'a> {
    text: &'a str,
    offset: usize,
    separator: char,
    reader: Reader,
}

impl<'a> Rows<'a> {
    /// The rows from the byte at `offset` on. `separator` is ASCII.
    pub(super) fn new(text: &'a str, offset: usize, separator: u8) -> Self {
        Self { text, offset, separator: separator.into(), reader: ReaderBuilder::new().delimiter(separator).build() }
    }

    fn skip(&mut self, is_skipped: impl Fn(char) -> bool) {
        let rest = self.text[self.offset..].trim_start_matches(|c| c != self.separator && is_skipped(c));
        self.offset = self.text.len() - rest.len();
    }

    fn row(&mut self) -> Result<Row<'a>, Fault> {
        let mut row = Row { start: self.offset, end: self.offset, width: 0, cells: Vec::new() };
        loop {
            // Without this, a quote after `, ` would be part of the value.
            self.skip(|c| matches!(c, ' ' | '\t'));
            let start = self.offset;
            let (source, is_last) = self.field();
            let value = value_of(source).ok_or_else(|| {
                let hint = "end the cell with a quote, and write each quote inside it twice";
                Fault::new("a cell starts with a quote, and does not end with the matching one", hint)
                    .at(self.text, start)
            })?;
            if !value.is_empty() {
                row.cells.push((row.width, value));
            }
            (row.width, row.end) = (row.width + 1, start + source.len());
            if is_last {
                return Ok(row);
            }
            if row.width > MAX_CELLS {
                let cause = format!("the row has more than {MAX_CELLS} cells");
                return Err(Fault::new(cause, "put each row on a line of its own").at(self.text, row.start));
            }
        }
    }

    /// The next field as it is written, and whether it is the last of its row.
    fn field(&mut self) -> (&'a str, bool) {
        let (start, mut unused_output) = (self.offset, [0; 256]);
        loop {
            let (result, read, _) = self.reader.read_field(&self.text.as_bytes()[self.offset..], &mut unused_output);
            self.offset += read;
            match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                // Unless the text has ended, the last byte read is the separator or the line break.
                ReadFieldResult::Field { record_end } => {
                    return (&self.text[start..self.offset - read.min(1)], record_end);
                }
                ReadFieldResult::End => return (&self.text[start..], true),
            }
        }
    }
}

impl<'a> Iterator for Rows<'a> {
    type Item = Result<Row<'a>, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.skip(|c| c.is_ascii_whitespace() || c == '\u{feff}');
            if self.offset == self.text.len() {
                return None;
            }
            match self.row() {
                Ok(row) if row.cells.iter().all(|(_, cell)| cell.trim().is_empty()) => {}
                Ok(row) => return Some(Ok(row)),
                Err(fault) => {
                    self.offset = self.text.len();
                    return Some(Err(fault));
                }
            }
        }
    }
}

/// A field without its quotes, or without the spaces around it if it has none. `None` if its quotes do not match.
fn value_of(source: &str) -> Option<Cow<'_, str>> {
    let source = source.trim();
    let Some(quoted) = source.strip_prefix('"') else { return Some(source.into()) };
    let inside = quoted.strip_suffix('"')?;
    if !inside.contains('"') {
        return Some(inside.into());
    }
    inside.split("\"\"").all(|part| !part.contains('"')).then(|| inside.replace("\"\"", "\"").into())
}
