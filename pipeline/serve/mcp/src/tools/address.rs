//! Finds the latest page of an address, as a person or a model types it.

use std::collections::HashSet;

use pagelake_extractor::stored_address;
use pagelake_parse::{url_key, without_fragment};
use pagelake_session::{Session, literal};
use serde_json::Value;

use crate::error::{Result, ToolError};

const MAX_REDIRECTS: usize = 10;

pub(super) struct LatestPage {
    pub(super) page_id: String,
    /// The address as it was fetched.
    pub(super) url: String,
}

/// The page of the first spelling that has one or that redirects to one.
pub(super) async fn latest_page(session: &Session, typed: &str) -> Result<LatestPage> {
    let (mut address, mut redirected) = (with_scheme(typed), HashSet::new());
    let mut failure = None;
    while redirected.len() <= MAX_REDIRECTS {
        let keys = spellings(&address);
        let (pages, fetches) = (latest_pages(session, &address, &keys).await?, last_fetches(session, &keys).await?);
        let mut location = None;
        for key in keys {
            if let Some(page) = pages.iter().find(|page| page["key"] == key) {
                let text = |column| page.get(column).and_then(Value::as_str).unwrap_or_default().to_owned();
                return Ok(LatestPage { page_id: text("page_id"), url: text("url") });
            }
            let Some(fetch) = fetches.iter().find(|fetch| fetch["key"] == key) else { continue };
            match (fetch["status"].as_i64(), fetch["location"].as_str()) {
                (Some(300..400), Some(target)) if redirected.insert(key.clone()) => {
                    location = Some(target.to_owned());
                    break;
                }
                (Some(status), _) => {
                    failure = failure.or(Some(format!("; the last fetch of {key} had status {status}")))
                }
                (None, _) => {}
            }
        }
        let Some(location) = location else { break };
        address = location;
    }
    let redirect = if redirected.is_empty() { String::new() } else { format!(", which redirects to {address}") };
    Err(ToolError::new(
        format!("the lake has no current page at {typed}{redirect}{}", failure.unwrap_or_default()),
        "find the page with search; the table `fetches` has the page_id of any earlier capture",
    ))
}

async fn latest_pages(session: &Session, address: &str, keys: &[String]) -> Result<Vec<Value>> {
    // Addresses that differ in the fragment have one key, and may be different pages of an application.
    let query = format!(
        "SELECT url_key(url) AS key, page_id, url FROM pagelake_latest_pages WHERE {}
        ORDER BY url = {} DESC, url LIKE '%#%', seen_at DESC, url",
        has_key(keys),
        literal(&stored_address(address))
    );
    Ok(session.json_rows(&query).await?)
}

async fn last_fetches(session: &Session, keys: &[String]) -> Result<Vec<Value>> {
    let query = format!(
        "SELECT key, status, location FROM (
            SELECT url_key(url) AS key, status, location,
                row_number() OVER (PARTITION BY url_key(url) ORDER BY fetch_order(seen_at, position, fetch_id) DESC) AS n
            FROM pagelake_fetches WHERE {} AND coalesce(method, 'GET') = 'GET'
        ) numbered WHERE n = 1",
        has_key(keys)
    );
    Ok(session.json_rows(&query).await?)
}

fn has_key(keys: &[String]) -> String {
    format!("url_key(url) IN ({})", keys.iter().map(|key| literal(key)).collect::<Vec<_>>().join(", "))
}

fn with_scheme(typed: &str) -> String {
    let typed = typed.trim().trim_start_matches('<').trim_end_matches('>');
    let has_scheme = typed.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']));
    if has_scheme { typed.to_owned() } else { format!("https://{}", typed.trim_start_matches('/')) }
}

/// The `url_key` of an address, and then those with the other scheme, `www.` or trailing slash.
fn spellings(address: &str) -> Vec<String> {
    let key = url_key(&stored_address(without_fragment(address))).into_owned();
    let (schemes, rest) = match key.split_once("://") {
        Some(("https", rest)) => (["https", "http"], rest),
        Some(("http", rest)) => (["http", "https"], rest),
        _ => return vec![key],
    };
    let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
    let other_slash = path.strip_suffix('/').map_or_else(|| format!("{path}/"), str::to_owned);
    let mut keys = Vec::new();
    for path in [path, &other_slash] {
        let other_host = path.strip_prefix("www.").map_or_else(|| format!("www.{path}"), str::to_owned);
        for path in [path, &other_host] {
            keys.extend(schemes.map(|scheme| format!("{scheme}://{path}{query}")));
        }
    }
    keys
}
