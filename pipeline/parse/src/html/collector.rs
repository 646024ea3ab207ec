//! Builds a `Page` from parse events: title, meta tags, links, and the steps that extractors replay.

use std::borrow::Cow;

use super::elements::{BLOCK, ElementFlags, FOREIGN, IN_HEAD, INERT, OPTIONAL_END, UNRENDERED, VOID};
use super::fields::{META_KEYS, add_cut_field, add_fields};
use super::gap::Gap;
use super::notes::Notes;
use super::open_elements::OpenElements;
use super::pull_parser::{ParseEvent, PullParser};
use super::regions::region_of;
use super::source_text::decode_text;
use super::steps::StepEmitter;
use super::tag::{Attribute, Tag};
use super::tokens::TextRun;
use crate::space::collapse_to_string;
use crate::tag_kind::TagKind;
use crate::{Fault, Format, Html, Limits, Link, Meta, Page, Region, Surroundings, parse_time};

/// The most steps that are recorded, which is several megabytes of typical HTML. A larger page is tokenized again for
/// each walk. Doing that for every page would make a crawl of GitHub 20% slower.
const MAX_STEPS: usize = 1 << 17;

/// A page whose links are not resolved yet, with the tags and comments that help to find its URL.
#[derive(Default)]
pub(super) struct Collected<'a> {
    pub(super) page: Page<'a>,
    pub(super) base: Option<Cow<'a, str>>,
    pub(super) canonical: Option<Cow<'a, str>>,
    /// The indexes of the links that are marked as the current tab or page.
    pub(super) selected: Vec<usize>,
    pub(super) notes: Notes<'a>,
}

pub(super) fn collect<'a>(html: &'a str, is_xhtml: bool, limits: &Limits) -> Result<Collected<'a>, Fault> {
    let (mut collector, mut fields, mut recorded) = (Collector::default(), Vec::new(), Vec::new());
    // Enough for most pages, which saves copying the steps as they grow. With few distinct sizes, the allocator can
    // reuse the memory of the page before.
    recorded.reserve((html.len() / 24).next_power_of_two().min(1 << 15));
    collector.collected.page.format = Format::Html;
    let mut steps = StepEmitter::new(html, |step| {
        if recorded.len() < MAX_STEPS {
            recorded.push(step);
        }
    });
    let mut parser = PullParser::new(html, is_xhtml);
    while let Some(event) = parser.next() {
        steps.add(event, &parser);
        add_fields(event, &parser.tokenizer.tag, html, &mut fields);
        let (open, tag) = (&mut parser.open, &parser.tokenizer.tag);
        match event {
            ParseEvent::Text(text) => collector.text(open, text),
            // Split after each `&`, so that none is decoded as a character reference.
            ParseEvent::Cdata(text) => {
                text.split_inclusive('&').for_each(|raw| collector.text(open, TextRun { raw, is_plain: false }))
            }
            ParseEvent::Comment(text) => collector.collected.notes.read_comment(text, collector.phase == Phase::Body),
            ParseEvent::EndTag(flags) => collector.end_tag(open, tag.kind, flags),
            ParseEvent::StartTag(flags, raw_text) => {
                collector.start_tag(open, tag, flags, raw_text);
                let page = &collector.collected.page;
                limits.check_rows(page.links.len().max(page.meta.len()))?;
            }
        }
    }
    steps.finish();
    add_cut_field(&parser, html, &mut fields);
    let whole = collector.collected.page.html.insert(Html::new(html, is_xhtml));
    (whole.fields, whole.steps) = (Some(fields), Some(recorded).filter(|recorded| recorded.len() < MAX_STEPS));
    collector.collected.page.is_complete =
        collector.is_complete(&parser.open, parser.tokenizer.is_cut, html.ends_with('>'));
    Ok(collector.finish())
}

/// Which part of the document the parser has reached.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Phase {
    #[default]
    Start,
    /// After `<head>`.
    Head,
    Body,
    /// After `</body>` or `</html>`.
    End,
}

#[derive(Default)]
struct Collector<'a> {
    collected: Collected<'a>,
    gap: Gap<'a>,
    title: Option<&'a str>,
    /// Whether the last link is still open.
    is_in_link: bool,
    /// That link's text so far.
    link_text: String,
    phase: Phase,
    has_closed_head: bool,
}

impl<'a> Collector<'a> {
    #[inline]
    fn text(&mut self, open: &OpenElements, text: TextRun<'a>) {
        match self.is_in_link {
            true if open.shows_link_text() => self.link_text.push_str(&text.decoded()),
            false if open.region() != Region::Hidden && !open.is_in(UNRENDERED) => self.gap.push(text),
            _ => {}
        }
    }

    /// Ends the current link if the tag closed it, and separates a block from the surrounding text with a space.
    #[inline]
    fn after_tag(&mut self, open: &OpenElements, flags: ElementFlags) {
        if self.is_in_link && !open.is_in_link() {
            self.end_link();
        }
        if flags & BLOCK != 0 {
            match self.is_in_link {
                true if open.shows_link_text() => self.link_text.push(' '),
                true => {}
                false => self.gap.push_space(),
            }
        }
    }

