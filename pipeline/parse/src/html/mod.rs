//! HTML, read in one pass of a tokenizer, without building a tree.

mod collector;
mod gap;
mod open_elements;
mod tokens;

use std::borrow::Cow;

use url::Url;

use crate::{Fault, Limits, Page, Site, address, site};
use collector::Collected;

pub(crate) fn parse<'a>(
    text: &'a str,
    fetched_from: Option<&str>,
    limits: &Limits,
    sites: &[&dyn Site],
) -> Result<Page<'a>, Fault> {
    let mut collected = collector::collect(text, limits)?;
    let url = match fetched_from.or_else(|| address_in_saved_from_comment(text)) {
        Some(url) => Some(url.to_owned()),
        None => own_address(&mut collected, sites),
    };
    let page_url = url.as_deref().and_then(|url| Url::parse(url).ok());
    let base = collected.base.and_then(|base| Url::options().base_url(page_url.as_ref()).parse(&base).ok());
    if let Some(base) = base.or(page_url) {
        address::resolve_links(&mut collected.page.links, &base, limits)?;
    }
    Ok(Page { url: url.map(Cow::Owned), ..collected.page })
}

/// The address that a saved page states, or the one that its site finds for it.
fn own_address(collected: &mut Collected<'_>, sites: &[&dyn Site]) -> Option<String> {
    let page = &mut collected.page;
    let stated = [collected.canonical.as_deref(), page.meta_value("og:url")];
    let stated = stated.into_iter().flatten().find(|url| address::is_web(url)).map(str::to_owned);
    // The stated address may be wrong, so a site is first asked without it.
    let owner_by_tags = site::owner(sites, page);
    page.url = stated.clone().map(Cow::Owned);
    match owner_by_tags.or_else(|| site::owner(sites, page)) {
        Some(site) => site.saved_address(page, &collected.selected),
        None => stated,
    }
}

/// The address in the comment that a browser's "Save page" or SingleFile puts at the top.
fn address_in_saved_from_comment(text: &str) -> Option<&str> {
    let head = &text[..text.floor_char_boundary(8 << 10)];
    let after = |marker| head.split_once(marker).map(|(_, rest)| rest);
    let by_browser = || Some(after("<!-- saved from url=(")?.split_once(')')?.1);
    let by_single_file = || Some(after("Page saved with SingleFile")?.split_once("url: ")?.1);
    let url = by_browser().or_else(by_single_file)?.split_once(char::is_whitespace)?.0;
    address::is_web(url).then(|| address::without_fragment(url))
}
