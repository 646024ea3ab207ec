//! Puts a visitor's words into SQL. They are quoted and not passed as parameters, since a page shows its SQL to be run again.

use chrono::NaiveDate;

pub(crate) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(crate) fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The pattern for `ILIKE` that finds a text anywhere.
pub(crate) fn containing(text: &str) -> String {
    literal(&format!("%{}%", text.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_")))
}

/// The conditions that a day is in a period, whose ends belong to it.
pub(crate) fn within(day: &str, since: Option<NaiveDate>, until: Option<NaiveDate>) -> impl Iterator<Item = String> {
    let ends = [(">=", since), ("<=", until)].into_iter();
    ends.filter_map(move |(comparison, end)| Some(format!("{day} {comparison} DATE '{}'", end?)))
}

/// A `WHERE` clause on a line of its own, or nothing.
pub(crate) fn all_of(conditions: impl IntoIterator<Item = String>) -> String {
    let conditions: Vec<String> = conditions.into_iter().collect();
    if conditions.is_empty() { String::new() } else { format!("\nWHERE {}", conditions.join("\n    AND ")) }
}
