//! Reads delimited text as spreadsheets save it. `docs/data-files.md` has the rules.
//!
//! | module | role |
//! |---|---|
//! | `separator` | finds the separator |
//! | `rows` | splits the text |
//! | `header` | finds the header, below any titles |
//! | `types`, `numbers`, `cells` | infer each column's type from all its values |
//! | `doubts` | refuses a header that looks like data, and a row of totals |

mod cells;
mod doubts;
mod header;
mod numbers;
mod rows;
mod separator;
mod types;

use std::borrow::Cow;

use datafusion::arrow::array::{RecordBatch, StringViewArray, StringViewBuilder};

use super::fault::{Fault, line_breaks, shown};
use crate::task::stop_if_cancelled;
use rows::{Row, Rows};

/// The memory that a cell takes besides its text: a string view, and its parsed value.
const CELL_BYTES: usize = 24;

/// The rows, under the header's names as they are written. An empty cell is NULL.
pub(super) fn read(bytes: &[u8], usual_separator: Option<u8>, memory_limit: usize) -> Result<RecordBatch, Fault> {
    let text = &*decode(bytes)?;
    let (separator, start) = separator::find(text, usual_separator)?;
    let header = header::find(text, Rows::new(text, start, separator))?;
    let names = &header.row.cells;
    let mut builders: Vec<_> = names.iter().map(|_| StringViewBuilder::with_capacity(0)).collect();
    let (mut memory, mut last) = (2 * text.len(), None);
    for row in Rows::new(text, header.row.end, separator) {
        stop_if_cancelled()?;
        let row = row?;
        memory += names.len() * CELL_BYTES;
        if memory > memory_limit || row.end - row.start > i32::MAX as usize {
            return Err(Fault::too_large(memory_limit));
        }
        check_fit(text, &header.row, &row).map_err(|fault| fault.at(text, row.start))?;
        let mut cells = row.cells.iter().peekable();
        for ((column, _), builder) in names.iter().zip(&mut builders) {
            builder.append_option(cells.next_if(|(at, _)| at == column).map(|(_, value)| value));
        }
        last = Some(row);
    }
    let texts: Vec<StringViewArray> = builders.iter_mut().map(StringViewBuilder::finish).collect();
    let columns: Vec<_> = texts.iter().map(|column| types::typed(column, separator)).collect();
    doubts::check_header(&header, &texts, &columns, separator).map_err(|fault| fault.at(text, header.row.start))?;
    if columns.iter().all(|column| column.data_type().is_string()) {
        let first_rows: Vec<Row> = Rows::new(text, header.row.end, separator).take(2).collect::<Result<_, _>>()?;
        doubts::check_header_of_texts(text, &header, &first_rows)?;
    }
    if let Some(last) = last {
        doubts::check_last_row(&last, &columns).map_err(|fault| fault.at(text, last.start))?;
    }
    let columns = names.iter().zip(columns).map(|((_, name), column)| (name, column, true));
    RecordBatch::try_from_iter_with_nullable(columns).map_err(|error| Fault::damaged("CSV", error))
}

pub(super) fn workbook() -> Fault {
    Fault::new("it is a spreadsheet workbook or an archive, not CSV", "open it, and save the sheet as \"CSV UTF-8\"")
}

/// UTF-8, or UTF-16 with a byte order mark.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Fault> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(workbook());
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 without its mark can be valid UTF-8, with a NUL beside each letter.
    let wrong = if is_malformed { text.find('\u{fffd}') } else { text.bytes().take(4).position(|byte| byte == 0) };
    match wrong {
        Some(at) => Err(Fault::new("the text is not UTF-8", "save the file as \"CSV UTF-8\"").at(&text, at)),
        None => Ok(text),
    }
}

/// A row must have a cell under each name, and no value anywhere else.
fn check_fit(text: &str, header: &Row, row: &Row) -> Result<(), Fault> {
    let is_named = |column: &usize| header.cells.binary_search_by_key(column, |(at, _)| *at).is_ok();
    let unnamed = row.cells.iter().find(|(column, _)| !is_named(column));
    let header_line = || 1 + line_breaks(&text[..header.start]);
    match unnamed {
        Some((column, value)) if *column < header.width => {
            let (value, column, line) = (shown(value), column + 1, header_line());
            let cause = format!("{value} is in column {column}, which has no name in the header on line {line}");
            let pandas = "name that column, or delete it; in pandas, write to_csv(index=False)";
            Err(Fault::new(cause, if column == 1 { pandas } else { header::HINT }))
        }
        _ if unnamed.is_some() || header.cells.last().is_some_and(|(last, _)| row.width <= *last) => {
            let cells = if row.width == 1 { "1 cell".to_owned() } else { format!("{} cells", row.width) };
            let cause = format!("the row has {cells}, and the header on line {} has {}", header_line(), header.width);
            let hint = "give each row a cell for each column, put a value that contains the separator in quotes, \
                        and delete any notes above or below the table";
            Err(Fault::new(cause, hint))
        }
        _ if row.cells.len() > 1 && row.cells == header.cells => {
            Err(Fault::new("the row repeats the header", "delete it, and any title above it"))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_short_text_gives_rows_or_a_fault_with_a_line_that_it_has() {
        const PIECES: [&str; 10] = ["é", "1", ",", ";", "\"", " ", "\n", "\r", "\u{feff}", "sep=;"];
        for number in (0..10_usize.pow(4)).step_by(7) {
            let ending: String = (0..4).map(|place| PIECES[number / 10_usize.pow(place) % 10]).collect();
            let text = if number % 3 == 0 { ending } else { format!("a,b\n{ending}") };
            if let Err(fault) = read(text.as_bytes(), None, usize::MAX) {
                let has_line = fault.line.is_some_and(|line| line <= 1 + line_breaks(&text));
                assert!(has_line || fault.cause == "it is empty", "{text:?}: {fault:?}");
            }
        }
    }
}
