//! What is loading, and what is in the lake.

use std::sync::Arc;

use axum::extract::State;
use futures::{TryFutureExt, try_join};
use indicatif::{DecimalBytes, HumanCount};
use maud::{Markup, html};
use pagelake_ingest::DaemonState;
use pagelake_parse::format_time;
use pagelake_session::{Findings, findings};
use pagelake_store::{Lake, Version};

use crate::failure::{Failure, Result};
use crate::parts::chart::{Shape, chart};
use crate::parts::frame::{Frame, Section};
use crate::parts::grid::grid;
use crate::parts::value::{count, figure, sql_path, table_path, time};
use crate::parts::welcome::welcome;
use crate::quote::{identifier, literal};
use crate::rows::Rows;
use crate::visit::{Site, Visit};

const LATEST_REJECTS: &str =
    "SELECT source, code, message, line FROM rejects ORDER BY rejected_at DESC, source LIMIT 10";

/// A text that changes whenever the overview would. It takes no query.
fn pulse_of(lake: &Lake, version: &Version) -> String {
    let (ingester, state) = (lake.ingester().map(|ingester| ingester.pid), DaemonState::of(lake));
    format!(
        "{} {ingester:?} {:?}",
        version.number(),
        state.map(|it| (it.backlog, it.paused.is_some(), it.damage.len()))
    )
}

pub(crate) async fn pulse(State(site): State<Arc<Site>>) -> String {
    let Ok((lake, database)) = site.open() else { return String::new() };
    database.pin().map(|version| pulse_of(lake, &version)).unwrap_or_default()
}

pub(crate) async fn show(visit: Visit) -> Frame {
    let (pulse, state, version) = (pulse_of(&visit.lake, &visit.version), DaemonState::of(&visit.lake), &visit.version);
    let tables = version.tables(&visit.querying.definitions);
    let bytes: u64 = tables.iter().map(|table| version.bytes(&table.name)).sum();
    let (pages, rejects) = (version.rows("pages"), version.rows("rejects"));
    let (daemon, detail) = match (visit.lake.ingester(), &state) {
        (Some(ingester), _) if ingester.command != "watch" => ("Not running", format!("{ingester} is loading")),
        (Some(_), Some(state)) if state.paused.is_some() => ("Paused", "see below".to_owned()),
        (Some(_), state) => {
            ("Running", format!("watching {}", state.as_ref().map_or(String::new(), |it| it.folders.join(", "))))
        }
        (None, _) => ("Not running", "start it with pagelake watch".to_owned()),
    };
    let backlog = state.as_ref().map_or_else(|| "–".to_owned(), |state| HumanCount(state.backlog as u64).to_string());
    // A damaged table must not hide the rest, which says what to do.
    let queried = queried(&visit, pages).await.unwrap_or_else(|failure| html! { (failure) });
    let content = html! {
        h1 { "Overview" }
        p.muted { bdi { (visit.lake.root().display()) } ", version " (version.number()) " of " (time(&format_time(version.committed_at()))) }
        .figures {
            (figure("Daemon", &html! { span.dot.on[daemon == "Running"] {} (daemon) }, &html! { (detail) }))
            (figure("Pages", &html! { (HumanCount(pages)) }, &html! { (DecimalBytes(bytes)) " in all tables" }))
            (figure("Backlog", &html! { (backlog) }, &html! { "files waiting" }))
            (figure("Rejects", &html! { (HumanCount(rejects)) }, &html! { "inputs not loaded" }))
        }
        @for trouble in state.iter().flat_map(|state| state.paused.iter().chain(&state.damage)) {
            p.notice.bad role="alert" { (trouble) }
        }
        @if pages == 0 { (welcome(state.as_ref().map_or(&[], |state| &state.folders))) }
        (queried)
        @if pages > 0 {
            section.card {
                h2 { "Tables" }
                ul.sizes {
                    @for table in &tables {
                        li {
                            a href=(table_path(&table.name)) { (table.name) }
                            span.num { (count(version.rows(&table.name), "row")) }
                            span.num.muted { (DecimalBytes(version.bytes(&table.name))) }
                        }
                    }
                }
            }
        }
    };
    Frame::new(Section::Overview, "Overview", content).live(pulse)
}

async fn queried(visit: &Visit, pages: u64) -> Result<Markup> {
    let found = findings(&visit.session).map_err(Failure::from);
    let ((sql, loaded), Findings { rejects, warnings }, latest) =
        try_join!(loaded(visit), found, Rows::of(&visit.session, LATEST_REJECTS, 10))?;
    Ok(html! {
        .panels {
            @if pages > 0 {
                section.card {
                    h2 { "Pages loaded over time" }
                    @if let Some(chart) = chart(&loaded, Shape::Bar) { (chart) }
                    p.links { a href=(table_path("pages").and("sort", "-ingested_at")) { "Rows" } a href=(sql_path(&sql)) { "SQL" } }
                }
                section.card {
                    h2 { "Warnings" }
                    p.muted { @if warnings.is_empty() { "No page failed a self-check." } @else { "Self-checks that pages failed. Their rows may lack something." } }
                    ul.counts {
                        @for (name, pages) in &warnings {
                            li { a href=(sql_path(&warned_of(visit, name))) { (name) } span.num { (count(*pages, "page")) } }
                        }
                    }
                }
            }
        }
        @if !rejects.is_empty() {
            section.card {
                h2 { "Latest rejects" }
                p { @for (code, inputs) in &rejects { a.chip href=(table_path("rejects").and("is.code", code)) { (code) ": " (HumanCount(*inputs)) } " " } }
                (grid(&latest))
            }
        }
    })
}

/// The pages by when they were loaded, in steps that give at most a few hundred bars.
async fn loaded(visit: &Visit) -> Result<(String, Rows)> {
    const SPAN: &str = "SELECT CAST(extract(epoch FROM max(ingested_at)) - extract(epoch FROM min(ingested_at)) AS BIGINT) / 3600 AS hours FROM pages";
    let step = match Rows::of(&visit.session, SPAN, 1).await?.first().map_or(0, |row| row.count("hours")) {
        0..2 => "minute",
        2..96 => "hour",
        96..3000 => "day",
        _ => "month",
    };
    let sql = format!(
        "SELECT date_trunc('{step}', ingested_at) AS \"{step}\", count(*) AS pages\nFROM pages\nGROUP BY 1\nORDER BY 1"
    );
    let rows = Rows::of(&visit.session, &sql, 1000).await?;
    Ok((sql, rows))
}

/// The query for the best captures that failed a self-check.
fn warned_of(visit: &Visit, warning: &str) -> String {
    let tables = visit.version.groups().iter().filter(|group| group.keeps_best()).flat_map(|group| &group.tables);
    let tables = tables.filter(|table| ["url", "warnings"].iter().all(|name| table.column(name).is_some()));
    let select = |name: &str| {
        format!(
            "SELECT page_id, url, warnings FROM {} WHERE array_has(warnings, {})",
            identifier(name),
            literal(warning)
        )
    };
    tables.map(|table| select(&table.name)).collect::<Vec<_>>().join("\nUNION ALL\n")
}
