//! The line under a conversation's title, in the markup that the server renders.

use crate::element_index::{Element, ElementIndex};

pub(crate) fn find<'t>(markup: &'t ElementIndex<'_>) -> Option<Element<'t>> {
    markup.elements().find(|element| element.has_class("gh-header-meta"))
}

/// The badge that shows the state.
pub(crate) fn badge(byline: Element<'_>) -> Option<Element<'_>> {
    byline.inside().find(|element| element.has_class("State") || element.has_class("state"))
}
