//! Reads a JSON dump, in pagelake's own two shapes and in those of Firecrawl and Scrapy.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::exchange::{first_of, has_only_fetch_fields, status_of};
use super::raw::Json;
use super::syntax::malformed;
use crate::space::collapse_to_string;
use crate::{Code, Envelope, Fault, Format, Limits, Link, Markup, Meta, Micros, Page, Region, Surroundings, UrlFrom};
use crate::{Content, Exchange, parse_time, sniff};

const SHAPES: &str = r#"a JSON dump is {"url", "title", "captured_at", "meta": [{"key", "value"}], "links": [{"text", "url"}]} or {"url", "captured_at", "html"}"#;

/// The fields of Firecrawl's `metadata` that describe the fetch, or repeat a meta tag, and are none themselves.
const NOT_META: &str = "title url sourceurl statuscode scrapeid contenttype proxyused cachestate cachedat creditsused \
    indexid concurrencylimited concurrencyqueuedurationms timezone numpages postprocessorsused error favicon language";

/// The fields of every supported shape. Each is validated only if it is used.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct DumpFields<'a> {
    url: Json<'a>,
    captured_at: Json<'a>,
    html: Json<'a>,
    title: Json<'a>,
    meta: Json<'a>,
    links: Json<'a>,
    /// What `explore` keeps of a page's envelope.
    is_xhtml: Json<'a>,
    is_cut: Json<'a>,
    charset: Json<'a>,
    mirror_path: Json<'a>,
    removed_head: Json<'a>,
    /// Firecrawl's: the page as it came. Its `html` lacks the head and the menus.
    #[serde(alias = "rawHtml")]
    raw_html: Json<'a>,
    metadata: Json<'a>,
    /// Firecrawl's reply to one scrape has the page here.
    data: Json<'a>,
    /// Spiders name their fields after the parts of Scrapy's response.
    body: Json<'a>,
    text: Json<'a>,
    content: Json<'a>,
    status: Json<'a>,
    status_code: Json<'a>,
    #[serde(rename = "statusCode")]
    camel_status_code: Json<'a>,
    http_status: Json<'a>,
    method: Json<'a>,
    headers: Json<'a>,
    response_headers: Json<'a>,
    location: Json<'a>,
    content_type: Json<'a>,
}

/// What a JSON object holds.
pub(crate) enum JsonContent {
    Html(String, Box<Envelope>),
    /// Lists of meta tags and links, or an unknown shape, which [`parse`] then rejects.
    Listing(Option<Arc<Exchange>>),
    /// The record of a fetch that gave no page.
    Other(Content, Box<Envelope>),
}

