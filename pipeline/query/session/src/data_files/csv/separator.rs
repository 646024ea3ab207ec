//! Finds the character that separates a file's cells.

use super::rows::Rows;
use crate::data_files::fault::Fault;

const SEPARATORS: [(u8, &str); 4] = [(b',', "commas"), (b';', "semicolons"), (b'\t', "tabs"), (b'|', "bars")];
const SAMPLE_ROWS: usize = 1000;

/// The separator, and the offset at which the rows start. `usual` is the one that the extension implies, and breaks a
/// tie. A wrong choice from the sample is an error later, since every row must fit the header.
pub(super) fn find(text: &str, usual: Option<u8>) -> Result<(u8, usize), Fault> {
    if let Some(stated) = stated(text) {
        return Ok(stated);
    }
    let mut ranked =
        SEPARATORS.map(|(separator, name)| ((fit(text, separator), Some(separator) == usual), separator, name));
    ranked.sort_by_key(|&(rank, ..)| std::cmp::Reverse(rank));
    let [(best, separator, name), (second, _, other_name), ..] = ranked;
    if best == second && best.0.is_some() {
        let cause = format!("both {name} and {other_name} could be what separates the cells");
        return Err(Fault::new(cause, "add a first line that names the separator, such as sep=;").at(text, 0));
    }
    Ok((separator, 0))
}

/// Excel's first line `sep=;`. A spreadsheet that took it for a cell adds quotes or separators.
fn stated(text: &str) -> Option<(u8, usize)> {
    let line = text.split(['\r', '\n']).next()?;
    let (key, rest) = line.trim_start_matches('"').split_once('=')?;
    let [separator, padding @ ..] = rest.as_bytes() else { return None };
    let is_valid = separator.is_ascii() && !separator.is_ascii_alphanumeric() && *separator != b'"';
    let is_padding = |byte: &u8| byte == separator || b"\" ".contains(byte);
    (key.eq_ignore_ascii_case("sep") && is_valid && padding.iter().all(is_padding)).then_some((*separator, line.len()))
}

/// How many rows of the sample a separator splits, and whether it gives them all one width. `None` if it does not
/// look like a separator at all.
fn fit(text: &str, separator: u8) -> Option<(usize, bool)> {
    let widths: Vec<_> = Rows::new(text, 0, separator).take(SAMPLE_ROWS).flatten().map(|row| row.width).collect();
    let split: Vec<_> = widths.iter().filter(|&&width| width > 1).collect();
    // In a file of one column, a few values may contain any character.
    (*widths.first()? > 1 || 2 * split.len() >= widths.len())
        .then(|| (split.len(), split.windows(2).all(|pair| pair[0] == pair[1])))
}
