//! Selects a page's main text.
//!
//! 1. `blocks` finds the elements that hold whole lines, with the `hints` of their names and classes.
//! 2. `features` describes each line: its `wording`, its blocks, and where it stands to the title and to the `prose`.
//! 3. The `model` scores each line.
//! 4. `selection` keeps the best lines, `gaps` adds those between them, and `pictures` adds their images.

mod blocks;
mod features;
mod gaps;
mod hints;
mod model;
mod pictures;
mod prose;
mod selection;
mod wording;

use pagelake_parse::{Page, Resolver};
use serde_json::Value;

use crate::lines::Line;
use crate::outline::Outline;
use crate::structured_data::StructuredData;
use features::Features;
use prose::Role;

const MENU_LOG_ODDS: f32 = -5.0;

#[derive(Default)]
pub(crate) struct MainText<'o> {
    pub(crate) lines: Vec<&'o Line>,
    /// The elements of its images.
    pub(crate) images: Vec<usize>,
}

impl<'o> MainText<'o> {
    /// `items` are the page's JSON-LD. A page past the outline's limits has no main text.
    pub(crate) fn of(page: &Page<'_>, outline: &'o Outline<'_>, items: &[Value]) -> Self {
        let lines = &outline.lines.all;
        if lines.is_empty() || !outline.is_whole {
            return Self::default();
        }
        let features = Features::of(page, outline, items);
        // The links of menus and footers are many, and need no model.
        let is_menu = |line: usize| lines[line].link_bytes > 0 && features.role_of(line) == Role::Frame;
        let scored: Vec<usize> = (0..lines.len()).filter(|&line| !is_menu(line)).collect();
        let scores = model::log_odds(scored.len(), |at, row| features.push_row(scored[at], row));
        let mut log_odds = vec![MENU_LOG_ODDS; lines.len()];
        scored.into_iter().zip(scores).for_each(|(line, score)| log_odds[line] = score);
        let is_kept = selection::select(outline, &features, log_odds);
        let kept = lines.iter().zip(&is_kept).filter_map(|(line, is_kept)| is_kept.then_some(line));
        Self { lines: kept.collect(), images: pictures::of_main_text(outline, &features.blocks, &is_kept) }
    }
}

/// For training the model: each line's text, a number that lines with the same markup share, and its features.
pub fn training_rows(page: &Page<'_>) -> Vec<(String, u64, Vec<u8>)> {
    let Some(html) = &page.html else { return Vec::new() };
    let (outline, resolver) = (Outline::of(html), Resolver::default());
    let data = StructuredData::new(html, &outline, &resolver);
    let features = Features::of(page, &outline, data.json_ld_trees());
    let rows = outline.lines.all.iter().enumerate().map(|(at, line)| {
        let (template, mut row) = (features.blocks.all[features.blocks.of_line[at]].template as u64, Vec::new());
        features.push_row(at, &mut row);
        (outline.lines.text_of(line).to_owned(), template, row)
    });
    rows.collect()
}
