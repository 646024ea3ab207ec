//! Renders a result set as an SVG chart. The first column is the x axis, and each later numeric column is a series.
//!
//! Horizontal positions are percentages, so a chart fills any width while its text keeps its size. Colours are CSS
//! classes, so they follow the theme. Chart libraries draw a picture of one size and one palette.

use maud::{Markup, html};
use pagelake_parse::parse_time;

use super::axis::Axis;
use super::value::count;
use crate::params::date;
use crate::result_set::{CellType, ResultRow, ResultSet};

const MAX_SERIES: usize = 4;
/// The most rows in a chart of horizontal bars.
const MAX_BARS: usize = 50;
const HEIGHT: f64 = 170.0;
/// The fraction of a chart's width that one label takes.
const LABEL_WIDTH: f64 = 0.25;
/// A label beyond this position is right-aligned, so that it does not overflow the chart.
const NEAR_END: f64 = 0.92;
/// Stands for a missing number. Charts are read outside the team, so they never say NULL.
const NO_NUMBER: &str = "–";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ChartType {
    Bar,
    Line,
}

struct Chart<'r> {
    rows: &'r ResultSet,
    /// The indexes of the columns that are drawn.
    series: Vec<usize>,
    axis: Axis,
}

fn number(text: Option<&str>) -> Option<f64> {
    text?.parse().ok().filter(|number: &f64| number.abs() < 1e300)
}

/// The text of a row's first column.
fn category(row: ResultRow<'_>) -> &str {
    match row.at(0) {
        None => "(none)",
        Some("") => "(empty)",
        Some(text) => text,
    }
}

fn percent(fraction: f64) -> String {
    format!("{:.2}%", 100.0 * fraction)
}

