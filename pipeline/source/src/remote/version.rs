//! What tells one content of an object from another.

use pagelake_parse::{Micros, parse_time};
use pagelake_s3::ListedObject;
use reqwest::header::{self, HeaderName};
use reqwest::{Response, StatusCode};

const SECOND: Micros = 1_000_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Version {
    /// As in a header: with its quotes, and with `W/` if it is weak.
    pub(super) etag: Option<Box<str>>,
    /// In whole seconds, since a header has no more.
    pub(super) modified_at: Option<Micros>,
    pub(super) size: Option<u64>,
    /// The `Content-Encoding`, unless that is `identity`.
    pub(super) encoding: Option<Box<str>>,
    pub(super) accepts_ranges: bool,
    /// As in a checkpoint. It is 0 if another content may have the same headers.
    pub(super) fingerprint: i64,
}

impl Version {
    pub(super) fn listed(object: &ListedObject) -> Self {
        let etag = object.e_tag.as_deref().map(|etag| etag.trim_matches('"')).filter(|etag| !etag.is_empty());
        let modified_at = object.last_modified.as_deref().and_then(parse_time).map(|at| at - at.rem_euclid(SECOND));
        let etag = etag.map(|etag| format!("\"{etag}\"").into());
        Self { etag, modified_at, size: Some(object.size), ..Self::default() }.with_fingerprint()
    }

    pub(super) fn of(response: &Response) -> Self {
        let text = |name| text_header(response, name);
        let size = match response.status() {
            StatusCode::PARTIAL_CONTENT => text(header::CONTENT_RANGE).and_then(|range| range.rsplit('/').next()),
            _ => text(header::CONTENT_LENGTH).filter(|_| text(header::TRANSFER_ENCODING).is_none()),
        };
        let version = Self {
            etag: text(header::ETAG).map(Box::from),
            modified_at: text(header::LAST_MODIFIED).and_then(parse_time),
            size: size.and_then(|size| size.parse().ok()),
            encoding: text(header::CONTENT_ENCODING).filter(|it| !it.eq_ignore_ascii_case("identity")).map(Box::from),
            accepts_ranges: text(header::ACCEPT_RANGES) == Some("bytes"),
            fingerprint: 0,
        };
        // A file may change again within the second of its last change.
        let now = text(header::DATE).and_then(parse_time).unwrap_or_else(|| chrono::Utc::now().timestamp_micros());
        let may_change_unseen =
            !version.is_strong() && version.modified_at.is_some_and(|at| (now - at).abs() <= SECOND);
        // A body that ends with its connection may be cut short without a sign.
        let has_end = version.size.is_some() || text(header::TRANSFER_ENCODING).is_some();
        if has_end && !may_change_unseen { version.with_fingerprint() } else { version }
    }

    fn with_fingerprint(self) -> Self {
        let fingerprint = self.token().map_or(0, |token| hash(&format!("{token} {}", self.size.unwrap_or(0))));
        Self { fingerprint, ..self }
    }

    /// The bare ETag, or else the time and the size.
    pub(super) fn token(&self) -> Option<String> {
        let etag = self.etag.as_deref().map(|etag| etag.trim_start_matches("W/").trim_matches('"').to_owned());
        etag.or_else(|| Some(format!("{}-{}", self.modified_at?, self.size.unwrap_or(0))))
    }

    /// Whether its ETag promises the same bytes.
    pub(super) fn is_strong(&self) -> bool {
        self.etag.as_ref().is_some_and(|etag| !etag.starts_with("W/"))
    }
}

pub(super) fn text_header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok().map(str::trim).filter(|text| !text.is_empty())
}

/// Never 0. It is stored in lakes, so it must not vary between builds.
pub(super) fn hash(text: &str) -> i64 {
    i64::from_le_bytes(blake3::hash(text.as_bytes()).as_bytes().as_chunks().0[0]) | 1
}
