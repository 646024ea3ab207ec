//! URLs: their hosts, and making relative ones absolute.

use std::borrow::Cow;

use url::Url;

use crate::{Fault, Limits, Link};

/// Schemes without `//` that links use.
pub(crate) const OPAQUE_SCHEMES: [&str; 6] = ["mailto:", "tel:", "sms:", "javascript:", "data:", "magnet:"];

/// The host of an absolute URL, in lower case.
///
/// This runs for every link, and a full URL parser would cost more than all the rest of a dump.
///
/// ```
/// assert_eq!(pagelake_parse::host("https://me@Example.com:8080/a").as_deref(), Some("example.com"));
/// assert_eq!(pagelake_parse::host("/a?next=https://example.com"), None);
/// ```
#[inline]
pub fn host(url: &str) -> Option<Cow<'_, str>> {
    let rest = after_scheme(url)?;
    let is_usual = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-');
    let end = rest.bytes().position(|byte| !is_usual(byte)).unwrap_or(rest.len());
    match rest.as_bytes().get(end) {
        None | Some(b'/' | b'?' | b'#') => (end > 0).then(|| Cow::Borrowed(&rest[..end])),
        Some(_) => host_of_any_authority(rest).map(Cow::Owned),
    }
}

fn host_of_any_authority(rest: &str) -> Option<String> {
    let authority = rest.split(['/', '\\', '?', '#']).next()?;
    let host_and_port = authority.rsplit('@').next()?;
    let host = match host_and_port.find(']') {
        Some(end) if host_and_port.starts_with('[') => &host_and_port[..=end],
        _ => host_and_port.split(':').next()?,
    };
    (!host.is_empty() && !host.contains(char::is_whitespace)).then(|| host.to_lowercase())
}

/// What follows `scheme://`.
#[inline]
fn after_scheme(url: &str) -> Option<&str> {
    if let Some(rest) = url.strip_prefix("https://") {
        return Some(rest);
    }
    url[scheme_len(url)?..].strip_prefix("://")
}

fn scheme_len(url: &str) -> Option<usize> {
    let end = url.bytes().position(|byte| !(byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)))?;
    (url.as_bytes()[0].is_ascii_alphabetic() && url.as_bytes()[end] == b':').then_some(end)
}

/// Whether a cell of a text dump is an absolute URL, and not text such as `pull_request:12`.
pub(crate) fn is_absolute(cell: &str) -> bool {
    after_scheme(cell).is_some() || OPAQUE_SCHEMES.iter().any(|scheme| cell.starts_with(scheme))
}

/// Whether `url` is a web address.
pub(crate) fn is_web(url: &str) -> bool {
    let scheme = scheme_len(url).map_or("", |len| &url[..len]);
    (scheme.eq_ignore_ascii_case("https") || scheme.eq_ignore_ascii_case("http")) && host(url).is_some()
}

/// `url` without its fragment.
pub fn without_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(page, _)| page)
}

/// Resolves the relative links against `base`. Absolute ones stay as written.
pub(crate) fn resolve_links(links: &mut [Link<'_>], base: &Url, limits: &Limits) -> Result<(), Fault> {
    // Each link repeats the base, so a long base could multiply a small page into gigabytes.
    let mut cost = 0;
    for link in links.iter_mut().filter(|link| scheme_len(&link.url).is_none()) {
        cost += base.as_str().len();
        if cost > limits.page_bytes {
            return Err(limits.page_too_large());
        }
        if let Ok(url) = base.join(&link.url) {
            link.url = Cow::Owned(url.into());
        }
    }
    Ok(())
}
