//! Runs CSS selectors on a page's tree and reads the matches, within a budget of steps.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use dom_query::{Document, Element, Matcher, NodeData, NodeId, NodeRef};
use pagelake_content::joined_text::JoinedText;
use pagelake_parse::{Html, TagKind, TooCostly, Visibility};
use selectors::context::SelectorCaches;

use crate::budget::Budget;
use crate::metered::{Metered, cost_of};

/// The budget for selectors: a base for every page, plus an amount per selector and node.
const BASE_STEPS: usize = 5_000_000;
const STEPS_PER_NODE: usize = 50;

/// One table's search of a page. The tree is shared with other extractors, and the budget is not.
pub(crate) struct TreeSearch {
    document: Rc<Document>,
    steps: Budget,
    /// Cached results of `:nth-child` and `:has`, reused from row to row.
    caches: RefCell<SelectorCaches>,
}

/// The visibility of an element inside one that has the visibility `outer`.
fn visibility_of(element: &Element, outer: Visibility) -> Visibility {
    let get = |name: &str| element.attrs.iter().find(|it| &*it.name.local == name).map(|it| &*it.value);
    let is_closed = (&*element.name.local == "dialog" || get("popover").is_some()) && get("open").is_none();
    let is_hidden = get("hidden").is_some_and(|value| !value.eq_ignore_ascii_case("until-found"))
        || matches!(&*element.name.local, "script" | "style" | "head" | "iframe");
    outer.styled(is_hidden || is_closed, get("style"))
}

fn kind_of(element: &Element) -> TagKind {
    TagKind::from_name(&element.name.local).unwrap_or_default()
}

enum TextStep<'a> {
    /// `parent` is a number that identifies the node's parent.
    Enter {
        node: NodeRef<'a>,
        outer: Visibility,
        parent: usize,
    },
    Leave(NodeRef<'a>),
}

fn descendants(outer: NodeRef<'_>) -> impl Iterator<Item = NodeRef<'_>> {
    outer.tree.descendant_ids_of_it(&outer.id).map(move |id| NodeRef::new(id, outer.tree))
}

impl TreeSearch {
    /// `selectors` is the number of selectors that will be run, which scales the budget.
    pub(crate) fn of(html: &Html<'_>, selectors: usize) -> Result<Self, TooCostly> {
        let document = html.tree()?;
        let steps = BASE_STEPS + STEPS_PER_NODE * document.tree.len() * selectors;
        let steps = Budget::new(steps, "the selectors take too many steps on this page");
        Ok(Self { document, steps, caches: RefCell::default() })
    }

    pub(crate) fn root(&self) -> NodeRef<'_> {
        self.document.root()
    }

    /// Fails if the budget ran out, in which case earlier results may be wrong.
    pub(crate) fn check(&self) -> Result<(), TooCostly> {
        self.steps.spend(0)
    }

    /// The elements inside `outer` that match, in page order.
    pub(crate) fn select<'a>(&'a self, outer: NodeRef<'a>, selector: &'a Matcher) -> impl Iterator<Item = NodeRef<'a>> {
        self.matching(descendants(outer), outer.id, selector)
    }

    /// The same for the later siblings of `row` and the elements inside them, up to the next of `rows`.
    pub(crate) fn select_after<'a>(
        &'a self,
        row: NodeRef<'a>,
        rows: &'a HashSet<NodeId>,
        selector: &'a Matcher,
    ) -> impl Iterator<Item = NodeRef<'a>> {
        let siblings = std::iter::successors(row.next_sibling(), NodeRef::next_sibling);
        let nodes = siblings.flat_map(|sibling| std::iter::once(sibling).chain(descendants(sibling)));
        self.matching(nodes.take_while(|node| !rows.contains(&node.id)), row.id, selector)
    }

    fn matching<'a>(
        &'a self,
        nodes: impl Iterator<Item = NodeRef<'a>>,
        row: NodeId,
        selector: &'a Matcher,
    ) -> impl Iterator<Item = NodeRef<'a>> {
        let matches = move |&node: &NodeRef<'a>| {
            let element = Metered { node, steps: &self.steps, row };
            selector.match_element_with_caches(&element, &mut self.caches.borrow_mut())
        };
        nodes.take_while(|_| self.steps.spend(1).is_ok()).filter(NodeRef::is_element).filter(matches)
    }

    /// Adds an element's text, without that of scripts, styles and hidden elements inside it.
    pub(crate) fn push_text<'a>(&self, element: NodeRef<'a>, text: &mut JoinedText) {
        let children = |node: NodeRef<'a>, outer, parent| {
            node.children_it(true).map(move |node| TextStep::Enter { node, outer, parent })
        };
        let (mut to_read, mut elements) = (Vec::from_iter(children(element, Visibility::default(), 0)), 0);
        while let Some(step) = to_read.pop() {
            let (node, outer, parent) = match step {
                TextStep::Enter { node, outer, parent } => (node, outer, parent),
                TextStep::Leave(node) => {
                    node.element_ref().inspect(|element| text.push_tag(kind_of(element)));
                    continue;
                }
            };
            if self.steps.spend(cost_of(node)).is_err() {
                break;
            }
            node.query(|stored| match &stored.data {
                NodeData::Text { contents } if !outer.is_hidden() => text.push(contents, parent),
                NodeData::Element(inner) => match visibility_of(inner, outer) {
                    // It may hold the decimal mark, for screen readers.
                    visibility if visibility.is_removed() => text.push_tag(TagKind::Span),
                    visibility => {
                        text.push_tag(kind_of(inner));
                        elements += 1;
                        to_read.push(TextStep::Leave(node));
                        to_read.extend(children(node, visibility, elements));
                    }
                },
                _ => {}
            });
        }
    }

    /// An attribute's value, trimmed. Its name may be written in any case.
    pub(crate) fn attribute(&self, element: NodeRef<'_>, name: &str) -> Option<String> {
        self.steps.spend(cost_of(element)).ok()?;
        let element = element.element_ref()?;
        let found = element.attrs.iter().find(|attribute| (*attribute.name.local).eq_ignore_ascii_case(name))?;
        Some(found.value.trim().to_owned())
    }
}
