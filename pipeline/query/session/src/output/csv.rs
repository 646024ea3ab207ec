//! CSV. A NULL is an empty field, and an empty text is `""`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::LazyLock;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Schema};

use super::cells::for_each_row;
use super::sink::Sink;
use super::style::{Destination, Style};
use crate::Result;
use crate::printable::{escape_where, is_unprintable};

/// Used only for `should_quote`. The library's writer has one quoting rule for all fields, and so cannot write NULL
/// and an empty string differently.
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
    /// The columns to escape against terminal control codes and spreadsheet formula injection.
    is_guarded: Vec<bool>,
    destination: Destination,
}

impl<'a> CsvSink<'a> {
    pub(super) fn new(out: &'a mut (dyn Write + Send), schema: &Schema, style: Style) -> Result<Self> {
        let Style { is_raw, has_bom, destination, .. } = style;
        if has_bom {
            out.write_all("\u{feff}".as_bytes())?;
        }
        let is_text = |data_type: &DataType| !(data_type.is_numeric() || data_type.is_temporal());
        let names: Vec<_> = schema.fields().iter().map(|field| Some(field.name().clone())).collect();
        write_row(out, &names, &vec![!is_raw; names.len()], destination)?;
        Ok(Self {
            out,
            destination,
            is_guarded: schema.fields().iter().map(|field| !is_raw && is_text(field.data_type())).collect(),
        })
    }
}

impl Sink for CsvSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for_each_row(batch, |cells| Ok(write_row(self.out, cells, &self.is_guarded, self.destination)?))
    }
}

fn write_row(
    out: &mut dyn Write,
    cells: &[Option<String>],
    is_guarded: &[bool],
    destination: Destination,
) -> io::Result<()> {
    for (at, cell) in cells.iter().enumerate() {
        if at > 0 {
            out.write_all(b",")?;
        }
        if let Some(text) = cell.as_deref().filter(|text| is_plain(text)) {
            out.write_all(text.as_bytes())?;
            continue;
        }
        match cell.as_deref().map(|text| if is_guarded[at] { guard(text, destination) } else { Cow::Borrowed(text) }) {
            // Some locales split at `;`, and what follows one could then be a formula.
            Some(text) if text.is_empty() || text.contains([';', '\t']) || RULES.should_quote(text.as_bytes()) => {
                out.write_all(&csv_quoted(text.as_bytes(), b'"'))?
            }
            Some(text) => out.write_all(text.as_bytes())?,
            None => {}
        }
    }
    out.write_all(b"\n")
}

/// The fast path: whether a text needs no quoting or escaping. This branch-free check makes writing `links` about
/// 20% faster.
fn is_plain(text: &str) -> bool {
    let is_harmless = |byte: u8| matches!(byte, b' '..=b'~') & !matches!(byte, b'"' | b',' | b';');
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().fold(true, |all, byte| all & is_harmless(byte))
}

fn guard(text: &str, destination: Destination) -> Cow<'_, str> {
    let text = match destination {
        Destination::File => Cow::Borrowed(text),
        Destination::Pipe => escape_where(text, |c| is_unprintable(c) && !c.is_whitespace()),
        // On a terminal, a carriage return lets a text overwrite what came before it.
        Destination::Terminal => escape_where(text, |c| is_unprintable(c) && !matches!(c, '\n' | '\t')),
    };
    if is_formula(&text) { Cow::Owned(format!("'{text}")) } else { text }
}

/// Whether a spreadsheet would evaluate the text. A signed number, or a run of signs such as `--`, computes nothing.
fn is_formula(text: &str) -> bool {
    // Spreadsheets skip these before a formula, and some take the full-width signs for the ASCII ones.
    let text = text.trim_matches(|c: char| c.is_whitespace() || is_unprintable(c) || c == '\u{feff}');
    match text.strip_prefix(['+', '-', '＋', '－']) {
        Some(rest) => !is_amount(rest) && !rest.chars().all(|c| matches!(c, '+' | '-')),
        None => text.starts_with(['=', '@', '＝', '＠']),
    }
}

/// Whether a text is one number without a sign, such as `5`, `1,200.50`, `2e-3`, `15%` or `$9`.
fn is_amount(text: &str) -> bool {
    let number = text.trim_matches([' ', '%', '$', '€', '£', '¥']);
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    is_digits(&mantissa.replace(['.', ','], "")) && is_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_text_that_a_spreadsheet_would_evaluate_is_a_formula() {
        for text in ["-5", "+5", " -0.25 ", "-1,200.50", "-2e-3", "-15%", "-$9", "-9 €", "-", "---", "a=1", "\tx", "\r"]
        {
            assert!(!is_formula(text), "{text:?}");
        }
        let formulas = ["=1", "-2+3", "+1-555-0100", "-A1", "-E1", "-$E$1", "--5", "@SUM(1)", "- item", "-1e1+1"];
        for text in formulas.into_iter().chain(["\t=1", "\r\n=1", "\0=1", "\u{feff}=1", "＝1", "-5\n+cmd|x!A0"]) {
            assert!(is_formula(text), "{text:?}");
        }
    }
}
