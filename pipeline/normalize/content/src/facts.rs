//! Finds a page's author, date and stated language: in its metadata, or else in its byline.

use std::cell::OnceCell;
use std::ops::Range;

use chrono::{DateTime, NaiveDate};
use pagelake_parse::{Page, collapse_to_string, decode_text};
use serde_json::Value;

use crate::byline::Byline;
use crate::dates::{Order, Reading, date_of_value, order_in};
use crate::json_ld::{each, has_type};
use crate::lines::Line;
use crate::month_names::MonthNames;
use crate::outline::{Outline, TimeElement};
use crate::structured_data::StructuredData;

/// A page describes itself in its first few items. More are a list of other things.
const ITEMS_SEARCHED: usize = 64;
const TIMES_SEARCHED: usize = 64;
const MAX_NAME_LEN: usize = 500;

/// How many bytes before and after the main text a `<time>` may be.
const BYTES_BEFORE: usize = 400;
const BYTES_AFTER: usize = 100;

/// A plain `date` tag is left out: it is as often that of the last change, or of the visit.
const DATE_KEYS: [&str; 16] = [
    "article:published_time",
    "og:article:published_time",
    "og:published_time",
    "article:published",
    "citation_publication_date",
    "citation_date",
    "dc.date.issued",
    "dcterms.issued",
    "pubdate",
    "publishdate",
    "publish-date",
    "publish_date",
    "dcterms.created",
    "dc.date.created",
    "dc.date",
    "dcterms.date",
];
const UPDATE_KEYS: [&str; 2] = ["article:modified_time", "og:updated_time"];
const AUTHOR_KEYS: [&str; 5] = ["citation_author", "author", "article:author", "dc.creator", "dcterms.creator"];
const LANGUAGE_KEYS: [&str; 4] = ["content-language", "og:locale", "dc.language", "language"];

pub(crate) struct Facts<'a> {
    page: &'a Page<'a>,
    outline: &'a Outline<'a>,
    data: &'a StructuredData<'a>,
    byline: Byline<'a>,
    /// Where the main text is in the page's text.
    main: Range<usize>,
    pub(crate) lang: Option<String>,
    months: MonthNames,
    order: OnceCell<Option<Order>>,
}

impl<'a> Facts<'a> {
    /// `headline` is where the page shows its headline, and `main` has the lines of its main text.
    pub(crate) fn new(
        page: &'a Page<'a>,
        outline: &'a Outline<'a>,
        data: &'a StructuredData<'a>,
        headline: Option<Range<usize>>,
        main: &[&Line],
        detected_lang: Option<&str>,
    ) -> Self {
        let main = main.first().zip(main.last()).map_or(0..0, |(first, last)| first.text.start..last.text.end);
        let lang = (outline.lang.as_deref().and_then(language))
            .or_else(|| LANGUAGE_KEYS.into_iter().find_map(|key| meta_values(page, key).find_map(language)))
            .or_else(|| stated(data.json_ld_trees(), |item| language(item["inLanguage"].as_str()?), String::eq));
        // Many templates state English whatever they hold, and English names are read in any case.
        let months = MonthNames::of(lang.as_deref().filter(|lang| !lang.starts_with("en")).or(detected_lang));
        let languages = [lang.as_deref().and_then(|lang| lang.split('-').next()), detected_lang];
        let byline = Byline::around(outline, headline.unwrap_or(main.start..main.start), months.clone(), languages);
        Self { page, outline, data, byline, main, lang, months, order: OnceCell::new() }
    }

    fn day(&self, reading: Reading) -> Option<NaiveDate> {
        reading.day(|| *self.order.get_or_init(|| order_in(&self.outline.lines.text)))
    }

    fn date(&self, value: &str) -> Option<NaiveDate> {
        self.day(date_of_value(value, &self.months)?)
    }

