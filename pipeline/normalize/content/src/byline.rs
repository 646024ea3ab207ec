//! Reads the author and the date that a page shows beside its headline.

use std::ops::Range;

use pagelake_parse::{Attribute, TagKind};

use crate::dates::{Reading, date_of_value, dates_in};
use crate::element::{Element, self_and_ancestors};
use crate::lines::Line;
use crate::month_names::MonthNames;
use crate::outline::{Outline, TimeElement};
use crate::person_names::{BOUNDARY, is_user_name, names_at_start};

const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 24;
/// A longer line is prose, in bytes. One such line may be a summary above the byline.
const MAX_LINE_LEN: usize = 160;
/// A line with more words than this is a sentence. With a full stop, half as many make one.
const MAX_WORDS: usize = 15;
/// How many bytes before a date may label it.
const MAX_LABEL_LEN: usize = 30;
/// These bound the work for one line.
const ELEMENTS_SEARCHED: usize = 200;
const MAX_ATTRIBUTE_LEN: usize = 500;

/// Parts of the classes and ids of what is about other pages or other people.
const FOREIGN_CLASSES: [&str; 10] = [
    "comment",
    "kommentar",
    "related",
    "sidebar",
    "recommend",
    "popular",
    "teaser",
    "review",
    "caption",
    "testimonial",
];
const AUTHOR_CLASSES: [&str; 5] = ["author", "autor", "byline", "username", "user-name"];
const NOT_AUTHOR_CLASSES: [&str; 8] =
    ["authoris", "authorit", "authoriz", "avatar", "initials", "job", "role", "title"];
/// Each with its languages, since `door` and `AV` mean other things elsewhere. `by` is in templates of any language.
const BY_WORDS: [(&str, &[&str]); 6] = [
    ("von", &["de"]),
    ("par", &["fr"]),
    ("por", &["es", "pt", "gl"]),
    ("door", &["nl"]),
    ("av", &["sv", "no", "nb", "nn"]),
    ("af", &["da"]),
];
/// After `By`, these tell how or when, and not who.
#[rustfmt::skip]
const MANNER_WORDS: [&str; 24] = [
    "air", "appointment", "bus", "car", "category", "christmas", "country", "default", "demand", "easter", "invitation",
    "mail", "name", "only", "phone", "price", "region", "request", "the", "topic", "train", "transport", "type", "year",
];
const AUTHOR_WORDS: [&str; 8] = ["author", "authors", "autor", "autorin", "auteur", "autore", "автор", "作者"];
/// What may come before one of [`BY_WORDS`]. `Photo by` and `Reviewed by` name someone else.
#[rustfmt::skip]
const WRITING_WORDS: [&str; 20] = [
    "article", "authored", "created", "post", "posted", "published", "recipe", "started", "story", "submitted", "text",
    "words", "written", "geschrieben", "verfasst", "veröffentlicht", "écrit", "publié", "escrito", "publicado",
];
/// The beginnings of words that label a date as other than that of publication.
#[rustfmt::skip]
const OTHER_DATE_WORDS: [&str; 34] = [
    "updat", "modif", "edited", "revis", "reviewed", "checked", "verified", "last", "joined", "join", "regist", "since",
    "until", "deadline", "expire", "ends", "starts", "effective", "deliver", "aktualis", "geändert", "bearbeitet",
    "zuletzt", "stand", "seit", "jour", "actualiz", "atualiz", "aggiorn", "bijgewerkt", "aktualiz", "обновл", "更新", "수정",
];
/// The beginnings of words that label a date as that of publication.
#[rustfmt::skip]
const PUBLICATION_WORDS: [&str; 16] = [
    "publi", "pubbli", "gepubli", "opubli", "post", "added", "asked", "issued", "released", "erstellt", "erschienen",
    "опубл", "公開", "投稿", "发布", "입력",
];
/// Words that may stand before a date without saying what it is of.
#[rustfmt::skip]
const NEUTRAL_WORDS: [&str; 32] = [
    "date", "dated", "datum", "fecha", "data", "дата", "日期", "时间", "on", "am", "pm", "vom", "le", "el", "il", "em", "op", "den",
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "mon", "tue", "wed", "thu", "fri", "sat", "sun",
];

