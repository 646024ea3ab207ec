//! Writes JSON dumps.

use serde::Serialize;

use crate::{Micros, Page, format_time};

#[derive(Serialize)]
struct Wrapper<'a> {
    url: Option<&'a str>,
    captured_at: Option<String>,
    html: &'a str,
}

#[derive(Serialize)]
struct Listing<'a> {
    url: Option<&'a str>,
    title: Option<&'a str>,
    description: Option<&'a str>,
    captured_at: Option<String>,
    meta: Vec<ListedMeta<'a>>,
    links: Vec<ListedLink<'a>>,
}

#[derive(Serialize)]
struct ListedMeta<'a> {
    key: Option<&'a str>,
    value: Option<&'a str>,
}

#[derive(Serialize)]
struct ListedLink<'a> {
    text: &'a str,
    url: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_before: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_after: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rel: Option<&'a str>,
}

/// A JSON dump that wraps `html`, on one line.
pub(crate) fn html_as_json(html: &str, url: Option<&str>, captured_at: Option<Micros>) -> String {
    serde_json::to_string(&Wrapper { url, captured_at: captured_at.map(format_time), html }).unwrap_or_default()
}

/// A JSON dump that lists all of `page`, on one line.
pub fn page_as_json(page: &Page<'_>) -> String {
    let meta = page.meta.iter().map(|meta| ListedMeta { key: meta.key.as_deref(), value: meta.value.as_deref() });
    let links = page.links.iter().map(|link| {
        let around = link.surroundings.as_deref();
        ListedLink {
            text: &link.text,
            url: &link.url,
            text_before: around.map(|around| &*around.text_before),
            text_after: around.map(|around| &*around.text_after),
            time_at: around.and_then(|around| around.time_at).map(format_time),
            region: around.map(|around| around.region.name()),
            rel: around.and_then(|around| around.rel.as_deref()),
        }
    });
    let listing = Listing {
        url: page.url.as_deref(),
        title: page.title.as_deref(),
        description: page.description(),
        captured_at: page.captured_at.map(format_time),
        meta: meta.collect(),
        links: links.collect(),
    };
    serde_json::to_string(&listing).unwrap_or_default()
}
