//! The list of tables and views, and the rows of one.

use axum::extract::Path;
use indicatif::HumanCount;
use maud::{Markup, html};
use pagelake_session::Description;

use super::download;
use crate::components::grid::{collapsed, grid_with, link_of, paging};
use crate::components::value::{count, failing_table, sql_path, table_path, value};
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::layout::HtmlPage;
use crate::params::Params;
use crate::quote::{identifier, literal, where_clause};
use crate::result_set::{CellType, ResultColumn, ResultRow, ResultSet, elements};

const ROWS_SHOWN: usize = 50;

pub(crate) async fn list(ctx: RequestContext) -> Result<HtmlPage> {
    let all = ctx.describe(None).await?;
    let content = html! {
        h1 { "Tables" }
        @for (kind, heading) in [("table", "Stored as Parquet"), ("view", "Views, worked out by SQL")] {
            section.card {
                h2 { (heading) }
                ul.catalog {
                    @for table in all.iter().filter(|table| table.kind == kind) {
                        li {
                            a href=(table_path(&table.name)) { (table.name) }
                            @let stored = table.folder.as_ref().filter(|folder| !ctx.version.files(folder).is_empty());
                            span.num { @if let Some(folder) = stored { (count(ctx.version.rows(folder), "row")) } }
                            span.muted { (prose(&table.description)) }
                        }
                    }
                }
            }
        }
    };
    Ok(HtmlPage::new("/tables", "Tables", content))
}

/// A description, in which backticks mark code.
fn prose(text: &str) -> Markup {
    html! { @for (at, part) in text.split('`').enumerate() { @if at % 2 == 1 { code { (part) } } @else { (part) } } }
}

/// A filter from a URL parameter such as `is.state=open`, `has.labels=bug` or `null.title=`.
struct ColumnFilter<'p> {
    /// Its index among the parameters.
    at: usize,
    condition: String,
    column: &'p str,
    words: &'static str,
    value: Option<&'p str>,
}

fn filters(params: &Params) -> Vec<ColumnFilter<'_>> {
    let pairs = params.pairs.iter().enumerate();
    let filters = pairs.filter_map(|(at, (key, value))| {
        let (how, column) = key.split_once('.')?;
        let (name, text) = (identifier(column), literal(value));
        let (condition, words, value) = match how {
            "is" => (format!("{name} = {text}"), "is", Some(&**value)),
            "has" => (format!("array_has({name}, {text})"), "has", Some(&**value)),
            "null" => (format!("{name} IS NULL"), "is", None),
            _ => return None,
        };
        Some(ColumnFilter { at, condition, column, words, value })
    });
    filters.collect()
}

/// The `ORDER BY` clause. Further columns break ties, so that pagination neither repeats nor skips a row.
fn order(table: &Description, sort: &str) -> String {
    let (column, direction) = sort.strip_prefix('-').map_or((sort, ""), |column| (column, " DESC"));
    let has_key = table.columns.iter().any(|column| column.is_key);
    let ties = table.columns.iter().filter(|other| other.name != column && (other.is_key || !has_key));
    let ties: String = ties.map(|other| format!(", {}", identifier(&other.name))).collect();
    format!("\nORDER BY {}{direction} NULLS LAST{ties}", identifier(column))
}

