//! The one shape that every format is read into.

use std::borrow::Cow;
use std::ops::Range;

use crate::{Field, Micros, address};

/// A parsed dump: URL, title, meta tags and links, in page order.
#[derive(Clone, Debug, PartialEq)]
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
    /// The page itself, if it is HTML. A stored page has it only if the lake has kept it.
    pub html: Option<Html<'a>>,
}

/// The whole of an HTML page.
#[derive(Clone, Debug, PartialEq)]
pub struct Html<'a> {
    pub(crate) text: Cow<'a, str>,
    /// Whether it is XHTML, in which `/>` closes any element.
    pub is_xhtml: bool,
    /// How it reached pagelake, which decides where its addresses lead.
    pub delivery: Delivery<'a>,
    /// Its fields, if the parser has noted them on its way.
    pub(crate) fields: Option<Vec<Field>>,
    /// What a walk finds, if the parser has noted that on its way.
    pub(crate) steps: Option<Vec<Step<'a>>>,
}

/// What resolving a page's addresses needs to know besides its HTML and its own address.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delivery<'a> {
    /// The name of the encoding that the page came in. Browsers encode the query of a link in it.
    pub charset: Option<&'a str>,
    /// What has rewritten its addresses.
    pub rewriter: Rewriter,
    /// In a mirror, the address that its file stands for.
    pub mirror_url: Option<Cow<'a, str>>,
    /// What the mirror's tool has recorded of the files that the page refers to. Each entry is the address that a
    /// file was fetched from, a space, and the path that the page writes for it.
    pub mirror_files: Vec<Cow<'a, str>>,
}

/// A tool that rewrites the addresses in the pages that it saves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rewriter {
    /// None of the others.
    #[default]
    None,
    /// wget, or another tool that writes a folder for each host.
    Mirror,
    /// HTTrack, which also adds a hash of the query to a file's name.
    Httrack,
    /// The Wayback Machine.
    Wayback,
}

impl Rewriter {
    /// The value of `page_html.rewritten_by`.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Mirror => "mirror",
            Self::Httrack => "httrack",
            Self::Wayback => "wayback",
        }
    }

    /// The tool with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::None, Self::Mirror, Self::Httrack, Self::Wayback].into_iter().find(|tool| tool.name() == name)
    }
}

/// What a [`Visitor`](crate::Visitor) is told. Ranges are offsets into the HTML.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step<'a> {
    /// An attribute of the element that opens next, by its place in `Tag::values`.
    Attribute(usize, Range<usize>),
    Open {
        name: Cow<'a, str>,
        /// As `Tag::present`.
        attributes: u32,
    },
    RawText(Range<usize>),
    /// With its character references not yet decoded.
    Text(Range<usize>),
    Cdata(Range<usize>),
    EndLine,
    Close,
}

impl Page<'_> {
    pub(crate) fn new(format: Format) -> Self {
        Self {
            format,
            url: None,
            url_from: None,
            title: None,
            captured_at: None,
            is_complete: None,
            meta: Vec::new(),
            links: Vec::new(),
            html: None,
        }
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

    /// How the page describes itself.
    pub fn description(&self) -> Option<&str> {
        ["description", "og:description", "twitter:description"].into_iter().find_map(|key| self.meta_value(key))
    }
}

/// The evidence for a page's address, from the best to the last resort.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UrlFrom {
    /// The container, or a field of a JSON dump.
    Envelope,
    /// A note that the saving tool put into the page.
    Note,
    /// The page's "skip to content" link, or a rule of its [`Site`](crate::Site).
    Site,
    /// The canonical link.
    Canonical,
    /// The `og:url` meta tag.
    Og,
    /// The file's path in a mirror.
    Path,
}

impl UrlFrom {
    /// The value of `pages.url_from`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Envelope => "envelope",
            Self::Note => "note",
            Self::Site => "site",
            Self::Canonical => "canonical",
            Self::Og => "og",
            Self::Path => "path",
        }
    }

    /// The evidence with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        let all = [Self::Envelope, Self::Note, Self::Site, Self::Canonical, Self::Og, Self::Path];
        all.into_iter().find(|from| from.name() == name)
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
    /// What only HTML shows. Boxed, so that the links of text dumps stay small.
    pub surroundings: Option<Box<Surroundings>>,
}

/// What HTML shows around a link.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surroundings {
    /// The end of the visible text since the link before.
    pub text_before: String,
    /// The start of the visible text up to the next link.
    pub text_after: String,
    /// The moment of a time element in the link.
    pub time_at: Option<Micros>,
    /// The part of the page that holds the link.
    pub region: Region,
    /// Its `rel` attribute, in lower case.
    pub rel: Option<String>,
}

/// A part of an HTML page, told from its elements, roles and class names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Region {
    /// None of the others.
    #[default]
    Main,
    /// Navigation.
    Nav,
    /// A footer.
    Footer,
    /// A sidebar.
    Sidebar,
    /// Text that a user wrote.
    Comment,
    /// Not shown until asked for: dialogs, menus, tooltips and templates.
    Hidden,
}

impl Region {
    const ALL: [Self; 6] = [Self::Main, Self::Nav, Self::Footer, Self::Sidebar, Self::Comment, Self::Hidden];

    /// The value of `links.region`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Main => "main",
            Self::Nav => "nav",
            Self::Footer => "footer",
            Self::Sidebar => "sidebar",
            Self::Comment => "comment",
            Self::Hidden => "hidden",
        }
    }

    /// The region with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|region| region.name() == name)
    }
}

/// How a dump is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text, with rows between `|` signs.
    Table,
    /// Text, with labelled header lines and glued cells.
    Plain,
    /// HTML, whatever envelope it came in.
    Html,
    /// A JSON object that lists meta tags and links.
    Json,
}

impl Format {
    /// The value of `pages.format`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Plain => "plain",
            Self::Html => "html",
            Self::Json => "json",
        }
    }

    /// The format with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Table, Self::Plain, Self::Html, Self::Json].into_iter().find(|f| f.name() == name)
    }
}
