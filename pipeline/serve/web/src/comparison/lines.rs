//! Each aspect of a capture as lines of text, which say what they are about.

use std::collections::BTreeMap;

use pagelake_session::Session;
use serde_json::value::RawValue;

use crate::error::Result;
use crate::quote::literal;
use crate::result_set::{ResultRow, ResultSet};

const MAX_ROWS: usize = 10_000;
/// JSON that is nested deeper is compared as one value.
const MAX_DEPTH: usize = 12;
/// The most bytes of a name or a key in a path. Each of an item's lines repeats them.
const LABEL_BYTES: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aspect {
    Title,
    Prices,
    Text,
    Links,
    Tags,
    StructuredData,
}

pub(super) struct Lines {
    pub(super) lines: Vec<String>,
    pub(super) is_truncated: bool,
}

impl Aspect {
    pub(super) const ALL: [Self; 6] =
        [Self::Title, Self::Prices, Self::Text, Self::Links, Self::Tags, Self::StructuredData];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Title => "Title",
            Self::Prices => "Prices",
            Self::Text => "Text",
            Self::Links => "Links",
            Self::Tags => "Tags",
            Self::StructuredData => "Structured data",
        }
    }

    pub(super) fn needs_html(self) -> bool {
        matches!(self, Self::Prices | Self::Text | Self::StructuredData)
    }

    /// `capture` is a row of `pages`.
    pub(super) async fn lines(self, session: &Session, capture: ResultRow<'_>) -> Result<Lines> {
        let of_page = format!("WHERE page_id = {}", literal(capture.get("page_id").unwrap_or_default()));
        let sql = match self {
            Self::Title => {
                return Ok(Lines {
                    lines: capture.get("title").map(str::to_owned).into_iter().collect(),
                    is_truncated: false,
                });
            }
            Self::Prices => format!(
                "SELECT concat(coalesce(name, sku, 'A product'), ': ', concat_ws(' ', price, currency, availability))
                FROM pagelake_page_offers {of_page} ORDER BY position"
            ),
            Self::Text => format!("SELECT text FROM page_content {of_page}"),
            Self::Links => {
                format!("SELECT concat(text, ' → ', url, ' (' || rel || ')') FROM links {of_page} ORDER BY position")
            }
            Self::Tags => format!(
                "SELECT concat(key || ': ', value), position FROM meta {of_page}
                UNION ALL SELECT 'canonical: ' || canonical_url, -1 FROM page_content {of_page}
                ORDER BY 2"
            ),
            Self::StructuredData => format!(
                "SELECT json, 0 AS syntax, position FROM json_ld {of_page}
                UNION ALL SELECT json, 1, position FROM pagelake_microdata {of_page}
                ORDER BY 2, 3"
            ),
        };
        let rows = ResultSet::query(session, &sql, MAX_ROWS).await?;
        let mut lines = Vec::new();
        for text in rows.iter().filter_map(|row| row.at(0)) {
            match self {
                Self::Text => lines.extend(text.lines().map(str::to_owned)),
                Self::StructuredData => flatten(text, "", 0, &mut lines),
                _ => lines.push(text.to_owned()),
            }
        }
        Ok(Lines { lines, is_truncated: rows.is_truncated() })
    }
}

/// Adds a line for each value, as in `Kettle › offers › price: 10`. Numbers stay as they are written.
fn flatten(json: &str, path: &str, depth: usize, lines: &mut Vec<String>) {
    let text_of = |json: &str| serde_json::from_str::<String>(json).ok();
    let extended = |path: &str, label: &str| {
        format!(
            "{path}{}{}",
            if path.is_empty() { "" } else { " › " },
            &label[..label.floor_char_boundary(LABEL_BYTES)]
        )
    };
    if depth < MAX_DEPTH
        && let Ok(members) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json)
    {
        let name = members.get("name").and_then(|name| text_of(name.get()));
        let path = name.map_or_else(|| path.to_owned(), |name| extended(path, &name));
        members.iter().for_each(|(key, value)| flatten(value.get(), &extended(&path, key), depth + 1, lines));
    } else if depth < MAX_DEPTH
        && let Ok(elements) = serde_json::from_str::<Vec<&RawValue>>(json)
    {
        elements.iter().for_each(|element| flatten(element.get(), path, depth + 1, lines));
    } else {
        lines.push(format!("{path}: {}", text_of(json).as_deref().unwrap_or(json)));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_value_says_whose_it_is() {
        let mut lines = Vec::new();
        super::flatten(r#"{"offers":[{"price":1.50},{"name":"Large","price":"2"}],"name":"Tea"}"#, "", 0, &mut lines);
        let expected = [
            "Tea › name: Tea",
            "Tea › offers › price: 1.50",
            "Tea › offers › Large › name: Large",
            "Tea › offers › Large › price: 2",
        ];
        assert_eq!(lines, expected);
    }
}
