//! Renders single values, and builds the paths of the generic pages.

use indicatif::HumanCount;
use maud::{Markup, html};

use crate::params::{Params, segment};
use crate::result_set::{CellType, ResultRow, elements};

/// `1 page`, `2,048 pages`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}

/// A value of any type. NULL, an empty text and an empty list each look different.
pub(crate) fn value(kind: CellType, text: Option<&str>) -> Markup {
    let Some(text) = text else { return html! { span.null title="NULL: the page does not show it" { "NULL" } } };
    match kind {
        CellType::Time => time(text),
        CellType::Date => html! { time { (text) } },
        CellType::List if let Some(elements) = elements(text) => html! {
            @if elements.is_empty() { span.empty { "empty list" } }
            @for element in &elements { span.chip { (value(CellType::Text, element.as_deref())) } " " }
        },
        _ if text.is_empty() => html! { span.empty { "empty text" } },
        _ => html! { bdi { (text) } },
    }
}

/// An ISO 8601 timestamp, shown to the second.
pub(crate) fn time(text: &str) -> Markup {
    let shown = text.get(..19).unwrap_or(text).replace('T', " ");
    let zone = text.get(19..).unwrap_or_default().trim_start_matches(|c: char| c == '.' || c.is_ascii_digit());
    html! { time datetime=(text) title=(text) { (shown) " " (if zone == "Z" { "UTC" } else { zone }) } }
}

/// Whether a URL is http or https. No other text from a captured page may become a link.
pub(crate) fn is_web(url: &str) -> bool {
    ["http://", "https://"]
        .iter()
        .any(|scheme| url.get(..scheme.len()).is_some_and(|own| own.eq_ignore_ascii_case(scheme)))
}

pub(crate) fn external_link(url: &str, content: &Markup) -> Markup {
    html! { @if is_web(url) { a href=(url) rel="noreferrer nofollow" { (content) } } @else { (content) } }
}

pub(crate) fn page_path(id: &str) -> String {
    format!("/pages/{}", segment(id))
}

pub(crate) fn sql_path(sql: &str) -> Params {
    Params::at("/sql").and("q", sql)
}

pub(crate) fn table_path(name: &str) -> Params {
    Params::at(format!("/tables/{}", segment(name)))
}

/// A definition list of a row's values, from pairs of label and column name. Missing columns, NULLs and empty
/// lists are skipped.
pub(crate) fn facts(row: ResultRow<'_>, labelled: &[(&str, &str)]) -> Markup {
    let found =
        labelled.iter().filter_map(|&(label, name)| Some((label, row.cells().find(|(it, _)| it.name == name)?)));
    html! {
        dl.facts {
            @for (label, (column, text)) in found.filter(|(_, (column, text))| text.is_some_and(|text| column.kind != CellType::List || text != "[]")) {
                dt { (label) }
                dd { (external_link(text.unwrap_or_default(), &value(column.kind, text))) }
            }
        }
    }
}

/// A headline figure.
pub(crate) fn figure(label: &str, number: &Markup, detail: &Markup) -> Markup {
    html! { .figure { .label { (label) } .number { (number) } .muted { (detail) } } }
}

/// Says that a table defined by SQL could not be refreshed.
pub(crate) fn failing_table(table: &str, cause: &str) -> Markup {
    html! { p.notice.bad role="alert" { "The table " a href=(table_path(table)) { (table) } " is not current: " bdi { (cause) } } }
}
