//! Puts blocks of Markdown into their lists and quotes.

use std::fmt::Write;

use foldhash::HashMap;
use pagelake_parse::TagKind;

use crate::element::{Element, children};

/// Deeper lists and quotes are flattened, which bounds the indentation of a line. markdown-it, for one, drops text that
/// is nested more than 20 levels deep, and counts a list and its item as two.
const MAX_NESTING: usize = 8;
/// CommonMark allows nine digits in an item's number.
const MAX_NUMBER: u32 = 999_999_999;
/// As wide as the marker of that number.
const WIDEST_INDENT: &str = "           ";

/// A list item or a quote.
struct Container {
    element: usize,
    /// What each of its lines after the first starts with.
    indent: &'static str,
}

pub(super) struct BlockWriter<'o> {
    elements: &'o [Element<'o>],
    /// For each element, the innermost list item or quote that it is or is in, or 0.
    containers: Vec<u32>,
    /// The containers of the last block, outermost first.
    open: Vec<Container>,
    /// The number of each item of an `<ol>`.
    numbers: HashMap<usize, u32>,
    pub(super) markdown: String,
}

impl<'o> BlockWriter<'o> {
    /// `capacity` is the expected length of the Markdown.
    pub(super) fn new(elements: &'o [Element<'o>], capacity: usize) -> Self {
        let (mut containers, mut depths) = (vec![0; elements.len()], vec![0_u8; elements.len()]);
        for (at, element) in elements.iter().enumerate().skip(1) {
            let depth = depths[element.parent];
            let is_container =
                matches!(element.kind, TagKind::Li | TagKind::Blockquote) && usize::from(depth) < MAX_NESTING;
            containers[at] = if is_container { at as u32 } else { containers[element.parent] };
            depths[at] = depth + u8::from(is_container);
        }
        Self {
            elements,
            containers,
            open: Vec::new(),
            numbers: item_numbers(elements),
            markdown: String::with_capacity(capacity),
        }
    }

    /// Adds a paragraph, a heading, a block of code or a table, inside the containers of `element`.
    pub(super) fn add(&mut self, element: usize, block: &str) {
        if block.is_empty() {
            return;
        }
        let outer = |&at: &usize| Some(self.containers[self.elements[at].parent] as usize);
        let innermost = Some(self.containers[element] as usize);
        let mut path: Vec<usize> = std::iter::successors(innermost, outer).take_while(|&at| at > 0).collect();
        path.reverse();
        let shared = self.open.iter().zip(&path).take_while(|(open, at)| open.element == **at).count();
        let is_tight = path.get(shared).is_some_and(|&item| self.follows_directly(item, shared));
        self.open.truncate(shared);
        if !self.markdown.is_empty() {
            if !is_tight {
                self.push_line("");
            }
            self.push_indented("");
        }
        for &element in &path[shared..] {
            let indent = self.push_marker(element);
            self.open.push(Container { element, indent });
        }
        // Only a paragraph can be a task. A paragraph's text would have these characters escaped.
        if !block.starts_with(['#', '|']) && !block.starts_with("```") {
            self.markdown.extend(path[shared..].last().and_then(|&item| self.checkbox_of(item)));
        }
        let (first, rest) = block.split_at(memchr::memchr(b'\n', block.as_bytes()).unwrap_or(block.len()));
        self.markdown.push_str(first);
        rest.split('\n').skip(1).for_each(|line| self.push_line(line));
    }

    /// Continues the last block.
    pub(super) fn push_line(&mut self, line: &str) {
        self.push_indented(line);
        if line.is_empty() {
            self.markdown.truncate(self.markdown.trim_end_matches(' ').len());
        }
    }

    fn push_indented(&mut self, line: &str) {
        self.markdown.push('\n');
        self.markdown.extend(self.open.iter().map(|container| container.indent).chain([line]));
    }

    /// Whether a container is a list item that needs no empty line before it: the next of its list, or the first of a
    /// list of bullets in an item. A number other than 1 cannot interrupt a paragraph.
    fn follows_directly(&self, item: usize, depth: usize) -> bool {
        let (elements, list) = (self.elements, self.elements[item].parent);
        let is_item = |at: usize| elements[at].kind == TagKind::Li;
        is_item(item)
            && match self.open.get(depth) {
                Some(before) => is_item(before.element) && elements[before.element].parent == list,
                None => {
                    elements[list].kind != TagKind::Ol && self.open.last().is_some_and(|outer| is_item(outer.element))
                }
            }
    }

    /// The marker of a task, if a list item starts with a checkbox.
    fn checkbox_of(&self, item: usize) -> Option<&'static str> {
        const MAX_ELEMENTS_BEFORE: usize = 4;
        let Element { kind, end, text, .. } = &self.elements[item];
        let mut first = self.elements[item + 1..*end].iter().take(MAX_ELEMENTS_BEFORE + 1);
        let input = first
            .find(|inner| inner.kind == TagKind::Input && inner.text.start <= text.start && *kind == TagKind::Li)?;
        let is_checkbox = input.attributes.get("type")?.eq_ignore_ascii_case("checkbox");
        is_checkbox.then(|| if input.attributes.get("checked").is_some() { "[x] " } else { "[ ] " })
    }

    /// Returns the indentation of the container's later lines.
    fn push_marker(&mut self, container: usize) -> &'static str {
        let (start, is_quote) = (self.markdown.len(), self.elements[container].kind == TagKind::Blockquote);
        match self.numbers.get(&container) {
            Some(number) => _ = write!(self.markdown, "{number}. "),
            None => self.markdown.push_str(if is_quote { "> " } else { "- " }),
        }
        if is_quote { "> " } else { &WIDEST_INDENT[..self.markdown.len() - start] }
    }
}

/// Items that are empty or are not written count too, so that the others keep the numbers that the page shows.
fn item_numbers(elements: &[Element<'_>]) -> HashMap<usize, u32> {
    let stated = |at: usize, name| elements[at].attributes.get(name)?.trim().parse::<u32>().ok();
    let mut numbers = HashMap::default();
    for list in (0..elements.len()).filter(|&at| elements[at].kind == TagKind::Ol) {
        let items = || children(elements, list).filter(|&at| elements[at].kind == TagKind::Li);
        let is_reversed = elements[list].attributes.get("reversed").is_some();
        let mut next = stated(list, "start").unwrap_or_else(|| if is_reversed { items().count() as u32 } else { 1 });
        for item in items() {
            let number = stated(item, "value").unwrap_or(next).min(MAX_NUMBER);
            numbers.insert(item, number);
            next = if is_reversed { number.saturating_sub(1) } else { number + 1 };
        }
    }
    numbers
}
