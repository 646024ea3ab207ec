//! What an input records of an HTTP request and its response, besides the body.

use std::collections::BTreeMap;

use crate::Micros;

/// The most bytes of header names and values that are kept of one response.
const HEADER_BYTES: usize = 32 << 10;
const MOST_COOKIES: usize = 16;

/// One request and its response. A field is `None` if the input does not show it, or shows it malformed.
#[derive(Clone, Debug, Default)]
pub struct Exchange {
    /// The request's method, in upper case.
    pub method: Option<String>,
    /// The response's status code.
    pub status: Option<u16>,
    /// The `Content-Type`, in lower case and without parameters.
    pub media_type: Option<String>,
    /// The `Location`, as written.
    pub location: Option<String>,
    /// The response's headers but for cookies, by their names in lower case.
    pub headers: Option<BTreeMap<String, String>>,
    /// The name and the value of each cookie that the response sets. They are never stored, and only tell redaction
    /// what to look for.
    pub cookies: Vec<(String, String)>,
    /// Whether some headers were dropped because there were too many bytes of them.
    pub are_headers_cut: bool,
    /// `WARC-Record-ID`.
    pub record_id: Option<String>,
    /// `WARC-Payload-Digest`.
    pub payload_digest: Option<String>,
    /// Set if the record is a WARC revisit.
    pub revisit: Option<Revisit>,
}

/// How a revisit names the earlier record that has its body.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct Revisit {
    /// `WARC-Refers-To`.
    pub record_id: Option<String>,
    /// `WARC-Refers-To-Target-URI`.
    pub url: Option<String>,
    /// `WARC-Refers-To-Date`.
    pub captured_at: Option<Micros>,
}

/// The length of the longest plausible method, or name of a header.
pub(crate) const LONGEST_TOKEN: usize = 256;

/// Whether a method is GET, or is not known. Only then does the response show what is at the address.
pub fn is_get(method: Option<&str>) -> bool {
    method.is_none_or(|method| method == "GET")
}

/// Whether a text is a `token` of RFC 9110, of a plausible length.
fn is_token(text: &str) -> bool {
    (1..=LONGEST_TOKEN).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

impl Exchange {
    /// [`is_get`] of its method.
    pub fn is_get(&self) -> bool {
        is_get(self.method.as_deref())
    }

    /// Sets the method, unless it is malformed.
    pub fn set_method(&mut self, method: &str) {
        self.method = is_token(method).then(|| method.to_ascii_uppercase());
    }

    /// Sets the status, unless it is no code of three digits. Tools write 0 or -1 if no response came.
    pub fn set_status(&mut self, status: i64) {
        self.status = u16::try_from(status).ok().filter(|status| (100..1000).contains(status));
    }

    /// Sets the media type from a `Content-Type`, unless that is malformed.
    pub fn set_content_type(&mut self, content_type: &str) {
        let essence = content_type.trim_start().split([';', ',', ' ']).next().unwrap_or_default();
        let is_valid = essence.split_once('/').is_some_and(|(kind, subtype)| is_token(kind) && is_token(subtype));
        self.media_type = is_valid.then(|| essence.to_ascii_lowercase());
    }

    /// Sets the location, unless it is empty, too long or garbled.
    pub fn set_location(&mut self, location: &str) {
        let is_garbled = |c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER;
        let is_valid = |location: &&str| (1..=HEADER_BYTES).contains(&location.len()) && !location.contains(is_garbled);
        self.location = Some(location.trim()).filter(is_valid).map(str::to_owned);
    }

    /// Sets the headers, and from them the media type and the location.
    ///
    /// The values of a repeated name are joined by commas, as in HTTP. A malformed header is dropped, and so is one that
    /// no longer fits into 32 kB.
    pub fn set_headers(&mut self, fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) {
        let (mut headers, mut room) = (BTreeMap::<String, String>::new(), HEADER_BYTES);
        for (name, value) in fields {
            let (name, value) = (name.as_ref().trim().to_ascii_lowercase(), value.as_ref().trim());
            if name == "set-cookie" && self.cookies.len() < MOST_COOKIES && value.len() <= HEADER_BYTES {
                let cookie = value.split(';').next().and_then(|cookie| cookie.split_once('='));
                self.cookies.extend(cookie.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())));
            }
            if !is_token(&name) || name.contains("cookie") || value.contains(|c: char| c.is_control() && c != '\t') {
                continue;
            }
            match &*name {
                "content-type" => self.set_content_type(value),
                "location" => self.set_location(value),
                _ => {}
            }
            let Some(left) = room.checked_sub(name.len() + value.len()) else {
                self.are_headers_cut = true;
                continue;
            };
            room = left;
            headers.entry(name).and_modify(|joined| joined.extend([", ", value])).or_insert_with(|| value.to_owned());
        }
        self.headers = Some(headers);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(fields: &[(&str, &str)]) -> Exchange {
        let mut exchange = Exchange::default();
        exchange.set_headers(fields.iter().copied());
        exchange
    }

    fn listed(exchange: &Exchange) -> Vec<String> {
        exchange.headers.iter().flatten().map(|(name, value)| format!("{name}: {value}")).collect()
    }

    #[test]
    fn a_malformed_header_loses_only_itself() {
        let exchange = with(&[
            ("Vary", "Accept"),
            ("Bad Name", "1"),
            (":status", "200"),
            ("X-Nul", "a\0b"),
            ("Set-Cookie", "a=b"),
            ("VARY", " Origin "),
            ("Content-Type", "html"),
        ]);
        assert_eq!(listed(&exchange), ["content-type: html", "vary: Accept, Origin"]);
        assert_eq!((exchange.media_type, exchange.are_headers_cut), (None, false));
    }

    #[test]
    fn a_header_past_the_limit_is_dropped_and_the_later_ones_are_kept() {
        let long = "a".repeat(HEADER_BYTES);
        let exchange = with(&[("Link", &long), ("Location", "/b"), ("Content-Type", "Text/HTML; charset=utf-8")]);
        assert_eq!(listed(&exchange), ["content-type: Text/HTML; charset=utf-8", "location: /b"]);
        assert!(exchange.are_headers_cut);
        assert_eq!((exchange.location.unwrap(), exchange.media_type.unwrap()), ("/b".into(), "text/html".into()));
    }
}
