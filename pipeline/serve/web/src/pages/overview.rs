//! The overview page: the daemon's state, the lake's size, warnings, rejects and skipped files.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use axum::extract::State;
use futures::{TryFutureExt, try_join};
use indicatif::{DecimalBytes, HumanCount};
use maud::{Markup, html};
use pagelake_ingest::{DaemonState, SkippedFile};
use pagelake_parse::format_time;
use pagelake_session::{Findings, findings};
use pagelake_store::{Lake, Version};

use crate::components::chart::{ChartType, chart};
use crate::components::grid::grid;
use crate::components::value::{count, failing_table, figure, sql_path, table_path, time};
use crate::context::{AppState, RequestContext};
use crate::error::{Result, WebError};
use crate::layout::HtmlPage;
use crate::quote::{identifier, literal};
use crate::result_set::ResultSet;
use crate::welcome::welcome;

const LATEST_REJECTS: &str =
    "SELECT source, code, message, line FROM rejects ORDER BY rejected_at DESC, source LIMIT 10";

/// Further skipped files are in a collapsed list.
const SKIPPED_SHOWN: usize = 10;

/// A token that changes whenever the overview would. It runs no query, so browsers can poll it cheaply.
fn pulse_of(lake: &Lake, version: &Version) -> String {
    let mut hasher = DefaultHasher::new();
    lake.ingester().map(|ingester| ingester.pid).hash(&mut hasher);
    [lake.ingester_state(), lake.skipped_files()].map(|json| json.map(|json| json.to_string())).hash(&mut hasher);
    format!("{} {:x}", version.number(), hasher.finish())
}

pub(crate) async fn pulse(State(app): State<Arc<AppState>>) -> String {
    let Ok((lake, database)) = app.open() else { return String::new() };
    database.pin().map(|version| pulse_of(lake, &version)).unwrap_or_default()
}

pub(crate) async fn show(ctx: RequestContext) -> HtmlPage {
    let (pulse, state, version) = (pulse_of(&ctx.lake, &ctx.version), DaemonState::of(&ctx.lake), &ctx.version);
    let tables = version.tables(&ctx.querying.definitions);
    let bytes: u64 = tables.iter().map(|table| version.bytes(&table.name)).sum();
    let (pages, rejects) = (version.rows("pages"), version.rows("rejects"));
    let (daemon, detail) = match (ctx.lake.ingester(), &state) {
        (Some(ingester), _) if ingester.command != "watch" => ("Not running", format!("{ingester} is loading")),
        (Some(_), Some(state)) if state.paused.is_some() => ("Paused", "see below".to_owned()),
        (Some(_), Some(state)) if !state.missing.is_empty() => ("Inbox missing", "see below".to_owned()),
        (Some(_), state) => {
            ("Running", format!("watching {}", state.as_ref().map_or(String::new(), |it| it.folders.join(", "))))
        }
        (None, _) => ("Not running", "start it with pagelake watch".to_owned()),
    };
    let backlog = state.as_ref().map_or_else(|| "–".to_owned(), |state| HumanCount(state.backlog as u64).to_string());
    // If a table is damaged, its query fails. The rest of the page must still render, because it says how to repair it.
    let query_panels = query_panels(&ctx, pages).await.unwrap_or_else(|error| html! { (error) });
    let content = html! {
        h1 { "Overview" }
        p.muted { bdi { (ctx.lake.root().display()) } ", version " (version.number()) " of " (time(&format_time(version.committed_at()))) }
        .figures {
            (figure("Daemon", &html! { span.dot.on[daemon == "Running"].bad[["Paused", "Inbox missing"].contains(&daemon)] {} (daemon) }, &html! { (detail) }))
            (figure("Pages", &html! { (HumanCount(pages)) }, &html! { (DecimalBytes(bytes)) " in all tables" }))
            (figure("Backlog", &html! { (backlog) }, &html! { "files waiting" }))
            (figure("Rejects", &html! { (HumanCount(rejects)) }, &html! { "inputs not loaded" }))
        }
        @for folder in state.iter().flat_map(|state| &state.missing) {
            p.notice.bad role="alert" {
                "Nothing loads from " code { (folder) } ", which is gone or cannot be listed. Loading resumes when it is back."
            }
        }
        @for trouble in state.iter().flat_map(|state| state.paused.iter().chain(&state.damage)) {
            p.notice.bad role="alert" { (trouble) }
        }
        @for (table, cause) in version.failing_tables() { (failing_table(table, cause)) }
        @if pages == 0 { (welcome(&ctx.lake.root().to_string_lossy(), state.as_ref().map_or(&[], |state| &state.folders))) }
        (query_panels)
        (skipped_files(&SkippedFile::latest(&ctx.lake)))
        @if pages > 0 {
            section.card #tables {
                h2 { "Tables" }
                ul.sizes {
                    @for table in &tables {
                        li data-key=(table.name) {
                            a href=(table_path(&table.name)) { (table.name) }
                            span.num { (count(version.rows(&table.name), "row")) }
                            span.num.muted { (DecimalBytes(version.bytes(&table.name))) }
                        }
                    }
                }
            }
        }
    };
    HtmlPage::new("/", "Overview", content).live(pulse)
}

