//! Reads what a crawler's JSON record says of the request and the response.

use super::raw::Json;
use crate::Exchange;
use crate::exchange::LONGEST_TOKEN;

/// The fields that describe a fetch, as opposed to what the page shows. They are compared in lower case and without `_`.
const FETCH_FIELDS: &str = "url capturedat status statuscode httpstatus method headers responseheaders location contenttype referer referrer depth";

/// The first value of a list, as Scrapy's item loaders write each value, or else the value itself.
pub(super) fn first_of(value: Json<'_>) -> Json<'_> {
    value.items().next().unwrap_or(value)
}

/// A status code, written as `404`, `404.0`, `"404"` or `"404 Not Found"`. Any other `status` is scraped data, such as
/// "in stock" or "500 left".
pub(super) fn status_of(value: Json<'_>) -> Option<i64> {
    let text = first_of(value).source().trim_matches('"');
    let with_phrase = text.split_once(' ').filter(|(_, phrase)| phrase.starts_with(|c: char| c.is_ascii_uppercase()));
    with_phrase.map_or(text.strip_suffix(".0").unwrap_or(text), |(code, _)| code).parse().ok()
}

/// Whether a record has nothing in it but the facts of a fetch.
pub(super) fn has_only_fetch_fields(record: Json<'_>) -> bool {
    record.members().all(|(name, value)| {
        let name = name.replace('_', "").to_ascii_lowercase();
        let value = first_of(value);
        FETCH_FIELDS.split(' ').any(|known| known == name)
            || matches!(value.source(), "null" | "[]")
            || value.text().is_some_and(|text| text.trim().is_empty())
    })
}

impl Exchange {
    /// As [`set_headers`](Self::set_headers), from JSON: an object whose values are texts or lists of them, or a list
    /// of pairs or of `{"name", "value"}` as in HAR. Any other JSON sets nothing.
    pub fn set_headers_from_json(&mut self, json: &str) {
        let headers: Json<'_> = serde_json::from_str(json).unwrap_or_default();
        if !(headers.is_object() || headers.is_array()) {
            return;
        }
        let listed = headers.items().filter_map(|header| {
            let mut pair = header.items();
            let [name, value] =
                if header.is_array() { [pair.next()?, pair.next()?] } else { header.fields(["name", "value"]) };
            Some((name.text()?, value))
        });
        // Each value repeats the name, so an overlong one is dropped first.
        let named = headers.members().chain(listed).filter(|(name, _)| name.len() <= LONGEST_TOKEN);
        self.set_headers(named.flat_map(|(name, values)| {
            let is_number = |value: Json<'_>| value.source().starts_with(|c: char| c.is_ascii_digit());
            let texts = values.items().chain([values]);
            let texts = texts.filter_map(move |it| it.text().or_else(|| is_number(it).then(|| it.source().into())));
            // Chromium joins the values of a repeated header with line breaks.
            texts.map(move |text| (name.clone(), text.replace('\n', ", ")))
        }));
    }
}