    /// The date of publication. `None` if the page's statements of it disagree.
    pub(crate) fn published_on(&self) -> Option<NaiveDate> {
        // A time further off belongs to a comment or to another page.
        let near = self.main.start.saturating_sub(BYTES_BEFORE)..self.main.end + BYTES_AFTER;
        let json_ld = self.data.json_ld_trees();
        let published = |item: &Value| self.date(each(&item["datePublished"]).first()?.as_str()?);
        let in_metadata = [
            stated(json_ld, published, may_be_one_moment),
            DATE_KEYS.into_iter().find_map(|key| meta_values(self.page, key).find_map(|value| self.date(value))),
            self.date_of_times(|time| time.is_published && near.contains(&time.at))
                .or_else(|| self.date_of_times(|time| time.is_published)),
        ];
        let mut in_metadata = in_metadata.into_iter().flatten();
        let first = in_metadata.next().or_else(|| self.in_microdata(published, may_be_one_moment));
        // An event's page shows the event's date, and a date after the capture is that of something announced.
        let is_event = json_ld.iter().take(ITEMS_SEARCHED).any(|item| has_type(item, &["Event"]));
        let is_plausible = |date: &NaiveDate| !is_event && !self.is_after_capture(date);
        let shown = self.byline.date().and_then(|reading| self.day(reading)).filter(is_plausible);
        match (first, shown) {
            (None, _) => shown.or_else(|| self.date_of_times(|time| near.contains(&time.at)).filter(is_plausible)),
            (Some(first), _) if !in_metadata.all(|other| may_be_one_moment(&first, &other)) => None,
            // Metadata is often in UTC, and the byline is in the page's own time zone.
            (Some(first), Some(shown)) if may_be_one_moment(&first, &shown) => Some(shown),
            (Some(_), Some(shown)) if !self.is_stated_as_update(&shown) => None,
            (first, _) => first,
        }
    }

    /// The date that all of some `<time>`s have.
    fn date_of_times(&self, is_meant: impl Fn(&TimeElement<'_>) -> bool) -> Option<NaiveDate> {
        let times = self.outline.times.iter().filter(|time| is_meant(time)).take(TIMES_SEARCHED);
        let mut dates = times.filter(|time| self.byline.may_date_page(time)).filter_map(|time| self.date(time.value));
        dates.next().filter(|first| dates.all(|other| other == *first))
    }

    fn is_stated_as_update(&self, date: &NaiveDate) -> bool {
        let items = [self.data.json_ld_trees(), self.data.microdata_trees()].into_iter().flatten();
        let in_items = items.filter_map(|item| item["dateModified"].as_str());
        let values = in_items.chain(UPDATE_KEYS.into_iter().flat_map(|key| meta_values(self.page, key)));
        values.filter_map(|value| self.date(value)).any(|update| may_be_one_moment(&update, date))
    }

    /// A review in microdata is nearly always a customer's, even if it stands on its own.
    fn in_microdata<T>(&self, read: impl Fn(&Value) -> Option<T>, agree: fn(&T, &T) -> bool) -> Option<T> {
        stated(self.data.microdata_trees(), |item| read(item).filter(|_| !has_type(item, &["Review"])), agree)
    }

    fn is_after_capture(&self, date: &NaiveDate) -> bool {
        let captured = self.page.captured_at.and_then(DateTime::from_timestamp_micros).map(|at| at.date_naive());
        captured.is_some_and(|captured| *date > captured && !may_be_one_moment(date, &captured))
    }

    /// The authors' names, joined by commas.
    pub(crate) fn author(&self) -> Option<String> {
        let json_ld = self.data.json_ld_trees();
        stated(json_ld, |item| author_of(item, json_ld), String::eq)
            .or_else(|| AUTHOR_KEYS.into_iter().find_map(|key| names(meta_values(self.page, key))))
            .or_else(|| names(self.byline.authors().into_iter()))
            .or_else(|| self.in_microdata(|item| author_of(item, &[]), String::eq))
    }
}

fn meta_values<'p>(page: &'p Page<'_>, key: &'static str) -> impl Iterator<Item = &'p str> {
    page.meta_tags(key).filter_map(|tag| tag.value.as_deref())
}

