//! Runs CSS selectors on a page's tree and reads the matches, within a budget of steps.

use std::cell::RefCell;
use std::rc::Rc;

use dom_query::{Document, Element, Matcher, NodeData, NodeRef};
use pagelake_parse::{Html, TooCostly, Visibility, collapse_to_string, is_block};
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

fn starts_with_digit(element: NodeRef<'_>) -> bool {
    element.first_child().is_some_and(|first| first.is_text() && first.text().starts_with(|c: char| c.is_ascii_digit()))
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