fn skipped_files(files: &[SkippedFile]) -> Markup {
    let list = |files: &[SkippedFile]| {
        html! {
            ul.skipped {
                @for file in files {
                    @let name = format!("{}{}", file.input, file.member);
                    li data-key=(name) { bdi { (name) } span { (file.reason) } span.muted { (time(&format_time(file.skipped_at))) } }
                }
            }
        }
    };
    let (latest, earlier) = files.split_at(files.len().min(SKIPPED_SHOWN));
    html! {
        @if !files.is_empty() {
            section.card #skipped {
                h2 { "Latest skipped files" }
                p.muted { "These were not loaded, for the reason given. The last 100 are listed." }
                (list(latest))
                @if !earlier.is_empty() { details { summary { (earlier.len()) " more" } (list(earlier)) } }
            }
        }
    }
}

async fn query_panels(ctx: &RequestContext, pages: u64) -> Result<Markup> {
    let found = findings(&ctx.session).map_err(WebError::from);
    let ((sql, load_histogram), Findings { rejects, warnings }, latest) =
        try_join!(load_histogram(ctx), found, ResultSet::query(&ctx.session, LATEST_REJECTS, 10))?;
    Ok(html! {
        .panels {
            @if pages > 0 {
                section.card {
                    h2 { "Pages loaded over time" }
                    @if let Some(chart) = chart(&load_histogram, ChartType::Bar) { (chart) }
                    p.links { a href=(table_path("pages").and("sort", "-ingested_at")) { "Rows" } a href=(sql_path(&sql)) { "SQL" } }
                }
                section.card {
                    h2 { "Warnings" }
                    p.muted { @if warnings.is_empty() { "No page failed a self-check." } @else { "Self-checks that pages failed. Their rows may lack something." } }
                    ul.counts {
                        @for (name, pages) in &warnings {
                            li data-key=(name) { a href=(sql_path(&warning_sql(ctx, name))) { (name) } span.num { (count(*pages, "page")) } }
                        }
                    }
                }
            }
        }
        @if !rejects.is_empty() {
            section.card #rejects {
                h2 { "Latest rejects" }
                p { @for (code, inputs) in &rejects { a.chip href=(table_path("rejects").and("is.code", code)) { (code) ": " (HumanCount(*inputs)) } " " } }
                (grid(&latest, ctx.sites))
            }
        }
    })
}

/// A histogram of load times, and its SQL. The bucket size gives at most a few hundred bars.
async fn load_histogram(ctx: &RequestContext) -> Result<(String, ResultSet)> {
    const SPAN: &str = "SELECT CAST(extract(epoch FROM max(ingested_at)) - extract(epoch FROM min(ingested_at)) AS BIGINT) / 3600 AS hours FROM pages";
    let step = match ResultSet::query(&ctx.session, SPAN, 1).await?.first().map_or(0, |row| row.count("hours")) {
        0..2 => "minute",
        2..96 => "hour",
        96..3000 => "day",
        _ => "month",
    };
    let sql = format!(
        "SELECT date_trunc('{step}', ingested_at) AS \"{step}\", count(*) AS pages\nFROM pages\nGROUP BY 1\nORDER BY 1"
    );
    let rows = ResultSet::query(&ctx.session, &sql, 1000).await?;
    Ok((sql, rows))
}

/// The query for the best captures that failed a self-check.
fn warning_sql(ctx: &RequestContext, warning: &str) -> String {
    let tables = ctx.version.groups().iter().filter(|group| group.keeps_best()).flat_map(|group| &group.tables);
    let tables = tables.filter(|table| ["url", "warnings"].iter().all(|name| table.column(name).is_some()));
    let select = |name: &str| {
        let (name, warning) = (identifier(name), literal(warning));
        format!("SELECT page_id, url, warnings FROM {name} WHERE array_has(warnings, {warning})")
    };
    tables.map(|table| select(&table.name)).collect::<Vec<_>>().join("\nUNION ALL\n")
}
