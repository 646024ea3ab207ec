//! Reads a JSON dump, in pagelake's own two shapes and in those of Firecrawl and Scrapy.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::syntax::read_json;
use crate::space::collapse_to_string;
use crate::{Code, Envelope, Fault, Format, Limits, Link, Markup, Meta, Micros, Page, Region, Surroundings, UrlFrom};
use crate::{address, parse_time, sniff};

const SHAPES: &str = r#"a JSON dump is {"url", "title", "captured_at", "meta": [{"key", "value"}], "links": [{"text", "url"}]} or {"url", "captured_at", "html"}"#;

/// The fields of Firecrawl's `metadata` that describe the fetch, or repeat a meta tag, and are none themselves.
const NOT_META: &str = "title url sourceurl statuscode scrapeid contenttype proxyused cachestate cachedat creditsused \
    indexid concurrencylimited concurrencyqueuedurationms timezone numpages postprocessorsused error favicon language";

/// Every field that some shape has. Each is judged only if it is used.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    url: Value,
    captured_at: Value,
    html: Value,
    title: Value,
    meta: Value,
    links: Value,
    /// Firecrawl's: the page as it came. Its `html` lacks the head and the menus.
    #[serde(alias = "rawHtml")]
    raw_html: Value,
    metadata: Value,
    /// Firecrawl's reply to one scrape has the page here.
    data: Value,
    /// Spiders name their fields after the parts of Scrapy's response.
    body: Value,
    text: Value,
    content: Value,
    status: Value,
}

/// What a JSON object holds.
pub(crate) enum Record {
    Html(String, Box<Envelope>),
    /// Lists of meta tags and links, or nothing known. [`parse`] tells which.
    Listing,
    /// A crawler's record of an error page.
    NoPage,
}

/// A field's text. Scrapy's item loaders put each value in a list.
fn text_of(value: &Value) -> Option<&str> {
    match value {
        Value::Array(items) => items.first()?.as_str(),
        _ => value.as_str(),
    }
}

impl Fields {
    fn read(text: &str) -> Result<Self, Fault> {
        let mut fields: Self = read_json(text)?;
        let is_reply = fields.data["metadata"].is_object()
            && [&fields.url, &fields.html, &fields.meta, &fields.links].iter().all(|field| field.is_null());
        if is_reply {
            fields = serde_json::from_value(fields.data).map_err(|error| wrong_shape(&error.to_string()))?;
        }
        for (name, value) in [("url", &fields.url), ("html", &fields.html)] {
            if !value.is_null() && text_of(value).is_none() {
                return Err(wrong_shape(&format!("\"{name}\" is not text")));
            }
        }
        Ok(fields)
    }

    fn url(&self) -> Option<String> {
        let metadata = &self.metadata;
        let firecrawls = ["url", "sourceURL", "source_url"].map(|name| &metadata[name]).into_iter();
        let urls = [&self.url].into_iter().chain(firecrawls.filter(|_| self.is_firecrawl()));
        urls.filter_map(text_of).map(str::trim).find(|url| !url.is_empty()).map(str::to_owned)
    }

    fn title(&self) -> Option<String> {
        let title = text_of(&self.title).or_else(|| text_of(&self.metadata["title"]))?;
        Some(collapse_to_string(title)).filter(|title| !title.is_empty())
    }

    fn is_firecrawl(&self) -> bool {
        ["sourceURL", "source_url"].iter().any(|name| self.metadata[name].is_string())
    }

    fn is_error_page(&self) -> bool {
        let statuses = [&self.metadata["statusCode"], &self.metadata["status_code"], &self.status];
        let status = statuses.into_iter().find_map(|status| status.as_u64().or_else(|| status.as_str()?.parse().ok()));
        // Firecrawl gives 0 when no answer came.
        status.is_some_and(|status| {
            ((300..600).contains(&status) && status != 304) || (status == 0 && self.is_firecrawl())
        })
    }

    /// The meta tags in Firecrawl's `metadata`, in the order of their keys.
    fn firecrawl_meta(&self) -> Vec<Meta<'static>> {
        let is_meta = |key: &str| {
            let plain = key.replace('_', "").to_ascii_lowercase();
            !NOT_META.split(' ').any(|other| other == plain)
        };
        let mut meta = Vec::new();
        let metadata = self.metadata.as_object().filter(|_| self.is_firecrawl());
        for (key, value) in metadata.into_iter().flatten().filter(|(key, _)| is_meta(key)) {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            meta.extend(values.iter().filter_map(Value::as_str).map(|value| Meta::new(key.clone(), value.to_owned())));
        }
        meta
    }

    fn captured_at(&self) -> Result<Option<Micros>, Fault> {
        let value = &self.captured_at;
        if value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty()) {
            return Ok(None);
        }
        value.as_str().and_then(parse_time).map(Some).ok_or_else(|| {
            let shown: String = value.to_string().chars().take(60).collect();
            let message =
                format!("\"captured_at\" is {shown}; write a date and time such as \"2026-01-31T09:30:00Z\", or null");
            Fault::new(Code::Malformed, message).at_line(1)
        })
    }
}

