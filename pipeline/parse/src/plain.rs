//! The plain layout: labelled header lines, meta rows after `Domain:`, links after `Links:`, then
//! `Viewport:` and a footer. Key and value are *glued*: nothing separates them. So are a link's
//! text and URL.

use std::borrow::Cow;

use crate::space::{collapse, collapse_to_string, trim};
use crate::table::{TextTable, ends_row};
use crate::text::{line_ends, own_address, split_key_from_value, tidy_lines};
use crate::{Fault, Format, Limits, Link, Meta, Page, Site, address, site};

const TITLE: &str = "Title";
const DOMAIN: &str = "Domain";
const LINKS: &str = "Links";
const VIEWPORT: &str = "Viewport";

/// The labelled lines that stand for meta tags, with those tags' keys.
const META_LABELS: [(&str, &str); 11] = [
    ("Open Graph Title", "og:title"),
    ("X Title", "twitter:title"),
    ("Description", "description"),
    ("Open Graph Description", "og:description"),
    ("X Description", "twitter:description"),
    ("Opengraph URL", "og:url"),
    ("X", "twitter:site"),
    ("Keywords", "keywords"),
    ("Generator", "generator"),
    (VIEWPORT, "viewport"),
    ("Robots", "robots"),
];

/// How many lines a header may have.
const HEADER_LINES: usize = 200;

/// The text after `label:`, if the line starts so.
#[inline]
fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    // Most lines end here.
    line.get(..1).filter(|first| first.eq_ignore_ascii_case(&label[..1]))?;
    let mut rest = line;
    for word in label.split(' ') {
        let (start, after) = rest.split_at_checked(word.len())?;
        rest = start.eq_ignore_ascii_case(word).then(|| after.trim_start())?;
    }
    let value = rest.strip_prefix(':')?;
    (value.is_empty() || value.starts_with(char::is_whitespace)).then(|| value.trim())
}

fn labelled_meta(line: &str) -> Option<Meta<'_>> {
    META_LABELS.iter().find_map(|&(label, key)| Some(Meta::new(key, labelled(line, label)?)))
}

pub(crate) fn is_plain(text: &str) -> bool {
    let has = |label| text.lines().take(HEADER_LINES).any(|line| labelled(line.trim(), label).is_some());
    let has_banner = || text.lines().next().is_some_and(|line| line.contains("URL Explorer"));
    if has(TITLE) {
        has_banner() || has(DOMAIN) || has(LINKS) || has("Open Graph Title")
    } else {
        has(DOMAIN) && (has_banner() || has(LINKS))
    }
}

/// Lines with their offsets, without outer white space or blank ones.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut start = 0;
    line_ends(text).filter_map(move |end| {
        let offset = start;
        start = end + 1;
        let line = trim(&text[offset..end]);
        (!line.is_empty()).then_some((offset, line))
    })
}

/// Splits `text` around the line that starts at `offset`.
fn split_at_line(text: &str, offset: Option<usize>) -> (&str, &str) {
    offset.map_or((text, ""), |offset| (&text[..offset], text[offset..].split_once('\n').map_or("", |(_, rest)| rest)))
}

fn offsets_of(text: &str, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = usize> {
    lines(text).filter(move |(_, line)| is_wanted(line)).map(|(offset, _)| offset)
}

pub(crate) fn parse<'a>(text: &'a str, limits: &Limits, sites: &[&dyn Site]) -> Result<Page<'a>, Fault> {
    // A description may contain a `Links:` or `Domain:` line too. So take the last `Links:`, and prefer
    // a `Domain:` that follows a blank line.
    let (head, body) = split_at_line(text, offsets_of(text, |line| labelled(line, LINKS) == Some("")).last());
    let is_domain = |line: &str| labelled(line, DOMAIN).is_some_and(|domain| !domain.contains(' '));
    let stands_alone = |&offset: &usize| head[..offset].trim_end_matches([' ', '\t']).ends_with("\n\n");
    let domain = offsets_of(head, is_domain).find(stands_alone).or_else(|| offsets_of(head, is_domain).next());
    let (header, meta) = split_at_line(head, domain);
    // A page without links has its trailer straight after the meta rows.
    let (meta, links, trailer) = if body.is_empty() {
        let (meta, trailer) = split_trailer(meta);
        (meta, "", trailer)
    } else {
        let (links, trailer) = split_trailer(body);
        (meta, links, trailer)
    };

    let mut page = Page::new(Format::Plain);
    read_header(header, &mut page, limits)?;
    if meta.trim_start().strip_prefix('|').is_some_and(|rest| rest.starts_with(char::is_whitespace)) {
        let table = TextTable::read(meta, limits)?;
        page.meta.extend(table.rows.iter().map(|row| table.meta(row)));
    } else {
        for (_, line) in lines(meta) {
            page.meta.push(glued_meta(line, sites));
            limits.check_rows(page.meta.len())?;
        }
    }
    page.links = if links.trim_start().starts_with('|') && ends_row(links.trim_end()) {
        let table = TextTable::read(links, limits)?;
        table.links(&table.rows).map_err(|fault| fault.below(text[..text.len() - body.len()].matches('\n').count()))?
    } else {
        glued_links(links, limits)?
    };
    page.meta.extend(lines(trailer).filter_map(|(_, line)| labelled_meta(line)));
    limits.check_rows(page.meta.len().max(page.links.len()))?;
    page.is_complete = Some(lines(trailer).last().is_some_and(|(_, line)| is_footer(line)));
    page.normalize_links();
    page.set_address(own_address(&page, sites));
    // Of dumps joined end to end, the page has only the last one's links, so the site could not tell from it.
    if let Some(fragment) = site::owner(sites, &page).and_then(Site::skip_fragment) {
        let mut skip_links = lines(text).filter(|(_, line)| line.starts_with("Skip to") && line.ends_with(fragment));
        if memchr::memmem::find_iter(text.as_bytes(), fragment).nth(1).is_some() && skip_links.nth(1).is_some() {
            return Err(Fault::several_pages());
        }
    }
    Ok(page)
}

