//! Selects a page's main text.

mod blocks;
mod hints;
mod pictures;
mod prose;

use crate::lines::Line;
use crate::outline::Outline;
use blocks::Blocks;

#[derive(Default)]
pub(crate) struct MainText<'o> {
    pub(crate) lines: Vec<&'o Line>,
    /// The elements of its images.
    pub(crate) images: Vec<usize>,
}

impl<'o> MainText<'o> {
    pub(crate) fn of(outline: &'o Outline<'_>) -> Self {
        let (lines, blocks) = (&outline.lines.all, Blocks::of(outline));
        let body = prose::find_body(lines, &blocks);
        let is_kept = |at| blocks.all[body.block].lines.contains(&at) && !body.is_boilerplate[blocks.of_line[at]];
        let is_kept: Vec<bool> = (0..lines.len()).map(is_kept).collect();
        let kept = lines.iter().zip(&is_kept).filter_map(|(line, is_kept)| is_kept.then_some(line));
        Self { lines: kept.collect(), images: pictures::of_main_text(outline, &blocks, &is_kept) }
    }
}
