//! One question of the dashboard with its answer: a chart, or a list of what is waiting.

use indicatif::HumanCount;
use maud::{Markup, html};
use pagelake_session::Session;

use super::conversation;
use super::questions::{Question, Shape};
use crate::components::chart::{ChartType, chart};
use crate::components::value::sql_path;
use crate::error::Result;
use crate::report::RenderTarget;
use crate::result_set::{CellType, ResultRow, ResultSet};

/// The most rows of a ranking or a list.
const TOP_ROWS: usize = 20;
/// The most points of a chart over time.
const MAX_POINTS: usize = 1000;

pub(super) async fn panel(session: &Session, question: &Question, target: RenderTarget<'_>) -> Result<Markup> {
    let limit = if matches!(question.shape, Shape::OverTime(..)) { MAX_POINTS } else { TOP_ROWS };
    let (rows, total) = ResultSet::counted(session, &question.sql, limit).await?;
    let is_list = matches!(question.shape, Shape::Waiting);
    let omitted =
        html! { @if rows.has_more { p.muted { "The first " (HumanCount(rows.len() as u64)) " are shown." } } };
    let answer = match question.shape {
        _ if rows.is_empty() => html! { p.nothing { "None." } },
        Shape::Waiting => waiting(&rows, target),
        Shape::Bars(drawn) => chart_with_numbers(rows, ChartType::Bar, &[drawn], target),
        Shape::OverTime(kind, drawn) => chart_with_numbers(rows, kind, drawn, target),
    };
    Ok(html! {
        section.card.whole[is_list] {
            h2 { (question.title) }
            p.muted { @if is_list { strong { (HumanCount(total)) " in all. " } } (question.note) }
            (answer)
            (omitted)
            @if let RenderTarget::Page(ctx) = target {
                p.links {
                    @if let Some(rows) = &question.rows { a href=(ctx.versioned(&sql_path(rows))) { "Rows" } }
                    a href=(ctx.versioned(&sql_path(&question.sql))) { "SQL" }
                }
            }
        }
    })
}

fn chart_with_numbers(mut rows: ResultSet, kind: ChartType, drawn: &[&str], target: RenderTarget<'_>) -> Markup {
    let numbers = html! {
        table.chart-rows {
            thead { tr { @for column in &rows.columns { th.num[column.kind == CellType::Number] scope="col" { (column.name.replace('_', " ")) } } } }
            tbody {
                @for row in rows.iter() {
                    tr { @for (column, text) in row.cells() { td.num[column.kind == CellType::Number] { (text.unwrap_or("–")) } } }
                }
            }
        }
    };
    // A chart draws every numeric column.
    for column in rows.columns.iter_mut().skip(1).filter(|column| !drawn.contains(&&*column.name)) {
        column.kind = CellType::Text;
    }
    html! {
        @if let Some(chart) = chart(&rows, kind) { (chart) }
        @match target {
            RenderTarget::Page(_) => details.numbers { summary { "Numbers" } .scroll { (numbers) } },
            RenderTarget::Report => .scroll { (numbers) },
        }
    }
}

/// Three columns, so that a phone shows them all.
fn waiting(rows: &ResultSet, target: RenderTarget<'_>) -> Markup {
    html! {
        table.waiting {
            thead { tr { th scope="col" { "title" } th scope="col" { "opened" } th.num scope="col" { "days waiting" } } }
            tbody {
                @for row in rows.iter() {
                    @let opened = row.get("opened_on").or_else(|| row.get("opened_at")?.get(..10));
                    tr {
                        td { (subject(row, target)) }
                        td { (opened.unwrap_or("unknown")) .muted { "seen " (row.get("seen_on").unwrap_or_default()) } }
                        td.num { (row.get("days_waiting").unwrap_or("–")) }
                    }
                }
            }
        }
    }
}

fn subject(row: ResultRow<'_>, target: RenderTarget<'_>) -> Markup {
    let (repo, number) = (row.get("repo").unwrap_or_default(), row.get("number").unwrap_or_default());
    let url = match target {
        RenderTarget::Page(_) => conversation::path(row),
        // GitHub redirects an issue's address to the pull request of that number.
        RenderTarget::Report => Some(format!("https://github.com/{repo}/issues/{number}")),
    };
    let remark = match row.cells().find(|(column, _)| column.name == "state") {
        Some((_, None)) => Some("may be closed"),
        Some((_, Some("draft"))) => Some("draft"),
        _ => None,
    };
    html! {
        a href=[url] { bdi { (row.get("title").unwrap_or("Without a title")) } }
        .muted { (repo) "#" (number) @if let Some(remark) = remark { " " span.chip { (remark) } } }
    }
}
