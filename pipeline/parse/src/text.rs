//! What the two text layouts share: telling meta keys from other text, and finding the address.

use std::borrow::Cow;

use crate::{Link, Page, Site, UrlFrom, address, meta_keys, site};

/// The offset of each line feed, and last the text's length.
pub(crate) fn line_ends(text: &str) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()])
}

/// The length of the longest key, common or of one of the sites, that `line` starts with.
fn known_key_len(line: &str, sites: &[&dyn Site]) -> Option<usize> {
    let of_sites = sites.iter().filter_map(|site| site.meta_keys()?.longest_at_start(line)).max();
    meta_keys::COMMON.longest_at_start(line).max(of_sites)
}

pub(crate) fn is_known_key(key: &str, sites: &[&dyn Site]) -> bool {
    known_key_len(key, sites) == Some(key.len())
}

/// Whether a cell reads as a meta key rather than as a link's text.
pub(crate) fn looks_like_key(cell: &str, sites: &[&dyn Site]) -> bool {
    const ADDRESS_KEYS: [&str; 5] = ["url", "image", "thumbnail", "thumbnailUrl", "canonical"];
    let is_one_word = cell.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":_-.".contains(&byte));
    let is_compound = cell.starts_with(|c: char| c.is_ascii_lowercase()) && cell.contains([':', '_', '-']);
    (is_one_word && is_compound) || ADDRESS_KEYS.contains(&cell) || is_known_key(cell, sites)
}

/// Splits a line that has no separator between key and value. `None` if the split would be a guess.
pub(crate) fn split_key_from_value<'a>(line: &'a str, sites: &[&dyn Site]) -> Option<(&'a str, &'a str)> {
    let (key, value) = line.split_at(known_key_len(line, sites)?);
    // `author-emailme@example.com` starts with a known key, but has a longer one that we do not know.
    let key_goes_on = matches!(value.as_bytes(), [b':' | b'_' | b'-', b'a'..=b'z', ..]);
    let holds_any_text =
        [":alt", "title", "description", "-token", "-verification"].iter().any(|end| key.ends_with(end));
    // The rest of a value that spans lines may start with a word that is also a key.
    let is_prose = !key.contains([':', '_', '-']) && value.starts_with(' ');
    ((holds_any_text || !key_goes_on) && !is_prose).then_some((key, value))
}

/// The page's address. A text dump does not state it, but a "skip to content" link points into the
/// page itself. Failing that, it is `og:url`.
pub(crate) fn own_address(page: &Page<'_>, sites: &[&dyn Site]) -> Option<(String, UrlFrom)> {
    let is_skip_link = |link: &&Link| {
        let says_skip = link.text.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("skip to "));
        // A site's own skip link is known by its fragment, even if a browser has translated its text.
        let fragment = || site::owner(sites, page)?.skip_fragment();
        link.url.contains('#') && (says_skip || fragment().is_some_and(|fragment| link.url.ends_with(fragment)))
    };
    let skip_link = page.links.iter().take(5).find(is_skip_link).map(|link| address::without_fragment(&link.url));
    let evidence = [(skip_link, UrlFrom::Site), (page.meta_value("og:url"), UrlFrom::Og)];
    evidence.into_iter().find_map(|(url, from)| Some((url.filter(|url| address::is_web(url))?.to_owned(), from)))
}

/// Drops the trailing spaces and blank lines that an editor may have added inside a value.
pub(crate) fn tidy_lines(value: Cow<'_, str>) -> Cow<'_, str> {
    if memchr::memchr(b'\n', value.as_bytes()).is_none() {
        return value;
    }
    let lines: Vec<&str> = value.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    Cow::Owned(lines.join("\n"))
}
