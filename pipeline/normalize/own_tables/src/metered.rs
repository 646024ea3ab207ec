//! Wraps an element so that each step of selector matching is charged to a budget.
//!
//! A selector such as `div ~ div:has(* *)` can take high polynomial time in the page's size. Once the budget is spent,
//! elements report no parent, siblings or children, so the search ends at once.

use std::fmt;

use dom_query::{NodeData, NodeId, NodeRef};
use selectors::attr::{AttrSelectorOperation, CaseSensitivity, NamespaceConstraint};
use selectors::bloom::BloomFilter;
use selectors::context::MatchingContext;
use selectors::matching::ElementSelectorFlags;
use selectors::parser::SelectorImpl;
use selectors::{Element, OpaqueElement};

use crate::budget::Budget;

/// Reading this many bytes counts as a step.
const BYTES_IN_STEP: usize = 64;

/// The id by which a selector names the row's element, since `dom_query` gives `:scope` no other meaning than the root.
pub(crate) const ROW_ID: &str = "pagelake-this-row";

#[derive(Clone, Copy)]
pub(crate) struct Metered<'a> {
    pub(crate) node: NodeRef<'a>,
    pub(crate) steps: &'a Budget,
    /// The element that has [`ROW_ID`].
    pub(crate) row: NodeId,
}

/// The steps that it takes to read a node's text, or its attributes.
pub(crate) fn cost_of(node: NodeRef<'_>) -> usize {
    let bytes = node.query_or(0, |node| match &node.data {
        NodeData::Text { contents } => contents.len(),
        NodeData::Element(element) => element.attrs.iter().map(|attribute| 8 + attribute.value.len()).sum(),
        _ => 0,
    });
    1 + bytes / BYTES_IN_STEP
}

impl<'a> Metered<'a> {
    /// The first element among `first` and the nodes that `next` leads to. Texts and comments cost a step too.
    fn step(&self, first: Option<NodeRef<'a>>, next: fn(&NodeRef<'a>) -> Option<NodeRef<'a>>) -> Option<Self> {
        let mut nodes = std::iter::successors(first, next).take_while(|_| self.steps.spend(1).is_ok());
        Some(Self { node: nodes.find(NodeRef::is_element)?, ..*self })
    }

    fn pays_for_attributes(&self) -> bool {
        self.steps.spend(cost_of(self.node)).is_ok()
    }
}

impl fmt::Debug for Metered<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node.id.fmt(f)
    }
}

/// Forwards predicates that take constant time to the wrapped node.
macro_rules! delegate {
    ($($name:ident),+) => {
        $(fn $name(&self) -> bool { Element::$name(&self.node) })+
    };
}

impl<'a> Element for Metered<'a> {
    type Impl = <NodeRef<'a> as Element>::Impl;

    fn parent_element(&self) -> Option<Self> {
        self.step(Element::parent_element(&self.node), |_| None)
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.step(self.node.prev_sibling(), NodeRef::prev_sibling)
    }

    fn next_sibling_element(&self) -> Option<Self> {
        self.step(self.node.next_sibling(), NodeRef::next_sibling)
    }

    fn first_element_child(&self) -> Option<Self> {
        self.step(self.node.first_child(), NodeRef::next_sibling)
    }

    fn containing_shadow_host(&self) -> Option<Self> {
        None
    }

    fn opaque(&self) -> OpaqueElement {
        self.node.opaque()
    }

    delegate!(parent_node_is_shadow_root, is_pseudo_element, is_html_element_in_html_document);
    delegate!(is_link, is_html_slot_element, is_root);

    fn is_empty(&self) -> bool {
        self.node.children_it(false).all(|_| self.steps.spend(1).is_ok()) && Element::is_empty(&self.node)
    }

    fn has_local_name(&self, name: &<Self::Impl as SelectorImpl>::BorrowedLocalName) -> bool {
        self.node.has_local_name(name)
    }

    fn has_namespace(&self, namespace: &<Self::Impl as SelectorImpl>::BorrowedNamespaceUrl) -> bool {
        self.node.has_namespace(namespace)
    }

    fn is_same_type(&self, other: &Self) -> bool {
        self.node.is_same_type(&other.node)
    }

    fn attr_matches(
        &self,
        namespace: &NamespaceConstraint<&<Self::Impl as SelectorImpl>::NamespaceUrl>,
        name: &<Self::Impl as SelectorImpl>::LocalName,
        operation: &AttrSelectorOperation<&<Self::Impl as SelectorImpl>::AttrValue>,
    ) -> bool {
        self.pays_for_attributes() && self.node.attr_matches(namespace, name, operation)
    }

    fn has_id(&self, id: &<Self::Impl as SelectorImpl>::Identifier, case: CaseSensitivity) -> bool {
        if &**id == ROW_ID {
            return self.node.id == self.row;
        }
        self.pays_for_attributes() && Element::has_id(&self.node, id, case)
    }

    fn has_class(&self, class: &<Self::Impl as SelectorImpl>::Identifier, case: CaseSensitivity) -> bool {
        self.pays_for_attributes() && Element::has_class(&self.node, class, case)
    }

    /// `:contains()` and its like read all that is inside the element.
    fn match_non_ts_pseudo_class(
        &self,
        class: &<Self::Impl as SelectorImpl>::NonTSPseudoClass,
        context: &mut MatchingContext<'_, Self::Impl>,
    ) -> bool {
        self.node.descendants_it().all(|node| self.steps.spend(cost_of(node)).is_ok())
            && self.node.match_non_ts_pseudo_class(class, context)
    }

    fn match_pseudo_element(
        &self,
        _: &<Self::Impl as SelectorImpl>::PseudoElement,
        _: &mut MatchingContext<'_, Self::Impl>,
    ) -> bool {
        false
    }

    fn has_custom_state(&self, _: &<Self::Impl as SelectorImpl>::Identifier) -> bool {
        false
    }

    fn imported_part(
        &self,
        _: &<Self::Impl as SelectorImpl>::Identifier,
    ) -> Option<<Self::Impl as SelectorImpl>::Identifier> {
        None
    }

    fn is_part(&self, _: &<Self::Impl as SelectorImpl>::Identifier) -> bool {
        false
    }

    fn add_element_unique_hashes(&self, _: &mut BloomFilter) -> bool {
        false
    }

    fn apply_selector_flags(&self, _: ElementSelectorFlags) {}
}
