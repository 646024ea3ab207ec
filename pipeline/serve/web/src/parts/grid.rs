//! Rows as a table.

use maud::{Markup, html};

use super::value::{conversation_path, is_web, outside_link, page_path, value};
use crate::params::Params;
use crate::rows::{Column, Kind, Row, Rows};

/// A longer value is folded.
const LONG_VALUE: usize = 200;
/// A cell holds no more than this, so that a table of whole pages stays light.
const LONGEST_CELL: usize = 10_000;

/// Where a cell's value leads inside the lake.
fn path_of(row: Row<'_>, column: &Column, text: &str) -> Option<String> {
    match &*column.name {
        "number" => conversation_path(row),
        name if name.ends_with("page_id") => Some(page_path(text)),
        _ => None,
    }
}

/// A link to what a value stands for, if there is such a thing.
pub(crate) fn link_of(row: Row<'_>, column: &Column, text: Option<&str>, content: &Markup) -> Option<Markup> {
    let text = text?;
    let inside = path_of(row, column, text).map(|path| html! { a href=(path) { (content) } });
    inside.or_else(|| (is_web(text) && !text.contains(char::is_whitespace)).then(|| outside_link(text, content)))
}

/// A long text, of which only the start shows at first.
pub(crate) fn folded(column: &Column, text: Option<&str>) -> Option<Markup> {
    let text = text.filter(|text| text.len() > LONG_VALUE && column.kind == Kind::Text)?;
    let start = &text[..text.floor_char_boundary(LONG_VALUE / 2)];
    let shown = &text[..text.floor_char_boundary(LONGEST_CELL)];
    Some(
        html! { details.long { summary { bdi { (start) } "…" } .written { (shown) @if shown.len() < text.len() { "…" } } } },
    )
}

/// `heading` and `cell` give the content of each.
pub(crate) fn grid_with(
    rows: &Rows,
    heading: impl Fn(&Column) -> Markup,
    cell: impl Fn(Row<'_>, &Column, Option<&str>) -> Markup,
) -> Markup {
    html! {
        .scroll tabindex="0" role="region" aria-label="Rows" {
            table {
                thead { tr { @for column in &rows.columns { th.num[column.kind == Kind::Number] scope="col" { (heading(column)) } } } }
                tbody {
                    @for row in rows.iter() {
                        tr {
                            @for (column, text) in row.cells() {
                                @let is_wide = text.is_some_and(|text| text.len() > 40);
                                td.num[column.kind == Kind::Number].wide[is_wide] { (cell(row, column, text)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

pub(crate) fn grid(rows: &Rows) -> Markup {
    let cell = |row: Row<'_>, column: &Column, text: Option<&str>| {
        let shown = value(column.kind, text);
        folded(column, text).or_else(|| link_of(row, column, text, &shown)).unwrap_or(shown)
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