/// A field's text. Scrapy's item loaders put each value in a list.
fn text_of(value: Json<'_>) -> Option<Cow<'_, str>> {
    first_of(value).text()
}

impl<'a> DumpFields<'a> {
    fn read(text: &'a str) -> Result<Self, Fault> {
        let mut fields: Self = serde_json::from_str(text).map_err(malformed)?;
        let is_reply = [fields.url, fields.html, fields.meta, fields.links].into_iter().all(Json::is_null)
            && fields.data.fields(["metadata"])[0].is_object();
        if is_reply {
            fields = serde_json::from_str(fields.data.source()).map_err(|error| wrong_shape(&error.to_string()))?;
        }
        for (name, value) in [("url", fields.url), ("html", fields.html)] {
            if !value.is_null() && !first_of(value).is_string() {
                return Err(wrong_shape(&format!("\"{name}\" is not text")));
            }
        }
        Ok(fields)
    }

    fn url(&self) -> Option<String> {
        let firecrawls = self.is_firecrawl().then(|| self.metadata.fields(["url", "sourceURL", "source_url"]));
        let urls = [self.url].into_iter().chain(firecrawls.into_iter().flatten());
        urls.filter_map(text_of).map(|url| url.trim().to_owned()).find(|url| !url.is_empty())
    }

    fn title(&self) -> Option<String> {
        let title = text_of(self.title).or_else(|| text_of(self.metadata.fields(["title"])[0]))?;
        Some(collapse_to_string(&title)).filter(|title| !title.is_empty())
    }

    fn is_firecrawl(&self) -> bool {
        self.metadata.fields(["sourceURL", "source_url"]).into_iter().any(Json::is_string)
    }

    fn status(&self) -> Option<i64> {
        let firecrawls = self.metadata.fields(["statusCode", "status_code"]);
        firecrawls
            .into_iter()
            .chain([self.status_code, self.camel_status_code, self.http_status, self.status])
            .find_map(status_of)
    }

    /// `None` if the record says nothing of the request or the response.
    fn exchange(&self) -> Option<Exchange> {
        let mut exchange = Exchange::default();
        self.status().into_iter().for_each(|status| exchange.set_status(status));
        // Any other value of `method` is scraped data, such as a recipe's method, or "post" for a parcel.
        let is_http = |method: &Cow<'_, str>| {
            let is_same =
                |known: &str| known == method || (self.status().is_some() && known.eq_ignore_ascii_case(method));
            "GET POST PUT PATCH DELETE HEAD OPTIONS".split(' ').any(is_same)
        };
        text_of(self.method).filter(is_http).inspect(|method| exchange.set_method(method));
        let content_types = self.metadata.fields(["contentType", "content_type"]).into_iter();
        content_types.chain([self.content_type]).find_map(text_of).inspect(|it| exchange.set_content_type(it));
        // So is a `location` without a redirect, such as a job's.
        let is_redirect = exchange.status.is_some_and(|status| (300..400).contains(&status));
        text_of(self.location).filter(|_| is_redirect).inspect(|location| exchange.set_location(location));
        let headers = if self.response_headers.is_null() { self.headers } else { self.response_headers };
        let is_wrapped = |first: &Json<'_>| first.is_object() && first.fields(["name"])[0].is_null();
        let headers = Some(first_of(headers)).filter(is_wrapped).unwrap_or(headers);
        exchange.set_headers_from_json(headers.source());
        let Exchange { method, status, media_type, headers, .. } = &exchange;
        (method.is_some() || status.is_some() || media_type.is_some() || headers.is_some()).then_some(exchange)
    }

    /// Whether the status shows that no page came. After "304 Not Modified", a crawler records the page from its cache.
    fn has_failed(&self) -> bool {
        // Firecrawl gives 0 when no answer came.
        self.status().is_some_and(|it| ((300..1000).contains(&it) && it != 304) || (it == 0 && self.is_firecrawl()))
    }

    /// The meta tags in Firecrawl's `metadata`, in the order of their keys.
    fn firecrawl_meta(&self) -> Result<Vec<Meta<'static>>, Fault> {
        /// Each value of a list repeats its key, so the tags can be far larger than their JSON.
        const MAX_BYTES: usize = 32 << 20;
        let is_meta = |key: &str| {
            let plain = key.replace('_', "").to_ascii_lowercase();
            !NOT_META.split(' ').any(|other| other == plain)
        };
        let metadata = if self.is_firecrawl() { self.metadata } else { Json::default() };
        let (mut meta, mut bytes) = (Vec::new(), 0);
        for (key, values) in metadata.members().filter(|(key, _)| is_meta(key)).collect::<BTreeMap<_, _>>() {
            for value in values.items().chain([values]).filter_map(Json::text) {
                bytes += key.len() + size_of::<Meta<'_>>();
                if bytes > MAX_BYTES {
                    return Err(Fault::new(Code::TooLarge, "its \"metadata\" has too many tags; shorten it").at_line(1));
                }
                meta.push(Meta::new(key.to_string(), value.into_owned()));
            }
        }
        Ok(meta)
    }

    fn captured_at(&self) -> Result<Option<Micros>, Fault> {
        let text = self.captured_at.text();
        if self.captured_at.is_null() || text.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Ok(None);
        }
        text.as_deref().and_then(parse_time).map(Some).ok_or_else(|| {
            let shown: String = self.captured_at.compact().chars().take(60).collect();
            let message =
                format!("\"captured_at\" is {shown}; write a date and time such as \"2026-01-31T09:30:00Z\", or null");
            Fault::new(Code::Malformed, message).at_line(1)
        })
    }
}

pub(crate) fn classify(text: &str) -> Result<JsonContent, Fault> {
    let fields = DumpFields::read(text)?;
    let lists_rows = fields.meta.is_array() || (fields.links.is_array() && !first_of(fields.links).is_string());
    let is_own_shape = !fields.is_firecrawl() && (fields.html.is_string() || lists_rows);
    let raw_html = text_of(fields.raw_html).filter(|html| !is_own_shape && !html.trim().is_empty());
    let exchange = fields.exchange().map(Arc::new);
    let without_page = |content| {
        let (url, captured_at, exchange) = (fields.url(), fields.captured_at()?, exchange.clone());
        Ok(JsonContent::Other(content, Box::new(Envelope { url, captured_at, exchange, ..Envelope::default() })))
    };
    if fields.has_failed() {
        return without_page(Content::NoPage);
    }
    if exchange.as_ref().is_some_and(|exchange| !exchange.is_get()) {
        return without_page(Content::FormReply);
    }
    let lacks_head = !is_own_shape && raw_html.is_none();
    let mut bodies = [fields.body, fields.text, fields.content].into_iter().filter_map(text_of);
    let html = raw_html.or_else(|| text_of(fields.html));
    let html = html.or_else(|| bodies.find(|body| !is_own_shape && sniff::starts_as_html(body.as_bytes())));
    // A record that may have a page in a field that we do not know is left to `parse`, which rejects it.
    if let Some(exchange) = exchange.as_ref().filter(|it| it.status.is_some() && !lists_rows && !fields.is_firecrawl())
    {
        let is_other_type = exchange.media_type.as_ref().is_some_and(|media_type| !media_type.contains("html"));
        let is_empty = || has_only_fetch_fields(serde_json::from_str(text).unwrap_or_default());
        let is_blank = html.as_ref().is_none_or(|html| html.trim().is_empty());
        if (is_other_type && !html.as_ref().is_some_and(|it| sniff::starts_as_html(it.as_bytes())))
            || (is_blank && is_empty())
        {
            return without_page(Content::NoPage);
        }
    }
    let Some(html) = html else { return Ok(JsonContent::Listing(exchange)) };
    let mut envelope = Envelope {
        exchange,
        url: fields.url(),
        captured_at: fields.captured_at()?,
        markup: Some(if fields.is_xhtml.is_true() { Markup::Xhtml } else { Markup::Html }),
        is_cut: fields.is_cut.is_true(),
        charset: fields.charset.text().map(Cow::into_owned),
        mirror_path: fields.mirror_path.text().map(Cow::into_owned),
        ..Envelope::default()
    };
    if lacks_head {
        (envelope.title, envelope.meta) = (fields.title(), fields.firecrawl_meta()?);
    } else {
        let [title, meta] = fields.removed_head.fields(["title", "meta"]);
        (envelope.title, envelope.meta) =
            (title.text().map(Cow::into_owned), meta.items().filter_map(meta_of).collect());
    }
    Ok(JsonContent::Html(html.into_owned(), Box::new(envelope)))
}

