//! The open elements, as far as they decide which region of the page a token is in.

use super::tokens::{Attribute, Tag};
use crate::Region;

/// Browsers stop nesting at this depth too. It bounds the search for an end tag's element.
const DEEPEST: usize = 512;

/// How an element behaves.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ElementKind {
    /// Has no content and no end tag.
    Void,
    /// Flows with the text around it.
    Inline,
    /// Stands apart from the text around it.
    Block,
    /// A block whose end tag may be left out.
    OptionalEnd,
}

impl ElementKind {
    pub(super) fn of(name: &str) -> Self {
        match name {
            "area" | "base" | "br" | "col" | "embed" | "hr" | "img" | "input" | "link" | "meta" | "param"
            | "source" | "track" | "wbr" => Self::Void,
            "html" | "head" | "body" | "p" | "li" | "dd" | "dt" | "option" | "tr" | "td" | "th" | "thead" | "tbody"
            | "tfoot" => Self::OptionalEnd,
            "div" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "ul" | "ol" | "dl" | "table" | "form" | "pre"
            | "blockquote" | "section" | "article" | "aside" | "header" | "footer" | "nav" | "main" | "details"
            | "summary" | "button" | "figure" | "figcaption" => Self::Block,
            _ => Self::Inline,
        }
    }
}

struct Element {
    /// The hash of its name.
    name: u64,
    kind: ElementKind,
    region: Region,
    is_in_svg: bool,
}

#[derive(Default)]
pub(super) struct OpenElements {
    open: Vec<Element>,
}

impl OpenElements {
    #[inline]
    pub(super) fn region(&self) -> Region {
        self.open.last().map_or(Region::Main, |element| element.region)
    }

    pub(super) fn is_in_svg(&self) -> bool {
        self.open.last().is_some_and(|element| element.is_in_svg)
    }

    /// Whether an element that needs an end tag has not had it.
    pub(super) fn has_unfinished(&self) -> bool {
        self.open.iter().any(|element| element.kind != ElementKind::OptionalEnd)
    }

    pub(super) fn has_open(&self, name: &str) -> bool {
        let name = name_hash(name);
        self.open.iter().any(|element| element.name == name)
    }

    pub(super) fn open(&mut self, tag: &Tag, kind: ElementKind) {
        let is_in_svg = self.is_in_svg() || tag.name == "svg";
        if kind == ElementKind::Void || (tag.is_self_closing && is_in_svg) {
            return;
        }
        let name = name_hash(&tag.name);
        if kind == ElementKind::OptionalEnd {
            self.open.pop_if(|element| element.name == name || element.name == name_hash("head"));
        }
        let region = match (self.region(), &*tag.name) {
            // All that is inside a hidden element or a comment is part of it, even a `<nav>`.
            (outer @ (Region::Hidden | Region::Comment), _) => outer,
            // Classes on the root describe the layout of the whole page, as in `has-sidebar`.
            (outer, "html" | "body") => outer,
            (_, "main") => Region::Main,
            (outer, _) => marked_region(tag).unwrap_or(outer),
        };
        if self.open.len() < DEEPEST {
            self.open.push(Element { name, kind, region, is_in_svg });
        }
    }

    pub(super) fn close(&mut self, name: &str) {
        let name = name_hash(name);
        if let Some(at) = self.open.iter().rposition(|element| element.name == name) {
            self.open.truncate(at);
        }
    }
}

fn name_hash(name: &str) -> u64 {
    name.bytes().fold(0, |hash, byte| hash.wrapping_mul(131).wrapping_add(u64::from(byte)))
}

/// The region that an element starts.
fn marked_region(tag: &Tag) -> Option<Region> {
    let by_name = match &*tag.name {
        "template" | "dialog" | "select" | "details-menu" | "details-dialog" | "modal-dialog" | "tool-tip" => {
            Some(Region::Hidden)
        }
        "nav" => Some(Region::Nav),
        "footer" => Some(Region::Footer),
        "aside" => Some(Region::Sidebar),
        _ => None,
    };
    let by_role = || match tag.get(Attribute::Role)? {
        "dialog" | "menu" | "tooltip" => Some(Region::Hidden),
        "navigation" => Some(Region::Nav),
        "contentinfo" => Some(Region::Footer),
        "complementary" => Some(Region::Sidebar),
        _ => None,
    };
    let by_word = |word: &str| match word {
        "comment-body" | "comment-content" | "markdown-body" => Some(Region::Comment),
        "sidebar" | "partial-discussion-sidebar" | "discussion-sidebar-item" => Some(Region::Sidebar),
        "dropdown-menu" => Some(Region::Hidden),
        _ => None,
    };
    let by_class = || {
        let class = tag.get(Attribute::Class)?;
        class.split_ascii_whitespace().find_map(by_word)
    };
    // React streams the real content of a page in hidden elements with ids such as `S:0`.
    let is_streamed = || tag.get(Attribute::Id).is_some_and(|id| id.starts_with("S:"));
    (tag.get(Attribute::Hidden).is_some() && !is_streamed())
        .then_some(Region::Hidden)
        .or(by_name)
        .or_else(by_role)
        .or_else(by_class)
        .or_else(|| by_word(tag.get(Attribute::Id)?))
}
