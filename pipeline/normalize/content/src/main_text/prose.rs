//! Finds the block that has the most prose and the fewest links, which in an article is its body.
//!
//! A line scores its length, minus its link text and a fixed cost. So prose is positive, and a menu negative. A block
//! scores the sum of its lines, but lines in boilerplate count against it.

use std::ops::Range;

use super::blocks::Blocks;
use super::hints::{Hint, Hints};
use crate::lines::Line;

/// The fixed cost of a line, in bytes. A shorter line costs about its own length, so a list or a poem scores near zero.
const LINE_COST: f64 = 30.0;

pub(super) fn score(line: &Line) -> f64 {
    let bytes = line.text.len() as f64;
    bytes - 1.5 * line.link_bytes as f64 - LINE_COST.min(1.1 * bytes)
}

/// Cumulative values, so that the sum over any range takes constant time.
pub(super) struct PrefixSums(Vec<f64>);

impl PrefixSums {
    pub(super) fn new(values: impl Iterator<Item = f64>) -> Self {
        let mut sum = 0.0;
        Self([0.0].into_iter().chain(values.map(|value| (sum += value, sum).1)).collect())
    }

    pub(super) fn over(&self, range: &Range<usize>) -> f64 {
        self.0[range.end] - self.0[range.start]
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Text,
    Boilerplate,
    Comments,
}

pub(super) struct Body {
    pub(super) block: usize,
    /// For each block, whether it is or is in boilerplate that does not enclose the body.
    pub(super) is_boilerplate: Vec<bool>,
}

pub(super) fn find_body(lines: &[Line], blocks: &Blocks) -> Body {
    let blocks = &blocks.all;
    let (scores, bytes) =
        (PrefixSums::new(lines.iter().map(score)), PrefixSums::new(lines.iter().map(|line| line.text.len() as f64)));
    let prose = PrefixSums::new(lines.iter().map(|line| score(line).max(0.0)));
    // A block that holds most of the page's prose is not boilerplate, whatever its class says.
    let role_of = |hints: Hints, share: f64| match share {
        _ if hints.has(Hint::Body) => Role::Text,
        ..0.95 if hints.has(Hint::Comments) => Role::Comments,
        ..0.6 if hints.has_any(Hints::BOILERPLATE) => Role::Boilerplate,
        _ => Role::Text,
    };
    let all_prose = prose.over(&blocks[0].lines).max(1.0);
    let roles: Vec<Role> = blocks.iter().map(|it| role_of(it.hints, prose.over(&it.lines) / all_prose)).collect();
    let mut sums: Vec<f64> = blocks.iter().map(|block| scores.over(&block.lines)).collect();
    for (at, block) in blocks.iter().enumerate().skip(1).rev() {
        let own = if roles[at] == Role::Text { sums[at] } else { -0.1 * bytes.over(&block.lines) };
        sums[block.parent] += own - scores.over(&block.lines);
    }
    let (mut trust, mut best) = (vec![1.0; blocks.len()], (0.0, 0));
    for (at, block) in blocks.iter().enumerate() {
        let (inherited, own) = match roles[at] {
            Role::Comments => (0.05, 1.0),
            Role::Boilerplate => (0.3, 1.0),
            Role::Text if block.hints.has(Hint::Body) => (1.0, 1.5),
            Role::Text if block.hints.has_any(Hints::of(&[Hint::Article, Hint::Main, Hint::Prose])) => (1.0, 1.2),
            Role::Text => (1.0, 1.0),
        };
        trust[at] = trust[block.parent] * inherited;
        let score = sums[at] * trust[at] * own;
        if score > 0.0 && score >= best.0 {
            best = (score, at);
        }
    }
    let (body, mut is_boilerplate) = (&blocks[best.1].lines, vec![false; blocks.len()]);
    for (at, block) in blocks.iter().enumerate() {
        let is_around = block.lines.start <= body.start && block.lines.end >= body.end;
        is_boilerplate[at] = is_boilerplate[block.parent] || (roles[at] != Role::Text && !is_around);
    }
    Body { block: best.1, is_boilerplate }
}
