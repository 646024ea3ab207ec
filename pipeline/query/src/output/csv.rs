//! CSV. A NULL is an empty field, and an empty text is `""`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::LazyLock;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Schema};

use super::cells::for_each_row;
use super::sink::Sink;
use super::style::Style;
use crate::Result;
use crate::printable::{escape_where, is_unprintable};

/// Tells which fields CSV itself must quote. The library's own writer quotes by one rule for all
/// fields, and so could not tell NULL from an empty text.
static RULES: LazyLock<csv_core::Writer> = LazyLock::new(csv_core::Writer::new);

/// A CSV field in quotes.
pub fn csv_quoted(field: &[u8], quote: u8) -> Vec<u8> {
    let mut quoted = vec![quote; 2 * field.len() + 2];
    let (_, _, length) = csv_core::quote(field, &mut quoted[1..], quote, quote, true);
    quoted.truncate(length + 2);
    quoted
}

pub(super) struct CsvSink<'a> {
    out: &'a mut (dyn Write + Send),
    /// Which columns hold text that must not act on a terminal or a spreadsheet.
    is_guarded: Vec<bool>,
}

impl<'a> CsvSink<'a> {
    pub(super) fn new(out: &'a mut (dyn Write + Send), schema: &Schema, style: Style) -> Result<Self> {
        let Style { is_raw, has_bom, .. } = style;
        if has_bom {
            out.write_all("\u{feff}".as_bytes())?;
        }
        let is_text = |data_type: &DataType| !(data_type.is_numeric() || data_type.is_temporal());
        let names: Vec<_> = schema.fields().iter().map(|field| Some(field.name().clone())).collect();
        write_row(out, &names, &vec![!is_raw; names.len()])?;
        Ok(Self {
            out,
            is_guarded: schema.fields().iter().map(|field| !is_raw && is_text(field.data_type())).collect(),
        })
    }
}

impl Sink for CsvSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for_each_row(batch, |cells| Ok(write_row(self.out, cells, &self.is_guarded)?))
    }
}

fn write_row(out: &mut dyn Write, cells: &[Option<String>], is_guarded: &[bool]) -> io::Result<()> {
    for (at, cell) in cells.iter().enumerate() {
        if at > 0 {
            out.write_all(b",")?;
        }
        if let Some(text) = cell.as_deref().filter(|text| is_plain(text)) {
            out.write_all(text.as_bytes())?;
            continue;
        }
        match cell.as_deref().map(|text| if is_guarded[at] { guard(text) } else { Cow::Borrowed(text) }) {
            // Some locales split at `;`, and what follows one could then be a formula.
            Some(text) if text.is_empty() || text.contains([';', '\t']) || RULES.should_quote(text.as_bytes()) => {
                out.write_all(&csv_quoted(text.as_bytes(), b'"'))?
            }
            Some(text) => out.write_all(text.as_bytes())?,
            // Readers skip a blank line, and would lose the row.
            None if cells.len() == 1 => out.write_all(b"\"\"")?,
            None => {}
        }
    }
    out.write_all(b"\n")
}

/// Whether a text needs neither quotes nor a guard, as most do not. One pass without branches tells, which writes
/// `links` about a fifth faster.
fn is_plain(text: &str) -> bool {
    let is_harmless = |byte: u8| matches!(byte, b' '..=b'~') & !matches!(byte, b'"' | b',' | b';');
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().fold(true, |all, byte| all & is_harmless(byte))
}

fn guard(text: &str) -> Cow<'_, str> {
    let text = escape_where(text, |c| is_unprintable(c) && !matches!(c, '\n' | '\t'));
    let is_formula = text.starts_with('\t') || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { Cow::Owned(format!("'{text}")) } else { text }
}