/// The rows from left to right, each with its x position from 0 to 1, and the width available to one row.
fn positions(rows: &ResultSet) -> (Vec<(f64, ResultRow<'_>)>, f64) {
    let position = |(at, row): (usize, ResultRow<'_>)| match rows.columns[0].kind {
        CellType::Date => Some(f64::from(date(row.at(0)?)?.to_epoch_days())),
        CellType::Time => Some(parse_time(row.at(0)?)? as f64),
        CellType::Number => number(row.at(0)),
        _ => Some(at as f64),
    };
    let mut positions: Vec<_> = rows.iter().enumerate().filter_map(|row| Some((position(row)?, row.1))).collect();
    positions.sort_by(|a, b| a.0.total_cmp(&b.0));
    let gaps = positions.windows(2).map(|pair| pair[1].0 - pair[0].0).filter(|&gap| gap > 0.0);
    let gap = gaps.min_by(f64::total_cmp).unwrap_or(1.0);
    let (first, last) = positions.first().zip(positions.last()).map_or((0.0, 0.0), |(first, last)| (first.0, last.0));
    let span = last - first + gap;
    positions.iter_mut().for_each(|(position, _)| *position = (*position - first + gap / 2.0) / span);
    (positions, (gap / span).clamp(0.004, 0.12))
}

/// The positions that get a label: the last one, and each earlier one whose label would not overlap.
fn labelled<T>(positions: &[(f64, T)]) -> impl Iterator<Item = &(f64, T)> {
    let mut free_until = f64::INFINITY;
    positions.iter().rev().filter(move |&&(position, _)| {
        let has_room = position <= free_until;
        if has_room {
            free_until = position - LABEL_WIDTH * if position > NEAR_END { 1.5 } else { 1.0 };
        }
        has_room
    })
}

/// `None` if there is no number to draw.
pub(crate) fn chart(rows: &ResultSet, shape: ChartType) -> Option<Markup> {
    let series: Vec<usize> = (1..rows.columns.len()).filter(|&at| rows.columns[at].kind == CellType::Number).collect();
    let (omitted, series) =
        (series.len().saturating_sub(MAX_SERIES), series.into_iter().take(MAX_SERIES).collect::<Vec<_>>());
    let first = rows.columns.first()?;
    let (positions, _) = positions(rows);
    // Vertical bars at the same x position would hide each other.
    let are_distinct = !positions.is_empty() && positions.windows(2).all(|pair| pair[0].0 < pair[1].0);
    let is_xy_plot =
        shape == ChartType::Line || (matches!(first.kind, CellType::Date | CellType::Time) && are_distinct);
    let drawn: Vec<ResultRow<'_>> =
        if is_xy_plot { positions.iter().map(|&(_, row)| row).collect() } else { rows.iter().take(MAX_BARS).collect() };
    let values: Vec<f64> =
        drawn.iter().flat_map(|row| series.iter().filter_map(move |&at| number(row.at(at)))).collect();
    let chart = (!values.is_empty()).then(|| Chart { rows, series, axis: Axis::over(values.iter().copied()) })?;
    let unplaced = if is_xy_plot { rows.len() - positions.len() } else { 0 };
    Some(html! {
        figure.chart {
            .legend {
                @for (colour, &at) in chart.series.iter().enumerate() {
                    span { span class={ "key c" (colour) } {} (chart.name(at)) }
                }
                @if omitted > 0 { span { "(" (omitted) " more not drawn)" } }
                @if unplaced > 0 { span { "(" (count(unplaced as u64, "row")) " without " (chart.name(0)) " not drawn)" } }
            }
            @if is_xy_plot { (chart.xy_plot(shape)) } @else { (chart.horizontal_bars()) }
        }
    })
}

impl Chart<'_> {
    fn name(&self, column: usize) -> String {
        self.rows.columns[column].name.replace('_', " ")
    }

    fn horizontal_bars(&self) -> Markup {
        let zero = self.axis.fraction(0.0);
        html! {
            .bars {
                .axis-name { (self.name(0)) }
                @for row in self.rows.iter().take(MAX_BARS) {
                    @for (colour, &at) in self.series.iter().enumerate() {
                        @let end = number(row.at(at)).map_or(zero, |value| self.axis.fraction(value));
                        bdi.name title=[row.at(0)] { @if colour == 0 { (category(row)) } }
                        svg height="14" aria-hidden="true" {
                            rect class={ "c" (colour) } x=(percent(zero.min(end))) width=(percent((end - zero).abs())) height="14" rx="2" {}
                        }
                        span.num { (row.at(at).unwrap_or(NO_NUMBER)) }
                    }
                }
            }
            @if self.rows.len() > MAX_BARS { p.muted { "The first " (MAX_BARS) " rows." } }
        }
    }

    /// A row's label on the x axis. A date or time omits the parts that do not tell the rows apart.
    fn label<'r>(&self, row: ResultRow<'r>) -> String {
        let (kind, text) = (self.rows.columns[0].kind, category(row));
        let all_have = |at: usize, rest: &str| {
            self.rows.iter().filter_map(|row| row.at(0)?.get(at..)).all(|it| it.starts_with(rest))
        };
        let is_day = kind == CellType::Date || (kind == CellType::Time && all_have(10, "T00:00:00"));
        let part = match kind {
            _ if is_day && all_have(7, "-01") => text.get(..7),
            _ if is_day => text.get(..10),
            CellType::Time if !all_have(0, text.get(..4).unwrap_or_default()) => text.get(..10),
            CellType::Time => return text.get(5..16).unwrap_or(text).replace('T', " "),
            _ => Some(&text[..text.floor_char_boundary(12)]),
        };
        part.unwrap_or(text).to_owned()
    }

    fn xy_plot(&self, shape: ChartType) -> Markup {
        let ((positions, room), y) =
            (positions(self.rows), |value: f64| 8.0 + HEIGHT * (1.0 - self.axis.fraction(value)));
        let (width, pixels) = (0.8 * room / self.series.len() as f64, |y: f64| format!("{y:.1}"));
        let is_utc = self.rows.columns[0].kind == CellType::Time
            && positions.iter().all(|(_, row)| row.at(0).is_some_and(|it| it.ends_with('Z')));
        let is_dated = matches!(self.rows.columns[0].kind, CellType::Date | CellType::Time);
        let series: Vec<String> = self.series.iter().map(|&at| self.name(at)).collect();
        html! {
            .plot {
                svg height=(HEIGHT + 32.0) role="img" aria-label={ (series.join(", ")) " by " (self.name(0)) } {
                    @for (tick, label) in self.axis.ticks() {
                        line.rule x1="0" x2="100%" y1=(pixels(y(tick))) y2=(pixels(y(tick))) {}
                        text x="-6" y=(pixels(y(tick) + 4.0)) text-anchor="end" { (label) }
                    }
                    @for (position, row) in labelled(&positions) {
                        @let anchor = if *position > NEAR_END { "end" } else { "middle" };
                        line.rule x1=(percent(*position)) x2=(percent(*position)) y1="8" y2=(HEIGHT + 14.0) {}
                        text x=(percent(*position)) y=(HEIGHT + 26.0) text-anchor=(anchor) { (self.label(*row)) }
                    }
                    @for (colour, &at) in self.series.iter().enumerate() {
                        @let points: Vec<_> = positions.iter().filter_map(|&(x, row)| Some((x, y(number(row.at(at))?), row))).collect();
                        g class={ "c" (colour) } {
                            @for pair in points.windows(2).filter(|_| shape == ChartType::Line) {
                                line x1=(percent(pair[0].0)) y1=(pixels(pair[0].1)) x2=(percent(pair[1].0)) y2=(pixels(pair[1].1)) {}
                            }
                            @for &(x, top, row) in &points {
                                @let tip = html! { title { (category(row)) ": " (row.at(at).unwrap_or_default()) " " (self.name(at)) } };
                                @if shape == ChartType::Line {
                                    circle cx=(percent(x)) cy=(pixels(top)) r=(if points.len() > 60 { 1.5 } else { 3.5 }) { (tip) }
                                } @else {
                                    rect x=(percent(x - 0.4 * room + colour as f64 * width)) width=(percent(width))
                                        y=(pixels(top.min(y(0.0)))) height=(pixels((top - y(0.0)).abs())) { (tip) }
                                }
                            }
                        }
                    }
                }
            }
            figcaption.axis-name { (self.name(0)) @if is_utc { " (UTC)" } }
            // Paper has no tooltips, and labels on the marks would overlap.
            ul.values {
                @for &(_, row) in &positions {
                    li {
                        bdi.muted { @if is_dated { (self.label(row)) } @else { (category(row)) } }
                        @for (colour, &at) in self.series.iter().enumerate() {
                            " " span { @if self.series.len() > 1 { span class={ "key c" (colour) } {} } (row.at(at).unwrap_or(NO_NUMBER)) }
                        }
                    }
                }
            }
        }
    }
}
