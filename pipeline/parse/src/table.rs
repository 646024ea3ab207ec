//! The table layout: meta rows, then link rows, each between `|` signs.
//!
//! A row starts with `|` and runs to the first line that ends in ` |`, so cells may span lines.

use std::borrow::Cow;

use crate::space::{collapse, collapse_to_string, trim};
use crate::text::{is_known_key, line_ends, looks_like_key, own_address, tidy_lines};
use crate::{Code, Fault, Format, Limits, Link, Meta, Page, Site, address};

const ESCAPED_BAR: &str = "\\|";

pub(crate) fn parse<'a>(text: &'a str, limits: &Limits, sites: &[&dyn Site]) -> Result<Page<'a>, Fault> {
    let table = TextTable::read(text, limits)?;
    let mut page = page_with_meta_rows(&table, sites);
    let link_rows = &table.rows[page.meta.len()..];
    limits.check_rows(page.meta.len().max(link_rows.len()))?;
    page.links = table.links(link_rows)?;

    let has_known_key = || page.meta.iter().filter_map(|meta| meta.key.as_deref()).any(|key| is_known_key(key, sites));
    if page.links.is_empty() && !has_known_key() {
        return Err(if table.is_cut && table.rows.is_empty() {
            let message = "no row of the table is whole: a row starts with `|` and ends in ` |`; \
                           it loads once it is complete";
            Fault::new(Code::Truncated, message).at_line(1)
        } else {
            Fault::unknown_format()
        });
    }
    page.normalize_links();
    page.set_address(own_address(&page, sites));
    page.is_complete = table.is_cut.then_some(false);
    Ok(page)
}

/// A page that has the rows above the first link as its meta tags. Nothing marks that link, and meta
/// values can be URLs too.
fn page_with_meta_rows<'a>(table: &TextTable<'a>, sites: &[&dyn Site]) -> Page<'a> {
    let rows = &table.rows;
    let with_meta_until =
        |end: usize| Page { meta: rows[..end].iter().map(|row| table.meta(row)).collect(), ..Page::new(Format::Table) };
    let is_link = |row: &TextRow| {
        let (text, url) = row.split_last();
        !row.is_stray && address::is_absolute(url) && !looks_like_key(text.trim(), sites)
    };
    let is_meta = |row: &TextRow| {
        let (key, value) = row.split_first();
        !address::is_absolute(row.split_last().1) && value.is_some() && looks_like_key(key, sites)
    };
    for site in sites {
        let Some(fragment) = site.skip_fragment() else { continue };
        let Some(skip_link) = rows.iter().position(|row| trim(row.inside).ends_with(fragment)) else {
            continue;
        };
        // Another site's page may link to the same fragment, below links of its own.
        let page = with_meta_until(skip_link);
        if site.owns(&page) || !rows[..skip_link].iter().any(is_link) {
            return page;
        }
    }
    let past_meta = rows.iter().rposition(is_meta).map_or(0, |last| last + 1);
    with_meta_until(rows[past_meta..].iter().position(is_link).map_or(rows.len(), |first| past_meta + first))
}

/// The rows of a text.
pub(crate) struct TextTable<'a> {
    text: &'a str,
    pub(crate) rows: Vec<TextRow<'a>>,
    /// Whether the text ends inside a row.
    is_cut: bool,
    has_escapes: bool,
}

pub(crate) struct TextRow<'a> {
    /// What stands between the first and the last `|`.
    inside: &'a str,
    offset: usize,
    /// Whether this is a line between rows that does not start with `|`.
    is_stray: bool,
}

