//! Parses HTML in one pass, without building a tree.
//!
//! `tokens` splits the text, `open_elements` tracks nesting, and `pull_parser` combines the two into events. From
//! those, `collector` builds the `Page` and `steps` records what extractors later replay, as a `walk` or into a `tree`.
//! This file then decides the page's URL and capture time, and resolves its links.

mod collector;
mod elements;
mod fields;
mod gap;
mod mirror_files;
mod notes;
mod open_elements;
mod pull_parser;
mod regions;
mod removal;
mod source_text;
mod stated_charset;
mod steps;
mod stored_delivery;
mod tag;
mod tag_reader;
mod tokens;
mod tree;
mod visibility;
mod visible_parts;
mod walk;

use std::borrow::Cow;

use url::Url;

use crate::{Delivery, Envelope, Fault, Limits, Markup, Page, Resolver, Rewriter, Site, UrlFrom};
use crate::{address, mirror, site, wayback};
use collector::Collected;
pub(crate) use notes::is_made_by_tool;
use notes::{Note, Tool};
pub use source_text::{decode_text, span_in};
pub(crate) use stated_charset::{encoding_named, stated_charset};
pub use tag::{Attribute, AttributeList, Tag};
pub use tree::TooCostly;
pub use visibility::Visibility;
pub use visible_parts::VisibleParts;
pub use walk::Visitor;

type Address = (String, UrlFrom);

pub(crate) fn parse<'a>(
    text: &'a str,
    envelope: &Envelope,
    limits: &Limits,
    sites: &[&dyn Site],
) -> Result<Page<'a>, Fault> {
    let is_xhtml = envelope.markup == Some(Markup::Xhtml) || text.starts_with("<?xml");
    let mut collected = collector::collect(text, is_xhtml, limits)?;
    let page = &mut collected.page;
    page.title = page.title.take().or_else(|| envelope.title.clone().map(Cow::Owned));
    if page.meta.is_empty() {
        limits.check_rows(envelope.meta.len())?;
        page.meta.clone_from(&envelope.meta);
    }
    if envelope.is_cut && !text.ends_with("</html>") {
        page.is_complete = Some(false);
    }
    let by_path = envelope.mirror_path.as_deref().and_then(mirror::address_of_file);
    // A site's author may have started from a saved copy of another site, note included. So ignore any note in a page
    // that was fetched, and HTTrack's note in the mirror of a different host.
    let is_of_this_mirror =
        |note: &Note| by_path.as_deref().is_none_or(|path| mirror::is_same_host(path, note.address));
    let note = collected
        .notes
        .saved
        .filter(|note| envelope.url.is_none() && (note.tool != Tool::Httrack || is_of_this_mirror(note)));
    page.captured_at = envelope.captured_at.or(note.and_then(|note| note.saved_at));

    let is_by_httrack = note.is_some_and(|note| note.tool == Tool::Httrack);
    let noted = note.and_then(|note| match note.tool {
        Tool::Httrack if let Some(url) = mirror::listed_address(envelope, "") => Some(url.into()),
        Tool::Httrack if !note.address.starts_with("https://") => with_scheme(note.address, &collected),
        _ => address::is_web(note.address).then(|| address::without_fragment(note.address).to_owned()),
    });
    let given = envelope.url.clone().map(|url| (url, UrlFrom::Envelope)).or(noted.map(|url| (url, UrlFrom::Note)));
    let by_path = by_path.and_then(|address| with_scheme(&address, &collected)).map(|url| (url, UrlFrom::Path));
    // `mirrored_at` is the URL that the page's file in a mirror stands for, which may differ from the one it states.
    let (found, rewriter, mirrored_at) = match undo_wayback(&mut collected, given.as_ref().or(by_path.as_ref())) {
        FetchedVia::Archived(original) => {
            (original.or_else(|| own_address(&mut collected, sites, None)), Rewriter::Wayback, None)
        }
        FetchedVia::Direct if given.is_some() && is_by_httrack => (given.clone(), Rewriter::Httrack, given),
        FetchedVia::Direct if given.is_some() => (given, Rewriter::None, None),
        FetchedVia::Direct => {
            let stated = own_address(&mut collected, sites, by_path.as_ref().map(|(url, _)| &**url));
            let rewriter = if by_path.is_some() { Rewriter::Mirror } else { Rewriter::None };
            (stated.or(by_path.clone()), rewriter, by_path)
        }
    };

    let Collected { mut page, base, .. } = collected;
    page.set_address(found);
    let mirror_url = mirrored_at.map(|(url, _)| url.into());
    let mirror_files = if mirror_url.is_some() { mirror_files::of(&page, envelope, limits)? } else { Vec::new() };
    if let Some(html) = &mut page.html {
        let charset = Some(stated_charset::charset_name(envelope.charset.as_deref(), text));
        html.delivery = Delivery { charset, rewriter, mirror_url, mirror_files };
    }
    Resolver::new(&page, page.html.as_ref(), base.as_deref()).resolve_links(&mut page.links, limits)?;
    Ok(page)
}

