//! The Pages screen. With words it shows the hits of `search()`, and without them every capture.

use axum::http::StatusCode;
use maud::{Markup, html};
use pagelake_session::{SearchQuery, marked_parts, on_host};

use crate::components::grid::paging;
use crate::components::value::{count, page_path, sql_path, time};
use crate::context::RequestContext;
use crate::error::Result;
use crate::hooks::Sites;
use crate::layout::HtmlPage;
use crate::params::{Params, date};
use crate::quote::{literal, where_clause, within};
use crate::result_set::ResultSet;

const PAGES_SHOWN: usize = 20;
/// Longer titles and descriptions are truncated.
const MAX_TEXT_BYTES: usize = 240;

/// One screen of results.
struct Listing {
    /// The rows of [`with_last_fetch`]. Those of a search also have `hit_url` and `snippet`.
    rows: ResultSet,
    total: u64,
    has_more: bool,
    /// The query for all results, which the screen links to.
    sql: String,
    /// How they are sorted, in words.
    order: &'static str,
}

/// The captures that meet some conditions on `pages p`.
fn captures(sites: Sites, conditions: impl IntoIterator<Item = String>) -> String {
    let (mut titles, mut title_joins) = ("p.title".to_owned(), String::new());
    for (table, alias) in sites.iter().map(|hooks| hooks.title_table) {
        titles += &format!(", {alias}.title");
        title_joins += &format!("\nLEFT JOIN {table} {alias} ON {alias}.page_id = p.page_id");
    }
    format!(
        "SELECT p.page_id, coalesce({titles}) AS title, p.url, p.description, p.captured_at, p.modified_at, p.ingested_at\n\
        FROM pages p{title_joins}{}",
        where_clause(conditions)
    )
}

/// Adds `seen_at`, and the sort key `place`, from the last fetch that meets `condition`.
fn with_last_fetch(captures: &str, condition: &str) -> String {
    format!(
        "SELECT c.*, coalesce(f.last_seen_at, captured_at, modified_at, ingested_at) AS seen_at, f.place
        FROM ({captures}) c LEFT JOIN (
            SELECT page_id, max(seen_at) AS last_seen_at, max(fetch_order(seen_at, position, fetch_id)) AS place
            FROM pagelake_fetches WHERE {condition} GROUP BY page_id
        ) f ON f.page_id = c.page_id"
    )
}

/// The conditions of the date filters, on `pages p`.
fn in_period(params: &Params) -> Result<Vec<String>> {
    let day = "CAST(coalesce(p.captured_at, p.ingested_at) AS DATE)";
    Ok(within(day, params.date("since")?, params.date("until")?).collect())
}

/// The rows of a sorted query that are on the requested screen.
async fn screenful(ctx: &RequestContext, sorted: &str) -> Result<ResultSet> {
    let sql = format!("{sorted} LIMIT {} OFFSET {}", PAGES_SHOWN + 1, (ctx.params.page()? - 1) * PAGES_SHOWN);
    ResultSet::page(&ctx.session, &sql, 0, PAGES_SHOWN).await
}

async fn latest_first(ctx: &RequestContext) -> Result<Listing> {
    let host = ctx.params.get("host").map(|typed| on_host("p.host", typed));
    let sql = captures(ctx.sites, host.into_iter().chain(in_period(&ctx.params)?));
    let sorted = format!(
        "SELECT *, count(*) OVER () AS total FROM ({}) found ORDER BY seen_at DESC, place DESC NULLS LAST, page_id",
        with_last_fetch(&sql, "page_id IS NOT NULL")
    );
    let rows = screenful(ctx, &sorted).await?;
    let (total, has_more) = (rows.first().map_or(0, |row| row.count("total")), rows.has_more);
    Ok(Listing {
        rows,
        total,
        has_more,
        sql,
        order: "Latest first, by the time of the last fetch or else of the file.",
    })
}