    fn start_tag(&mut self, open: &mut OpenElements, tag: &Tag<'a>, flags: ElementFlags, raw_text: Option<&'a str>) {
        self.after_tag(open, flags);
        let is_of_page = flags & FOREIGN == 0 && !open.is_in(INERT);
        if self.phase < Phase::Body && is_of_page && flags & IN_HEAD == 0 {
            self.phase = Phase::Body;
        }
        let collected = &mut self.collected;
        match tag.kind {
            TagKind::A => self.start_link(open, tag, flags),
            TagKind::Area if flags & FOREIGN == 0 => self.add_area(open, tag),
            TagKind::Time | TagKind::RelativeTime | TagKind::LocalTime | TagKind::TimeAgo if self.is_in_link => {
                if let Some(surroundings) = self.last_surroundings() {
                    surroundings.time_at = surroundings.time_at.or_else(|| parse_time(&tag.text(Attribute::Datetime)?));
                }
            }
            TagKind::Script if let Some(text) = raw_text.filter(|_| collected.page.links.is_empty()) => {
                collected.notes.read_script(text);
            }
            _ if !is_of_page => {}
            TagKind::Title => self.title = self.title.or(raw_text),
            TagKind::Meta => add_meta(tag, &mut collected.page.meta),
            TagKind::Base if collected.base.is_none() => collected.base = tag.text(Attribute::Href),
            TagKind::Link if collected.canonical.is_none() && tag.has_word(Attribute::Rel, "canonical") => {
                collected.canonical = tag.text(Attribute::Href);
            }
            TagKind::Head if self.phase == Phase::Start => self.phase = Phase::Head,
            _ => {}
        }
    }

    fn start_link(&mut self, open: &mut OpenElements, tag: &Tag<'a>, flags: ElementFlags) {
        let in_svg = || tag.text(Attribute::XlinkHref).filter(|_| flags & FOREIGN != 0);
        let Some(url) = tag.text(Attribute::Href).or_else(in_svg) else {
            return;
        };
        let is_set = |attribute| tag.get(attribute).is_some_and(|value| value != "false");
        let has_class = |class: &str| class.split_ascii_whitespace().any(|word| word == "selected");
        if is_set(Attribute::AriaCurrent)
            || is_set(Attribute::AriaSelected)
            || tag.get(Attribute::Class).is_some_and(has_class)
        {
            self.collected.selected.push(self.collected.page.links.len());
        }
        self.add_link(open, tag, url, Cow::Borrowed(""));
        open.start_link(flags);
        self.is_in_link = flags & VOID == 0;
    }

    /// A link of an image map. Its text is its `alt`.
    fn add_area(&mut self, open: &OpenElements, tag: &Tag<'a>) {
        if let Some(url) = tag.text(Attribute::Href) {
            self.add_link(open, tag, url, collapse_to_string(&tag.text(Attribute::Alt).unwrap_or_default()).into());
        }
    }

    fn add_link(&mut self, open: &OpenElements, tag: &Tag<'a>, mut url: Cow<'a, str>, text: Cow<'a, str>) {
        self.end_link();
        // Browsers ignore these anywhere in a URL.
        if memchr::memchr2(b'\t', b'\n', url.as_bytes()).is_some() {
            url.to_mut().retain(|c| !matches!(c, '\t' | '\n'));
        }
        let (text_before, region) = (self.end_gap(), region_of(tag, open.region()));
        let surroundings = Surroundings { text_before, region, rel: tag.rel(), ..Surroundings::default() };
        self.collected.page.links.push(Link { text, url, surroundings: Some(Box::new(surroundings)) });
    }

    /// Sets the previous link's `text_after`, and returns the next link's `text_before`.
    fn end_gap(&mut self) -> String {
        let (text_after, text_before) = self.gap.take();
        if let Some(surroundings) = self.last_surroundings() {
            surroundings.text_after = text_after;
        }
        text_before
    }

    fn last_surroundings(&mut self) -> Option<&mut Surroundings> {
        self.collected.page.links.last_mut()?.surroundings.as_deref_mut()
    }

    fn end_tag(&mut self, open: &OpenElements, kind: TagKind, flags: ElementFlags) {
        self.after_tag(open, flags);
        match kind {
            TagKind::Head => self.has_closed_head = true,
            TagKind::Body | TagKind::Html => self.phase = Phase::End,
            _ => {}
        }
    }

    fn end_link(&mut self) {
        if let (true, Some(link)) = (std::mem::take(&mut self.is_in_link), self.collected.page.links.last_mut()) {
            link.text = Cow::Owned(collapse_to_string(self.link_text.trim_ascii()));
            self.link_text.clear();
        }
    }

    /// `</body></html>` is optional, so its absence alone does not prove that a page is truncated.
    fn is_complete(&self, open: &OpenElements, ends_inside_tag: bool, ends_with_tag: bool) -> Option<bool> {
        let is_cut = ends_inside_tag || self.phase == Phase::Head || open.has_unfinished();
        // A page that wrote the optional `</head>` would have closed its last paragraph too.
        let stops_short = self.has_closed_head && (!ends_with_tag || open.is_in(OPTIONAL_END));
        match self.phase {
            Phase::End => Some(true),
            _ if is_cut => Some(false),
            // SingleFile omits every optional end tag.
            _ if self.collected.notes.is_by_single_file() => Some(self.phase == Phase::Body),
            _ => stops_short.then_some(false),
        }
    }

    fn finish(mut self) -> Collected<'a> {
        self.end_link();
        self.end_gap();
        let page = &mut self.collected.page;
        let title = self.title.map(|title| collapse_to_string(&decode_text(title)));
        page.title = title.filter(|title| !title.is_empty()).map(Cow::Owned);
        self.collected
    }
}

/// Adds a row for each distinct key of a tag, as in `<meta name=description property=og:description>`.
fn add_meta<'a>(tag: &Tag<'a>, meta: &mut Vec<Meta<'a>>) {
    let (first, value) = (meta.len(), tag.text(Attribute::Content));
    for attribute in META_KEYS {
        let key = tag.text(attribute).filter(|key| !key.is_empty());
        if key.is_some() && meta[first..].iter().all(|row| row.key != key) {
            meta.push(Meta { key, value: value.clone() });
        }
    }
    if meta.len() == first && value.is_some() {
        meta.push(Meta { key: None, value });
    }
}
