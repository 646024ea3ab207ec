//! Gathers what may be secret in one page, and blanks what the page does not show of it.

use std::ops::Range;

use foldhash::HashSet;
use pagelake_parse::{Exposure, FieldKind, Html, Page, host};
use percent_encoding::percent_decode_str;

use super::marks::{self, Mark};
use super::names::{Kind, has_credential};
use super::prose::prose_in_json;
use super::repeats::{Candidate, Repeats};
use super::spans::{is_within, merged, remove};

/// When a value is blanked in the place that marks it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rule {
    Always,
    /// Unless the page shows the same value.
    UnlessShown,
}

/// A secret in the HTML.
pub(super) struct Stated {
    pub(super) span: Range<usize>,
    pub(super) value: String,
    pub(super) rule: Rule,
    /// Whether sites give its name to public ids too.
    pub(super) may_be_id: bool,
}

/// What may be secret in one page.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) stated: Vec<Stated>,
    candidates: Vec<Candidate>,
    /// That of the HTML, once it has been needed.
    exposure: Option<Exposure>,
    /// Whether the page's address, a link or a meta tag has a marked secret in it.
    pub(super) has_marked_address: bool,
}

fn decoded(value: &str) -> String {
    percent_decode_str(&value.replace("\\/", "/")).decode_utf8_lossy().into_owned()
}

fn rule_of(mark: &Mark) -> Rule {
    if matches!(mark.kind, Kind::Password | Kind::Header) { Rule::Always } else { Rule::UnlessShown }
}

/// Whether a meta tag with this key sums the page up, and so may quote what it shows.
fn is_summary(key: &str) -> bool {
    key.ends_with("description") || key.ends_with("title")
}

/// A mark with the `://` or the end of the name before it, by which a quotation is known.
fn quotation<'t>(text: &'t str, mark: &Mark) -> &'t str {
    &text[text.floor_char_boundary(mark.whole.start.saturating_sub(3))..mark.whole.end]
}

impl Findings {
    pub(super) fn add_candidate(&mut self, value: &str, as_written: &str, spreads: bool) {
        self.candidates.push(Candidate { value: value.to_owned(), as_written: as_written.to_owned(), spreads });
    }

    /// Adds the value of a mark in `text`, and returns it.
    fn add_mark(&mut self, text: &str, mark: &Mark) -> String {
        let as_written = &text[mark.value.clone()];
        let value = decoded(as_written);
        // A long word may be the name of a function or a page.
        let is_generated = has_credential(&value) && value.contains(|c: char| c.is_ascii_digit());
        self.add_candidate(&value, as_written, is_generated && mark.kind != Kind::Unclear);
        if mark.kind == Kind::Password {
            self.add_candidate(quotation(text, mark), "", false);
        }
        value
    }

    pub(super) fn add_marks_of(&mut self, html: &Html<'_>) {
        let marks = marks::in_html(html.text());
        if marks.is_empty() {
            return;
        }
        let exposure = html.exposure();
        // A header's value has a space in it, so what counts is the place of its name.
        let place = |mark: &Mark| mark.whole.start - 1;
        let mut places: Vec<usize> = marks.iter().map(place).collect();
        places.sort_unstable();
        let prose = prose_in_json(html, &exposure, &places);
        let fields = html.fields();
        let tags = fields.iter().filter(|it| it.kind == FieldKind::Meta && is_summary(&html.text()[it.name.clone()]));
        let summaries = merged(tags.map(|tag| tag.value.clone()).collect());
        for mark in &marks {
            let is_shown = is_within(&exposure.shown, place(mark)) || is_within(&prose, place(mark));
            // In an attribute or in JSON-LD, a plain `token` is as often the id of a product or a coin.
            if !is_shown && (mark.kind != Kind::Unclear || is_within(&exposure.scripts, place(mark))) {
                let value = self.add_mark(html.text(), mark);
                let (value, rule) = if mark.kind == Kind::Password && is_within(&summaries, place(mark)) {
                    (quotation(html.text(), mark).to_owned(), Rule::UnlessShown)
                } else {
                    (value, rule_of(mark))
                };
                let may_be_id = matches!(mark.kind, Kind::Session | Kind::Unclear);
                self.stated.push(Stated { span: mark.whole.clone(), value, rule, may_be_id });
            }
        }
        self.exposure = Some(exposure);
    }

