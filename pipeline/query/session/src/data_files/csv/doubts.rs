//! Refuses a table that is well formed, but whose first or last row is probably not what it would be taken for.

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type};

use super::header::{self, Header};
use super::rows::Row;
use super::types::typed;
use crate::data_files::fault::{Fault, shown};

/// What spreadsheets call a row of totals, in lower case.
const TOTALS: [&str; 10] =
    ["total", "totals", "grand total", "total result", "sum", "summe", "gesamt", "gesamtergebnis", "totale", "totaal"];

/// Fails if the header looks like a row of data. `texts` and `columns` are the values before and after typing.
pub(super) fn check_header(
    header: &Header,
    texts: &[StringViewArray],
    columns: &[ArrayRef],
    separator: u8,
) -> Result<(), Fault> {
    let touches_title = !header.touching_titles.is_empty();
    for (((_, name), text), column) in header.row.cells.iter().zip(texts).zip(columns) {
        let is_value = match typed(&StringViewArray::from(vec![&**name]), separator).data_type() {
            DataType::Utf8View => touches_title && text.iter().any(|value| value == Some(name)),
            // A pivot table has years or dates above its numbers.
            DataType::Int64 => !name.parse().is_ok_and(|year: i64| (1900..=2100).contains(&year)),
            DataType::Date32 => !column.data_type().is_numeric(),
            _ => true,
        };
        if is_value {
            return Err(Fault::new(
                format!("{} looks like a value, not the name of a column", shown(name)),
                header::HINT,
            ));
        }
    }
    // A list with a few unnamed notes beside it has this shape too.
    let well_filled = texts.iter().filter(|text| !text.is_empty() && 2 * text.null_count() <= text.len());
    if touches_title && well_filled.count() < 2 {
        let cause = "this row could be the header below a title, or a row of data below a header that lacks names";
        return Err(Fault::new(cause, header::HINT));
    }
    Ok(())
}

/// Where every column is text, no type tells a header from data. Fails if the layout leaves a doubt too. `first_rows` are
/// those right below the header.
pub(super) fn check_header_of_texts(text: &str, header: &Header, first_rows: &[Row]) -> Result<(), Fault> {
    let has_words = |cell: &str| cell.contains(char::is_whitespace);
    // A spreadsheet pads a title with separators, and a title is not written like `login`.
    if let Some(Row { cells, width, start, .. }) = header.touching_titles.first()
        && let [(_, title)] = &cells[..]
        && !has_words(title)
        && (*width == 1 || !title.starts_with(char::is_uppercase))
    {
        let cause = format!("{} could be a title, or the only name in the header", shown(title));
        let hint = "delete a title, or put an empty row below it; name every column, and put a value that contains \
                    the separator in quotes";
        return Err(Fault::new(cause, hint).at(text, *start));
    }
    let stands_apart = matches!(first_rows, [first, second]
        if !header::are_adjacent(text, &header.row, first) && header::are_adjacent(text, first, second));
    let names = || header.row.cells.iter().map(|(_, name)| &**name);
    if (stands_apart && names().any(has_words)) || names().next().is_some_and(|name| name.starts_with("# ")) {
        return Err(Fault::new("this row could be the header, or a title or a comment above it", header::HINT)
            .at(text, header.row.start));
    }
    Ok(())
}

/// Fails if the last row is labelled as a total and has the sum of a column, which a query would count twice.
pub(super) fn check_last_row(last: &Row, columns: &[ArrayRef]) -> Result<(), Fault> {
    let is_label = |cell: &str| TOTALS.contains(&cell.trim_end_matches(':').to_lowercase().as_str());
    if last.cells.iter().any(|(_, cell)| is_label(cell)) && columns.iter().any(ends_with_sum) {
        return Err(Fault::new("the last row has totals, which a query would take for data", "delete that row"));
    }
    Ok(())
}

fn ends_with_sum(column: &ArrayRef) -> bool {
    let numbers = column.data_type().is_numeric().then(|| cast(column, &DataType::Float64).ok()).flatten();
    let Some(numbers) = numbers else { return false };
    let mut numbers = numbers.as_primitive::<Float64Type>().iter();
    // The cells may be rounded.
    numbers
        .next_back()
        .flatten()
        .is_some_and(|last| (numbers.flatten().sum::<f64>() - last).abs() <= last.abs() / 100.0)
}