pub(crate) async fn show(Path(name): Path<String>, ctx: RequestContext) -> Result<HtmlPage> {
    let not_found = |error| WebError { status: axum::http::StatusCode::NOT_FOUND, ..error };
    let table = ctx.describe(Some(&name)).await.map_err(not_found)?.swap_remove(0);
    let (params, page) = (&ctx.params, ctx.params.page()?);
    let (filters, sort, skipped) = (filters(params), params.get("sort"), (page - 1) * ROWS_SHOWN);
    let conditions = where_clause(filters.iter().map(|filter| filter.condition.clone()));
    let unsorted = format!("SELECT * FROM {}{conditions}", identifier(&table.name));
    let sql = format!("{unsorted}{}", sort.map_or(String::new(), |sort| order(&table, sort)));
    let session = if sort.is_some() { ctx.session.clone() } else { ctx.session.clone().in_file_order() };
    let rows =
        ResultSet::query(&session, &format!("{sql}\nLIMIT {} OFFSET {skipped}", ROWS_SHOWN + 1), ROWS_SHOWN).await;
    let total = match &rows {
        Ok(rows) if !rows.has_more => Some((skipped + rows.len()) as u64),
        // Only tables are counted, because counting a view would compute all of it.
        Ok(_) if table.kind == "table" => Some(ResultSet::count(&ctx.session, &unsorted).await?),
        _ => None,
    };
    let content = html! {
        h1 { (table.name) " " span.chip { (table.kind) } }
        p.muted { (prose(&table.description)) }
        @for (failing, cause) in ctx.version.failing_tables_behind(table.folder.as_deref()) {
            (failing_table(failing, cause))
        }
        details.card {
            summary { (count(table.columns.len() as u64, "column")) }
            dl.facts {
                @for column in &table.columns {
                    dt { code { (column.name) } }
                    dd { span.muted { (column.type_name) @if column.is_key { ", key" } } " " (prose(&column.description)) }
                }
            }
        }
        p.toolbar {
            @if let Ok(rows) = &rows {
                span #shown {
                    @if rows.is_empty() { "No rows" } @else { "Rows " (HumanCount(skipped as u64 + 1)) " to " (HumanCount((skipped + rows.len()) as u64)) }
                    @if let Some(total) = total.filter(|_| !rows.is_empty()) { " of " (HumanCount(total)) }
                }
            }
            @for filter in &filters {
                a.chip.filter href=(without_filter(params, filter)) title="Remove this filter" {
                    (filter.column) " " (filter.words) " " (value(CellType::Text, filter.value)) " ×"
                }
            }
            @if filters.is_empty() { span.muted { "Click a value to filter, or a heading to sort." } }
            span.links { a href=(sql_path(&sql)) { "SQL" } (download::links(&sql)) }
        }
        @match &rows {
            Ok(rows) => {
                (grid_with(rows, |column| heading(params, &table, column), |row, column, text| cell(&ctx, row, column, text)))
                (paging(params, page, rows.has_more))
            }
            Err(error) => (error),
        }
    };
    Ok(HtmlPage::new("/tables", &table.name, content))
}

fn without_filter(params: &Params, filter: &ColumnFilter<'_>) -> Params {
    let mut other = params.clone();
    other.pairs.remove(filter.at);
    other.without("page")
}

fn heading(params: &Params, table: &Description, column: &ResultColumn) -> Markup {
    let (name, sort) = (&column.name, params.get("sort").unwrap_or_default());
    let (next, arrow) = match sort {
        _ if sort == name => (format!("-{name}"), " ↑"),
        _ if sort.strip_prefix('-') == Some(name) => (name.clone(), " ↓"),
        _ => (name.clone(), ""),
    };
    let described = table.columns.iter().find(|described| described.name == *name);
    html! { a href=(params.with("sort", next)) title=[described.map(|it| &it.description)] { (name) (arrow) } }
}

fn cell(ctx: &RequestContext, row: ResultRow<'_>, column: &ResultColumn, text: Option<&str>) -> Markup {
    let filter =
        |how: &str, text: Option<&str>| ctx.params.with(&format!("{how}.{}", column.name), text.unwrap_or_default());
    let listed = text.filter(|_| column.kind == CellType::List).and_then(elements).unwrap_or_default();
    html! {
        @if let Some(collapsed) = collapsed(column, text) { (collapsed) }
        @else if column.kind != CellType::List || text.is_none() {
            a.quiet href=(filter(if text.is_some() { "is" } else { "null" }, text)) { (value(column.kind, text)) }
            @if let Some(link) = link_of(ctx.sites, row, column, text, &html! { span role="img" aria-label="Open" { "↗" } }) { "\u{a0}" (link) }
        }
        @else if listed.is_empty() { (value(column.kind, text)) }
        @for element in &listed { a.chip.quiet href=(filter("has", element.as_deref())) { (value(CellType::Text, element.as_deref())) } " " }
    }
}