    pub(super) fn add_addresses_of(&mut self, page: &Page<'_>) {
        let deliveries = page.html.iter().map(|html| &html.delivery);
        let of_mirror = deliveries.flat_map(|it| it.mirror_url.iter().chain(&it.mirror_files)).map(|url| &**url);
        let tags = page.meta.iter().filter_map(|tag| tag.value.as_deref());
        for url in page.links.iter().map(|link| &*link.url).chain(tags).chain(page.url.as_deref()).chain(of_mirror) {
            for mark in marks::in_address(url) {
                self.has_marked_address = true;
                self.add_mark(url, &mark);
            }
        }
    }

    pub(super) fn repeats(&mut self, page: &Page<'_>) -> Repeats {
        if self.candidates.is_empty() {
            return Repeats::default();
        }
        self.exposure = self.exposure.take().or_else(|| page.html.as_ref().map(Html::exposure));
        let url = page.url.as_deref().unwrap_or_default();
        let own_host = host(url);
        // Without the HTML, the links and the text around them are all that is known to be shown.
        let links = page.links.iter().filter(|_| page.html.is_none()).flat_map(|link| {
            let around = link.surroundings.iter().flat_map(|around| [&*around.text_before, &around.text_after]);
            around.chain([&*link.text])
        });
        let ids: HashSet<&str> = self.stated.iter().filter(|it| it.may_be_id).map(|it| &*it.value).collect();
        // A value that is a segment of a path names a page, as a product's id does.
        let urls = page.links.iter().map(|link| &*link.url).chain([url]).filter(|_| !ids.is_empty());
        let paths = urls.filter_map(|url| url.split(['?', '#']).next());
        let own_ids = paths.flat_map(|path| path.split('/')).filter(|segment| ids.contains(segment));
        let texts =
            [self.exposure.as_ref().map(|exposure| &*exposure.text), page.title.as_deref(), own_host.as_deref()];
        Repeats::new(&self.candidates, texts.into_iter().flatten().chain(links).chain(own_ids))
    }

    /// Returns whether it changed the HTML.
    pub(super) fn blank_html(&self, html: &mut Html<'_>, repeats: &Repeats) -> bool {
        let shown = self.exposure.as_ref().map_or(&[][..], |exposure| &exposure.shown);
        let stated = self.stated.iter().filter(|it| it.rule == Rule::Always || !repeats.is_shown(&it.value));
        let repeated = repeats.find_all(html.text()).filter(|span| !is_within(shown, span.start));
        let spans = merged(stated.map(|stated| stated.span.clone()).chain(repeated).collect());
        if !spans.is_empty() {
            html.remove(&spans);
        }
        !spans.is_empty()
    }
}

/// Blanks the secrets in all of a page but its HTML and its title, and returns whether there were any.
pub(super) fn blank_columns(page: &mut Page<'_>, repeats: &Repeats) -> bool {
    let mut is_changed = false;
    let deliveries = page.html.iter_mut().map(|html| &mut html.delivery);
    let of_mirror = deliveries.flat_map(|it| it.mirror_url.iter_mut().chain(&mut it.mirror_files));
    let tags =
        page.meta.iter_mut().filter_map(|tag| Some((tag.value.as_mut()?, tag.key.as_deref().is_some_and(is_summary))));
    let urls = page.links.iter_mut().map(|link| &mut link.url).chain(&mut page.url).chain(of_mirror);
    for (url, may_quote) in urls.map(|url| (url, false)).chain(tags) {
        let is_secret = |mark: &Mark| match rule_of(mark) {
            _ if may_quote && mark.kind == Kind::Password => !repeats.is_shown(quotation(url, mark)),
            Rule::Always => true,
            Rule::UnlessShown => !repeats.is_shown(&decoded(&url[mark.value.clone()])),
        };
        let marked = marks::in_address(url).into_iter().filter(is_secret).map(|mark| mark.whole);
        let spans = marked.chain(repeats.find_all(url)).collect();
        is_changed |= remove(url, spans);
    }
    // These have a link's hidden text too.
    for link in &mut page.links {
        let spans = repeats.find_all(&link.text).collect();
        is_changed |= remove(&mut link.text, spans);
        for text in link.surroundings.iter_mut().flat_map(|around| [&mut around.text_before, &mut around.text_after]) {
            let spans = repeats.find_all(text).collect();
            is_changed |= remove(text, spans);
        }
    }
    is_changed
}
