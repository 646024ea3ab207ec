//! Finds the row that names the columns.

use super::rows::{Row, Rows};
use crate::data_files::columns::refuse_repeats;
use crate::data_files::fault::{Fault, line_breaks};

/// Postgres's limit. Planning takes quadratic time in the number of columns.
const MAX_COLUMNS: usize = 1600;
const MAX_TITLE_ROWS: usize = 10;

pub(super) const HINT: &str = "make the first row a name for each column, and delete any rows above it";

pub(super) struct Header<'a> {
    pub(super) row: Row<'a>,
    /// The rows above it that were taken for titles, if no empty row parts them from it. The first could also be a
    /// header that lacks names.
    pub(super) touching_titles: Vec<Row<'a>>,
}

/// The header is the first row with several values, and the rows above it are titles. If there is no such row near the
/// top, the file has one column, and the header is its first row.
pub(super) fn find<'a>(text: &'a str, rows: Rows<'a>) -> Result<Header<'a>, Fault> {
    let mut top: Vec<Row> = Vec::new();
    for row in rows.take(MAX_TITLE_ROWS + 1) {
        let row = row?;
        // A title starts at the table's left edge or before it. A lone name further right is part of a header.
        if row.cells.len() > 1 && top.iter().all(|title| title.cells[0].0 <= row.cells[0].0) {
            if !top.last().is_some_and(|title| are_adjacent(text, title, &row)) {
                top.clear();
            }
            return checked(text, Header { row, touching_titles: top });
        }
        top.push(row);
    }
    match &top[..] {
        [] => Err(Fault::new("it is empty", "save it again, with a row of column names")),
        [first, second, ..] if !are_adjacent(text, first, second) => {
            let cause = "an empty row follows this one, which could be a title or the name of the only column";
            Err(Fault::new(cause, "delete the title, or the empty row").at(text, first.start))
        }
        _ => checked(text, Header { row: top.swap_remove(0), touching_titles: Vec::new() }),
    }
}

pub(super) fn are_adjacent(text: &str, above: &Row, below: &Row) -> bool {
    line_breaks(&text[above.end..below.start]) == 1
}

fn checked<'a>(text: &str, mut header: Header<'a>) -> Result<Header<'a>, Fault> {
    let Row { cells, start, .. } = &mut header.row;
    cells.iter_mut().for_each(|(_, name)| *name = name.trim().to_owned().into());
    cells.retain(|(_, name)| !name.is_empty());
    if cells.len() > MAX_COLUMNS {
        let cause = format!("there are more than {MAX_COLUMNS} columns");
        return Err(Fault::new(cause, "delete some, or make rows of them").at(text, *start));
    }
    refuse_repeats(cells.iter().map(|(_, name)| &**name)).map_err(|fault| fault.at(text, *start))?;
    Ok(header)
}
