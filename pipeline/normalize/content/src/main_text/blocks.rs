//! The tree of a page's blocks: the elements that hold whole lines.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::hints::{Hint, HintReader, Hints};
use crate::element::Element;
use crate::outline::Outline;

/// An element and the wrappers around it that have the same lines.
pub(super) struct Block {
    pub(super) lines: Range<usize>,
    /// Block 0 is the whole page, and is its own parent.
    pub(super) parent: usize,
    /// The outermost of its elements.
    pub(super) element: usize,
    pub(super) hints: Hints,
    /// A hash of its innermost element's name and first class, and of the nearest class around that. The posts of a
    /// thread, or the prices of a list, have the same one.
    pub(super) template: u64,
}

pub(super) struct Blocks {
    /// In document order.
    pub(super) all: Vec<Block>,
    /// The innermost block of each line.
    pub(super) of_line: Vec<usize>,
    /// The innermost block that each element is or is in.
    pub(super) of_element: Vec<u32>,
    pub(super) element_hints: Vec<Hints>,
}

impl Blocks {
    pub(super) fn of(outline: &Outline<'_>) -> Self {
        let (elements, lines) = (&outline.elements, &outline.lines);
        let page = Block { lines: 0..lines.all.len(), parent: 0, element: 0, hints: Hints::default(), template: 0 };
        let (mut all, mut of_element) = (Vec::with_capacity(2 * lines.all.len()), vec![0_u32; elements.len()]);
        all.push(page);
        let mut element_hints = vec![Hints::default(); elements.len()];
        let mut nearest_classes = vec![""; elements.len()];
        let (mut reader, mut first, mut is_in_code) = (HintReader::default(), 0, vec![false; elements.len()]);
        for (at, element) in elements.iter().enumerate().skip(1) {
            let parent = of_element[element.parent] as usize;
            (of_element[at], is_in_code[at]) = (parent as u32, is_in_code[element.parent]);
            nearest_classes[at] = nearest_classes[element.parent];
            first += lines.all[first..].iter().take_while(|line| line.text.start < element.text.start).count();
            if lines.all.get(first).is_none_or(|line| line.text.end > element.text.end) {
                continue;
            }
            let candidates = &lines.all[first..all[parent].lines.end];
            let own = first..first + candidates.partition_point(|line| line.text.end <= element.text.end);
            // Highlighted code has classes such as `comment` and `meta`.
            if !(is_in_code[at] && element.name == "span") {
                element_hints[at] = reader.hints_of(element, has_topic_id(outline, element, first));
            }
            is_in_code[at] |= element_hints[at].has(Hint::Code);
            if own != all[parent].lines {
                of_element[at] = all.len() as u32;
                all.push(Block { lines: own, parent, element: at, hints: Hints::default(), template: 0 });
            }
            let (block, outer_class) = (&mut all[of_element[at] as usize], nearest_classes[at]);
            let class = match element.class.split(|c: char| c == ' ' || c.is_ascii_digit()).next() {
                Some("") if matches!(&*element.name, "nav" | "header" | "footer" | "aside" | "article" | "main") => {
                    &element.name
                }
                class => class.unwrap_or_default(),
            };
            nearest_classes[at] = if class.is_empty() { outer_class } else { class };
            block.hints = block.hints.with(element_hints[at]);
            block.template = FixedState::default().hash_one((&element.name, class, outer_class));
        }
        let of_line = lines.all.iter().enumerate().map(|(at, line)| innermost(&all, of_element[line.element], at));
        Self { of_line: of_line.collect(), all, of_element, element_hints }
    }

    /// The template of each line.
    pub(super) fn templates(&self) -> impl Iterator<Item = u64> {
        self.of_line.iter().map(|&block| self.all[block].template)
    }
}

/// The first of a block and its ancestors that has a line.
fn innermost(blocks: &[Block], block: u32, line: usize) -> usize {
    let mut at = block as usize;
    while at > 0 && !blocks[at].lines.contains(&line) {
        at = blocks[at].parent;
    }
    at
}

/// Whether an element's id only names what its text is about, for links to point at. Documentation generators make it
/// from a heading, an option or a function's name.
fn has_topic_id(outline: &Outline<'_>, element: &Element<'_>, first_line: usize) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        text.bytes().take(200).filter(u8::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase())
    }
    let line = &outline.lines.all[first_line];
    let is_text = matches!(&*element.name, "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "dt" | "dd" | "a" | "code" | "tr");
    // Blogs write the same for their readers' comments.
    let is_from_heading =
        || line.heading > 0 && element.id != "comments" && letters(element.id).eq(letters(outline.lines.text_of(line)));
    !element.id.is_empty() && (is_text || element.id.contains('.') || is_from_heading())
}
