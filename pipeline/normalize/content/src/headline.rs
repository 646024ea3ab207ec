//! Finds a page's headline: its title without the site's name.

use std::cmp::Reverse;
use std::ops::Range;

use pagelake_parse::{Page, TagKind, collapse_to_string, host};

use crate::element::{Element, self_and_ancestors};
use crate::outline::Outline;

/// Longer text is no title, in bytes.
const MAX_LEN: usize = 1000;
const HEADINGS_SEARCHED: usize = 40;
/// What joins the parts of a title, if it has a space on each side. A bar needs none.
const SEPARATORS: [&str; 14] = ["-", "–", "—", "--", "·", "•", "»", "«", "›", ">", "::", "/", "//", "~"];

#[derive(Default)]
pub(crate) struct Headline {
    pub(crate) text: Option<String>,
    /// Where the page shows it or, failing that, its first `<h1>`.
    pub(crate) place: Option<Range<usize>>,
}

impl Headline {
    pub(crate) fn of(page: &Page<'_>, outline: &Outline<'_>) -> Self {
        let site = SiteNames::of(page);
        let titles = [page.title.as_deref(), page.meta_value("og:title")].into_iter().flatten();
        let titles: Vec<Title> = titles.filter_map(|text| Title::new(text, &site)).collect();
        let headings = headings(outline, &site);
        let shown = |heading: &Candidate<'_>| Self {
            text: Some(heading.text.clone()),
            place: Some(heading.element.text.clone()),
        };
        let repeated = headings.iter().filter(|heading| titles.iter().any(|title| title.is_repeated_by(heading)));
        if let Some(heading) = repeated.min_by_key(|heading| (heading.level, Reverse(heading.key.len()))) {
            return shown(heading);
        }
        let is_suffix = |heading: &Candidate<'_>| titles.iter().any(|title| title.suffixes.contains(&heading.key));
        let mut top_level = headings.iter().filter(|heading| heading.level == 1 && !is_suffix(heading));
        let first = top_level.clone().next();
        let Some(title) = titles.first() else { return first.map(shown).unwrap_or_default() };
        // The site's name may also come first, and is then the shorter part.
        let is_longer_part = |heading: &&Candidate<'_>| is_suffix(heading) && heading.key.len() > title.key.len();
        if let Some(heading) = headings.iter().filter(|heading| heading.level == 1).find(is_longer_part) {
            return shown(heading);
        }
        // Outside an article, an `<h1>` that has little in common with the title is a slogan or names a section.
        let is_in_article = |heading: &Candidate<'_>| {
            self_and_ancestors(&outline.elements, heading.element.parent)
                .any(|at| outline.elements[at].kind == TagKind::Article)
        };
        let reworded = top_level.find(|heading| title.is_reworded_by(&heading.text));
        if let Some(heading) = reworded.or(first.filter(|heading| is_in_article(heading))) {
            return shown(heading);
        }
        let own = title.phrase_after_name.as_ref().filter(|_| first.is_none()).unwrap_or(&title.own);
        let mut lines = outline.lines.all.iter().filter(|line| line.link_bytes == 0);
        let line = lines.find(|line| outline.lines.text_of(line) == own).map(|line| &line.text);
        Self { text: Some(own.clone()), place: line.or(first.map(|heading| &heading.element.text)).cloned() }
    }
}

/// A heading that may be the headline.
struct Candidate<'o> {
    element: &'o Element<'o>,
    level: u8,
    text: String,
    key: String,
}

/// The first visible `<h1>`s, `<h2>`s and `<h3>`s, except those that name the site.
fn headings<'o>(outline: &'o Outline<'o>, site: &SiteNames) -> Vec<Candidate<'o>> {
    let mut seen = [0; 3];
    let candidates = outline.elements.iter().enumerate().filter_map(|(at, element)| {
        let level = element.kind.heading_level().filter(|&level| level <= 3)?;
        let seen = &mut seen[usize::from(level - 1)];
        *seen += 1;
        let is_searched = *seen <= HEADINGS_SEARCHED && element.text.len() <= MAX_LEN;
        let text = is_searched.then(|| text_without_buttons(outline, at))?;
        Some(Candidate { element, level, key: key_of(&text), text })
    });
    candidates.filter(|heading| !heading.key.is_empty() && !site.has(&heading.key)).collect()
}

/// A heading that is nothing but a button, as in an accordion, keeps its text.
fn text_without_buttons(outline: &Outline<'_>, at: usize) -> String {
    let (heading, page) = (&outline.elements[at], &outline.lines.text);
    let (mut text, mut from) = (String::new(), heading.text.start);
    for button in outline.elements[at..heading.end].iter().filter(|inner| inner.kind == TagKind::Button) {
        text.extend([&page[from..button.text.start.clamp(from, heading.text.end)], " "]);
        from = button.text.end.clamp(from, heading.text.end);
    }
    text.push_str(&page[from..heading.text.end]);
    collapse_to_string(if text.trim().is_empty() { outline.text_of(heading) } else { text.trim() })
}

