//! Keeps the lines that belong with kept ones. The model judges each line alone, and would drop a short item, a linked
//! cell or a line of code from the middle of a text.

use pagelake_parse::TagKind;

use super::blocks::Blocks;
use super::hints::{Hint, Hints};
use super::prose::PrefixSums;
use crate::lines::Line;
use crate::outline::Outline;

/// A table or a list of definitions is kept whole if this share of it is kept.
const TABLE_SHARE: f64 = 0.3;
/// A block is running text if this share of it is kept, and at least this many bytes.
const RUNNING_TEXT_SHARE: f64 = 0.6;
const RUNNING_TEXT_BYTES: f64 = 100.0;
/// The log-odds that a line needs in running text: between kept lines, or after the last.
const MIN_INSIDE: f32 = -2.5;
const MIN_AT_END: f32 = -1.5;
/// The same for a line that has none of `TEXT_MARKUP`, between kept lines.
const MIN_UNMARKED: f32 = -0.5;

const TEXT_MARKUP: Hints = Hints::of(&[Hint::Paragraph, Hint::Item, Hint::Cell, Hint::Quote, Hint::Code]);
/// What keeps even code out of the text around it.
const NEVER_TEXT: Hints = Hints::of(&[Hint::Comments, Hint::Control, Hint::Dialog, Hint::Sidebar, Hint::AsideTag]);
const SET_APART: Hints = {
    use Hint::*;
    Hints::BOILERPLATE.with(Hints::of(&[Comments, Hidden, Toc, Action, Figure, Card, Slider, Widget, Review, Filter]))
};

struct Coverage {
    all: PrefixSums,
    kept: PrefixSums,
}

impl Coverage {
    fn of(lines: &[Line], is_kept: &[bool]) -> Self {
        let bytes = || lines.iter().map(|line| line.text.len() as f64);
        let kept = bytes().zip(is_kept).map(|(bytes, &is_kept)| f64::from(is_kept) * bytes);
        Self { all: PrefixSums::new(bytes()), kept: PrefixSums::new(kept) }
    }
}

/// If half of at least four lines with the same markup are kept, such as the prices of a list, keeps all that score
/// more than `least`.
pub(super) fn complete_repeats(blocks: &Blocks, log_odds: &[f32], least: f32, is_kept: &mut [bool]) {
    let counts = blocks.sum_by_template(|(all, kept): &mut (usize, usize), line| {
        (*all, *kept) = (*all + 1, *kept + usize::from(is_kept[line]));
    });
    for (line, (is_kept, &score)) in is_kept.iter_mut().zip(log_odds).enumerate() {
        *is_kept |= score > least && matches!(counts[blocks.template_of(line)], (all @ 4.., kept) if 2 * kept >= all);
    }
}

/// A table with blank cells, or a definition without its term, would say something else than the page does.
pub(super) fn complete_tables(outline: &Outline<'_>, blocks: &Blocks, is_kept: &mut [bool]) {
    let (Coverage { all, kept }, mut done) = (Coverage::of(&outline.lines.all, is_kept), 0);
    for (at, element) in outline.elements.iter().enumerate() {
        if at < done || !matches!(element.kind, TagKind::Table | TagKind::Dl) || element.text.is_empty() {
            continue;
        }
        let lines = &blocks.all[blocks.of_element[at] as usize].lines;
        let is_its_own = all.over(lines) <= element.text.len() as f64;
        if is_its_own
            && kept.over(lines) >= TABLE_SHARE * all.over(lines)
            && (element.kind == TagKind::Dl || outline.is_data_table(at))
        {
            is_kept[lines.clone()].fill(true);
            done = element.end;
        }
    }
}

/// Keeps the heading of kept text, and the code, paragraphs, items and cells in running text, unless markup sets them apart.
pub(super) fn close_gaps(lines: &[Line], blocks: &Blocks, log_odds: &[f32], is_kept: &mut [bool]) {
    let Coverage { all, kept } = Coverage::of(lines, is_kept);
    // For each block: the nearest running text around it, and the hints on the way there or to any kept text.
    let mut around: Vec<(Option<usize>, Hints, Hints)> = Vec::with_capacity(blocks.all.len());
    for (at, block) in blocks.all.iter().enumerate() {
        let (text, to_text, to_kept) = around.get(block.parent).copied().unwrap_or_default();
        let kept = kept.over(&block.lines);
        around.push(match kept {
            _ if kept >= RUNNING_TEXT_BYTES.max(RUNNING_TEXT_SHARE * all.over(&block.lines)) => {
                (Some(at), Hints::default(), Hints::default())
            }
            0.0 => (text, to_text.with(block.hints), to_kept.with(block.hints)),
            _ => (text, to_text.with(block.hints), Hints::default()),
        });
    }
    for at in (0..lines.len()).rev() {
        let (text, hints, hints_to_kept) = around[blocks.of_line[at]];
        let is_code = lines[at].is_code || hints.has(Hint::Code);
        let least = match text.map(|text| &blocks.all[text].lines) {
            _ if is_kept[at] => continue,
            _ if lines[at].heading > 0 && is_kept.get(at + 1) == Some(&true) && !hints_to_kept.has_any(SET_APART) => {
                MIN_INSIDE
            }
            None => continue,
            Some(_) if hints.has_any(if is_code { NEVER_TEXT } else { SET_APART }) => continue,
            Some(text) => match [text.start..at, at..text.end].map(|side| kept.over(&side) > 0.0) {
                _ if lines[at].is_code => MIN_INSIDE,
                [true, true] if hints.has_any(TEXT_MARKUP) => MIN_INSIDE,
                [true, true] => MIN_UNMARKED,
                [true, false] if hints.has_any(TEXT_MARKUP) => MIN_AT_END,
                _ => continue,
            },
        };
        is_kept[at] = log_odds[at] > least;
    }
}
