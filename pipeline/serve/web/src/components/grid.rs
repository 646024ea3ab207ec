//! Renders a result set as an HTML table.

use maud::{Markup, html};

use super::value::{external_link, is_web, page_path, value};
use crate::hooks::Sites;
use crate::params::Params;
use crate::result_set::{CellType, ResultColumn, ResultRow, ResultSet};

/// A value with more bytes than this is collapsed.
const LONG_VALUE: usize = 200;
/// A cell is truncated to this many bytes, so that a table of whole pages stays small.
const MAX_CELL_BYTES: usize = 10_000;
/// A cell with more bytes than this wraps.
const WIDE_CELL: usize = 40;
/// About this many characters fit across a phone. There, a wider grid shows each row as a block of labelled values.
const PHONE_WIDTH: usize = 44;

/// Wraps `content` in a link, if the cell identifies an entity or a page, or holds a URL.
pub(crate) fn link_of(
    sites: Sites,
    row: ResultRow<'_>,
    column: &ResultColumn,
    text: Option<&str>,
    content: &Markup,
) -> Option<Markup> {
    let text = text?;
    let path =
        sites.iter().filter(|hooks| hooks.entity_column == column.name).find_map(|hooks| (hooks.entity_path)(row));
    let path = path.or_else(|| column.name.ends_with("page_id").then(|| page_path(text)));
    let inside = path.map(|path| html! { a href=(path) { (content) } });
    inside.or_else(|| (is_web(text) && !text.contains(char::is_whitespace)).then(|| external_link(text, content)))
}

/// A long text as a collapsed element that shows its start. `None` for any other value.
pub(crate) fn collapsed(column: &ResultColumn, text: Option<&str>) -> Option<Markup> {
    let text = text.filter(|text| text.len() > LONG_VALUE && column.kind == CellType::Text)?;
    let start = &text[..text.floor_char_boundary(LONG_VALUE / 2)];
    let shown = &text[..text.floor_char_boundary(MAX_CELL_BYTES)];
    let ellipsis = if shown.len() < text.len() { "…" } else { "" };
    Some(html! { details.long { summary { bdi { (start) } "…" } .written { (shown) (ellipsis) } } })
}

/// A table whose headings and cells are rendered by the given functions.
pub(crate) fn grid_with(
    rows: &ResultSet,
    heading: impl Fn(&ResultColumn) -> Markup,
    cell: impl Fn(ResultRow<'_>, &ResultColumn, Option<&str>) -> Markup,
) -> Markup {
    grid_of_columns(rows, &Vec::from_iter(0..rows.columns.len()), heading, cell)
}

/// As [`grid_with`], for the columns with these indexes, in this order.
pub(crate) fn grid_of_columns(
    rows: &ResultSet,
    shown: &[usize],
    heading: impl Fn(&ResultColumn) -> Markup,
    cell: impl Fn(ResultRow<'_>, &ResultColumn, Option<&str>) -> Markup,
) -> Markup {
    let columns = || shown.iter().map(|&at| (at, &rows.columns[at]));
    let width = |(at, column): (usize, &ResultColumn)| {
        3 + rows.iter().filter_map(|row| row.at(at)).map(str::len).fold(column.name.len(), usize::max)
    };
    html! {
        .scroll tabindex="0" role="region" aria-label="Rows" {
            table.stacks[columns().map(width).sum::<usize>() > PHONE_WIDTH] {
                thead { tr { @for (_, column) in columns() { th.num[column.kind == CellType::Number] scope="col" { (heading(column)) } } } }
                tbody {
                    @for row in rows.iter() {
                        tr {
                            @for (at, column) in columns() {
                                @let text = row.at(at);
                                @let id = text.filter(|text| column.kind == CellType::Text && is_hex_id(text));
                                @let is_wide = id.is_none() && text.is_some_and(|text| text.len() > WIDE_CELL);
                                td.num[column.kind == CellType::Number].wide[is_wide].id[id.is_some()] title=[id] data-label=(column.name.replace('_', " ")) {
                                    (cell(row, column, text))
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Whether a text is a hash, of which only the start is worth its width.
fn is_hex_id(text: &str) -> bool {
    let is_hex = text.bytes().all(|byte| byte.is_ascii_hexdigit()) && !text.bytes().all(|byte| byte.is_ascii_digit());
    (16..=64).contains(&text.len()) && is_hex
}

pub(crate) fn grid(rows: &ResultSet, sites: Sites) -> Markup {
    let cell = |row: ResultRow<'_>, column: &ResultColumn, text: Option<&str>| {
        let shown = value(column.kind, text);
        collapsed(column, text).or_else(|| link_of(sites, row, column, text, &shown)).unwrap_or(shown)
    };
    grid_with(rows, |column| html! { (column.name) }, cell)
}

/// `params` should come from `RequestContext::versioned`, so that all pages show one version.
pub(crate) fn paging(params: &Params, page: usize, has_more: bool) -> Markup {
    html! {
        @if page > 1 || has_more {
            nav.paging aria-label="Paging" {
                @if page > 1 { a.button rel="prev" href=(params.at_page(page - 1)) { "Previous" } }
                span.muted { "Page " (page) }
                @if has_more { a.button rel="next" href=(params.at_page(page + 1)) { "Next" } }
            }
        }
    }
}
