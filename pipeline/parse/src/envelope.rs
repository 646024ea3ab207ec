//! Metadata that comes with a dump, such as HTTP headers.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{Exchange, Meta, Micros};

/// The address that each file of a mirror was fetched from, by its `HOST/path`.
pub type MirrorAddresses = HashMap<String, String>;

/// What a container, a server or a file's path says about a dump. Only `url` and `captured_at` are
/// part of the page's id.
#[derive(Clone, Debug, Default)]
pub struct Envelope {
    /// The address that was fetched.
    pub url: Option<String>,
    /// When it was fetched.
    pub captured_at: Option<Micros>,
    /// The request and the response, if the input records them.
    pub exchange: Option<Arc<Exchange>>,
    /// What its `Content-Type` says it is.
    pub markup: Option<Markup>,
    /// The charset of its `Content-Type`.
    pub charset: Option<String>,
    /// Whether the container knows that the end is missing.
    pub is_cut: bool,
    /// The file's `HOST/path` in a mirror of a site.
    pub mirror_path: Option<String>,
    /// The URLs of that mirror's files, if its tool logged them.
    pub mirror_addresses: Option<Arc<MirrorAddresses>>,
    /// The title that a crawler took out of the HTML.
    pub title: Option<String>,
    /// The meta tags that a crawler took out of the HTML.
    pub meta: Vec<Meta<'static>>,
}

impl Envelope {
    /// Only what it says of the fetch: the address, the time and the exchange.
    pub fn of_fetch(&self) -> Self {
        Self {
            url: self.url.clone(),
            captured_at: self.captured_at,
            exchange: self.exchange.clone(),
            ..Self::default()
        }
    }
}

/// The two syntaxes of a web page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Markup {
    /// `text/html`.
    Html,
    /// `application/xhtml+xml`, in which `<script/>` is a whole element.
    Xhtml,
}
