//! Numbers, times, paths and tables as people read them.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use indicatif::{DecimalBytes, HumanCount};
use pagelake_parse::format_time;
use pagelake_session::{Grid, printable};

/// `1 page`, `2,048 pages`.
pub(crate) fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let plural = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { plural })
}

pub(crate) fn size(bytes: u64) -> String {
    DecimalBytes(bytes).to_string()
}

/// A time in microseconds, shown to the second.
pub(crate) fn time(micros: i64) -> String {
    format_time(micros / 1_000_000 * 1_000_000)
}

/// A path that is safe to print.
pub(crate) fn path(path: &Path) -> String {
    printable(&pagelake_source::folder::source_name(path)).into_owned()
}

/// The width of the terminal, if standard output is one.
pub(crate) fn terminal_width() -> Option<usize> {
    let (width, _) = terminal_size::terminal_size_of(io::stdout()).filter(|_| io::stdout().is_terminal())?;
    Some(width.0.into())
}

/// Writes rows under a heading. The columns in `numbers` are aligned to the right.
pub(crate) fn write_table(
    out: &mut dyn Write,
    heading: &[&str],
    numbers: &[usize],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> io::Result<()> {
    let rows: Vec<Vec<String>> =
        std::iter::once(heading.iter().map(|&name| name.to_owned()).collect()).chain(rows).collect();
    Grid::fit(&rows, (0..heading.len()).map(|at| numbers.contains(&at)).collect(), None).write_all(out, &rows)
}

/// The start of a value, for a preview.
pub(crate) fn shortened(text: &str) -> String {
    cut(text, 60)
}

/// At most `max_chars` of a text, and an ellipsis if it has more.
pub(crate) fn cut(text: &str, max_chars: usize) -> String {
    text.char_indices().nth(max_chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
