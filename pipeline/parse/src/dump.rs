//! A dump between its bytes and its page: decoded, identified, not yet parsed.

use std::borrow::Cow;
use std::ops::Range;

use crate::{Code, Envelope, Fault, Format, Limits, Page, PageId, Site};
use crate::{charset, html, json, plain, site, sniff, table};

/// The canonical text of one dump: UTF-8, no byte order mark, LF line ends, trimmed.
///
/// The page depends on nothing but what the id covers, so equal ids mean equal rows.
#[derive(Debug)]
pub struct Dump<'a> {
    untrimmed: Cow<'a, str>,
    trimmed: Range<usize>,
    format: Format,
    envelope: Envelope,
}

impl<'a> Dump<'a> {
    /// Finds the encoding and the format of `bytes`.
    pub fn decode(bytes: &'a [u8], envelope: Envelope) -> Result<Self, Fault> {
        sniff::reject_known_binary(bytes)?;
        let text = charset::decode(bytes, envelope.charset.as_deref(), envelope.is_html)?;
        let dump = Self::from_text(text, envelope)?;
        if dump.format != Format::Json {
            return Ok(dump);
        }
        match json::unwrap_html(dump.text()).map_err(|fault| dump.locate(fault))? {
            Some((html, envelope)) => Self::from_text(Cow::Owned(html), envelope),
            None => Ok(dump),
        }
    }

    fn from_text(mut untrimmed: Cow<'a, str>, envelope: Envelope) -> Result<Self, Fault> {
        let has_cr_or_nul = memchr::memchr2(b'\r', 0, untrimmed.as_bytes()).is_some();
        if has_cr_or_nul {
            untrimmed = Cow::Owned(untrimmed.replace("\r\n", "\n").replace('\r', "\n"));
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
        } else if envelope.is_html || sniff::is_html(text.as_bytes()) {
            Format::Html
        } else if has_cr_or_nul && text.contains('\0') {
            return Err(Fault::binary("binary data"));
        } else {
            sniff::text_format(text)?
        };
        Ok(Self { trimmed: start..start + text.len(), untrimmed, format, envelope })
    }

    fn text(&self) -> &str {
        &self.untrimmed[self.trimmed.clone()]
    }

    /// The id of the page that this dump holds.
    pub fn id(&self) -> PageId {
        PageId::of(self.text(), self.envelope.url.as_deref(), self.envelope.captured_at)
    }

    /// The text of a file that gives the same page under the same id, and an extension for it.
    pub fn self_contained(&self) -> (Cow<'_, str>, &'static str) {
        let Envelope { url, captured_at, .. } = &self.envelope;
        match self.format {
            Format::Html => (json::html_as_json(self.text(), url.as_deref(), *captured_at).into(), "json"),
            Format::Json => (self.text().into(), "json"),
            Format::Table | Format::Plain => (self.text().into(), "txt"),
        }
    }

    /// Reads the page, with the rules of the first of `sites` that owns it.
    ///
    /// Time and memory grow linearly with the text.
    pub fn parse(&self, limits: &Limits, sites: &[&dyn Site]) -> Result<Page<'_>, Fault> {
        let (text, url) = (self.text(), self.envelope.url.as_deref());
        let parsed = match self.format {
            Format::Table => table::parse(text, limits, sites),
            Format::Plain => plain::parse(text, limits, sites),
            Format::Html => html::parse(text, url, limits, sites),
            Format::Json => json::parse(text, limits),
        };
        let mut page = parsed.map_err(|fault| self.locate(fault))?;
        page.url = url.map(Cow::Borrowed).or(page.url);
        page.captured_at = self.envelope.captured_at.or(page.captured_at);
        if let Some(site) = site::owner(sites, &page) {
            if site.holds_several_pages(&page) {
                return Err(Fault::several_pages());
            }
            page.captured_at = page.captured_at.or_else(|| site.captured_at(&page));
        }
        Ok(page)
    }

    /// Counts a fault's line from the start of the input, not of the trimmed text.
    fn locate(&self, fault: Fault) -> Fault {
        fault.below(self.untrimmed[..self.trimmed.start].matches('\n').count())
    }
}
