//! Single values, and the addresses that they lead to.

use indicatif::HumanCount;
use maud::{Markup, html};

use crate::params::{Params, segment};
use crate::rows::{Kind, Row, elements};

/// `1 page`, `2,048 pages`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}

pub(crate) fn null() -> Markup {
    html! { span.null title="NULL: the page does not show it" { "NULL" } }
}

/// A value of any kind. NULL, an empty text and an empty list each look different.
pub(crate) fn value(kind: Kind, text: Option<&str>) -> Markup {
    let Some(text) = text else { return null() };
    match kind {
        Kind::Time => time(text),
        Kind::Date => html! { time { (text) } },
        Kind::List if let Some(elements) = elements(text) => html! {
            @if elements.is_empty() { span.empty { "empty list" } }
            @for element in &elements { span.chip { (value(Kind::Text, element.as_deref())) } " " }
        },
        _ if text.is_empty() => html! { span.empty { "empty text" } },
        _ => html! { bdi { (text) } },
    }
}

/// A moment in ISO 8601, shown to the second.
pub(crate) fn time(text: &str) -> Markup {
    let shown = text.get(..19).unwrap_or(text).replace('T', " ");
    let zone = text.get(19..).unwrap_or_default().trim_start_matches(|c: char| c == '.' || c.is_ascii_digit());
    html! { time datetime=(text) title=(text) { (shown) " " (if zone == "Z" { "UTC" } else { zone }) } }
}

/// A page's text is a link only if it is an http or https address.
pub(crate) fn is_web(url: &str) -> bool {
    ["http://", "https://"]
        .iter()
        .any(|scheme| url.get(..scheme.len()).is_some_and(|own| own.eq_ignore_ascii_case(scheme)))
}

pub(crate) fn outside_link(url: &str, content: &Markup) -> Markup {
    html! { @if is_web(url) { a href=(url) rel="noreferrer nofollow" { (content) } } @else { (content) } }
}

pub(crate) fn page_path(id: &str) -> String {
    format!("/pages/{}", segment(id))
}

/// The page of the pull request or the issue that a row is of.
pub(crate) fn conversation_path(row: Row<'_>) -> Option<String> {
    let ((owner, name), number) = (row.get("repo")?.split_once('/')?, row.get("number")?.parse::<u32>().ok()?);
    Some(format!("/github/{}/{}/{number}", segment(owner), segment(name)))
}

pub(crate) fn sql_path(sql: &str) -> Params {
    Params::at("/sql").and("q", sql)
}

pub(crate) fn table_path(name: &str) -> Params {
    Params::at(format!("/tables/{}", segment(name)))
}

/// Some of a row's columns, each under a label.
pub(crate) fn facts(row: Row<'_>, labelled: &[(&str, &str)]) -> Markup {
    let found =
        labelled.iter().filter_map(|&(label, name)| Some((label, row.cells().find(|(it, _)| it.name == name)?)));
    html! {
        dl.facts {
            @for (label, (column, text)) in found {
                dt { (label) }
                dd { (outside_link(text.unwrap_or_default(), &value(column.kind, text))) }
            }
        }
    }
}

/// A headline figure.
pub(crate) fn figure(label: &str, number: &Markup, detail: &Markup) -> Markup {
    html! { .figure { .label { (label) } .number { (number) } .muted { (detail) } } }
}
