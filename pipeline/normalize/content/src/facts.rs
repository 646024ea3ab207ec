//! Finds the author, date and language in a page's machine-readable metadata, never in its prose.

use std::ops::Range;

use chrono::{DateTime, Datelike, NaiveDate};
use pagelake_parse::{Page, collapse_to_string, decode_text};
use serde_json::Value;

use crate::json_ld::each;
use crate::outline::{Outline, TimeElement};
use crate::structured_data::StructuredData;

/// A page describes itself in its first few items. More are a list of other things.
const ITEMS_SEARCHED: usize = 64;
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
const AUTHOR_KEYS: [&str; 5] = ["citation_author", "author", "article:author", "dc.creator", "dcterms.creator"];
const LANGUAGE_KEYS: [&str; 4] = ["content-language", "og:locale", "dc.language", "language"];

pub(crate) struct Facts<'a> {
    page: &'a Page<'a>,
    outline: &'a Outline<'a>,
    items: &'a [Value],
}

impl<'a> Facts<'a> {
    pub(crate) fn new(page: &'a Page<'a>, outline: &'a Outline<'a>, data: &'a StructuredData<'_>) -> Self {
        let items = data.json_ld_trees();
        Self { page, outline, items: &items[..items.len().min(ITEMS_SEARCHED)] }
    }

    /// A JSON-LD value for the page's own work: from an article, or else from any item that is not part of one (as a
    /// comment is). `None` if several do not `agree`, because they then list other pages.
    fn stated<T>(&self, read: impl Fn(&Value) -> Option<T>, agree: fn(&T, &T) -> bool) -> Option<T> {
        let has_type = |item: &Value, endings: &[&str]| {
            each(&item["@type"])
                .iter()
                .filter_map(Value::as_str)
                .any(|name| endings.iter().any(|end| name.ends_with(end)))
        };
        let works = || self.items.iter().flat_map(|item| [item, &item["mainEntity"]]);
        let mut values: Vec<T> =
            works().filter(|item| has_type(item, &["Article", "Posting"])).filter_map(&read).collect();
        if values.is_empty() {
            // A review that says what it is of stands on its own.
            let is_part = |item: &Value| {
                has_type(item, &["Comment", "Answer", "Object", "WebSite"])
                    || (has_type(item, &["Review"]) && item["itemReviewed"].is_null())
            };
            values = works().filter(|item| !is_part(item)).filter_map(read).collect();
        }
        let mut values = values.into_iter();
        values.next().filter(|first| values.all(|other| agree(first, &other)))
    }

    fn meta_values(&self, key: &'static str) -> impl Iterator<Item = &'a str> {
        self.page.meta_tags(key).filter_map(|tag| tag.value.as_deref())
    }

    /// The date of publication. `main` is where the main text is in the page's text.
    pub(crate) fn published_on(&self, main: Option<Range<usize>>) -> Option<NaiveDate> {
        // A time further off belongs to a comment or to another page.
        let near = main.map_or(0..0, |main| main.start.saturating_sub(BYTES_BEFORE)..main.end + BYTES_AFTER);
        let by_times = |is_meant: &dyn Fn(&TimeElement<'_>) -> bool| {
            let mut dates = self.outline.times.iter().filter(|time| is_meant(time)).filter_map(|time| date(time.value));
            dates.next().filter(|first| dates.all(|other| other == *first))
        };
        let stated = [
            self.stated(|item| date(item["datePublished"].as_str()?), may_be_one_moment),
            DATE_KEYS.into_iter().find_map(|key| self.meta_values(key).find_map(date)),
            by_times(&|time| time.is_published && near.contains(&time.at))
                .or_else(|| by_times(&|time| time.is_published)),
        ];
        let mut stated = stated.into_iter().flatten();
        match stated.next() {
            Some(first) => stated.all(|other| may_be_one_moment(&first, &other)).then_some(first),
            // A time after the capture is that of something announced.
            None => by_times(&|time| near.contains(&time.at)).filter(|date| !self.is_after_capture(date)),
        }
    }

    fn is_after_capture(&self, date: &NaiveDate) -> bool {
        let captured = self.page.captured_at.and_then(DateTime::from_timestamp_micros).map(|at| at.date_naive());
        captured.is_some_and(|captured| *date > captured && !may_be_one_moment(date, &captured))
    }

    /// The authors' names, joined by commas.
    pub(crate) fn author(&self) -> Option<String> {
        let name_of = |author: &'_ Value| {
            let described = || {
                let id = author.get("@id")?;
                self.items.iter().find(|item| item["@id"] == *id)?["name"].as_str()
            };
            let name = author.as_str().or(author["name"].as_str()).or_else(described)?;
            (name.len() <= MAX_NAME_LEN).then(|| decode_text(name).into_owned())
        };
        self.stated(|item| names(each(&item["author"]).iter().filter_map(name_of)), String::eq)
            .or_else(|| AUTHOR_KEYS.into_iter().find_map(|key| names(self.meta_values(key))))
    }

