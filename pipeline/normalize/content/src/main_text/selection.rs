//! Turns the model's scores into the set of lines to keep.

use foldhash::HashMap;

use super::blocks::Blocks;
use super::features::Features;
use super::hints::{Hint, Hints};
use super::prose::{PrefixSums, Role};
use crate::lines::Line;

/// A line with lower log-odds is never kept for its score alone, even if the page has nothing better.
const MIN_LOG_ODDS: f32 = -2.0;
/// A block is running text if this share of it is kept, and at least this many bytes.
const RUNNING_TEXT: f64 = 0.7;
const RUNNING_TEXT_BYTES: f64 = 200.0;
/// In running text, a line needs only these log-odds between kept lines, or these after the last one.
const MIN_LOG_ODDS_INSIDE: f32 = -2.5;
const MIN_LOG_ODDS_AT_END: f32 = -1.5;
/// The model has seen few pages with fewer lines than this.
const FEW_LINES: f32 = 50.0;

const TEXT_MARKUP: Hints = Hints::of(&[Hint::Paragraph, Hint::Item, Hint::Cell, Hint::Quote, Hint::Code]);
const SET_APART: Hints = {
    use Hint::*;
    Hints::BOILERPLATE.with(Hints::of(&[Comments, Hidden, Toc, Action, Figure, Card, Slider, Widget, Review, Filter]))
};

/// For each line, whether it is main text.
pub(super) fn select(lines: &[Line], features: &Features<'_>, mut log_odds: Vec<f32>) -> Vec<bool> {
    trust_markup(lines, features, &mut log_odds);
    lift_to_template(lines, &features.blocks, &mut log_odds);
    let threshold = best_threshold(lines, &log_odds).max(MIN_LOG_ODDS);
    let mut is_kept: Vec<bool> = log_odds.iter().map(|&score| score >= threshold).collect();
    close_gaps(lines, features, &log_odds, &mut is_kept);
    is_kept
}

/// The smaller a page is, the less the model has to go by, and the likelier its boilerplate is marked as such. A page's
/// frame scores less at any size, because a cookie notice reads like prose.
fn trust_markup(lines: &[Line], features: &Features<'_>, log_odds: &mut [f32]) {
    let smallness = (1.0 - lines.len() as f32 / FEW_LINES).max(0.0);
    for (at, (line, score)) in lines.iter().zip(log_odds).enumerate() {
        *score += match features.role_of(at) {
            Role::Frame => -2.0 - 2.0 * smallness,
            Role::Boilerplate | Role::Comments => -2.0 * smallness,
            Role::Text if line.link_bytes == 0 => 1.5 * smallness,
            Role::Text => 0.0,
        };
    }
}

/// Moves a low score towards the mean of the lines with the same markup, so that a short reply stays with the long ones.
fn lift_to_template(lines: &[Line], blocks: &Blocks, log_odds: &mut [f32]) {
    let templates = || blocks.of_line.iter().map(|&block| blocks.all[block].template);
    let mut sums = HashMap::<u64, (f32, f32)>::default();
    for ((template, line), score) in templates().zip(lines).zip(&*log_odds) {
        let (sum, bytes) = sums.entry(template).or_default();
        (*sum, *bytes) = (*sum + score * line.text.len() as f32, *bytes + line.text.len() as f32);
    }
    for (template, score) in templates().zip(log_odds) {
        let (sum, bytes) = sums[&template];
        *score += 0.4 * (sum / bytes - *score).max(0.0);
    }
}

/// The score from which keeping lines gives the highest expected F1 score of bytes. It is lower on a page where the
/// model is sure of nothing, such as a list.
fn best_threshold(lines: &[Line], log_odds: &[f32]) -> f32 {
    let mut ranked: Vec<(f32, f64)> =
        log_odds.iter().zip(lines).map(|(&it, line)| (it, line.text.len() as f64)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let expected: f64 = ranked.iter().map(|&(score, bytes)| probability(score) * bytes).sum();
    let (mut right, mut kept, mut best) = (0.0, 0.0, (0.0, 0.0));
    for (score, bytes) in ranked {
        (right, kept) = (right + probability(score) * bytes, kept + bytes);
        if right / (kept + expected) > best.0 {
            best = (right / (kept + expected), score);
        }
    }
    best.1
}

/// The logistic function, moved a little towards dropping a line. It avoids `exp`, whose last bit differs by platform.
fn probability(log_odds: f32) -> f64 {
    let against = (0..8).fold(1.0 - (f64::from(log_odds) - 0.25) / 256.0, |power, _| power * power);
    1.0 / (1.0 + against)
}

/// Keeps the heading of kept text, and the paragraphs, items and cells of running text, unless markup sets them apart.
/// The model judges each line alone, and would drop a short item or a link from the middle of a list.
fn close_gaps(lines: &[Line], features: &Features<'_>, log_odds: &[f32], is_kept: &mut [bool]) {
    let blocks = &features.blocks;
    let bytes = |line: &Line| line.text.len() as f64;
    let all = PrefixSums::new(lines.iter().map(bytes));
    let kept = PrefixSums::new(lines.iter().zip(&*is_kept).map(|(line, &is_kept)| f64::from(is_kept) * bytes(line)));
    // For each block: the nearest one around it that has enough kept text, and the hints on the way there.
    let mut around: Vec<(usize, Hints)> = Vec::new();
    for (at, block) in blocks.all.iter().enumerate() {
        let outer = around.get(block.parent).filter(|_| kept.over(&block.lines) < RUNNING_TEXT_BYTES);
        around.push(outer.map_or((at, Hints::default()), |&(outer, hints)| (outer, hints.with(block.hints))));
    }
    for at in (0..lines.len()).rev() {
        let (block, hints) = around[blocks.of_line[at]];
        let block = &blocks.all[block].lines;
        // As in "Back to top", under each post.
        let is_control = lines[at].link_bytes > 0 && lines[at].heading == 0 && features.is_repeated(at);
        if is_kept[at] || is_control || hints.has_any(SET_APART) {
            continue;
        }
        let is_next_kept = is_kept.get(at + 1) == Some(&true);
        let is_running_text = kept.over(block) >= RUNNING_TEXT * all.over(block) && kept.over(&(block.start..at)) > 0.0;
        let least = if kept.over(&(at..block.end)) > 0.0 { MIN_LOG_ODDS_INSIDE } else { MIN_LOG_ODDS_AT_END };
        is_kept[at] = match lines[at].heading {
            0 => is_running_text && hints.has_any(TEXT_MARKUP) && log_odds[at] > least,
            _ => is_next_kept && log_odds[at] > MIN_LOG_ODDS_INSIDE,
        };
    }
}