/// Whether a JSON dump has no field that [`page_as_json`](super::page_as_json) would not write.
pub(crate) fn has_only_listed_fields(text: &str) -> bool {
    const LISTED: [&str; 7] = ["url", "title", "description", "captured_at", "is_cut", "meta", "links"];
    serde_json::from_str::<Json<'_>>(text).is_ok_and(|dump| dump.members().all(|(name, _)| LISTED.contains(&&*name)))
}

pub(crate) fn parse(text: &str, limits: &Limits) -> Result<Page<'static>, Fault> {
    let fields = DumpFields::read(text)?;
    let mut page = Page::new(Format::Json);
    page.set_address(fields.url().map(|url| (url, UrlFrom::Envelope)));
    page.title = fields.title().map(Cow::Owned);
    let has_title = first_of(fields.title).is_string() || fields.is_firecrawl();
    if fields.meta.is_null() && fields.links.is_null() && (page.url.is_none() || !has_title) {
        let message = format!("this JSON has no \"html\", \"meta\" or \"links\"; {SHAPES}");
        return Err(Fault::new(Code::UnknownFormat, message).at_line(1));
    }
    page.captured_at = fields.captured_at()?;
    page.is_complete = Some(!fields.is_cut.is_true());
    page.meta = if fields.meta.is_null() {
        fields.firecrawl_meta()?
    } else {
        list_of(fields.meta, meta_of, limits).ok_or_else(|| wrong_shape("\"meta\" is not a list of tags"))?
    };
    page.links =
        list_of(fields.links, link_of, limits).ok_or_else(|| wrong_shape("\"links\" is not a list of links"))?;
    limits.check_rows(page.meta.len().max(page.links.len()))?;
    page.resolve_links(limits)?;
    Ok(page)
}

fn wrong_shape(cause: &str) -> Fault {
    Fault::new(Code::Malformed, format!("{cause}; {SHAPES}")).at_line(1)
}

/// The items of a list, up to one more than a page may have.
fn list_of<T>(list: Json<'_>, item: fn(Json<'_>) -> Option<T>, limits: &Limits) -> Option<Vec<T>> {
    (list.is_null() || list.is_array()).then(|| list.items().take(limits.links_per_page + 1).map(item).collect())?
}

fn meta_of(tag: Json<'_>) -> Option<Meta<'static>> {
    let text = |value: Json<'_>| {
        (!value.is_null()).then(|| Cow::Owned(value.text().map_or_else(|| value.compact(), Cow::into_owned)))
    };
    let [key, value] = tag.fields(["key", "value"]);
    // `key` must be there even when null, so that tags under other field names are not silently lost.
    let has_key = !key.is_null() || tag.members().any(|(name, _)| name == "key");
    has_key.then(|| Meta { key: text(key), value: text(value) })
}

/// A link is an object, or its address alone.
fn link_of(link: Json<'_>) -> Option<Link<'static>> {
    let [text, url, href, region, before, after, time_at, rel] =
        link.fields(["text", "url", "href", "region", "text_before", "text_after", "time_at", "rel"]).map(Json::text);
    // `explore` lists these for HTML; `region` is there whenever any of them is.
    let surroundings = region.as_deref().and_then(Region::from_name).map(|region| Surroundings {
        text_before: before.unwrap_or_default().into_owned(),
        text_after: after.unwrap_or_default().into_owned(),
        time_at: time_at.as_deref().and_then(parse_time),
        region,
        rel: rel.map(Cow::into_owned),
    });
    Some(Link {
        text: Cow::Owned(collapse_to_string(&text.unwrap_or_default())),
        url: Cow::Owned(link.text().or(url).or(href)?.trim().to_owned()),
        surroundings: surroundings.map(Box::new),
    })
}
