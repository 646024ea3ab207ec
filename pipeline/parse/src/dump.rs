//! A dump that is decoded and identified, but not parsed yet.

use std::borrow::Cow;
use std::ops::Range;

use crate::json::{self, JsonContent};
use crate::{Code, Content, Envelope, Exchange, Fault, Format, Limits, Page, PageId, Site};
use crate::{charset, html, plain, site, sniff, table};

/// The canonical text of one dump: UTF-8, no byte order mark, LF line ends, trimmed.
///
/// Dumps with equal ids give equal rows, except for values that come from the rest of the [`Envelope`].
#[derive(Debug)]
pub struct Dump<'a> {
    untrimmed: Cow<'a, str>,
    trimmed: Range<usize>,
    format: Format,
    envelope: Envelope,
    content: Content,
}

impl<'a> Dump<'a> {
    /// Finds the encoding and the format of `bytes`.
    pub fn decode(bytes: &'a [u8], mut envelope: Envelope) -> Result<Self, Fault> {
        sniff::reject_known_format(bytes)?;
        let (text, used) = charset::decode(bytes, envelope.charset.as_deref(), envelope.markup.is_some())?;
        envelope.charset = used.map(|encoding| encoding.name().to_owned()).or(envelope.charset);
        let dump = Self::from_text(text, envelope)?;
        if dump.format != Format::Json {
            return Ok(dump);
        }
        match json::classify(dump.text()).map_err(|fault| dump.locate(fault))? {
            JsonContent::Html(html, envelope) => Self::from_text(Cow::Owned(html), *envelope),
            JsonContent::Listing(exchange) => Ok(Self { envelope: Envelope { exchange, ..dump.envelope }, ..dump }),
            JsonContent::Other(content, envelope) => Ok(Self { content, envelope: *envelope, ..dump }),
        }
    }

    fn from_text(mut untrimmed: Cow<'a, str>, envelope: Envelope) -> Result<Self, Fault> {
        let has_cr_or_nul = memchr::memchr2(b'\r', 0, untrimmed.as_bytes()).is_some();
        if has_cr_or_nul {
            untrimmed = Cow::Owned(with_line_feeds(&untrimmed));
        }
        let from_start = untrimmed.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let start = untrimmed.len() - from_start.len();
        let text = from_start.trim_end();
        let format = if text.is_empty() {
            return Err(Fault::new(Code::Empty, "it is empty; it loads once it has content"));
        } else if text.ends_with("\0\0\0\0") {
            return Err(Fault::new(
                Code::Binary,
                "it ends in zeros, as an unfinished download or binary data does; it loads once it is a whole dump",
            ));
        } else if envelope.markup.is_some() {
            Format::Html
        } else {
            match sniff::format(text) {
                Some(Format::Html) => Format::Html,
                _ if has_cr_or_nul && text.contains('\0') => return Err(Fault::binary("binary data")),
                format => format.ok_or_else(Fault::unknown_format)?,
            }
        };
        let is_page = format != Format::Html || envelope.url.is_some() || !html::is_made_by_tool(text);
        let content = if is_page { Content::Page } else { Content::MadeByTool };
        Ok(Self { trimmed: start..start + text.len(), untrimmed, format, envelope, content })
    }

    /// Whether it is a page. Only a page can be [parsed](Self::parse).
    pub fn content(&self) -> Content {
        self.content
    }

    /// What its container says about it or, for JSON, its own fields.
    pub fn envelope(&self) -> &Envelope {
        &self.envelope
    }

    fn text(&self) -> &str {
        &self.untrimmed[self.trimmed.clone()]
    }

    /// The id of the page that this dump holds or, if it holds none, the same hash of its text.
    pub fn id(&self) -> PageId {
        PageId::of(self.text(), self.envelope.url.as_deref(), self.envelope.captured_at)
    }

    /// The text and extension of a standalone file that loads to the same rows as `page`, this dump's page. `redact`
    /// removes secrets, and `exchange` is the envelope's without its own. The file keeps the page's id unless something had
    /// to be removed.
    ///
    /// `None` if the rows depend on HTTrack's list of a whole mirror.
    pub fn self_contained(
        &self,
        page: &Page<'_>,
        exchange: Option<&Exchange>,
        redact: impl FnOnce(&mut Page<'_>),
    ) -> Option<(Cow<'_, str>, &'static str)> {
        let mut redacted = page.clone();
        // The address that was fetched is not the page's own if it is that of a web archive.
        if let Some(url) = self.envelope.url.clone() {
            redacted.url = Some(url.into());
        }
        redact(&mut redacted);
        let has_same_addresses = redacted.url == page.url && redacted.links == page.links;
        Some(match self.format {
            Format::Html if self.envelope.mirror_addresses.is_some() => return None,
            Format::Html => (json::html_as_json(&redacted, &self.envelope, exchange).into(), "json"),
            Format::Table | Format::Plain if has_same_addresses => (self.text().into(), "txt"),
            // A crawler's other fields may hold the headers of its request, cookies and all.
            Format::Json if redacted == *page && json::has_only_listed_fields(self.text()) => {
                (self.text().into(), "json")
            }
            _ => (json::listing_as_json(&redacted, exchange).into(), "json"),
        })
    }

    /// Reads the page, with the rules of the first of `sites` that owns it.
    ///
    /// Time and memory grow linearly with the text.
    pub fn parse(&self, limits: &Limits, sites: &[&dyn Site]) -> Result<Page<'_>, Fault> {
        let text = self.text();
        let parsed = match self.format {
            Format::Table => table::parse(text, limits, sites),
            Format::Plain => plain::parse(text, limits, sites),
            Format::Html => html::parse(text, &self.envelope, limits, sites),
            Format::Json => json::parse(text, limits),
        };
        let mut page = parsed.map_err(|fault| self.locate(fault))?;
        if let Some(site) = site::owner(sites, &page) {
            if site.holds_several_pages(&page) {
                return Err(Fault::several_pages());
            }
            page.is_complete = page.is_complete.or_else(|| site.reaches_end(&page));
            // A saving tool notes when the user saved the page, which may be days after the site served it.
            let is_noted = self.format == Format::Html && self.envelope.captured_at.is_none();
            let given = page.captured_at.filter(|_| !is_noted);
            page.captured_at = given.or_else(|| site.captured_at(&page)).or(page.captured_at);
        }
        Ok(page)
    }

    /// Makes a fault's line number relative to the input, not to the trimmed text.
    fn locate(&self, fault: Fault) -> Fault {
        fault.below(self.untrimmed[..self.trimmed.start].matches('\n').count())
    }
}

/// The text with LF for each CRLF and each CR.
fn with_line_feeds(text: &str) -> String {
    let (mut converted, mut start) = (String::with_capacity(text.len()), 0);
    for at in memchr::memchr_iter(b'\r', text.as_bytes()) {
        converted.push_str(&text[start..at]);
        start = at + 1;
        if !text[start..].starts_with('\n') {
            converted.push('\n');
        }
    }
    converted + &text[start..]
}
