//! Selects the images that belong to the main text.

use pagelake_parse::TagKind;

use super::blocks::Blocks;
use super::hints::{Hint, Hints};
use crate::element::{Element, self_and_ancestors};
use crate::outline::Outline;

/// An image that states a smaller width or height is an icon, a spacer or a tracking pixel.
const MIN_PIXELS: u32 = 33;

/// The elements of the images that are inside a kept line, or beside one in the same block. A figure counts as a whole,
/// even if its caption is not kept.
pub(super) fn of_main_text(outline: &Outline<'_>, blocks: &Blocks, is_kept: &[bool]) -> Vec<usize> {
    let (elements, lines) = (&outline.elements, &outline.lines.all);
    let is_kept_in = |line: usize, block: usize| blocks.all[block].lines.contains(&line) && is_kept[line];
    let is_main = |&image: &usize| {
        let (at, block) = (elements[image].text.start, blocks.of_element[image] as usize);
        let next = lines.partition_point(|line| line.text.end < at);
        if lines.get(next).is_some_and(|line| line.text.start < at) {
            return is_kept[next];
        }
        let is_beside = |block| is_kept_in(next, block) || (next > 0 && is_kept_in(next - 1, block));
        let figure = &blocks.all[block];
        let is_figure = self_and_ancestors(elements, image)
            .take_while(|&at| at >= figure.element && at > 0)
            .any(|at| blocks.element_hints[at].has_any(Hints::of(&[Hint::Figure, Hint::Caption])));
        let neighbours = [figure.lines.start.wrapping_sub(1), figure.lines.end];
        is_beside(block) || (is_figure && neighbours.into_iter().any(|line| is_kept_in(line, figure.parent)))
    };
    let images = (0..elements.len()).filter(|&at| elements[at].kind == TagKind::Img);
    let mut images: Vec<usize> = images.filter(is_main).filter(|&at| !is_icon(&elements[at])).collect();
    // A lazy image is often followed by a copy in `<noscript>`.
    images.dedup_by(|&mut copy, &mut image| {
        let is_beside = elements[copy].text.start == elements[image].text.start;
        is_beside
            && elements[elements[copy].parent].kind == TagKind::Noscript
            && elements[elements[image].parent].kind != TagKind::Noscript
    });
    images
}

fn is_icon(image: &Element<'_>) -> bool {
    let pixels = |name| image.attributes.get(name)?.trim_end_matches("px").parse::<u32>().ok();
    // A badge or a formula is low but wide.
    pixels("width").is_some_and(|width| width < MIN_PIXELS) || pixels("height").is_some_and(|height| height < 3)
}
