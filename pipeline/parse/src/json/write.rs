//! Writes JSON dumps.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Envelope, Exchange, Html, Markup, Micros, Page, format_time};

#[derive(Serialize)]
struct JsonWrapper<'a> {
    url: Option<&'a str>,
    captured_at: Option<String>,
    #[serde(flatten)]
    exchange: Option<ExchangeFields<'a>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_xhtml: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_cut: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    charset: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mirror_path: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    removed_head: Option<Head<'a>>,
    html: &'a str,
}

/// A fetch that gave no page.
#[derive(Serialize)]
struct FetchRecord<'a> {
    url: &'a str,
    captured_at: Option<String>,
    #[serde(flatten)]
    exchange: ExchangeFields<'a>,
}

#[derive(Serialize)]
struct ExchangeFields<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    headers: Option<&'a BTreeMap<String, String>>,
}

impl<'a> From<&'a Exchange> for ExchangeFields<'a> {
    fn from(exchange: &'a Exchange) -> Self {
        Self {
            method: exchange.method.as_deref(),
            status: exchange.status,
            content_type: exchange.media_type.as_deref(),
            location: exchange.location.as_deref(),
            headers: exchange.headers.as_ref(),
        }
    }
}

/// What a crawler took out of the HTML.
#[derive(Serialize)]
struct Head<'a> {
    title: Option<&'a str>,
    meta: Vec<ListedMeta<'a>>,
}

#[derive(Serialize)]
struct Listing<'a> {
    url: Option<&'a str>,
    title: Option<&'a str>,
    description: Option<&'a str>,
    captured_at: Option<String>,
    #[serde(flatten)]
    exchange: Option<ExchangeFields<'a>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_cut: bool,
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

/// A JSON dump, on one line, that wraps a page's HTML with all that its envelope says. The values come from `page`
/// and `exchange`, whose secrets have been taken out.
pub(crate) fn html_as_json(page: &Page<'_>, envelope: &Envelope, exchange: Option<&Exchange>) -> String {
    let has_removed_head = envelope.title.is_some() || !envelope.meta.is_empty();
    let wrapper = JsonWrapper {
        url: envelope.url.as_ref().and(page.url.as_deref()),
        captured_at: envelope.captured_at.map(format_time),
        exchange: exchange.map(Into::into),
        is_xhtml: envelope.markup == Some(Markup::Xhtml),
        is_cut: envelope.is_cut,
        charset: envelope.charset.as_deref(),
        mirror_path: envelope.mirror_path.as_deref(),
        removed_head: has_removed_head.then(|| Head { title: page.title.as_deref(), meta: listed_meta(page) }),
        html: page.html.as_ref().map_or("", Html::text),
    };
    serde_json::to_string(&wrapper).unwrap_or_default()
}

/// The JSON record, on one line, of a fetch that gave no page. It loads only if `exchange` has a status.
pub fn fetch_as_json(url: &str, captured_at: Option<Micros>, exchange: &Exchange) -> String {
    let record = FetchRecord { url, captured_at: captured_at.map(format_time), exchange: exchange.into() };
    serde_json::to_string(&record).unwrap_or_default()
}

fn listed_meta<'a>(page: &'a Page<'_>) -> Vec<ListedMeta<'a>> {
    page.meta.iter().map(|meta| ListedMeta { key: meta.key.as_deref(), value: meta.value.as_deref() }).collect()
}

/// A JSON dump that lists all of `page`, on one line.
pub fn page_as_json(page: &Page<'_>) -> String {
    listing_as_json(page, None)
}

/// As [`page_as_json`], with the request and the response that gave the page.
pub(crate) fn listing_as_json(page: &Page<'_>, exchange: Option<&Exchange>) -> String {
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
        exchange: exchange.map(Into::into),
        is_cut: page.is_complete == Some(false),
        meta: listed_meta(page),
        links: links.collect(),
    };
    serde_json::to_string(&listing).unwrap_or_default()
}
