//! Collects the possible secrets of one page, and removes those that the page does not display.

use std::ops::Range;

use foldhash::HashSet;
use pagelake_parse::{FieldKind, Html, Page, VisibleParts, host};
use percent_encoding::percent_decode_str;

use super::names::{SecretKind, has_credential};
use super::patterns::{self, SecretMatch};
use super::prose::prose_in_json;
use super::repeats::{Repeats, SecretCandidate};
use super::spans::{is_within, merged, remove};

/// When a value is removed from the place where it was detected.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlankRule {
    Always,
    /// Unless the page shows the same value.
    UnlessShown,
}

/// A secret in the HTML.
pub(super) struct HtmlSecret {
    pub(super) span: Range<usize>,
    pub(super) value: String,
    pub(super) rule: BlankRule,
    /// Whether sites give its name to public ids too.
    pub(super) may_be_id: bool,
}

/// What may be secret in one page.
#[derive(Default)]
pub(super) struct PageSecrets {
    pub(super) in_html: Vec<HtmlSecret>,
    candidates: Vec<SecretCandidate>,
    /// Computed on first use.
    visible: Option<VisibleParts>,
    /// Whether a secret was detected in the page's URL, a link or a meta tag.
    pub(super) has_secret_in_url: bool,
}

fn decoded(value: &str) -> String {
    percent_decode_str(&value.replace("\\/", "/")).decode_utf8_lossy().into_owned()
}

fn rule_of(found: &SecretMatch) -> BlankRule {
    let is_credential = matches!(found.kind, SecretKind::Password | SecretKind::Header);
    if is_credential { BlankRule::Always } else { BlankRule::UnlessShown }
}

/// Whether a meta tag with this key summarises the page, and so may quote its visible text.
fn is_summary(key: &str) -> bool {
    key.ends_with("description") || key.ends_with("title")
}

/// A match with the three bytes before it (`://`, or the end of its name). That context identifies it when it is
/// quoted.
fn quotation<'t>(text: &'t str, found: &SecretMatch) -> &'t str {
    &text[text.floor_char_boundary(found.whole.start.saturating_sub(3))..found.whole.end]
}

impl PageSecrets {
    pub(super) fn add_candidate(&mut self, value: &str, as_written: &str, is_certain: bool) {
        self.candidates.push(SecretCandidate {
            value: value.to_owned(),
            as_written: as_written.to_owned(),
            is_certain,
        });
    }

    /// Adds the value of a match in `text` as a candidate, and returns it decoded.
    fn add_match(&mut self, text: &str, found: &SecretMatch) -> String {
        let as_written = &text[found.value.clone()];
        let value = decoded(as_written);
        // A long word may be the name of a function or a page.
        let is_generated = has_credential(&value) && value.contains(|c: char| c.is_ascii_digit());
        self.add_candidate(&value, as_written, is_generated && found.kind != SecretKind::Unclear);
        if found.kind == SecretKind::Password {
            self.add_candidate(quotation(text, found), "", false);
        }
        value
    }

    pub(super) fn add_matches_in(&mut self, html: &Html<'_>) {
        let matches = patterns::in_html(html.text());
        if matches.is_empty() {
            return;
        }
        let visible = html.visible_parts();
        // A header's value contains a space and so looks like prose. Test the position just before the value instead.
        let place = |found: &SecretMatch| found.whole.start - 1;
        let mut places: Vec<usize> = matches.iter().map(place).collect();
        places.sort_unstable();
        let prose = prose_in_json(html, &visible, &places);
        let fields = html.fields();
        let tags = fields.iter().filter(|it| it.kind == FieldKind::Meta && is_summary(&html.text()[it.name.clone()]));
        let summaries = merged(tags.map(|tag| tag.value.clone()).collect());
        for found in &matches {
            let is_shown = is_within(&visible.shown, place(found)) || is_within(&prose, place(found));
            // In an attribute or in JSON-LD, a plain `token` is as often the id of a product or a coin.
            if !is_shown && (found.kind != SecretKind::Unclear || is_within(&visible.scripts, place(found))) {
                let value = self.add_match(html.text(), found);
                let (value, rule) = if found.kind == SecretKind::Password && is_within(&summaries, place(found)) {
                    (quotation(html.text(), found).to_owned(), BlankRule::UnlessShown)
                } else {
                    (value, rule_of(found))
                };
                let may_be_id = matches!(found.kind, SecretKind::Session | SecretKind::Unclear);
                self.in_html.push(HtmlSecret { span: found.whole.clone(), value, rule, may_be_id });
            }
        }
        self.visible = Some(visible);
    }