fn is_footer(line: &str) -> bool {
    line.ends_with('.') && labelled_meta(line).is_none() && url_start(line).is_none()
}

/// Splits off the labelled lines and the footer that end a whole dump.
fn split_trailer(text: &str) -> (&str, &str) {
    let mut end = text.len();
    let mut cursor = text.len();
    for line in text.rsplit('\n').take(12) {
        cursor -= line.len();
        let (line, is_last) = (line.trim(), end == text.len());
        let follows_blank = text[..cursor].trim_end_matches([' ', '\t', '\n']).len() + 1 < cursor;
        if (labelled_meta(line).is_some() && url_start(line).is_none()) || (is_last && follows_blank && is_footer(line))
        {
            end = cursor;
        } else if url_start(line).is_some() && !is_last {
            break;
        }
        cursor = cursor.saturating_sub(1);
    }
    text.split_at(end)
}

fn read_header<'a>(header: &'a str, page: &mut Page<'a>, limits: &Limits) -> Result<(), Fault> {
    let starts_entry = |line: &str| labelled(line, TITLE).is_some() || labelled_meta(line).is_some();
    let mut header_lines = lines(header).peekable();
    while let Some((offset, line)) = header_lines.next() {
        // A value runs on over the lines directly below its label.
        let mut end = offset + header[offset..].find('\n').unwrap_or(header.len() - offset);
        while let Some((next, _)) =
            header_lines.next_if(|&(next, line)| next == end + 1 && !starts_entry(line) && line != "direct link")
        {
            end = next + header[next..].find('\n').unwrap_or(header.len() - next);
        }
        let entry = header[offset..end].trim();
        if page.title.is_none() && labelled(line, TITLE).is_some() {
            page.title = labelled(entry, TITLE).map(collapse).filter(|title| !title.is_empty());
        } else if let Some(meta) = labelled_meta(entry) {
            page.meta.push(Meta { value: meta.value.map(tidy_lines), ..meta });
            limits.check_rows(page.meta.len())?;
        }
    }
    Ok(())
}

fn glued_meta<'a>(line: &'a str, sites: &[&dyn Site]) -> Meta<'a> {
    match split_key_from_value(line, sites) {
        Some((key, value)) => Meta::new(key, trim(value)),
        None => Meta { key: None, value: Some(Cow::Borrowed(line)) },
    }
}

fn glued_links<'a>(text: &'a str, limits: &Limits) -> Result<Vec<Link<'a>>, Fault> {
    let mut links = Vec::with_capacity(text.len().min(1 << 20) / 48);
    // A line without a URL is the start of the next link's text.
    let mut text_start: Option<usize> = None;
    for (offset, line) in lines(text) {
        let Some(at) = url_start(line) else {
            text_start.get_or_insert(offset);
            continue;
        };
        let link_text = match text_start.take() {
            None => collapse(&line[..at]),
            Some(start) => Cow::Owned(collapse_to_string(&format!("{} {}", &text[start..offset], &line[..at]))),
        };
        links.push(Link { text: link_text, url: Cow::Borrowed(&line[at..]), surroundings: None });
        limits.check_rows(links.len())?;
    }
    Ok(links)
}

/// Where the URL starts in a glued line: at the last scheme that is not inside the URL.
#[inline]
fn url_start(line: &str) -> Option<usize> {
    const SCHEMES: [&str; 3] = ["https", "http", "ftp"];
    /// More schemes than this in one line cannot be told apart anyway.
    const MAX_SCHEMES: usize = 16;
    let mut starts = memchr::memchr_iter(b':', line.as_bytes())
        .filter(|&at| line[at..].starts_with("://"))
        .filter_map(|at| SCHEMES.iter().find(|scheme| line[..at].ends_with(**scheme)).map(|scheme| at - scheme.len()));
    let Some(first) = starts.next() else {
        return address::OPAQUE_SCHEMES.iter().filter_map(|scheme| line.rfind(scheme)).min();
    };
    let Some(second) = starts.next() else { return Some(first) };
    let starts: Vec<usize> = [first, second].into_iter().chain(starts.take(MAX_SCHEMES)).collect();
    // A bare URL in a comment is its own text, perhaps shortened.
    let repeats_text = |&at: &usize| {
        let text = line[first..at].trim_end().trim_end_matches(['…', '.', '/']);
        line[at..].starts_with(text) && !line[at..].contains(char::is_whitespace)
    };
    let is_inside_url = |pair: &[usize]| {
        let before = &line[pair[0]..pair[1]];
        before.ends_with(['=', '/', '?', '&', '#', ':', ',']) && !before.contains(char::is_whitespace)
    };
    let last_outside = || starts.windows(2).rev().find(|pair| !is_inside_url(pair)).map(|pair| pair[1]);
    starts[1..].iter().copied().find(repeats_text).or_else(last_outside).or(Some(first))
}