/// The short lines around a headline that are about the same work.
pub(crate) struct Byline<'o> {
    outline: &'o Outline<'o>,
    headline: Range<usize>,
    months: MonthNames,
    by_words: Vec<&'static str>,
    /// Indexes of lines: those after the headline, and then those before it, each nearest first.
    lines: Vec<usize>,
}

impl<'o> Byline<'o> {
    /// `headline` is a range of the page's text. If it is empty, so is the byline. `languages` are the stated and the
    /// detected one.
    pub(crate) fn around(
        outline: &'o Outline<'o>,
        headline: Range<usize>,
        months: MonthNames,
        languages: [Option<&str>; 2],
    ) -> Self {
        let all = &outline.lines.all;
        let first = all.partition_point(|line| line.text.end <= headline.start);
        let end = all.partition_point(|line| line.text.start < headline.end).max(first);
        let is_prose = |at: &usize| all[*at].text.len() > MAX_LINE_LEN || all[*at].is_code;
        let mut paragraphs = 0;
        let after = (end..all.len()).take(LINES_AFTER).take_while(|at| {
            paragraphs += usize::from(is_prose(at));
            paragraphs < 2 && (paragraphs == 0 || all[*at].heading == 0)
        });
        let before = (0..first).rev().take(LINES_BEFORE).take_while(|at| !is_prose(at));
        let lines =
            if headline.is_empty() { Vec::new() } else { after.chain(before).filter(|at| !is_prose(at)).collect() };
        let in_language = BY_WORDS.iter().filter(|(_, own)| languages.iter().flatten().any(|lang| own.contains(lang)));
        let by_words = in_language.map(|(word, _)| *word).chain(["by"]).collect();
        Self { outline, headline, months, by_words, lines }
    }

    /// What `read` finds in the first line that is about the page itself.
    fn first<T>(&self, read: impl Fn(usize) -> Option<T>) -> Option<T> {
        let is_own = |at: usize| !is_foreign(self.outline, &self.outline.lines.all[at], &self.headline);
        self.lines.iter().find_map(|&at| read(at).filter(|_| is_own(at)))
    }