/// A value for the page's own work: from an article, or else from any item that is not part of one (as a comment is).
/// `None` if several do not `agree`, because they then list other pages.
fn stated<T>(items: &[Value], read: impl Fn(&Value) -> Option<T>, agree: fn(&T, &T) -> bool) -> Option<T> {
    let works = || items.iter().take(ITEMS_SEARCHED).flat_map(|item| [item, &item["mainEntity"]]);
    let mut values: Vec<T> = works().filter(|item| has_type(item, &["Article", "Posting"])).filter_map(&read).collect();
    if values.is_empty() {
        // A review that says what it is of stands on its own.
        let is_part = |item: &Value| {
            has_type(item, &["Comment", "Comments", "Answer", "Object", "WebSite"])
                || (has_type(item, &["Review"]) && item["itemReviewed"].is_null())
        };
        values = works().filter(|item| !is_part(item)).filter_map(read).collect();
    }
    let mut values = values.into_iter();
    values.next().filter(|first| values.all(|other| agree(first, &other)))
}

/// An author may be a reference to one of `items`.
fn author_of(item: &Value, items: &[Value]) -> Option<String> {
    let name_of = |author: &'_ Value| {
        let described = || {
            let id = author.get("@id")?;
            items.iter().take(ITEMS_SEARCHED).find(|item| item["@id"] == *id)?["name"].as_str()
        };
        let name = author.as_str().or(author["name"].as_str()).or_else(described)?;
        (name.len() <= MAX_NAME_LEN).then(|| decode_text(name).into_owned())
    };
    names(each(&item["author"]).iter().filter_map(name_of))
}

/// Dates one day apart may be one moment in two time zones.
fn may_be_one_moment(a: &NaiveDate, b: &NaiveDate) -> bool {
    (*a - *b).num_days().abs() <= 1
}

/// Joins the distinct names. URLs are skipped.
fn names(stated: impl Iterator<Item: AsRef<str>>) -> Option<String> {
    const MAX_AUTHORS: usize = 100;
    let mut names = Vec::new();
    for name in stated.take(MAX_AUTHORS).map(|name| collapse_to_string(name.as_ref())) {
        let name = name.strip_prefix("By ").or(name.strip_prefix("by ")).unwrap_or(&name).to_owned();
        let is_address = name.contains("://") || name.starts_with('/') || name.starts_with("www.");
        if name.contains(char::is_alphabetic) && !is_address && !names.contains(&name) {
            names.push(name);
        }
    }
    (!names.is_empty()).then(|| names.join(", "))
}

/// A language tag in its usual spelling, as in `pt-BR` or `zh-Hant`.
fn language(text: &str) -> Option<String> {
    let mut tag = String::new();
    for (at, part) in text.trim().split(['-', '_']).enumerate() {
        let lengths = if at == 0 { 2..=3 } else { 1..=8 };
        if !lengths.contains(&part.len())
            || !part.bytes().all(|byte| byte.is_ascii_alphabetic() || at > 0 && byte.is_ascii_digit())
        {
            return None;
        }
        let capitals = match part.len() {
            2 if at > 0 => 2,
            4 => 1,
            _ => 0,
        };
        tag.extend((at > 0).then_some('-'));
        tag.extend([part[..capitals].to_ascii_uppercase(), part[capitals..].to_ascii_lowercase()]);
    }
    Some(tag)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_has_one_spelling() {
        assert_eq!(["EN_us", "zh-hant", "es-419"].map(|tag| language(tag).unwrap()), ["en-US", "zh-Hant", "es-419"]);
        assert_eq!(["", "English", "de, en", "{{lang}}", "é"].map(language), [const { None }; 5]);
    }
}