fn with_scheme(address: &str, collected: &Collected<'_>) -> Option<String> {
    let stated = [collected.canonical.as_deref(), collected.page.meta_value("og:url")].into_iter().flatten();
    mirror::with_scheme(address, stated.chain(collected.page.links.iter().map(|link| &*link.url))).map(Into::into)
}

/// Where a page was fetched from.
enum FetchedVia {
    Direct,
    /// From the Wayback Machine, with the original's address if that is known.
    Archived(Option<Address>),
}

/// Restores the original capture time and links of a page from the Wayback Machine.
fn undo_wayback(collected: &mut Collected<'_>, fetched_from: Option<&Address>) -> FetchedVia {
    let in_address = fetched_from.and_then(|(url, from)| Some((wayback::original(url)?, *from)));
    let notes = &collected.notes;
    // A site that was restored from the archive may still have the archive's notes in its pages.
    let is_fetched_elsewhere = in_address.is_none() && fetched_from.is_some_and(|(_, from)| *from != UrlFrom::Path);
    if is_fetched_elsewhere || (in_address.is_none() && notes.archived_url.is_none() && notes.archived_at.is_none()) {
        return FetchedVia::Direct;
    }
    let page = &mut collected.page;
    page.captured_at = notes.archived_at.or(in_address.as_ref().and_then(|((_, time), _)| *time));
    wayback::restore_page(page);
    collected.canonical.iter_mut().for_each(wayback::restore);
    let noted = notes.archived_url.map(|url| (url.to_owned(), UrlFrom::Note));
    let original = noted.or(in_address.map(|((url, _), from)| (url, from)));
    // Parsing drops the default port, which the archive spells out for old captures.
    FetchedVia::Archived(original.and_then(|(url, from)| Some((Url::parse(&url).ok()?.into(), from))))
}

/// The address that a saved page states, or the one that its site finds for it. `by_path` is that of its file in a mirror.
fn own_address(collected: &mut Collected<'_>, sites: &[&dyn Site], by_path: Option<&str>) -> Option<Address> {
    let page = &mut collected.page;
    let tags = [(collected.canonical.as_deref(), UrlFrom::Canonical), (page.meta_value("og:url"), UrlFrom::Og)];
    let web_address = |(url, from): (Option<&str>, UrlFrom)| {
        let url = url.filter(|url| address::is_web(url))?;
        Some((address::normalized(url, None).unwrap_or_else(|| url.to_owned()), from))
    };
    let mut stated: Vec<Address> = tags.into_iter().filter_map(web_address).collect();
    // The stated address may be wrong, so a site is first asked without it.
    let owner_by_tags = site::owner(sites, page);
    page.set_address(stated.first().cloned());
    let Some(site) = owner_by_tags.or_else(|| site::owner(sites, page)) else {
        // Every page of a paginated list, or even of a site, may state the same URL. In a mirror, accept it only if it
        // agrees with the file's path.
        return stated.into_iter().find(|(url, _)| by_path.is_none_or(|by_path| mirror::agrees(url, by_path)));
    };
    let url = site.saved_address(page, &collected.selected)?;
    stated.truncate(1);
    stated.pop().filter(|(stated, _)| *stated == url).or(Some((url, UrlFrom::Site)))
}
