//! A page as the tree that a browser builds of it.

use std::cell::{Cell, RefCell};

use dom_query::{Document, Element, Matcher, NodeData, NodeId, NodeRef};
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::{Tracer, TreeBuilderOpts};
use html5ever::{ParseOpts, parse_document};
use pagelake_parse::{Html, Visibility, collapse_to_string, is_block};
use selectors::context::SelectorCaches;

use crate::budget::{Budget, TooCostly};
use crate::metered::{Metered, cost_of};

/// The parser takes the square of each of these two in time.
const MOST_ATTRIBUTES: usize = 1000;
const DEEPEST: usize = 1000;
/// The memory of a tree: enough for 800,000 nodes.
const TREE_BYTES: usize = 128 << 20;
const NODE_BYTES: usize = 160;
const ATTRIBUTE_BYTES: usize = 40;
/// The steps that selectors may take: this many on any page, and this many more for each selector and node.
const FREE_STEPS: usize = 5_000_000;
const STEPS_PER_NODE: usize = 50;

pub(crate) struct Tree {
    document: Document,
    steps: Budget,
    /// What `:nth-child` and `:has` have found out, so that it is not worked out again for each row.
    caches: RefCell<SelectorCaches>,
}

/// Counts the elements that the parser holds open.
#[derive(Default)]
struct Depth(Cell<usize>);

impl Tracer for Depth {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.0.update(|depth| depth + 1);
    }
}

/// The text in pieces, each with at most one tag's end.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let head = &rest[..rest.floor_char_boundary(64 << 10)];
        let piece = head.split_inclusive('>').next()?;
        rest = &rest[piece.len()..];
        Some(piece)
    })
}

/// If a piece ends in a tag such as `<div/>`, which HTML takes for a start tag: all before the `/>`, and the name.
fn self_closed(piece: &str) -> Option<(&str, &str)> {
    let start = piece.strip_suffix("/>")?;
    let name = start.rsplit_once('<')?.1.split_ascii_whitespace().next()?;
    // `</br>` would be a second break.
    (name != "br").then_some((start, name))
}

/// The visibility of an element inside one that has the visibility `outer`.
fn visibility_of(element: &Element, outer: Visibility) -> Visibility {
    let get = |name: &str| element.attrs.iter().find(|it| &*it.name.local == name).map(|it| &*it.value);
    let is_closed = (&*element.name.local == "dialog" || get("popover").is_some()) && get("open").is_none();
    let is_hidden = get("hidden").is_some_and(|value| !value.eq_ignore_ascii_case("until-found"))
        || matches!(&*element.name.local, "script" | "style" | "head" | "iframe");
    outer.styled(is_hidden || is_closed, get("style"))
}

fn starts_with_digit(element: NodeRef<'_>) -> bool {
    element.first_child().is_some_and(|first| first.is_text() && first.text().starts_with(|c: char| c.is_ascii_digit()))
}

impl Tree {
    /// `selectors` is how many will be looked up in it.
    pub(crate) fn of(html: &Html<'_>, selectors: usize) -> Result<Self, TooCostly> {
        let most_attributes = html.most_attributes();
        if most_attributes > MOST_ATTRIBUTES {
            return Err("a tag has more than 1,000 attributes");
        }
        let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
        let mut parser = parse_document(Document::default(), ParseOpts { tree_builder, ..ParseOpts::default() });
        let (memory, mut nodes) = (Budget::new(TREE_BYTES, "the page has too many elements"), 0);
        for (count, piece) in pieces(html.text()).enumerate() {
            match self_closed(piece).filter(|_| html.is_xhtml) {
                Some((start, name)) => parser.process(format!("{start}></{name}>").into()),
                None => parser.process(piece.into()),
            }
            let builder = &parser.tokenizer.sink;
            builder.sink.errors.borrow_mut().clear();
            let added = builder.sink.tree.len() - nodes;
            nodes += added;
            // A piece has one text and one tag. Any more nodes may be copies, which the parser makes of misnested tags.
            memory.spend(added * NODE_BYTES + added.saturating_sub(2) * most_attributes * ATTRIBUTE_BYTES)?;
            if count % 64 == 0 {
                let depth = Depth::default();
                builder.trace_handles(&depth);
                if depth.0.get() > DEEPEST {
                    return Err("the page is nested more than 1,000 elements deep");
                }
            }
        }
        let steps = FREE_STEPS + STEPS_PER_NODE * nodes * selectors;
        let steps = Budget::new(steps, "the selectors take too many steps on this page");
        Ok(Self { document: parser.finish(), steps, caches: RefCell::default() })
    }

    pub(crate) fn root(&self) -> NodeRef<'_> {
        self.document.root()
    }

    /// Fails if any search so far was cut off, and so may have found too little or too much.
    pub(crate) fn check(&self) -> Result<(), TooCostly> {
        self.steps.spend(0)
    }

    /// The elements inside `outer` that match, in page order.
    pub(crate) fn select<'a>(&'a self, outer: NodeRef<'a>, selector: &'a Matcher) -> impl Iterator<Item = NodeRef<'a>> {
        let matches = |&node: &NodeRef<'a>| {
            selector.match_element_with_caches(&Metered { node, steps: &self.steps }, &mut self.caches.borrow_mut())
        };
        let inside = outer.tree.descendant_ids_of_it(&outer.id).map(move |id| NodeRef::new(id, outer.tree));
        inside.take_while(|_| self.steps.spend(1).is_ok()).filter(NodeRef::is_element).filter(matches)
    }

    /// An element's text on one line, without that of scripts, styles and hidden elements inside it.
    pub(crate) fn text<'a>(&self, element: NodeRef<'a>) -> String {
        // `None` stands for the end of a block.
        let children = |node: NodeRef<'a>, outer| node.children_it(true).map(move |child| Some((child, outer)));
        let (mut text, mut to_read) = (String::new(), Vec::from_iter(children(element, Visibility::default())));
        while let Some(next) = to_read.pop() {
            if self.steps.spend(next.map_or(0, |(node, _)| cost_of(node))).is_err() {
                break;
            }
            let Some((node, outer)) = next else {
                text.push(' ');
                continue;
            };
            node.query(|stored| match &stored.data {
                NodeData::Text { contents } if !outer.is_hidden() => text.push_str(contents),
                NodeData::Element(inner) => {
                    let visibility = visibility_of(inner, outer);
                    if visibility.is_removed() {
                        return;
                    }
                    // `12<sup>99</sup>` is not 1299.
                    let is_raised = &*inner.name.local == "sup";
                    if is_raised && text.ends_with(|c: char| c.is_ascii_digit()) && starts_with_digit(node) {
                        text.push(' ');
                    }
                    if is_block(&inner.name.local) {
                        text.push(' ');
                        to_read.push(None);
                    }
                    to_read.extend(children(node, visibility));
                }
                _ => {}
            });
        }
        collapse_to_string(&text)
    }

    /// An attribute's value, trimmed. Its name may be written in any case.
    pub(crate) fn attribute(&self, element: NodeRef<'_>, name: &str) -> Option<String> {
        self.steps.spend(cost_of(element)).ok()?;
        let element = element.element_ref()?;
        let found = element.attrs.iter().find(|attribute| (*attribute.name.local).eq_ignore_ascii_case(name))?;
        Some(found.value.trim().to_owned())
    }
}