/// The letters and digits in lower case, by which texts are compared.
pub(crate) fn key_of(text: &str) -> String {
    let mut key = String::with_capacity(text.len());
    for letter in text.chars().filter(|c| c.is_alphanumeric()) {
        if letter.is_ascii() { key.push(letter.to_ascii_lowercase()) } else { key.extend(letter.to_lowercase()) }
    }
    key
}

/// The keys of what a site calls itself, and of its host with and without each ending.
struct SiteNames(Vec<String>);

impl SiteNames {
    fn of(page: &Page<'_>) -> Self {
        let stated = ["og:site_name", "application-name"].into_iter().filter_map(|key| page.meta_value(key));
        // Some pages put their own title there.
        let stated = stated.filter(|name| name.len() <= MAX_LEN && Some(*name) != page.meta_value("og:title"));
        let mut names: Vec<String> = stated.map(key_of).collect();
        if let Some(host) = page.url.as_deref().and_then(host).filter(|host| host.len() <= MAX_LEN) {
            let labels: Vec<String> = host.rsplit('.').take(4).map(key_of).collect();
            for (at, label) in labels.iter().enumerate().skip(1) {
                names.extend([label.clone(), labels[..=at].iter().rev().map(String::as_str).collect()]);
            }
        }
        Self(names)
    }

    fn has(&self, key: &str) -> bool {
        self.0.iter().any(|name| name == key || Some(&**name) == key.strip_prefix("the"))
    }
}

struct Title {
    /// The part that is about the page.
    own: String,
    key: String,
    /// The keys of the parts after it, which name the site or its sections.
    suffixes: Vec<String>,
    /// The second of two parts, if the first reads like a site's name and this does not.
    phrase_after_name: Option<String>,
}

impl Title {
    /// `None` if it only names the site.
    fn new(text: &str, site: &SiteNames) -> Option<Self> {
        let text = &collapse_to_string(Some(text).filter(|text| text.len() <= MAX_LEN)?);
        let (parts, key) = (parts_of(text), |part: &Range<usize>| key_of(&text[part.clone()]));
        let start = parts.iter().position(|part| !site.has(&key(part)))?;
        let parts = &parts[start..];
        let length = match parts.iter().position(|part| site.has(&key(part))) {
            Some(length) => length,
            // The site's name is usually last.
            None if start == 0 && parts.len() > 1 => parts.len() - 1,
            None => parts.len(),
        };
        let own = text[parts[0].start..parts[length - 1].end].to_owned();
        let last = &text[parts[parts.len() - 1].clone()];
        let is_phrase = last.split(' ').filter(|word| word.starts_with(char::is_lowercase)).count() >= 4;
        let is_after_name = parts.len() == 2 && length == 1 && own.split(' ').count() <= 2 && !site.has(&key_of(last));
        let phrase_after_name = (is_phrase && is_after_name).then(|| last.to_owned());
        Some(Self { key: key_of(&own), own, phrase_after_name, suffixes: parts[length..].iter().map(key).collect() })
    }

    /// Whether a heading is this title, or enough of it. More is asked of a lower heading.
    fn is_repeated_by(&self, heading: &Candidate<'_>) -> bool {
        let percent = if heading.level == 1 { 25 } else { 80 };
        heading.key.len() * 100 >= self.key.len() * percent && self.key.contains(&heading.key)
            || heading.level == 1 && heading.key.starts_with(&self.key)
    }

    fn is_reworded_by(&self, heading: &str) -> bool {
        let words = |text: &str| text.split_whitespace().map(key_of).filter(|word| word.len() > 2).collect::<Vec<_>>();
        let (own, other) = (words(&self.own), words(heading));
        let shared = own.iter().filter(|word| other.contains(word)).count();
        shared > 0 && shared * 2 >= own.len().min(other.len())
    }
}

/// The stretches between separators that have a letter or a digit.
fn parts_of(title: &str) -> Vec<Range<usize>> {
    let (mut parts, mut at, mut is_open) = (Vec::<Range<usize>>::new(), 0, false);
    for piece in title.split_inclusive([' ', '|', '｜']) {
        let word = piece.trim_end_matches([' ', '|', '｜']);
        match parts.last_mut() {
            _ if SEPARATORS.contains(&word) => is_open = false,
            _ if word.is_empty() => {}
            Some(last) if is_open => last.end = at + word.len(),
            _ => {
                parts.push(at..at + word.len());
                is_open = true;
            }
        }
        is_open &= !piece.ends_with(['|', '｜']);
        at += piece.len();
    }
    parts.retain(|part| title[part.clone()].contains(char::is_alphanumeric));
    parts
}
