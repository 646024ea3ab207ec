//! Finds the block that has the most prose and the fewest links, which in an article is its body.
//!
//! A line scores its length, minus its link text and a fixed cost. So prose is positive, and a menu negative. A block
//! scores the sum of its lines, but lines in boilerplate count against it.

use std::ops::Range;

use super::blocks::Block;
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
        let (mut sums, mut sum) = (Vec::with_capacity(values.size_hint().0 + 1), 0.0);
        sums.push(sum);
        sums.extend(values.map(|value| {
            sum += value;
            sum
        }));
        Self(sums)
    }

    #[inline]
    pub(super) fn over(&self, range: &Range<usize>) -> f64 {
        self.0[range.end] - self.0[range.start]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Text,
    Boilerplate,
    Comments,
    /// A footer, a navigation bar, a dialog or a cookie notice, which is never the body however long it is.
    Frame,
}

pub(super) struct Body {
    pub(super) block: usize,
    /// For each block, the greatest role of it and its ancestors, except those that enclose the body.
    pub(super) roles: Vec<Role>,
}

fn roles_of(lines: &[Line], blocks: &[Block]) -> Vec<Role> {
    const FRAME: Hints = Hints::of(&[Hint::FooterTag, Hint::NavTag, Hint::Consent, Hint::Dialog]);
    const CONTENT: Hints = Hints::of(&[Hint::Main, Hint::Article]);
    let prose = PrefixSums::new(lines.iter().map(|line| score(line).max(0.0)));
    let titles = PrefixSums::new(lines.iter().map(|line| f64::from(line.heading == 1)));
    let main = blocks.iter().find(|block| block.hints.has(Hint::Main)).map(|block| block.lines.start);
    let holds_page = |lines: &Range<usize>| titles.over(lines) > 0.0 || main.is_some_and(|main| lines.contains(&main));
    // Comments that start right under the title are a thread, with no article for them to be about.
    let title = lines.iter().position(|line| line.heading == 1);
    let first_comment = |title| {
        blocks.iter().find(|it| it.hints.has(Hint::Comments) && it.lines.start > title && prose.over(&it.lines) > 0.0)
    };
    let is_thread = title.is_some_and(|title| {
        first_comment(title).is_some_and(|it| prose.over(&(title + 1..it.lines.start)) < LINE_COST)
    });
    let mut is_in_content = vec![false; blocks.len()];
    let roles = blocks.iter().enumerate().map(|(at, Block { lines, hints, parent, .. })| {
        is_in_content[at] = is_in_content[*parent] || hints.has_any(CONTENT);
        // A block that holds most of the page's prose is a wrapper with a misleading class.
        match prose.over(lines) / prose.over(&blocks[0].lines).max(1.0) {
            _ if hints.has(Hint::Body) => Role::Text,
            _ if hints.has_any(FRAME) && !holds_page(lines) && !is_in_content[at] => Role::Frame,
            ..0.95 if hints.has(Hint::Comments) && !is_thread => Role::Comments,
            ..0.6 if hints.has_any(Hints::BOILERPLATE) => Role::Boilerplate,
            _ => Role::Text,
        }
    });
    roles.collect()
}

pub(super) fn find_body(lines: &[Line], blocks: &[Block]) -> Body {
    let scores = PrefixSums::new(lines.iter().map(score));
    let bytes = PrefixSums::new(lines.iter().map(|line| line.text.len() as f64));
    let mut roles = roles_of(lines, blocks);
    let mut sums: Vec<f64> = blocks.iter().map(|block| scores.over(&block.lines)).collect();
    for (at, block) in blocks.iter().enumerate().skip(1).rev() {
        let own = if roles[at] == Role::Text { sums[at] } else { -0.1 * bytes.over(&block.lines) };
        sums[block.parent] += own - scores.over(&block.lines);
    }
    let (mut trust, mut best) = (vec![1.0; blocks.len()], (0.0, 0));
    for (at, block) in blocks.iter().enumerate() {
        let (inherited, own) = match roles[at] {
            Role::Frame => (0.0, 1.0),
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
    let body = &blocks[best.1].lines;
    for (at, block) in blocks.iter().enumerate() {
        let is_around = block.lines.start <= body.start && block.lines.end >= body.end;
        roles[at] = if is_around && roles[at] != Role::Frame { Role::Text } else { roles[at].max(roles[block.parent]) };
    }
    Body { block: best.1, roles }
}