    pub(super) fn add_addresses_of(&mut self, page: &Page<'_>) {
        let deliveries = page.html.iter().map(|html| &html.delivery);
        let of_mirror = deliveries.flat_map(|it| it.mirror_url.iter().chain(&it.mirror_files)).map(|url| &**url);
        let tags = page.meta.iter().filter_map(|tag| tag.value.as_deref());
        for url in page.links.iter().map(|link| &*link.url).chain(tags).chain(page.url.as_deref()).chain(of_mirror) {
            for found in patterns::in_address(url) {
                self.has_secret_in_url = true;
                self.add_match(url, &found);
            }
        }
    }

    pub(super) fn repeats(&mut self, page: &Page<'_>) -> Repeats {
        if self.candidates.is_empty() {
            return Repeats::default();
        }
        self.visible = self.visible.take().or_else(|| page.html.as_ref().map(Html::visible_parts));
        let url = page.url.as_deref().unwrap_or_default();
        let own_host = host(url);
        // Without the HTML, the links and the text around them are all that is known to be shown.
        let links = page.links.iter().filter(|_| page.html.is_none()).flat_map(|link| {
            let around = link.surroundings.iter().flat_map(|around| [&*around.text_before, &around.text_after]);
            around.chain([&*link.text])
        });
        let ids: HashSet<&str> = self.in_html.iter().filter(|it| it.may_be_id).map(|it| &*it.value).collect();
        // A value that is a segment of a path names a page, as a product's id does.
        let urls = page.links.iter().map(|link| &*link.url).chain([url]).filter(|_| !ids.is_empty());
        let paths = urls.filter_map(|url| url.split(['?', '#']).next());
        let own_ids = paths.flat_map(|path| path.split('/')).filter(|segment| ids.contains(segment));
        let texts = [self.visible.as_ref().map(|visible| &*visible.text), page.title.as_deref(), own_host.as_deref()];
        Repeats::new(&self.candidates, texts.into_iter().flatten().chain(links).chain(own_ids))
    }

    /// Returns whether it changed the HTML.
    pub(super) fn blank_html(&self, html: &mut Html<'_>, repeats: &Repeats) -> bool {
        let shown = self.visible.as_ref().map_or(&[][..], |visible| &visible.shown);
        let in_html = self.in_html.iter().filter(|it| it.rule == BlankRule::Always || !repeats.is_shown(&it.value));
        let repeated = repeats.find_all(html.text()).filter(|span| !is_within(shown, span.start));
        let spans = merged(in_html.map(|secret| secret.span.clone()).chain(repeated).collect());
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
        let is_secret = |found: &SecretMatch| match rule_of(found) {
            _ if may_quote && found.kind == SecretKind::Password => !repeats.is_shown(quotation(url, found)),
            BlankRule::Always => true,
            BlankRule::UnlessShown => !repeats.is_shown(&decoded(&url[found.value.clone()])),
        };
        let marked = patterns::in_address(url).into_iter().filter(is_secret).map(|found| found.whole);
        let spans = marked.chain(repeats.find_all(url)).collect();
        is_changed |= remove(url, spans);
    }
    if repeats.is_empty() {
        return is_changed;
    }
    // Link texts and their context can include hidden text, so search them too.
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