async fn best_first(ctx: &RequestContext, text: &str) -> Result<Listing> {
    let query = SearchQuery { text, any_word: false, host: ctx.params.get("host") };
    let period = in_period(&ctx.params)?;
    let period =
        (!period.is_empty()).then(|| format!("page_id IN (SELECT page_id FROM pages p{})", where_clause(period)));
    let found = screenful(ctx, &query.ranked("page_id, count(*) OVER () AS total", "", period.clone())).await?;
    let (total, has_more) = (found.first().map_or(0, |row| row.count("total")), found.has_more);
    // Snippets are slow to make, so a second query asks only for those on this screen.
    let ids: Vec<String> = found.iter().filter_map(|row| row.get("page_id")).map(literal).collect();
    let is_shown = format!("page_id IN ({})", ids.join(", "));
    let details = format!(
        "SELECT c.*, hit.url AS hit_url, hit.snippet FROM ({} LIMIT {PAGES_SHOWN}) hit
        JOIN ({}) c ON c.page_id = hit.page_id ORDER BY hit.score DESC, hit.page_id",
        query.ranked("page_id, url, score, snippet", SearchQuery::MARK, [is_shown.clone()]),
        with_last_fetch(&captures(ctx.sites, [format!("p.{is_shown}")]), &is_shown)
    );
    let rows = if ids.is_empty() { found } else { ResultSet::query(&ctx.session, &details, PAGES_SHOWN).await? };
    let sql = query.ranked("page_id, url, title, score", "", period);
    Ok(Listing { rows, total, has_more, sql, order: "Best match first, among the latest captures." })
}

pub(crate) async fn show(ctx: RequestContext) -> (StatusCode, HtmlPage) {
    let (params, results) = (&ctx.params, results(&ctx).await);
    let content = html! {
        h1 { "Pages" }
        form.fields role="search" action="/pages" {
            label.grow { "Words" input type="search" name="q" value=[params.get("q")] placeholder="words, \"a phrase\", -excluded"; }
            label { "Host" input name="host" value=[params.get("host")] placeholder="example.com" autocapitalize="off"; }
            @for (label, name) in [("From", "since"), ("To", "until")] {
                // A date field would drop a value that is no date.
                @let is_date = params.get(name).is_none_or(|text| date(text).is_some_and(|day| day.to_string() == text));
                label { (label) input type=(if is_date { "date" } else { "text" }) name=(name) value=[params.get(name)]; }
            }
            button.primary { "Search" }
        }
        @match &results { Ok(results) => (results), Err(error) => (error) }
    };
    (results.map_or_else(|error| error.status, |_| StatusCode::OK), HtmlPage::new("/pages", "Pages", content))
}

async fn results(ctx: &RequestContext) -> Result<Markup> {
    let (params, page) = (&ctx.params, ctx.params.page()?);
    let Listing { rows, total, has_more, sql, order } = match params.get("q") {
        Some(text) => best_first(ctx, text).await?,
        None => latest_first(ctx).await?,
    };
    if rows.is_empty() && page > 1 {
        return Err(params.past_the_end());
    }
    Ok(html! {
        (ctx.outdated_notice())
        p.toolbar {
            span #shown { @if total > 0 { (count(total, "page")) } @else { "No pages" } }
            span.muted { (order) }
            span.links { a href=(ctx.versioned(&sql_path(&sql))) { "SQL" } }
        }
        ol.results {
            @for row in rows.iter() {
                @let url = row.get("hit_url").or(row.get("url"));
                li {
                    a href=(page_path(row.get("page_id").unwrap_or_default())) {
                        bdi { (shortened(row.get("title").or(url).unwrap_or("A page without a title"))) }
                    }
                    .muted.line { bdi { (url.unwrap_or("No address")) } }
                    @if let Some(snippet) = row.get("snippet").filter(|snippet| !snippet.is_empty()) {
                        div { bdi { @for (part, is_match) in marked_parts(snippet) { @if is_match { mark { (part) } } @else { (part) } } } }
                    } @else if let Some(description) = row.get("description") {
                        div { bdi { (shortened(description)) } }
                    }
                    .muted {
                        @match row.get("captured_at") {
                            Some(at) => { "Captured " (time(at)) }
                            None => { "Loaded " (time(row.get("ingested_at").unwrap_or_default())) }
                        }
                        @if let Some(at) = row.get("seen_at").filter(|&at| Some(at) != row.get("captured_at")) { ", last seen " (time(at)) }
                    }
                }
            }
        }
        (paging(&ctx.versioned(params), page, has_more))
    })
}

fn shortened(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
    if start.len() < text.len() { format!("{start}…") } else { text.to_owned() }
}
