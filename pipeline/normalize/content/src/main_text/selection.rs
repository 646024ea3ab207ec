//! Turns the model's scores into the set of lines to keep.

use super::blocks::Blocks;
use super::features::Features;
use super::gaps::{close_gaps, complete_repeats, complete_tables};
use super::prose::Role;
use crate::lines::Line;
use crate::outline::Outline;

/// A line with lower log-odds is never kept for its score alone, even if the page has nothing better.
const MIN_LOG_ODDS: f32 = -2.0;
/// The model has seen few pages with fewer lines than this.
const FEW_LINES: f32 = 50.0;

/// For each line, whether it is main text.
pub(super) fn select(outline: &Outline<'_>, features: &Features<'_>, mut log_odds: Vec<f32>) -> Vec<bool> {
    let lines = &outline.lines.all;
    trust_markup(lines, features, &mut log_odds);
    lift_to_template(lines, &features.blocks, &mut log_odds);
    let threshold = best_threshold(lines, &log_odds).max(MIN_LOG_ODDS);
    let mut is_kept: Vec<bool> = log_odds.iter().map(|&score| score >= threshold).collect();
    complete_repeats(&features.blocks, &log_odds, threshold - 1.0, &mut is_kept);
    complete_tables(outline, &features.blocks, &mut is_kept);
    close_gaps(lines, &features.blocks, &log_odds, &mut is_kept);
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
    let sums = blocks.sum_by_template(|(sum, bytes): &mut (f32, f32), line| {
        let length = lines[line].text.len() as f32;
        (*sum, *bytes) = (*sum + log_odds[line] * length, *bytes + length);
    });
    for (line, score) in log_odds.iter_mut().enumerate() {
        let (sum, bytes) = sums[blocks.template_of(line)];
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
