//! The list of tables and views, and the rows of one.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use indicatif::HumanCount;
use maud::{Markup, html};
use pagelake_session::{ColumnDescription, Description};

use super::table_filters::{self, filters, typed_filter, with_filter};
use super::{download, table_columns};
use crate::components::grid::{collapsed, grid_of_columns, link_of, paging};
use crate::components::value::{count, failing_table, sql_path, table_path, value};
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::layout::HtmlPage;
use crate::params::{Params, segment};
use crate::quote::{identifier, where_clause};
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

/// The `ORDER BY` clause. Further columns break ties, so that pagination neither repeats nor skips a row.
fn order(table: &Description, sort: &str) -> String {
    let (column, direction) = sort.strip_prefix('-').map_or((sort, ""), |column| (column, " DESC"));
    let has_key = table.columns.iter().any(|column| column.is_key);
    let ties = table.columns.iter().filter(|other| other.name != column && (other.is_key || !has_key));
    let ties: String = ties.map(|other| format!(", {}", identifier(&other.name))).collect();
    format!("\nORDER BY {}{direction} NULLS LAST{ties}", identifier(column))
}

/// The requested page of rows, and the number of all rows if it is known. `sql` is `unsorted` with any `ORDER BY`.
///
/// Without a sort, rows come in the order of a repeatable session on one version, as they do in a download. Sorting
/// them instead would read a whole table for its first page.
async fn page_of_rows(
    ctx: &RequestContext,
    table: &Description,
    unsorted: &str,
    sql: &str,
) -> Result<(usize, ResultSet, Option<u64>)> {
    let (page, is_stored, is_sorted) = (ctx.params.page()?, table.kind == "table", sql != unsorted);
    let skipped = (page - 1) * ROWS_SHOWN;
    // Only tables are counted, because counting a view would compute all of it.
    let total = if is_stored { Some(ResultSet::count(&ctx.session, unsorted).await?) } else { None };
    // A stored table's sort has no ties, so it can use every core.
    let session = if is_stored && is_sorted { ctx.session.clone() } else { ctx.session.clone().repeatable() };
    let rows = if is_stored || is_sorted {
        ResultSet::page(&session, &format!("{sql}\nLIMIT {} OFFSET {skipped}", ROWS_SHOWN + 1), 0, ROWS_SHOWN).await?
    } else {
        // The optimizer pushes a `LIMIT` into a view's joins, and each page would then have an order of its own.
        ResultSet::page(&session, sql, skipped, ROWS_SHOWN).await?
    };
    if rows.is_empty() && page > 1 {
        return Err(ctx.params.past_the_end());
    }
    let total = total.or((!rows.has_more).then_some((skipped + rows.len()) as u64));
    Ok((page, rows, total))
}

pub(crate) async fn show(Path(name): Path<String>, ctx: RequestContext) -> Result<Response> {
    let params = &ctx.params;
    if let Some(filtered) = typed_filter(params) {
        return Ok(Redirect::to(&filtered.to_string()).into_response());
    }
    let not_found = |error| WebError { status: StatusCode::NOT_FOUND, ..error };
    let table = ctx.describe(Some(&name)).await.map_err(not_found)?.swap_remove(0);
    let (filters, sort) = (filters(params), params.get("sort"));
    let conditions = where_clause(filters.iter().map(|filter| filter.condition(&table)));
    let unsorted = format!("SELECT * FROM {}{conditions}", identifier(&table.name));
    let sql = format!("{unsorted}{}", sort.map_or(String::new(), |sort| order(&table, sort)));
    let found = page_of_rows(&ctx, &table, &unsorted, &sql).await;
    let used: Vec<&str> =
        filters.iter().map(|filter| filter.column).chain(sort.map(|sort| sort.trim_start_matches('-'))).collect();
    let shown = table_columns::shown(params, &table, ctx.sites, &used);
    let (has_hidden_columns, all_columns) = (shown.len() < table.columns.len(), table.columns.len() as u64);
    let first_column = shown.first().map_or("", |&at| &table.columns[at].name);
    let describe = |column: &ColumnDescription| {
        html! { span.muted { (column.type_name) @if column.is_key { ", key" } } " " (prose(&column.description)) }
    };
    let content = html! {
        h1 { (table.name) " " span.chip { (table.kind) } }
        p.muted { (prose(&table.description)) }
        @for (failing, cause) in ctx.version.failing_tables_behind(table.folder.as_deref()) {
            (failing_table(failing, cause))
        }
        (ctx.outdated_notice())
        details.card {
            summary { @if has_hidden_columns { (shown.len()) " of " } (count(all_columns, "column")) }
            (table_columns::form(params, &table, &shown, describe))
        }
        (table_filters::form(params, &table, first_column, found.as_ref().is_err_and(|error| error.restart.is_none())))
        .toolbar {
            @if let Ok((page, rows, total)) = &found {
                @let skipped = ((page - 1) * ROWS_SHOWN) as u64;
                span #shown {
                    @if rows.is_empty() { "No rows" } @else { "Rows " (HumanCount(skipped + 1)) " to " (HumanCount(skipped + rows.len() as u64)) }
                    @if let Some(total) = total.filter(|_| !rows.is_empty()) { " of " (HumanCount(total)) }
                }
            }
            @for filter in &filters { (filter.chip(params)) }
            .links {
                @if has_hidden_columns { a href=(params.with("show", "*")) { "All columns" } }
                a href=(ctx.versioned(&sql_path(&sql))) { "SQL" }
                (download::links(&ctx, &sql))
            }
        }
        @match &found {
            Ok((page, rows, _)) => {
                // A view's file may have changed between its description and its query.
                @let shown: Vec<usize> = shown.iter().copied().filter(|&at| at < rows.columns.len()).collect();
                (grid_of_columns(rows, &shown, |column| heading(params, &table, column), |row, column, text| cell(&ctx, row, column, text)))
                (paging(&ctx.versioned(params), *page, rows.has_more))
            }
            Err(error) => (error),
        }
    };
    let status = found.map_or_else(|error| error.status, |_| StatusCode::OK);
    Ok((status, HtmlPage::new("/tables", &table.name, content)).into_response())
}

fn heading(params: &Params, table: &Description, column: &ResultColumn) -> Markup {
    let (name, sort) = (&column.name, params.get("sort").unwrap_or_default());
    let (next, arrow) = match sort {
        _ if sort == name => (format!("-{name}"), " ↑"),
        _ if sort.strip_prefix('-') == Some(name) => (name.clone(), " ↓"),
        _ => (name.clone(), ""),
    };
    let described = table.columns.iter().find(|described| described.name == *name);
    // Without script, the fragment brings the column back into view.
    let id = format!("by-{}", segment(name));
    html! { a.sort id=(id) href={ (params.with("sort", next)) "#" (id) } title=[described.map(|it| &it.description)] { (name) (arrow) } }
}

fn cell(ctx: &RequestContext, row: ResultRow<'_>, column: &ResultColumn, text: Option<&str>) -> Markup {
    let filter = |how: &str, text: Option<&str>| with_filter(&ctx.params, how, &column.name, text.unwrap_or_default());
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