impl<'a> TextTable<'a> {
    pub(crate) fn read(text: &'a str, limits: &Limits) -> Result<Self, Fault> {
        let mut rows: Vec<TextRow> = Vec::with_capacity(text.len().min(1 << 20) / 64);
        // Meta rows and link rows are not yet told apart, and each may reach the limit.
        let check_count = |rows: &[TextRow]| limits.check_rows(rows.len() / 2);
        let mut open_row = None;
        let mut start = 0;
        for end in line_ends(text) {
            let (offset, line) = (start, text[start..end].trim_end());
            start = end + 1;
            let row_start = match (open_row, line.as_bytes()) {
                (Some(row_start), _) => row_start,
                (None, []) => continue,
                (None, [b'|', ..]) if is_rule(line) => {
                    rows.pop_if(|row| is_heading(row));
                    continue;
                }
                (None, [b'|', ..]) => offset,
                // Lines above the first row are a caption.
                (None, _) if rows.is_empty() => continue,
                (None, _) => {
                    rows.push(TextRow { inside: line, offset, is_stray: true });
                    check_count(&rows)?;
                    continue;
                }
            };
            open_row = if ends_row(line) {
                let inside = &text[row_start + 1..offset + line.len() - 1];
                rows.push(TextRow { inside, offset: row_start, is_stray: false });
                check_count(&rows)?;
                None
            } else {
                Some(row_start)
            };
        }
        // Lines below the last row are a footer, and a last row with only its first cell was cut.
        rows.truncate(rows.iter().rposition(|row| !row.is_stray).map_or(0, |last| last + 1));
        let is_half = |row: &mut TextRow| row.split_first().1.is_none() && !address::is_absolute(row.inside.trim());
        let half_row = if open_row.is_none() { rows.pop_if(is_half) } else { None };
        let is_cut = open_row.is_some() || half_row.is_some();
        let has_escapes = memchr::memchr(b'\\', text.as_bytes()).is_some();
        Ok(Self { text, rows, is_cut, has_escapes })
    }

    pub(crate) fn meta(&self, row: &TextRow<'a>) -> Meta<'a> {
        match row.split_first() {
            (key, Some(value)) if !row.is_stray => Meta {
                key: (!key.is_empty()).then(|| self.unescape(key)),
                value: Some(tidy_lines(self.unescape(value))),
            },
            _ => Meta { key: None, value: Some(self.unescape(row.inside.trim())) },
        }
    }

    pub(crate) fn links(&self, rows: &[TextRow<'a>]) -> Result<Vec<Link<'a>>, Fault> {
        let mut links = Vec::with_capacity(rows.len());
        for row in rows {
            if row.is_stray {
                let message = "this line is between two link rows but is not a row: a row starts with `|` \
                               and ends in ` |`; mend or delete the line";
                return Err(Fault::new(Code::Malformed, message).at_offset(self.text, row.offset));
            }
            let (text, url) = row.split_last();
            if self.has_escapes && row.inside.contains(ESCAPED_BAR) {
                let text = Cow::Owned(collapse_to_string(&self.unescape(text)));
                links.push(Link { text, url: self.unescape(url), surroundings: None });
            } else {
                links.push(Link { text: collapse(text), url: Cow::Borrowed(url), surroundings: None });
            }
        }
        Ok(links)
    }

    #[inline]
    fn unescape(&self, cell: &'a str) -> Cow<'a, str> {
        if self.has_escapes && cell.contains(ESCAPED_BAR) {
            Cow::Owned(cell.replace(ESCAPED_BAR, "|"))
        } else {
            Cow::Borrowed(cell)
        }
    }
}

impl<'a> TextRow<'a> {
    #[inline]
    fn is_separator(&self, at: usize) -> bool {
        self.inside[..at].ends_with(char::is_whitespace) && self.inside[at + 1..].starts_with(char::is_whitespace)
    }

    /// The first cell and the rest: a meta value may hold `|`.
    fn split_first(&self) -> (&'a str, Option<&'a str>) {
        match memchr::memchr_iter(b'|', self.inside.as_bytes()).find(|&at| self.is_separator(at)) {
            Some(at) => (trim(&self.inside[..at]), Some(trim(&self.inside[at + 1..]))),
            None => (self.inside.trim(), None),
        }
    }

    /// The last cell and all before it: a link's text may hold `|`.
    fn split_last(&self) -> (&'a str, &'a str) {
        match memchr::memrchr_iter(b'|', self.inside.as_bytes()).find(|&at| self.is_separator(at)) {
            Some(at) => (&self.inside[..at], trim(&self.inside[at + 1..])),
            None => ("", self.inside.trim()),
        }
    }
}

pub(crate) fn ends_row(line: &str) -> bool {
    line.ends_with(" |") || line.ends_with("\u{a0}|")
}

/// Whether a line is Markdown's rule under a heading row.
fn is_rule(line: &str) -> bool {
    line.chars().all(|c| matches!(c, '|' | '-' | ':' | ' ' | '\u{a0}')) && line.contains('-')
}

/// Whether the row above a rule only names the columns. Converters also put real rows there.
fn is_heading(row: &TextRow<'_>) -> bool {
    const NAMES: [&str; 14] =
        ["", "0", "1", "key", "name", "meta", "tag", "property", "text", "link", "value", "content", "url", "href"];
    row.inside.split(['|', '/']).all(|cell| NAMES.iter().any(|name| cell.trim().eq_ignore_ascii_case(name)))
}
