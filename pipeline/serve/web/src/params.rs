//! An address with its parameters, which hold all of a page's state.

use std::fmt;

use axum::http::Uri;
use chrono::NaiveDate;
use maud::Render;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

use crate::failure::{Failure, Result};

/// Skipping more rows than this takes long, and a filter finds them sooner.
const LAST_PAGE: usize = 100_000;

#[derive(Clone)]
pub(crate) struct Params {
    path: String,
    pub(crate) pairs: Vec<(String, String)>,
}

/// A text as one part of a path.
pub(crate) fn segment(text: &str) -> PercentEncode<'_> {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, ESCAPED)
}

impl Params {
    pub(crate) fn at(path: impl Into<String>) -> Self {
        Self { path: path.into(), pairs: Vec::new() }
    }

    pub(crate) fn of(uri: &Uri) -> Self {
        Self::at(uri.path()).and_form(uri.query().unwrap_or_default().as_bytes())
    }

    pub(crate) fn and_form(mut self, encoded: &[u8]) -> Self {
        self.pairs.extend(form_urlencoded::parse(encoded).into_owned());
        self
    }

    /// A form sends the fields that are left empty too. They count as not given.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.pairs.iter().rfind(|(own, value)| own == name && !value.trim().is_empty()).map(|(_, value)| &**value)
    }

    pub(crate) fn date(&self, name: &str) -> Result<Option<NaiveDate>> {
        let wrong =
            |text| Failure::bad_request(format!("{name} is {text}, which is no date"), "write it as 2026-03-31");
        self.get(name).map(|text| date(text).ok_or_else(|| wrong(text))).transpose()
    }

    /// Which page of a long list, from 1.
    pub(crate) fn page(&self) -> Result<usize> {
        let page =
            self.get("page").map_or(Some(1), |page| page.parse().ok()).filter(|page| (1..=LAST_PAGE).contains(page));
        page.ok_or_else(|| Failure::bad_request("there is no such page of rows", "pages count from 1 to 100,000"))
    }

    /// The same address without a parameter, at its first page.
    pub(crate) fn without(&self, name: &str) -> Self {
        let mut other = self.clone();
        other.pairs.retain(|(own, _)| own != name && own != "page");
        other
    }

    /// The same address with a parameter set, at its first page.
    pub(crate) fn with(&self, name: &str, value: impl ToString) -> Self {
        self.without(name).and(name, value)
    }

    pub(crate) fn and(mut self, name: &str, value: impl ToString) -> Self {
        self.pairs.push((name.to_owned(), value.to_string()));
        self
    }
}

/// A day, with a year of four digits.
pub fn date(text: &str) -> Option<NaiveDate> {
    text.trim().parse().ok().filter(|_| text.trim().find('-') == Some(4))
}

impl fmt::Display for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.pairs).finish();
        write!(f, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}

impl Render for Params {
    fn render_to(&self, buffer: &mut String) {
        self.to_string().render_to(buffer);
    }
}