    pub(crate) fn lang(&self) -> Option<String> {
        (self.outline.lang.as_deref().and_then(language))
            .or_else(|| LANGUAGE_KEYS.into_iter().find_map(|key| self.meta_values(key).find_map(language)))
            .or_else(|| self.stated(|item| language(item["inLanguage"].as_str()?), String::eq))
    }
}

/// Dates one day apart may be one moment in two time zones.
fn may_be_one_moment(a: &NaiveDate, b: &NaiveDate) -> bool {
    (*a - *b).num_days().abs() <= 1
}

/// The day as written, in the page's own time zone. Forms such as `03/04/2026` could be either of two days.
fn date(text: &str) -> Option<NaiveDate> {
    const FORMS: [&str; 7] = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%a, %d %b %Y", "%B %d, %Y", "%d %B %Y", "%Y%m%d"];
    let read = |form: &&str| {
        let (date, rest) = NaiveDate::parse_and_remainder(text.trim(), form).ok()?;
        let is_whole = !rest.starts_with(|c: char| c.is_ascii_digit())
            && (!form.ends_with("%m%d") || text.len() - rest.len() == 8);
        // Programs write the year 1, or the first day of 1970, for no date at all.
        let is_set = (1500..2200).contains(&date.year()) && date.to_epoch_days().abs() > 1;
        (is_whole && is_set).then_some(date)
    };
    FORMS.iter().find_map(read)
}

/// Joins the distinct names. URLs are skipped.
fn names(stated: impl Iterator<Item: AsRef<str>>) -> Option<String> {
    const MAX_AUTHORS: usize = 100;
    let mut names = Vec::new();
    for name in stated.take(MAX_AUTHORS).map(|name| collapse_to_string(name.as_ref())) {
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
    fn a_date_is_read_only_if_it_can_be_one_day_alone() {
        for text in [
            "2026-03-04T23:30:00-08:00",
            " 2026/3/4",
            "04.03.2026",
            "Wed, 04 Mar 2026 01:00",
            "March 4, 2026",
            "20260304",
        ] {
            assert_eq!(date(text), NaiveDate::from_ymd_opt(2026, 3, 4), "{text}");
        }
        for text in [
            "03/04/2026",
            "2026",
            "2026-03",
            "202611",
            "1770000000",
            "04.03.26",
            "0001-01-01",
            "1970-01-01",
            "2026-02-30",
        ] {
            assert_eq!(date(text), None, "{text}");
        }
    }

    #[test]
    fn a_language_has_one_spelling() {
        assert_eq!(["EN_us", "zh-hant", "es-419"].map(|tag| language(tag).unwrap()), ["en-US", "zh-Hant", "es-419"]);
        assert_eq!(["", "English", "de, en", "{{lang}}", "é"].map(language), [const { None }; 5]);
    }
}
