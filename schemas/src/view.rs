//! Views: SQL files whose opening comment documents them.

use std::borrow::Cow;

/// A named query. Its opening comment is a description, a line `--` and then lines of
/// `-- column: description`; all of that is optional.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// The name in SQL.
    pub name: Cow<'static, str>,
    /// The file's text.
    pub sql: Cow<'static, str>,
}

impl View {
    fn comment(&self) -> impl Iterator<Item = &str> {
        self.sql.trim_start().lines().map_while(|line| line.strip_prefix("--")).map(str::trim)
    }

    /// What one row stands for.
    pub fn description(&self) -> String {
        self.comment().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// What a column means, if the comment says.
    pub fn column_description(&self, column: &str) -> Option<&str> {
        self.comment().find_map(|line| line.strip_prefix(column)?.strip_prefix(": "))
    }
}
