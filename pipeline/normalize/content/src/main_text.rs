//! Selects a page's main text, by removing boilerplate.
//!
//! 1. A line scores its length, minus its link text and a fixed cost. So prose is positive, and a menu negative.
//! 2. An element scores the sum of its lines, but lines in boilerplate (see `hints`) count against it.
//! 3. The element with the highest score is selected, with any summary between it and the page's title.
//! 4. Boilerplate and lists of links are dropped from it, and so are short labels at its end.

use std::ops::Range;

use crate::hints::Hint;
use crate::lines::Line;
use crate::outline::Outline;

/// The fixed cost of a line, in bytes. A shorter line costs about its own length, so a list or a poem scores near zero.
const LINE_COST: f64 = 30.0;
/// A line shorter than this that ends no sentence is taken for a label.
const LABEL_BYTES: usize = 40;
/// A summary has at least this many bytes, and the title stands at most this many lines before the body.
const SUMMARY_BYTES: usize = 100;
const TITLE_LINES: usize = 10;

fn score(line: &Line) -> f64 {
    let bytes = line.text.len() as f64;
    bytes - 1.5 * line.link_bytes as f64 - LINE_COST.min(1.1 * bytes)
}

fn is_links(line: &Line) -> bool {
    10 * line.link_bytes >= 7 * line.text.len()
}

/// Cumulative per-line values, so that the sum over any range of lines takes constant time.
struct PrefixSums(Vec<f64>);

impl PrefixSums {
    fn new(lines: &[Line], of: impl Fn(&Line) -> f64) -> Self {
        let mut sums = vec![0.0];
        lines.iter().for_each(|line| sums.push(sums[sums.len() - 1] + of(line)));
        Self(sums)
    }

    fn over(&self, lines: &Range<usize>) -> f64 {
        self.0[lines.end] - self.0[lines.start]
    }
}

struct ScoredElement {
    lines: Range<usize>,
    hint: Hint,
    parent: usize,
    score: f64,
}

/// Scores the elements that hold whole lines, in post-order. The last is the whole page.
fn score_elements(outline: &Outline<'_>) -> Vec<ScoredElement> {
    let all = &outline.lines.all;
    let (scores, prose) = (PrefixSums::new(all, score), PrefixSums::new(all, |line| score(line).max(0.0)));
    let as_boilerplate = PrefixSums::new(all, |line| -0.1 * line.text.len() as f64);
    let blocks = outline.blocks.iter().map(|block| (outline.lines.within(&block.text), block.hint));
    let (mut elements, mut without_parent): (Vec<ScoredElement>, Vec<usize>) = Default::default();
    for (lines, hint) in blocks.filter(|(lines, _)| !lines.is_empty()).chain([(0..all.len(), Hint::None)]) {
        let (mut score, at) = (scores.over(&lines), elements.len());
        while let Some(child) = without_parent.pop_if(|child| elements[*child].lines.start >= lines.start) {
            let child = &mut elements[child];
            child.parent = at;
            score += if child.hint.is_boilerplate() { as_boilerplate.over(&child.lines) } else { child.score };
            score -= scores.over(&child.lines);
        }
        // An element that holds most of the page's prose is not boilerplate, whatever its class says.
        let hint = match (hint, prose.over(&lines) / prose.over(&(0..all.len()))) {
            (Hint::Aside, 0.6..) | (Hint::Comments, 0.95..) => Hint::None,
            _ => hint,
        };
        without_parent.push(at);
        elements.push(ScoredElement { lines, hint, parent: at, score });
    }
    elements
}

/// The lines of the element with the highest score. Scores inside boilerplate are heavily discounted.
fn choose(elements: &[ScoredElement]) -> Range<usize> {
    let (mut trust, mut best) = (vec![1.0; elements.len()], (0.0, elements.len() - 1));
    for (at, element) in elements.iter().enumerate().rev() {
        let (inherited, own) = match element.hint {
            Hint::Comments => (0.05, 1.0),
            Hint::Aside => (0.3, 1.0),
            Hint::None => (1.0, 1.0),
            Hint::Content => (1.0, 1.2),
            Hint::Body => (1.0, 1.5),
        };
        trust[at] = trust[element.parent] * inherited;
        let score = element.score * trust[at] * own;
        if score > 0.0 && score >= best.0 {
            best = (score, at);
        }
    }
    elements[best.1].lines.clone()
}

/// For each line, whether it is in a boilerplate element that does not enclose the `body`.
fn boilerplate(elements: &[ScoredElement], body: &Range<usize>, line_count: usize) -> Vec<bool> {
    let (mut is_boilerplate, mut done_from) = (vec![false; line_count], line_count);
    for ScoredElement { lines, hint, .. } in elements.iter().rev() {
        let is_around = lines.start <= body.start && lines.end >= body.end;
        if hint.is_boilerplate() && lines.end <= done_from && !is_around {
            is_boilerplate[lines.clone()].fill(true);
            done_from = lines.start;
        }
    }
    is_boilerplate
}

pub(crate) fn main_lines<'o>(outline: &'o Outline<'_>) -> Vec<&'o Line> {
    let (lines, elements) = (&outline.lines.all, score_elements(outline));
    let body = choose(&elements);
    let is_boilerplate = boilerplate(&elements, &body, lines.len());
    let title = (body.start.saturating_sub(TITLE_LINES)..body.start).rfind(|&at| lines[at].heading == 1);
    let summary = (title.unwrap_or(body.start)..body.start).filter(|&at| lines[at].text.len() > SUMMARY_BYTES);
    let is_label = |line: &Line| {
        line.text.len() < LABEL_BYTES && !outline.lines.text[line.text.clone()].ends_with(['.', '!', '。', '}', ';'])
    };
    let is_kept = |&at: &usize| {
        let heads_links = is_label(&lines[at]) && lines.get(at + 1).is_some_and(is_links);
        !is_boilerplate[at] && !is_links(&lines[at]) && !heads_links
    };
    let mut kept: Vec<&Line> = summary.chain(body).filter(is_kept).map(|at| &lines[at]).collect();
    // More than a few short lines at the end are a list or a table.
    let labels = kept.iter().rev().take_while(|line| line.heading > 0 || is_label(line)).count();
    if labels < kept.len() && labels <= 4 {
        kept.truncate(kept.len() - labels);
    }
    kept
}