    /// Whether a time anywhere in the page is neither that of a comment or another page, nor labelled as an update.
    pub(crate) fn may_date_page(&self, time: &TimeElement<'_>) -> bool {
        let lines = &self.outline.lines;
        let at = lines.all.partition_point(|line| line.text.end < time.at);
        lines.all.get(at).is_none_or(|line| {
            let before =
                &lines.text[self.label_start(at)..lines.text.floor_char_boundary(time.at.max(line.text.start))];
            let label = before.rsplit(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
            let label = &label[label.floor_char_boundary(label.len().saturating_sub(MAX_LABEL_LEN))..];
            !is_foreign(self.outline, line, &self.headline)
                && (time.is_published || !labels_other_date(label) && self.may_be_publication(at, time.at))
        })
    }

    /// The first date that is not labelled as another one, such as that of an update.
    pub(crate) fn date(&self) -> Option<Reading> {
        self.first(|at| {
            let line = &self.outline.lines.all[at];
            let text = self.outline.lines.text_of(line);
            if is_sentence(text) {
                return None;
            }
            let in_markup =
                self.elements_in(line).filter(|element| element.kind == TagKind::Time).filter_map(|element| {
                    let shown =
                        element.text.start.max(line.text.start)..element.text.end.clamp(line.text.start, line.text.end);
                    Some((shown, date_of_value(&element.attributes.get("datetime")?, &self.months)?))
                });
            let offset = line.text.start;
            let in_text = dates_in(text, &self.months)
                .map(|date| (offset + date.text.start..offset + date.text.end, date.reading));
            let mut dates: Vec<_> = in_text.chain(in_markup).collect();
            dates.sort_by_key(|(shown, _)| shown.end);
            let mut label_start = self.label_start(at);
            let mut label = "";
            dates.into_iter().find_map(|(shown, reading)| {
                // A `<time>` and the text in it share their label.
                if shown.start >= label_start {
                    label = &self.outline.lines.text[label_start..shown.end.max(shown.start)];
                }
                label_start = shown.end;
                let is_other = labels_other_date(label) || self.is_marked_as_update(line, &shown);
                (!is_other && self.may_be_publication(at, shown.start)).then_some(reading)
            })
        })
    }

    /// Whether the date at `start` has no label, has one of publication or is beside an author, unlike `Born: ...`.
    fn may_be_publication(&self, at: usize, start: usize) -> bool {
        let (lines, line) = (&self.outline.lines, &self.outline.lines.all[at]);
        let start = lines.text.floor_char_boundary(start.clamp(line.text.start, line.text.end));
        let before = lines.text[self.label_start(at)..start].trim_end();
        let (end, has_colon) = (self.label_start(at) + before.len(), before.ends_with([':', '：']));
        let phrase = before.trim_end_matches([':', '：']).rsplit(|c: char| !c.is_alphabetic() && c != ' ').next();
        let label = phrase.unwrap_or_default();
        // A category or a name in a line or an element of its own is no label.
        let is_apart = || {
            end <= line.text.start
                || self.elements_in(line).any(|it| (end..=start).contains(&it.text.end) && it.text.start < end)
        };
        words_of(label).all(|(word, _)| NEUTRAL_WORDS.contains(&&*word))
            || has_word_of(label, &PUBLICATION_WORDS)
            || words_of(label).any(|(word, _)| WRITING_WORDS.contains(&&*word))
            || !has_colon && is_apart()
            || line.text.len() <= MAX_LINE_LEN && self.names_in(at).is_some()
    }

    /// A label of a few words may have the line above to itself.
    fn label_start(&self, at: usize) -> usize {
        let lines = &self.outline.lines;
        let above = lines.all[..at].last().filter(|above| {
            let text = lines.text_of(above);
            above.heading != 1 && text.len() <= MAX_LABEL_LEN && !text.contains(|c: char| c.is_ascii_digit())
        });
        above.unwrap_or(&lines.all[at]).text.start
    }

    fn is_marked_as_update(&self, line: &Line, date: &Range<usize>) -> bool {
        let around =
            self.elements_in(line).filter(|element| element.text.start < date.end && date.end <= element.text.end);
        around.last().is_some_and(|element| {
            let property = element.attributes.get("itemprop").unwrap_or_default();
            let says = |parts: &[&str]| has_any(element.class, parts) || has_any(&property, parts);
            says(&["update", "modified"]) && !says(&["publish"])
        })
    }

    /// The names after a word such as `By`, or else in an element that is marked as the author's.
    pub(crate) fn authors(&self) -> Vec<String> {
        self.first(|at| self.names_in(at)).unwrap_or_default()
    }

    fn names_in(&self, at: usize) -> Option<Vec<String>> {
        self.names_after_label(at).filter(|names| self.are_credited(at, names)).or_else(|| self.marked_names(at))
    }

    /// `By Car` and `created by into_iter` credit nobody. A heading or a single word needs a further sign of a byline.
    fn are_credited(&self, at: usize, names: &[String]) -> bool {
        let line = &self.outline.lines.all[at];
        let text = self.outline.lines.text_of(line);
        if self.elements_in(line).any(|element| element.kind == TagKind::Code) {
            return false;
        }
        let has_sign = self.elements_in(line).any(is_author_markup)
            || dates_in(text, &self.months).next().is_some()
            || words_of(text).any(|(word, _)| WRITING_WORDS.contains(&&*word) || AUTHOR_WORDS.contains(&&*word));
        let is_name = |name: &String| {
            (name.contains(' ') || line.link_bytes > 0)
                && !words_of(name).any(|(word, _)| MANNER_WORDS.contains(&&*word))
        };
        has_sign || line.heading == 0 && names.first().is_some_and(is_name)
    }

    fn names_after_label(&self, at: usize) -> Option<Vec<String>> {
        let text = self.marked_text(at);
        let mut rest = after_author_label(&text, &self.by_words)?.to_owned();
        if !rest.contains(char::is_alphabetic) && self.lines.contains(&(at + 1)) {
            rest = self.marked_text(at + 1);
        }
        let names = names_at_start(&rest);
        let (first, after) = rest.trim_start_matches(|c| BOUNDARY.contains(c)).split_once(' ').unwrap_or_default();
        let is_element = after.starts_with(BOUNDARY.trim_start_matches(' '));
        match &names[..] {
            [] => (is_element && is_user_name(first)).then(|| vec![first.to_owned()]),
            _ => Some(names),
        }
    }

    fn marked_names(&self, at: usize) -> Option<Vec<String>> {
        let lines = &self.outline.lines;
        let line = &lines.all[at];
        let above = lines.all[..at].last().map_or("", |above| lines.text_of(above));
        let marked = self.elements_in(line).filter(|element| is_author_markup(element)).last()?;
        let start = marked.text.start.max(line.text.start);
        let (before, text) =
            (&lines.text[line.text.start..start], &lines.text[start..marked.text.end.clamp(start, line.text.end)]);
        // `By` would have been read already, so this is `Edited by` or the like.
        let label = if before.is_empty() { above } else { before };
        if words_of(label).last().is_some_and(|(word, _)| self.by_words.contains(&&*word)) {
            return None;
        }
        // A box about the author also has a job title or a status, but those are no links.
        if line.link_bytes == 0 && !has_any(marked.class, &["name"]) && !marked.attributes.has(Attribute::Itemprop) {
            return None;
        }
        let text = text.trim();
        if !text.contains(' ') {
            // One word that is no link is more often a label, or the initials in an avatar.
            return (line.link_bytes > 0 && text.len() > 2 && is_user_name(text)).then(|| vec![text.to_owned()]);
        }
        let names = names_at_start(text);
        let is_most_of_it = names.iter().map(String::len).sum::<usize>() * 2 > text.len();
        (is_most_of_it && dates_in(text, &self.months).next().is_none()).then_some(names)
    }

    /// A line's text with a [`BOUNDARY`] after each link, where elements run together, and in place of each date.
    fn marked_text(&self, at: usize) -> String {
        let line = &self.outline.lines.all[at];
        let (text, offset) = (self.outline.lines.text_of(line), line.text.start);
        let mut cuts: Vec<Range<usize>> = dates_in(text, &self.months).map(|date| date.text).collect();
        for element in self.elements_in(line) {
            let [start, end] =
                [element.text.start, element.text.end].map(|at| at.clamp(offset, line.text.end) - offset);
            let is_glued = |at: usize| {
                text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric)
            };
            cuts.extend(is_glued(start).then_some(start..start));
            cuts.extend((is_glued(end) || element.kind == TagKind::A || is_author_markup(element)).then_some(end..end));
        }
        cuts.sort_by_key(|cut| cut.start);
        let (mut marked, mut from) = (String::new(), 0);
        for cut in cuts {
            marked.extend([&text[from..cut.start.max(from)], if cut.is_empty() { BOUNDARY } else { " | " }]);
            from = from.max(cut.end);
        }
        marked + &text[from..]
    }

