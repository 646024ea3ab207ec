//! A result as an aligned text table.

use std::io::Write;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;
use unicode_width::UnicodeWidthStr;

use super::cells::for_each_row;
use super::grid::{Grid, cut};
use super::sink::Sink;
use crate::{Result, printable};

/// The columns' widths come from this many rows. The rest stream through.
const SAMPLE_ROWS: usize = 1000;

pub(super) struct TableSink<'a> {
    out: &'a mut (dyn Write + Send),
    width: Option<usize>,
    is_number: Vec<bool>,
    /// The header, and the rows that are buffered until the layout is chosen.
    sample: Vec<Vec<String>>,
    layout: Option<Layout>,
}

enum Layout {
    Columns(Grid),
    /// One line for each value, when the terminal has no room for all the columns.
    Records {
        width: usize,
        count: usize,
    },
    /// The lines of each value as they are, for the plans of `EXPLAIN`.
    Lines,
}

impl<'a> TableSink<'a> {
    pub(super) fn new(out: &'a mut (dyn Write + Send), schema: &Schema, width: Option<usize>) -> Self {
        let heading: Vec<String> = schema.fields().iter().map(|field| field.name().clone()).collect();
        let is_number = schema.fields().iter().map(|field| field.data_type().is_numeric()).collect();
        let layout = (heading == ["plan_type", "plan"]).then_some(Layout::Lines);
        Self { out, width, is_number, sample: vec![heading], layout }
    }

    fn lay_out(&mut self) -> Result<()> {
        let grid = Grid::fit(&self.sample, self.is_number.clone(), self.width);
        if let Some(width) = self.width.filter(|&width| grid.width() > width && self.sample.len() > 1) {
            self.layout = Some(Layout::Records { width, count: 0 });
            return self.sample.split_off(1).into_iter().try_for_each(|row| self.push(row));
        }
        grid.write_all(self.out, &self.sample)?;
        self.layout = Some(Layout::Columns(grid));
        Ok(())
    }

    fn push(&mut self, row: Vec<String>) -> Result<()> {
        match &mut self.layout {
            None => {
                self.sample.push(row);
                if self.sample.len() > SAMPLE_ROWS {
                    self.lay_out()?;
                }
            }
            Some(Layout::Columns(grid)) => grid.write_row(self.out, &row)?,
            Some(Layout::Records { width, count }) => {
                *count += 1;
                writeln!(self.out, "-- row {count}")?;
                let name_width = self.sample[0].iter().map(|name| name.width()).max().unwrap_or(0).min(*width / 2);
                for (name, value) in self.sample[0].iter().zip(&row) {
                    let line = format!("{:name_width$} | {}", cut(&printable(name), name_width), printable(value));
                    writeln!(self.out, "{}", cut(&line, *width))?;
                }
            }
            Some(Layout::Lines) => row
                .iter()
                .flat_map(|value| value.lines())
                .try_for_each(|line| writeln!(self.out, "{}", printable(line)))?,
        }
        Ok(())
    }
}

impl Sink for TableSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for_each_row(batch, |cells| {
            self.push(cells.iter().map(|cell| cell.as_deref().unwrap_or("NULL").to_owned()).collect())
        })
    }

    fn finish(&mut self) -> Result<()> {
        if self.layout.is_none() { self.lay_out() } else { Ok(()) }
    }
}
