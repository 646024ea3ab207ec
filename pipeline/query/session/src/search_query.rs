//! The SQL that the command, the web pages and the MCP server write around `search()`.

use crate::literal;

/// What a user searches for.
#[derive(Clone, Copy, Debug)]
pub struct SearchQuery<'a> {
    /// The words, as typed.
    pub text: &'a str,
    /// Whether a page needs only one of the words.
    pub any_word: bool,
    /// Keeps only the pages of this host and its subdomains. A blank one keeps all.
    pub host: Option<&'a str>,
}

impl SearchQuery<'_> {
    /// A `mark` that no snippet has otherwise. [`marked_parts`] splits a snippet at it.
    pub const MARK: &'static str = "\u{2}";

    /// The best hits, with every column. Snippets have `mark` on both sides of each matched word.
    ///
    /// `search()` recognizes this shape of query, and makes snippets only for the rows within the limit.
    pub fn best(&self, limit: u32, mark: &str) -> String {
        format!("{} LIMIT {limit}", self.ranked("page_id, url, title, score, snippet", mark, []))
    }

    /// The number of hits, in the column `total`.
    pub fn count(&self) -> String {
        self.select("count(*) AS total", "", [])
    }

    /// Some columns of the hits that also meet `conditions`, best first.
    pub fn ranked(&self, columns: &str, mark: &str, conditions: impl IntoIterator<Item = String>) -> String {
        format!("{}\nORDER BY score DESC, page_id", self.select(columns, mark, conditions))
    }

    fn select(&self, columns: &str, mark: &str, conditions: impl IntoIterator<Item = String>) -> String {
        let arguments = [self.text, if self.any_word { "any" } else { "all" }, mark, mark].map(literal);
        let needed = if mark.is_empty() { 1 + usize::from(self.any_word) } else { arguments.len() };
        let host = self.host.filter(|host| !host.trim().is_empty()).map(|host| on_host("url_host(url)", host));
        let conditions: Vec<String> = host.into_iter().chain(conditions).collect();
        let keyword = if conditions.is_empty() { "" } else { "\nWHERE " };
        let (arguments, conditions) = (arguments[..needed].join(", "), conditions.join("\n    AND "));
        format!("SELECT {columns}\nFROM search({arguments}){keyword}{conditions}")
    }
}

/// The condition that the SQL expression `host` is the `typed` host or one of its subdomains. That may have a scheme,
/// a path, capitals or a leading `*.`.
pub fn on_host(host: &str, typed: &str) -> String {
    format!("ends_with('.' || {host}, {})", literal(&format!(".{}", typed_host(typed))))
}

/// The host in what a user typed for one, which may be a whole address or start with `*.`.
pub fn typed_host(typed: &str) -> String {
    let typed = typed.trim().trim_start_matches(['*', '.']);
    let url = if typed.contains("://") { typed.to_owned() } else { format!("https://{typed}") };
    pagelake_parse::host(&url).map_or_else(|| typed.to_owned(), Into::into)
}

/// The pieces of a snippet that has [`SearchQuery::MARK`]s, each with whether it is a match.
pub fn marked_parts(snippet: &str) -> impl Iterator<Item = (&str, bool)> {
    snippet.split(SearchQuery::MARK).zip([false, true].into_iter().cycle())
}
