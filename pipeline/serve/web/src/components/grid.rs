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
    html! {
        .scroll tabindex="0" role="region" aria-label="Rows" {
            table {
                thead { tr { @for column in &rows.columns { th.num[column.kind == CellType::Number] scope="col" { (heading(column)) } } } }
                tbody {
                    @for row in rows.iter() {
                        tr {
                            @for (column, text) in row.cells() {
                                @let is_wide = text.is_some_and(|text| text.len() > 40);
                                td.num[column.kind == CellType::Number].wide[is_wide] { (cell(row, column, text)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

pub(crate) fn grid(rows: &ResultSet, sites: Sites) -> Markup {
    let cell = |row: ResultRow<'_>, column: &ResultColumn, text: Option<&str>| {
        let shown = value(column.kind, text);
        collapsed(column, text).or_else(|| link_of(sites, row, column, text, &shown)).unwrap_or(shown)
    };
    grid_with(rows, |column| html! { (column.name) }, cell)
}

pub(crate) fn paging(params: &Params, page: usize, has_more: bool) -> Markup {
    html! {
        @if page > 1 || has_more {
            nav.paging aria-label="Paging" {
                @if page > 1 { a.button rel="prev" href=(params.with("page", page - 1)) { "Previous" } }
                span.muted { "Page " (page) }
                @if has_more { a.button rel="next" href=(params.with("page", page + 1)) { "Next" } }
            }
        }
    }
}