    /// The elements that start in a line or at its start, outermost first.
    fn elements_in(&self, line: &Line) -> impl Iterator<Item = &'o Element<'o>> + use<'o> {
        let (elements, text) = (&self.outline.elements, line.text.clone());
        let first = elements.partition_point(|element| element.text.start < text.start);
        let inside =
            elements[first..].iter().take(ELEMENTS_SEARCHED).take_while(move |element| element.text.start <= text.end);
        inside.filter(|element| {
            element.text.len() <= 3 * MAX_LINE_LEN && (!element.text.is_empty() || element.kind == TagKind::Time)
        })
    }
}

/// Whether a line is in a menu, a comment or the card of another page. What also holds the headline is none of those.
fn is_foreign(outline: &Outline<'_>, line: &Line, headline: &Range<usize>) -> bool {
    let elements = &outline.elements;
    let holds_headline =
        |at: &usize| elements[*at].text.start <= headline.start && headline.end <= elements[*at].text.end + 1;
    let mut wrappers = self_and_ancestors(elements, line.element).take_while(|at| *at > 0 && !holds_headline(at));
    wrappers.any(|at| {
        let element = &elements[at];
        let is_page_header = element.kind == TagKind::Header && element.text.end <= headline.start;
        matches!(
            element.kind,
            TagKind::Nav
                | TagKind::Figcaption
                | TagKind::Blockquote
                | TagKind::Select
                | TagKind::Button
                | TagKind::Label
        ) || is_page_header
            || [element.class, element.id].iter().any(|name| has_any(name, &FOREIGN_CLASSES))
            || is_card(outline, at, headline)
    })
}

