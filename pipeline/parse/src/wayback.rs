//! Undoes the Wayback Machine's rewriting of addresses.

use std::borrow::Cow;

use crate::{Micros, Page, parse_archive_time};

/// The original in an address such as `https://web.archive.org/web/20260131093000im_/https://example.com/`,
/// with the time that it names. The archive's own origin may be left out if the time is whole.
pub(crate) fn original(url: &str) -> Option<(String, Option<Micros>)> {
    let without_scheme = url.strip_prefix("https:").or_else(|| url.strip_prefix("http:")).unwrap_or(url);
    let path = without_scheme.strip_prefix("//web.archive.org").unwrap_or(url);
    let (stamp, original) = path.strip_prefix("/web/")?.split_once('/')?;
    let digits = stamp.trim_end_matches(|c: char| c.is_ascii_lowercase() || c == '_');
    let fewest_digits = if path.len() < url.len() { 4 } else { 14 };
    if digits.len() < fewest_digits || !digits.bytes().all(|byte| byte.is_ascii_digit()) || original.is_empty() {
        return None;
    }
    // A folder's name has one slash after the scheme, and a typed address may have no scheme.
    let original = match original.split_once(':') {
        Some((scheme @ ("http" | "https"), rest)) => format!("{scheme}://{}", rest.trim_start_matches('/')),
        Some((scheme, _)) if !scheme.contains(['.', '/']) => original.to_owned(),
        _ => format!("http://{}", original.trim_start_matches('/')),
    };
    Some((original, parse_archive_time(digits)))
}

pub(crate) fn restore(url: &mut Cow<'_, str>) {
    if let Some((original, _)) = original(url) {
        *url = Cow::Owned(original);
    }
}

/// Gives the links and the meta tags their original addresses.
pub(crate) fn restore_page(page: &mut Page<'_>) {
    page.links.iter_mut().for_each(|link| restore(&mut link.url));
    page.meta.iter_mut().filter_map(|meta| meta.value.as_mut()).for_each(restore);
}
