//! JSON dumps: an object that lists meta tags and links, or one that wraps HTML.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::space::collapse_to_string;
use crate::{Code, Envelope, Fault, Format, Limits, Link, Meta, Micros, Page, Region, Surroundings};
use crate::{address, format_time, parse_time};

const SHAPES: &str = r#"a JSON dump is {"url", "title", "captured_at", "meta": [{"key", "value"}], "links": [{"text", "url"}]} or {"url", "captured_at", "html"}"#;

#[derive(Deserialize, Serialize)]
struct Wrapper<'a> {
    url: Option<Cow<'a, str>>,
    captured_at: Option<Value>,
    html: Option<Cow<'a, str>>,
}

#[derive(Deserialize, Serialize)]
struct Listing {
    url: Option<String>,
    title: Option<String>,
    #[serde(skip_deserializing)]
    description: Option<String>,
    captured_at: Option<Value>,
    meta: Option<Vec<ListedMeta>>,
    links: Option<Vec<ListedLink>>,
}

#[derive(Deserialize, Serialize)]
struct ListedMeta {
    // Present even when null, so that tags under other field names are not silently lost.
    #[serde(deserialize_with = "Option::deserialize")]
    key: Option<String>,
    value: Option<Value>,
}

#[derive(Deserialize, Serialize)]
struct ListedLink {
    text: Option<String>,
    url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_after: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<String>,
}

/// The HTML and its envelope, if the object wraps some.
pub(crate) fn unwrap_html(text: &str) -> Result<Option<(String, Envelope)>, Fault> {
    let wrapper: Wrapper = serde_json::from_str(text).map_err(malformed)?;
    let Some(html) = wrapper.html else {
        return Ok(None);
    };
    let envelope = Envelope {
        url: wrapper.url.map(|url| url.trim().to_owned()).filter(|url| !url.is_empty()),
        captured_at: capture_time(wrapper.captured_at)?,
        charset: None,
        is_html: true,
    };
    Ok(Some((html.into_owned(), envelope)))
}

pub(crate) fn parse(text: &str, limits: &Limits) -> Result<Page<'static>, Fault> {
    let listing: Listing = serde_json::from_str(text).map_err(malformed)?;
    if listing.meta.is_none() && listing.links.is_none() && (listing.url.is_none() || listing.title.is_none()) {
        let message = format!("this JSON has no \"html\", \"meta\" or \"links\"; {SHAPES}");
        return Err(Fault::new(Code::UnknownFormat, message).at_line(1));
    }
    let (meta, links) = (listing.meta.unwrap_or_default(), listing.links.unwrap_or_default());
    limits.check_rows(meta.len().max(links.len()))?;
    let mut page = Page::new(Format::Json);
    page.url = listing.url.map(|url| url.trim().to_owned()).filter(|url| !url.is_empty()).map(Cow::Owned);
    page.title =
        listing.title.map(|title| collapse_to_string(&title)).filter(|title| !title.is_empty()).map(Cow::Owned);
    page.captured_at = capture_time(listing.captured_at)?;
    page.is_complete = Some(true);
    page.meta = meta.into_iter().map(Meta::from).collect();
    page.links = links.into_iter().map(Link::from).collect();
    if let Some(base) = page.url.as_deref().and_then(|url| Url::parse(url).ok()) {
        address::resolve_links(&mut page.links, &base, limits)?;
    }
    Ok(page)
}

impl From<ListedMeta> for Meta<'static> {
    fn from(meta: ListedMeta) -> Self {
        let value = meta.value.map(|value| match value {
            Value::String(text) => text,
            other => other.to_string(),
        });
        Self { key: meta.key.map(Cow::Owned), value: value.map(Cow::Owned) }
    }
}

impl From<ListedLink> for Link<'static> {
    fn from(link: ListedLink) -> Self {
        // `explore` lists these for HTML; `region` is there whenever any of them is.
        let surroundings = link.region.as_deref().and_then(Region::from_name).map(|region| Surroundings {
            text_before: link.text_before.unwrap_or_default(),
            text_after: link.text_after.unwrap_or_default(),
            time_at: link.time_at.as_deref().and_then(parse_time),
            region,
        });
        Self {
            text: Cow::Owned(collapse_to_string(&link.text.unwrap_or_default())),
            url: Cow::Owned(link.url.trim().to_owned()),
            surroundings: surroundings.map(Box::new),
        }
    }
}

fn capture_time(value: Option<Value>) -> Result<Option<Micros>, Fault> {
    match value {
        None => Ok(None),
        Some(Value::String(text)) if text.trim().is_empty() => Ok(None),
        Some(value) => value.as_str().and_then(parse_time).map(Some).ok_or_else(|| {
            let shown: String = value.to_string().chars().take(60).collect();
            let message =
                format!("\"captured_at\" is {shown}; write a date and time such as \"2026-01-31T09:30:00Z\", or null");
            Fault::new(Code::Malformed, message).at_line(1)
        }),
    }
}

fn malformed(error: serde_json::Error) -> Fault {
    let described = error.to_string();
    let cause: String = described.split(" at line ").next().unwrap_or_default().chars().take(200).collect();
    let fault = if error.is_eof() {
        Fault::new(Code::Truncated, "the JSON ends before its object does; it loads once it is complete")
    } else {
        Fault::new(Code::Malformed, format!("bad JSON at column {}: {cause}; {SHAPES}", error.column()))
    };
    fault.at_line(error.line().max(1))
}

/// A JSON dump that wraps `html`, on one line.
pub(crate) fn html_as_json(html: &str, url: Option<&str>, captured_at: Option<Micros>) -> String {
    let wrapper = Wrapper {
        url: url.map(Cow::Borrowed),
        captured_at: captured_at.map(|moment| format_time(moment).into()),
        html: Some(Cow::Borrowed(html)),
    };
    serde_json::to_string(&wrapper).unwrap_or_default()
}

/// A JSON dump that lists all of `page`, on one line.
pub fn page_as_json(page: &Page<'_>) -> String {
    let owned = |text: &Option<Cow<str>>| text.as_deref().map(str::to_owned);
    let meta =
        page.meta.iter().map(|meta| ListedMeta { key: owned(&meta.key), value: owned(&meta.value).map(Value::String) });
    let links = page.links.iter().map(|link| {
        let surroundings = link.surroundings.as_deref();
        ListedLink {
            text: Some(link.text.to_string()),
            url: link.url.to_string(),
            text_before: surroundings.map(|surroundings| surroundings.text_before.clone()),
            text_after: surroundings.map(|surroundings| surroundings.text_after.clone()),
            time_at: surroundings.and_then(|surroundings| surroundings.time_at).map(format_time),
            region: surroundings.map(|surroundings| surroundings.region.name().to_owned()),
        }
    });
    let listing = Listing {
        url: owned(&page.url),
        title: owned(&page.title),
        description: page.description().map(str::to_owned),
        captured_at: page.captured_at.map(|moment| format_time(moment).into()),
        meta: Some(meta.collect()),
        links: Some(links.collect()),
    };
    serde_json::to_string(&listing).unwrap_or_default()
}
