//! Quotes user input for SQL. Bind parameters would not do: each page links to its SQL, which must run as it is.

use chrono::NaiveDate;
pub(crate) use pagelake_session::literal;

pub(crate) fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The conditions that the SQL expression `day` is between two optional dates, inclusive.
pub(crate) fn within(day: &str, since: Option<NaiveDate>, until: Option<NaiveDate>) -> impl Iterator<Item = String> {
    let ends = [(">=", since), ("<=", until)].into_iter();
    ends.filter_map(move |(comparison, end)| Some(format!("{day} {comparison} DATE '{}'", end?)))
}

/// A `WHERE` clause that starts a new line, or an empty string if there are no conditions.
pub(crate) fn where_clause(conditions: impl IntoIterator<Item = String>) -> String {
    let conditions: Vec<String> = conditions.into_iter().collect();
    if conditions.is_empty() { String::new() } else { format!("\nWHERE {}", conditions.join("\n    AND ")) }
}