/// Whether an element's first heading is the linked title of another page.
fn is_card(outline: &Outline<'_>, at: usize, headline: &Range<usize>) -> bool {
    let (lines, text) = (&outline.lines, &outline.elements[at].text);
    let first = lines.all.partition_point(|line| line.text.start < text.start);
    let mut inside = lines.all[first..].iter().take(LINES_BEFORE * 2).take_while(|line| line.text.end <= text.end);
    inside.find(|line| line.heading > 0).is_some_and(|heading| {
        let title = lines.text_of(heading);
        heading.link_bytes * 2 > title.len()
            && title.split(' ').nth(3).is_some()
            && title != lines.text[headline.clone()].trim()
    })
}

fn is_author_markup(element: &Element<'_>) -> bool {
    let attributes = element.attributes;
    let says = |attribute, name, parts: &[&str]| {
        attributes.has(attribute) && attributes.get(name).is_some_and(|value| has_any(&value, parts))
    };
    says(Attribute::Rel, "rel", &["author"])
        || says(Attribute::Itemprop, "itemprop", &["author", "creator"])
        || says(Attribute::Href, "href", &["/author/", "/authors/", "/autor/"])
        || has_any(element.class, &AUTHOR_CLASSES) && !has_any(element.class, &NOT_AUTHOR_CLASSES)
}

/// The text after `By`, `Written by`, `Author:` or the like.
fn after_author_label<'t>(text: &'t str, by_words: &[&str]) -> Option<&'t str> {
    let mut previous: Option<(String, usize)> = None;
    for (word, range) in words_of(text) {
        let (starts_phrase, is_after_writing) = previous.map_or((true, false), |(word, end)| {
            (text[end..range.start].contains(|c| !BOUNDARY.contains(c)), WRITING_WORDS.contains(&&*word))
        });
        // A thread's `last post by` names someone who replied.
        if matches!(&*word, "last" | "latest") && text[range.end..].starts_with(" post") {
            return None;
        }
        let rest = &text[range.end..];
        let is_label = by_words.contains(&&*word) && (starts_phrase || is_after_writing)
            || AUTHOR_WORDS.contains(&&*word) && starts_phrase && (rest.is_empty() || rest.starts_with([':', '：']));
        if is_label {
            return Some(rest.trim_start_matches([' ', ':', '：']));
        }
        previous = Some((word, range.end));
    }
    None
}

fn is_sentence(text: &str) -> bool {
    let words = text.split(' ').count();
    let is_about_writing = || words_of(text).any(|(word, _)| WRITING_WORDS.contains(&&*word));
    words > MAX_WORDS || words > MAX_WORDS / 2 && text.ends_with(['.', '!', '?']) && !is_about_writing()
}

fn labels_other_date(label: &str) -> bool {
    has_word_of(label, &OTHER_DATE_WORDS)
}

/// Whether a word has one of these beginnings. Chinese, Japanese and Korean join words, so theirs count anywhere.
fn has_word_of(text: &str, beginnings: &[&str]) -> bool {
    let begins = |word: &str, start: &str| word.starts_with(start) || start >= "\u{3000}" && word.contains(start);
    words_of(text).any(|(word, _)| beginnings.iter().any(|start| begins(&word, start)))
}

/// Each run of letters in lower case, with its place.
fn words_of(text: &str) -> impl Iterator<Item = (String, Range<usize>)> {
    let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.map(|word| (word.to_lowercase(), pagelake_parse::span_in(text, word)))
}

/// Ignores the case of ASCII letters, and all but the start of a very long text.
fn has_any(text: &str, parts: &[&str]) -> bool {
    let text = text[..text.floor_char_boundary(MAX_ATTRIBUTE_LEN)].to_ascii_lowercase();
    parts.iter().any(|part| text.contains(part))
}
