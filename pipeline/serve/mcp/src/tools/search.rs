//! The tool `search`.

use std::num::NonZero;

use pagelake_session::{SearchQuery, Session, Statement, for_each_row};
use rmcp::model::Tool;
use serde::Deserialize;
use serde_json::{Value, json};

use super::context::CallContext;
use super::definition::read_only_tool;
use crate::bounds::{MAX_DATA_BYTES, MAX_TITLE_BYTES, MAX_VALUE_BYTES, truncated};
use crate::error::Result;

const DEFAULT_HITS: u32 = 10;
const MAX_HITS: u32 = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    text: String,
    limit: Option<NonZero<u32>>,
    host: Option<String>,
    #[serde(default)]
    any_word: bool,
}

pub(super) fn definition() -> Tool {
    let description = "Full-text search (BM25) of the latest capture of each page in the lake. It matches whole words, \
        with stemming, and ignores case and accents. Gives JSON with the `total` number of matching pages, and the best \
        `hits`, each with page_id, url, title, score and snippet. Pass a page_id to read_page for the page's text.";
    let properties = json!({
        "text": {
            "type": "string",
            "description": "A few keywords, which a page must all have. \"Quotes\" match a phrase, and -word excludes.",
        },
        "limit": {"type": "integer", "minimum": 1, "maximum": MAX_HITS, "default": DEFAULT_HITS},
        "host": {"type": "string", "description": "Only this host and its subdomains, such as example.com."},
        "any_word": {
            "type": "boolean",
            "default": false,
            "description": "Also find pages with only some of the words. Use it for a question in natural language.",
        },
    });
    read_only_tool("search", description.into(), properties, &["text"])
}

pub(super) async fn call(context: &CallContext<'_>, arguments: Arguments) -> Result<String> {
    let query = SearchQuery { text: &arguments.text, any_word: arguments.any_word, host: arguments.host.as_deref() };
    let limit = arguments.limit.map_or(DEFAULT_HITS, NonZero::get).min(MAX_HITS);
    let mut hits = best_hits(&context.session, query, limit).await?;
    let total = if hits.len() < limit as usize {
        hits.len() as u64
    } else {
        context.session.json_rows(&query.count()).await?.first().and_then(|row| row["total"].as_u64()).unwrap_or(0)
    };
    let mut bytes = 0;
    hits.retain(|hit| {
        bytes += hit.to_string().len() + 1;
        bytes <= MAX_DATA_BYTES
    });
    let notes = match hits.len() as u64 {
        _ if total == 0 && !query.any_word => vec!["No page matches. Try fewer words, or any_word.".to_owned()],
        shown if shown < total => vec![format!(
            "Truncated to the best {shown} of {total} pages. Narrow the search, raise limit (at most {MAX_HITS}), or \
            page through search() in sql."
        )],
        _ => Vec::new(),
    };
    Ok(json!({"total": total, "hits": hits, "notes": notes}).to_string())
}

/// This reads the rows as text, because `serde_json` would parse a score to a slightly different number.
async fn best_hits(session: &Session, query: SearchQuery<'_>, limit: u32) -> Result<Vec<Value>> {
    let mut hits = Vec::new();
    for statement in Statement::parse_all(&query.best(limit, ""))? {
        let mut rows = session.run(statement).await?;
        while let Some(batch) = rows.next().await? {
            for_each_row(&batch, |cells| {
                let text = |at: usize, max_bytes| cells[at].as_deref().map(|text| truncated(text, max_bytes));
                hits.push(json!({
                    "page_id": cells[0],
                    "url": text(1, MAX_VALUE_BYTES),
                    "title": text(2, MAX_TITLE_BYTES),
                    "score": cells[3].as_deref().and_then(|score| score.parse::<f64>().ok()),
                    "snippet": text(4, MAX_VALUE_BYTES),
                }));
                Ok(())
            })?;
        }
    }
    Ok(hits)
}
