//! A path with its query parameters, which hold all of a page's state.

use std::fmt;

use axum::http::Uri;
use chrono::NaiveDate;
use maud::Render;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

use crate::error::{Result, WebError};

/// The highest page number. A larger `OFFSET` is slow, and a filter finds those rows sooner.
const LAST_PAGE: usize = 100_000;

#[derive(Clone)]
pub(crate) struct Params {
    path: String,
    pub(crate) pairs: Vec<(String, String)>,
}

/// Percent-encodes one segment of a path.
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

    /// A parameter's last value. Blank values are ignored, because a form also sends its empty fields.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.pairs.iter().rfind(|(own, value)| own == name && !value.trim().is_empty()).map(|(_, value)| &**value)
    }

    pub(crate) fn date(&self, name: &str) -> Result<Option<NaiveDate>> {
        let wrong =
            |text| WebError::bad_request(format!("{name} is {text}, which is no date"), "write it as 2026-03-31");
        self.get(name).map(|text| date(text).ok_or_else(|| wrong(text))).transpose()
    }

    /// The page number in a paginated list, counting from 1.
    pub(crate) fn page(&self) -> Result<usize> {
        let page =
            self.get("page").map_or(Some(1), |page| page.parse().ok()).filter(|page| (1..=LAST_PAGE).contains(page));
        page.ok_or_else(|| self.no_such_page("pages count from 1 to 100,000"))
    }

    /// The error for a page number that is beyond the last row.
    pub(crate) fn past_the_end(&self) -> WebError {
        self.no_such_page("the rows end before it")
    }

    fn no_such_page(&self, hint: &str) -> WebError {
        let page = self.get("page").unwrap_or_default();
        WebError::not_found(format!("there is no page {page}"), hint).with_restart(&self.without("page"))
    }

    /// The number of the lake's version that a link names.
    pub(crate) fn version(&self) -> Result<Option<u64>> {
        let wrong = |text| {
            WebError::bad_request(format!("version is {text}, which is no number"), "leave it out for the newest")
                .with_restart(&self.without("version"))
        };
        self.get("version").map(|text| text.trim().parse().map_err(|_| wrong(text))).transpose()
    }

    /// The link to another page of the same list, in the same version.
    pub(crate) fn at_page(&self, page: usize) -> Self {
        let mut other = self.clone();
        other.pairs.retain(|(own, _)| own != "page");
        other.and("page", page)
    }

    /// A copy without a parameter. That is another list, so it starts at the first page of the newest version.
    pub(crate) fn without(&self, name: &str) -> Self {
        let mut other = self.clone();
        other.pairs.retain(|(own, _)| own != name && own != "page" && own != "version");
        other
    }

    /// As [`without`](Self::without), but with the parameter replaced.
    pub(crate) fn with(&self, name: &str, value: impl ToString) -> Self {
        self.without(name).and(name, value)
    }

    pub(crate) fn and(mut self, name: &str, value: impl ToString) -> Self {
        self.pairs.push((name.to_owned(), value.to_string()));
        self
    }
}

/// Parses a date such as `2026-03-31`. The year must have four digits.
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
