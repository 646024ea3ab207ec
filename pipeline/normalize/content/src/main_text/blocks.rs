//! The tree of a page's blocks: the elements that hold whole lines.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use pagelake_parse::TagKind;

use super::hints::{Hint, HintReader, Hints};
use crate::element::Element;
use crate::lines::Line;
use crate::outline::Outline;

/// An element and the wrappers around it that have the same lines.
pub(super) struct Block {
    pub(super) lines: Range<usize>,
    /// Block 0 is the whole page, and is its own parent.
    pub(super) parent: usize,
    /// The outermost of its elements.
    pub(super) element: usize,
    pub(super) hints: Hints,
    /// A small number that stands for its innermost element's name and first class, and the nearest class around that.
    /// The posts of a thread, or the prices of a list, have the same one.
    pub(super) template: usize,
}

pub(super) struct Blocks {
    /// In document order.
    pub(super) all: Vec<Block>,
    /// The innermost block of each line.
    pub(super) of_line: Vec<usize>,
    /// The innermost block that each element is or is in.
    pub(super) of_element: Vec<u32>,
    pub(super) element_hints: Vec<Hints>,
    /// One more than the greatest [`Block::template`].
    template_count: usize,
}

impl Blocks {
    pub(super) fn of(outline: &Outline<'_>) -> Self {
        let (elements, lines) = (&outline.elements, &outline.lines);
        let page = Block { lines: 0..lines.all.len(), parent: 0, element: 0, hints: Hints::default(), template: 0 };
        let (mut all, mut of_element) = (Vec::with_capacity(2 * lines.all.len()), vec![0_u32; elements.len()]);
        all.push(page);
        let mut element_hints = vec![Hints::default(); elements.len()];
        let mut nearest_classes = vec![""; elements.len()];
        let (mut reader, mut first, mut is_in_code) = (HintReader::new(), 0, vec![false; elements.len()]);
        let mut templates = HashMap::with_capacity(256);
        for (at, element) in elements.iter().enumerate().skip(1) {
            let parent = of_element[element.parent] as usize;
            (of_element[at], is_in_code[at]) = (parent as u32, is_in_code[element.parent]);
            nearest_classes[at] = nearest_classes[element.parent];
            first += lines.all[first..].iter().take_while(|line| line.text.start < element.text.start).count();
            if lines.all.get(first).is_none_or(|line| line.text.end > element.text.end) {
                continue;
            }
            let (candidates, is_inside) =
                (&lines.all[first..all[parent].lines.end], |line: &Line| line.text.end <= element.text.end);
            // Most elements have one line, which needs no search.
            let searched = if candidates.get(1).is_some_and(is_inside) {
                candidates
            } else {
                &candidates[..candidates.len().min(1)]
            };
            let own = first..first + searched.partition_point(is_inside);
            // Highlighted code has classes such as `comment` and `meta`.
            if !(is_in_code[at] && element.kind == TagKind::Span) {
                element_hints[at] = reader.hints_of(element, has_topic_id(outline, element, first));
            }
            is_in_code[at] |= element_hints[at].has(Hint::Code);
            if own != all[parent].lines {
                of_element[at] = all.len() as u32;
                all.push(Block { lines: own, parent, element: at, hints: Hints::default(), template: 0 });
            }
            let (block, outer_class) = (&mut all[of_element[at] as usize], nearest_classes[at]);
            let class = match first_class(element) {
                "" if is_landmark(element.kind) => &element.name,
                class => class,
            };
            nearest_classes[at] = if class.is_empty() { outer_class } else { class };
            block.hints = block.hints.with(element_hints[at]);
            let next_template = templates.len() + 1;
            block.template = *templates.entry((&*element.name, class, outer_class)).or_insert(next_template);
        }
        let of_line = lines.all.iter().enumerate().map(|(at, line)| innermost(&all, of_element[line.element], at));
        Self { of_line: of_line.collect(), all, of_element, element_hints, template_count: templates.len() + 1 }
    }

    pub(super) fn template_of(&self, line: usize) -> usize {
        self.all[self.of_line[line]].template
    }

    /// A sum for each template. `add` is called with each line, and the sum of that line's template.
    pub(super) fn sum_by_template<T: Clone + Default>(&self, mut add: impl FnMut(&mut T, usize)) -> Vec<T> {
        let mut sums = vec![T::default(); self.template_count];
        (0..self.of_line.len()).for_each(|line| add(&mut sums[self.template_of(line)], line));
        sums
    }
}

fn is_landmark(kind: TagKind) -> bool {
    use TagKind::*;
    matches!(kind, Nav | Header | Footer | Aside | Article | Main)
}

/// Up to its first digit, which may number the items of a list.
fn first_class<'a>(element: &Element<'a>) -> &'a str {
    let end = element.class.bytes().position(|byte| byte == b' ' || byte.is_ascii_digit());
    &element.class[..end.unwrap_or(element.class.len())]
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
    let is_text = element.kind.heading_level().is_some()
        || matches!(element.kind, TagKind::Dt | TagKind::Dd | TagKind::A | TagKind::Code | TagKind::Tr);
    // Blogs write the same for their readers' comments.
    let is_from_heading =
        || line.heading > 0 && element.id != "comments" && letters(element.id).eq(letters(outline.lines.text_of(line)));
    !element.id.is_empty() && (is_text || element.id.contains('.') || is_from_heading())
}
