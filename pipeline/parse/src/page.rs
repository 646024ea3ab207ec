//! `Page`, the common result of parsing every format.

use std::any::Any;
use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use crate::named_enum::named_enum;
use crate::step::Step;
use crate::{Field, Micros, address};

/// A parsed dump: URL, title, meta tags and links, in page order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page<'a> {
    /// The format that the page was read from.
    pub format: Format,
    /// The page's address.
    pub url: Option<Cow<'a, str>>,
    /// Where the address comes from.
    pub url_from: Option<UrlFrom>,
    /// The page's title.
    pub title: Option<Cow<'a, str>>,
    /// When the page was fetched, if the input says so.
    pub captured_at: Option<Micros>,
    /// Whether the dump reaches the page's end; `None` where nothing marks the end.
    pub is_complete: Option<bool>,
    /// The meta tags.
    pub meta: Vec<Meta<'a>>,
    /// The links.
    pub links: Vec<Link<'a>>,
    /// The markup, if the page is HTML. A stored page has it only if the lake kept it.
    pub html: Option<Html<'a>>,
}

/// A page's HTML. An extractor can [`walk`](Self::walk) it, ask for its [`tree`](Self::tree), or read its
/// [`text`](Self::text).
#[derive(Clone, Debug)]
pub struct Html<'a> {
    pub(crate) text: Cow<'a, str>,
    /// Whether it is XHTML, in which `/>` closes any element.
    pub is_xhtml: bool,
    /// How the page was saved, which affects how its URLs resolve.
    pub delivery: Delivery<'a>,
    /// The fields found during parsing. `None` for a stored page, and after redaction.
    pub(crate) fields: Option<Vec<Field>>,
    /// The steps recorded during parsing. `None` for a stored or very large page, or if redaction may have changed
    /// its tokens.
    pub(crate) steps: Option<Vec<Step>>,
    /// The values that [`cached`](Self::cached) has built, at most one of each type.
    pub(crate) cache: RefCell<Vec<Rc<dyn Any>>>,
}

impl<'a> Html<'a> {
    /// HTML whose URLs no tool has rewritten. Line ends must be LF, as they are in a [`Dump`](crate::Dump).
    pub fn new(text: &'a str, is_xhtml: bool) -> Self {
        let (delivery, cache) = Default::default();
        Self { text: Cow::Borrowed(text), is_xhtml, delivery, fields: None, steps: None, cache }
    }

    /// The markup, in UTF-8.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Builds a value at most once per page, so that several extractors can share it.
    ///
    /// The cache's key is the type `T`, so use a type of your own. The value must depend on the HTML alone.
    pub fn cached<T: Any>(&self, build: impl FnOnce() -> T) -> Rc<T> {
        let found = self.cache.borrow().iter().find_map(|value| Rc::clone(value).downcast().ok());
        found.unwrap_or_else(|| {
            let value = Rc::new(build());
            self.cache.borrow_mut().push(value.clone());
            value
        })
    }
}

/// Ignores the fields that are only derived from the text.
impl PartialEq for Html<'_> {
    fn eq(&self, other: &Self) -> bool {
        (&self.text, self.is_xhtml, &self.delivery) == (&other.text, other.is_xhtml, &other.delivery)
    }
}

/// What is needed to resolve a page's URLs, besides its HTML and its own URL.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delivery<'a> {
    /// The name of the encoding that the page came in. Browsers encode the query of a link in it.
    pub charset: Option<&'a str>,
    /// The tool that rewrote its URLs.
    pub rewriter: Rewriter,
    /// In a mirror, the address that its file stands for.
    pub mirror_url: Option<Cow<'a, str>>,
    /// What the mirror's tool has recorded of the files that the page refers to. Each entry is the address that a
    /// file was fetched from, a space, and the path that the page writes for it.
    pub mirror_files: Vec<Cow<'a, str>>,
}

named_enum! {
    /// A tool that rewrites the URLs in the pages that it saves: `page_html.rewritten_by`.
    #[derive(Default)]
    pub enum Rewriter {
        /// None of the others.
        #[default]
        None = "none",
        /// wget, or another tool that writes a folder for each host.
        Mirror = "mirror",
        /// HTTrack, which also adds a hash of the query to a file's name.
        Httrack = "httrack",
        /// The Wayback Machine.
        Wayback = "wayback",
    }
}