pub(crate) fn record(text: &str) -> Result<Record, Fault> {
    let fields = Fields::read(text)?;
    let lists_rows = fields.meta.is_array() || (fields.links.is_array() && !fields.links[0].is_string());
    let is_own_shape = !fields.is_firecrawl() && (fields.html.is_string() || lists_rows);
    let raw_html = text_of(&fields.raw_html).filter(|html| !is_own_shape && !html.trim().is_empty());
    if !is_own_shape && fields.is_error_page() {
        return Ok(Record::NoPage);
    }
    let mut bodies = [&fields.body, &fields.text, &fields.content].into_iter().filter_map(text_of);
    let html = raw_html.or_else(|| text_of(&fields.html));
    let Some(html) = html.or_else(|| bodies.find(|body| !is_own_shape && sniff::starts_as_html(body.as_bytes())))
    else {
        return Ok(Record::Listing);
    };
    let mut envelope = Envelope {
        url: fields.url(),
        captured_at: fields.captured_at()?,
        markup: Some(Markup::Html),
        ..Envelope::default()
    };
    if !is_own_shape && raw_html.is_none() {
        (envelope.title, envelope.meta) = (fields.title(), fields.firecrawl_meta());
    }
    Ok(Record::Html(html.to_owned(), Box::new(envelope)))
}

pub(crate) fn parse(text: &str, limits: &Limits) -> Result<Page<'static>, Fault> {
    let fields = Fields::read(text)?;
    let mut page = Page::new(Format::Json);
    page.set_address(fields.url().map(|url| (url, UrlFrom::Envelope)));
    page.title = fields.title().map(Cow::Owned);
    let has_title = text_of(&fields.title).is_some() || fields.is_firecrawl();
    if fields.meta.is_null() && fields.links.is_null() && (page.url.is_none() || !has_title) {
        let message = format!("this JSON has no \"html\", \"meta\" or \"links\"; {SHAPES}");
        return Err(Fault::new(Code::UnknownFormat, message).at_line(1));
    }
    page.captured_at = fields.captured_at()?;
    page.is_complete = Some(true);
    page.meta = match &fields.meta {
        Value::Null => fields.firecrawl_meta(),
        meta => list_of(meta, meta_of).ok_or_else(|| wrong_shape("\"meta\" is not a list of tags"))?,
    };
    page.links = list_of(&fields.links, link_of).ok_or_else(|| wrong_shape("\"links\" is not a list of links"))?;
    limits.check_rows(page.meta.len().max(page.links.len()))?;
    if let Some(base) = page.url.as_deref().and_then(|url| Url::parse(url).ok()) {
        address::resolve_links(&mut page.links, &base, address::join, limits)?;
    }
    Ok(page)
}

fn wrong_shape(cause: &str) -> Fault {
    Fault::new(Code::Malformed, format!("{cause}; {SHAPES}")).at_line(1)
}

fn list_of<T>(list: &Value, item: fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    if list.is_null() { Some(Vec::new()) } else { list.as_array()?.iter().map(item).collect() }
}

fn meta_of(tag: &Value) -> Option<Meta<'static>> {
    let text = |value: &Value| match value {
        Value::Null => None,
        Value::String(text) => Some(Cow::Owned(text.clone())),
        other => Some(Cow::Owned(other.to_string())),
    };
    // `key` must be there even when null, so that tags under other field names are not silently lost.
    Some(Meta { key: text(tag.get("key")?), value: text(&tag["value"]) })
}

/// A link is an object, or its address alone.
fn link_of(link: &Value) -> Option<Link<'static>> {
    let text = |name: &str| link[name].as_str();
    // `explore` lists these for HTML; `region` is there whenever any of them is.
    let surroundings = text("region").and_then(Region::from_name).map(|region| Surroundings {
        text_before: text("text_before").unwrap_or_default().to_owned(),
        text_after: text("text_after").unwrap_or_default().to_owned(),
        time_at: text("time_at").and_then(parse_time),
        region,
        rel: text("rel").map(str::to_owned),
    });
    Some(Link {
        text: Cow::Owned(collapse_to_string(text("text").unwrap_or_default())),
        url: Cow::Owned(link.as_str().or_else(|| text("url")).or_else(|| text("href"))?.trim().to_owned()),
        surroundings: surroundings.map(Box::new),
    })
}
