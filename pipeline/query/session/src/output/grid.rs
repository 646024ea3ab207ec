//! Text in aligned columns.

use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::printable;

const SEPARATOR: &str = " | ";
/// To fit a terminal, no column is made narrower than this.
const NARROWEST: usize = 8;
/// The maximum column width. A longer cell overflows, so that it does not widen every other row.
const WIDEST: usize = 200;

/// The layout of a table of text.
#[derive(Debug)]
pub struct Grid {
    widths: Vec<usize>,
    is_right_aligned: Vec<bool>,
    /// Whether cells are cut to their columns.
    is_fitted: bool,
}

impl Grid {
    /// Chooses column widths for `rows`, the first of which is the header, to fit `width` if one is given.
    pub fn fit(rows: &[Vec<String>], is_right_aligned: Vec<bool>, width: Option<usize>) -> Self {
        let column_width =
            |at: usize| rows.iter().map(|row| printable(&row[at]).width()).max().unwrap_or(0).min(WIDEST);
        let mut widths: Vec<usize> = (0..is_right_aligned.len()).map(column_width).collect();
        if let Some(width) = width {
            let room = width.saturating_sub(SEPARATOR.len() * widths.len().saturating_sub(1));
            // A number with digits missing would be another number, so only text columns are narrowed.
            while widths.iter().sum::<usize>() > room {
                let text_widths = widths.iter_mut().zip(&is_right_aligned).filter(|(_, is_number)| !**is_number);
                match text_widths.map(|(width, _)| width).max().filter(|widest| **widest > NARROWEST) {
                    Some(widest) => *widest -= 1,
                    None => break,
                }
            }
        }
        Self { widths, is_right_aligned, is_fitted: width.is_some() }
    }

    /// The width of a whole line.
    pub(super) fn width(&self) -> usize {
        self.widths.iter().sum::<usize>() + SEPARATOR.len() * self.widths.len().saturating_sub(1)
    }

    /// Writes the heading, a rule and the other rows.
    pub fn write_all(&self, out: &mut dyn Write, rows: &[Vec<String>]) -> io::Result<()> {
        for (at, row) in rows.iter().enumerate() {
            self.write_row(out, row)?;
            if at == 0 {
                writeln!(
                    out,
                    "{}",
                    self.widths.iter().map(|&width| "-".repeat(width)).collect::<Vec<_>>().join("-+-")
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn write_row(&self, out: &mut dyn Write, row: &[String]) -> io::Result<()> {
        let cells =
            row.iter().zip(&self.widths).zip(&self.is_right_aligned).map(|((cell, &width), &is_right_aligned)| {
                let cell = if self.is_fitted && !is_right_aligned {
                    cut(&printable(cell), width)
                } else {
                    printable(cell).into_owned()
                };
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                if is_right_aligned { padding + &cell } else { cell + &padding }
            });
        writeln!(out, "{}", cells.collect::<Vec<_>>().join(SEPARATOR).trim_end())
    }
}

/// `text`, ending in `…` if it is wider than `width`.
pub(super) fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
