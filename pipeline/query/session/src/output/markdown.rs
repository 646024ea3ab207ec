//! A Markdown table, in which a page's text is never markup.

use std::io::{self, Write};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;

use super::cells::for_each_row;
use super::sink::Sink;
use crate::{Result, printable};

pub(super) struct MarkdownSink<'a>(&'a mut (dyn Write + Send));

impl<'a> MarkdownSink<'a> {
    pub(super) fn new(out: &'a mut (dyn Write + Send), schema: &Schema) -> Result<Self> {
        write_row(out, schema.fields().iter().map(|field| field.name().as_str()))?;
        write_row(
            out,
            schema.fields().iter().map(|field| if field.data_type().is_numeric() { "---:" } else { "---" }),
        )?;
        Ok(Self(out))
    }
}

impl Sink for MarkdownSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for_each_row(batch, |cells| {
            Ok(write_row(self.0, cells.iter().map(|cell| cell.as_deref().unwrap_or_default()))?)
        })
    }
}

fn write_row<'a>(out: &mut dyn Write, cells: impl Iterator<Item = &'a str>) -> io::Result<()> {
    let mut line = String::from("|");
    for cell in cells {
        line.push(' ');
        let mut before = ' ';
        for c in printable(cell).chars() {
            // Inside a word, `_` does not start emphasis.
            if "\\|<[]*`~&".contains(c) || (c == '_' && !before.is_alphanumeric()) {
                line.push('\\');
            }
            line.push(c);
            before = c;
        }
        line.push_str(" |");
    }
    writeln!(out, "{line}")
}
