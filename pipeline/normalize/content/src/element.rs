//! A visible element of a page.

use std::borrow::Cow;
use std::ops::Range;

use pagelake_parse::{AttributeList, TagKind};

/// Elements are kept in one list in document order, and refer to each other by their indexes in it. Index 0 stands for
/// the whole page, and is its own parent.
#[derive(Default)]
pub(crate) struct Element<'a> {
    /// In lower case.
    pub(crate) name: Cow<'a, str>,
    pub(crate) kind: TagKind,
    /// As written, or empty.
    pub(crate) class: &'a str,
    pub(crate) id: &'a str,
    pub(crate) attributes: AttributeList<'a>,
    pub(crate) parent: usize,
    /// The index after its last descendant.
    pub(crate) end: usize,
    /// Its byte range in the page's text. This may include the space before it and the line feed after it.
    pub(crate) text: Range<usize>,
}

impl Element<'_> {
    /// Its part of the page's text, trimmed.
    pub(crate) fn text_in<'t>(&self, page_text: &'t str) -> &'t str {
        page_text[self.text.clone()].trim()
    }
}

/// The indexes of an element's children.
pub(crate) fn children<'e>(elements: &'e [Element<'e>], parent: usize) -> impl Iterator<Item = usize> + use<'e> {
    let is_inside = move |at: &usize| *at < elements[parent].end;
    let first = Some(parent + 1).filter(is_inside);
    std::iter::successors(first, move |&at| Some(elements[at].end).filter(is_inside))
}

/// The indexes of an element and its ancestors, innermost first. There are at most about 500.
pub(crate) fn self_and_ancestors<'e>(elements: &'e [Element<'e>], at: usize) -> impl Iterator<Item = usize> + use<'e> {
    std::iter::successors(Some(at), move |&at| (at > 0).then(|| elements[at].parent))
}