impl Page<'_> {
    pub(crate) fn new(format: Format) -> Self {
        Self { format, ..Self::default() }
    }

    pub(crate) fn set_address(&mut self, address: Option<(String, UrlFrom)>) {
        let normal = |url: String| Cow::Owned(address::normalized(&url, None).unwrap_or(url));
        (self.url, self.url_from) = address.map(|(url, from)| (normal(url), from)).unzip();
    }

    /// The meta tags with this key, whatever its case.
    pub fn meta_tags(&self, key: &str) -> impl Iterator<Item = &Meta<'_>> {
        self.meta.iter().filter(move |tag| tag.key.as_deref().is_some_and(|own| own.eq_ignore_ascii_case(key)))
    }

    /// The value of the first meta tag with this key, unless it is empty.
    pub fn meta_value(&self, key: &str) -> Option<&str> {
        self.meta_tags(key).next()?.value.as_deref().filter(|value| !value.is_empty())
    }

    /// The first of the `description`, `og:description` and `twitter:description` meta tags.
    pub fn description(&self) -> Option<&str> {
        ["description", "og:description", "twitter:description"].into_iter().find_map(|key| self.meta_value(key))
    }
}

named_enum! {
    /// Where a page's URL was found, most reliable first: `pages.url_from`.
    pub enum UrlFrom {
        /// The container, or a field of a JSON dump.
        Envelope = "envelope",
        /// A note that the saving tool put into the page.
        Note = "note",
        /// The page's "skip to content" link, or a rule of its [`Site`](crate::Site).
        Site = "site",
        /// The canonical link.
        Canonical = "canonical",
        /// The `og:url` meta tag.
        Og = "og",
        /// The file's path in a mirror.
        Path = "path",
    }
}

/// One meta tag.
#[derive(Clone, Debug, PartialEq)]
pub struct Meta<'a> {
    /// Its name or property, if that can be told.
    pub key: Option<Cow<'a, str>>,
    /// Its content.
    pub value: Option<Cow<'a, str>>,
}

impl<'a> Meta<'a> {
    pub(crate) fn new(key: impl Into<Cow<'a, str>>, value: impl Into<Cow<'a, str>>) -> Self {
        Self { key: Some(key.into()), value: Some(value.into()) }
    }
}

/// One link.
#[derive(Clone, Debug, PartialEq)]
pub struct Link<'a> {
    /// Its text, trimmed, with runs of white space made one space.
    pub text: Cow<'a, str>,
    /// Its target.
    pub url: Cow<'a, str>,
    /// The link's context, for HTML only. Boxed, so that the links of text dumps stay small.
    pub surroundings: Option<Box<Surroundings>>,
}

/// A link's context in an HTML page.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surroundings {
    /// The end of the visible text since the link before.
    pub text_before: String,
    /// The start of the visible text up to the next link.
    pub text_after: String,
    /// The timestamp of a `<time>` or similar element inside the link.
    pub time_at: Option<Micros>,
    /// The part of the page that holds the link.
    pub region: Region,
    /// Its `rel` attribute, in lower case.
    pub rel: Option<String>,
}

named_enum! {
    /// A part of an HTML page, inferred from elements, roles and class names: `links.region`.
    #[derive(Default)]
    pub enum Region {
        /// None of the others.
        #[default]
        Main = "main",
        /// Navigation.
        Nav = "nav",
        /// A footer.
        Footer = "footer",
        /// A sidebar.
        Sidebar = "sidebar",
        /// Text that a user wrote.
        Comment = "comment",
        /// Not shown until asked for: dialogs, menus, tooltips and templates.
        Hidden = "hidden",
    }
}

named_enum! {
    /// The format of a dump: `pages.format`.
    #[derive(Default)]
    pub enum Format {
        /// Text, with rows between `|` signs.
        Table = "table",
        /// Text, with labelled header lines and glued cells.
        Plain = "plain",
        /// HTML, whatever envelope it came in.
        #[default]
        Html = "html",
        /// A JSON object that lists meta tags and links.
        Json = "json",
    }
}
